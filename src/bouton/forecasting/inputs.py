"""The table that the model sees: for each forecast, what was known when it was made."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from bouton.core.arrays import Floats
from bouton.forecasting.clock import MONDAY, WEEKDAYS, micros_of
from bouton.forecasting.durations import DAY, HOUR, MONTH
from bouton.forecasting.log import Log, labels_at, numbers_at
from bouton.forecasting.question import Cases, Question
from bouton.forecasting.reach import Reach

_MOST_SHARES = 6
# Past this many other columns, only their latest values are inputs.
_MANY_COLUMNS = 55


class Input(NamedTuple):
    name: str
    values: Floats | pl.Series
    is_level: bool = False
    """Whether it is in the target's units, and so is measured from the reference."""


@dataclass(frozen=True)
class Lookback:
    """Makes the inputs of some cases. Only known columns and the calendar look ahead."""

    log: Log
    cases: Cases
    reach: Reach

    def inputs(
        self, question: Question, others: Sequence[str], known: Sequence[str]
    ) -> Iterator[Input]:
        log, (rows, ahead) = self.log, self.cases
        if not question.classes:
            yield from self._target_numbers()
        if not question.is_number:
            yield from self._target_states(question)
        for name in others:
            yield from islice(self._other(name), 1 if len(others) > _MANY_COLUMNS else None)
        for name in known:
            yield from self._known(name)
        yield from self._calendar()
        if question.every_step:
            yield Input("steps ahead", ahead.astype(float))
        if log.labels.null_count() == 0:
            yield Input("series", log.labels.cast(pl.String).gather(log.series[rows]))

    def _back(self, values: Floats, steps: int) -> Floats:
        return numbers_at(values, self.log.shifted(self.cases.rows, -steps))

    def _seasons_ago(self, season: int, more: int = 0) -> np.ndarray:
        """The latest rows, among those seen, at the same point of a season as the time forecast."""
        rows, ahead = self.cases
        return self.log.shifted(rows, -(-ahead % season) - more * season)

    @property
    def _windows(self) -> list[int]:
        """The latest few steps, and each season but a year of days."""
        seasons = (steps for steps in self.reach.seasons.values() if steps <= self.reach.long // 4)
        windows = sorted({self.reach.lags, *seasons})
        return windows if len(windows) > 1 else [windows[0], 4 * windows[0]]

    def _target_numbers(self) -> Iterator[Input]:
        log, name, rows = self.log, self.log.target, self.cases.rows
        values = log.numbers(name)
        for lag in range(self.reach.lags):
            yield Input(f"{name}, {lag} steps ago", self._back(values, lag), is_level=True)
        for label, season in self.reach.seasons.items():
            earlier = numbers_at(values, self._seasons_ago(season))
            yield Input(f"{name}, a {label} before the time", earlier, is_level=True)
            yield Input(f"{name}, a {label} ago", self._back(values, season), is_level=True)
        for window in self._windows:
            means = log.rolling(values, "mean", window)[rows]
            yield Input(f"{name}, mean of {window} steps", means, is_level=True)
        for how in "min", "max":
            ends = log.rolling(values, how, window := self._windows[1])[rows]
            yield Input(f"{name}, {how} of {window} steps", ends, is_level=True)

    def _target_states(self, question: Question) -> Iterator[Input]:
        log, name, rows = self.log, self.log.target, self.cases.rows
        states = question.states(log)
        if question.classes:
            labels = pl.Series(states, nan_to_null=True).cast(pl.Int64).cast(pl.String)
            for lag in range(self.reach.lags):
                yield Input(f"{name}, {lag} steps ago", labels_at(labels, log.shifted(rows, -lag)))
            for label, season in self.reach.seasons.items():
                earlier = labels_at(labels, self._seasons_ago(season))
                yield Input(f"{name}, a {label} before the time", earlier)
        else:
            yield Input(f"{name}, above now", states[rows])
        count = len(question.answer.classes[0])
        for index in [1] if count == 2 else range(count if count <= _MOST_SHARES else 0):
            held = np.where(np.isnan(states), np.nan, states == index)
            for window in self._windows[:2]:
                share = log.rolling(held, "mean", window)[rows]
                yield Input(f"{name}, share of class {index} in {window} steps", share)
            # Capped, so that it does not depend on where a log begins.
            last = log.rolling(np.where(held == 1, log.steps, np.nan), "max", self._windows[1])
            since = np.nan_to_num(log.steps - last, nan=self._windows[1])[rows]
            yield Input(f"{name}, steps since class {index}", since)

    def _other(self, name: str) -> Iterator[Input]:
        log, rows = self.log, self.cases.rows
        if log.frame[name].dtype == pl.String:
            yield Input(f"{name}, now", log.frame[name].gather(rows))
            yield Input(f"{name}, 1 step ago", labels_at(log.frame[name], log.shifted(rows, -1)))
            return
        values = log.numbers(name)
        yield Input(f"{name}, now", now := values[rows])
        yield Input(f"{name}, change in 1 step", now - self._back(values, 1))
        for window in self._windows[:2]:
            means = log.rolling(values, "mean", window)[rows]
            yield Input(f"{name}, less its mean of {window} steps", now - means)

    def _known(self, name: str) -> Iterator[Input]:
        log, then = self.log, self.log.shifted(*self.cases)
        earlier = {label: self._seasons_ago(steps) for label, steps in self.reach.seasons.items()}
        if log.frame[name].dtype == pl.String:
            yield Input(f"{name}, at the time", labels_at(log.frame[name], then))
            for label, rows in earlier.items():
                yield Input(f"{name}, a {label} before the time", labels_at(log.frame[name], rows))
            return
        values = log.numbers(name)
        yield Input(f"{name}, at the time", coming := numbers_at(values, then))
        yield Input(f"{name}, change until the time", coming - values[self.cases.rows])
        for label, rows in earlier.items():
            yield Input(f"{name}, change in a {label}", coming - numbers_at(values, rows))

    def _calendar(self) -> Iterator[Input]:
        clock, (rows, ahead), seasons = self.log.clock, self.cases, self.reach.seasons
        micros = micros_of(clock.times(self.log.steps[rows] + ahead), on_the_wall=True) - MONDAY
        periods = {"hour": HOUR, "day": DAY, "year": 12 * MONTH}
        for label in (label for label in periods if label in seasons):
            turn = micros % periods[label] / periods[label]
            yield Input(f"time of {label}", turn)
            yield Input(f"time of {label}, sine", np.sin(2 * np.pi * turn))
            yield Input(f"time of {label}, cosine", np.cos(2 * np.pi * turn))
        if "week" in seasons:
            yield Input("weekday", pl.Series(WEEKDAYS).gather(micros // DAY % 7))


def as_frame(columns: Mapping[str, Floats | pl.Series]) -> pl.DataFrame:
    return pl.DataFrame(
        pl.Series(name, values, nan_to_null=True).alias(name) for name, values in columns.items()
    )
