"""How a trained model takes in a later table: read as in training, then encoded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Floats32
from bouton.core.errors import InputError, counted, listed
from bouton.core.notices import emit
from bouton.files.options import ReadOptions
from bouton.files.schema import ColumnSchema
from bouton.files.table import Table, read
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.fast_path import familiar_inputs


class Taken(NamedTuple):
    table: Table
    inputs: Floats32


def is_bare_rows(data: Any) -> bool:
    """Whether these are rows without names: an array, or lists of cells."""
    is_lists = isinstance(data, list | tuple) and data and not isinstance(data[0], Mapping)
    return bool(is_lists) or isinstance(data, np.ndarray)


def frame_of_rows(rows: Any, names: Sequence[str] | None = None) -> dict[str, Any] | pl.DataFrame:
    """Give bare rows the names of their columns, by position; x0, x1 and so on by default."""
    array = np.atleast_2d(rows if isinstance(rows, np.ndarray) else np.array(rows, object))
    names = [f"x{column}" for column in range(array.shape[1])] if names is None else names
    if array.shape[1:] != (len(names),):
        raise InputError(
            f"Rows without names need {counted(len(names), 'column')} ({listed(names)}), but these "
            f"have the shape {array.shape}."
        )
    if array.dtype.kind in "biuf":
        return pl.DataFrame(array.astype(float), schema=list(names), orient="row")
    return {name: column.tolist() for name, column in zip(names, array.T, strict=True)}


def read_labels(
    labels: Any, beside: Table, expected: Mapping[str, ColumnSchema] | None = None
) -> Table:
    """Answers that are given apart from their rows: a column of them, or several."""
    if np.ndim(labels) == 1:
        labels = {next(iter(expected or ["label"])): labels}
    elif is_bare_rows(labels):
        names = list(expected or (f"label{column}" for column in range(np.shape(labels)[1])))
        labels = frame_of_rows(labels, names)
    answers = read(labels, expected=expected)
    if answers.frame.height != beside.frame.height:
        rows, given = counted(beside.frame.height, "row"), counted(answers.frame.height, "label")
        raise InputError(f"The data has {rows} but {given}. One input needs the shape (rows, 1).")
    return answers


@dataclass(frozen=True)
class TablePreprocessor:
    encoding: Encoding
    readings: Mapping[str, ColumnSchema]
    """How the columns that the model needs, and its targets, were read in training."""
    marks: ReadOptions
    positions: tuple[str, ...]
    """The names that the columns of a bare array have."""

    def take(
        self,
        data: Any,
        options: ReadOptions,
        targets: Sequence[str],
        scored: bool,
        wary: bool = True,
    ) -> Taken:
        """Unless the rows are to be `scored`, whatever stands in their targets is passed over.

        A `wary` intake warns of cells that are unlike those of training.
        """
        if is_bare_rows(data):
            data = frame_of_rows(data, self.positions)
        expected = {n: r for n, r in self.readings.items() if scored or n not in targets}
        table = read(data, options.including(self.marks), expected, None if scored else targets[0])
        emit(*table.notices)
        cells = self.encoding.cells(table.frame, table.name)
        if wary:
            emit(*self.encoding.surprises(table.frame, cells))
        return Taken(table, self.encoding.inputs(cells))

    def take_familiar(self, data: Any) -> Floats32 | None:
        """The inputs of rows that can go the short way."""
        has_marks = self.marks.missing or self.marks.mark_value
        return None if has_marks else familiar_inputs(self.encoding, data, self.positions)

    def to_json(self) -> dict[str, Any]:
        return {
            "encoding": self.encoding.to_json(),
            "readings": {name: reading.to_json() for name, reading in self.readings.items()},
            "marks": self.marks.to_json(),
            "positions": self.positions,
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        return cls(
            Encoding.from_json(saved["encoding"]),
            {name: ColumnSchema.from_json(facts) for name, facts in saved["readings"].items()},
            ReadOptions.from_json(saved["marks"]),
            tuple(saved["positions"]),
        )
