"""A spreadsheet's serial dates: counts of days, such as 45322, that lost their date format."""

import re
from typing import cast

import polars as pl

from bouton.files.inference.names import as_words
from bouton.files.inference.raw_column import RawColumn

_DATE_NAME = re.compile(
    r"^(date|datum|fecha|dob)\b|(?<!\bto )\b(date|datetime|timestamp)$"
    r"|(datum|birthdate|birthday)$|^(day|week|month)$"
)
# A spreadsheet counts days from the end of 1899. These are in 1920, 1970, 1982 and 2100.
_FIRST_DAY, _DAY_OF_1970, _RECENT_DAY, _LAST_DAY = 7306, 25_569, 30_000, 73_051


def holds_day_numbers(column: RawColumn) -> bool:
    """Whether its name says date, and its numbers fit a spreadsheet's count of days.

    Other programs count from 1960 or 1970, which gives smaller numbers than recent days have here.
    """
    is_plain = column.cells.dtype in (pl.String, pl.Int64, pl.Float64) and not column.is_duration
    if not (is_plain and _has_date_name(column)):
        return False
    text = column.cells.cast(pl.String)
    if not _day_numbers(text.drop_nulls().head(100)).count():
        return False
    days = _day_numbers(text)
    is_number = text.cast(pl.Float64, strict=False).is_not_null()
    is_stray = is_number & days.is_null() & ~text.is_in(column.options.missing)
    is_recent = cast(float, days.max()) >= _RECENT_DAY
    return is_recent and not is_stray.any() and 2 * days.count() > text.count()


def allows_day_numbers(column: RawColumn) -> bool:
    was_allowed = bool(column.trained and column.trained.day_numbers)
    return was_allowed or column.options.kind == "date" or _has_date_name(column)


def expand_day_numbers(column: RawColumn) -> pl.Series:
    """The distinct cells, with day numbers as ISO dates to the second."""
    text = column.distinct
    if not (allows_day_numbers(column) and (days := _day_numbers(text)).count()):
        return text
    seconds = (days * 86_400 + 0.5).cast(pl.Int64) - _DAY_OF_1970 * 86_400
    dates = (seconds * 10**6).cast(pl.Datetime("us")).cast(pl.String).str.head(19)
    if column.trained:
        # R and Arrow count days from 1970, and SAS from 1960, which here gives dates long past.
        first_day = _DAY_OF_1970 + (column.trained.century_start - 1970) * 365.2425
        if (is_early := (days < min(first_day, _RECENT_DAY)).fill_null(False)).any():
            column.notify(
                "has {first}, which as a spreadsheet's day number is {first.read_as}, long before "
                "the training's dates. If it counts from another day, write it as a date.",
                first=column.example(is_early, dates.str.head(10)),
            )
    else:
        column.notify(
            "has a spreadsheet's day numbers, so {first} was read as {first.read_as}. "
            "If they are no dates, use --as-number {argument}.",
            argument=column.argument(),
            first=column.example(days.is_not_null(), dates.str.strip_suffix(" 00:00:00")),
        )
    return dates.fill_null(text)


def _has_date_name(column: RawColumn) -> bool:
    return bool(_DATE_NAME.search(as_words(column.name)))


def _day_numbers(text: pl.Series) -> pl.Series:
    days = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    return days.set(~((days >= _FIRST_DAY) & (days < _LAST_DAY)).fill_null(False), None)
