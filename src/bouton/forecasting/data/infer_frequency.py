"""Infer a time series' frequency from timestamps that may be irregular or have gaps."""

from dataclasses import replace

import numpy as np
import polars as pl

from bouton.core.arrays import Ints
from bouton.core.errors import InputError
from bouton.forecasting.data.durations import DAY, HOUR, MINUTE, MONTH, SECOND, WEEK, Duration
from bouton.forecasting.data.frequency import (
    MONDAY,
    Anchors,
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
# A weekday without transactions is closed if chance would leave it so more rarely than this.
_BY_CHANCE = 1e-4
_MOST_STEPS_IN_MONTH = 4


def native_frequency(stamps: pl.Series, series: Ints, source: str) -> Frequency:
    """That of the observations themselves. The timestamps are sorted within each series."""
    gaps = _gaps(stamps, series)
    if not len(gaps):
        raise InputError(f"{source} has only one time, so there is nothing to forecast from.")
    return _days_of_month(stamps, series, gaps) or _anchored(stamps, series, _native_step(gaps))


def frequency_of_readings(
    stamps: pl.Series, series: Ints, native: Frequency, step: Duration, source: str
) -> Frequency:
    """With the user's step."""
    if step.length < 0.9 * native.spacing:
        if np.mean(_gaps(stamps, series) < 1.1 * step.length) < 0.1:
            raise too_fine(step, native, source)
    elif step.length > 1.5 * native.spacing:
        if step.length >= DAY:
            return calendar_frequency(stamps, step)
        return _anchored(stamps, series, step, native.spacing)
    return _anchored(stamps, series, step)


def too_fine(step: Duration, native: Frequency, source: str) -> InputError:
    every = f"every {native.step}" + f" in {len(native.in_month)} parts" * bool(native.in_month)
    return InputError(f"{source} has an observation {every}, so --step cannot be {step}.")


def calendar_frequency(stamps: pl.Series, step: Duration, is_sparse: bool = False) -> Frequency:
    """Hours of the clock, days from midnight, weeks from Monday, and years from January."""
    wall = epoch_micros(stamps, wall_clock=True)
    dates = step.micros % DAY == 0
    frequency = Frequency(step, zone=_zone(stamps), dates=dates, is_calendar=True)
    if step.months:
        return replace(frequency, phase=31 * DAY - 1, month=step.months - 1)
    frequency = replace(frequency, phase=(MONDAY - 1) % step.micros)
    if (frequency := with_opening_times(frequency, wall, is_sparse)).is_wall_clock:
        return frequency
    utc_offset = int(wall[-1] - epoch_micros(stamps[-1:])[0])
    return replace(frequency, phase=(frequency.phase - utc_offset) % step.micros)


def own_anchors(frequency: Frequency, stamps: pl.Series, series: Ints) -> Anchors | None:
    """Where each series' steps end, such as on its own weekday. None if all keep the frequency's.

    Each anchor is the one nearest to the frequency's, so equal steps are about the same time.
    """
    if frequency.is_calendar or frequency.in_month:
        return None
    micros = epoch_micros(stamps, frequency.is_wall_clock)
    is_off = frequency.ends(frequency.to_steps(stamps)) != micros
    sizes = np.bincount(series)
    if not len(others := np.flatnonzero(np.bincount(series, is_off) > sizes / 2)):
        return None
    phases, months = np.full(len(sizes), frequency.phase), np.full(len(sizes), frequency.month)
    step, ends = frequency.step, np.cumsum(sizes)
    for code in others:
        rows = slice(ends[code] - sizes[code], ends[code])
        if step.months:
            phases[code], month = _place_in_months(micros[rows], step.months)
            months[code] = _nearest(month, frequency.month, step.months)
        elif (phase := _phase(micros[rows], series[rows], step.micros)) is not None:
            # A daily series stays on its own date.
            is_daily = step.micros == DAY
            phases[code] = phase if is_daily else _nearest(phase, frequency.phase, step.micros)
    return Anchors(phases, months)


def _nearest(remainder: int, to: int, period: int) -> int:
    return to + (remainder - to + period // 2) % period - period // 2


def _zone(stamps: pl.Series) -> str | None:
    return getattr(stamps.dtype, "time_zone", None)


def _gaps(stamps: pl.Series, series: Ints) -> Ints:
    gaps = np.diff(epoch_micros(stamps))[np.diff(series) == 0]
    return np.asarray(gaps[gaps > 0])


def _anchored(stamps: pl.Series, series: Ints, step: Duration, finer: int = 0) -> Frequency:
    """Steps that end when the observations come. `finer` is their spacing, if a step has many."""
    wall = epoch_micros(stamps, wall_clock=True)
    frequency = Frequency(step, zone=_zone(stamps), dates=stamps.dtype == pl.Date)
    if step.months:
        phase, month = _place_in_months(wall, step.months)
        return replace(frequency, phase=phase, month=month)
    if step.micros >= DAY and _phase(wall, series, step.micros) is None:
        return calendar_frequency(stamps, step)

    def anchored(micros: Ints) -> Frequency:
        if not finer:
            return replace(frequency, phase=_phase(micros, series, step.micros) or 0)
        # A step ends with the last observation of its round hour.
        utc_offset = int(wall[-1] - micros[-1])
        last = (_phase(micros + utc_offset, series, finer) or 0) - finer
        return replace(frequency, phase=(MONDAY + last - utc_offset) % step.micros)

    if (frequency := with_opening_times(anchored(wall), wall)).is_wall_clock:
        return frequency
    return anchored(epoch_micros(stamps))


def _days_of_month(stamps: pl.Series, series: Ints, gaps: Ints) -> Frequency | None:
    """A few fixed days of each month: the 15th and the last, or the 1st, 11th and 21st."""
    count = round(MONTH / float(np.median(gaps)))
    if not 2 <= count <= _MOST_STEPS_IN_MONTH or np.mean(gaps % WEEK == 0) > 0.8:
        return None
    wall = epoch_micros(stamps, wall_clock=True)
    offsets = wall - month_starts(epoch_months(wall))
    days = np.minimum(offsets // DAY, 27)  # A month's last days are one.
    counts = np.bincount(days, minlength=28)
    usual = np.sort(np.argsort(counts)[-count:])
    if counts[usual].min() < 3 or counts[usual].sum() < 0.6 * len(days):
        return None
    phases = tuple(int(offsets[days == day].max()) for day in usual)
    dates = stamps.dtype == pl.Date
    frequency = Frequency(Duration(months=1), zone=_zone(stamps), dates=dates, in_month=phases)
    moves = np.diff(frequency.to_steps(stamps))[(np.diff(series) == 0) & (np.diff(wall) > 0)]
    return frequency if np.mean(moves == 0) < 0.05 else None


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


def _phase(micros: Ints, series: Ints, step: int) -> int | None:
    """Where in a step most observations fall, or a little later if they often come late.

    None if they come at any time.
    """
    mode, share = _mode(micros % step)
    steps, jitter = np.divmod(micros - mode + step // 2, step)
    jitter -= step // 2
    if share < 0.2 and np.mean(np.abs(jitter) < step / 4) < 0.8:
        return None
    is_late = (jitter > 0) & (jitter <= step / 4)
    # A late observation that follows a punctual one is an extra, and belongs to the next step.
    is_extra = np.append(False, (np.diff(steps) == 0) & (np.diff(series) == 0))
    if (is_delayed := is_late & ~is_extra).sum() > is_late.sum() / 2:
        return (mode + int(jitter[is_delayed].max())) % step
    return mode


def _place_in_months(wall: Ints, length: int) -> tuple[int, int]:
    """The phase and the month of steps that are `length` months long."""
    months = epoch_months(wall)
    latest = int((wall - month_starts(months)).max())
    if np.mean(wall >= month_starts(months + 1) - DAY) > 0.6:  # The end, however long a month is.
        latest = 30 * DAY + int((wall % DAY).max())
    return latest, _mode(months % length)[0]


def with_opening_times(frequency: Frequency, wall: Ints, is_sparse: bool = False) -> Frequency:
    """Without the weekdays and hours that are closed. `is_sparse` where open ones may be empty."""
    step = frequency.step.micros
    if step < MINUTE or DAY % step:
        return frequency
    # With the counts NumPy sorts. Without them it hashes, which is far slower on long series.
    steps = np.unique_counts(-((frequency.phase + MONDAY - wall) // step)).values
    days, hours = np.divmod(steps, DAY // step)
    days = np.unique(days)
    weeks = (np.ptp(days) + 1) / 7
    return replace(
        frequency,
        days=_open_slots(days % 7, 7, _MIN_WEEKS, weeks if is_sparse else None),
        hours=_open_slots(hours, DAY // step, _MIN_DAYS, len(days) if is_sparse else None),
    )


def _open_slots(slots: Ints, size: int, min_count: int, chances: float | None) -> tuple[int, ...]:
    """The weekdays or hours that have observations. Empty if all do, or it is too soon to tell.

    For transactions, `chances` is how often each slot came round. A single one there opens it.
    """
    counts = np.bincount(slots, minlength=size)
    is_open = counts > (0 if chances else 0.03 * counts.max())
    usual = np.median(counts[is_open])
    may_be_chance = chances and max(1 - usual / chances, 0) ** chances > _BY_CHANCE
    if is_open.all() or usual < min_count or may_be_chance:
        return ()
    return tuple(np.flatnonzero(is_open).tolist())
