"""`Embedder`: a vector for each image file, from a backbone or else of its pixels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from bouton.core.arrays import Floats32
from bouton.core.json_record import JsonRecord
from bouton.core.progress import Progress
from bouton.preprocessing.images.backbone import Backbone
from bouton.preprocessing.images.extractor import FeatureExtractor, choose_extractor, require_room
from bouton.preprocessing.images.near_copies import thumbnails_of
from bouton.preprocessing.images.options import ImageOptions
from bouton.preprocessing.images.pixels import BYTE_SPAN, WHITE, ImageShape
from bouton.preprocessing.images.sources import ImageSource, named_images

# Without a backbone, this gives as many features as the default one does.
_SIDE = 16


@dataclass(frozen=True, eq=False)
class Embedder(JsonRecord):
    shape: ImageShape
    backbone: Backbone | None = None

    def __post_init__(self) -> None:
        extractor = self._extractor
        if self.shape.channels not in (1, 3) or (extractor and extractor.shape != self.shape):
            raise ValueError("the backbone does not fit the images")

    @classmethod
    def choose(cls, source: ImageSource, options: ImageOptions, effort: str) -> Self:
        if extractor := choose_extractor(source, options, effort):
            return cls(extractor.shape, extractor.backbone)
        return cls(ImageShape(*options.sides() or (_SIDE, _SIDE), 1 if options.grey else 3))

    @property
    def width(self) -> int:
        return self._extractor.width if self._extractor else self.shape.cells

    @cached_property
    def _extractor(self) -> FeatureExtractor | None:
        return FeatureExtractor(self.backbone, self.shape.channels) if self.backbone else None

    def embed(
        self, paths: pl.Series, threads: int, progress: Progress | None = None
    ) -> tuple[Floats32, Floats32]:
        """Each one's features and thumbnail. A file that recurs is read once."""
        require_room(len(paths), self.width)
        index = {path: number for number, path in enumerate(dict.fromkeys(paths))}
        source, rows = named_images("", index), [index[path] for path in paths]
        if self._extractor:
            features, _, thumbnails = self._extractor.extract(source, BYTE_SPAN, threads, progress)
        else:
            pixels = source.pixels(self.shape, BYTE_SPAN, threads, enlarge=True)
            features = np.divide(pixels.reshape(len(pixels), -1), WHITE, dtype=np.float32)
            thumbnails = thumbnails_of(pixels)
        return features[rows], thumbnails[rows]

    def __reduce__(self) -> tuple[type[Self], tuple[ImageShape, Backbone | None]]:
        return type(self), (self.shape, self.backbone)  # A runtime's session cannot be pickled.

    def __str__(self) -> str:
        return str(self._extractor or f"{self.shape}, without a backbone")
