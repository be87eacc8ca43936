"""Decide, once for a whole column of text, whether it holds numbers, dates, times or labels."""

from dataclasses import dataclass

import polars as pl

from bouton.files.inference.dates import ParsedDates, expand_compact_dates, times_of_day
from bouton.files.inference.distinct import Spellings
from bouton.files.inference.missing_values import are_gauge_signs, is_plain
from bouton.files.inference.numbers import Numerals, has_codes
from bouton.files.options import ColumnOptions

_STRAY_SHARE = 0.1
_SAMPLE = 500


@dataclass(frozen=True)
class Labels:
    notice: str | None = None


@dataclass(frozen=True)
class Times:
    values: pl.Series


Parsed = Numerals | ParsedDates | Times | Labels


def parse(cells: Spellings, kind: str | None, options: ColumnOptions) -> Parsed:
    """The cells as the kind that is asked for, or else as the kind that they show."""
    text = cells.text
    if kind == "number":
        return Numerals.of(text)
    if kind == "date":
        return ParsedDates.of(expand_compact_dates(text))
    if kind == "time":
        return Times(times_of_day(text))
    # A sample of the different cells spares long columns of names the whole trial.
    sample = text.gather_every(len(text) // _SAMPLE + 1)
    if kind is not None or not (options.values or sample.str.contains(r"\d").any()):
        return Labels()
    if len(text) <= _SAMPLE or Numerals.of(sample).readable.any():
        numerals = Numerals.of(text)
        if (verdict := _as_numbers(cells, numerals, options)) is not None:
            return verdict
    if sample.str.contains(r"\d[-/.:,]|\d{4}|\d ?[a-zA-Z]{3,9} ?\d").any():
        if ParsedDates.of(sample).readable.any():
            moments = ParsedDates.of(text)
            if _has_few_strays(cells, moments.readable):
                return moments
        elif times_of_day(sample).count() and _has_few_strays(
            cells, (times := times_of_day(text)).is_not_null()
        ):
            return Times(times)
    return Labels()


def has_value(text: pl.Series, options: ColumnOptions) -> pl.Series:
    """The number that the user gave each mark, or null."""
    values = {mark.lower(): value for mark, value in options.values.items()}
    return text.str.to_lowercase().replace_strict(values, default=None, return_dtype=pl.Float64)


def _as_numbers(cells: Spellings, numerals: Numerals, options: ColumnOptions) -> Parsed | None:
    text, readable = cells.text, numerals.readable
    if options.values:
        readable = readable | has_value(text, options).is_not_null()
    if not readable.any():
        return None
    if has_codes(text):
        return Labels()
    strays = _strays(cells, readable)
    marks, numbers = text.filter(strays), numerals.bare.filter(numerals.readable)
    if are_gauge_signs(marks):
        return numerals
    if numbers.is_empty():
        return None
    is_varied = len(numbers) >= 10
    has_decimals = bool(numbers.str.contains(r"[.,]").any())
    # 0, 1, 2 and 3+ are four labels, however rare the last one is.
    is_scale = (
        not is_varied
        and not has_decimals
        and cells.rows(strays) > 1
        and marks.str.contains(r"\d").any()
    )
    if _has_few_strays(cells, readable) and not is_scale:
        return numerals
    # A few marks may fill most rows, where the numbers are plainly measurements.
    are_signs = bool(marks.str.contains(r"^\D{1,2}$").all())
    if marks.str.to_lowercase().n_unique() <= 3 and (is_varied or (has_decimals and are_signs)):
        return numerals
    if is_varied and cells.rows(readable) > cells.rows(strays):
        return Labels(
            f"was read as labels, as {cells.rows(strays):,} of its cells, such as "
            f"{cells.example(strays)}, are not numbers. To take those as missing, "
            f"use --as-number '{cells.column.name}'."
        )
    return None


def _strays(cells: Spellings, readable: pl.Series) -> pl.Series:
    return ~readable & ~is_plain(cells.text)


def _has_few_strays(cells: Spellings, readable: pl.Series) -> bool:
    is_stray = _strays(cells, readable)
    strays, values = cells.rows(is_stray), cells.rows(readable)
    if values and are_gauge_signs(cells.text.filter(is_stray)):
        return True
    return values > strays and strays <= max(1, _STRAY_SHARE * (values + strays))
