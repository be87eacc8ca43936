"""Parse dates and times in their usual formats."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from bouton.files.inference.missing_values import with_markers
from bouton.files.inference.raw_column import RawColumn, TypedColumn

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name: str(number)
    for number, month in enumerate(_MONTHS.split(), 1)
    for name in (month, month[:3])
} | {"sept": "9"}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_CLOCK = (
    r"(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?"
    r" ?(?<half>[ap]\.?m\.?)?"
)
_ZONE = r" ?(?<zone>z|utc|gmt)?(?:(?<sign>[+-])(?<zone_hour>\d\d):?(?<zone_minute>\d\d)?)?"
_DATETIME = rf"^{_WEEKDAY}(?<day>.+?)(?:(?:t|,? +| at |_){_CLOCK}{_ZONE})?$".replace(r"\d", "[0-9]")
_NAME, _DAY, _YEAR = r"(?<m>[a-z]{3,9})\.?", r"(?<d>\d\d?)(?:st|nd|rd|th|\.)?", r"(?<y>\d{4})"
# Formats that can be read in only one way.
_UNAMBIGUOUS_DAYS = (
    rf"{_YEAR}[-/.] ?(?<m>\d\d?|[a-z]{{3,9}})[-/.] ?(?<d>\d\d?)\.?",
    rf"{_DAY}[-/ ]?{_NAME},?[-/ ]?(?<y>\d{{4}}|\d\d)",
    rf"{_NAME}[-/ ]{_DAY},?[-/ ](?<y>\d{{4}}|\d\d)",
    r"(?<y>(?:19|20)\d\d)[-/](?<m>\d\d)(?<d>)",
    r"(?<m>\d\d?)/(?<y>(?:19|20)\d\d)(?<d>)",
    rf"{_NAME}[- ]{_YEAR}(?<d>)",
)
_THREE_NUMBERS = r"^(?<a>\d\d?)(?<mark>[-/.]) ?(?<b>\d\d?)[-/.] ?(?<c>\d{4}|\d\d)$"
_VERSION_NUMBER = r"^(?:\d\.\d\d?|\d\d\.\d)\.\d\d$"
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:([ T])\d\d:\d\d(:\d\d)?(\.\d{3}|\.\d{6})?(Z|\+00:00)?)?")
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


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


def parse_times(text: pl.Series) -> pl.Series:
    parts = text.str.to_lowercase().str.extract_groups(f"^{_CLOCK}$").struct.unnest()
    return _nanoseconds(parts).cast(pl.Time)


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

    @classmethod
    def of(cls, text: pl.Series) -> Self:
        lower = text.str.to_lowercase().str.replace_all(r"\s+", " ")
        parts = lower.str.extract_groups(_DATETIME).struct.unnest()
        # A log has few days and many times, so each distinct day is parsed once.
        days = parts["day"].unique()
        unambiguous = days.clear(len(days)).cast(pl.Date)
        for pattern in _UNAMBIGUOUS_DAYS:
            found = days.str.extract_groups(f"^{pattern}$").struct.unnest()
            unambiguous = unambiguous.fill_null(
                _date(found["y"], found["m"], found["d"].replace("", "1"))
            )
        three = (
            days.str.replace(_VERSION_NUMBER, "").str.extract_groups(_THREE_NUMBERS).struct.unnest()
        )
        a, b, c = three["a"], three["b"], three["c"]
        ordered = {"dmy": _date(c, b, a), "mdy": _date(c, a, b), "ymd": _date(a, b, c)}
        index = parts["day"].replace_strict(days, days.arg_unique(), default=None)
        clock = _clock(parts)
        by_order = {
            order: _with_clock(unambiguous.fill_null(dates).gather(index), clock, parts)
            for order, dates in ordered.items()
        }
        marks = set(three["mark"].drop_nulls())
        # Nobody writes the month first with points, and a short year leads only with dashes.
        likely = ("dmy",) if marks == {"."} else ("dmy", "mdy", "ymd")[: 2 + ("-" in marks)]
        return cls(by_order, a.is_not_null().gather(index).fill_null(False), likely)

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
    values, schema = with_markers(column, parsed.values(order), "date")
    return TypedColumn(values, replace(schema, date_order=order))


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
    return order or (orders[0] if len(orders) == 1 else None)


def _date(year: pl.Series, month: pl.Series, day: pl.Series) -> pl.Series:
    if year.null_count() == len(year):
        return year.cast(pl.Date)
    # Two-digit years are 1969 to 2068, as in POSIX.
    year = year.str.replace(r"^(69|[7-9]\d)$", "19${1}").str.replace(r"^(\d\d)$", "20${1}")
    joined = year + "-" + month.replace(_MONTH_NUMBERS).str.zfill(2) + "-" + day.str.zfill(2)
    iso = joined.str.extract(r"^([0-9]{4}-[0-9]{2}-[0-9]{2})$")
    return iso.str.to_date("%Y-%m-%d", strict=False)


def _number(part: pl.Series) -> pl.Series:
    return part.cast(pl.Int64, strict=False)


def _nanoseconds(parts: pl.DataFrame, last_hour: int = 23) -> pl.Series:
    """Since midnight, from the parts of _CLOCK. Null if there is no such time."""
    hour, minute = _number(parts["hour"]), _number(parts["minute"])
    second = _number(parts["second"]).fill_null(0)
    hours, half, fraction = hour, parts["half"], parts["fraction"]
    if half.count():
        hours = (hour % 12 + half.str.starts_with("p").cast(pl.Int64) * 12).fill_null(hour)
    total = ((hours * 60 + minute) * 60 + second) * 10**9
    if fraction.count():
        total += _number(fraction.str.head(9).str.pad_end(9, "0")).fill_null(0)
    return total.set(((hour > last_hour) | (minute > 59) | (second > 59)).fill_null(True), None)


def _clock(parts: pl.DataFrame) -> pl.Series:
    """Microseconds to add to the day, less the offset of the zone."""
    # Meter readings often end their day at 24:00.
    clock = (_nanoseconds(parts, last_hour=24) // 1000).set(parts["hour"].is_null(), 0)
    if not parts["sign"].count():
        return clock
    minutes = _number(parts["zone_hour"]) * 60 + _number(parts["zone_minute"]).fill_null(0)
    offset = (minutes * _number(parts["sign"] + "1")).fill_null(0)
    return clock - offset * 60_000_000


def _with_clock(days: pl.Series, clock: pl.Series, parts: pl.DataFrame) -> pl.Series:
    dates = (days.cast(pl.Datetime("us")).cast(pl.Int64) + clock).cast(pl.Datetime("us"))
    is_zoned = parts["zone"].is_not_null().any() or parts["sign"].is_not_null().any()
    return dates.dt.replace_time_zone("UTC") if is_zoned else dates


def _date_if_midnight(dates: pl.Series) -> pl.Series:
    """A spreadsheet gives its dates a time of 00:00."""
    is_naive = isinstance(dates.dtype, pl.Datetime) and dates.dtype.time_zone is None
    if is_naive and (dates.cast(pl.Int64) % 86_400_000_000 == 0).all():
        return dates.cast(pl.Date)
    return dates
