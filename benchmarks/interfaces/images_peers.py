"""Pillow and scikit-learn's network. As a script: `train|predict FOLDER SIDE`."""

import csv
import sys
from pathlib import Path

import joblib
import numpy as np
from PIL import Image


def rows(images):
    """Scaled as its manual advises, and in float32, on which it is fastest."""
    return images.reshape(len(images), -1) / np.float32(255)


def fit(images, labels):
    from sklearn.neural_network import MLPClassifier

    return MLPClassifier(random_state=0).fit(rows(images), labels)


def small(file, side):
    with Image.open(file) as image:
        image.thumbnail((side, side))  # This decodes a JPEG at a fraction of its size.
        return np.asarray(image)


if __name__ == "__main__":
    files = sorted(Path(sys.argv[2]).glob("*/*"))
    images = np.array([small(file, int(sys.argv[3])) for file in files])
    if sys.argv[1] == "train":
        joblib.dump(fit(images, [file.parent.name for file in files]), "m.joblib")
    else:
        predictions = zip(files, joblib.load("m.joblib").predict(rows(images)), strict=True)
        csv.writer(sys.stdout).writerows([("file", "predicted"), *predictions])
