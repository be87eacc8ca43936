"""Image files as a viewer shows them: upright, and with values from 0 to 1 at any bit depth."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from bouton.core.errors import InputError
from bouton.files.formats.image_names import FORMATS
from bouton.files.locks import retry_if_locked

Picture: TypeAlias = Path | Image.Image

MAX_PIXELS = 80_000_000
# What makes an image upright, for each of EXIF's orientations.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)


@contextmanager
def _opened(picture: Picture) -> Iterator[Image.Image]:
    """Any error, in the header or in the pixels that the caller decodes, names the file."""
    if isinstance(picture, Image.Image):
        yield picture
        return
    try:
        with retry_if_locked(lambda: Image.open(picture, formats=list(FORMATS))) as image:
            if math.prod(image.size) > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        raise InputError(
            f"{picture} has more than the limit of {MAX_PIXELS:,} pixels. Shrink or remove it."
        ) from error
    except FileNotFoundError as error:
        raise InputError(f"There is no file or folder {picture}.") from error
    except UnidentifiedImageError as error:
        raise InputError(
            f"{picture} is not a PNG, JPEG or other image that can be read, or it is empty or "
            "damaged. Save it again as PNG or JPEG, or remove it."
        ) from error
    # Pillow raises each of these.
    except (OSError, ValueError, SyntaxError, EOFError, IndexError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {picture}: {cause}. Replace or remove it.") from error


def upright_shape(picture: Picture) -> tuple[int, int, int]:
    """Height, width and channels (1 or 3), from the header alone."""
    with warnings.catch_warnings():
        # Our own limit is lower than the one that Pillow warns at.
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        with _opened(picture) as image:
            # Asked for EXIF data that its header lacks, a PNG would decode all its pixels.
            orientation = (
                image.getexif().get(ExifTags.Base.Orientation) if "exif" in image.info else None
            )
            width, height = image.size[::-1] if orientation in _SIDEWAYS else image.size
            return height, width, 1 if Image.getmodebase(image.mode) == "L" else 3


def read_image(picture: Picture, side: int) -> NDArray[np.float32]:
    """values[row, column, channel]: grey or red, green and blue, then any opacity.

    An image over twice as large comes back with no side longer than `side`.
    """
    with _opened(picture) as opened:
        is_large = max(opened.size) > 2 * side
        if is_large and opened is not picture:
            opened.draft(None, (side, side))
        opened.load()  # A PNG may keep its EXIF data after its pixels.
        may_be_rotated = opened.info or opened.format == "TIFF"
        # Pillow's `exif_transpose` also writes the tags anew, and fails on a camera's odd one.
        tags: Any = opened.getexif() if may_be_rotated else {}
        turn = _TURNS.get(tags.get(ExifTags.Base.Orientation))
        image, white = _to_grey_or_rgb(opened if turn is None else opened.transpose(turn))
        if is_large:
            size = min(image.width, side), min(image.height, side)
            image = image.resize(size, Image.Resampling.BILINEAR, reducing_gap=2)
        values = np.atleast_3d(np.asarray(image, np.float32))
    if white != 255 and not 0 <= values.min() <= values.max() <= white:
        raise InputError(
            f"{picture} has pixels outside 0 to {white}. Give such images as an array."
        )
    if image.mode == "I" and "transparency" in image.info:
        values = np.dstack([values, np.float32(white) * (values != image.info["transparency"])])
    return values / np.float32(white)


def _to_grey_or_rgb(image: Image.Image) -> tuple[Image.Image, int]:
    """The image in grey or RGB, and the value of white in it."""
    if image.mode == "F":
        return image, 1
    if image.mode.startswith("I"):  # Pillow's own way from 16 bits to 8 cuts off at 255.
        return image.convert("I"), 65535
    base = "L" if Image.getmodebase(image.mode) == "L" else "RGB"
    return image.convert(base + "A" * image.has_transparency_data), 255
