"""The reader's stricter rules for a target, where a misread cell does most harm."""

from dataclasses import replace

import polars as pl

from bouton.core.errors import InputError
from bouton.core.shell import quote
from bouton.files.dtypes import normalize_dtype, to_text
from bouton.files.inference.missing_values import format_counts
from bouton.files.table import Table

_MAX_AMBIGUOUS_SHARE = 0.05
_MAX_CODES, _MIN_ROWS_PER_CODE = 30, 5


def require_clear_target(table: Table, column: str, is_classes: bool | None = None) -> None:
    """Stop where a target has a marker that may be a value rather than missing.

    Among amounts that takes over 5% of the rows. Among classes any that recurs may be one more;
    unless `is_classes` says, a few whole numbers count as classes.
    Stop too at a negative sentinel, since even a few would distort a model.
    """
    schema = table.schema[column]
    if schema.sentinel and schema.sentinel < 0:
        marker = to_text(schema.sentinel)
        raise InputError(
            f"{table.name}: the target {column!r} has {marker}, apart from its other numbers. If "
            f"that means missing, use --missing {quote(f'{column}={marker}')}; if it is a "
            f"value, --as-number {quote(column)}."
        )
    counts = {marker: schema.markers.get(marker, 0) for marker in schema.ambiguous_markers}
    may_be_class = max(counts.values(), default=0) > 1 and (
        _are_codes(table.frame[column]) if is_classes is None else is_classes
    )
    share = sum(counts.values()) / max(table.frame.height, 1)
    if may_be_class or share > _MAX_AMBIGUOUS_SHARE:
        marker = next(iter(counts))
        raise InputError(
            f"{table.name}: the target {column!r} has {format_counts(counts)} in "
            f"{f'{share:.0%}' if share >= 0.01 else 'under 1%'} of its rows. "
            f"If that means missing, use --missing {quote(f'{column}={marker}')}; if it stands "
            f"for a number, such as 0, --mark-value {quote(f'{column}={marker}=0')}; if it is a "
            f"class, --as-text {quote(column)}."
        )


def _are_codes(values: pl.Series) -> bool:
    most = min(_MAX_CODES, values.count() / _MIN_ROWS_PER_CODE)
    return values.dtype.is_integer() and values.drop_nulls().n_unique() <= most


def as_target(table: Table, name: str, wants_classes: bool) -> tuple[Table, bool]:
    """The table with this column as a target has it, and whether its source declares classes.

    A categorical of numbers gives numbers, so that predictions have the type of the data. Classes
    that are written 2.1 and 2.10 are codes, and keep their spelling.
    """
    raw, values, kind = table.raw[name], table.frame[name], table.schema[name].kind
    if is_declared := name in table.categorical and kind == "text":
        given, kind = normalize_dtype(raw, None), "number"
    elif wants_classes and values.dtype.is_float() and raw.dtype == pl.String:
        given, kind = raw.str.strip_chars(), "text"
        fractions = given.str.extract(r"^[0-9]+\.(0*[1-9][0-9]*)$").drop_nulls()
        if fractions.str.len_bytes().n_unique() < 2 or not fractions.str.ends_with("0").any():
            return table, False
    else:
        return table, False
    frame = table.frame.with_columns(given.set(values.is_null(), None).alias(name))
    schema = table.schema | {name: replace(table.schema[name], kind=kind)}
    return replace(table, frame=frame, schema=schema), is_declared
