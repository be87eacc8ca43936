"""`ForecastMember`: one method of forecasting a number, as the ensemble sees it."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

from bouton.core.arrays import Floats
from bouton.files.model_file import Saved
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.spec import Samples
from bouton.forecasting.task import Task


class ForecastMember(ABC):
    name: ClassVar[str]
    """In saved files and in reports."""
    cost: ClassVar[float] = 0.01
    """Its rough share of the time that training takes."""

    @classmethod
    @abstractmethod
    def fit(cls, task: Task, earlier: Self | None = None) -> Self | None:
        """None if the data is too short for it. The target has no outliers or known effects.

        `earlier` was fitted to a shorter cut of the data, and stays unchanged.
        """

    @classmethod
    def prior_weight(cls, data: TimeSeries, horizon: int) -> float:
        """Its weight before any validation, against 1 for the others."""
        return 1.0

    @abstractmethod
    def predict(self, data: TimeSeries, samples: Samples, threads: int | None = 1) -> Floats:
        """A finite number for each sample, of any series, from the target up to its origin."""

    @property
    @abstractmethod
    def context_length(self) -> int:
        """No observation more steps than this before the origin affects a forecast."""

    @abstractmethod
    def to_saved(self) -> Saved: ...

    @classmethod
    @abstractmethod
    def from_saved(cls, saved: Saved) -> Self: ...
