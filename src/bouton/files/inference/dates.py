"""Read dates and times in their usual spellings."""

import re
from dataclasses import dataclass

import polars as pl

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: str(number)
    for number, month in enumerate(_MONTHS.split(), 1)
    for spelling in (month, month[:3])
} | {"sept": "9"}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_CLOCK = (
    r"(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?"
    r" ?(?<half>[ap]\.?m\.?)?"
)
_ZONE = r" ?(?<zone>z|utc|gmt)?(?:(?<sign>[+-])(?<zone_hour>\d\d):?(?<zone_minute>\d\d)?)?"
_MOMENT = rf"^{_WEEKDAY}(?<day>.+?)(?:(?:t|,? +| at |_){_CLOCK}{_ZONE})?$".replace(r"\d", "[0-9]")
_NAME, _DAY, _YEAR = r"(?<m>[a-z]{3,9})\.?", r"(?<d>\d\d?)(?:st|nd|rd|th|\.)?", r"(?<y>\d{4})"
# Spellings that can be read in only one way.
_CLEAR_DAYS = (
    rf"{_YEAR}[-/.] ?(?<m>\d\d?|[a-z]{{3,9}})[-/.] ?(?<d>\d\d?)\.?",
    rf"{_DAY}[-/ ]?{_NAME},?[-/ ]?(?<y>\d{{4}}|\d\d)",
    rf"{_NAME}[-/ ]{_DAY},?[-/ ](?<y>\d{{4}}|\d\d)",
    r"(?<y>(?:19|20)\d\d)[-/](?<m>\d\d)(?<d>)",
    r"(?<m>\d\d?)/(?<y>(?:19|20)\d\d)(?<d>)",
    rf"{_NAME}[- ]{_YEAR}(?<d>)",
)
_THREE_NUMBERS = r"^(?<a>\d\d?)(?<mark>[-/.]) ?(?<b>\d\d?)[-/.] ?(?<c>\d{4}|\d\d)$"
_VERSION = r"^(?:\d\.\d\d?|\d\d\.\d)\.\d\d$"
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:([ T])\d\d:\d\d(:\d\d)?(\.\d{3}|\.\d{6})?(Z|\+00:00)?)?")


def iso_dates(column: pl.Series) -> pl.Series | None:
    """The column as dates, if every cell has the same standard spelling as the first."""
    first = _ISO.fullmatch(str(column.drop_nulls().first()))
    if not first or not (column.str.len_bytes() == len(first[0])).all():
        return None
    between, seconds, fraction, utc = first.groups("")
    if between:
        spelling = f"%Y-%m-%d{between}%H:%M{seconds and ':%S'}"
        spelling += (fraction and f".%{len(fraction) - 1}f") + utc
        zone = "UTC" if utc else None
        moments = column.str.to_datetime(
            spelling, time_unit="us", time_zone=zone, strict=False, cache=False
        )
    else:
        moments = column.str.to_date("%Y-%m-%d", strict=False, cache=False)
    return _date_if_midnight(moments) if moments.null_count() == column.null_count() else None


def times_of_day(text: pl.Series) -> pl.Series:
    parts = text.str.to_lowercase().str.extract_groups(f"^{_CLOCK}$").struct.unnest()
    return parts.select(_nanoseconds().cast(pl.Time)).to_series()


