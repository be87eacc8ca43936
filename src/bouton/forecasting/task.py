"""What every forecasting model is fitted to, and the options of that training."""

from typing import NamedTuple

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.progress import Progress, subrange
from bouton.ensemble.options import NetworkOptions
from bouton.forecasting.data.layout import TimeSeriesLayout
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.spec import ForecastSpec


class TrainingOptions(NamedTuple):
    network: NetworkOptions
    seed: int | None
    threads: int | None
    progress: Progress | None = None

    def stage(self, start: float, share: float) -> "TrainingOptions":
        """For this part of the work, and of the time."""
        progress = subrange(self.progress, start, start + share)
        return self._replace(network=self.network.with_time_share(share), progress=progress)

    def report(self, done: float | Floats) -> None:
        if self.progress:
            self.progress(float(np.mean(done)))


class Task(NamedTuple):
    data: TimeSeries
    layout: TimeSeriesLayout
    spec: ForecastSpec
    options: TrainingOptions
