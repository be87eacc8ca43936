"""The hybrid model as a member. It alone reads the exogenous variables."""

from dataclasses import dataclass, replace
from typing import Self

from bouton.core.arrays import Floats
from bouton.evaluation.conformal import FEWEST_RESIDUALS
from bouton.files.model_file import Saved
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.ensemble.members.base import ForecastMember
from bouton.forecasting.hybrid.model import MIN_HORIZONS, HybridModel
from bouton.forecasting.spec import Samples
from bouton.forecasting.task import Task


@dataclass(frozen=True)
class Hybrid(ForecastMember):
    name, cost = "hybrid", 0.55

    model: HybridModel

    @classmethod
    def fit(cls, task: Task, earlier: Self | None = None) -> Self | None:
        if len(task.spec.labelled_samples(task.data)[1]) < FEWEST_RESIDUALS:
            return None
        # Trees add nothing to the correction of a number, and take longer.
        network = replace(task.options.network, families=task.options.network.families or "network")
        if earlier is None:  # This one is only to be validated.
            network = replace(network, effort="low")
        return cls(HybridModel.fit(task._replace(options=task.options._replace(network=network))))

    @classmethod
    def prior_weight(cls, data: TimeSeries, horizon: int) -> float:
        """In a long series it has been cross-validated on all of it, the others only on its end."""
        return 5.0 if data.length >= MIN_HORIZONS * horizon else 1.0

    def predict(self, data: TimeSeries, samples: Samples, threads: int | None = 1) -> Floats:
        data, samples = samples.with_context(data, self.context_length)
        return self.model.predict(data, samples, (), threads)[:, 0]

    @property
    def context_length(self) -> int:
        return self.model.context_length

    def to_saved(self) -> Saved:
        return self.model.to_saved()

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        return cls(HybridModel.from_saved(saved))
