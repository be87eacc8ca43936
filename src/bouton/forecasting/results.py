"""Forecasts as arrays and as frames, and what a forecaster keeps of its training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import polars as pl

from bouton.core.arrays import Floats
from bouton.core.json_record import JsonRecord
from bouton.forecasting.backtest import BacktestResult
from bouton.forecasting.data.time_series import TimeSeries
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


class Forecasts(NamedTuple):
    data: TimeSeries
    spec: ForecastSpec
    samples: Samples
    values: Floats
    """For each sample the classes' probabilities, or the value and each interval's ends."""

    def point_forecasts(self) -> pl.Series:
        """The value, the probability of passing the threshold, or the likeliest class."""
        if self.spec.classes:
            return self.spec.decode(self.values.argmax(axis=1))
        return pl.Series(self.values[:, 0 if self.spec.is_regression else 1])

    def to_frame(
        self, coverages: Sequence[float] = COVERAGES, beside: Mapping[str, pl.Series] = {}
    ) -> pl.DataFrame:
        """`beside` may hold the columns `actual` and `baseline`."""
        data, spec, samples, values = self
        given = {"time": data.frequency.to_times(samples.steps(data)), **beside}
        given["forecast"] = self.point_forecasts()
        columns: dict[str, Any] = {n: given[n] for n in _FIRST_COLUMNS if n in given}
        if spec.is_regression:
            ends = (f"{end}_{100 * c:g}" for c in coverages for end in ("low", "high"))
            columns |= zip(ends, values.T[1:], strict=True)
        elif spec.classes:
            labels = (str(c).lower() if isinstance(c, bool) else c for c in spec.classes)
            columns |= zip((f"probability_{c}" for c in labels), values.T, strict=True)
        if spec.every_step:
            columns["steps_ahead"] = samples.ahead
        if (name := data.series_column) is not None:
            series = data.labels.gather(data.series[samples.origins])
            columns = {"series" if name in columns else name: series} | columns
        return pl.DataFrame(columns)


class TrainingRecord(NamedTuple):
    """What a new forecaster keeps of its training data. A saved file has none of it."""

    backtest: Forecasts
    actual: Floats
    baseline: Floats
    upcoming: Forecasts | None
    """None if the variables known in advance lack their future values."""

    def backtest_frame(self) -> pl.DataFrame:
        spec = self.backtest.spec
        actual = pl.Series(self.actual) if spec.is_regression else spec.decode(self.actual)
        baseline = self.backtest._replace(values=self.baseline).point_forecasts()
        return self.backtest.to_frame(beside={"actual": actual, "baseline": baseline})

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
        return cls(backtest, state["actual"], state["baseline"], upcoming)
