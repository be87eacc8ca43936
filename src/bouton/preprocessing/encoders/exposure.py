"""The exposure: a column that multiplies the prediction, and from which no input is made."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Floats
from bouton.core.errors import InputError, counted
from bouton.core.notices import Notice
from bouton.export.graph import Graph
from bouton.preprocessing.encoders.base import EncodingOptions, OnnxColumn, TrainingColumn
from bouton.preprocessing.encoders.numbers import NumberEncoder
from bouton.preprocessing.encoders.reader import ColumnReader
from bouton.preprocessing.steps import Step

_LEVELS = np.linspace(0, 1, 33)


@dataclass(frozen=True)
class ExposureEncoder(NumberEncoder):
    kind = "exposure"
    cuts: tuple[float, ...] = ()
    """Its quantiles in training, which other columns have in their steps."""

    @classmethod
    def fit(cls, column: TrainingColumn, options: EncodingOptions) -> tuple[Self, Floats]:
        encoder, cells = super().fit(column, options)
        cuts = np.quantile(cells, _LEVELS, method="nearest")
        return replace(encoder, cuts=tuple(cuts.tolist())), cells

    def quantiles(self, steps: Sequence[Step], levels: Floats) -> Floats:
        cuts = self.cuts or (self.low, self.high)
        return np.asarray(np.interp(levels, np.linspace(0, 1, len(cuts)), cuts))

    def steps(self, index: int, cells: Floats, options: EncodingOptions) -> Iterator[Step]:
        return iter(())

    def transform(self, values: pl.Series) -> Floats:
        cells = super().transform(values)
        if count := int(np.sum(wrong := ~(cells >= 0))):
            first = cells[wrong.argmax()]
            raise InputError(
                f"The exposure {self.name!r} is missing or below 0 in {counted(count, 'row')}, "
                f"such as {'a blank' if math.isnan(first) else self.format(first)}. Every "
                "prediction is multiplied by it; for the rate, give 1."
            )
        return cells

    def transform_value(self, value: Any) -> float | None:
        cell = super().transform_value(value)
        return cell if cell is not None and cell >= 0 else None

    @property
    def plausible_range(self) -> tuple[float, ...]:
        return 0.0, np.finfo(float).max

    def out_of_distribution(self, values: pl.Series, cells: Floats) -> Iterator[Notice]:
        return iter(())

    def _describe_values(self) -> str:
        return f"exposure, {self.format(self.low)} to {self.format(self.high)}"

    def _examples(
        self, steps: Sequence[Step], rng: np.random.Generator, marker: float | None = None
    ) -> Floats:
        return np.nan_to_num(super()._examples(steps, rng), nan=1.0)

    def to_onnx(
        self, graph: Graph, steps: Sequence[Step], reader: ColumnReader, rng: np.random.Generator
    ) -> OnnxColumn:
        column = super().to_onnx(graph, steps, reader, rng)
        # A graph cannot refuse a row, so it answers NaN.
        return column._replace(cells=column.cells.replace_where(column.cells < 0, np.nan))
