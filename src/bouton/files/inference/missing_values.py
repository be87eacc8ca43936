"""Missing-value markers: cells such as ? or M that stand where a value should."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self, cast

import polars as pl

from bouton.core.notices import Notice, notice
from bouton.files.dtypes import to_text
from bouton.files.inference.raw_column import RawColumn, TypedColumn
from bouton.files.options import ColumnReadOptions
from bouton.files.schema import ColumnSchema, Kind

_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv")
_NEVER_LABELS = ("?", "n/a", "<na>", "\\n", *_SPREADSHEET_ERRORS)
# Case-sensitive: "NA" may be North America, "None" a kind of garage, and "Nan" or "Null" a name.
NA_AMONG_LABELS = (
    *_NEVER_LABELS,
    *(marker.upper() for marker in _NEVER_LABELS),
    *("N/a", "NaN", "nan", "NAN", "NULL", "null"),
)
# In lower case, what means missing in a column of numbers or dates.
NA_MARKERS = frozenset(
    (*_NEVER_LABELS, "na", "n.a.", "nan", "nat", "null", "none", "missing", "unknown", "??", ".")
)
# Instruments write these for missing, trace or nothing, and may do so in nearly every row.
_INSTRUMENT_FLAGS = ("m", "t", "-", "--", "---", "–", "—", "*")
_SENTINELS: frozenset[float] = frozenset(
    {sign * (10**digits - 1) for sign in (-1, 1) for digits in range(3, 10)}
    | {-9, -99, -99.9, -99.99, -999.9, -999.99, -999.25, -9999.9, 999.9, 9999.9, -32768}
)
_PLURALS = {"number": "numbers", "date": "dates", "time": "times of day", "boolean": "yes or no"}
_MAX_LISTED_MARKERS, _MAX_LISTED_COUNTS = 8, 4


def are_instrument_flags(text: pl.Series) -> bool:
    return bool(text.str.to_lowercase().is_in(_INSTRUMENT_FLAGS).all())


def is_na_marker(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().is_in(NA_MARKERS)


def with_markers(column: RawColumn, values: pl.Series, kind: Kind) -> TypedColumn:
    """The column, from the values of its distinct cells. Those without one count as markers."""
    is_ambiguous = unparsed = values.is_null()
    if unparsed.any():
        is_ambiguous = unparsed & ~is_na_marker(column.distinct)
        if column.trained:
            known = [marker.upper() for marker in column.trained.markers]
            is_new = is_ambiguous & ~column.distinct.str.to_uppercase().is_in(known)
            if column.count_rows(is_new) > column.count_rows(~is_new):
                raise column.error(
                    f"held {_PLURALS[kind]} at training, but now has {column.example(is_new)}. "
                    "Correct it, or if it means missing, say so with --missing."
                )
        # A marker that occurs once is likely a typo, which the user will want to find.
        if (is_typo := is_ambiguous & (column.counts == 1)).any():
            text, row, _ = column.example(is_typo)
            template = "has {cell!r} ({first}) among {values}."
            column.notify(template, cell=text, first=row, values=_PLURALS[kind])
    markers = column.count_markers(unparsed)
    ambiguous = () if column.options.kind == "number" else tuple(column.tally(is_ambiguous))
    schema = ColumnSchema(kind, markers=markers, ambiguous_markers=ambiguous)
    return TypedColumn(column.expand(values), schema)


def apply_numeric_markers(
    numbers: pl.Series, options: ColumnReadOptions
) -> tuple[pl.Series, dict[str, int]]:
    """Numeric markers match by value: -9 is also -9.0. Gives the counts of the missing ones."""
    counts, original = {}, numbers
    for marker, value in [*options.values.items(), *((marker, None) for marker in options.missing)]:
        try:
            found = (original == float(marker.replace(",", "."))).fill_null(False)
        except ValueError:
            continue
        if found.any() and value is None:
            counts[marker], numbers = int(found.sum()), numbers.set(found, None)
            original = original.set(found, None)
        elif found.any():
            numbers = numbers.cast(pl.Float64).set(found, value)
    return numbers, counts


def find_sentinel(column: RawColumn, numbers: pl.Series) -> float | None:
    """A repeated number such as -999 that stands apart: alone in its sign, or far from the rest."""
    for end in _SENTINELS.intersection((numbers.min(), numbers.max())):
        rest = numbers.filter(numbers != end)
        if (count := numbers.count() - len(rest)) < 2 or rest.is_empty():
            continue
        low, high = cast(float, rest.min()), cast(float, rest.max())
        if low < high and (end < 0 <= low or max(low - end, end - high) > 3 * (high - low)):
            column.notify(
                "has {marker} in {count:#row}, apart from its other numbers. If that means "
                "missing, use --missing {argument}.",
                marker=(marker := to_text(float(end))),
                argument=column.argument(marker),
                count=count,
            )
            return float(end)
    return None


def format_counts(counts: Mapping[str, int]) -> str:
    """'M' (120), 'T' (3)."""
    phrases = [f"{text[:30]!r} ({count:,})" for text, count in counts.items()]
    more = len(phrases) - _MAX_LISTED_COUNTS
    return ", ".join(phrases[:_MAX_LISTED_COUNTS]) + (f" and {more:,} more" if more > 0 else "")


@dataclass(frozen=True)
class MarkerCounts:
    """How many cells held each marker, by column. The counts of batches add up."""

    by_column: Mapping[str, Counter[str]]
    has_ambiguous: bool

    def __add__(self, later: Self) -> "MarkerCounts":
        totals = dict(self.by_column)
        for name, counts in later.by_column.items():
            totals[name] = totals.get(name, Counter()) + counts
        return MarkerCounts(totals, self.has_ambiguous or later.has_ambiguous)

    def __str__(self) -> str:
        by_marker: dict[str, dict[str, int]] = {}
        for name, counts in self.by_column.items():
            for marker, count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
                by_marker.setdefault(marker, {})[name] = count
        listed = list(by_marker)[:_MAX_LISTED_MARKERS]
        phrases = [f"{marker[:30]!r} in {format_counts(by_marker[marker])}" for marker in listed]
        if more := len(by_marker) - len(listed):
            phrases.append(f"and {more:,} other markers")
        cure = " If a marker is a number, use --mark-value MARK=NUMBER; if a label, --as-text COL."
        return "; ".join(phrases) + "." + cure * self.has_ambiguous


def marker_notices(table: str, columns: Mapping[str, TypedColumn]) -> list[Notice]:
    """One notice for the whole table, however many of its columns have markers."""
    if not any(column.schema.markers for column in columns.values()):
        return []
    counts = MarkerCounts(
        {name: Counter(column.schema.markers) for name, column in columns.items()},
        any(column.schema.ambiguous_markers for column in columns.values()),
    )
    return [notice("{table}: read as missing: {count}", table=table, count=counts)]


def na_label_notices(table: str, columns: Mapping[str, TypedColumn]) -> list[Notice]:
    """NA stays a label, though it may well mean missing if it does so in another column."""
    if not any("NA" in column.schema.markers for column in columns.values()):
        return []
    labels = {name: values for name, (values, schema) in columns.items() if schema.kind == "text"}
    counts = {name: n for name, values in labels.items() if (n := int((values == "NA").sum()))}
    template = (
        "{table}: 'NA' was kept as a label in {columns}. "
        "If it means missing there too, use --missing NA."
    )
    return [notice(template, table=table, columns=format_counts(counts))] if counts else []
