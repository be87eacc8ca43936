"""From a raw table to typed columns, in three steps.

1. Parse each column alone. What can be read in two ways, as 1,234 or 01/02/2024, stays open.
2. Collect the conventions that the columns show: decimal marks and date orders.
3. Convert each column. The evidence on what is open, strongest first: an option, the column's
   other cells, the other columns, the training schema.

These rules use only what a Polars Series shares with `lists.ListSeries`, and so run on either.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import polars as pl

from bouton.core.checks import names_given
from bouton.core.errors import InputError, suggestion
from bouton.core.executor import mapped
from bouton.core.notices import Notice
from bouton.files.dtypes import kind_of
from bouton.files.inference import missing_values
from bouton.files.inference.dates import ParsedDates, convert_dates, date_schema
from bouton.files.inference.detection import Parsed, ParsedCells, parse_column
from bouton.files.inference.labels import convert_labels
from bouton.files.inference.names import match_names, numbered
from bouton.files.inference.numbers import (
    ParsedNumbers,
    convert_numbers,
    may_have_thousands_points,
)
from bouton.files.inference.raw_column import RawColumn, TypedColumn
from bouton.files.inference.units import SECONDS, declared_unit
from bouton.files.options import ColumnReadOptions, ReadOptions
from bouton.files.raw import RawTable
from bouton.files.schema import ColumnSchema, Schema

_MIN_ROWS_FOR_THREADS = 50_000


class _Conventions(NamedTuple):
    decimal: Collection[str]
    date_order: Collection[str]


def infer_types(
    table: RawTable,
    options: ReadOptions,
    expected: Schema,
    ignored: Collection[str] = (),
    key: object = None,
) -> tuple[pl.DataFrame, dict[str, ColumnSchema], list[Notice]]:
    """Only the columns in use cause errors and notices: those `expected`, or all not `ignored`."""
    names = table.frame.columns
    by_name = _options_by_column(table, options, must_exist=not expected)
    unused = {name for name in names if expected and name not in expected}
    for given in ignored:
        unused.add(name := _find_column(table, given, "--ignore"))
        by_name[name] = by_name[name]._replace(kind="text")

    keys = match_names(list(map(str, names_given(key))), names).values()

    each = partial(mapped, pl.thread_pool_size() if pays_for_threads(table.frame) else 1)

    def convert(column: RawColumn, parsed: Parsed) -> TypedColumn:
        try:
            typed = _convert(column, parsed, conventions)
            if not (column.name in keys and typed.schema.ambiguous_markers):
                return typed
            column.notices.clear()
        except InputError:
            if column.name not in unused:
                raise
        as_text = column.options._replace(kind="text")
        return convert_labels(RawColumn(column.cells, table, as_text, None))

    columns = each(
        lambda c: RawColumn(c, table, by_name[c.name], expected.get(c.name)), table.frame
    )
    parsed = each(parse_column, columns)
    if _points_may_mark_thousands(columns, parsed):
        parsed = each(_reparse_points, columns, parsed)
    conventions = _find_conventions(columns, parsed)
    typed = dict(zip(names, each(convert, columns, parsed), strict=True))

    used = {name: typed[name] for name in names if name not in unused}
    notices = [record for column in columns if column.name in used for record in column.notices]
    if not expected:
        notices += missing_values.na_label_notices(table.name, used)
    notices += missing_values.marker_notices(table.name, used)
    # Judged by the names, so that a frame from `read_table` counts as its file does.
    width = len(names) if all(name == numbered(i) for i, name in enumerate(names)) else None
    schema = {name: replace(typed[name].schema, headerless_width=width) for name in names}
    return type(table.frame)([typed[name].values.alias(name) for name in names]), schema, notices


def pays_for_threads(frame: pl.DataFrame) -> bool:
    """Work on columns of numbers is bound by memory, and on short ones by starting the threads."""
    return frame.height >= _MIN_ROWS_FOR_THREADS and not all(c.dtype.is_numeric() for c in frame)


def _find_column(table: RawTable, name: str, flag: str) -> str:
    if found := match_names([name], table.frame.columns):
        return found[name]
    hint = suggestion(name, table.frame.columns)
    raise InputError(f"{table.name} has no column {name!r}, which {flag} names. {hint}")


def _options_by_column(
    table: RawTable, options: ReadOptions, must_exist: bool
) -> dict[str, ColumnReadOptions]:
    aliases: dict[str, list[str]] = {}
    for flag, name in options.named_columns():
        if must_exist or match_names([name], table.frame.columns):
            aliases.setdefault(_find_column(table, name, flag), []).append(name)
    specific = {name: options.for_column(given) for name, given in aliases.items()}
    return dict.fromkeys(table.frame.columns, options.for_column([])) | specific


def _points_may_mark_thousands(columns: list[RawColumn], parsed: list[Parsed]) -> bool:
    """Whether to doubt the fast path, which takes every point for a decimal one."""
    if any(map(_may_have_decimal_commas, columns, parsed)):
        return True
    floats = (c for c, p in zip(columns, parsed, strict=True) if _is_cast_to_floats(c, p))
    are_doubtful = all(map(may_have_thousands_points, floats))
    return are_doubtful and not any(map(_is_ungrouped, columns, parsed))


def _may_have_decimal_commas(column: RawColumn, parsed: Parsed) -> bool:
    if column.options.decimal == "," or (column.trained and column.trained.decimal == ","):
        return True
    return isinstance(parsed, ParsedNumbers) and bool(parsed.digits.str.contains(",").any())


def _is_ungrouped(column: RawColumn, parsed: Parsed) -> bool:
    """Whether large amounts lack thousands marks. Codes have one length, and row numbers rise."""
    if not (column.table.separator and isinstance(parsed, pl.Series) and parsed.dtype == pl.Int64):
        return False
    lengths = column.cells.head(1000).str.len_bytes().drop_nulls()
    return lengths.n_unique() > 1 and (lengths > 4).any() and not parsed.is_sorted()


def _is_cast_to_floats(column: RawColumn, parsed: Parsed) -> bool:
    return getattr(parsed, "dtype", None) == pl.Float64 and column.cells.dtype == pl.String


def _reparse_points(column: RawColumn, parsed: Parsed) -> Parsed:
    return ParsedNumbers.of_column(column) if _is_cast_to_floats(column, parsed) else parsed


def _find_conventions(columns: list[RawColumn], parsed: list[Parsed]) -> _Conventions:
    decimals = list(map(_shown_decimal, columns, parsed))
    orders = [p.evident_order() if isinstance(p, ParsedDates) else None for p in parsed]
    return _Conventions(
        _shared(columns, decimals, "decimal"), _shared(columns, orders, "date_order")
    )


def _shown_decimal(column: RawColumn, parsed: Parsed) -> str | None:
    if isinstance(parsed, ParsedNumbers):
        return parsed.decimal_mark(column.counts)
    return "." if _is_cast_to_floats(column, parsed) else None


def _shared(columns: list[RawColumn], shown: list[str | None], field: str) -> set[str]:
    """Nothing is shared where training had mixed conventions, and each column keeps its own."""
    trained = {getattr(column.trained, field, None) for column in columns} - {None}
    pairs = [(column, found) for column, found in zip(columns, shown, strict=True) if found]
    if len(trained) > 1 and all(found == getattr(c.trained, field, found) for c, found in pairs):
        return set()
    return {found for _, found in pairs}


def _convert(column: RawColumn, parsed: Parsed, conventions: _Conventions) -> TypedColumn:
    match parsed:
        case ParsedNumbers():
            values, schema = convert_numbers(column, parsed, conventions.decimal)
        case ParsedDates():
            return convert_dates(column, parsed, conventions.date_order)
        case ParsedCells(kind="text"):
            return convert_labels(column)
        case ParsedCells(kind="number"):
            values, schema = missing_values.with_markers(column, parsed.values, "number")
            schema = replace(schema, unit=SECONDS)
        case ParsedCells():
            return missing_values.with_markers(column, parsed.values, parsed.kind)
        case _ if not parsed.dtype.is_numeric():
            schema = ColumnSchema(kind_of(parsed))
            return TypedColumn(parsed, date_schema(column, parsed, schema))
        case _:
            values, schema = parsed, _plain_number_schema(column, parsed, conventions.decimal)
    values, markers = missing_values.apply_numeric_markers(values, column.options)
    sentinel = None if column.kind else missing_values.find_sentinel(column, values)
    return TypedColumn(values, replace(schema, markers=schema.markers | markers, sentinel=sentinel))


def _plain_number_schema(
    column: RawColumn, numbers: pl.Series, table_marks: Collection[str]
) -> ColumnSchema:
    """For numbers that the source declared, or that a cast alone read."""
    if column.cells.dtype != pl.String:
        return ColumnSchema("number", unit=declared_unit(column))
    # Integers show no decimal mark, so a later table is expected to use this table's.
    is_open = numbers.dtype == pl.Int64 and len(table_marks) == 1
    return ColumnSchema("number", next(iter(table_marks)) if is_open else ".")
