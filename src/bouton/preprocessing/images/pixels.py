"""Decoded images: of one shape, composited on an opaque background, in 16 bits."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bouton.compute.processor import LANES
from bouton.core.arrays import Floats, Floats32
from bouton.core.checks import memory_for
from bouton.core.notices import notify
from bouton.files.temporary import mapped_zeros

Pixels: TypeAlias = NDArray[np.uint16]
"""pixels[image, channel, row, column], from 0 for black to WHITE."""

WHITE = 65535
BYTE_SPAN = 0.0, 255.0
LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601, as in JPEG.
NEARLY_WHITE = 0.9
_MOST_OF_MEMORY = 0.5


class ImageShape(NamedTuple):
    height: int
    width: int
    channels: int

    @property
    def cells(self) -> int:
        return self.height * self.width * self.channels

    def __str__(self) -> str:
        return f"{self.width} × {self.height} {'grey' if self.channels == 1 else 'colour'} pixels"


def allocate_pixels(count: int, shape: ImageShape) -> Pixels:
    """The kernel reads a pixel's neighbours even where they count for nothing, so room follows."""
    cells = count * shape.cells
    size = 2 * (cells + shape.width + LANES)
    if size > _MOST_OF_MEMORY * memory_for(size):
        text = "Keeping {count:#image} of {shape} in a temporary file, as they take {size:.1f} GB."
        notify(text, count=count, shape=str(shape), size=size / 1e9)
        room = np.frombuffer(mapped_zeros(size, f"{size / 1e9:.1f} GB of images"), np.uint16)
    else:
        room = np.zeros(size // 2, np.uint16)
    return room[:cells].reshape(count, shape.channels, shape.height, shape.width)


def fill_pixels(pixels: Pixels, values: Floats32) -> None:
    """From values[image, row, column, channel] of any size and channels, which run from 0 to 1."""
    channels, height, width = pixels.shape[1:]
    if values.shape[-1] in (2, 4):
        values = _composite(values[..., :-1], values[..., -1:])
    if values.shape[-1] > channels:
        values = (values * LUMA).sum(axis=-1, keepdims=True)
    planes = values.transpose(0, 3, 1, 2)
    if planes.shape[2:] != (height, width):
        planes = np.array([[_resized(plane, height, width) for plane in own] for own in planes])
    pixels[...] = np.clip(planes * np.float32(WHITE) + np.float32(0.5), 0, WHITE)


def _composite(colours: Floats32, opacity: Floats32) -> Floats32:
    """What is transparent shows white, unless the drawing is white itself and would vanish."""
    shown = colours * opacity
    lightness, cover = (part.mean(axis=(1, 2, 3), keepdims=True) for part in (shown, opacity))
    return np.asarray(shown + (1 - opacity) * (lightness <= NEARLY_WHITE * cover))


def _resized(plane: Floats32, height: int, width: int) -> Floats32:
    return np.asarray(Image.fromarray(plane).resize((width, height), Image.Resampling.BILINEAR))


def mean_brightness(pixels: Pixels) -> Floats:
    return np.asarray(pixels.mean(axis=(1, 2, 3)))


def collapse_grey(pixels: Pixels) -> Pixels:
    """Grey images that were saved as colour need only one channel."""
    count, channels, height, width = pixels.shape
    if channels == 1 or any((image != image[0]).any() for image in pixels):
        return pixels
    grey = allocate_pixels(count, ImageShape(height, width, 1))
    grey[...] = pixels[:, :1]
    return grey
