"""Images in ONNX: of any size and channels, brought to those of training."""

import numpy as np

from bouton.core.arrays import Floats32
from bouton.export.graph import Graph, Value, joined
from bouton.preprocessing.images.pixels import LUMA, NEARLY_WHITE, WHITE, ImageShape

# Where red, green, blue and opacity lie in an image of 1 to 4 channels, and one of ones after them.
_RGBA = [[0, 0, 0, 1], [0, 0, 0, 1], [0, 1, 2, 3], [0, 1, 2, 3]]


def pixels_onnx(shape: ImageShape, span: tuple[float, float], examples: Floats32) -> Value:
    """Start a graph that takes images, and give their pixels[row, pixel], from 0 to WHITE."""
    graph, (black, white) = Graph(["image"]), span
    image = graph.input(
        "image",
        examples,
        ("height", "width", "channels"),
        meaning=f"Pixels from {black:g} for black to {white:g} for white, of any size, in 1 to 4 "
        "channels: grey or red, green and blue, then perhaps opacity",
        range=[black, white],
        example_shape=list(examples.shape[1:]),
    )
    sides = graph.node("Shape", [image], np.int64)
    colours = _composite((image - black) / (white - black), sides.take(3))
    if shape.channels == 1:
        colours = colours @ LUMA[:, None]
    planes = colours.apply("Transpose", perm=[0, 3, 1, 2])
    across = _resampling(sides.take(2), shape.width).apply("Transpose")
    resized = _resampling(sides.take(1), shape.height) @ (planes @ across)
    pixels = (resized * WHITE + 0.5).clip(0, WHITE).apply("Floor")
    return pixels.apply("Transpose", perm=[0, 2, 3, 1]).apply("Flatten", axis=1)


def _composite(values: Value, channels: Value) -> Value:
    """Red, green and blue. What is transparent shows white, or black behind a white drawing."""
    ones = values.take([0], axis=3) * 0 + 1
    places, padded = values.graph.constant(_RGBA, np.int64), joined([values, ones], axis=3)
    own = places.take(channels - 1)
    opacity = padded.take(own.take([3]), axis=3)
    shown = padded.take(own.take([0, 1, 2]), axis=3) * opacity
    lightness, cover = (part.apply("ReduceMean", axes=[1, 2, 3]) for part in (shown, opacity))
    return shown + (ones - opacity) * (lightness <= cover * NEARLY_WHITE).astype(np.float32)


def _resampling(given: Value, wanted: int) -> Value:
    """weights[new pixel, old pixel] of a bilinear filter that, as Pillow's, widens to shrink.

    The `Resize` of this operator set would skip pixels instead.
    """
    graph, count = given.graph, given.astype(np.float64)
    scale = count / wanted
    old = graph.constant(0.5).apply("Range", count, 1)
    distances = (old - scale * (np.arange(wanted)[:, None] + 0.5)).apply("Abs")
    weights = (scale.apply("Max", 1) - distances).apply("Max", 0)
    return (weights / weights.apply_indexed("ReduceSum", [1])).astype(np.float32)
