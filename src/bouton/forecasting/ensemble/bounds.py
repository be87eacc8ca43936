"""The limits that a target evidently has: 0 for an amount, and an extreme that it keeps meeting."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.core.json_record import JsonRecord
from bouton.forecasting.data.time_series import TimeSeries

# An extreme is a limit if a series came to it so many times, and stood there in this share of rows.
_FEWEST_VISITS, _LEAST_SHARE = 5, 0.03
WINDOW = 256
"""A limit lapses if one of so many latest values has passed it."""


@dataclass(frozen=True)
class Bounds(JsonRecord):
    floor: float | None
    """Of every series."""
    lows: dict[str, float]
    highs: dict[str, float]

    @classmethod
    def of(cls, data: TimeSeries) -> Self:
        values, steps = data.numbers(data.target)[data.observed], data.steps[data.observed]
        is_falling = steps[values == values.min()].min() >= np.quantile(steps, 0.9)
        # Among several series, the lowest is no sign that they all go on falling.
        floor = None if values.min() < 0 or (is_falling and len(data.latest) == 1) else 0.0
        lows = {name: -limit for name, limit in _tops(data, -values).items() if -limit != floor}
        return cls(floor, lows, _tops(data, values))

    def at(self, data: TimeSeries, origins: Ints) -> tuple[Floats, Floats]:
        """The lower and the upper limit of forecasts from each origin."""
        values, series = data.numbers(data.target), data.series[origins]
        floor = -np.inf if self.floor is None else self.floor
        lows = data.look_up(self.lows, floor)[series]
        highs = data.look_up(self.highs, np.inf)[series]
        least, most = (data.rolling(values, how, WINDOW)[origins] for how in ("min", "max"))
        lows = np.where(least >= lows, lows, np.where(least >= floor, floor, -np.inf))
        return lows, np.where(most > highs, np.inf, highs)


def _tops(data: TimeSeries, values: Floats) -> dict[str, float]:
    series, count = data.series[data.observed], len(data.labels)
    tops = np.full(count, -np.inf)
    np.maximum.at(tops, series, values)
    is_top = values == tops[series]
    visits = np.bincount(series, is_top & ~np.roll(is_top, 1), count)
    is_often = np.bincount(series, is_top - _LEAST_SHARE, count) > 0
    # A count that has seldom passed 0 or 1 meets its record often, and may still break it.
    is_small = (np.abs(tops) < 5) & (np.bincount(series, values % 1 != 0, count) == 0) & (tops > 0)
    limits = np.where((visits >= _FEWEST_VISITS) & is_often & ~is_small, tops, np.nan)
    return {name: top for name, top in data.by_name(limits.tolist()).items() if not np.isnan(top)}
