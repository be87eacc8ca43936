"""How far a forecaster looks back, which shrinks to fit a short log."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bouton.forecasting.log import Log

_MOST_LAGS, _MOST_CYCLES = 6, 28


@dataclass(frozen=True)
class Reach:
    lags: int
    """How many of the latest values are inputs."""
    seasons: dict[str, int]
    """The steps of each cycle that the log has shown often enough."""
    long: int
    """The steps of the longest summary."""
    is_amount: bool
    """Whether the target is never negative, so that its seasons may grow with it."""

    @classmethod
    def of(cls, log: Log, horizon: int) -> Self:
        length, values = log.length, log.frame[log.target]
        seasons = {
            name: steps
            for name, steps in log.clock.seasons().items()
            if length >= max(1.5 * steps, steps + horizon + 4)
        }
        long = min(max(8 * max(seasons.values(), default=0), 8 * horizon, 256), max(length, 16))
        is_amount = values.dtype.is_numeric() and bool((values >= 0).all())
        return cls(int(np.clip(length // 20, 2, _MOST_LAGS)), seasons, long, is_amount)

    def recent(self, horizon: int) -> int:
        """Enough steps to tell how large the errors have lately been."""
        return max(7 * min(self.seasons.values(), default=1), 10 * horizon, 24)

    def history(self, horizon: int) -> int:
        """No reading that is more steps than this before a forecast has a part in it."""
        season = max(self.seasons.values(), default=4 * self.lags)
        return self.long + 2 * (season + horizon) + self.recent(horizon)

    def cycles(self, season: int) -> tuple[int, ...]:
        """How many of a season's cycles are averaged: a few, and as many as the reach holds."""
        most = int(np.clip(-(-self.long // season), 1, _MOST_CYCLES))
        return tuple(sorted({min(3, most), most}))
