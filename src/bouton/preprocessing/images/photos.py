"""`PhotoPreprocessor`: transfer learning. The inputs are a frozen backbone's features."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from bouton.compute.threads import run_round_robin
from bouton.core.arrays import Floats, Floats32
from bouton.core.checks import require_memory
from bouton.core.errors import InputError
from bouton.core.extras import require_extra
from bouton.core.notices import notify
from bouton.core.progress import Progress
from bouton.export.graph import Graph, Output, Value, joined
from bouton.preprocessing.images.backbone import Backbone
from bouton.preprocessing.images.near_copies import thumbnails_of
from bouton.preprocessing.images.options import ImageOptions
from bouton.preprocessing.images.pixels import WHITE, ImageShape, Pixels
from bouton.preprocessing.images.preprocessor import ImagePreprocessor, mean_brightness, span_of
from bouton.preprocessing.images.pretrained import load_backbone
from bouton.preprocessing.images.sources import ImageSource

_SMALLEST_PHOTO = 64
_SIDES = {"low": 112, "medium": 168, "high": 224}
# Only so many images' pixels are in memory at once.
_BATCH = 32
# The contract's examples are written out in full, so they are small, and the graph enlarges them.
_EXAMPLE_SIDE = 24
# A feature that hardly varies in training would otherwise be huge for a new photo.
_LEAST_DEVIATION = 0.01


class Extracted(NamedTuple):
    """What is kept of each image, a row for each."""

    features: Floats32
    brightness: Floats
    thumbnails: Floats32


@dataclass(frozen=True)
class FeatureExtractor:
    """A backbone on ONNX Runtime. Each image runs alone, so its bits do not depend on others."""

    backbone: Backbone
    channels: int

    def onnx(self, pixels: Value) -> Value:
        """The class token beside the patches' mean."""
        tokens = self.backbone.tokens_onnx(pixels, self.channels)
        patches = tokens.take(1 + np.arange(len(self.backbone.positions)), axis=1)
        mean = patches.apply("ReduceMean", axes=[1], keepdims=0)
        return joined([tokens.take(0, axis=1), mean])

    @cached_property
    def _session(self) -> Any:
        require_extra("photos", "A model with a pretrained backbone", "onnx", "onnxruntime")
        from bouton.export.runtime import open_session, serialize

        graph, own = Graph(["pixels"]), self.backbone
        cells = own.image_shape(self.channels).cells
        pixels = graph.input("pixels", np.empty((0, cells), np.float32), [cells], meaning="")
        features = self.onnx(pixels)
        graph.output(Output("features", features, np.empty((0, 2 * own.width)), {"meaning": ""}))
        return open_session(serialize(graph))

    def run(self, image: Pixels) -> Floats32:
        """The features of image[channel, row, column]."""
        flat = image.transpose(1, 2, 0).reshape(1, -1).astype(np.float32)
        return np.asarray(self._session.run(None, {"pixels": flat})[0][0])

    def extract(
        self,
        source: ImageSource,
        span: tuple[float, float],
        threads: int,
        progress: Progress | None = None,
    ) -> Extracted:
        width, shape = 2 * self.backbone.width, self.backbone.image_shape(self.channels)
        what = f"Keeping the features of {len(source):,} images"
        require_memory(12 * width * len(source), what, "Give fewer at a time.")
        _ = self._session  # It is made once, before the threads ask for it.
        parts = list[Extracted]()

        def fill(features: Floats32, image: Pixels) -> Iterator[None]:
            features[:] = self.run(image)
            yield

        for batch in source.batches(_BATCH):
            pixels = batch.pixels(shape, span, threads, enlarge=True)
            features = np.empty((len(pixels), width), np.float32)
            run_round_robin(map(fill, features, pixels), threads)
            parts.append(Extracted(features, mean_brightness(pixels), thumbnails_of(pixels)))
            if progress:
                progress(min(len(parts) * _BATCH / len(source), 1))
        return Extracted(*map(np.concatenate, zip(*parts, strict=True)))


