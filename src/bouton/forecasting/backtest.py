"""Rolling-origin backtests (Tashman, 2000), scored against naive baselines.

A forecast is compared with the best baseline by the mean difference of their squared errors, as
in the test of Diebold and Mariano (1995).
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.core.errors import InputError, counted
from bouton.core.json_record import JsonRecord
from bouton.core.wording import gap_text
from bouton.ensemble.folds import latest_fifth_start
from bouton.evaluation.conformal import FEWEST_RESIDUALS
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.naive import naive_forecasts
from bouton.forecasting.scores import naive_errors, pooled_scores
from bouton.forecasting.spec import COVERAGES, ForecastSpec, Samples
from bouton.forecasting.time_blocks import clustered_standard_error
from bouton.objectives.metrics import Scores

_MAX_SAMPLES = 200_000
# A smaller share of the baseline's squared error is no gain, however significant.
_MIN_GAIN = 0.01
# A larger difference in the error is never called level, however few forecasts show it.
_LARGE_GAP = 0.2


@dataclass(frozen=True)
class WindowResult(JsonRecord):
    start: str
    end: str
    scores: Scores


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
    """Against the best baseline. A difference that is neither significant nor large is level."""
    skill: float
    """The skill score: 1 less the ratio of the RMSE, or Brier score, to the best baseline's."""
    coverage: dict[str, float]
    """The share of the values that fell inside each prediction interval."""
    may_be_chance: bool = False
    """Whether a result of better or worse rests on the gap's size, and is not significant."""
    windows: list[WindowResult] = field(default_factory=list)
    """Of a backtest by windows, each one's scores."""

    @property
    def gap(self) -> str:
        """To the best baseline, in words."""
        gap = f"its {'error' if self.coverage else 'Brier score'} is {gap_text(1 - self.skill)}"
        is_in_doubt = self.result == "level" and abs(self.skill) >= _MIN_GAIN
        is_in_doubt |= self.may_be_chance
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
    windows: tuple["Backtest", ...] = ()
    """The parts of a backtest by windows, each with its own training data."""

    @classmethod
    def from_step(cls, start: int, data: TimeSeries, train: TimeSeries, spec: ForecastSpec) -> Self:
        return cls(data, train, spec, *spec.labelled_samples(data, start, _MAX_SAMPLES))

    @classmethod
    def of_last_fifth(cls, data: TimeSeries, spec: ForecastSpec) -> Self:
        """Its training data ends at the first origin."""
        steps, nearest = np.sort(data.steps[data.observed]), int(spec.horizons[0])
        start = int(steps[max(latest_fifth_start(len(steps)) - 1, 0)]) - nearest + 1
        backtest = cls.from_step(start, data, train := data.filter(data.steps <= start), spec)
        if not _can_train(train, spec) or not len(backtest.actual):
            needed = math.ceil((spec.horizon + nearest - 1 + FEWEST_RESIDUALS) / 0.8)
            length = f" of {data.frequency.step}" * (data.frequency.unit is None)
            raise InputError(
                f"{data.name} is too short, or has too many gaps: it has {data.target!r} for "
                f"{counted(data.length, 'step')}{length}. To train and backtest a "
                f"forecast {counted(spec.horizon, 'step')} ahead takes {needed:,} in a row. Give a "
                "longer time series or a shorter --ahead."
            )
        return backtest

    @classmethod
    def of_windows(cls, data: TimeSeries, spec: ForecastSpec, count: int) -> Self:
        """The last `count` horizons, each forecast from its start by a model trained until then."""
        steps = np.unique_counts(data.steps[data.observed]).values
        windows: list[Self] = []
        end = int(steps[-1])
        while len(windows) < count and (earlier := steps[steps <= end - spec.horizon]).size:
            end = int(earlier[-1])
            samples, actual = spec.labelled_samples(data, end, math.inf, end)
            train = data.filter(data.steps <= end)
            if not _can_train(train, spec):
                break
            if len(actual):
                windows.insert(0, cls(data, train, spec, samples, actual))
        if len(windows) < count:
            raise InputError(
                f"{data.name} has room for {counted(len(windows), 'window')} of "
                f"{counted(spec.horizon, 'step')} after enough data to train on, not {count:,}. "
                "Give fewer --windows, a shorter --ahead or a longer time series."
            )
        samples = Samples(*map(np.concatenate, zip(*(own.samples for own in windows), strict=True)))
        actual = np.concatenate([own.actual for own in windows])
        return cls(data, windows[0].train, spec, samples, actual, tuple(windows))

    @property
    def window_numbers(self) -> Ints | None:
        """Each sample's window, from 1."""
        sizes = [len(window.actual) for window in self.windows]
        return np.arange(1, len(sizes) + 1).repeat(sizes) if sizes else None

    @cached_property
    def scales(self) -> Floats:
        """Of MASE, for each series. Classes have none."""
        return naive_errors(self.train) if self.spec.is_regression else np.zeros(0)

    @cached_property
    def baselines(self) -> dict[str, Floats]:
        if self.windows:  # The first has the least training data, so the fewest seasons.
            each = [window.baselines for window in self.windows]
            return {name: np.concatenate([own[name] for own in each]) for name in each[0]}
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
        ratio = ours.mean() / theirs.mean() if theirs.mean() > rounding else 1.0
        skill = float(1 - ratio ** (0.5 if spec.is_regression else 1))
        is_large = abs(skill) >= _LARGE_GAP
        start, end = self._span()
        return BacktestResult(
            start=start,
            end=end,
            forecasts=len(actual),
            scores=self._metrics(forecasts),
            baselines={name: self._metrics(own) for name, own in self.baselines.items()},
            rival=best,
            result=("better" if gain > 0 else "worse") if is_significant or is_large else "level",
            skill=skill,
            coverage=coverage,
            may_be_chance=is_large and not is_significant,
            windows=[
                WindowResult(*own._span(), own._metrics(forecasts[self.window_numbers == number]))
                for number, own in enumerate(self.windows, 1)
            ],
        )

    def _span(self) -> tuple[str, str]:
        steps, as_text = self.samples.steps(self.data), self.data.frequency.format_step
        return as_text(steps.min()), as_text(steps.max())

    def _losses(self, forecasts: Floats) -> Floats:
        """Each sample's squared error, summed over the classes."""
        return np.asarray(np.sum((forecasts - self.spec.as_forecasts(self.actual)) ** 2, axis=1))

    def _metrics(self, forecasts: Floats) -> Scores:
        if self.spec.is_regression:
            series = self.data.series[self.samples.origins]
            return pooled_scores(self.actual, forecasts[:, 0], series, self.scales)
        scores = self.spec.table_target.scores(self.actual, forecasts)
        return {name: scores[name] for name in ("brier", "accuracy")}


def _can_train(train: TimeSeries, spec: ForecastSpec) -> bool:
    seen = spec.labelled_samples(train)[0].ahead if len(train.observed) else np.zeros(0)
    return bool(len(seen) >= FEWEST_RESIDUALS and seen.max() >= spec.horizon)
