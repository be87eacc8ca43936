"""The statistical baseline: a forecast combination (Bates and Granger, 1969) of simple methods.

It gives a level, and the scale of its own recent errors. The networks work in those units.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.core.json_record import JsonRecord
from bouton.forecasting.combination import optimal_weights
from bouton.forecasting.data.time_series import ABSENT, TimeSeries
from bouton.forecasting.hybrid.lags import Lags
from bouton.forecasting.hybrid.simple_methods import SimpleMethods
from bouton.forecasting.spec import Samples, horizon_band

_MAX_SAMPLES = 30_000
# The weight of a series' training error in its scale, against 1 for its recent errors.
_TRAINING_ERROR_WEIGHT = 0.15


@dataclass(frozen=True)
class Combination(JsonRecord):
    """The baseline for one band of horizons."""

    horizon: int
    """The band's median."""
    weights: Annotated[list[float], "shares"]
    """Of each method."""
    training_mae: Annotated[dict[str, float], "usual_misses"]
    """Of each series."""

    @classmethod
    def fit(cls, methods: SimpleMethods, samples: Samples, actual: Floats) -> Self:
        data, errors = methods.data, actual - np.hstack(list(methods.batches(samples)))
        codes, series = np.unique(data.series[samples.origins], return_inverse=True)
        counts = np.bincount(series)
        # Each series counts alike, whatever its scale.
        scales = np.bincount(series, np.abs(errors).mean(axis=0)) / counts
        # Forecasts whose horizons overlap are not independent.
        effective_size = len(np.unique(samples.origins)) / samples.ahead.mean()
        weights = optimal_weights(errors / np.where(scales > 0, scales, 1)[series], effective_size)
        maes = np.bincount(series, np.abs(np.einsum("r,rc->c", weights, errors))) / counts
        # A perfect combination still needs a scale well above rounding errors.
        maes = np.maximum(maes, 1e-6 * scales)
        by_name = {str(n): float(m) for n, m in zip(data.aliases[codes], maes, strict=True) if m}
        return cls(int(np.median(samples.ahead)), weights.tolist(), by_name)

    def predict(self, methods: SimpleMethods, samples: Samples) -> tuple[Floats, Floats]:
        """Each sample's level, and the scale of the errors in the window before its origin."""
        data, window = methods.data, methods.lags.error_window(self.horizon)
        # The earlier forecasts, at the median horizon, whose errors fall in those windows.
        firsts = np.full(len(data.labels), np.inf)
        np.minimum.at(firsts, data.series[samples.origins], data.steps[samples.origins] - window)
        ends = data.observed[(data.steps > firsts[data.series])[data.observed]]
        starts = data.shift(ends, -self.horizon)
        ends, starts = ends[starts != ABSENT], starts[starts != ABSENT]
        # Most samples are among those forecasts, so compute each only once.
        is_median, by_origin = samples.ahead == self.horizon, np.empty(len(data.steps))
        is_needed = np.zeros(len(by_origin), bool)
        is_needed[starts] = is_needed[samples.origins[is_median]] = True
        rows = np.flatnonzero(is_needed)
        by_origin[rows] = self.combine(methods, Samples(rows, np.full(len(rows), self.horizon)))
        levels, errors = by_origin[samples.origins], np.full(len(by_origin), np.nan)
        levels[~is_median] = self.combine(methods, samples.take(~is_median))
        errors[ends] = np.abs(data.numbers(data.target)[ends] - by_origin[starts])
        return levels, self._scale(data, errors, samples.origins, window)

    def combine(self, methods: SimpleMethods, samples: Samples) -> Floats:
        parts = (np.einsum("r,rc->c", self.weights, batch) for batch in methods.batches(samples))
        return np.concatenate([np.empty(0), *parts])

    def _scale(self, data: TimeSeries, errors: Floats, origins: Ints, window: int) -> Floats:
        """The rolling mean absolute error, shrunk towards that of training. It is never 0."""
        total = data.rolling(errors, "sum", window)[origins]
        count = data.rolling(1.0 * ~np.isnan(errors), "sum", window)[origins]
        prior = data.look_up(self.training_mae, np.nan)[data.series[origins]]
        # A series that training did not see has only its own past.
        prior = np.where(np.isnan(prior), total / (count + 1e-9), prior)
        weight = _TRAINING_ERROR_WEIGHT * window
        scale = (total + weight * prior) / (count + weight)
        return np.where(scale > 0, scale, min(self.training_mae.values(), default=1.0))


@dataclass(frozen=True)
class StatisticalBaseline:
    bands: tuple[Combination, ...]

    @classmethod
    def fit(cls, data: TimeSeries, samples: Samples, lags: Lags) -> Self:
        actual = samples.targets(data)
        samples, actual = samples.take(is_known := ~np.isnan(actual)), actual[is_known]
        combinations, bands, methods = [], horizon_band(samples.ahead), SimpleMethods(data, lags)
        history = samples.origins - np.searchsorted(data.series, data.series[samples.origins])
        for band in np.unique(bands):
            own = np.flatnonzero(bands == band)
            # Skip the start of each series, where the methods have too little history.
            warm_up = min(max(lags.seasons.values(), default=4), np.median(history[own]))
            own = own[history[own] >= warm_up]
            own = np.sort(np.random.default_rng(0).permutation(own)[:_MAX_SAMPLES])
            combinations.append(Combination.fit(methods, samples.take(own), actual[own]))
        return cls(tuple(combinations))

    def predict(self, data: TimeSeries, samples: Samples, lags: Lags) -> tuple[Floats, Floats]:
        """Each sample's level, and the scale of error to expect of it."""
        medians, nearest = [band.horizon for band in self.bands], self._nearest(samples)
        (level, scale), methods = np.empty((2, len(nearest))), SimpleMethods(data, lags)
        for band in np.unique(nearest):
            own = nearest == band
            level[own], scale[own] = self.bands[band].predict(methods, samples.take(own))
        # Errors grow with the horizon inside a band too.
        maes = np.array([np.mean([*band.training_mae.values()] or 1) for band in self.bands])
        return level, scale * np.interp(samples.ahead, medians, maes) / maes[nearest]

    def levels(self, data: TimeSeries, samples: Samples, lags: Lags) -> Floats:
        nearest, methods = self._nearest(samples), SimpleMethods(data, lags)
        levels = np.empty(len(nearest))
        for band in np.unique(nearest):
            own = nearest == band
            levels[own] = self.bands[band].combine(methods, samples.take(own))
        return levels

    def _nearest(self, samples: Samples) -> Ints:
        medians = horizon_band(np.array([band.horizon for band in self.bands]))
        return np.asarray(np.abs(horizon_band(samples.ahead)[:, None] - medians).argmin(axis=1))

    def to_json(self) -> list[dict[str, Any]]:
        return [band.to_json() for band in self.bands]

    @classmethod
    def from_json(cls, saved: Sequence[Mapping[str, Any]]) -> Self:
        return cls(tuple(map(Combination.from_json, saved)))
