"""How a model takes in images: one shape, and one scale for all pixels, fixed in training."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Floats
from bouton.core.checks import positive, whole
from bouton.core.errors import counted
from bouton.core.notices import warn
from bouton.files.options import ReadOptions
from bouton.files.schema import ColumnSchema
from bouton.files.table import Table, read
from bouton.preprocessing.images.augmentation import Pixels
from bouton.preprocessing.images.options import ImageOptions
from bouton.preprocessing.images.pixels import WHITE, Levels, Shape, without_idle_colour
from bouton.preprocessing.images.sources import Album, open_album
from bouton.preprocessing.table import Taken

# A plain network gains little from more detail than this, and pays for every pixel.
_LONGEST_SIDE = 32
_USUAL_WHITES = (1, 255, 65535)
_SAMPLED_IMAGES = 2000


@dataclass(frozen=True)
class ImagePreprocessor:
    shape: Shape
    """Height, width and channels. The inputs are the pixels in that order."""
    span: tuple[float, float]
    """The numbers that stand for black and white in an array. A file's bit depth says its own."""
    center: float
    spread: float
    """An input is a pixel's level less `center`, over `spread`."""
    lightness: tuple[float, float]
    """The mean levels of the darkest and of the lightest image in training."""
    has_text_labels: bool
    """If not, a subfolder such as 7 spells a number."""

    @property
    def width(self) -> int:
        """The number of inputs."""
        return self.shape.cells

    def pixels(self, levels: Levels) -> Pixels:
        return Pixels(levels, self.shape, self.center, self.spread)

    def read(self, album: Album, threads: int) -> Pixels:
        """A later album, with a warning where it is unlike that of training."""
        levels = album.levels(self.shape, self.span, threads)
        if surprise := self._other_scale(album) or self._other_lightness(album, levels):
            warn(surprise)
        return self.pixels(levels)

    def _other_scale(self, album: Album) -> str | None:
        (black, white), (low, high) = self.span, album.value_range() or self.span
        reach = white - black
        is_scaled_down = 0 < high <= 1 < black + reach * self.center / WHITE
        if not is_scaled_down and black - reach <= low and high <= white + reach:
            return None
        return (
            f"The pixels of {album.name} run from {low:g} to {high:g}, but this model takes "
            f"{black:g} as black and {white:g} as white. Scale them alike."
        )

    def _other_lightness(self, album: Album, levels: Levels) -> str | None:
        (darkest, lightest), means = self.lightness, mean_levels(levels)
        margin = max((lightest - darkest) / 2, WHITE / 4)
        unlike = (means < darkest - margin) | (means > lightest + margin)
        if not unlike.any():
            return None
        first = int(unlike.argmax())
        several = (
            f"{counted(int(unlike.sum()), 'image')} of {album.name}, first {album.names[first]}"
        )
        return (
            f"Far {'lighter' if means[first] > lightest else 'darker'} than any image in training: "
            f"{several if len(album) > 1 else album.name}. Are black and white swapped?"
        )

    def take(self, data: Any, options: ReadOptions, targets: Sequence[str], scored: bool) -> Taken:
        """As a table's intake does: all inputs at once, for tools that look inside a model."""
        album = open_album(data, labelled=scored, known=self.shape)
        return Taken(
            table_of(album, targets[0], self.has_text_labels), self.read(album, threads=1)[:]
        )

    def take_familiar(self, data: Any) -> None:
        """Images have no short way, as a table's row has."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        # The kernel trusts the shape, so a file must not be able to lie about it.
        shape = Shape(*(whole("An image's side", side) for side in saved["shape"]))
        if shape.channels not in (1, 3):
            raise ValueError("an image has 1 or 3 channels")
        (black, white), (darkest, lightest) = saved["span"], saved["lightness"]
        spread = positive("The pixels' spread", saved["spread"])
        return cls(
            shape,
            (black, white),
            saved["center"],
            spread,
            (darkest, lightest),
            saved["has_text_labels"],
        )


def learn_intake(
    album: Album, options: ImageOptions, threads: int
) -> tuple[ImagePreprocessor, Levels]:
    shapes, span = album.shapes(), _span(album)
    height, width = options.sides() or _usual_sides(shapes)
    channels = 1 if options.grey else max(shape.channels for shape in shapes)
    levels = without_idle_colour(album.levels(Shape(height, width, channels), span, threads))
    sample, means = levels[:: 1 + len(levels) // _SAMPLED_IMAGES], mean_levels(levels)
    return ImagePreprocessor(
        Shape(height, width, levels.shape[1]),
        span,
        float(means.mean()),
        max(float(sample.std()), 1.0),
        (float(means.min()), float(means.max())),
        album.labels is not None and album.labels.dtype == pl.String,
    ), levels


def _usual_sides(shapes: Sequence[Shape]) -> tuple[int, int]:
    height, width, _ = np.quantile(shapes, 0.5, axis=0, method="higher")
    scale = min(1.0, _LONGEST_SIDE / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))


def _span(album: Album) -> tuple[float, float]:
    """Bytes, and arrays that fill most of a usual range, have that range; others have their own."""
    ends = album.value_range()
    if ends is None or all(stack.dtype == np.uint8 for stack in album.stacks):
        return 0.0, 255.0
    low, high = ends
    usual = [white for white in _USUAL_WHITES if low >= 0 and white / 2 < high <= white]
    black, white = min(low, 0.0), float(usual[0]) if usual else high
    return black, white if white > black else black + 1


def mean_levels(levels: Levels) -> Floats:
    return np.asarray(levels.mean(axis=(1, 2, 3)))


def table_of(album: Album, target: str, as_text: bool) -> Table:
    """A row for each image: its name and any label."""
    frame, readings = pl.DataFrame(album.names), {}
    if (labels := album.labels) is not None:
        typed = labels if as_text else read({target: labels}).frame[target]
        frame, readings = frame.with_columns(typed.alias(target)), {target: ColumnSchema("text")}
    return Table(frame, frame, album.name, readings, [], lambda row: f"image {album.names[row]}")
