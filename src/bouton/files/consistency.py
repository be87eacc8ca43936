"""Check that batches, which may come from many files, agree in names, types and decimal mark."""

from dataclasses import replace

import polars as pl

from bouton.core.errors import InputError, listed
from bouton.files.inference.column_types import infer_types
from bouton.files.inference.names import match_names
from bouton.files.options import ReadOptions
from bouton.files.raw import RawTable

_HEAD_ROWS = 1000


class BatchChecker:
    def __init__(self, first: RawTable, options: ReadOptions, is_training: bool) -> None:
        """Only training needs one decimal mark, as it infers types from a sample of all parts."""
        self._first, self._options, self._is_training = _head(first), options, is_training
        self._examples: dict[str, dict[pl.DataType, tuple[str, pl.Series]]] = {}
        self._heads_by_separator: dict[str | None, RawTable] = {}

    def conform(self, batch: RawTable) -> RawTable:
        """The batch with the first one's names, in their order."""
        batch = replace(batch, frame=self._match_columns(batch))
        for column in batch.frame:
            self._check_type(column, batch.name)
        if self._is_training and batch.separator not in self._heads_by_separator:
            self._heads_by_separator[batch.separator] = _head(batch)
            self._check_decimal_marks()
        return batch

    def _match_columns(self, batch: RawTable) -> pl.DataFrame:
        first, columns = self._first, self._first.frame.columns
        if first.has_header and not batch.has_header:
            raise InputError(
                f"{batch.name} has no header, unlike {first.name}. Give each part the columns' "
                "names, or join the parts in one file."
            )
        found = match_names(columns, batch.frame.columns)
        extra = set(batch.frame.columns) - set(found.values())
        if unmatched := [name for name in columns if name not in found] + sorted(extra):
            raise InputError(
                f"{batch.name} differs from the start of {first.name} in having or lacking "
                f"{listed(unmatched)}. All the rows of a table need the same columns, each with "
                "a name."
            )
        return pl.DataFrame([batch.frame[found[name]].alias(name) for name in columns])

    def _check_type(self, column: pl.Series, file: str) -> None:
        seen = self._examples.setdefault(column.name, {})
        if column.dtype in seen or column.dtype == pl.Null:
            return
        example = column.drop_nulls().gather([0]) if column.count() else column.clear(1)
        for dtype, (earlier_file, earlier) in seen.items():
            if not _have_supertype(earlier, example):
                raise InputError(
                    f"Column {column.name!r} is {column.dtype} in {file}, but {dtype} in "
                    f"{earlier_file}. Give it one type in all the parts."
                )
        seen[column.dtype] = file, example

    def _check_decimal_marks(self) -> None:
        """Beside a part with 0,25, another's 0.125 would be read as 125."""
        if len(heads := self._heads_by_separator.values()) < 2:
            return
        files = {mark: head.name for head in heads for mark in self._decimal_marks(head)}
        if len(set(files.values())) > 1:
            raise InputError(
                f"{files[',']} has decimal commas, and {files['.']} decimal points. Save all the "
                "parts in one style."
            )

    def _decimal_marks(self, head: RawTable) -> set[str]:
        try:
            frame, schema, _ = infer_types(head, self._options, {})
        except InputError:
            return set()  # More rows may resolve the ambiguity.
        return {schema[column.name].decimal or "." for column in frame if column.dtype.is_float()}


def _head(batch: RawTable) -> RawTable:
    """A copy, since a slice would keep the whole batch in memory."""
    return batch.take(pl.int_range(min(batch.frame.height, _HEAD_ROWS), eager=True))


def _have_supertype(one: pl.Series, other: pl.Series) -> bool:
    # Polars would make numbers of dates that meet numbers.
    has_text = pl.String in (one.dtype, other.dtype)
    if not has_text and one.dtype.is_temporal() != other.dtype.is_temporal():
        return False
    try:
        pl.concat([one.to_frame(), other.to_frame()], how="vertical_relaxed")
    except pl.exceptions.PolarsError:
        return False
    return True
