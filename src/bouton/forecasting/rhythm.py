"""Work out a log's clock from its stamps."""

from dataclasses import replace

import numpy as np
import polars as pl

from bouton.core.arrays import Ints
from bouton.core.errors import InputError
from bouton.ensemble.folds import distinct
from bouton.forecasting.clock import MONDAY, Clock, micros_of, month_starts, months_of
from bouton.forecasting.durations import DAY, HOUR, MINUTE, MONTH, SECOND, WEEK, Duration

_ROUND_STEPS = np.array(
    [
        *(count * 1000 for count in (1, 2, 5, 10, 20, 50, 100, 200, 250, 500)),
        *(count * unit for unit in (SECOND, MINUTE) for count in (1, 2, 3, 5, 10, 15, 20, 30)),
        *(count * HOUR for count in (1, 2, 3, 4, 6, 8, 12)),
        *(count * DAY for count in (1, 2, 3, 7, 14)),
    ]
)
# How many weeks or days must lack a weekday or an hour before it counts as closed.
_WEEKS_TO_TELL, _DAYS_TO_TELL = 3, 7


def find_clock(stamps: pl.Series, series: Ints, step: Duration | None, source: str) -> Clock:
    """From stamps that are sorted within each series. `step` is the user's, if one was given."""
    gaps = np.diff(micros_of(stamps, on_the_wall=False))[np.diff(series) == 0]
    if not len(gaps := gaps[gaps > 0]):
        raise InputError(f"{source} has only one time, so there is nothing to forecast from.")
    usual = _usual_step(gaps)
    step = step or usual
    if step.length < 0.9 * usual.length and np.mean(gaps < 1.1 * step.length) < 0.1:
        raise InputError(f"{source} has a reading every {usual}, so --step cannot be {step}.")
    clock = Clock(
        step, zone=getattr(stamps.dtype, "time_zone", None), dates=stamps.dtype == pl.Date
    )
    wall = micros_of(stamps, on_the_wall=True)
    is_coarser = step.length > 1.5 * usual.length
    if step.months:
        return _monthly(clock, wall, is_coarser)

    def phased(clock: Clock) -> Clock:
        micros = micros_of(stamps, clock.on_the_wall)
        if not is_coarser:
            return replace(clock, phase=_phase(micros, series, step.micros))
        # A step ends with the last reading of its round hour, day or week.
        local = int(wall[-1] - micros[-1])
        last = _phase(micros + local, series, usual.micros) - usual.micros
        return replace(clock, phase=(MONDAY + last - local) % step.micros)

    if DAY % step.micros == 0 and step.micros >= MINUTE:
        # Any `days` make a clock go by the wall.
        opening = _with_closed_times(phased(replace(clock, days=(0,))), wall)
        if opening.days or opening.hours:
            return opening
    return phased(clock)


def _commonest(values: Ints) -> tuple[int, float]:
    kinds, counts = np.unique_counts(values)
    return int(kinds[counts.argmax()]), float(counts.max() / len(values))


def _usual_step(gaps: Ints) -> Duration:
    (commonest, share), middle = _commonest(gaps), float(np.median(gaps))
    if middle >= 26 * DAY and not (share > 0.8 and commonest % WEEK == 0):
        return Duration(months=_commonest(np.maximum(np.round(gaps / MONTH), 1).astype(int))[0])
    is_regular = share >= 0.2 and np.mean(gaps % commonest == 0) > 0.7
    if is_regular and commonest >= 1000:
        return Duration(commonest)
    return Duration(int(_ROUND_STEPS[np.abs(np.log(_ROUND_STEPS / middle)).argmin()]))


def _phase(micros: Ints, series: Ints, step: int) -> int:
    """Where in a step most readings fall, or a little later if a step's own may come late."""
    usual, share = _commonest(micros % step)
    # Each reading's distance from the nearest usual time.
    numbers, offsets = np.divmod(micros - usual + step // 2, step)
    offsets -= step // 2
    if share < 0.2 and np.mean(np.abs(offsets) < step / 4) < 0.8:
        return 0  # Readings at any time: steps end at round ones.
    late = (offsets > 0) & (offsets <= step / 4)
    follows = np.append(False, (np.diff(numbers) == 0) & (np.diff(series) == 0))
    # A late reading that follows one on time is an extra report, and belongs to the next step.
    alone = late & ~follows
    if alone.sum() > late.sum() / 2:
        return (usual + int(offsets[alone].max())) % step
    return usual


def _monthly(clock: Clock, wall: Ints, is_coarser: bool) -> Clock:
    months = months_of(wall)
    latest = int((wall - month_starts(months)).max())
    if is_coarser or latest >= 28 * DAY:  # The end of the month, however long it is.
        latest = 30 * DAY + int((wall % DAY).max())
    month = -1 if is_coarser else _commonest(months % clock.step.months)[0]
    return replace(clock, phase=latest, month=month % clock.step.months)


def _with_closed_times(clock: Clock, wall: Ints) -> Clock:
    step = clock.step.micros
    daily = DAY // step
    days, hours = np.divmod(distinct(-((clock.phase + MONDAY - wall) // step)), daily)
    return replace(
        clock,
        days=_open_places(np.unique(days) % 7, 7, _WEEKS_TO_TELL),
        hours=_open_places(hours, daily, _DAYS_TO_TELL),
    )


def _open_places(places: Ints, size: int, enough: int) -> tuple[int, ...]:
    """Those that have readings as a rule, or nothing if that is all of them or too soon to tell."""
    counts = np.bincount(places, minlength=size)
    is_open = counts > 0.03 * counts.max()
    if is_open.all() or np.median(counts[is_open]) < enough:
        return ()
    return tuple(np.flatnonzero(is_open).tolist())
