"""Batch normalisation (Ioffe and Szegedy, 2015), over each micro-batch (Hoffer et al., 2017).

Each image has sums of its own, which are then added in order, so the threads do not change a bit.
"""

import math

from bouton.compute.bfloat16 import load_either
from bouton.compute.jit import inline, routine
from bouton.compute.memory import load, store
from bouton.compute.processor import LANES
from bouton.compute.vector import Vec, splat, sqrt
from bouton.network.convolution.kernels.records import Stage, image_at

EPSILON = 1e-5
# The running statistics follow quickly at first, and in the end average this many micro-batches.
_MEMORY = 32


@inline
def store_pair(stage: Stage, at: int, image: int, first: Vec, second: Vec) -> None:
    width = stage.outputs.pixel_stride
    store(at + 2 * image * width, first)
    store(at + (2 * image + 1) * width, second)


@inline
def sum_pairs(stage: Stage, at: int, rows: int) -> tuple[Vec, Vec]:
    width, first, second = stage.outputs.pixel_stride, splat(0.0), splat(0.0)
    for row in range(at, at + 2 * rows * width, 2 * width):
        first, second = first + load(row), second + load(row + width)
    return first, second


@routine
def measure(stage: Stage, first: int, last: int) -> None:
    """Each image's mean and variance. Sums are taken from its first pixel, to keep their digits."""
    pixels = stage.sums.height * stage.sums.width
    stride, bf16 = stage.sums.pixel_stride, stage.sums.bf16
    for image in range(first, last):
        for channel in range(0, stage.outputs.channels, LANES):
            sums = image_at(stage.sums, image)
            origin, total, squares = load_either(sums, channel, bf16), splat(0.0), splat(0.0)
            for pixel in range(pixels):
                offset = load_either(sums, pixel * stride + channel, bf16) - origin
                total, squares = total + offset, squares + offset * offset
            mean = total / pixels
            variance = squares / pixels - mean * mean
            store_pair(stage, stage.moments + channel, image, origin + mean, variance)


@inline
def _batch_moments(stage: Stage, channel: int, rows: int) -> tuple[Vec, Vec]:
    """The variance is that within the images plus that between them."""
    at = stage.moments + channel
    means, squares = sum_pairs(stage, at, rows)
    mean = means / rows
    for image in range(rows):
        offset = load(at + 2 * image * stage.outputs.pixel_stride) - mean
        squares += offset * offset
    return mean, squares / rows


@inline
def standardization(stage: Stage, channel: int, rows: int) -> tuple[Vec, Vec, Vec]:
    """The mean, 1 / deviation and that times the scale: of `rows` images, or the running ones."""
    if not stage.scales:
        return splat(0.0), splat(1.0), splat(1.0)
    mean, variance = load(stage.means + channel), load(stage.variances + channel)
    if rows:
        mean, variance = _batch_moments(stage, channel, rows)
    inverse = 1.0 / sqrt(max(variance, 0.0) + EPSILON)
    return mean, inverse, inverse * load(stage.scales + channel)


@routine
def update_statistics(stage: Stage, rows: int, full_rows: int, step: int) -> None:
    """A short micro-batch counts for its share of a full one."""
    rate = rows / full_rows / min(math.sqrt(max(step, 1)), _MEMORY)
    for channel in range(0, stage.outputs.channels, LANES):
        mean, variance = _batch_moments(stage, channel, rows)
        means, variances = stage.means + channel, stage.variances + channel
        store(means, load(means) + rate * (mean - load(means)))
        store(variances, load(variances) + rate * (variance - load(variances)))
