"""Decide, once for a whole column, whether it holds numbers, dates, times, booleans or labels."""

from typing import NamedTuple

import polars as pl

from bouton.files.dtypes import normalize_dtype
from bouton.files.inference.dates import (
    MONTH_AND_NUMBER,
    ParsedDates,
    are_days_of_months,
    parse_iso_dates,
)
from bouton.files.inference.day_numbers import holds_day_numbers
from bouton.files.inference.labels import parse_booleans
from bouton.files.inference.missing_values import are_instrument_flags, is_na_marker
from bouton.files.inference.numbers import ParsedNumbers, cast_numbers, has_codes, marker_values
from bouton.files.inference.raw_column import RawColumn
from bouton.files.inference.times import parse_durations, parse_times
from bouton.files.inference.units import SECONDS, without_suffixes
from bouton.files.schema import Kind

_MAX_INVALID_SHARE = 0.1
_SAMPLE_CELLS = 500


class ParsedCells(NamedTuple):
    """The values of the distinct cells, for a kind that has no ambiguous formats."""

    values: pl.Series
    kind: Kind


# A bare series is the whole column, already typed.
Parsed = pl.Series | ParsedNumbers | ParsedDates | ParsedCells


def parse_column(column: RawColumn) -> Parsed:
    """The cells as the kind that is required of them, or else as the kind that they show."""
    if column.kind is None and holds_day_numbers(column):
        column.kind, column.cells = "date", normalize_dtype(column.cells, "date")
    cells, kind = column.cells, column.kind
    if cells.dtype != pl.String:
        return cells
    # Fast paths, for the clean columns of most files.
    if kind in (None, "number") and (cast := cast_numbers(cells, kind is None)) is not None:
        return cast
    may_be_iso = kind in (None, "date") and not column.options.missing
    if may_be_iso and (cast := parse_iso_dates(cells)) is not None:
        return cast
    text = column.distinct
    match kind:
        case "number":
            is_duration = column.trained and column.trained.unit == SECONDS
            if is_duration and (seconds := parse_durations(text)).count():
                return ParsedCells(seconds, "number")
            return ParsedNumbers.of_column(column)
        case "date":
            return ParsedDates.of_column(column)
        case "time":
            return ParsedCells(parse_times(text), "time")
        case "boolean":
            return ParsedCells(parse_booleans(text), "boolean")
        case None if parsed := _detect(column):
            return parsed
    return ParsedCells(text, "text")


def _detect(column: RawColumn) -> ParsedNumbers | ParsedDates | ParsedCells | None:
    text = column.distinct
    # Trying each parser on a sample first spares long columns of names the full parse.
    sample = text.gather_every(len(text) // _SAMPLE_CELLS + 1)
    if not (column.options.values or sample.str.contains(r"\d").any()):
        return None
    may_be_numbers = (
        len(text) <= _SAMPLE_CELLS or ParsedNumbers.of(without_suffixes(sample)).is_valid.any()
    )
    if may_be_numbers and (parsed := _detect_numbers(column)):
        return parsed
    if not sample.str.contains(r"\d[-/.:,]|\d{4}|\d ?[a-zA-Z]{3,9} ?\d|" + MONTH_AND_NUMBER).any():
        return None
    if are_days_of_months(text):
        return None
    if ParsedDates.of(sample).is_valid.any():
        dates = ParsedDates.of_column(column)
        return dates if _is_mostly_valid(column, dates.is_valid) else None
    if parse_times(sample).count() or parse_durations(sample).count():
        times, seconds = parse_times(text), parse_durations(text)
        # One such as 25:00:00 shows that they are no times of day.
        if seconds.count() > times.count() and _is_mostly_valid(column, seconds.is_not_null()):
            return ParsedCells(seconds, "number")
        return ParsedCells(times, "time") if _is_mostly_valid(column, times.is_not_null()) else None
    return None


def _detect_numbers(column: RawColumn) -> ParsedNumbers | ParsedCells | None:
    """Numbers; or labels that only look like numbers; or None, to try other kinds."""
    text, parsed = column.distinct, ParsedNumbers.of_column(column)
    is_valid = parsed.is_valid
    if column.options.values:
        is_valid |= marker_values(column).is_not_null()
    if not is_valid.any():
        return None
    # 50-, 55- and 60- are bands. An accountant's 300- stands among other amounts.
    if has_codes(text) or text.filter(is_valid).str.contains(r"^[0-9]+-$").all():
        return ParsedCells(text, "text")
    is_invalid = ~is_valid & ~is_na_marker(text)
    words, numbers = text.filter(is_invalid), parsed.digits.filter(parsed.is_valid)
    if parsed.unit and words.str.contains(r"\d").any():
        return None  # Beside 3 years, "10+ years" is a label and no missing value.
    if are_instrument_flags(words):
        return parsed
    if numbers.is_empty():
        return None
    invalid_rows, is_varied = column.count_rows(is_invalid), len(numbers) >= 10
    has_decimals = bool(numbers.str.contains(r"[.,]").any())
    # 0, 1, 2 and 3+ are four labels, as are 1, 2, 3 and U, however rare the last one is.
    # A word that occurs once is more likely a typo.
    is_label = invalid_rows > (1 if words.str.contains(r"\d").any() else len(words))
    is_mostly_valid = _is_mostly_valid(column, is_valid)
    if is_mostly_valid and (is_varied or has_decimals or not is_label):
        return parsed
    # A few markers may fill most rows, where the numbers are plainly measurements.
    are_short = bool(words.str.contains(r"^\D{1,2}$").all())
    if words.str.to_lowercase().n_unique() <= 3 and (is_varied or (has_decimals and are_short)):
        return parsed
    if is_mostly_valid or (is_varied and column.count_rows(is_valid) > invalid_rows):
        column.notify(
            "was read as labels, as {invalid:,} of its cells, such as {first}, are not numbers. "
            "To take those as missing, use --as-number {argument}.",
            argument=column.argument(),
            invalid=invalid_rows,
            first=column.example(is_invalid),
        )
        return ParsedCells(text, "text")
    return None


def _is_mostly_valid(column: RawColumn, is_valid: pl.Series) -> bool:
    is_invalid = ~is_valid & ~is_na_marker(column.distinct)
    invalid, valid = column.count_rows(is_invalid), column.count_rows(is_valid)
    if valid and are_instrument_flags(column.distinct.filter(is_invalid)):
        return True
    return valid > invalid and invalid <= max(1, _MAX_INVALID_SHARE * (valid + invalid))
