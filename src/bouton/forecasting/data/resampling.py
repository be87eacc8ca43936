"""Resample a table's rows to one for each time step, and report the gaps that remain."""

import math

import numpy as np
import polars as pl

from bouton.core.arrays import Bools, Ints
from bouton.core.errors import InputError
from bouton.core.notices import notify
from bouton.forecasting.data.durations import DAY, HOUR
from bouton.forecasting.data.frequency import Frequency
from bouton.forecasting.data.time_index import TimeIndex
from bouton.forecasting.data.time_series import TimeSeries


def resample(
    frame: pl.DataFrame, index: TimeIndex, frequency: Frequency, how: str, source: str
) -> TimeSeries:
    """The first column is the target, and is aggregated `how`. The others keep their last value."""
    frame = pl.DataFrame(_finite(values).gather(index.rows) for values in frame)
    target, steps = frame.columns[0], frequency.to_steps(index.stamps)
    starts = np.flatnonzero(np.append(True, (np.diff(steps) != 0) | (np.diff(index.series) != 0)))
    sizes, series = np.diff(starts, append=len(steps)), index.series[starts]
    if crowded := int(np.sum(sizes > 1)):
        frame = _aggregate(frame, sizes, how)
        notify(
            "{source}: where a step has several observations ({count:#step}), the {how} of "
            "{target!r} counts. --combine chooses that.",
            source=source,
            count=crowded,
            how=how,
            target=target,
        )
    if how != "last" and len(partial := np.flatnonzero(_is_partial(sizes, series))):
        frame = frame.with_columns(frame[target].clone().scatter(partial, None))
        notify(
            "{source}: left out {count:#step} at the start or end, with too few observations for "
            "a {how}.",
            source=source,
            count=len(partial),
            how=how,
        )
    data = TimeSeries(source, frequency, frame, target, steps[starts], series, index.labels)
    if not len(data.observed):
        raise InputError(f"No row of {source} has a time and a value of {target!r}.")
    _report_gaps(data)
    return data


def _finite(values: pl.Series) -> pl.Series:
    if not values.dtype.is_float() or math.isfinite(values.sum()):
        return values
    return values.set(~values.is_finite().fill_null(True), None)


def _aggregate(frame: pl.DataFrame, sizes: Ints, how: str) -> pl.DataFrame:
    target, *others = (pl.nth(place).drop_nulls() for place in range(frame.width))
    # A name that no column has.
    key = pl.Series("".join(frame.columns) + "step", np.arange(len(sizes)).repeat(sizes))
    aggregated = pl.when(target.len() > 0).then(getattr(target, how)())
    groups = frame.group_by(key, maintain_order=True)
    return groups.agg(aggregated, *(other.last() for other in others)).drop(key.name)


def _is_partial(sizes: Ints, series: Ints) -> Bools:
    """Which first and last steps have fewer rows than any other, as a day cut off at noon does."""
    is_end = (np.diff(series, append=-1) != 0) | (np.diff(series, prepend=-1) != 0)
    return np.asarray(is_end & (sizes < (0 if is_end.all() else sizes[~is_end].min())))


def _report_gaps(data: TimeSeries) -> None:
    frequency, zone, steps = data.frequency, data.frequency.zone, data.steps[data.observed]
    gaps = np.where(np.diff(data.series[data.observed]) == 0, np.diff(steps) - 1, 0)
    if gaps.any():
        notify(
            "{source}: {target!r} is missing for {count:#step} in {gaps:#gap}, the longest of "
            "{longest:,} after {time}. They stay empty, and shift no lag.",
            source=data.name,
            target=data.target,
            count=int(gaps.sum()),
            gaps=np.count_nonzero(gaps),
            longest=int(gaps.max()),
            time=frequency.format_step(steps[gaps.argmax()]),
        )
    lost_hours = steps[:-1][gaps * frequency.step.length == HOUR] + 1
    if not zone and _may_start_daylight_saving(frequency.to_times(lost_hours)):
        template = "{source} lacks an hour where clocks go forward. If they did, give --zone."
        notify(template, source=data.name)
    is_subdaily = zone not in (None, "UTC") and frequency.step.length < DAY
    if is_subdaily and frequency.to_times(steps).dt.dst_offset().n_unique() > 1:
        rule = "follow the local clock" if frequency.is_wall_clock else "keep their length"
        template = "{source}: the clocks of {zone} change in this period. Steps {rule}."
        notify(template, source=data.name, zone=zone, rule=rule)


def _may_start_daylight_saving(times: pl.Series) -> bool:
    """Whether any is early on a Sunday in spring, in either hemisphere."""
    if times.is_empty() or times.dtype == pl.Date:
        return False
    is_sunday_night = (times.dt.weekday() == 7) & times.dt.hour().is_between(1, 3)
    return (is_sunday_night & times.dt.month().is_in([3, 9, 10])).any()
