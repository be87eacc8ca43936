"""The lags, seasonal periods and windows of a model, which shrink to fit a short series."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from bouton.core.json_record import JsonRecord
from bouton.forecasting.data.time_series import TimeSeries

_MAX_LAGS = 6


@dataclass(frozen=True)
class Lags(JsonRecord):
    recent: Annotated[int, "lags"]
    """How many of the latest values are features."""
    seasons: dict[str, int]
    """The period, in steps, of each season that the data has shown often enough."""
    longest_window: Annotated[int, "long"]
    is_nonnegative: Annotated[bool, "is_amount"]
    """Whether the target is, so that its seasonality may be multiplicative."""

    @classmethod
    def choose(cls, data: TimeSeries, horizon: int) -> Self:
        length, values = data.length, data.frame[data.target]
        seasons = {
            season: period
            for season, period in data.frequency.seasons().items()
            if length >= max(1.5 * period, period + horizon + 4)
        }
        window = min(max(8 * max(seasons.values(), default=0), 8 * horizon, 256), max(length, 16))
        is_nonnegative = values.dtype.is_numeric() and bool((values >= 0).all())
        return cls(int(np.clip(length // 20, 2, _MAX_LAGS)), seasons, window, is_nonnegative)

    @property
    def longest_lag(self) -> int:
        return max([self.recent, *self.seasons.values()])

    def error_window(self, horizon: int) -> int:
        """Enough steps to estimate the scale of recent errors."""
        return max(7 * min(self.seasons.values(), default=1), 10 * horizon, 24)

    def context_length(self, horizon: int) -> int:
        """No observation more steps than this before the origin affects a forecast."""
        period = max(self.seasons.values(), default=4 * self.recent)
        return self.longest_window + 2 * (period + horizon) + self.error_window(horizon)
