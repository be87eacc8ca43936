"""The forecast spec: what is forecast and how far ahead, and the samples that follow from it."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Ints
from bouton.core.errors import InputError, listed
from bouton.core.json_record import JsonRecord
from bouton.forecasting.data.durations import Duration
from bouton.forecasting.data.time_series import ABSENT, TimeSeries, numbers_at
from bouton.objectives.classification import Classification
from bouton.objectives.regression import Regression
from bouton.objectives.target import Label, Target
from bouton.objectives.task_detection import infer_target

COVERAGES = (0.8, 0.95)
"""Of the default prediction intervals."""

_MAX_HORIZONS, _MAX_CLASSES = 1000, 200
# With every step forecast, each origin gives several horizons until there are this many samples.
_TRAINING_SAMPLES = 20_000
# A window with a smaller share of observations cannot show that an event did not happen in it.
_MIN_OBSERVED = 0.8
_GOLDEN_RATIO = 0.6180339887


class Samples(NamedTuple):
    """Forecasts to make, each from its origin, which is a row, for so many steps ahead."""

    origins: Ints
    ahead: Ints

    def take(self, which: np.ndarray | slice) -> "Samples":
        return Samples(self.origins[which], self.ahead[which])

    def steps(self, data: TimeSeries) -> Ints:
        """The time steps that are forecast."""
        return data.steps[self.origins] + self.ahead

    def targets(self, data: TimeSeries) -> Floats:
        """The numeric target at those steps, or NaN."""
        return numbers_at(data.numbers(data.target), data.shift(*self))

    def with_context(self, data: TimeSeries, length: int) -> tuple[TimeSeries, "Samples"]:
        """Each series from so many steps before its first origin, and the samples in those rows."""
        firsts = np.append(data.steps, np.inf)[data.first_origins(self.origins)]
        if (is_read := data.steps >= firsts[data.series] - length).all():
            return data, self
        return data.filter(is_read), self._replace(origins=np.cumsum(is_read)[self.origins] - 1)

    def seasonal_rows(self, data: TimeSeries, period: int) -> Ints:
        """The latest rows up to the origins that lie whole periods before the steps forecast."""
        return data.shift(self.origins, -(-self.ahead % period))


def horizon_band(ahead: Ints) -> Ints:
    """Neighbouring horizons share their parameters: 1 step, 2 to 3, 4 to 7 and so on."""
    return np.asarray(np.log2(ahead).astype(np.int64))


@dataclass(frozen=True)
class ForecastSpec(JsonRecord):
    target: str
    ahead: str
    """The horizon in words."""
    horizon: int
    """In steps."""
    above: float | None = None
    within: bool = False
    every_step: bool = False
    classes: tuple[Label, ...] = ()
    """The labels of a categorical target."""
    keep_case: bool = False
    positive_index: int = 1
    """Which of two classes is asked about."""

    @classmethod
    def of(
        cls,
        data: TimeSeries,
        ahead: Duration | int,
        above: float | None = None,
        within: bool = False,
        every_step: bool = False,
        positive: object = None,
        keep_case: bool = False,
        is_amount: bool = False,
    ) -> Self:
        """Check the arguments of `bouton.forecast` against the data.

        With `is_amount`, a target of 0 and 1 is a number too, as a slow item's sales are.
        """
        values, name, frequency = data.frame[data.target].drop_nulls(), data.target, data.frequency
        classes: tuple[Label, ...] = ()
        index = 1
        if above is not None:
            if not isinstance(above, Real) or not math.isfinite(above):
                raise InputError(f"--above must be a number, not {above!r}.")
            if not values.dtype.is_numeric():
                raise InputError(
                    f"--above needs numbers, and {name!r} holds {listed(values.unique().sort(), 4)}"
                    ". Leave --above out for the chance of each, or give --as-number."
                )
            above = float(above)
        elif not values.dtype.is_numeric() or (
            not is_amount and set(values.unique().head(3)) == {0, 1}
        ):
            target = infer_target(values.to_frame(), "classification", keep_case)
            classes, index = target.classes[0], target.positive_index
            if len(classes) > _MAX_CLASSES:
                raise InputError(
                    f"{name!r} has {len(classes):,} different labels, and a forecast can have "
                    f"{_MAX_CLASSES}. If they are amounts, give --as-number."
                )
        if within and above is None and len(classes) != 2:
            raise InputError(
                "--within asks whether something happens at any time, so it needs --above, or a "
                "target of two values such as yes and no."
            )
        horizon, words = frequency.horizon(ahead), frequency.horizon_text(ahead)
        if every_step and horizon > _MAX_HORIZONS:
            raise InputError(
                f"--every-step goes up to {_MAX_HORIZONS:,} steps, and {words} is {horizon:,}. "
                "Give a longer --step."
            )
        spec = cls(name, words, horizon, above, bool(within), bool(every_step), classes, keep_case)
        if positive is None:
            return replace(spec, positive_index=index)
        if len(classes) != 2:
            raise InputError("--positive is for a target of two classes, without --above.")
        return replace(spec, classes=spec.table_target.with_positive(positive, None).classes[0])

    @property
    def is_regression(self) -> bool:
        return self.above is None and not self.classes

    @property
    def class_count(self) -> int:
        """A threshold makes two classes."""
        return len(self.classes) or 2

    @property
    def horizons(self) -> Ints:
        return np.arange(1 if self.every_step else self.horizon, self.horizon + 1)

    @property
    def table_target(self) -> Target:
        """The same target, for a table model and for the metrics."""
        if self.is_regression:
            return Target(Regression(), (self.target,))
        classes, index = (self.classes or (0, 1),), self.positive_index
        return Target(Classification(), (self.target,), classes, self.keep_case, None, index)

    def encode(self, data: TimeSeries) -> Floats:
        """Each row's target as a number or the index of a class, or NaN."""
        if self.classes:
            indices = self.table_target.encode(data.frame)
            return np.where(indices < 0, np.nan, indices)
        values = data.numbers(self.target)
        if self.above is None:
            return values
        return np.where(np.isnan(values), np.nan, values > self.above)

    def decode(self, indices: np.ndarray) -> pl.Series:
        return pl.Series(self.classes or (0, 1)).gather(indices.astype(np.intp))

    def as_forecasts(self, encoded: Floats) -> Floats:
        """[sample, output] of a forecast that is sure of these values: one-hot for classes."""
        column = encoded[:, None]
        return column if self.is_regression else 1.0 * (column == np.arange(self.class_count))

    def samples(self, origins: Ints, limit: float = math.inf) -> Samples:
        """Every horizon from each origin or, past `limit` samples, as many as fit."""
        horizons = self.horizons
        each = int(np.clip(limit / max(len(origins), 1), 1, len(horizons)))
        # A low-discrepancy sequence spreads the first horizons evenly, in step with no season.
        first = (np.arange(len(origins)) * _GOLDEN_RATIO % 1 * len(horizons)).astype(int)
        places = (first[:, None] + np.arange(each) * len(horizons) // each) % len(horizons)
        return Samples(origins.repeat(each), horizons[np.sort(places)].ravel())

    def labelled_samples(
        self,
        data: TimeSeries,
        start: float = -math.inf,
        limit: float = _TRAINING_SAMPLES,
        end: float = math.inf,
    ) -> tuple[Samples, Floats]:
        """The samples with origins from `start` to `end` whose actual value is known, and those."""
        steps = data.steps[data.observed]
        samples = self.samples(data.observed[(start <= steps) & (steps <= end)], limit)
        values, origins, ends = self.encode(data), samples.origins, data.shift(*samples)
        actual = numbers_at(values, ends)
        if self.within:  # Each window runs from the row after the origin to the end.
            positive = self.positive_index
            seen, events = np.cumsum(~np.isnan(values)), np.cumsum(values == positive)
            is_covered = seen[ends] - seen[origins] >= _MIN_OBSERVED * samples.ahead
            outcomes = np.where(events[ends] > events[origins], positive, 1 - positive)
            actual = np.where((ends != ABSENT) & is_covered, outcomes, np.nan)
        return samples.take(is_known := ~np.isnan(actual)), actual[is_known]

    def __str__(self) -> str:
        window = f"the next {self.ahead.removeprefix('1 ')}"
        if self.within:
            when = f"at any time in {window}" + ", step by step" * self.every_step
        else:
            each = "each of" if self.ahead.endswith(" steps") else "each step of"
            when = f"at {each} {window}" if self.every_step else f"in {self.ahead}"
        if self.above is not None:
            return f"Will {self.target} be above {self.above:.15g} {when}?"
        if len(self.classes) == 2:
            return f"Will {self.target} be {self.classes[self.positive_index]!r} {when}?"
        return f"What will {self.target} be {when}?"
