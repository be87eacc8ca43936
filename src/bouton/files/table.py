"""The one reader: any source of a table in, typed columns out."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from bouton.core.errors import InputError
from bouton.core.notices import notify
from bouton.files.labels import label_key as label_key
from bouton.files.options import ReadOptions
from bouton.files.readings import ColumnReading as ColumnReading
from bouton.files.readings import Kind

_DEFAULTS = ReadOptions()


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    written: pl.DataFrame
    name: str
    readings: dict[str, ColumnReading]
    notices: list[str] = field(default_factory=list)

    def row_name(self, index: int) -> str:
        return f"row {index + 1}"


def read(
    source: Any,
    options: ReadOptions = _DEFAULTS,
    expected: Mapping[str, ColumnReading] | None = None,
    may_lack: str | None = None,
) -> Table:
    """`may_lack` names the target, which a later file without a header may have left out."""
    name = "the table"
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        if name.endswith(".parquet"):
            written = pl.read_parquet(name)
        else:
            written = pl.read_csv(name, infer_schema_length=None, try_parse_dates=True)
    elif isinstance(source, pl.DataFrame | pl.LazyFrame):
        written = source.lazy().collect()
    elif hasattr(source, "iloc"):
        written = pl.DataFrame({str(n): source[n].tolist() for n in source}, strict=False)
    else:
        written = pl.DataFrame(source, strict=False)
    frame = written.with_columns(
        pl.col(pl.Float32, pl.Float64).cast(pl.Float64).fill_nan(None),
        pl.selectors.integer().cast(pl.Int64),
        pl.col(pl.Categorical).cast(pl.String),
    )
    readings = {column.name: ColumnReading(_kind(column.dtype)) for column in frame}
    return Table(frame, written, name, readings)


def _kind(dtype: pl.DataType) -> Kind:
    if dtype.is_numeric():
        return "number"
    return "boolean" if dtype == pl.Boolean else "date" if dtype.is_temporal() else "text"


def require_clear_target(table: Table, column: str) -> None:
    """Stop where over 5% of a target is a mark that may or may not mean missing."""
    reading = table.readings[column]
    if sum(reading.marks[mark] for mark in reading.unclear_marks) > 0.05 * table.frame.height:
        raise InputError(f"Column {column!r} holds unclear marks. Use --missing or --mark-value.")


def read_table(source: Any, **options: Any) -> pl.DataFrame:
    table = read(source, ReadOptions.from_keywords(**options))
    for notice in table.notices:
        notify(notice)
    return table.frame
