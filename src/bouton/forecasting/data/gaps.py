"""Tell the user of a time series' gaps, and of the hours that daylight saving adds or takes."""

import numpy as np
import polars as pl

from bouton.core.arrays import Ints
from bouton.core.notices import notify, warn
from bouton.forecasting.data.durations import DAY, HOUR
from bouton.forecasting.data.time_series import TimeSeries

# A gap is long at this many times the fifth longest, which stands for nights and weekends.
_LONG_GAP = 4
# Missing readings mislead no model, so a gap in them must also be this share of the log.
_LONG_SHARE = 0.1


def long_gaps(data: TimeSeries, fills_zeros: bool) -> tuple[Ints, Ints]:
    """The first and last steps of the unusual stretches in which no series has a value."""
    steps = np.unique_counts(data.steps[data.observed]).values
    if len(moves := np.diff(steps)) < 5:
        return steps[:0], steps[:0]
    recurring = np.sort(moves)[max(len(moves) - 5, len(moves) // 2)]
    is_long = moves >= max(_LONG_GAP * recurring, 0 if fills_zeros else _LONG_SHARE * moves.sum())
    return steps[:-1][is_long] + 1, steps[1:][is_long] - 1


def warn_of_gaps(data: TimeSeries, firsts: Ints, lasts: Ints, fills_zeros: bool) -> None:
    if not len(firsts):
        return
    longest, cure = np.argmax(lasts - firsts), "Check that no part of the data is lost."
    if fills_zeros:
        cure = "They count as 0. If the data is lost there, --gaps short leaves them out."
    warn(
        "{source} has nothing at all for {length:#step}, from {start} to {end}{more}. " + cure,
        source=data.name,
        length=int(lasts[longest] - firsts[longest]) + 1,
        start=data.frequency.format_step(firsts[longest]),
        end=data.frequency.format_step(lasts[longest]),
        more=f", the longest of {len(firsts)} such gaps" * (len(firsts) > 1),
    )


def report_gaps(data: TimeSeries, may_be_zero: bool) -> None:
    frequency, zone, steps = data.frequency, data.frequency.zone, data.steps[data.observed]
    gaps = np.where(np.diff(data.series[data.observed]) == 0, np.diff(steps) - 1, 0)
    if gaps.any():
        notify(
            "{source}: {target!r} is missing for {count:#step} in {gaps:#gap}, the longest of "
            "{longest:,} after {time}. They stay empty, and shift no lag."
            + " If they mean 0, give --gaps zero."
            * may_be_zero,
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
