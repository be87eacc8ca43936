"""A rolling-origin backtest with a fixed model (Tashman, 2000), scored against naive baselines.

A forecast is compared with the best baseline by the mean difference of their squared errors, as
in the test of Diebold and Mariano (1995).
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.errors import InputError, counted
from bouton.core.json_record import JsonRecord
from bouton.core.wording import gap_text
from bouton.ensemble.folds import latest_fifth_start
from bouton.evaluation.conformal import FEWEST_RESIDUALS
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.naive import naive_forecasts
from bouton.forecasting.spec import COVERAGES, ForecastSpec, Samples
from bouton.forecasting.time_blocks import clustered_standard_error
from bouton.objectives.metrics import Scores

_MAX_SAMPLES = 200_000
# A smaller share of the baseline's squared error is no gain, however significant.
_MIN_GAIN = 0.01
_METRICS = "rmse", "mae", "brier", "accuracy"


@dataclass(frozen=True)
class BacktestResult(JsonRecord):
    """The result of a backtest."""

    start: str
    end: str
    forecasts: int
    scores: Scores
    baselines: dict[str, Scores]
    rival: str
    """The baseline that did best."""
    result: Literal["better", "level", "worse"]
    """Against the best baseline. A difference that is not significant is level."""
    skill: float
    """The skill score: 1 less the ratio of the RMSE, or Brier score, to the best baseline's."""
    coverage: dict[str, float]
    """The share of the values that fell inside each prediction interval."""

    @property
    def gap(self) -> str:
        """To the best baseline, in words."""
        gap = f"its {'error' if self.coverage else 'Brier score'} is {gap_text(1 - self.skill)}"
        is_in_doubt = self.result == "level" and abs(self.skill) >= _MIN_GAIN
        return gap + ", which may be chance" * is_in_doubt


@dataclass(frozen=True)
class Backtest:
    """The samples that test a model, with their actual values and the baselines' forecasts."""

    data: TimeSeries
    train: TimeSeries
    """All that the model and the baselines may be fitted to."""
    spec: ForecastSpec
    samples: Samples
    actual: Floats

    @classmethod
    def from_step(cls, start: int, data: TimeSeries, train: TimeSeries, spec: ForecastSpec) -> Self:
        return cls(data, train, spec, *spec.labelled_samples(data, start, _MAX_SAMPLES))

    @classmethod
    def of_last_fifth(cls, data: TimeSeries, spec: ForecastSpec) -> Self:
        """Its training data ends at the first origin."""
        steps, nearest = np.sort(data.steps[data.observed]), int(spec.horizons[0])
        start = int(steps[max(latest_fifth_start(len(steps)) - 1, 0)]) - nearest + 1
        backtest = cls.from_step(start, data, train := data.filter(data.steps <= start), spec)
        seen = spec.labelled_samples(train)[0].ahead if len(train.observed) else np.zeros(0)
        if len(seen) < FEWEST_RESIDUALS or seen.max() < spec.horizon or not len(backtest.actual):
            needed = math.ceil((spec.horizon + nearest - 1 + FEWEST_RESIDUALS) / 0.8)
            raise InputError(
                f"{data.name} is too short, or has too many gaps: it has {data.target!r} for "
                f"{counted(data.length, 'step')} of {data.frequency.step}. To train and backtest a "
                f"forecast {counted(spec.horizon, 'step')} ahead takes {needed:,} in a row. Give a "
                "longer time series or a shorter --ahead."
            )
        return backtest

    @cached_property
    def baselines(self) -> dict[str, Floats]:
        return naive_forecasts(self.data, self.train, self.spec, self.samples)

    def best_baseline(self) -> str:
        return min(self.baselines, key=lambda name: self._losses(self.baselines[name]).mean())

    def in_sample(self) -> Self:
        """The same test on the training data."""
        train, spec = self.train, self.spec
        return type(self)(train, train, spec, *spec.labelled_samples(train))

    def score(self, forecasts: Floats) -> BacktestResult:
        """`forecasts` are a model's for the samples, with the default prediction intervals."""
        spec, actual, coverage = self.spec, self.actual, {}
        if spec.is_regression:
            forecasts, lows, highs = forecasts[:, :1], forecasts.T[1::2], forecasts.T[2::2]
            for nominal, low, high in zip(COVERAGES, lows, highs, strict=True):
                coverage[f"{nominal:.0%}"] = float(np.mean((low <= actual) & (actual <= high)))
        best, steps = self.best_baseline(), self.samples.steps(self.data)
        ours, theirs = self._losses(forecasts), self._losses(self.baselines[best])
        gain = float(np.mean(theirs - ours))
        noise = 2 * clustered_standard_error(theirs - ours, steps, spec.horizon)
        rounding = 1e-24 * np.mean(actual**2)
        is_significant = abs(gain) > max(noise, _MIN_GAIN * theirs.mean(), rounding)
        ratio = ours.mean() / theirs.mean() if theirs.any() else 1.0
        return BacktestResult(
            start=self.data.frequency.format_step(steps.min()),
            end=self.data.frequency.format_step(steps.max()),
            forecasts=len(actual),
            scores=self._metrics(forecasts),
            baselines={name: self._metrics(own) for name, own in self.baselines.items()},
            rival=best,
            result=("better" if gain > 0 else "worse") if is_significant else "level",
            skill=float(1 - ratio ** (0.5 if spec.is_regression else 1)),
            coverage=coverage,
        )

    def _losses(self, forecasts: Floats) -> Floats:
        """Each sample's squared error, summed over the classes."""
        return np.asarray(np.sum((forecasts - self.spec.as_forecasts(self.actual)) ** 2, axis=1))

    def _metrics(self, forecasts: Floats) -> Scores:
        actual = self.actual[:, None] if self.spec.is_regression else self.actual
        scores = self.spec.table_target.scores(actual, forecasts)
        return {name: scores[name] for name in _METRICS if name in scores}
