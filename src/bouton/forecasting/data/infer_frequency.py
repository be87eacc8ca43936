"""Infer a time series' frequency from timestamps that may be irregular or have gaps."""

from dataclasses import replace

import numpy as np
import polars as pl

from bouton.core.arrays import Ints
from bouton.core.errors import InputError
from bouton.forecasting.data.durations import DAY, HOUR, MINUTE, MONTH, SECOND, WEEK, Duration
from bouton.forecasting.data.frequency import (
    MONDAY,
    Frequency,
    epoch_micros,
    epoch_months,
    month_starts,
)

_ROUND_STEPS = np.array(
    [
        *(count * 1000 for count in (1, 2, 5, 10, 20, 50, 100, 200, 250, 500)),
        *(count * unit for unit in (SECOND, MINUTE) for count in (1, 2, 3, 5, 10, 15, 20, 30)),
        *(count * HOUR for count in (1, 2, 3, 4, 6, 8, 12)),
        *(count * DAY for count in (1, 2, 3, 7, 14)),
    ]
)
# How many weeks or days must lack a weekday or an hour before it counts as closed.
_MIN_WEEKS, _MIN_DAYS = 3, 7


def infer_frequency(
    stamps: pl.Series, series: Ints, step: Duration | None, source: str
) -> Frequency:
    """From timestamps that are sorted within each series. `step` is the user's, if any."""
    gaps = np.diff(epoch_micros(stamps))[np.diff(series) == 0]
    if not len(gaps := gaps[gaps > 0]):
        raise InputError(f"{source} has only one time, so there is nothing to forecast from.")
    native = _native_step(gaps)
    step = step or native
    if step.length < 0.9 * native.length and np.mean(gaps < 1.1 * step.length) < 0.1:
        raise InputError(f"{source} has an observation every {native}, so --step cannot be {step}.")
    zone, wall = getattr(stamps.dtype, "time_zone", None), epoch_micros(stamps, wall_clock=True)
    frequency = Frequency(step, zone=zone, dates=stamps.dtype == pl.Date)
    is_downsampled = step.length > 1.5 * native.length
    if step.months:
        return _anchored_monthly(frequency, wall, is_downsampled)

    def anchored(micros: Ints) -> Frequency:
        if not is_downsampled:
            return replace(frequency, phase=_phase(micros, series, step.micros))
        # A step ends with the last observation of its round hour, day or week.
        utc_offset = int(wall[-1] - micros[-1])
        last = _phase(micros + utc_offset, series, native.micros) - native.micros
        return replace(frequency, phase=(MONDAY + last - utc_offset) % step.micros)

    if DAY % step.micros == 0 and step.micros >= MINUTE:
        business = _with_opening_times(anchored(wall), wall)
        if business.days or business.hours:
            return business
    return anchored(epoch_micros(stamps, frequency.is_wall_clock))


def _mode(values: Ints) -> tuple[int, float]:
    """The commonest value, and its share."""
    distinct, counts = np.unique_counts(values)
    return int(distinct[counts.argmax()]), float(counts.max() / len(values))


def _native_step(gaps: Ints) -> Duration:
    """The commonest gap where the gaps are regular, or else a round step near their median."""
    (mode, share), median = _mode(gaps), float(np.median(gaps))
    if median >= 26 * DAY and not (share > 0.8 and mode % WEEK == 0):
        return Duration(months=_mode(np.maximum(np.round(gaps / MONTH), 1).astype(int))[0])
    is_regular = share >= 0.2 and np.mean(gaps % mode == 0) > 0.7
    if is_regular and mode >= 1000:
        return Duration(mode)
    return Duration(int(_ROUND_STEPS[np.abs(np.log(_ROUND_STEPS / median)).argmin()]))


def _phase(micros: Ints, series: Ints, step: int) -> int:
    """Where in a step most observations fall, or a little later if they often come late."""
    mode, share = _mode(micros % step)
    steps, jitter = np.divmod(micros - mode + step // 2, step)
    jitter -= step // 2
    if share < 0.2 and np.mean(np.abs(jitter) < step / 4) < 0.8:
        return 0  # Observations come at any time, so steps end at round times.
    is_late = (jitter > 0) & (jitter <= step / 4)
    # A late observation that follows a punctual one is an extra, and belongs to the next step.
    is_extra = np.append(False, (np.diff(steps) == 0) & (np.diff(series) == 0))
    if (is_delayed := is_late & ~is_extra).sum() > is_late.sum() / 2:
        return (mode + int(jitter[is_delayed].max())) % step
    return mode


def _anchored_monthly(frequency: Frequency, wall: Ints, is_downsampled: bool) -> Frequency:
    months = epoch_months(wall)
    latest = int((wall - month_starts(months)).max())
    if is_downsampled or latest >= 28 * DAY:  # The end of the month, however long it is.
        latest = 30 * DAY + int((wall % DAY).max())
    month = -1 if is_downsampled else _mode(months % frequency.step.months)[0]
    return replace(frequency, phase=latest, month=month % frequency.step.months)


def _with_opening_times(frequency: Frequency, wall: Ints) -> Frequency:
    step = frequency.step.micros
    # With the counts NumPy sorts. Without them it hashes, which is far slower on long series.
    steps = np.unique_counts(-((frequency.phase + MONDAY - wall) // step)).values
    days, hours = np.divmod(steps, DAY // step)
    return replace(
        frequency,
        days=_open_slots(np.unique(days) % 7, 7, _MIN_WEEKS),
        hours=_open_slots(hours, DAY // step, _MIN_DAYS),
    )


def _open_slots(slots: Ints, size: int, min_count: int) -> tuple[int, ...]:
    """The weekdays or hours that have observations. Empty if all do, or it is too soon to tell."""
    counts = np.bincount(slots, minlength=size)
    is_open = counts > 0.03 * counts.max()
    if is_open.all() or np.median(counts[is_open]) < min_count:
        return ()
    return tuple(np.flatnonzero(is_open).tolist())
