"""Replace spikes that lie far outside the range of their neighbours, as a Hampel filter does."""

import numpy as np

from bouton.core.arrays import Bools, Floats, Ints
from bouton.forecasting.data.time_series import ABSENT, TimeSeries, numbers_at

# An outlier is this many times the range between the outer deciles beyond them: 9 normal sigmas.
_FENCE = 3.0
_FEWEST_NEIGHBOURS, _SHORTEST_WINDOW, _LONGEST_WINDOW = 11, 50, 600
# So many in a row are a change of level.
_RUN = 3


def reach(data: TimeSeries) -> int:
    """How many steps back the judgement of a value reads."""
    return _window(data) + max(data.frequency.seasons().values(), default=0) + _RUN


def without_outliers(data: TimeSeries, until: Ints, excused: Bools | None = None) -> TimeSeries:
    """`until` is the last row of each series that may serve to judge an earlier one."""
    values, window, rows = data.numbers(data.target), _window(data), np.arange(len(data.steps))
    ends = np.minimum(until, data.series.searchsorted(np.arange(len(until)), "right") - 1)
    visible = np.maximum(rows, ends[data.series])
    centred = np.minimum(rows + window // 2, visible)
    # An order among many days without one is no outlier, so it is compared with other orders.
    amounts = np.where(values == 0, np.nan, values)
    low, high = (data.rolling_quantile(amounts, share, window)[centred] for share in (0.1, 0.9))
    count = data.rolling(1.0 * ~np.isnan(amounts), "sum", window)[centred]
    spread = np.where((count >= _FEWEST_NEIGHBOURS) & (high > low), high - low, np.nan)
    excess = np.nan_to_num((amounts - amounts.clip(low, high)) / spread)
    if not len(far := np.flatnonzero(np.abs(excess) > _FENCE)):
        return data

    def is_alike(lag: int) -> Bools:
        others = data.shift(far, lag)
        is_seen = (others != ABSENT) & (others <= visible[far])
        return np.asarray(is_seen & (excess[others] * np.sign(excess[far]) > _FENCE / 3))

    # Near the end, a new level has not yet moved the deciles.
    is_run = np.sum([is_alike(lag) for lag in range(1 - _RUN, _RUN)], axis=0) >= _RUN
    is_real = is_run & (centred[far] < far + window // 2)
    periods = sorted(data.frequency.seasons().values())
    for period in periods:
        # A feast keeps its date, and so moves against the weeks.
        slack = 2 if period > 50 else 0
        for lag in range(period - slack, period + slack + 1):
            is_real |= is_alike(lag) | is_alike(-lag)
    far = far[~is_real if excused is None else ~(is_real | excused[far])]
    cleaned: Floats = values.copy()
    cleaned[far] = np.nan
    earlier = numbers_at(cleaned, data.shift(far, -min(periods, default=1)))
    cleaned[far] = np.where(np.isnan(earlier), (low + high)[far] / 2, earlier)
    return data.with_target(cleaned)


def _window(data: TimeSeries) -> int:
    periods = data.frequency.seasons().values()
    return max([_SHORTEST_WINDOW, *(2 * p for p in periods if 2 * p <= _LONGEST_WINDOW)])
