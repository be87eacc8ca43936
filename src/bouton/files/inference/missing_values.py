"""Marks: cells such as ? or M that stand where a value should."""

from collections import Counter
from typing import Any

import polars as pl

from bouton.core.errors import listed
from bouton.core.notices import Notice, notice
from bouton.files.options import ColumnOptions
from bouton.files.schema import ColumnSchema

_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv")
_NEVER_LABELS = ("?", "n/a", "<na>", "\\n", *_SPREADSHEET_ERRORS)
# "NA" may be North America, "None" a kind of garage, and "Nan" or "Null" a name.
MISSING_AMONG_LABELS = (
    *_NEVER_LABELS,
    *(mark.upper() for mark in _NEVER_LABELS),
    *("N/a", "NaN", "nan", "NAN", "NULL", "null"),
)
NA_MARKERS = frozenset(
    (*_NEVER_LABELS, "na", "n.a.", "nan", "nat", "null", "none", "missing", "unknown", "??", ".")
)
# Instruments write these for missing, trace or nothing, and may do so in nearly every row.
_GAUGE_SIGNS = ("m", "t", "-", "--", "---", "–", "—", "*")


def are_gauge_signs(text: pl.Series) -> bool:
    return bool(text.str.to_lowercase().is_in(_GAUGE_SIGNS).all())


def is_plain(text: pl.Series) -> pl.Series:
    """Which cells plainly mean missing, in a column of numbers or dates."""
    return text.str.to_lowercase().is_in(NA_MARKERS)


def apply_numeric_markers(
    numbers: pl.Series, options: ColumnOptions
) -> tuple[pl.Series, dict[str, int]]:
    """Marks that are numbers match by value: -9 is also -9.0. Gives the counts of missing ones."""
    counts, original = {}, numbers
    for mark, value in [*options.values.items(), *((mark, None) for mark in options.missing)]:
        try:
            found = (original == float(mark.replace(",", "."))).fill_null(False)
        except ValueError:
            continue
        if found.any() and value is None:
            counts[mark], numbers = int(found.sum()), numbers.set(found, None)
            original = original.set(found, None)
        elif found.any():
            numbers = numbers.cast(pl.Float64).set(found, value)
    return numbers, counts


def describe(marks: dict[str, int], most: int = 4) -> str:
    """'M' (120), 'T' (3)."""
    shown = [f"{listed([mark[:30]])} ({count:,})" for mark, count in list(marks.items())[:most]]
    return ", ".join(shown) + (f" and {len(marks) - most:,} more" if len(marks) > most else "")


def summary(table: str, readings: dict[str, ColumnSchema]) -> list[Notice]:
    """Notices that count the marks of a whole table, however many columns have them."""
    found = _MarkerCounts(
        {
            (mark, name, bool(reading.ambiguous_markers)): count
            for name, reading in readings.items()
            for mark, count in reading.markers.items()
        }
    )
    return [notice("{table}: {count}", table=table, count=found)] if found else []


class _MarkerCounts(Counter[tuple[str, str, bool]]):
    def __add__(self, other: Any) -> Any:
        return _MarkerCounts(Counter(self) + other)

    def __format__(self, _spec: str) -> str:
        return _worded(self)


def _worded(found: Counter[tuple[str, str, bool]]) -> str:
    columns: dict[str, Counter[str]] = {}
    for (mark, name, _), count in found.items():
        columns.setdefault(mark, Counter())[name] += count
    parts = [f"{mark[:30]!r} in {describe(counts)}" for mark, counts in list(columns.items())[:8]]
    if len(columns) > len(parts):
        parts.append(f"and {len(columns) - len(parts):,} other marks")
    notice = f"read as missing: {'; '.join(parts)}."
    if any(is_unclear for *_, is_unclear in found):
        notice += " If a mark is a number, use --mark-value MARK=NUMBER; if a label, --as-text COL."
    return notice
