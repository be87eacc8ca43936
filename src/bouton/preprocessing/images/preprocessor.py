"""`ImagePreprocessor`: one shape, and one standardisation for all pixels, fixed in training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats
from bouton.core.checks import positive, whole
from bouton.core.notices import warn
from bouton.core.options import check_options, refuse_options
from bouton.export.graph import Value
from bouton.files.options import ReadOptions
from bouton.files.schema import ColumnSchema
from bouton.files.table import Table, read
from bouton.preprocessing.base import Inputs, OnnxInputs, Preprocessor, Transformed
from bouton.preprocessing.images.augmentation import ImageInputs
from bouton.preprocessing.images.listing import InputsWithGaps, Listing, is_table
from bouton.preprocessing.images.onnx import pixels_onnx
from bouton.preprocessing.images.options import FOR_TABLES, ImageOptions
from bouton.preprocessing.images.pixels import (
    BYTE_SPAN,
    WHITE,
    ImageShape,
    collapse_grey,
    mean_brightness,
)
from bouton.preprocessing.images.sources import ImageSource, named_images, open_images

# Trained from scratch, a network gains little from more detail, and pays for every pixel.
_LONGEST_SIDE = 32
_USUAL_WHITES = (1, 255, 65535)
_SAMPLED_IMAGES, _EXAMPLE_IMAGES = 2000, 3


@dataclass(frozen=True)
class ImagePreprocessor(Preprocessor):
    model_kind, unit = "image model", "image"

    shape: ImageShape
    """Height, width and channels. The inputs are the pixels in that order."""
    span: tuple[float, float]
    """The numbers that stand for black and white in an array. A file's bit depth says its own."""
    center: float
    spread: float
    """An input is a pixel less `center`, over `spread`."""
    lightness: tuple[float, float]
    """The mean pixel of the darkest and of the lightest image in training."""
    has_text_labels: bool
    """If not, a subfolder such as 7 spells a number."""
    listing: Listing | None = field(default=None, kw_only=True)
    """If a table named the training images. Such tables are then taken too."""

    @classmethod
    def fit(
        cls, source: ImageSource, options: ImageOptions, threads: int
    ) -> tuple[Self, ImageInputs]:
        shapes, span = source.shapes(), span_of(source)
        height, width = options.sides() or _median_sides(shapes)
        channels = 1 if options.grey else max(shape.channels for shape in shapes)
        pixels = collapse_grey(source.pixels(ImageShape(height, width, channels), span, threads))
        sample, means = pixels[:: 1 + len(pixels) // _SAMPLED_IMAGES], mean_brightness(pixels)
        fitted = cls(
            ImageShape(height, width, pixels.shape[1]),
            span,
            float(means.mean()),
            max(float(sample.std()), 1.0),
            (float(means.min()), float(means.max())),
            source.has_text_labels,
        )
        return fitted, ImageInputs(pixels, fitted.shape, fitted.center, fitted.spread)

    @property
    def width(self) -> int:
        return self.shape.cells

    @property
    def image_shape(self) -> ImageShape | None:
        return self.shape

    def describe(self) -> dict[str, str]:
        return {"image": str(self.shape)}

    def transform(
        self,
        data: Any,
        options: Mapping[str, Any],
        targets: Sequence[str],
        labelled: bool = False,
        threads: int | None = None,
    ) -> Transformed:
        return self.transform_source(*self.open(data, options, targets, labelled), threads)

    def open(
        self, data: Any, options: Mapping[str, Any], targets: Sequence[str], labelled: bool
    ) -> tuple[ImageSource, Table]:
        """The images, still unread, and a table with a row for each."""
        if self.listing and is_table(data):
            table = self.listing.read(data, options, targets, labelled)
            return named_images(table.name, table.frame[self.listing.column]), table
        check_options(refuse_options(options, FOR_TABLES, ReadOptions), ["labels"])
        source = open_images(data, options.get("labels"), labelled, self.shape)
        return source, image_table(source, targets[0], self.has_text_labels)

    def transform_source(
        self, source: ImageSource, table: Table, threads: int | None
    ) -> Transformed:
        if not len(source):
            return Transformed(table, np.empty((0, self.width), np.float32))
        inputs, brightness = self.read(source, thread_count(threads))
        if len(missing := np.flatnonzero(source.names.is_null())):
            text = (
                "There is no image in {count:#row} of {name}, first {first}, and so only a guess."
            )
            warn(text, count=len(missing), name=table.name, first=table.row_name(int(missing[0])))
            inputs = InputsWithGaps(inputs, source.names.is_not_null().to_numpy())
            brightness[missing] = self.center
        self._warn_if_out_of_distribution(source, brightness)
        return Transformed(table, inputs)

    def read(self, source: ImageSource, threads: int) -> tuple[Inputs, Floats]:
        """The inputs, and each image's mean pixel."""
        pixels = source.pixels(self.shape, self.span, threads)
        return ImageInputs(pixels, self.shape, self.center, self.spread), mean_brightness(pixels)

    def _warn_if_out_of_distribution(self, source: ImageSource, means: Floats) -> None:
        (black, white), (low, high) = self.span, source.value_range() or self.span
        span = white - black
        is_scaled_down = 0 < high <= 1 < black + span * self.center / WHITE
        if is_scaled_down or low < black - span or high > white + span:
            warn(
                "The pixels of {name} run from {low:g} to {high:g}, but this model takes "
                "{black:g} as black and {white:g} as white. Scale them alike.",
                name=source.name,
                low=low,
                high=high,
                black=black,
                white=white,
            )
            return
        darkest, lightest = self.lightness
        margin = max((lightest - darkest) / 2, WHITE / 4)
        if len(unlike := np.flatnonzero((means < darkest - margin) | (means > lightest + margin))):
            how = "lighter" if means[unlike[0]] > lightest else "darker"
            which = "{count:#image} of {name}, first {first}" if len(source) > 1 else "{name}"
            warn(
                "Far {how} than any image in training: " + which + ". Are black and white swapped?",
                how=how,
                count=len(unlike),
                name=source.name,
                first=source.names[int(unlike[0])],
            )

    def to_onnx(self) -> OnnxInputs:
        # Noise as light as the training's images, in numbers that are short to write.
        (black, white), size = self.span, (_EXAMPLE_IMAGES, *self._example_shape)
        noise = np.random.default_rng(0).normal(self.center, self.spread, size).clip(0, WHITE)
        examples = np.asarray(
            black + (white - black) * np.round(noise / WHITE * 16) / 16, np.float32
        )
        pixels = pixels_onnx(self.shape, self.span, examples)
        return OnnxInputs(self._inputs_onnx(pixels), examples)

    @property
    def _example_shape(self) -> ImageShape:
        return self.shape

    def _inputs_onnx(self, pixels: Value) -> Value:
        return (pixels - self.center) / self.spread

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        # The kernel trusts the shape, so a file must not be able to lie about it.
        shape = ImageShape(*(whole("An image's side", side) for side in saved["shape"]))
        if shape.channels not in (1, 3):
            raise ValueError("an image has 1 or 3 channels")
        positive("The pixels' spread", saved["spread"])
        (black, white), (darkest, lightest) = saved["span"], saved["lightness"]
        checked = {"shape": shape, "span": (black, white), "lightness": (darkest, lightest)}
        listing = (own := saved.get("listing")) and Listing.from_json(own)
        return cls(**{**saved, **checked, "listing": listing})


def _median_sides(shapes: Sequence[ImageShape]) -> tuple[int, int]:
    height, width, _ = np.quantile(shapes, 0.5, axis=0, method="higher")
    scale = min(1.0, _LONGEST_SIDE / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))


def span_of(source: ImageSource) -> tuple[float, float]:
    """Bytes, and arrays that fill most of a usual range, have that range; others have their own."""
    ends = source.value_range()
    if ends is None or all(stack.dtype == np.uint8 for stack in source.stacks):
        return BYTE_SPAN
    low, high = ends
    usual = [white for white in _USUAL_WHITES if low >= 0 and white / 2 < high <= white]
    black, white = min(low, 0.0), float(usual[0]) if usual else high
    return black, white if white > black else black + 1


def image_table(source: ImageSource, target: str, as_text: bool) -> Table:
    """A row for each image: its name and any label."""
    names = source.names
    frame, schema = pl.DataFrame(names), {}
    if (labels := source.labels) is not None:
        typed = labels if as_text else read({target: labels}).frame[target]
        frame, schema = frame.with_columns(typed.alias(target)), {target: ColumnSchema("text")}
    return Table(frame, frame, source.name, schema, [], lambda row: f"image {names[row]}")
