"""Exponential smoothing of each seasonally adjusted window, which needs no training.

A grid of smoothing parameters is run over the window and averaged by likelihood, which is steadier
on short series than the best one alone (Kolassa, 2011). The smallest of them suit intermittent
demand, whose rate they follow much as the method of Teunter, Syntetos and Babai (2011) does.
"""

from abc import abstractmethod
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.core.json_record import JsonRecord
from bouton.files.model_file import Saved
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.ensemble.members.base import ForecastMember
from bouton.forecasting.ensemble.members.windows import Windows
from bouton.forecasting.ensemble.scales import periods_seen
from bouton.forecasting.spec import Samples
from bouton.forecasting.task import Task

_LONGEST_PERIOD, _LONGEST_WINDOW = 200, 600
# So many of the latest values are smoothed. Those before them serve the seasons alone.
_SMOOTHED = 96
_CYCLE_DECAY = 0.75
_ALPHAS = 0.02, 0.06, 0.12, 0.2, 0.35, 0.55, 0.8, 1.0


@dataclass(frozen=True)
class ExponentialSmoothing(ForecastMember, JsonRecord):
    period: int
    length: int
    """Of the window, in whole cycles."""
    first: int
    last: int
    """The horizons."""

    @classmethod
    def fit(cls, task: Task, earlier: Self | None = None) -> Self:
        periods = periods_seen(task.data, 1.5, _LONGEST_PERIOD) or [1]
        # A longer season holds the shorter ones, but needs more cycles to be worth its noise.
        period = max([periods[0], *periods_seen(task.data, 3, _LONGEST_PERIOD)])
        cycles = max(min(10, _LONGEST_WINDOW // period), -(-_SMOOTHED // period))
        return cls(period, period * cycles, int(task.spec.horizons[0]), task.spec.horizon)

    def predict(self, data: TimeSeries, samples: Samples, threads: int | None = 1) -> Floats:
        return Windows(data, self.length).forecast(samples, self._forecast, self.first)

    def _forecast(self, windows: Floats) -> Floats:
        horizons, period = np.arange(self.first, self.last + 1), self.period
        factors, terms = _seasons(windows, period)
        recent, phases = windows[:, -_SMOOTHED:], np.arange(-_SMOOTHED, 0) % period
        recent = (recent - terms[:, phases]) / factors[:, phases]
        centre = _mean(recent, axis=1)[:, None]
        size = _mean(np.abs(recent - centre), axis=1)[:, None]
        ahead = self._extrapolate((recent - centre) / (size + 1e-300), horizons)
        phases = (horizons - 1) % period
        return np.asarray((centre + size * ahead) * factors[:, phases] + terms[:, phases])

    @abstractmethod
    def _extrapolate(self, values: Floats, horizons: Ints) -> Floats:
        """forecasts[window, horizon] of standardised values[window, step], which have no season."""

    @property
    def context_length(self) -> int:
        return self.length

    def to_saved(self) -> Saved:
        return Saved(self.name, self.to_json(), {})

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        return cls.from_json(saved.facts)


class Theta(ExponentialSmoothing):
    """Assimakopoulos and Nikolopoulos (2000): simple smoothing, with half the slope of the line."""

    name = "theta"

    def _extrapolate(self, values: Floats, horizons: Ints) -> Floats:
        drift = _slope(values)[:, None] / 2
        alphas = np.array(_ALPHAS)
        flat = values - drift * np.arange(1 - values.shape[1], 1)
        levels, _, log_likelihoods = _smooth(flat, alphas, *np.zeros((2, len(alphas))))
        level = np.sum(_akaike_weights(log_likelihoods) * levels, axis=0)[:, None]
        return np.asarray(level + drift * horizons)


class DampedTrend(ExponentialSmoothing):
    """Gardner and McKenzie (1985), from no trend at all to Holt's straight one."""

    name = "damped trend"

    def _extrapolate(self, values: Floats, horizons: Ints) -> Floats:
        trends = (0, 0), (0.02, 1), (0.1, 0.95), (0.35, 0.85)
        grid = [(alpha, alpha * share, phi) for alpha, (share, phi) in product(_ALPHAS, trends)]
        alphas, betas, phis = np.transpose(grid)
        levels, slopes, log_likelihoods = _smooth(values, alphas, betas, phis)
        # As in Akaike's criterion, a trend pays for its two parameters.
        weights = _akaike_weights(log_likelihoods - 2 * (phis > 0)[:, None])
        reach = np.cumsum(phis[:, None] ** np.arange(1, horizons[-1] + 1), axis=1)[:, horizons - 1]
        level = np.sum(weights * levels, axis=0)[:, None]
        return np.asarray(level + np.einsum("gw,gh->wh", weights * slopes, reach))


def _smooth(
    values: Floats, alphas: Floats, betas: Floats, phis: Floats
) -> tuple[Floats, Floats, Floats]:
    """The last level and slope, and the log likelihood, each by [grid point, window]."""
    is_seen, steps = ~np.isnan(values), np.arange(values.shape[1])
    starts, known = is_seen.argmax(axis=1), np.nan_to_num(values)
    ages = steps - starts[:, None]
    start_slope = _slope(values) * (phis > 0)[:, None]
    # The first level is a backcast, with the weights that the smoothing itself would give.
    weights = np.maximum(1 - alphas, 1e-3)[:, None] ** steps
    places = np.minimum(steps + starts[:, None], steps[-1])
    is_counted = np.take_along_axis(is_seen, places, 1) & (steps + starts[:, None] <= steps[-1])
    total, mean, age = (
        np.einsum("gs,ws->gw", weights, is_counted * own)
        for own in (1.0, np.take_along_axis(known, places, 1), steps + 1.0)
    )
    start_level = (mean - start_slope * age) / total
    level, slope, alpha, beta, phi = (
        own.astype(np.float32)
        for own in (start_level, start_slope, alphas[:, None], betas[:, None], phis[:, None])
    )
    squares, has_trend = np.zeros_like(level), phis.any()
    columns = (np.ascontiguousarray(own.T, np.float32) for own in (known, is_seen, ages >= 0))
    for value, seen, has_begun in zip(*columns, strict=True):
        if has_trend:
            slope *= phi if has_begun.all() else np.where(has_begun, phi, 1)
            level += slope * has_begun
        error = (value - level) * seen
        squares += error * error
        level += alpha * error
        if has_trend:
            slope += beta * error
    log_likelihoods = -is_seen.sum(axis=1) / 2 * np.log(squares + 1e-9)
    return level.astype(float), slope.astype(float), log_likelihoods


def _akaike_weights(log_likelihoods: Floats) -> Floats:
    weights = np.exp(log_likelihoods - log_likelihoods.max(axis=0))
    return np.asarray(weights / weights.sum(axis=0))


def _mean(values: Floats, axis: int) -> Floats:
    """Of those that are not NaN, or else 0."""
    is_seen = ~np.isnan(values)
    return np.asarray(np.where(is_seen, values, 0).sum(axis) / np.maximum(is_seen.sum(axis), 1))


def _slope(values: Floats) -> Floats:
    """Of each row's least-squares line."""
    steps = np.arange(values.shape[1]) + 0 * values
    steps -= _mean(steps, axis=1)[:, None]
    return _mean(steps * values, axis=1) / (_mean(steps**2, axis=1) + 1e-9)


def _seasons(windows: Floats, period: int) -> tuple[Floats, Floats]:
    """factors[window, phase] where they fit better than terms to add, and otherwise those.

    This is the classical decomposition, shrunk as by Miller and Williams (2003).
    """
    count = len(windows)
    if period == 1:
        return np.ones((count, 1)), np.zeros((count, 1))
    level = _mean(windows, axis=1)[:, None]
    trend = (level + _moving_average(windows - level, period)).reshape(count, -1, period)
    shapes, is_seen = windows.reshape(trend.shape) - trend, ~np.isnan(windows).reshape(trend.shape)
    weights = is_seen * _CYCLE_DECAY ** np.arange(trend.shape[1])[::-1, None]
    weights /= weights.sum(axis=1, keepdims=True) + 1e-300
    shapes, trend = np.where(is_seen, shapes, 0), np.maximum(trend, 0.02 * np.abs(level[:, None]))
    terms, ratios = _profile(shapes, weights), _profile(shapes / (trend + 1e-300), weights)
    added, multiplied = (
        np.sum(weights * np.abs(shapes - fitted), axis=(1, 2))
        for fitted in (terms[:, None], ratios[:, None] * trend)
    )
    is_positive = np.fmin.reduce(windows, axis=1) > 0.02 * np.abs(level[:, 0])
    is_product = (is_positive & (multiplied < added))[:, None]
    return np.maximum(1 + ratios * is_product, 0.02), terms * ~is_product


def _profile(shapes: Floats, weights: Floats) -> Floats:
    """The mean of shapes[window, cycle, phase], less as much of it as noise would give."""
    profile, overlap = np.sum(weights * shapes, axis=1), np.sum(weights**2, axis=1)
    scatter = np.sum(weights * (shapes - profile[:, None]) ** 2, axis=(1, 2))
    freedom = np.sum((1 - overlap) * (overlap > 0), axis=1)
    noise = scatter / (freedom + 1e-9) * overlap.mean(axis=1)
    profile -= profile.mean(axis=1, keepdims=True)
    kept = np.maximum(1 - noise / (np.mean(profile**2, axis=1) + 1e-300), 0) * (freedom > 1)
    return np.asarray(profile * kept[:, None])


def _moving_average(windows: Floats, period: int) -> Floats:
    """Centred, over one cycle. At either end it goes on with the slope of the nearest cycles."""
    is_seen, length = ~np.isnan(windows), windows.shape[1]
    sums, counts = (
        np.cumsum(np.pad(own, ((0, 0), (1, 0))), axis=1)
        for own in (np.nan_to_num(windows), is_seen)
    )
    counts = counts[:, period:] - counts[:, :-period]
    means = (sums[:, period:] - sums[:, :-period]) / np.maximum(counts, 1)
    last = length - period
    first = np.minimum(is_seen.argmax(axis=1), last)[:, None]
    span = np.minimum(last - first, period)
    # Where the cycle around each step begins, which is between two steps if the period is even.
    wanted = np.arange(length) - (period - 1) / 2
    places = wanted.clip(first, last)

    def at(places: Floats | Ints) -> Floats:
        return np.take_along_axis(means, places.astype(np.intp), axis=1)

    early, late = at(first + span) - at(first), means[:, -1:] - at(last - span)
    slopes = np.where(wanted < first, early, late) / period
    return np.asarray((at(places) + at(places + 0.5)) / 2 + slopes * (wanted - places))
