"""What is usual for each series: the size of its changes, its seasons, and its share of zeros."""

import math

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.forecasting.data.time_series import TimeSeries, numbers_at
from bouton.forecasting.scores import group_means, naive_errors

_INTERMITTENT_ZEROS = 0.15


def periods_seen(data: TimeSeries, cycles: float, longest: float = math.inf) -> list[int]:
    """The seasonal periods, shortest first, of which the data holds so many cycles."""
    most = min(data.length / cycles, longest)
    return sorted(period for period in data.frequency.seasons().values() if period <= most)


def is_intermittent(data: TimeSeries) -> bool:
    """Whether the target is an amount that is often 0, and at no fixed times."""
    values = data.numbers(data.target)
    period = min(periods_seen(data, 2), default=1)
    is_new_zero = (values == 0) & (differences(data, values, period) != 0)
    return bool(np.nanmin(values) >= 0 and is_new_zero.mean() > _INTERMITTENT_ZEROS / 2)


def differences(data: TimeSeries, values: Floats, lag: int) -> Floats:
    return values - numbers_at(values, data.shift(np.arange(len(values)), -lag))


def means_by(groups: Ints, values: Floats, count: int) -> Floats:
    """A group with no values has 0."""
    return np.nan_to_num(group_means(groups, values, count))


def error_units(data: TimeSeries) -> Floats:
    """MASE's scale, but never 0 or NaN. A series without one has the largest, so counts least."""
    errors = np.nan_to_num(naive_errors(data))
    return np.where(errors > 0, errors, errors.max() or 1.0)
