"""What mixed precision costs in accuracy: dense networks on images, on three seeds.

./dev bench precision [--threads N] [--avx2]
"""

import argparse

import numpy as np

import bouton
from benchmarks.common import print_row
from benchmarks.images import FASHION, MNIST, load


def main(arguments):
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--threads", type=int)
    options = vars(parser.parse_args(arguments)) | {"hidden": "256,256,128"}
    print_row("Data", "Precision", "Test accuracy", "Mean", header=True)
    for folder in filter(lambda folder: folder.exists(), (MNIST, FASHION)):
        (images, labels), (test, test_labels) = load(folder)
        for precision in "auto", "float32":
            models = (
                bouton.train(images, labels=labels, seed=seed, precision=precision, **options)
                for seed in range(3)
            )
            accuracies = [np.mean(model.predict(test) == test_labels) for model in models]
            each = ", ".join(f"{share:.2%}" for share in accuracies)
            print_row(folder.name, precision, each, f"{np.mean(accuracies):.2%}")
