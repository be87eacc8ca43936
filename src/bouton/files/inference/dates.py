"""Parse dates, with or without a time of day, and settle the order of day, month and year."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self, cast

import polars as pl

from bouton.files.inference.centuries import century_around, choose_century, full_years
from bouton.files.inference.day_numbers import allows_day_numbers, expand_day_numbers
from bouton.files.inference.missing_values import with_markers
from bouton.files.inference.raw_column import RawColumn, TypedColumn
from bouton.files.inference.times import CLOCK, ZONE, utc_microseconds
from bouton.files.schema import ColumnSchema

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name: str(number)
    for number, month in enumerate(_MONTHS.split(), 1)
    for name in (month, month[:3])
} | {"sept": "9"}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_DATETIME = rf"^{_WEEKDAY}(?<day>.+?)(?:(?:t|,? +| at |_){CLOCK}{ZONE})?$".replace(r"\d", "[0-9]")
_NAME, _DAY, _YEAR = r"(?<m>[a-z]{3,9})\.?", r"(?<d>\d\d?)(?:st|nd|rd|th|\.)?", r"(?<y>\d{4})"
# Formats that can be read in only one way.
_UNAMBIGUOUS_DAYS = (
    rf"{_YEAR}[-/.] ?(?<m>\d\d?|[a-z]{{3,9}})[-/.] ?(?<d>\d\d?)\.?",
    rf"{_DAY}[-/ ]?{_NAME},?[-/ ]?(?<y>\d{{4}}|\d\d)",
    rf"{_NAME}[-/ ]{_DAY},?[-/ ](?<y>\d{{4}}|\d\d)",
    r"(?<y>(?:19|20)\d\d)[-/](?<m>\d\d)(?<d>)",
    r"(?<m>\d\d?)/(?<y>(?:19|20)\d\d)(?<d>)",
    rf"{_NAME}[- ](?<y>\d{{4}}|\d\d)(?<d>)",
    rf"{_YEAR}[- ]{_NAME}(?<d>)",
)
MONTH_AND_NUMBER = rf"(?i:^(?:{'|'.join(_MONTH_NUMBERS)})\.?[- ][0-9][0-9]$)"
_THREE_NUMBERS = r"^(?<a>\d\d?)(?<mark>[-/.]) ?(?<b>\d\d?)[-/.] ?(?<c>\d{4}|\d\d)$"
# 18.30 or 18h30, after a date that ends in digits.
_CLOCK_WITH_POINTS = r"([0-9]{2}[ t][0-9]{1,2})[.h]([0-9]{2}(?:\.[0-9]{2})?)$"
_VERSION_NUMBER = r"^(?:\d\.\d\d?|\d\d\.\d)\.\d\d$"
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:([ T])\d\d:\d\d(:\d\d)?(\.\d{3}|\.\d{6})?(Z|\+00:00)?)?")
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_MICROSECONDS_A_DAY = 86_400_000_000


def parse_iso_dates(column: pl.Series) -> pl.Series | None:
    """The column as dates, if every cell has the same ISO 8601 format as the first."""
    first = _ISO.fullmatch(str(column.drop_nulls().first()))
    if not first or not (column.str.len_bytes() == len(first[0])).all():
        return None
    between, seconds, fraction, utc = first.groups("")
    if between:
        pattern = f"%Y-%m-%d{between}%H:%M{seconds and ':%S'}"
        pattern += (fraction and f".%{len(fraction) - 1}f") + utc
        zone = "UTC" if utc else None
        dates = column.str.to_datetime(
            pattern, time_unit="us", time_zone=zone, strict=False, cache=False
        )
    else:
        dates = column.str.to_date("%Y-%m-%d", strict=False, cache=False)
    return _date_if_midnight(dates) if dates.null_count() == column.null_count() else None


def are_days_of_months(text: pl.Series) -> bool:
    """Whether cells such as Jan-24 lack a year. From one month to the next, a year mostly stays."""
    cells = text.filter(text.str.contains(MONTH_AND_NUMBER)).to_list()
    if not cells or not all(1 <= int(cell[-2:]) <= 31 for cell in cells):
        return False
    steps = list(pairwise(cells))
    return sum(a[-2:] != b[-2:] for a, b in steps) >= sum(a[:3] != b[:3] for a, b in steps)


def expand_compact_dates(text: pl.Series) -> pl.Series:
    """20240131 and 202401311830 as ISO dates. Only a user can know that they are dates."""
    parts = r"^(\d{4})(\d\d)(\d\d)"
    text = text.str.replace(parts + "$", "${1}-${2}-${3}")
    text = text.str.replace(parts + r"[T ]?(\d\d)$", "${1}-${2}-${3} ${4}:00")
    text = text.str.replace(parts + r"[T ]?(\d\d)(\d\d)$", "${1}-${2}-${3} ${4}:${5}")
    return text.str.replace(parts + r"[T ]?(\d\d)(\d\d)(\d\d)$", "${1}-${2}-${3} ${4}:${5}:${6}")


@dataclass(frozen=True)
class ParsedDates:
    """The cells as read in each order of day, month and year. Null where that gives no date."""

    by_order: dict[str, pl.Series]
    needs_order: pl.Series
    """Cells of three numbers that do not begin with a full year."""
    likely_orders: tuple[str, ...]
    years: dict[str, pl.Series]
    """For each order, the cells' years as they are written."""
    lacks_zone: pl.Series
    """Times without a zone, where others have one."""
    text: pl.Series

    @classmethod
    def of_column(cls, column: RawColumn) -> Self:
        text = column.distinct
        return cls.of(expand_compact_dates(expand_day_numbers(column)) if column.kind else text)

    @classmethod
    def of(cls, text: pl.Series, century_start: int = ColumnSchema.century_start) -> Self:
        lower = text.str.to_lowercase().str.replace_all(r"\s+", " ")
        lower = lower.str.replace(_CLOCK_WITH_POINTS, "${1}:${2}")
        lower = lower.str.replace(r"([ t][0-9]{1,2}:[0-9]{2})\.([0-9]{2})$", "${1}:${2}")
        parts = lower.str.extract_groups(_DATETIME).struct.unnest()
        # A log has few days and many times, so each distinct day is parsed once.
        days = parts["day"].unique()
        unambiguous, year = days.clear(len(days)).cast(pl.Date), days.clear(len(days))
        for pattern in _UNAMBIGUOUS_DAYS:
            if days.str.contains(f"^{pattern}$").any():
                found = days.str.extract_groups(f"^{pattern}$").struct.unnest()
                dates = _date(found["y"], found["m"], found["d"].replace("", "1"), century_start)
                unambiguous, year = unambiguous.fill_null(dates), year.fill_null(found["y"])
        three = (
            days.str.replace(_VERSION_NUMBER, "").str.extract_groups(_THREE_NUMBERS).struct.unnest()
        )
        a, b, c = three["a"], three["b"], three["c"]
        ordered = {"dmy": (c, b, a), "mdy": (c, a, b), "ymd": (a, b, c)}
        index = parts["day"].replace_strict(days, days.arg_unique(), default=None)
        clock, by_order, years = utc_microseconds(parts), {}, {}
        has_zone = parts["zone"].is_not_null() | parts["sign"].is_not_null()
        for order, fields in ordered.items():
            dates = unambiguous.fill_null(_date(*fields, century_start)).gather(index)
            by_order[order] = _with_clock(dates, clock, bool(has_zone.any()))
            years[order] = year.fill_null(fields[0]).gather(index)
        lacks_zone = parts["hour"].is_not_null() & ~has_zone & has_zone.any()
        marks = set(three["mark"].drop_nulls())
        # Nobody writes the month first with points, and a short year leads only with dashes.
        likely = ("dmy",) if marks == {"."} else ("dmy", "mdy", "ymd")[: 2 + ("-" in marks)]
        needs_order = a.is_not_null().gather(index).fill_null(False)
        return cls(by_order, needs_order, likely, years, lacks_zone, text)

    @property
    def is_valid(self) -> pl.Series:
        dmy, mdy, ymd = (dates.is_not_null() for dates in self.by_order.values())
        return dmy | mdy | ymd

    def fitting_orders(self) -> list[str]:
        """The orders that read the most cells, the likely ones unless those fail on most."""
        invalid = {order: dates.null_count() for order, dates in self.by_order.items()}
        # Otherwise one typo, 31/02/24, would put the whole column in the 2030s.
        likely = {order: invalid[order] for order in self.likely_orders}
        if 2 * (min(likely.values()) - min(invalid.values())) < self.needs_order.sum():
            invalid = likely
        return [order for order in invalid if invalid[order] == min(invalid.values())]

    def evident_order(self) -> str | None:
        """The order that the cells alone show, if any."""
        orders = self.fitting_orders()
        return orders[0] if len(orders) == 1 and self.needs_order.any() else None

    def values(self, order: str | None) -> pl.Series:
        return _date_if_midnight(self.by_order[order or self.fitting_orders()[0]])


