"""`PhotoPreprocessor`: transfer learning. The inputs are a frozen backbone's features."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bouton.core.arrays import Floats, Floats32
from bouton.core.progress import Progress
from bouton.export.graph import Value
from bouton.preprocessing.images.backbone import Backbone
from bouton.preprocessing.images.extractor import FeatureExtractor
from bouton.preprocessing.images.pixels import WHITE, ImageShape
from bouton.preprocessing.images.preprocessor import ImagePreprocessor, span_of
from bouton.preprocessing.images.sources import ImageSource

# The contract's examples are written out in full, so they are small, and the graph enlarges them.
_EXAMPLE_SIDE = 24
# A feature that hardly varies in training would otherwise be huge for a new photo.
_LEAST_DEVIATION = 0.01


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
            extractor.shape,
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
        return {"image": str(self.extractor)}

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
        extractor = FeatureExtractor(Backbone.from_json(facts.pop("backbone")), saved["shape"][2])
        own = super().from_json(facts | {"extractor": extractor})
        widths = {own.means.shape, own.deviations.shape, (extractor.width,)}
        if own.shape != extractor.shape or len(widths) > 1:
            raise ValueError("the backbone does not fit the images")
        return own
