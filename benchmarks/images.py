"""Accuracy and time on small images, with nothing pretrained.

Usage: ./dev bench images [mnist|fashion|cifar [EFFORT [SEED]] | dense | small]

Times are of training alone, from an array in memory, with the kernels already compiled.
"""

import sys
import tarfile
from functools import partial
from io import BytesIO
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
from PIL import Image

import bouton
from benchmarks.common import SHARED, print_row
from bouton.files.formats.idx import labels_beside, read_idx

MNIST = SHARED / "data" / "digits"
FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist.
CIFAR = SHARED / "data" / "photos" / "cifar10-jpeg.tar.gz"


def load(folder):
    """The training images and labels, and the test images and labels."""
    files = [folder / f"{part}-images-idx3-ubyte.gz" for part in ("train", "t10k")]
    return [(read_idx(file), read_idx(labels_beside(file))) for file in files]


def load_cifar():
    parts = {"train": [], "test": []}
    with tarfile.open(CIFAR) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            part, label, _ = member.name.split("/")[-3:]
            # Pillow 13.1 asks an open file for its descriptor, which an archive's member lacks.
            file = BytesIO(archive.extractfile(member).read())
            parts[part].append((np.asarray(Image.open(file)), label))
    return [[np.array(column) for column in zip(*part, strict=True)] for part in parts.values()]


def report(name, fit, test):
    """`fit` returns something that predicts."""
    started, used = perf_counter(), process_time()
    model = fit()
    seconds, used = perf_counter() - started, process_time() - used
    accuracy = np.mean(model.predict(test[0]) == test[1])
    print_row(name, f"{accuracy:.2%}", f"{seconds:.1f}", f"{used:.1f}")


def run_bouton(name, train, test, **options):
    report(name, lambda: bouton.train(train[0], labels=train[1], **options), test)


def run_scikit_learn(name, train, test):
    from sklearn.neural_network import MLPClassifier

    # Scaled as its manual advises, and in float32, on which it is fastest.
    rows, test_rows = (
        images.reshape(len(images), -1).astype(np.float32) / images.max()
        for images, _ in (train, test)
    )
    report(name, lambda: MLPClassifier(random_state=0).fit(rows, train[1]), (test_rows, test[1]))


def default(name, read, effort="medium", seed="0"):
    run_bouton(f"{name}, {effort} effort", *read(), effort=effort, seed=int(seed))


def dense():
    train, test = load(MNIST)
    run_bouton("MNIST: 256-256-128", train, test, hidden="256,256,128")
    run_scikit_learn("MNIST: scikit-learn's MLP", train, test)
    run_bouton("2500-1700-1700-1700-10", train, test, size=50, hidden="1700,1700,1700", epochs=4)


def small():
    from sklearn.datasets import load_digits

    digits, ((images, labels), test) = load_digits(), load(MNIST)
    few = np.concatenate([np.flatnonzero(labels == digit)[:5] for digit in range(10)])
    sets = {
        "8 × 8 digits": [(digits.images[p], digits.target[p]) for p in np.s_[:1200, 1200:]],
        "50 of MNIST": [(images[few], labels[few]), test],
    }
    for name, parts in sets.items():
        run_bouton(f"{name}: bouton", *parts)
        run_bouton(f"{name}: bouton without warps", *parts, warp=0)
        run_scikit_learn(f"{name}: scikit-learn's MLP", *parts)


def main(arguments: list[str]) -> None:
    name, *rest = arguments or ["mnist"]
    parts = {
        "mnist": partial(default, "MNIST", partial(load, MNIST)),
        "fashion": partial(default, "Fashion-MNIST", partial(load, FASHION)),
        "cifar": partial(default, "CIFAR-10", load_cifar),
        "dense": dense,
        "small": small,
    }
    if name not in parts:
        sys.exit(__doc__)
    bouton.train(np.random.default_rng(0).random((40, 28, 28)), labels=[0, 1] * 20, epochs=1)
    print_row("Model", "Test accuracy", "Seconds", "Processor seconds", header=True)
    parts[name](*rest)