def convert_dates(
    column: RawColumn, parsed: ParsedDates, table_orders: Collection[str]
) -> TypedColumn:
    """`table_orders` are the date orders that the table's columns show."""
    needs_order = (parsed.needs_order & parsed.is_valid).any()
    order = _resolve_order(column, parsed, table_orders) if needs_order else None
    if parsed.lacks_zone.any():
        first = column.example(parsed.lacks_zone)
        if not column.trained:
            cure = "Give a zone to all of them or to none."
            raise column.error(f"has times with a zone, but {first} has none. {cure}")
        column.notify("has times with a zone, and {first} was taken for UTC.", first=first)
    used = order or parsed.fitting_orders()[0]
    dates = parsed.values(used)
    years = parsed.years[used].set(dates.is_null(), None)
    if century_start := choose_century(column, years, parsed_from=ColumnSchema.century_start):
        dates = ParsedDates.of(parsed.text, century_start).values(used)
    values, schema = with_markers(column, dates, "date")
    return TypedColumn(values, date_schema(column, dates, replace(schema, date_order=order)))


def date_schema(column: RawColumn, values: pl.Series, schema: ColumnSchema) -> ColumnSchema:
    """With the century around these dates, for a later table that has two-digit years."""
    if schema.kind != "date" or not values.count():
        return schema
    ticks, a_day = values.to_physical(), 1 if values.dtype == pl.Date else _MICROSECONDS_A_DAY
    middle = (cast(int, ticks.min()) + cast(int, ticks.max())) / 2 / a_day
    start = column.options.century_start or century_around(1970 + middle / 365.2425)
    return replace(schema, century_start=start, day_numbers=allows_day_numbers(column))


