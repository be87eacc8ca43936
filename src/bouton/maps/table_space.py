"""The feature space of a table: its columns encoded as for a model, and the inverse transform."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Floats32, Ints32
from bouton.core.errors import InputError
from bouton.files.options import ReadOptions
from bouton.files.table import Table
from bouton.maps.array_space import ArraySpace
from bouton.maps.vectors import EncodedRows, Vectors
from bouton.preprocessing.encoders.base import ColumnEncoder, EncodingOptions, TrainingColumn
from bouton.preprocessing.encoders.dates import DateEncoder, TimeEncoder
from bouton.preprocessing.encoders.numbers import BooleanEncoder
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.kernels.encode import SOFT_LIMIT
from bouton.preprocessing.screening import is_free_text
from bouton.preprocessing.steps import Step
from bouton.preprocessing.table import TablePreprocessor

_ENCODING = EncodingOptions(bins=0, embeddings_per_category=0, singular_vectors=12)


@dataclass(frozen=True)
class TableSpace:
    """A number or date is one scaled feature, and a category is one-hot encoded.

    Free text is the SVD of its TF-IDF, whose components together weigh as much as a number.
    """

    preprocessor: TablePreprocessor
    scale = 1.0

    @classmethod
    def fit_encode(
        cls, table: Table, used: list[str], positions: list[str], options: ReadOptions
    ) -> tuple[Self, EncodedRows]:
        schema = {name: table.schema[name] for name in used}
        columns = [
            TrainingColumn(own, schema[own.name].keep_case, as_text=is_free_text(own))
            for own in map(table.frame.get_column, used)
        ]
        full, values = Encoding.fit(columns, _ENCODING)
        steps = [
            step for step in full.steps if _counts_in_distance(step, full.columns[step.column])
        ]
        for index in full.projected:  # One spread for all components keeps the texts' distances.
            spread = math.hypot(*(step.spread for step in steps if step.column == index))
            steps = [s._replace(spread=spread) if s.column == index else s for s in steps]
        if not steps:
            raise InputError(f"{table.name} has no column left to make a map of.")
        encoding, markers = Encoding(full.columns, steps), ReadOptions.from_json(options.to_json())
        space = cls(TablePreprocessor(encoding, schema, markers, tuple(positions)))
        return space, space._mask_missing(table, values, encoding.inputs(values))

    @cached_property
    def features(self) -> list[tuple[Step, ColumnEncoder]]:
        """The step that makes each feature, and the column that it is made from."""
        encoding = self.preprocessor.encoding
        return [(step, encoding.columns[step.column]) for step in encoding.steps]

    @cached_property
    def names(self) -> list[str]:
        return [
            column.name
            + (f" = {column.format(step.value)}" if step.kind == "equals" else "")
            + f" topic {step.component - 1}" * bool(step.component)
            for step, column in self.features
        ]

    def encode(self, data: Any, options: ReadOptions) -> EncodedRows:
        # Values unlike those of training need no warning, as they show in the unusualness.
        table, encoding = self.preprocessor.read(data, options), self.preprocessor.encoding
        values = encoding.cells(table.frame, table.name)
        return self._mask_missing(table, values, encoding.inputs(values))

    def _mask_missing(self, table: Table, values: Floats, inputs: Floats32) -> EncodedRows:
        """Missing values become NaN. A rare or new label is not missing: its one-hot is all 0."""
        encoding = self.preprocessor.encoding
        for own, column, cells in zip(values, encoding.columns, encoding.cells_of, strict=False):
            if column.levels:
                own[np.isnan(own)] = len(column.levels)
                is_missing = table.frame[column.name].is_null().to_numpy()
                values[np.array(cells)[:, None], is_missing] = np.nan
        for feature, (step, column) in zip(inputs.T, self.features, strict=True):
            feature[np.isnan(values[step.column])] = np.nan
            if step.kind == "equals":
                feature[values[step.column] == len(column.levels)] = -step.center
        return EncodedRows(Vectors.of(inputs), values.T, table)

    def weights(self, codebook: Vectors) -> Floats:
        return codebook.values.astype(np.float64)

    def decode(self, codebook: Vectors) -> Floats:
        """Each feature on its original scale; for a label, the share of rows that have it."""
        values = self.weights(codebook)
        for feature, (step, column) in zip(values.T, self.features, strict=True):
            if step.kind == "equals":
                feature[:] = np.clip(feature + step.center, 0, 1)
            else:
                z = feature / np.sqrt(np.maximum(1 - (feature / SOFT_LIMIT) ** 2, 1e-12))
                ends = (None, None) if step.component else (column.low, column.high)
                feature[:] = np.clip(step.center + z * step.spread, *ends)
        return values

    def prototypes(self, codebook: Vectors) -> pl.DataFrame:
        """The codebook vectors as rows of the table, but for its texts, which no map holds."""
        values, by_column = self.decode(codebook), dict[str, list[int]]()
        for feature, (_, column) in enumerate(self.features):
            if column.is_invertible:
                by_column.setdefault(column.name, []).append(feature)
        decoded = {}
        for own in by_column.values():
            _, column = self.features[own[0]]
            cells = values[:, own[0]]
            if column.levels:
                levels = np.array([self.features[feature][0].value for feature in own], float)
                cells = levels[values[:, own].argmax(axis=1)]
            is_seconds = isinstance(column, DateEncoder | TimeEncoder)
            decoded[column.name] = column.inverse_transform(cells.round() if is_seconds else cells)
        return pl.DataFrame(decoded)

    def totals(self, rows: EncodedRows, bmus: Ints32, units: int) -> Floats:
        """As `unit_totals`, on the original scale."""
        totals = np.empty((units, 2, len(self.features)))
        cells = self.preprocessor.encoding.step_cells
        for feature, (step, _) in enumerate(self.features):
            values = rows.values[:, cells[feature]]
            observed = ~np.isnan(values)
            values = values == step.value if step.kind == "equals" else values
            totals[:, 0, feature] = np.bincount(bmus[observed], values[observed], units)
            totals[:, 1, feature] = np.bincount(bmus[observed], minlength=units)
        return totals

    def clipped_distances(self, values: Floats) -> Iterator[Floats | float]:
        """For each feature, a squared log distance for the part that soft clipping removes."""
        for step, _ in self.features:
            if step.kind == "scale" and not step.component:
                with np.errstate(over="ignore"):
                    z = abs(values[..., step.column] - step.center) / step.spread
                yield np.log1p(np.fmax(z - SOFT_LIMIT, 0).clip(max=1e300)) ** 2
            else:
                yield 0.0

    def column_name(self, feature: int) -> str:
        return self.features[feature][1].name

    def format(self, feature: int, value: float) -> str:
        step, column = self.features[feature]
        if step.component:
            return f"{(value - step.center) / step.spread:+z.2f}"
        is_share = column.levels or isinstance(column, BooleanEncoder)
        return f"{value:.0%}" if is_share else column.format(value)

    def one_per_column(self, features: list[int]) -> list[int]:
        """The first of each column's features, in the order given."""
        first: dict[str, int] = {}
        for feature in features:
            first.setdefault(self.column_name(feature), feature)
        return list(first.values())

    def incomplete_columns(self, rows: EncodedRows) -> set[str]:
        assert rows.table is not None
        names = {column.name for _, column in self.features if column.is_invertible}
        return {name for name in names if rows.table.frame[name].has_nulls()}

    def impute(self, rows: EncodedRows, codebook: Vectors, bmus: Ints32) -> pl.DataFrame:
        assert rows.table is not None
        filled = rows.table.frame.to_dict()
        for by_unit in self.prototypes(codebook):
            if (values := filled[by_unit.name]).null_count() == len(values):
                filled[values.name] = by_unit.gather(bmus)
            elif values.null_count():
                by_unit = by_unit.round() if values.dtype.is_integer() else by_unit
                filled[values.name] = values.fill_null(by_unit.cast(values.dtype).gather(bmus))
        return pl.DataFrame(filled)

    def to_json(self) -> dict[str, Any]:
        return self.preprocessor.to_json()

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        return cls(TablePreprocessor.from_json(saved))


FeatureSpace: TypeAlias = ArraySpace | TableSpace


def _counts_in_distance(step: Step, column: ColumnEncoder) -> bool:
    """Missing-value indicators and calendar features do not make rows similar."""
    if column.component_count:
        return step.component > 1  # The first is the text's length.
    if column.levels:
        return column.levels[int(step.value)] is not None
    return step.kind == "scale" and not step.period
