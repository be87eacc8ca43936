"""See that a table's batches, which may come from many files, make one table."""

from dataclasses import replace
from typing import TypeVar

import polars as pl

from bouton.core.errors import InputError, listed
from bouton.files.inference.names import match_names
from bouton.files.options import ReadOptions
from bouton.files.raw import RawTable
from bouton.files.table import read

_ROWS_SHOWING_STYLE = 1000
Rows = TypeVar("Rows", bound=RawTable)


class Agreement:
    def __init__(self, first: RawTable, options: ReadOptions, is_training: bool) -> None:
        """A trained model reads each batch by itself. Training joins their cells in one sample."""
        self._first, self._options, self._is_training = _top(first), options, is_training
        self._examples: dict[str, dict[pl.DataType, tuple[str, pl.Series]]] = {}
        self._by_separator: dict[str | None, RawTable] = {}

    def conformed(self, batch: Rows) -> Rows:
        """With the first batch's names, in their order."""
        batch = replace(batch, frame=self._renamed(batch))
        for column in batch.frame:
            self._check_type(column, batch.name)
        if self._is_training and batch.separator not in self._by_separator:
            self._by_separator[batch.separator] = _top(batch)
            self._check_decimals()
        return batch

    def _renamed(self, batch: RawTable) -> pl.DataFrame:
        first, columns = self._first, self._first.frame.columns
        if first.has_header and not batch.has_header:
            raise InputError(
                f"{batch.name} has no header, unlike {first.name}. Give each part the columns' "
                "names, or join the parts in one file."
            )
        found = match_names(columns, batch.frame.columns)
        extra = set(batch.frame.columns) - set(found.values())
        if odd := [name for name in columns if name not in found] + sorted(extra):
            raise InputError(
                f"{batch.name} differs from the start of {first.name} in having or lacking "
                f"{listed(odd)}. All the rows of a table need the same columns, each with a name."
            )
        return pl.DataFrame([batch.frame[found[name]].alias(name) for name in columns])

    def _check_type(self, column: pl.Series, file: str) -> None:
        seen = self._examples.setdefault(column.name, {})
        if column.dtype in seen or column.dtype == pl.Null:
            return
        example = column.drop_nulls().gather([0]) if column.count() else column.clear(1)
        for dtype, (earlier_file, earlier) in seen.items():
            if not _can_join(earlier, example):
                raise InputError(
                    f"Column {column.name!r} is {column.dtype} in {file}, but {dtype} in "
                    f"{earlier_file}. Give it one type in all the parts."
                )
        seen[column.dtype] = file, example

    def _check_decimals(self) -> None:
        """Beside a part with 0,25, another's 0.125 would be read as 125."""
        if len(tops := list(self._by_separator.values())) < 2:
            return
        files = {mark: top.name for top in tops for mark in self._decimal_marks(top)}
        if len(set(files.values())) > 1:
            raise InputError(
                f"{files[',']} has decimal commas, and {files['.']} decimal points. Save all the "
                "parts in one style."
            )

    def _decimal_marks(self, top: RawTable) -> set[str]:
        try:
            table = read(top, self._options)
        except InputError:
            return set()  # More rows may settle the doubt.
        fractions = (column.name for column in table.frame if column.dtype.is_float())
        return {table.schema[name].decimal or "." for name in fractions}


def _top(batch: RawTable) -> RawTable:
    rows = pl.int_range(min(batch.frame.height, _ROWS_SHOWING_STYLE), eager=True)
    lines = None if batch.lines is None else batch.lines.gather(rows)
    return replace(batch, frame=batch.frame.select(pl.all().gather(rows)), lines=lines)


def _can_join(one: pl.Series, other: pl.Series) -> bool:
    """Text may spell anything flat. Polars would make numbers of dates that meet numbers."""
    if pl.String not in (one.dtype, other.dtype) and (
        one.dtype.is_temporal() != other.dtype.is_temporal()
    ):
        return False
    try:
        pl.concat([one.to_frame(), other.to_frame()], how="vertical_relaxed")
    except pl.exceptions.PolarsError:
        return False
    return True