def _resolve_order(
    column: RawColumn, parsed: ParsedDates, table_orders: Collection[str]
) -> str | None:
    """None where all the orders that fit give the same dates."""
    orders, declared = parsed.fitting_orders(), column.options.date_order
    hints = [*table_orders] if len(table_orders) == 1 else []
    if column.trained and column.trained.date_order:
        hints.append(column.trained.date_order)
    order = declared or next((hint for hint in hints if hint in orders), None)
    dates = parsed.by_order[order or orders[0]]
    # A typo such as 31/02/24 can be read year first, and is still only a typo.
    for other in ("dmy", "mdy") if dates.count() else _ORDER_NAMES:
        if (conflicts := dates.is_null() & parsed.by_order[other].is_not_null()).any():
            against = f"--date-order {declared}" if declared else "other dates in it"
            raise column.error(
                f"has {column.example(conflicts)}, which is {_ORDER_NAMES[other]}, against "
                f"{against}. Write all its dates in one order."
            )
    for other in orders[1:] if order is None else ():
        if (differs := dates.ne_missing(parsed.by_order[other])).any():
            raise column.error(
                f"has dates such as {column.example(differs)}, which may be "
                f"{_ORDER_NAMES[orders[0]]} or {_ORDER_NAMES[other]}. "
                f"Use --date-order {orders[0]} or --date-order {other}."
            )
    if not (declared or column.trained) and parsed.likely_orders == ("dmy",) == tuple(orders):
        swapped = parsed.by_order["mdy"]
        if swapped.count() == dates.count() and (differs := dates.ne_missing(swapped)).any():
            template = "has {first}, which was read day first. If not, use --date-order mdy."
            column.notify(template, first=column.example(differs))
    return order or (orders[0] if len(orders) == 1 else None)


def _date(year: pl.Series, month: pl.Series, day: pl.Series, century_start: int) -> pl.Series:
    if year.null_count() == len(year):
        return year.cast(pl.Date)
    year = year.replace(full_years(century_start))
    joined = year + "-" + month.replace(_MONTH_NUMBERS).str.zfill(2) + "-" + day.str.zfill(2)
    iso = joined.str.extract(r"^([0-9]{4}-[0-9]{2}-[0-9]{2})$")
    return iso.str.to_date("%Y-%m-%d", strict=False)


def _with_clock(days: pl.Series, clock: pl.Series, is_zoned: bool) -> pl.Series:
    dates = (days.cast(pl.Datetime("us")).cast(pl.Int64) + clock).cast(pl.Datetime("us"))
    return dates.dt.replace_time_zone("UTC") if is_zoned else dates


def _date_if_midnight(dates: pl.Series) -> pl.Series:
    """A spreadsheet gives its dates a time of 00:00."""
    is_naive = isinstance(dates.dtype, pl.Datetime) and dates.dtype.time_zone is None
    if is_naive and (dates.cast(pl.Int64) % _MICROSECONDS_A_DAY == 0).all():
        return dates.cast(pl.Date)
    return dates
