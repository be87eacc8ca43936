"""`FeatureExtractor`: run a backbone on images, and decide which images get one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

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
from bouton.preprocessing.images.pixels import ImageShape, Pixels, mean_brightness
from bouton.preprocessing.images.pretrained import load_backbone
from bouton.preprocessing.images.sources import ImageSource

_SMALLEST_PHOTO = 64
_SIDES = {"low": 112, "medium": 168, "high": 224}
# Only so many images' pixels are in memory at once.
BATCH = 32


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

    @property
    def shape(self) -> ImageShape:
        backbone = self.backbone
        return ImageShape(
            backbone.rows * backbone.patch, backbone.columns * backbone.patch, self.channels
        )

    @property
    def width(self) -> int:
        """The number of features."""
        return 2 * self.backbone.width

    def __str__(self) -> str:
        return f"{self.shape}, as {self.width} features of {self.backbone.name}"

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

        graph, cells = Graph(["pixels"]), self.shape.cells
        pixels = graph.input("pixels", np.empty((0, cells), np.float32), [cells], meaning="")
        features = self.onnx(pixels)
        graph.output(Output("features", features, np.empty((0, self.width)), {"meaning": ""}))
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
        require_room(len(source), self.width)
        _ = self._session  # It is made once, before the threads ask for it.
        parts = list[Extracted]()

        def fill(features: Floats32, image: Pixels) -> Iterator[None]:
            features[:] = self.run(image)
            yield

        for batch in source.batches(BATCH):
            pixels = batch.pixels(self.shape, span, threads, enlarge=True)
            features = np.empty((len(pixels), self.width), np.float32)
            run_round_robin(map(fill, features, pixels), threads)
            parts.append(Extracted(features, mean_brightness(pixels), thumbnails_of(pixels)))
            if progress:
                progress(min(len(parts) * BATCH / len(source), 1))
        return Extracted(*map(np.concatenate, zip(*parts, strict=True)))


def require_room(images: int, features: int) -> None:
    """For three float32 copies, as the features are joined and then standardised."""
    what = f"Keeping the features of {images:,} images"
    require_memory(3 * 4 * features * images, what, "Give fewer at a time.")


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
