import gzip

import numpy as np
import pytest
from naive_transformer import write_backbone
from PIL import Image
from sklearn.datasets import load_digits

import bouton


@pytest.fixture(scope="session")
def digits():
    """scikit-learn's 8 × 8 digits as bytes, and their labels."""
    bundled = load_digits()
    return (bundled.images * 255 / 16).round().astype(np.uint8), bundled.target


@pytest.fixture(scope="session")
def digit_model(digits):
    images, labels = digits
    return bouton.train(images[:600], labels=labels[:600], epochs=10, members=1)


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    return write_backbone(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture
def write_folder(tmp_path):
    def write(images, classes, name="pictures"):
        for number, (image, label) in enumerate(zip(images, classes, strict=True)):
            (folder := tmp_path / name / str(label)).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(folder / f"{number}.png")
        return tmp_path / name

    return write


@pytest.fixture
def write_idx(tmp_path):
    def write(name, array, code=0x08, kind="u1"):
        header = bytes([0, 0, code, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        data = header + array.astype(kind).tobytes()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return write
