"""How a model takes in images: one shape, and one scale for all pixels, fixed in training."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from bouton.core.checks import positive, whole
from bouton.core.errors import counted
from bouton.core.notices import warn
from bouton.files.options import ReadOptions
from bouton.files.readings import ColumnReading
from bouton.files.table import Table, read
from bouton.images.albums import Album, open_album
from bouton.images.levels import WHITE, Levels, Shape, without_idle_colour
from bouton.images.options import ImageOptions
from bouton.images.warps import Pixels
from bouton.models.intake import Taken
from bouton.models.target import Reals

# A plain network gains little from more detail than this, and pays for every pixel.
_LONGEST_SIDE = 32
_USUAL_WHITES = (1, 255, 65535)
_SAMPLED_IMAGES = 2000


@dataclass(frozen=True)
class ImageIntake:
    shape: Shape
    """Height, width and channels. The inputs are the pixels in that order."""
    span: tuple[float, float]
    """The numbers that stand for black and white in an array. A file's bit depth says its own."""
    center: float
    spread: float
    """An input is a pixel's level less `center`, over `spread`."""
    lightness: tuple[float, float]
    """The mean levels of the darkest and of the lightest image in training."""

    @property
    def width(self) -> int:
        """The number of inputs."""
        return self.shape.cells

    def pixels(self, levels: Levels) -> Pixels:
        return Pixels(levels, self.shape, self.center, self.spread)

    def read(self, album: Album, threads: int) -> Pixels:
        """A later album, with a warning where it is unlike that of training."""
        levels = album.levels(album.shapes(), self.shape, self.span, threads)
        (black, white), (darkest, lightest) = self.span, self.lightness
        low, high = album.value_range() or self.span
        if max(black - low, high - white) > white - black or 0 < high - low < (white - black) / 200:
            warn(
                f"The pixels of {album.name} run from {low:g} to {high:g}, but this model takes "
                f"{black:g} as black and {white:g} as white. Scale them alike."
            )
        else:
            means, margin = mean_levels(levels), max((lightest - darkest) / 2, WHITE / 4)
            unlike = {"lighter": means > lightest + margin, "darker": means < darkest - margin}
            for word, found in unlike.items():
                if found.any():
                    warn(
                        f"Far {word} than any image in training: "
                        f"{counted(int(found.sum()), 'image')} of {album.name}, first "
                        f"{album.names[int(found.argmax())]}. If black and white are swapped, "
                        "invert them."
                    )
        return self.pixels(levels)

    def take(self, data: Any, options: ReadOptions, targets: Sequence[str], scored: bool) -> Taken:
        """As a table's intake does: all inputs at once, for tools that look inside a model."""
        album = open_album(data, labelled=scored, known=self.shape)
        return Taken(table_of(album, targets[0]), self.read(album, threads=1)[:])

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        # The kernel trusts the shape, so a file must not be able to lie about it.
        shape = Shape(*(whole("An image's side", side) for side in saved["shape"]))
        (black, white), (darkest, lightest) = saved["span"], saved["lightness"]
        spread = positive("The pixels' spread", saved["spread"])
        return cls(shape, (black, white), saved["center"], spread, (darkest, lightest))


def learn_intake(album: Album, options: ImageOptions, threads: int) -> tuple[ImageIntake, Levels]:
    shapes, span = album.shapes(), _span(album)
    height, width = options.sides() or _usual_sides(shapes)
    channels = 1 if options.grey else max(shape.channels for shape in shapes)
    levels = without_idle_colour(
        album.levels(shapes, Shape(height, width, channels), span, threads)
    )
    sample, means = levels[:: 1 + len(levels) // _SAMPLED_IMAGES], mean_levels(levels)
    return ImageIntake(
        Shape(height, width, levels.shape[1]),
        span,
        float(means.mean()),
        max(float(sample.std()), 1.0),
        (float(means.min()), float(means.max())),
    ), levels


def _usual_sides(shapes: Sequence[Shape]) -> tuple[int, int]:
    height, width, _ = np.quantile(shapes, 0.5, axis=0, method="higher")
    scale = min(1.0, _LONGEST_SIDE / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))


def _span(album: Album) -> tuple[float, float]:
    """Arrays that fill most of a usual range have that range, and any others their own."""
    low, high = album.value_range() or (0.0, 255.0)
    usual = [white for white in _USUAL_WHITES if low >= 0 and white / 2 < high <= white]
    black, white = min(low, 0.0), float(usual[0]) if usual else high
    return black, white if white > black else black + 1


def mean_levels(levels: Levels) -> Reals:
    return np.asarray(levels.mean(axis=(1, 2, 3)))


def table_of(album: Album, target: str, as_text: bool = False) -> Table:
    """A row for each image: its name and any label. Subfolders such as 7 may spell numbers."""
    frame, readings = pl.DataFrame(album.names), {}
    if (labels := album.labels) is not None:
        typed = labels if as_text else read({target: labels}).frame[target]
        frame, readings = frame.with_columns(typed.alias(target)), {target: ColumnReading("text")}
    return Table(frame, frame, album.name, readings, [], lambda row: f"image {album.names[row]}")
