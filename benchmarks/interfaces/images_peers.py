"""Pillow and a small convolutional network in PyTorch. As a script: `train|predict FOLDER SIDE`."""

import csv
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn

EPOCHS, BATCH = 15, 64


def tensor(images):
    """Channels last in memory, on which it is fastest."""
    pixels = torch.from_numpy(images.reshape(*images.shape[:3], -1))
    return pixels.permute(0, 3, 1, 2) / 255


def fit(images, labels):
    torch.manual_seed(0)
    x, (classes, y) = tensor(images), np.unique(labels, return_inverse=True)
    y, layers = torch.from_numpy(y), []
    for before, after in (x.shape[1], 32), (32, 64), (64, 128):
        layers += nn.Conv2d(before, after, 3, padding=1), nn.BatchNorm2d(after), nn.ReLU()
        layers.append(nn.MaxPool2d(2) if after < 128 else nn.AdaptiveMaxPool2d(1))
    network = nn.Sequential(*layers, nn.Flatten(), nn.Linear(128, len(classes)))
    network.to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.005, EPOCHS * -(-len(x) // BATCH))
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(x)).split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(x[rows]), y[rows]).backward()
            optimizer.step()
            schedule.step()
    return network.eval(), classes


@torch.inference_mode()
def predict(model, images):
    network, classes = model
    return classes[torch.cat([network(part).argmax(1) for part in tensor(images).split(BATCH)])]


def small(file, side):
    with Image.open(file) as image:
        image.thumbnail((side, side))  # This decodes a JPEG at a fraction of its size.
        return np.asarray(image)


if __name__ == "__main__":
    files = sorted(Path(sys.argv[2]).glob("*/*"))
    images = np.array([small(file, int(sys.argv[3])) for file in files])
    if sys.argv[1] == "train":
        torch.save(fit(images, [file.parent.name for file in files]), "m.pt")
    else:
        model = torch.load("m.pt", weights_only=False)
        predictions = zip(files, predict(model, images), strict=True)
        csv.writer(sys.stdout).writerows([("file", "predicted"), *predictions])
