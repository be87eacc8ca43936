"""Parse times of day, with their UTC offsets, and durations."""

import polars as pl

CLOCK = (
    r"(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?"
    r" ?(?<half>[ap]\.?m\.?)?"
)
ZONE = r" ?(?<zone>z|utc|gmt)?(?:(?<sign>[+-])(?<zone_hour>\d\d):?(?<zone_minute>\d\d)?)?"
_DURATION = (
    r"^(?:(?<d>-?[0-9]{1,6}) days?,? \+?)?"
    r"(?<sign>-?)(?<h>[0-9]{1,6}):(?<m>[0-5][0-9]):(?<s>[0-5][0-9](?:\.[0-9]+)?)$"
)


def parse_times(text: pl.Series) -> pl.Series:
    parts = text.str.to_lowercase().str.extract_groups(f"^{CLOCK}$").struct.unnest()
    return _nanoseconds(parts).cast(pl.Time)


def parse_durations(text: pl.Series) -> pl.Series:
    """Seconds, from 32:30:00, or 1 days 08:30:00 as pandas and Python write it."""
    parts = text.str.extract_groups(_DURATION).struct.unnest()
    days, hours, minutes, seconds = (parts[name].cast(pl.Float64) for name in "dhms")
    clock = ((hours * 60 + minutes) * 60 + seconds) * (parts["sign"] + "1").cast(pl.Float64)
    return days.fill_null(0.0) * 86_400 + clock


def utc_microseconds(parts: pl.DataFrame) -> pl.Series:
    """To add to the day's midnight, from the parts of CLOCK and ZONE."""
    # Meter readings often end their day at 24:00.
    clock = (_nanoseconds(parts, last_hour=24) // 1000).set(parts["hour"].is_null(), 0)
    if not parts["sign"].count():
        return clock
    minutes = _number(parts["zone_hour"]) * 60 + _number(parts["zone_minute"]).fill_null(0)
    offset = (minutes * _number(parts["sign"] + "1")).fill_null(0)
    return clock - offset * 60_000_000


def _nanoseconds(parts: pl.DataFrame, last_hour: int = 23) -> pl.Series:
    """Since midnight, from the parts of CLOCK. Null if there is no such time."""
    hour, minute = _number(parts["hour"]), _number(parts["minute"])
    second = _number(parts["second"]).fill_null(0)
    hours, half, fraction = hour, parts["half"], parts["fraction"]
    if half.count():
        hours = (hour % 12 + half.str.starts_with("p").cast(pl.Int64) * 12).fill_null(hour)
    total = ((hours * 60 + minute) * 60 + second) * 10**9
    if fraction.count():
        total += _number(fraction.str.head(9).str.pad_end(9, "0")).fill_null(0)
    return total.set(((hour > last_hour) | (minute > 59) | (second > 59)).fill_null(True), None)


def _number(part: pl.Series) -> pl.Series:
    return part.cast(pl.Int64, strict=False)
