"""`Predictor`: all that a forecaster asks of its model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.core.errors import counted
from bouton.files.model_file import Saved
from bouton.forecasting.data.layout import TimeSeriesLayout
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.hybrid.model import HybridModel
from bouton.forecasting.hybrid.table_model import TrainingOptions
from bouton.forecasting.spec import COVERAGES, ForecastSpec, Samples

__all__ = ["Predictor", "TrainingOptions"]


@dataclass
class Predictor:
    hybrid: HybridModel

    @classmethod
    def fit(
        cls,
        data: TimeSeries,
        layout: TimeSeriesLayout,
        spec: ForecastSpec,
        options: TrainingOptions,
        earlier: "Predictor | None" = None,
    ) -> Self:
        """`earlier` was fitted to a shorter cut of the same data."""
        return cls(HybridModel.fit(data, layout, spec, options))

    def predict(
        self, data: TimeSeries, samples: Samples, coverages: Sequence[float] = COVERAGES
    ) -> Floats:
        """For each sample the classes' probabilities, or the value and each interval's ends."""
        return self.hybrid.predict(data, samples, coverages)

    def predict_totals(
        self,
        data: TimeSeries,
        samples: Samples,
        groups: Ints,
        coverages: Sequence[float] = COVERAGES,
    ) -> Floats:
        """For each group of samples their sum, and its intervals if all errors move together."""
        values = self.predict(data, samples, coverages)
        return np.column_stack([np.bincount(groups, column) for column in values.T])

    def decompose(self, data: TimeSeries) -> dict[str, Floats]:
        """Each component's part in each row's target."""
        return {"trend": data.rolling(data.numbers(data.target), "mean", self.longest_lag)}

    def check_coverage(self, coverage: float) -> None:
        if ranges := self.hybrid.model.ranges:
            ranges.check_coverage(coverage)

    @property
    def spec(self) -> ForecastSpec:
        return self.hybrid.pipeline.spec

    @property
    def exogenous(self) -> tuple[str, ...]:
        return self.hybrid.pipeline.exogenous

    @property
    def known(self) -> tuple[str, ...]:
        return self.hybrid.pipeline.known

    @property
    def last_step(self) -> int:
        return self.hybrid.last_step

    @property
    def context_length(self) -> int:
        return self.hybrid.pipeline.lags.context_length(self.spec.horizon)

    @property
    def longest_lag(self) -> int:
        return self.hybrid.pipeline.lags.longest_lag

    @property
    def weights(self) -> dict[str, float]:
        return {"hybrid": 1.0}

    @property
    def features(self) -> Any:
        return self.hybrid.model.summary.columns

    @property
    def threads(self) -> int | None:
        return self.hybrid.model.threads

    @threads.setter
    def threads(self, count: int | None) -> None:
        self.hybrid.model.threads = count

    @property
    def description(self) -> str:
        model = self.hybrid
        lags, table = model.pipeline.lags, model.model.summary
        seasonal = f", seasonal lags of a {' and a '.join(lags.seasons)}," if lags.seasons else ""
        account = (
            f"From {lags.recent} recent lags{seasonal} and rolling windows it makes "
            f"{counted(len(table.columns), 'feature')} for {counted(table.members, 'network')}."
        )
        baseline = "a Markov chain" if model.chain else "a combination of simple forecasts"
        if model.shrinkage:
            return f"{account} They correct {baseline}."
        return (
            f"{account} Cross-validation did not show that they help, so it forecasts by "
            f"{baseline}."
        )

    def to_state(self) -> dict[str, Any]:
        return self.hybrid.to_state()

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(HybridModel.from_state(state))

    def to_saved(self) -> Saved:
        return self.hybrid.to_saved()

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        return cls(HybridModel.from_saved(saved))