def choose_extractor(
    source: ImageSource, image: ImageOptions, effort: str
) -> FeatureExtractor | None:
    """None where the pixels are learned from."""
    is_auto, sides = image.pretrained == "auto", image.sides()
    if image.pretrained == "none" or (is_auto and image.augments):
        return None
    shapes = np.array(source.shapes())
    shortest = np.median(np.repeat(shapes[:, :2].min(axis=1), source.counts))
    if is_auto and min(shortest, *(sides or [shortest])) < _SMALLEST_PHOTO:
        return None
    try:
        backbone = load_backbone(image.pretrained, sides or (_SIDES[effort],) * 2)
    except InputError as error:
        if not is_auto:
            raise
        text = (
            "Learning from the pixels, though a pretrained backbone is far more accurate on "
            "photos. {cause}"
        )
        notify(text, cause=error)
        return None
    return FeatureExtractor(backbone, 1 if image.grey else int(shapes[:, 2].max()))


@dataclass(frozen=True)
class PhotoPreprocessor(ImagePreprocessor):
    model_kind = "photo model"

    extractor: FeatureExtractor
    means: Floats32
    deviations: Floats32
    """An input is a feature less its mean, over its deviation."""

    @classmethod
    def fit_features(
        cls,
        source: ImageSource,
        extractor: FeatureExtractor,
        threads: int,
        progress: Progress | None,
    ) -> tuple[Self, Floats32, Floats32]:
        """Also these images' inputs, and the thumbnails that show their near copies."""
        span = span_of(source)
        features, brightness, thumbnails = extractor.extract(source, span, threads, progress)
        deviations = features.std(axis=0, dtype=float).clip(_LEAST_DEVIATION)
        fitted = cls(
            extractor.backbone.image_shape(extractor.channels),
            span,
            float(brightness.mean()),
            WHITE / 4,
            (float(brightness.min()), float(brightness.max())),
            source.has_text_labels,
            extractor,
            features.mean(axis=0, dtype=float).astype(np.float32),
            deviations.astype(np.float32),
        )
        return fitted, fitted.standardized(features), thumbnails

    def standardized(self, features: Floats32) -> Floats32:
        return (features - self.means) / self.deviations

    @property
    def width(self) -> int:
        return len(self.means)

    def input_names(self) -> list[str]:
        parts, count = ("class token", "mean patch"), self.width // 2
        return [f"{part} {number + 1}" for part in parts for number in range(count)]

    @property
    def image_shape(self) -> None:
        return None

    def describe(self) -> dict[str, str]:
        return {
            "image": f"{self.shape}, as {self.width} features of {self.extractor.backbone.name}"
        }

    def read(self, source: ImageSource, threads: int) -> tuple[Floats32, Floats]:
        features, brightness, _ = self.extractor.extract(source, self.span, threads)
        return self.standardized(features), brightness

    @property
    def _example_shape(self) -> ImageShape:
        return ImageShape(_EXAMPLE_SIDE, _EXAMPLE_SIDE, self.shape.channels)

    def _inputs_onnx(self, pixels: Value) -> Value:
        return (self.extractor.onnx(pixels) - self.means) / self.deviations

    def to_json(self) -> dict[str, Any]:
        saved = super().to_json()
        saved["backbone"] = saved.pop("extractor").backbone.to_json()
        return saved

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        facts = dict(saved)
        backbone, channels = Backbone.from_json(facts.pop("backbone")), saved["shape"][2]
        own = super().from_json(facts | {"extractor": FeatureExtractor(backbone, channels)})
        widths = {own.means.shape, own.deviations.shape, (2 * backbone.width,)}
        if own.shape != backbone.image_shape(channels) or len(widths) > 1:
            raise ValueError("the backbone does not fit the images")
        return own
