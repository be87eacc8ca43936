"""Dates in the graph. A time zone's clock is a table there, so callers send only the instant."""

import numpy as np
import polars as pl

from bouton.core.arrays import Floats
from bouton.export.graph import Value
from bouton.export.steps import interval
from bouton.preprocessing.encoders.base import Column
from bouton.preprocessing.encoders.learning import DAY

# The offsets at these two moments also serve before and after them.
_FIRST, _LAST = (np.datetime64(year, "s").astype(float) for year in ("1900", "2100"))
# Half a microsecond, in milliseconds: more than a 64-bit count of seconds since 1970 is off by.
_SLACK = 5e-4


def whole_milliseconds(seconds: Value) -> Value:
    """A model sees no finer part of a date."""
    return (seconds * 1000 + _SLACK).apply("Floor") / 1000


def moments(seconds: Floats, zone: str | None) -> pl.Series:
    """Seconds since 1970 as dates, which are instants if the column had a zone."""
    milliseconds = pl.Series(np.floor(seconds * 1000 + _SLACK), nan_to_null=True)
    naive = milliseconds.cast(pl.Int64).cast(pl.Datetime("ms"))
    return naive.dt.replace_time_zone("UTC") if zone else naive


def offsets(column: Column, seconds: Floats) -> Floats:
    """How far the column's clock is ahead of UTC at these instants."""
    return np.round(column.cells(moments(seconds, column.zone)) - seconds)


def on_the_clock(seconds: Value, column: Column) -> Value:
    days = np.arange(_FIRST, _LAST, DAY)
    before = days[:-1][np.diff(offsets(column, days)) != 0]
    after, old = before + DAY, offsets(column, before)
    while (after - before > 1).any():
        middle = np.floor((before + after) / 2)
        has_changed = offsets(column, middle) != old
        before, after = np.where(has_changed, before, middle), np.where(has_changed, middle, after)
    changes, graph = np.append(_FIRST, after), seconds.graph
    era = interval(seconds, graph.constant(changes), np.array(0), np.array(len(changes)))
    return seconds + graph.constant(offsets(column, changes)).take(era)
