"""A column on its way to a type, and the result. Text is parsed once for each distinct cell."""

import re
from collections import Counter
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from bouton.core import shell
from bouton.core.errors import InputError
from bouton.core.notices import Notice, notice
from bouton.files.dtypes import normalize_dtype, series_from_values, to_text
from bouton.files.inference.prose import PHRASE, count_words
from bouton.files.lists import ListSeries
from bouton.files.options import ColumnReadOptions
from bouton.files.raw import RawTable
from bouton.files.schema import ColumnSchema

# Whitespace, and the invisible characters that come with text pasted from pages.
PADDING = " \t\r\n\v\f\u00a0\u2007\u2009\u202f\u3000\u200b\u200e\u200f\ufeff"
_MAX_MARKERS = 100
_CONTACT = re.compile(r"\S@\S|(\d\D{0,2}){10}")


class TypedColumn(NamedTuple):
    values: pl.Series
    schema: ColumnSchema


class ExampleCell(NamedTuple):
    """A cell in a message: '1,234' (line 7)."""

    text: str
    row: str
    read_as: object = None

    def __str__(self) -> str:
        return f"{self.text!r} ({self.row})"


class _Groups(NamedTuple):
    """Distinct cells in order of appearance: as written, trimmed, and how many rows hold each."""

    raw: pl.Series
    text: pl.Series
    rows: pl.Series

    def filter(self, mask: pl.Series) -> "_Groups":
        return _Groups(*(part.filter(mask) for part in self))


class RawColumn:
    """The cells, with all that bears on reading them. A `mask` selects among `distinct`."""

    def __init__(
        self,
        cells: pl.Series,
        table: RawTable,
        options: ColumnReadOptions,
        trained: ColumnSchema | None,
    ) -> None:
        self.name, self.table, self.options, self.trained = cells.name, table, options, trained
        self.kind = trained.kind if trained and trained.kind != "empty" else options.kind
        """The kind that training, an option or the source requires. None, if it is inferred."""
        is_categorical = cells.dtype in (pl.Categorical, pl.Enum) or self.name in table.categorical
        if self.kind is None and is_categorical:
            self.kind = "text"
        self.is_duration = cells.dtype == pl.Duration
        self._objects = table.objects.get(self.name, ())
        if trained and len(self._objects) and cells.dtype in (pl.Date, pl.Datetime):
            cells = self._as_if_written(cells)
        self.cells = normalize_dtype(cells, self.kind)
        self.notices: list[Notice] = []

    def _as_if_written(self, dates: pl.Series) -> pl.Series:
        """For a model, Python's dates are what their text would be: labels, or times in UTC."""
        if self.kind == "text":
            return series_from_values(self._objects, type(dates))
        is_zoned = getattr(dates.dtype, "time_zone", None)
        return dates.dt.convert_time_zone("UTC") if is_zoned else dates

    @cached_property
    def is_stored_number(self) -> pl.Series:
        """The cells that were numbers in their source, and are text only as others were."""
        numbers = {cell for cell in self._objects if isinstance(cell, int | float)}
        return self.distinct.is_in(list(map(to_text, numbers)))

    @cached_property
    def _filled(self) -> _Groups:
        raw, rows = _value_counts(self.cells)
        text = raw.str.strip_chars(PADDING)
        return _Groups(raw, text, rows).filter(text != "")

    @cached_property
    def _is_declared(self) -> pl.Series:
        markers = [marker.lower() for marker in self.options.missing]
        return self._filled.text.str.to_lowercase().is_in(markers)

    @cached_property
    def _groups(self) -> _Groups:
        return self._filled.filter(~self._is_declared) if self.options.missing else self._filled

    @property
    def distinct(self) -> pl.Series:
        """The trimmed cells that are neither blank nor declared missing, in order of appearance."""
        return self._groups.text

    @property
    def counts(self) -> pl.Series:
        return self._groups.rows

    def count_rows(self, mask: pl.Series) -> int:
        return int(self.counts.filter(mask).sum())

    def tally(self, mask: pl.Series) -> dict[str, int]:
        return _tally(self._groups.filter(mask)) if mask.any() else {}

    def count_markers(self, mask: pl.Series) -> dict[str, int]:
        """The tally of the declared missing-value markers, and of these further ones."""
        declared = _tally(self._filled.filter(self._is_declared)) if self.options.missing else {}
        return declared | self.tally(mask)

    def example(self, mask: pl.Series, read_as: pl.Series | None = None) -> ExampleCell:
        first = mask.arg_true()[0]
        row = self.table.row_name((self.cells == self._groups.raw[first]).arg_true()[0])
        return ExampleCell(
            self.distinct[first][:40], row, None if read_as is None else read_as[first]
        )

    def expand(self, values: pl.Series) -> pl.Series:
        """The whole column, given a value for each distinct cell."""
        if len(values) == len(self.cells):
            return values
        if values.is_empty():
            return values.extend_constant(None, len(self.cells))
        raw = self._groups.raw
        if values.equals(raw, check_dtypes=True) and self.counts.sum() == self.cells.count():
            return self.cells
        return self.cells.replace_strict(raw, values, default=None, return_dtype=values.dtype)

    def argument(self, *values: str) -> str:
        """COL or COL=VALUE, quoted to follow a flag."""
        return shell.quote("=".join((self.name, *values)))

    def notify(self, predicate: str, **facts: Any) -> None:
        template = "{table}: column {column!r} " + predicate
        self.notices.append(notice(template, table=self.table.name, column=self.name, **facts))

    def error(self, predicate: str) -> InputError:
        return InputError(f"{self.table.name}: column {self.name!r} {predicate}")


def _value_counts(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    if isinstance(cells, ListSeries):
        return cells.unique(), cells.unique_counts()
    frame = cells.to_frame("raw")
    # Grouping identifiers costs far more than showing that no two are alike.
    if cells.head(1000).is_unique().all() and cells.hash().n_unique() == len(frame):
        frame = frame.with_columns(len=1)
    else:
        frame = frame.group_by("raw", maintain_order=True).len()
    return frame["raw"], frame["len"]


def totals(text: pl.Series, rows: pl.Series) -> list[tuple[str, int]]:
    """Each text once with the sum of its rows, the commonest first."""
    sums = Counter[str]()
    for cell, count in zip(text.to_list(), rows.to_list(), strict=True):
        sums[cell] += count * (cell is not None)
    return sorted((+sums).items(), key=lambda pair: (-pair[1], pair[0]))


def _tally(groups: _Groups) -> dict[str, int]:
    """Row counts, the commonest first. They are saved with a model, so the rarest are lumped."""
    ranked = totals(groups.text.str.head(60), groups.rows)
    tally = {text: rows for text, rows in ranked[:_MAX_MARKERS] if not _is_personal(text, rows)}
    if rest := sum(rows for text, rows in ranked if text not in tally):
        tally["(other text)"] = rest
    return tally


def _is_personal(text: str, rows: int) -> bool:
    """Whether it may be one person's remark, address or phone number, and no marker."""
    return rows < 3 and (count_words(text) >= PHRASE or bool(_CONTACT.search(text)))
