"""Data augmentation: affine and elastic distortions (Simard et al., 2003), new in each epoch."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from bouton.compute.memory import address, aligned_zeros, as_contiguous, round_up
from bouton.compute.processor import LANES
from bouton.compute.random import shuffle
from bouton.core.arrays import Floats32, Ints32
from bouton.network.kernels.schedules import flat_cosine
from bouton.network.sources import Block
from bouton.preprocessing.dataset import TrainingData
from bouton.preprocessing.images.pixels import ImageShape, Pixels
from bouton.preprocessing.kernels.warp import COEFFICIENTS, FIELDS, WarpJob, warp

# The most that each distortion does at strength 1. Lengths are shares of half the image's side.
SHIFT, ROTATION, ZOOM, SHEAR, ELASTIC = 0.12, 0.25, 0.15, 0.15, 0.07
# Of the warped images. A warp leaves colour alone, so a network would know each by its colour.
GREY_SHARE = 0.25
_CONSTANT, _ACROSS, _DOWN, _FIRST_WAVE = range(4)
_COLUMN, _ROW = range(2)
# A block of inputs stays in the cache between the kernel that writes it and those that read it.
_BLOCK_CELLS = 2**18


@dataclass(frozen=True)
class ImageInputs:
    """Stored images, which turn into rows of a network's inputs where they are indexed.

    As floats, all images at once would need twice the memory, or far more if they are enlarged.
    """

    pixels: Pixels
    """As `allocate_pixels` made them. They may be smaller than `shape`."""
    shape: ImageShape
    center: float
    spread: float

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, rows: slice | Ints32) -> Floats32:
        chosen = as_contiguous(np.arange(len(self))[rows], np.int32)
        inputs = np.empty((len(chosen), self.shape.cells), np.float32)
        Warper(self).write(inputs, chosen)
        return inputs


class Warper:
    """What the kernel needs to draw these images. It serves one thread at a time."""

    def __init__(self, images: ImageInputs) -> None:
        _, channels, height, width = images.pixels.shape
        identity = np.zeros((2, FIELDS))
        identity[_COLUMN, [_CONSTANT, _ACROSS]] = (width - 1) / 2, width / 2
        identity[_ROW, [_CONSTANT, _DOWN]] = (height - 1) / 2, height / 2
        distortions = _distortions(width / height) * np.array([[width / 2], [height / 2]])
        self._arrays: dict[str, np.ndarray] = {
            "pixels": images.pixels,
            "fields": _fields(images.shape, height * width),
            "identity": as_contiguous(identity),
            "distortions": as_contiguous(distortions),
            "coefficients": aligned_zeros(COEFFICIENTS + LANES),
        }
        self._job = job = WarpJob(**{name: address(array) for name, array in self._arrays.items()})
        job.height, job.width, job.channels = height, width, channels
        job.cells, job.distortion_count = images.shape.cells, len(distortions)
        job.grey_share, job.scale = np.float32(GREY_SHARE), np.float32(1 / images.spread)
        job.offset = np.float32(-images.center / images.spread)

    def write(self, inputs: Floats32, chosen: Ints32, key: int = 0, strength: float = 0.0) -> None:
        warp(self._job, address(chosen), len(chosen), address(inputs), key, float(strength))


def _fields(shape: ImageShape, plane: int) -> Floats32:
    """Each field's value at each input, in the order in which the kernel reads them."""
    cells = np.arange(round_up(shape.cells, LANES)) % shape.cells
    row, column, channel = np.unravel_index(cells, shape)
    across, down = (column + 0.5) / shape.width, (row + 0.5) / shape.height
    waves = [
        np.sin(np.pi * a * across) * np.sin(np.pi * d * down)
        for a, d in product((1, 2, 3), repeat=2)
    ]
    starts = (channel * plane).astype(np.int32).view(np.float32)
    fields = np.array([np.ones(len(cells)), 2 * across - 1, 2 * down - 1, *waves], np.float32)
    return as_contiguous(np.vstack([fields, starts]).reshape(FIELDS + 1, -1, LANES).swapaxes(0, 1))


def _distortions(aspect: float) -> np.ndarray:
    """distortions[distortion, axis, field]. The kernel draws an amount of each, either way."""
    zoom = {(_COLUMN, _ACROSS): ZOOM}, {(_ROW, _DOWN): ZOOM}
    shift = {(_COLUMN, _CONSTANT): SHIFT}, {(_ROW, _CONSTANT): SHIFT}
    rotation = {(_COLUMN, _DOWN): ROTATION / aspect, (_ROW, _ACROSS): -ROTATION * aspect}
    shear = {(_COLUMN, _DOWN): SHEAR}
    elastic = ({cell: ELASTIC} for cell in product((_COLUMN, _ROW), range(_FIRST_WAVE, FIELDS)))
    changes = [*zoom, *shift, rotation, shear, *elastic]
    distortions = np.zeros((len(changes), 2, FIELDS))
    for distortion, change in zip(distortions, changes, strict=True):
        for cell, amount in change.items():
            distortion[cell] = amount
    return distortions


def mirrored(inputs: Floats32, shape: ImageShape) -> Floats32:
    """With left and right swapped."""
    places = np.arange(shape.cells).reshape(shape)[:, ::-1]
    return inputs.take(places.ravel(), axis=1)


@dataclass(frozen=True)
class Augmentation:
    """A dataset's `Loader`. Validation images stay as they are."""

    strength: float = 0.0
    warped_share: float = 0.0
    mirror: bool = False

    def __call__(self, data: TrainingData, rows: Ints32, training: bool) -> "AugmentedSource":
        return AugmentedSource(self if training else Augmentation(), data, rows, training)


class AugmentedSource:
    """A `DataSource` of the images that `rows` names.

    Ever fewer are warped in the second half of a run, so that it ends on images as they really are.
    """

    def __init__(
        self, augmentation: Augmentation, data: TrainingData, rows: Ints32, training: bool
    ) -> None:
        images = data.inputs
        assert isinstance(images, ImageInputs)
        self.rows, self._data, self._training = len(rows), data, training
        self._augmentation, self._warper, self._shape = augmentation, Warper(images), images.shape
        self._unshuffled, self._order, self._key = rows, rows.copy(), -1
        # A power of two, as batches are.
        length = 2 ** max(7, (_BLOCK_CELLS // images.shape.cells).bit_length() - 1)
        self._inputs = np.empty((min(length, self.rows), images.shape.cells), np.float32)

    def block(self, key: int, row: int, progress: float = 0.0) -> Block:
        if self._training and key != self._key:
            self._order[:], self._key = self._unshuffled, key
            shuffle(self._order, key)
        start = row - row % len(self._inputs)
        chosen = self._order[start : start + len(self._inputs)]
        inputs, augmentation = self._inputs[: len(chosen)], self._augmentation
        warped = round(len(chosen) * augmentation.warped_share * flat_cosine(progress))
        # The numbers next to the key are taken, by the shuffle and by dropout.
        self._warper.write(inputs[:warped], chosen[:warped], key + 2 + start, augmentation.strength)
        self._warper.write(inputs[warped:], chosen[warped:])
        if augmentation.mirror:
            inputs[::2] = mirrored(inputs[::2], self._shape)
        targets, weights = (
            None if part is None else part[chosen]
            for part in (self._data.targets, self._data.weights)
        )
        return Block(inputs, targets, weights, start=start)