def expand_compact_dates(text: pl.Series) -> pl.Series:
    """20240131 and 202401311830 as standard dates. Only a user can know that they are dates."""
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
    def of(cls, text: pl.Series) -> "ParsedDates":
        lower = text.str.to_lowercase().str.replace_all(r"\s+", " ")
        parts = lower.str.extract_groups(_MOMENT).struct.unnest()
        # A log has few days and many times, so the days are read apart.
        days = parts["day"].unique()
        clear = days.clear(len(days)).cast(pl.Date)
        for pattern in _CLEAR_DAYS:
            found = days.str.extract_groups(f"^{pattern}$").struct.unnest()
            clear = clear.fill_null(_date(found["y"], found["m"], found["d"].replace("", "1")))
        three = days.str.replace(_VERSION, "").str.extract_groups(_THREE_NUMBERS).struct.unnest()
        a, b, c = three["a"], three["b"], three["c"]
        ordered = {"dmy": _date(c, b, a), "mdy": _date(c, a, b), "ymd": _date(a, b, c)}
        index = parts["day"].replace_strict(days, pl.int_range(len(days), eager=True), default=None)
        clock = _clock(parts)
        by_order = {
            order: _with_clock(clear.fill_null(dates).gather(index), clock, parts)
            for order, dates in ordered.items()
        }
        marks = set(three["mark"].drop_nulls())
        # Nobody writes the month first with points, and a short year leads only with dashes.
        likely = ("dmy",) if marks == {"."} else ("dmy", "mdy", "ymd")[: 2 + ("-" in marks)]
        return cls(by_order, a.is_not_null().gather(index).fill_null(False), likely)

    @property
    def readable(self) -> pl.Series:
        dmy, mdy, ymd = (moments.is_not_null() for moments in self.by_order.values())
        return dmy | mdy | ymd

    def fitting_orders(self) -> list[str]:
        """The orders that read the most cells, the likely ones unless those fail on most."""
        unread = {order: moments.null_count() for order, moments in self.by_order.items()}
        # Otherwise one slip, 31/02/24, would put the whole column in the 2030s.
        likely = {order: unread[order] for order in self.likely_orders}
        if 2 * (min(likely.values()) - min(unread.values())) < self.needs_order.sum():
            unread = likely
        return [order for order in unread if unread[order] == min(unread.values())]

    def values(self, order: str | None) -> pl.Series:
        return _date_if_midnight(self.by_order[order or self.fitting_orders()[0]])


def _date(year: pl.Series, month: pl.Series, day: pl.Series) -> pl.Series:
    if year.null_count() == len(year):
        return year.cast(pl.Date)
    # Short years are 1969 to 2068, as in POSIX.
    year = year.str.replace(r"^(69|[7-9]\d)$", "19${1}").str.replace(r"^(\d\d)$", "20${1}")
    spelled = year + "-" + month.replace(_MONTH_NUMBERS).str.zfill(2) + "-" + day.str.zfill(2)
    standard = spelled.str.extract(r"^([0-9]{4}-[0-9]{2}-[0-9]{2})$")
    return standard.str.to_date("%Y-%m-%d", strict=False)


def _number(part: str) -> pl.Expr:
    return pl.col(part).cast(pl.Int64, strict=False)


def _nanoseconds(last_hour: int = 23) -> pl.Expr:
    """Since midnight, from the parts of _CLOCK. Null if there is no such time."""
    hour, minute, second = _number("hour"), _number("minute"), _number("second").fill_null(0)
    afternoon = pl.col("half").str.starts_with("p").cast(pl.Int64)
    hours = pl.when(afternoon.is_null()).then(hour).otherwise(hour % 12 + 12 * afternoon)
    fraction = pl.col("fraction").str.head(9).str.pad_end(9, "0").cast(pl.Int64, strict=False)
    total = ((hours * 60 + minute) * 60 + second) * 10**9 + fraction.fill_null(0)
    return pl.when((hour <= last_hour) & (minute < 60) & (second < 60)).then(total)


def _clock(parts: pl.DataFrame) -> pl.Series:
    """Microseconds to add to the day, less the offset of the zone."""
    # Meter readings often end their day at 24:00.
    clock = pl.when(pl.col("hour").is_null()).then(0).otherwise(_nanoseconds(last_hour=24) // 1000)
    minutes = _number("zone_hour") * 60 + _number("zone_minute").fill_null(0)
    offset = pl.when(pl.col("sign") == "-").then(-minutes).otherwise(minutes).fill_null(0)
    return parts.select(clock - offset * 60_000_000).to_series()


def _with_clock(days: pl.Series, clock: pl.Series, parts: pl.DataFrame) -> pl.Series:
    moments = (days.cast(pl.Datetime("us")).cast(pl.Int64) + clock).cast(pl.Datetime("us"))
    is_zoned = parts["zone"].is_not_null().any() or parts["sign"].is_not_null().any()
    return moments.dt.replace_time_zone("UTC") if is_zoned else moments


def _date_if_midnight(moments: pl.Series) -> pl.Series:
    """A spreadsheet gives its dates a time of 00:00."""
    is_naive = isinstance(moments.dtype, pl.Datetime) and moments.dtype.time_zone is None
    if is_naive and (moments.cast(pl.Int64) % 86_400_000_000 == 0).all():
        return moments.cast(pl.Date)
    return moments
