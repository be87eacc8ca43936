"""What is asked of the future, and what the log says the answer was."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Ints
from bouton.core.errors import InputError, counted, listed
from bouton.forecasting.durations import Duration
from bouton.forecasting.log import ABSENT, Log, numbers_at
from bouton.objectives.target import Label, Target, learn_target

MOST_HORIZONS, MOST_CLASSES = 1000, 200
# A stretch with more gaps than this cannot say that nothing happened in it.
_LEAST_SEEN = 0.8


class Cases(NamedTuple):
    """Forecasts to be made: each from a row of the log, for so many steps later."""

    rows: Ints
    ahead: Ints

    def take(self, which: np.ndarray | slice) -> "Cases":
        return Cases(self.rows[which], self.ahead[which])


def band_of(ahead: Ints) -> Ints:
    """Neighbouring horizons learn together: 1 step, 2 to 3, 4 to 7 and so on."""
    return np.asarray(np.log2(ahead).astype(np.int64))


@dataclass(frozen=True)
class Question:
    target: str
    ahead: str
    """In words."""
    horizon: int
    """In steps."""
    above: float | None = None
    within: bool = False
    every_step: bool = False
    classes: tuple[Label, ...] = ()
    """The labels of a target that is a category."""
    keep_case: bool = False

    @classmethod
    def of(
        cls,
        log: Log,
        ahead: Duration,
        above: float | None,
        within: bool,
        every_step: bool,
        keep_case: bool,
    ) -> Self:
        values, name = log.frame[log.target].drop_nulls(), log.target
        classes: tuple[Label, ...] = ()
        if above is not None:
            if not isinstance(above, Real) or not math.isfinite(above):
                raise InputError(f"--above must be a number, not {above!r}.")
            if not values.dtype.is_numeric():
                raise InputError(
                    f"--above needs numbers, and {name!r} holds {listed(values.unique().sort(), 4)}"
                    ". Leave --above out for the chance of each, or give --as-number."
                )
            above = float(above)
        elif not values.dtype.is_numeric() or set(values.unique().head(3)) == {0, 1}:
            classes = learn_target(values.to_frame(), "classification").classes[0]
            if len(classes) > MOST_CLASSES:
                raise InputError(
                    f"{name!r} has {len(classes):,} different labels, and a forecast can have "
                    f"{MOST_CLASSES}. If they are amounts, give --as-number."
                )
        if within and above is None and len(classes) != 2:
            raise InputError(
                "--within asks whether something happens at any time, so it needs --above, or a "
                "target of two values such as yes and no."
            )
        horizon = log.clock.horizon(ahead)
        if every_step and horizon > MOST_HORIZONS:
            raise InputError(
                f"--every-step goes up to {MOST_HORIZONS:,} steps, and {ahead} is {horizon:,}. "
                "Give a longer --step."
            )
        words = str(ahead)
        if horizon * log.clock.step.length != ahead.length:
            words += f" ({counted(horizon, 'step')})"
        elif log.clock.days or log.clock.hours:
            words += ", not counting closed times"
        return cls(name, words, horizon, above, bool(within), bool(every_step), classes, keep_case)

    def about(self, positive: object) -> Self:
        """With the user's choice, if any, of the class whose chance is asked for."""
        if positive is None:
            return self
        if len(self.classes) != 2:
            raise InputError("--positive is for a target of two classes, without --above.")
        return replace(self, classes=self.answer.leaning(positive, None).classes[0])

    @property
    def is_number(self) -> bool:
        return self.above is None and not self.classes

    @property
    def horizons(self) -> Ints:
        return np.arange(1 if self.every_step else self.horizon, self.horizon + 1)

    @property
    def answer(self) -> Target:
        """What the table model is to predict."""
        if self.is_number:
            return Target("regression", (self.target,))
        return Target("classification", (self.target,), (self.classes or (0, 1),), self.keep_case)

    def states(self, log: Log) -> Floats:
        """For each row the number, or 0 or 1, or the index of the class; NaN if there is none."""
        if self.classes:
            indices = self.answer.truth(log.frame)
            return np.where(indices < 0, np.nan, indices)
        values = log.numbers(self.target)
        return (
            values
            if self.above is None
            else np.where(np.isnan(values), np.nan, values > self.above)
        )

    def outcomes(self, log: Log, cases: Cases) -> Floats:
        """What came to pass, where the log tells."""
        states, then = self.states(log), log.shifted(*cases)
        outcomes = numbers_at(states, then)
        if self.within:
            # Each stretch is the rows after the first, up to the last.
            seen, hits = (np.cumsum(marks) for marks in (~np.isnan(states), states == 1))
            is_told = (then != ABSENT) & (
                seen[then] - seen[cases.rows] >= _LEAST_SEEN * cases.ahead
            )
            outcomes = np.where(is_told, hits[then] > hits[cases.rows], np.nan)
        return outcomes

    def cases(self, rows: Ints, most: int) -> Cases:
        """Every horizon from each of these rows or, past `most` cases, as many as fit in turn."""
        horizons = self.horizons
        each = int(np.clip(most // max(len(rows), 1), 1, len(horizons)))
        # The golden ratio spreads a row's first horizon evenly, and in step with no season.
        first = (np.arange(len(rows)) * 0.6180339887 % 1 * len(horizons)).astype(int)
        places = (first[:, None] + np.arange(each) * len(horizons) // each) % len(horizons)
        return Cases(rows.repeat(each), horizons[np.sort(places)].ravel())

    def settled(self, log: Log, rows: Ints, most: int) -> tuple[Cases, Floats]:
        """Those of the `cases` whose outcome the log holds, and those outcomes."""
        outcomes = self.outcomes(log, cases := self.cases(rows, most))
        return cases.take(known := ~np.isnan(outcomes)), outcomes[known]

    def as_labels(self, indices: np.ndarray) -> pl.Series:
        return pl.Series(self.classes).gather(indices.astype(np.intp))

    def __str__(self) -> str:
        if self.within:
            when = f"at any time in the next {self.ahead.removeprefix('1 ')}"
            when += ", step by step" * self.every_step
        else:
            when = f"at each step of the next {self.ahead.removeprefix('1 ')}"
            when = when if self.every_step else f"in {self.ahead}"
        if self.above is not None:
            return f"Will {self.target} be above {self.above:.15g} {when}?"
        if len(self.classes) == 2:
            return f"Will {self.target} be {self.classes[1]!r} {when}?"
        return f"What will {self.target} be {when}?"
