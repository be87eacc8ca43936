"""The frequency of a time series. It numbers the time steps, so that a lag is a subtraction.

Steps are closed on the right: an observation belongs to the first step that ends at or after it.
A step of the calendar ends with its last microsecond.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Ints
from bouton.core.errors import InputError, counted
from bouton.core.json_record import JsonRecord
from bouton.forecasting.data.durations import DAY, HOUR, MINUTE, WEEK, Duration

MONDAY = 4 * DAY  # The first after the Unix epoch.
NO_UNIT = Duration()  # Of numbered steps whose length is unknown.
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def epoch_micros(stamps: pl.Series, wall_clock: bool = False) -> Ints:
    """Microseconds since 1970, in UTC or by the local wall clock."""
    if wall_clock and stamps.dtype != pl.Date:
        stamps = stamps.dt.replace_time_zone(None)
    return stamps.dt.epoch("us").to_numpy()


def epoch_months(micros: Ints) -> Ints:
    return micros.astype("datetime64[us]").astype("datetime64[M]").astype(np.int64)


def month_starts(months: Ints) -> Ints:
    return months.astype("datetime64[M]").astype("datetime64[us]").astype(np.int64)


class Anchors(NamedTuple):
    """A frequency's `phase` and `month` for each of several series, or for each row."""

    phase: Ints
    month: Ints

    def take(self, series: Ints) -> "Anchors":
        return Anchors(self.phase[series], self.month[series])


