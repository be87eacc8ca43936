"""How much a series has moved before each origin, from which its intervals take their width."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.core.json_record import JsonRecord
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.ensemble.scales import differences, periods_seen


@dataclass(frozen=True)
class Volatility(JsonRecord):
    period: int
    window: int

    @classmethod
    def choose(cls, data: TimeSeries, horizon: int) -> Self:
        period = min(periods_seen(data, 2, 200), default=2)
        return cls(period, max(7 * period, 4 * horizon, 48))

    @property
    def context_length(self) -> int:
        return self.window + 2 * self.period

    def at(self, data: TimeSeries, origins: Ints) -> Floats:
        """[origin, measure]: the level, then mean absolute changes, which may be NaN."""
        values, short = data.numbers(data.target), max(self.window // 6, 6)
        plain, seasonal = (differences(data, values, lag) for lag in (1, self.period))
        twice = differences(data, seasonal, 1), differences(data, seasonal, self.period)
        long = (values, seasonal, plain, *twice)
        measures = [*((own, self.window) for own in long), (seasonal, short), (plain, short)]
        return np.column_stack([data.rolling(np.abs(v), "mean", w)[origins] for v, w in measures])
