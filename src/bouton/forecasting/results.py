"""Forecasts as arrays and as frames, and what a forecaster keeps of its training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Ints
from bouton.core.json_record import JsonRecord
from bouton.forecasting.backtest import BacktestResult
from bouton.forecasting.data.roles import unused_name
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.scores import group_means, series_scores
from bouton.forecasting.spec import COVERAGES, ForecastSpec, Samples

_FIRST_COLUMNS = "time", "actual", "forecast", "baseline"


@dataclass(frozen=True)
class ForecastSummary(JsonRecord):
    source: str
    question: str
    clock: str
    """The frequency, in words."""
    steps: int
    """How many have a value of the target, in all series."""
    series: int
    columns: dict[str, str]
    """Each column's role, in words."""
    backtest: BacktestResult
    baseline_column: str
    """The baseline that the backtest's table shows: the best on the training data."""
    warnings: list[str]


def interval_columns(values: Floats, coverages: Sequence[float]) -> dict[str, Any]:
    """`values` has the forecast, and then each interval's ends."""
    ends = (f"{end}_{100 * c:g}" for c in coverages for end in ("low", "high"))
    return dict(zip(ends, values.T[1:], strict=True))


def with_keys(columns: Mapping[str, Any], keys: pl.DataFrame, series: Ints) -> pl.DataFrame:
    """The series columns, and then these. One that shares a name with them is called `series`."""
    named: dict[str, pl.Series] = {}
    for values in keys:
        taken = [*keys.columns, *named]
        name = unused_name("series", taken) if values.name in columns else values.name
        named[name] = values.gather(series)
    return pl.DataFrame({**named, **columns})


class Forecasts(NamedTuple):
    data: TimeSeries
    spec: ForecastSpec
    samples: Samples
    values: Floats
    """For each sample the classes' probabilities, or the value and each interval's ends."""

    @property
    def series(self) -> Ints:
        return self.data.series[self.samples.origins]

    def point_forecasts(self) -> pl.Series:
        """The value, the probability of passing the threshold, or the likeliest class."""
        if self.spec.classes:
            return self.spec.decode(self.values.argmax(axis=1))
        return pl.Series(self.values[:, 0 if self.spec.is_regression else 1])

    def to_frame(
        self, coverages: Sequence[float] = COVERAGES, beside: Mapping[str, pl.Series] = {}
    ) -> pl.DataFrame:
        """`beside` may hold the columns `actual`, `baseline` and `window`."""
        data, spec, samples, values = self
        given = {"time": data.times(samples.steps(data), self.series), **beside}
        given["forecast"] = self.point_forecasts()
        columns: dict[str, Any] = {n: given[n] for n in _FIRST_COLUMNS if n in given}
        if spec.is_regression:
            columns |= interval_columns(values, coverages)
        elif spec.classes:
            labels = (str(c).lower() if isinstance(c, bool) else c for c in spec.classes)
            columns |= zip((f"probability_{c}" for c in labels), values.T, strict=True)
        if spec.every_step:
            columns["steps_ahead"] = samples.ahead
        return with_keys(columns | given, data.keys, self.series)


class TrainingRecord(NamedTuple):
    """What a new forecaster keeps of its training data. A saved file has none of it."""

    backtest: Forecasts
    actual: Floats
    baseline: Floats
    upcoming: Forecasts | None
    """None if the variables known in advance lack their future values."""
    scales: Floats
    """Of MASE, for each series."""
    windows: Ints | None
    """The window of each forecast of the backtest, if it has windows."""

    def backtest_frame(self) -> pl.DataFrame:
        spec = self.backtest.spec
        actual = pl.Series(self.actual) if spec.is_regression else spec.decode(self.actual)
        baseline = self.backtest._replace(values=self.baseline).point_forecasts()
        windows = {} if self.windows is None else {"window": pl.Series(self.windows)}
        return self.backtest.to_frame(beside={"actual": actual, "baseline": baseline, **windows})

    def series_scores(self) -> dict[str, Floats]:
        """Of every series in the backtest. Those that it did not reach have NaN."""
        (data, spec, _, values), series, actual = self.backtest, self.backtest.series, self.actual

        def means(each: np.ndarray) -> Floats:
            return group_means(series, 1.0 * each, len(data.labels))

        if spec.is_regression:
            return {
                "mean": means(actual),
                **series_scores(actual, values[:, 0], series, self.scales),
                "baseline_mae": means(np.abs(self.baseline[:, 0] - actual)),
                "coverage_80": means((values[:, 1] <= actual) & (actual <= values[:, 2])),
            }

        def brier(probabilities: Floats) -> Floats:
            squares = np.sum((probabilities - spec.as_forecasts(actual)) ** 2, axis=1)
            return means(squares / (2 if spec.class_count == 2 else 1))

        accuracy = means(values.argmax(axis=1) == actual)
        return {
            "brier": brier(values),
            "accuracy": accuracy,
            "baseline_brier": brier(self.baseline),
        }

    def series_frame(self) -> pl.DataFrame:
        data = self.backtest.data
        counts = np.bincount(self.backtest.series, minlength=len(data.labels))
        scores = {n: pl.Series(own, nan_to_null=True) for n, own in self.series_scores().items()}
        return with_keys({"forecasts": counts, **scores}, data.keys, np.arange(len(counts)))

    def ranked_series(self, score: str) -> Ints:
        """From the highest score down. Series without one are left out."""
        scores = np.abs(self.series_scores()[score])
        return np.argsort(-scores, kind="stable")[: np.count_nonzero(~np.isnan(scores))]

    def to_state(self) -> dict[str, Any]:
        backtest, upcoming = (f and (*f.samples, f.values) for f in (self.backtest, self.upcoming))
        data = self.backtest.data.to_state()
        return self._asdict() | {"data": data, "backtest": backtest, "upcoming": upcoming}

    @classmethod
    def from_state(cls, state: Mapping[str, Any], spec: ForecastSpec) -> Self:
        data = TimeSeries.from_state(state["data"])
        backtest, upcoming = (
            arrays and Forecasts(data, spec, Samples(*arrays[:2]), arrays[2])
            for arrays in (state["backtest"], state["upcoming"])
        )
        return cls(*(state[name] for name in cls._fields))._replace(
            backtest=backtest, upcoming=upcoming
        )


@dataclass(frozen=True)
class ForecastEvaluation(BacktestResult):
    """A backtest on newer data, with its rows."""

    record: Annotated[TrainingRecord, ""] = field(kw_only=True, repr=False, compare=False)

    @property
    def backtest(self) -> pl.DataFrame:
        """Each forecast beside its actual value and the best baseline's."""
        return self.record.backtest_frame()

    @property
    def by_series(self) -> pl.DataFrame:
        """The scores, with a row for each series."""
        return self.record.series_frame()
