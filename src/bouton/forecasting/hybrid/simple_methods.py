"""Simple forecasting methods: moving averages, drift, and seasonal means.

Each follows a trend beyond the values seen in training. Each reads a fixed window of the past and
holds no state, so it applies to any later data.
"""

from collections.abc import Iterator

import numpy as np

from bouton.core.arrays import Floats
from bouton.forecasting.data.time_series import ABSENT, TimeSeries
from bouton.forecasting.hybrid.lags import Lags
from bouton.forecasting.spec import Samples

# So many samples, with all their earlier cycles, stay in the processor's cache.
_BATCH_SIZE = 2048
# A season is averaged over its last few cycles, and over as many as the longest window holds.
_FEW_CYCLES, _MAX_CYCLES = 3, 28


class SimpleMethods:
    def __init__(self, data: TimeSeries, lags: Lags) -> None:
        self.data, self.lags = data, lags
        values, periods = data.numbers(data.target), lags.seasons.values()
        self._period = period = min(periods, default=4)
        windows = sorted({1, 2, 4, 8, *periods, lags.longest_window // 4, lags.longest_window})
        self._levels = {window: data.rolling(values, "mean", window) for window in windows}
        self._long = [window for window in windows[-2:] if window > period]
        self._short = sorted({1, 2, 4, period})
        # The mean age of each window's observations, which gaps move away from its middle.
        times = np.where(np.isnan(values), np.nan, data.steps - data.steps.min())
        self._ages = {w: times - data.rolling(times, "mean", w) for w in (1, period, *self._long)}
        # ABSENT indexes one more row, which adds nothing to a sum.
        self._is_observed = np.append(~np.isnan(values), False)
        self._padded = {w: np.append(self._levels[w], 0) for w in (*self._short, *periods)}

    def batches(self, samples: Samples) -> Iterator[Floats]:
        """forecasts[method, sample]. A method that lacks history forecasts the current level."""
        for start in range(0, len(samples.origins), _BATCH_SIZE):
            batch = samples.take(slice(start, start + _BATCH_SIZE))
            levels = {window: level[batch.origins] for window, level in self._levels.items()}
            yield np.array(
                [*levels.values(), *self._drift(batch, levels), *self._seasonal(batch, levels)]
            )

    def _drift(self, samples: Samples, levels: dict[int, Floats]) -> Iterator[Floats]:
        """Extrapolate the slope from the mean of a long window to that of the last season."""
        ages = {window: age[samples.origins] for window, age in self._ages.items()}
        for long in self._long:
            run = ages[long] - ages[self._period]
            slope = (levels[self._period] - levels[long]) / np.where(run >= 1, run, np.inf)
            for short in sorted({1, self._period}):
                yield levels[short] + slope * (samples.ahead + ages[short])

    def _seasonal(self, samples: Samples, levels: dict[int, Floats]) -> Iterator[Floats]:
        """The seasonal mean, then the current levels with additive and multiplicative seasons."""
        (origins, ahead), data = samples, self.data
        for period in self.lags.seasons.values():
            windows = sorted({*self._short, period})
            current = np.array([levels[window] for window in windows])
            cycles = int(np.clip(-(-self.lags.longest_window // period), 1, _MAX_CYCLES))
            # The same origin and horizon in each earlier cycle: [cycle, sample].
            back = (-(-ahead // period) + np.arange(cycles)[:, None]) * period
            start, end = data.shift(origins, -back), data.shift(origins, ahead - back)
            is_complete = self._is_observed[start] & self._is_observed[end]
            start[~is_complete] = end[~is_complete] = ABSENT
            terms = [self._padded[1][end], *(self._padded[window][start] for window in windows)]
            for count in sorted({min(_FEW_CYCLES, cycles), cycles}):
                seen = is_complete[:count].sum(axis=0)
                means = np.array([term[:count].sum(axis=0) for term in terms]) / np.maximum(seen, 1)
                seasonal_mean, earlier = means[0], means[1:]
                yield np.where(seen > 0, seasonal_mean, levels[period])
                yield from current + (seasonal_mean - earlier)
                if self.lags.is_nonnegative:
                    growth = np.clip(current / np.maximum(earlier, 1e-200), 0.2, 5)
                    yield from np.where(seen > 0, seasonal_mean * growth, current)
