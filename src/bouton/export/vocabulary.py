"""The cells that have a meaning of their own in a column: labels, and marks such as -9.

The reader is asked what it makes of each, so its rules are not written again here.
"""

import math

import polars as pl

from bouton.files.inference.missing_values import apply_numeric_markers
from bouton.files.inference.names import match_names
from bouton.files.options import ColumnReadOptions
from bouton.files.table import read
from bouton.preprocessing.encoders.base import Column
from bouton.preprocessing.table import TablePreprocessor


def known_spellings(intake: TablePreprocessor, column: Column) -> dict[str, int | None]:
    """Each spelling's index among the levels, or None if it is missing and training had no gap."""
    labels = [level for level in column.levels if level is not None]
    declared = _options(intake, column).missing
    spellings = list(dict.fromkeys([*labels, *column.spellings, "", *declared]))
    expected = {column.name: intake.readings[column.name]}
    table = read({column.name: pl.Series(spellings)}, intake.marks, expected)
    cells = column.cells(table.frame[column.name])
    return {
        spelling: None if math.isnan(cell) else int(cell)
        for spelling, cell in zip(spellings, cells, strict=True)
    }


def numeric_marks(intake: TablePreprocessor, column: Column) -> dict[float, float]:
    """The numbers that were declared to stand for another, or for NaN."""
    if column.kind != "number":
        return {}
    options = _options(intake, column)
    written = pl.Series([*options.values, *options.missing], dtype=pl.String)
    marks = written.str.replace(",", ".").cast(pl.Float64, strict=False)
    marks = marks.filter(marks.is_finite())
    meanings, _ = apply_numeric_markers(marks, options)
    return dict(zip(marks, meanings.fill_null(math.nan), strict=True))


def _options(intake: TablePreprocessor, column: Column) -> ColumnReadOptions:
    names = (name for _, name in intake.marks.named_columns())
    return intake.marks.for_column(
        name for name in names if match_names([name], intake.readings).get(name) == column.name
    )
