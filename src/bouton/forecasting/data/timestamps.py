"""Find a table's time columns, and parse them into one timestamp for each row."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import polars as pl

from bouton.core.errors import InputError, listed
from bouton.core.notices import notify
from bouton.files.inference.dates import ParsedDates, expand_compact_dates
from bouton.files.inference.times import parse_times
from bouton.files.table import Table, find_column
from bouton.forecasting.data.durations import DAY, HOUR, MINUTE, SECOND, Duration

_TIME_NAME = re.compile(r"time|date|stamp|epoch|^(ts|tm|dt|t)$", re.IGNORECASE)
_CLOCK_NAME = re.compile(r"time|hour|hhmm(ss)?", re.IGNORECASE)
_QUARTER_NAME = re.compile(r"quarter|qtr|^q$", re.IGNORECASE)
_WEEK_NAME = re.compile(r"(iso)?[ _]?(week|wk)[ _]?(no|nr|num|number)?", re.IGNORECASE)
_NUMBERING_NAME = re.compile(
    r"(?:(hour|day|week|month|quarter|year)|t|time|(?:time)?[ _]?step|period|index|ds)"
    r"[ _]?(?:no|nr|num|number|index|idx|id)?",
    re.IGNORECASE,
)
_PART_NAMES = ("year|yr|yyyy", "month|mo|mm", "day|dy|dd", "hour|hr|hh", "minute|min|mn")
_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME_OF_DAY_PARTS = ("hours", HOUR, 24), ("minutes", MINUTE, 59), ("seconds", SECOND, 59)

_PERIODS = (
    r"^(?<year>\d{4})[-/ ]?(?<unit>[qmw])(?<number>\d\d?)$",
    r"^(?<unit>q)(?<number>\d)[-/ ]?(?<year>\d{4})$",
)
_COMPACT = r"^(18|19|20)\d\d(\d\d){0,2}$"


def with_time_index(data: Any) -> Any:
    """Turn a pandas time index into a column, since the table reader ignores an index."""
    if not hasattr(data, "reset_index"):
        return data
    levels = [data.index.get_level_values(place) for place in range(data.index.nlevels)]
    is_new = not set(data.index.names) & set(getattr(data, "columns", ()))
    is_time = any(v.dtype.kind == "M" or hasattr(v, "to_timestamp") for v in levels)
    return data.reset_index() if is_new and is_time else data


def find_time_columns(
    table: Table, given: Sequence[str], taken: Collection[str], series: Sequence[str]
) -> tuple[str, ...]:
    """The `given` columns, or else the likeliest among those not `taken` for another role."""
    frame = table.frame
    if given:
        if len(given) == 1 and given[0] not in frame.columns:
            given = str(given[0]).split(",")
        return tuple(find_column(table, name, "--time") for name in given)
    free = [values for values in frame if values.name not in taken]
    if dated := [values for values in free if values.dtype in (pl.Date, pl.Datetime)]:
        day = min(dated, key=lambda values: round(10 * values.null_count() / len(values)))
        # A time of day that tells no rows apart, such as the sunrise, is no part of the timestamp.
        keys = frame[[day.name, *(name for name in series if name != day.name)]]
        clocks = (v for v in free if v.dtype == pl.Time or _CLOCK_NAME.fullmatch(v.name))
        times = [
            values.name
            for values in (clocks if day.dtype == pl.Date else ())
            if _time_of_day(table, values.name) is not None
            and keys.with_columns(values).n_unique() > keys.n_unique()
        ]
        return (day.name, times[0]) if times else (day.name,)
    for place, values in enumerate(free):
        # Any large number is a valid Unix time, so the column's name must suggest one too.
        is_named = bool(_TIME_NAME.search(values.name))
        is_candidate = is_named or place == 0 or values.dtype == pl.String
        if is_candidate and _decode(values, is_named) is not None:
            return (values.name,)
    parts = []
    for pattern in _PART_NAMES:
        if not (found := [v.name for v in free if re.fullmatch(pattern, v.name.lower())]):
            break
        parts.append(found[0])
    numberings = [v.name for v in free if is_numbering_name(v.name) and is_step_numbers(v)]
    if not parts and len(numberings) == 1:
        return (numberings[0],)
    # Fall back on a likely name: parsing that column will report what is wrong with it.
    if not (parts := parts or [v.name for v in free if _TIME_NAME.search(v.name)][:1]):
        raise InputError(
            f"{table.name} has no column of dates or times among {listed(frame.columns)}. Name "
            "it with --time."
        )
    if len(parts) == 1:
        is_yearly = frame[list({*parts, *series})].n_unique() == frame.height
        weeks = [v.name for v in free if _WEEK_NAME.fullmatch(v.name) and not is_yearly]
        parts += (weeks + [v.name for v in free if v.name.lower() in ("quarter", "qtr")])[:1]
    return tuple(parts)


def is_step_numbers(values: pl.Series) -> bool:
    """Whole numbers that start too low to be years or a spreadsheet's days.

    A 0 that stands for no date among those lies far from the rest.
    """
    if not values.dtype.is_integer() or not (values < 1000).any():
        return False
    gaps = np.diff(values.drop_nulls().unique().sort().to_numpy())
    return not len(gaps) or bool(gaps[0] <= max(500, 10 * np.median(gaps)))


def is_numbering_name(name: str) -> bool:
    return bool(_NUMBERING_NAME.fullmatch(name))


def named_unit(name: str) -> Duration | None:
    """The length of the steps that a column of this name numbers, as 'week' does."""
    match = _NUMBERING_NAME.fullmatch(name)
    return Duration.parse("--step", f"1 {match[1]}") if match and match[1] else None


def are_times(texts: pl.Series) -> pl.Series:
    """Which are dates, periods or years."""
    spellings = "|".join(re.sub(r"\?<\w+>", "", pattern) for pattern in (*_PERIODS, _COMPACT))
    return ParsedDates.of(texts).is_valid | texts.str.to_lowercase().str.contains(spellings)


def has_times(frame: pl.DataFrame) -> bool:
    if any(map(named_unit, frame.columns)):
        return True
    return any(v.dtype in (pl.Date, pl.Datetime) or _decode(v, False) is not None for v in frame)


def parse_timestamps(table: Table, names: Sequence[str]) -> pl.Series:
    """A date or a datetime for each row, or null."""
    if absent := [name for name in names if name not in table.frame.columns]:
        raise InputError(f"{table.name} lacks the time column {listed(absent)}.")
    first, *rest = (table.frame[name] for name in names)
    is_year = first.dtype.is_numeric() and first.is_between(1000, 2999).all()
    if first.dtype in (pl.Date, pl.Datetime):
        stamps = first
    elif is_year and first.dtype.is_float() and not rest and _are_months(first):
        months = pl.lit(12 * first).round().cast(pl.Int64)
        stamps = pl.select(pl.date(months // 12, months % 12 + 1, 1)).to_series()
    elif is_year and first.dtype.is_integer() and rest and _WEEK_NAME.fullmatch(rest[0].name):
        weeks = _component(table, rest.pop(0), "weeks", 53)
        spelled = pl.format("{}-{}-1", first, weeks)
        stamps = pl.select(spelled.str.to_date("%G-%V-%u", strict=False)).to_series()
        if len(lost := (stamps.is_null() & first.is_not_null() & weeks.is_not_null()).arg_true()):
            raise InputError(
                f"{table.name}: {first[lost[0]]} has no week {weeks[lost[0]]} by ISO 8601, in "
                f"{table.row_name(lost[0])}. For weeks of another kind, give their dates."
            )
        if rest:
            raise InputError(f"--time takes nothing after a year and a week: {listed(names)}.")
    elif is_year and first.dtype.is_integer():
        month = _months(table, rest[0]) if rest else 1
        day = _component(table, rest[1], "days", 31) if rest[1:] else 1
        spelled = pl.format("{}-{}-{}", first, pl.lit(month), pl.lit(day))
        stamps = pl.select(spelled.str.to_date("%Y-%m-%d", strict=False)).to_series()
        rest = rest[2:]
    elif (decoded := _decode(first, unix=True)) is not None:
        stamps = decoded
    else:
        raise InputError(
            f"{table.name}: the time column {first.name!r} holds {listed(first.drop_nulls()[:2])}, "
            "which are no dates. They may be written as 2024-01-31 18:30, as 202401311830, as "
            "2024-Q1, as years, as 1, 2, 3 or as Unix time. Format a spreadsheet's day "
            "numbers as dates, or choose another column with --time."
        )
    if len(rest) > len(_TIME_OF_DAY_PARTS):
        raise InputError(f"--time names too many columns: {listed(names)}.")
    for values, (unit, size, most) in zip(rest, _TIME_OF_DAY_PARTS, strict=False):
        if unit == "hours" and (clock := _time_of_day(table, values.name)) is not None:
            micros = clock
        else:
            micros = _component(table, values, unit, most) * size
        moments = stamps.cast(pl.Datetime("us")) if stamps.dtype == pl.Date else stamps
        stamps = moments + micros.cast(pl.Duration("us"))
    return stamps


def _are_months(years: pl.Series) -> bool:
    """Whether decimal years are each the start of a month, as 1991.5 is of July."""
    return ((12 * years - (12 * years).round()).abs() < 0.07).all()


def _time_of_day(table: Table, name: str) -> pl.Series | None:
    """Microseconds since midnight, from 18:30, 18.30.00, 18h30, 1830 or 183000."""
    values = table.frame[name]
    if values.dtype == pl.Time:
        return values.to_physical() // 1000
    if not values.count():
        return None
    # The reader takes 18.30 for a number, so only its cell shows the two digits.
    text = table.raw[name] if table.raw[name].dtype == pl.String else values.cast(pl.String)
    if not values.dtype.is_float() and (digits := values.cast(pl.Int64, strict=False)).count():
        if not (digits >= 100).any():  # Whole hours.
            return None
        text = digits.cast(pl.String).str.zfill(6 if (digits > 2400).any() else 4)
        text = text.str.replace_all(r"(\d\d)", "${1}.").str.strip_suffix(".")
    elif values.dtype.is_float() and (values * 2 % 1 == 0).all() and (values % 1 > 0).any():
        return None  # 18.50 is more likely half past.
    text = text.str.strip_chars().str.replace(r"h$", "h00").str.replace_all(r"[.h](\d)", ":${1}")
    # Meter readings often end their day at 24:00.
    times = parse_times(text.str.replace("^24", "00")).to_physical() // 1000
    micros = times + text.str.starts_with("24").cast(pl.Int64) * DAY
    return micros if micros.count() >= 0.95 * values.count() else None


def _months(table: Table, values: pl.Series) -> pl.Series:
    """Month numbers, from numbers, names or quarters. A quarter gives its first month."""
    if _QUARTER_NAME.search(values.name):
        digits = values.cast(pl.String).str.strip_chars_start("Qq")
        numbers = digits.cast(pl.Float64, strict=False)
        quarters = numbers if numbers.count() == values.count() else values
        return 3 * _component(table, quarters, "quarters", 4) - 2
    if values.dtype == pl.String:
        names = values.str.to_lowercase().str.head(3)
        if names.is_in(_MONTH_NAMES).all():
            return names.replace_strict(_MONTH_NAMES, range(1, 13), return_dtype=pl.Int64)
    return _component(table, values, "months", 12)


def _component(table: Table, values: pl.Series, unit: str, most: int) -> pl.Series:
    if values.dtype.is_numeric() and (values.is_between(0, most) & (values % 1 == 0)).all():
        return values.cast(pl.Int64)
    raise InputError(
        f"{table.name}: --time takes {values.name!r} for {unit}, but it holds more than whole "
        f"numbers up to {most}. Give a date, or a year, month and day, and then the hour."
    )


def _decode(values: pl.Series, unix: bool) -> pl.Series | None:
    return _from_periods(values) if values.dtype == pl.String else _from_number(values, unix)


def _from_number(values: pl.Series, unix: bool) -> pl.Series | None:
    """202401, 20240131, 202401311830 and the like; or seconds or finer units since 1970."""
    if not values.dtype.is_numeric() or not len(known := values.drop_nulls()):
        return None
    if values.dtype.is_integer() and str(known[0])[:2] in ("18", "19", "20"):
        distinct = known.unique()  # Many series share few times.
        text = distinct.cast(pl.String).str.replace(r"^(\d{4})(\d\d)$", "${1}-${2}")
        parsed = ParsedDates.of(expand_compact_dates(text)).values("ymd")
        moments = values.replace_strict(distinct, parsed, default=None, return_dtype=parsed.dtype)
        if moments.count() >= 0.95 * len(known):
            return moments
    for micros in (SECOND, 1000, 1, 0.001) if unix else ():
        scaled = values.cast(pl.Float64) * micros
        if scaled.is_between(3e8 * SECOND, 5e9 * SECOND).all():
            return scaled.round().cast(pl.Int64).cast(pl.Datetime("us", "UTC"))
    return None


def _from_periods(values: pl.Series) -> pl.Series | None:
    """The first days of quarters, months and ISO weeks: 2024-Q1, Q1 2024, 2024M01, 2024-W05."""
    year, number = pl.col("year"), pl.col("number").cast(int, strict=False)
    spelled = {
        "q": (pl.format("{}-{}-1", year, 3 * number - 2), "%Y-%m-%d"),
        "m": (pl.format("{}-{}-1", year, number), "%Y-%m-%d"),
        "w": (pl.format("{}-{}-1", year, number), "%G-%V-%u"),
    }
    firsts = pl.coalesce(
        pl.when(pl.col("unit") == unit).then(day.str.to_date(form, strict=False))
        for unit, (day, form) in spelled.items()
    )
    lower = values.str.to_lowercase()
    for pattern in _PERIODS:
        days = lower.str.extract_groups(pattern).struct.unnest().select(firsts).to_series()
        if days.count() > values.count() / 2:
            return days
    return None


def localize(stamps: pl.Series, zone: str | None, series: pl.Series, source: str) -> pl.Series:
    """Put timestamps in a time zone. The rows must run forwards in time."""
    if stamps.dtype == pl.Date:
        return stamps
    stamps = stamps.dt.cast_time_unit("us")
    if zone is None:
        return stamps.dt.replace_time_zone(None)
    if getattr(stamps.dtype, "time_zone", None):
        return stamps.dt.convert_time_zone(zone)
    # When clocks go back an hour comes twice, and only the order of the rows tells which is which.
    wall = pl.col("wall")
    is_new = wall == wall.cum_max().over("series")
    is_first = (is_new & wall.is_first_distinct().over("series")).fill_null(True)
    which = pl.when(is_first).then(pl.lit("earliest")).otherwise(pl.lit("latest"))
    zoned = pl.DataFrame({"wall": stamps, "series": series}).select(
        wall.dt.replace_time_zone(zone, ambiguous=which, non_existent="null")
    )["wall"]
    if skipped := zoned.null_count() - stamps.null_count():
        template = "{source}: {count:#row} fell in the hour that clocks in {zone} skip in spring."
        notify(template, source=source, count=skipped, zone=zone)
    return zoned
