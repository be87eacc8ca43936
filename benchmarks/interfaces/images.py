"""Printed letters, each turned, moved and speckled, from arrays and from folders of files."""

import csv
import io
from functools import cache, partial

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import bouton
from benchmarks.interfaces import images_peers as peers
from benchmarks.interfaces.race import Race, command, python

LETTERS = np.array(list("ABCDEFGHKMNPRSTU"))


@cache
def letters(count, side, seed=0):
    rng, font = np.random.default_rng(seed), ImageFont.load_default(0.75 * side)
    stamps = {letter: Image.new("L", (side, side)) for letter in LETTERS}
    for letter, stamp in stamps.items():
        ImageDraw.Draw(stamp).text((side / 2, side / 2), letter, 200, font, "mm")
    labels, images = rng.choice(LETTERS, count), np.empty((count, side, side), np.uint8)
    for image, label in zip(images, labels, strict=True):
        shift = tuple(rng.normal(0, side / 14, 2))
        image[:] = stamps[label].rotate(rng.normal(0, 15), Image.BILINEAR, translate=shift)
        image += rng.integers(0, 55, image.shape, np.uint8)
    return images, labels


def filed(folder, images, labels, size, suffix):
    for number, (pixels, label) in enumerate(zip(images, labels, strict=True)):
        (folder / label).mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(pixels).resize(size, Image.BILINEAR)
        if suffix == "jpg":
            image = Image.merge("RGB", [image.point(lambda v, n=n: v // n) for n in (1, 2, 3)])
        image.save(folder / label / f"{number}.{suffix}")


def right(predict, actual):
    return lambda: f"{np.mean(predict() == actual):.1%}"


def array_races(count):
    (images, labels), (tests, actual) = letters(count, 24), letters(count, 24, seed=1)
    size, models = f"{count:,} of 24 × 24", {}

    def ours():
        models["ours"] = bouton.train(images, labels=labels)
        return right(partial(models["ours"].predict, tests), actual)

    def theirs():
        models["theirs"] = peers.fit(images, labels)
        return right(lambda: peers.predict(models["theirs"], tests), actual)

    yield Race("train on an array of images", "Python", size, ours, "PyTorch", theirs)
    yield Race(
        "predict an array of images",
        "Python",
        size,
        lambda: models["ours"].predict(tests),
        "PyTorch",
        lambda: peers.predict(models["theirs"], tests),
    )


def folder_races(folder, count, size, suffix):
    name = f"{count:,} {suffix.upper()}s of {size[0]} × {size[1]}"
    side, peer = min(size[0], 32), "Pillow, PyTorch"
    script = partial(python, folder, peers.__file__)
    for part, seed in ("known", 0), ("new", 1):
        filed(folder / part, *letters(count, side, seed), size, suffix)

    def checked(table):
        rows = list(csv.reader(io.StringIO(table)))[1:]
        return lambda: f"{np.mean([row[0].split('/')[1] == row[1] for row in rows]):.1%}"

    yield Race(
        "train on a folder of images",
        "command",
        name,
        partial(command, folder, "train", "known", "-o", "m.bouton"),
        peer,
        partial(script, "train", "known", side),
    )
    yield Race(
        "predict a folder of images",
        "command",
        name,
        lambda: checked(command(folder, "predict", "m.bouton", "new")),
        peer,
        lambda: checked(script("predict", "new", side)),
    )


def races(folder):
    """Each race of `predict` uses the models of the race before it."""
    for count in 500, 4000:
        yield from array_races(count)
    yield from folder_races(folder / "photos", 300, (640, 480), "jpg")
    yield from folder_races(folder / "scans", 2000, (24, 24), "png")
