"""`Predictor`: all that a forecaster asks of its model.

A number is forecast by the ensemble. Probabilities come from the hybrid model alone, and so do the
numbers of a file that was saved before there was an ensemble.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.core.errors import listed
from bouton.files.model_file import Saved
from bouton.forecasting.data.layout import TimeSeriesLayout
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.ensemble.decomposition import decompose
from bouton.forecasting.ensemble.model import ForecastEnsemble
from bouton.forecasting.hybrid.model import HybridModel
from bouton.forecasting.spec import COVERAGES, ForecastSpec, Samples
from bouton.forecasting.task import Task, TrainingOptions
from bouton.preprocessing.screening import reason_to_leave_out


@dataclass
class Predictor:
    model: ForecastEnsemble | HybridModel
    threads: int | None = None

    @classmethod
    def fit(
        cls,
        data: TimeSeries,
        layout: TimeSeriesLayout,
        spec: ForecastSpec,
        options: TrainingOptions,
        earlier: "Predictor | None" = None,
    ) -> Self:
        """`earlier` was fitted to a shorter cut of the same data, and saves a validation."""
        used = [name for name in layout.exogenous if not reason_to_leave_out(data.frame[name])]
        task = Task(data, layout.keeping(tuple(used)), spec, options)
        if not spec.is_regression:
            return cls(HybridModel.fit(task), options.threads)
        start = earlier.model if earlier and isinstance(earlier.model, ForecastEnsemble) else None
        return cls(ForecastEnsemble.fit(task, start), options.threads)

    def predict(
        self, data: TimeSeries, samples: Samples, coverages: Sequence[float] = COVERAGES
    ) -> Floats:
        """For each sample the classes' probabilities, or the value and each interval's ends."""
        return self.model.predict(data, samples, coverages, self.threads)

    def predict_totals(
        self,
        data: TimeSeries,
        samples: Samples,
        groups: Ints,
        coverages: Sequence[float] = COVERAGES,
    ) -> Floats:
        """Each group's sum, and each interval's ends. A series' samples share their origin."""
        if isinstance(self.model, ForecastEnsemble):
            return self.model.predict_totals(data, samples, groups, coverages, self.threads)
        # It has not measured how its errors go together, so they are taken to do so fully.
        values = self.predict(data, samples, coverages)
        return np.column_stack([np.bincount(groups, column) for column in values.T])

    def decompose(self, data: TimeSeries) -> dict[str, Floats]:
        """Each component's part in each row's target."""
        model = self.model
        return decompose(data, model.pool.effects if isinstance(model, ForecastEnsemble) else None)

    def check_coverage(self, coverage: float) -> None:
        self.model.check_coverage(coverage)

    @property
    def hybrid(self) -> HybridModel | None:
        return self.model.hybrid if isinstance(self.model, ForecastEnsemble) else self.model

    @property
    def spec(self) -> ForecastSpec:
        return self.model.spec

    @property
    def known(self) -> tuple[str, ...]:
        return self.model.known

    @property
    def exogenous(self) -> tuple[str, ...]:
        """The columns that it reads, with the known ones."""
        return (self.hybrid and self.hybrid.exogenous) or self.known

    @property
    def last_step(self) -> int:
        return self.model.last_step

    @property
    def context_length(self) -> int:
        """No observation more steps than this before the origin affects a forecast."""
        return self.model.context_length

    @property
    def longest_lag(self) -> int:
        return self.model.longest_lag

    @property
    def weights(self) -> dict[str, float]:
        """Each member's share."""
        if isinstance(self.model, ForecastEnsemble):
            return self.model.facts.weights.shared
        return {"hybrid": 1.0}

    @property
    def features(self) -> Any:
        """Those of the hybrid's table model."""
        return self.hybrid.model.summary.columns if self.hybrid else []

    @property
    def description(self) -> str:
        sentences = []
        if isinstance(self.model, ForecastEnsemble):
            ranked = sorted(self.weights.items(), key=lambda item: -item[1])
            shares = ", ".join(f"{name} {weight:.0%}" for name, weight in ranked)
            sentences.append(f"Rolling-origin validation gave these weights: {shares}.")
            if self.known:
                sentences.append(f"A regression adds the effects of {listed(self.known)}.")
        return " ".join([*sentences, *([self.hybrid.description] if self.hybrid else [])])

    def to_saved(self) -> Saved:
        return self.model.to_saved()

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        return cls((ForecastEnsemble if "parts" in saved.facts else HybridModel).from_saved(saved))

    def to_state(self) -> dict[str, Any]:
        return self.to_saved()._asdict() | {"threads": self.threads}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        saved = Saved(*(state[name] for name in Saved._fields))
        return cls(cls.from_saved(saved).model, state["threads"])
