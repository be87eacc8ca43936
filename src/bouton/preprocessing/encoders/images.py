"""The encoder of images beside other columns: projections of their features, never of a path."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Floats32
from bouton.core.blas import one_thread
from bouton.core.errors import InputError
from bouton.core.notices import Notice
from bouton.export.graph import Graph
from bouton.preprocessing.encoders.base import (
    ColumnEncoder,
    EncodingOptions,
    OnnxColumn,
    TrainingColumn,
)
from bouton.preprocessing.encoders.projected import ProjectedEncoder
from bouton.preprocessing.encoders.reader import ColumnReader
from bouton.preprocessing.images.embedder import Embedder
from bouton.preprocessing.steps import Step
from bouton.preprocessing.text.ridge import CrossFittedRidge, RidgeData

_LEVELS = "(an image)", None
_SVD_ROWS = 2000
# With about as many axes as images, the axes would give each image's features back.
_IMAGES_AN_AXIS = 10


@dataclass(frozen=True, kw_only=True)
class ImageEncoder(ProjectedEncoder):
    """Its cell says whether there is an image. A value is a file's path, or that file's features.

    A missing image has the mean features.
    """

    kind = "image"
    embedder: Embedder = field(compare=False, repr=False)
    means: Floats32 = field(compare=False, repr=False)
    scales: Floats32 = field(compare=False, repr=False)
    """They give an image's centred features a length of about 1, as a text's TF-IDF has."""
    directions: Floats32 = field(compare=False, repr=False)
    """directions[component, feature]."""

    def __post_init__(self) -> None:
        shapes = {self.means.shape, self.scales.shape, self.directions.shape[1:]}
        if shapes != {(self.embedder.width,)}:
            raise ValueError("the projections do not fit the images")

    @classmethod
    def fit(cls, column: TrainingColumn, options: EncodingOptions) -> tuple[Self, Floats]:
        values, width = column.values, column.embedder.width
        known = values.drop_nulls()
        sample = known.gather_every(1 + len(known) // _SVD_ROWS).to_numpy().reshape(-1, width)
        sample = sample if len(sample) else np.zeros((1, width), np.float32)
        means, deviations = sample.mean(axis=0), sample.std(axis=0)
        # A feature that hardly varies, as a border's pixel, is not magnified.
        scales = 1 / (np.maximum(deviations, deviations.mean() or 1) * width**0.5)
        with one_thread():
            axes = np.linalg.svd((sample - means) * scales, full_matrices=False)[2]
        images = len(np.unique(sample, axis=0))
        count = min(options.singular_vectors, max(images // _IMAGES_AN_AXIS, 2))
        encoder = cls(
            values.name,
            values.null_count(),
            levels=_LEVELS,
            embedder=column.embedder,
            means=means,
            scales=scales,
            directions=axes[:count].copy(),
        )
        return encoder, encoder.transform(values)

    def _vectors(self, values: pl.Series, threads: int = 1) -> Floats32:
        is_known, known = self.transform(values) == 0, values.drop_nulls()
        vectors = np.zeros((len(values), len(self.means)), np.float32)
        if len(known):
            are_paths = known.dtype == pl.String
            features = self.embedder.embed(known, threads)[0] if are_paths else known.to_numpy()
            vectors[is_known] = (features - self.means) * self.scales
        return vectors

    @property
    def component_count(self) -> int:
        return len(self.directions)

    def components(self, values: Any, threads: int = 1) -> Floats:
        # Without BLAS, whose rounding would depend on a row's place in its batch.
        vectors = self._vectors(values, threads)
        return np.asarray(np.einsum("cf,rf->cr", self.directions, vectors), float)

    def ridge(self, values: pl.Series, data: RidgeData) -> CrossFittedRidge:
        rows = len(values)
        return CrossFittedRidge(_DenseMatrix(self._vectors(values)), np.arange(rows), rows, data)

    def with_directions(self, directions: Floats32) -> tuple[Self, float]:
        return replace(self, directions=np.vstack([self.directions, directions.T])), 1.0

    @property
    def _exact_levels(self) -> range:
        return range(0)

    def steps(self, index: int, cells: Floats, options: EncodingOptions) -> Iterator[Step]:
        return super().steps(index, cells, options) if self.missing else iter(())

    def transform(self, values: pl.Series) -> Floats:
        return np.asarray(values.is_null().to_numpy(), float)

    def transform_value(self, value: Any) -> None:
        """The reader must find the file."""

    def grid(self, cells: Floats, size: int) -> Floats:
        return np.empty(0)

    def out_of_distribution(self, values: pl.Series, cells: Floats) -> Iterator[Notice]:
        return ColumnEncoder.out_of_distribution(self, values, cells)

    def _describe_values(self) -> str:
        return f"image: {self.embedder}"

    def to_onnx(
        self, graph: Graph, steps: Sequence[Step], reader: ColumnReader, rng: np.random.Generator
    ) -> OnnxColumn:
        raise InputError(
            f"Column {self.name!r} names image files, which an ONNX graph cannot read. A model of "
            "the images alone can be exported, and so can one that is trained with --ignore "
            f"{self.name}."
        )

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"embedder": self.embedder.to_json()}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return super().from_json(saved | {"embedder": Embedder.from_json(saved["embedder"])})


class _DenseMatrix(NamedTuple):
    values: Floats32

    def head(self, count: int) -> "_DenseMatrix":
        return _DenseMatrix(self.values[:count])

    def times(self, vectors: Floats32) -> Floats32:
        with one_thread():
            return self.values @ vectors

    def transposed_times(self, values: Floats32) -> Floats32:
        with one_thread():
            return self.values.T @ values