@dataclass(frozen=True)
class Frequency(JsonRecord):
    step: Duration
    phase: int = 0
    """When a step ends: microseconds after a round time or, for months, into its last month."""
    month: int = 0
    """For steps of several months, the remainder of the month in which one ends."""
    days: tuple[int, ...] = ()
    """The weekdays that have steps, from 0 for Monday. Empty for all."""
    hours: tuple[int, ...] = ()
    """Which of a day's steps exist, as in opening hours. Empty for all."""
    zone: str | None = None
    dates: bool = False
    """Whether times are written as dates alone."""
    is_calendar: bool = False
    """Whether steps are whole hours, days, weeks or months, and not moments of observation."""
    in_month: tuple[int, ...] = ()
    """The phases of a month's steps where it has several, as on the 1st and the 15th."""
    unit: Duration | None = None
    """Where the times are numbers such as 1, 2, 3, the length that 1 stands for."""

    @classmethod
    def of_numbers(cls, unit: Duration) -> Self:
        """Step n is the number n. Without a unit the steps are years, which have no seasons."""
        step = Duration(months=12) if unit == NO_UNIT else unit
        return cls(step, dates=step.micros % DAY == 0)

    @property
    def spacing(self) -> int:
        """A step's mean length, in microseconds."""
        return self.step.length // (len(self.in_month) or 1)

    @property
    def is_wall_clock(self) -> bool:
        """Days and opening hours follow daylight saving. Shorter steps keep their length."""
        return self.step.length >= DAY or bool(self.days or self.hours)

    @cached_property
    def _week_offsets(self) -> Ints:
        """When each step of a week ends, counted from the start of Monday."""
        daily = DAY // self.step.micros
        days, hours = np.array(self.days or range(7)), np.array(self.hours or range(daily))
        return np.asarray((days[:, None] * daily + hours).ravel() * self.step.micros + self.phase)

    def to_steps(self, stamps: pl.Series, anchors: Anchors | None = None) -> Ints:
        micros = epoch_micros(stamps, self.is_wall_clock)
        phase, month = anchors or (self.phase, self.month)
        if self.step.months:
            count = len(self.in_month) or 1
            steps = -((month - epoch_months(micros)) // self.step.months) * count
            passed = sum(micros > self.ends(steps + place, anchors) for place in range(count))
            return np.asarray(steps + passed)
        if self.days or self.hours:
            weeks, within = np.divmod(micros - MONDAY - (phase - self.phase), WEEK)
            places = np.searchsorted(self._week_offsets, within)
            return np.asarray(weeks * len(self._week_offsets) + places)
        return -((phase - micros) // self.step.micros)

    def ends(self, steps: Ints, anchors: Anchors | None = None) -> Ints:
        """In microseconds since 1970, by the clock that the steps follow."""
        phase, month = anchors or (self.phase, self.month)
        if self.in_month:
            steps, place = np.divmod(steps, len(self.in_month))
            phase = np.array(self.in_month)[place]
        if self.step.months:
            months = steps * self.step.months + month
            last_days = month_starts(months + 1) - DAY + phase % DAY
            return np.asarray(np.minimum(month_starts(months) + phase, last_days))
        if self.days or self.hours:
            weeks, place = np.divmod(steps, len(self._week_offsets))
            return np.asarray(
                MONDAY + weeks * WEEK + self._week_offsets[place] + phase - self.phase
            )
        return steps * self.step.micros + phase

    def to_times(self, steps: Ints, anchors: Anchors | None = None) -> pl.Series:
        """Each step's time: when it ends, but when it starts for a part of a calendar day."""
        ends = self.ends(steps, anchors)
        if self.dates:
            return pl.Series("time", ends // DAY).cast(pl.Date)
        return self._moments(ends + 1 - self.step.micros if self.is_calendar else ends)

    def names(self, steps: Ints, anchors: Anchors | None = None) -> pl.Series:
        """The steps as the user knows them: their times, or their numbers."""
        times = self.to_times(steps, anchors)
        if self.unit is None:
            return times
        return pl.Series("time", self.of_numbers(self.unit).to_steps(times))

    def starts(self, steps: Ints) -> pl.Series:
        """The first moment that belongs to each step."""
        return self._moments(self.ends(steps - 1) + 1)

    @property
    def spans_days(self) -> bool:
        """Whether each step gathers several days, and is named by the last."""
        return self.is_calendar and self.spacing > DAY and self.unit is None

    def first_days(self, steps: Ints) -> pl.Series:
        return self.starts(steps).dt.date()

    def _moments(self, micros: Ints) -> pl.Series:
        times = pl.Series("time", micros).cast(pl.Datetime("us"))
        if self.zone is None:
            return times
        if not self.is_wall_clock:
            return times.dt.replace_time_zone("UTC").dt.convert_time_zone(self.zone)
        local, later = (
            wall.dt.replace_time_zone(self.zone, ambiguous="latest", non_existent="null")
            for wall in (times, times.dt.offset_by("1h"))
        )
        return local.fill_null(later)

    def format_step(self, step: int, anchors: Anchors | None = None) -> str:
        time = self.names(np.array([step]), anchors)
        if self.unit is not None:
            return f"step {time[0]}"
        whole_minutes = self.step.micros % MINUTE == 0 and time.dt.epoch("us")[0] % MINUTE == 0
        form = "%F" if self.dates else "%F %R" if whole_minutes else "%F %T%.f"
        return str(time.dt.to_string(form + " %Z" * bool(self.zone and not self.dates))[0])

    def _steps_in(self, length: Duration) -> int | None:
        """How many steps make this length, if a whole number does. Closed times are not counted."""
        if self.step.months:
            whole, rest = divmod(length.months, self.step.months)
            return None if rest or length.micros else whole * (len(self.in_month) or 1)
        if length.months or length.micros % self.step.micros:
            return None
        if (self.days or self.hours) and length.micros % WEEK == 0:
            return length.micros // WEEK * len(self._week_offsets)
        if self.hours and length.micros % DAY == 0:
            return length.micros // DAY * len(self.hours)
        return length.micros // self.step.micros

    def horizon(self, ahead: Duration | int) -> int:
        """In steps. At a daily or finer frequency a month is 30 days, and a year 365."""
        if isinstance(ahead, int):
            return ahead
        if self.unit == NO_UNIT:
            raise InputError("The steps are numbered, so give --ahead as a number, or give --step.")
        fixed = ahead
        if ahead.months and not self.step.months:
            days = ahead.months * 365 // 12
            in_weeks = self.days or self.step.micros % WEEK == 0
            fixed = Duration(round(days / 7) * WEEK if in_weeks else days * DAY)
        if steps := self._steps_in(fixed):
            return steps
        raise InputError(
            f"The time series has steps of {self.step}, and --ahead {ahead} is no whole number of "
            f"them. Ask for {self.step} or a multiple of it, or choose another --step."
        )

    def horizon_text(self, ahead: Duration | int) -> str:
        horizon, is_closed = self.horizon(ahead), bool(self.days or self.hours)
        if isinstance(ahead, int):
            if self.in_month or self.unit == NO_UNIT or (is_closed and horizon > 1):
                return counted(horizon, "step")
            ahead = Duration(self.step.micros * horizon, self.step.months * horizon)
        if horizon * self.step.length != ahead.length:
            return f"{ahead} ({counted(horizon, 'step')})"
        return f"{ahead}" + ", not counting closed times" * is_closed

    def seasons(self) -> dict[str, int]:
        """The seasonal periods that are possible at this frequency, in steps."""
        # A year of 52 weeks keeps the weekday.
        year = Duration(months=12) if self.step.months else Duration(52 * WEEK)
        periods = {"day": Duration(DAY), "week": Duration(WEEK), "year": year}
        if self.step.length <= 5 * MINUTE and not self.hours:
            periods = {"hour": Duration(HOUR)} | periods
        if self.in_month:
            periods = {"month": self.step} | periods
        counts = {name: self._steps_in(length) or 0 for name, length in periods.items()}
        return {name: count for name, count in counts.items() if count > 1}

    def __str__(self) -> str:
        if self.unit == NO_UNIT:
            return "numbered steps"
        if self.in_month:
            return f"{len(self.in_month)} steps a month"
        words = f"steps of {self.step}"
        if self.days:
            closed = [name for day, name in enumerate(WEEKDAYS) if day not in self.days]
            words += f", with none on {' or '.join(closed)}"
        if self.hours:
            words += f", {len(self.hours):,} in a day"
        return words
