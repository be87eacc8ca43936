"""The latest values before each origin as a row of a matrix, with the gaps filled."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bouton.core.arrays import Floats, Ints
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.spec import Samples

# So many values stay in the processor's cache.
_BATCH_CELLS = 2**16


class Windows:
    def __init__(self, data: TimeSeries, length: int) -> None:
        self._length, rows = length, data.observed
        # The series lie end to end. No gap need be longer than a window, nor can any be crossed.
        moves = np.minimum(np.diff(data.steps[rows], prepend=0), length)
        moves[np.diff(data.series[rows], prepend=-1) != 0] = length
        self._ends = np.zeros(len(data.steps), np.int64)
        self._ends[rows] = np.cumsum(moves)
        self._values = np.full(self._ends.max() + 1, np.nan)
        self._values[self._ends[rows]] = data.numbers(data.target)[rows]

    def at(self, origins: Ints) -> Floats:
        """values[origin, step], the latest last, and NaN where there is none."""
        views = sliding_window_view(self._values, self._length)
        return np.asarray(views[self._ends[origins] - self._length + 1])

    def batches(self, origins: Ints) -> list[Ints]:
        return np.array_split(origins, 1 + len(origins) // max(_BATCH_CELLS // self._length, 256))

    def forecast(self, samples: Samples, method: Callable[[Floats], Floats], first: int) -> Floats:
        """`method` maps windows to forecasts[window, horizon], from `first` steps ahead on."""
        origins, places = np.unique(samples.origins, return_inverse=True)
        forecasts, order = np.empty(len(places)), np.argsort(places, kind="stable")
        ends, done = np.append(0, np.cumsum(np.bincount(places))), 0
        for batch in self.batches(origins) if len(origins) else ():
            own = order[ends[done] : ends[done + len(batch)]]
            forecasts[own] = method(self.at(batch))[places[own] - done, samples.ahead[own] - first]
            done += len(batch)
        return forecasts


def filled(windows: Floats, period: int) -> Floats:
    """A gap takes the value of the nearest cycle that has one or, failing that, of a neighbour."""
    if not len(rows := np.flatnonzero(np.isnan(windows).any(axis=1))):
        return windows
    cycles = _nearest(windows[rows].reshape(len(rows), -1, period))
    windows = windows.copy()
    windows[rows] = _nearest(cycles.reshape(len(rows), -1))
    return windows


def _nearest(values: Floats) -> Floats:
    """Fill forwards along axis 1, and then backwards."""
    places = np.arange(values.shape[1]).reshape(-1, *[1] * (values.ndim - 2))
    for _ in range(2):
        if (is_gap := np.isnan(values)).any():
            sources = np.maximum.accumulate(np.where(is_gap, 0, places), axis=1)
            values = np.take_along_axis(values, sources, axis=1)
        values = values[:, ::-1]
    return values
