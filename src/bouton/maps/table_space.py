"""The space of a table: its columns encoded as for a model, and the way back to their units."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Ints32
from bouton.core.errors import InputError
from bouton.files.options import ReadOptions
from bouton.files.table import Table
from bouton.maps.array_space import Taken
from bouton.maps.vectors import Points
from bouton.preprocessing.encoders.base import Column
from bouton.preprocessing.encoders.describing import cell_text
from bouton.preprocessing.encoders.learning import Detail, learn_encoding
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.kernels.encode import SOFT_LIMIT
from bouton.preprocessing.screening import unfit_columns
from bouton.preprocessing.steps import Step
from bouton.preprocessing.table import TablePreprocessor


def fit_columns(table: Table, names: list[str], keep: Collection[str]) -> list[str]:
    """Those of the columns that say how alike rows are."""
    unfit = unfit_columns(table.frame, (name for name in names if name not in keep))
    return [name for name in names if name not in unfit]


def _measures_likeness(step: Step, column: Column) -> bool:
    """Rows are not alike for having the same gaps, or for falling on the same day of the week."""
    if column.kind == "category":
        return column.levels[int(step.value)] is not None
    return step.kind == "scale" and not step.period


@dataclass(frozen=True)
class TableSpace:
    """A number is one feature, and a category one for each of its commonest labels."""

    intake: TablePreprocessor
    unit = 1.0

    @classmethod
    def around(
        cls, table: Table, used: list[str], positions: list[str], options: ReadOptions
    ) -> tuple[Self, Taken]:
        readings = {name: table.schema[name] for name in used}
        cased = [name for name in used if readings[name].keep_case]
        frame = pl.DataFrame([table.frame[name] for name in used])
        whole, cells = learn_encoding(frame, Detail(bins=0), cased)
        steps = [s for s in whole.steps if _measures_likeness(s, whole.columns[s.column])]
        if not steps:
            raise InputError(f"{table.name} has no column left to make a map of.")
        encoding, marks = Encoding(whole.columns, steps), ReadOptions.from_json(options.to_json())
        space = cls(TablePreprocessor(encoding, readings, marks, tuple(positions)))
        return space, space._masked(table, cells, encoding.inputs(cells))

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.intake.encoding.columns

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.intake.encoding.steps

    @cached_property
    def names(self) -> list[str]:
        parts = ((step, self.columns[step.column]) for step in self.steps)
        return [
            f"{column.name} = {cell_text(column, step.value)}"
            if step.kind == "equals"
            else column.name
            for step, column in parts
        ]

    def take(self, data: Any, options: ReadOptions) -> Taken:
        # No column is a target, and what is unlike the training shows as unusualness.
        table, inputs = self.intake.take(data, options, (), scored=True, wary=False)
        return self._masked(table, self.intake.encoding.cells(table.frame), inputs)

    def _masked(self, table: Table, cells: Floats, inputs: Any) -> Taken:
        """A gap becomes NaN. A rare or new label is no gap: it is none of the common ones."""
        for index, column in enumerate(self.columns):
            if column.kind == "category":
                cells[index][np.isnan(cells[index])] = len(column.levels)
                cells[index][table.frame[column.name].is_null().to_numpy()] = np.nan
        for feature, step in enumerate(self.steps):
            inputs[np.isnan(cells[step.column]), feature] = np.nan
            if step.kind == "equals":
                is_other = cells[step.column] == len(self.columns[step.column].levels)
                inputs[is_other, feature] = -step.center
        return Taken(Points.of(inputs), cells.T, table)

    def weights(self, cells: Points) -> Floats:
        return cells.values.astype(np.float64)

    def in_units(self, cells: Points) -> Floats:
        """Undo each step: a number in its column's units, or the share that has a label."""
        values = self.weights(cells)
        for step, feature in zip(self.steps, values.T, strict=True):
            column = self.columns[step.column]
            if step.kind == "equals":
                feature[:] = np.clip(feature + step.center, 0, 1)
            else:
                spreads = feature / np.sqrt(np.maximum(1 - (feature / SOFT_LIMIT) ** 2, 1e-12))
                feature[:] = np.clip(step.center + spreads * step.spread, column.low, column.high)
        return values

    def prototypes(self, cells: Points) -> pl.DataFrame:
        """The row that each cell stands for."""
        values, features = self.in_units(cells), dict[int, list[int]]()
        for feature, step in enumerate(self.steps):
            features.setdefault(step.column, []).append(feature)
        made = []
        for index, own in features.items():
            column = self.columns[index]
            if column.kind == "category":
                labels = pl.Series([column.levels[int(self.steps[f].value)] for f in own])
                made.append(labels.gather(values[:, own].argmax(axis=1)).alias(column.name))
            else:
                made.append(_typed(column, pl.Series(column.name, values[:, own[0]])))
        return pl.DataFrame(made)

    def totals(self, taken: Taken, best: Ints32, cells: int) -> Floats:
        """As `cell_totals`, in the table's units."""
        totals = np.empty((cells, 2, len(self.steps)))
        for feature, step in enumerate(self.steps):
            values = taken.values[:, step.column]
            known = ~np.isnan(values)
            values = values == step.value if step.kind == "equals" else values
            totals[:, 0, feature] = np.bincount(best[known], values[known], cells)
            totals[:, 1, feature] = np.bincount(best[known], minlength=cells)
        return totals

    def excess(self, values: Floats, feature: int) -> Floats | float:
        """A squared distance for far values, which the encoding squashes to keep the map whole."""
        if (step := self.steps[feature]).kind != "scale":
            return 0.0
        with np.errstate(over="ignore"):
            spreads = abs(values[..., step.column] - step.center) / step.spread
        return np.asarray(np.log1p(np.fmax(spreads - SOFT_LIMIT, 0).clip(max=1e300)) ** 2)

    def is_share(self, feature: int) -> bool:
        return self.columns[self.column_of(feature)].kind in ("category", "boolean")

    def column_of(self, feature: int) -> int:
        return self.steps[feature].column

    def text(self, feature: int, value: float) -> str:
        column = self.columns[self.column_of(feature)]
        return f"{value:.0%}" if self.is_share(feature) else cell_text(column, value)

    def gappy(self, taken: Taken) -> set[str]:
        """The map's columns in which these rows have gaps."""
        assert taken.table is not None
        names = {self.columns[step.column].name for step in self.steps}
        return {name for name in names if taken.table.frame[name].has_nulls()}

    def fill(self, taken: Taken, cells: Points, best: Ints32) -> pl.DataFrame:
        assert taken.table is not None
        frame = taken.table.frame
        filled = {values.name: values for values in frame}
        for usual in self.prototypes(cells):
            if (values := filled[usual.name]).null_count() == len(values):
                filled[usual.name] = usual.gather(best)
            elif values.null_count():
                usual = usual.round() if values.dtype.is_integer() else usual
                filled[usual.name] = values.fill_null(usual.cast(values.dtype).gather(best))
        return pl.DataFrame(filled)

    def to_json(self) -> dict[str, Any]:
        return self.intake.to_json()

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        return cls(TablePreprocessor.from_json(saved))


def _typed(column: Column, cells: pl.Series) -> pl.Series:
    """The reverse of `Column.cells`, to the second."""
    if column.kind == "number":
        return cells
    if column.kind == "boolean":
        return cells >= 0.5
    seconds = cells.round().cast(pl.Int64)
    if column.kind == "time":
        return (seconds * 10**9).cast(pl.Time)
    moments = (seconds * 1000).cast(pl.Datetime("ms"))
    return moments.dt.replace_time_zone(column.zone, ambiguous="earliest", non_existent="null")
