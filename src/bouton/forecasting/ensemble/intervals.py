"""Prediction intervals, from the ensemble's errors in validation.

An error's expected size is a log-linear function of the horizon, the forecast's level and how much
the series has lately moved, so the intervals widen smoothly. The quantiles of the errors in that
unit give their ends, as in normalised conformal prediction (Lei et al., 2018).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.core.blas import one_thread
from bouton.core.json_record import JsonRecord
from bouton.evaluation.conformal import warn_of_coverage
from bouton.forecasting.ensemble.validation import HeldOutForecasts
from bouton.forecasting.spec import ForecastSpec

# The normal scores at which the quantiles are kept.
_SCORES = np.linspace(-3.3, 3.3, 45)
# Coefficients that hold until the errors show otherwise, in the order of `_features`.
_PRIOR = np.array([0, 0.25, 0.3, 0, 0, 0, 0, 0, 0, 0, 0])
# The strengths of that, of normal tails and of symmetry, in independent errors.
_PRIOR_SIZE, _TAILS_SIZE, _SYMMETRY_SIZE = 10.0, 100.0, 2000.0
# The weights and the scale were fitted to these same errors, so few of them look too small.
_OPTIMISM = 2.0


@dataclass(frozen=True)
class ErrorModel(JsonRecord):
    count: int
    """Of the errors that it was fitted to."""
    coefficients: list[float]
    quantiles: list[float]
    """Of the errors in units of their scale, at each of the normal scores."""
    relative_change: float
    """The usual change against the level, for a series too short to show its own."""
    correlations: list[list[float]]
    """Of errors so many horizons apart: within a series, and between two series."""

    @classmethod
    def fit(cls, validation: HeldOutForecasts, forecasts: Floats, spec: ForecastSpec) -> Self:
        level, change = validation.volatility.T[:2]
        ratios = change[level * change > 0] / level[level * change > 0]
        relative = float(np.median(ratios)) if len(ratios) else 0.1
        units, features = _features(validation.volatility, validation.ahead, forecasts, relative)
        is_moving, size = units > 0, validation.effective_size
        if not is_moving.any():
            return cls(len(units), _PRIOR.tolist(), _SCORES.tolist(), relative, [[1.0], [0.0]])
        errors = (validation.actual - forecasts)[is_moving] / units[is_moving]
        with one_thread():
            coefficients = _gamma_regression(features[is_moving], np.abs(errors), size)
        errors /= np.exp(np.einsum("sf,f->s", features[is_moving], coefficients))
        series, steps, ahead = (own[is_moving] for own in validation[:3])
        correlations = _correlations(errors, series, steps, ahead, len(spec.horizons), size)
        quantiles = _quantiles(errors, size).tolist()
        return cls(len(units), coefficients.tolist(), quantiles, relative, correlations)

    def scales(self, volatility: Floats, ahead: Ints, forecasts: Floats) -> Floats:
        units, features = _features(volatility, ahead, forecasts, self.relative_change)
        return np.asarray(units * np.exp(np.einsum("sf,f->s", features, self.coefficients)))

    def offsets(self, coverages: Sequence[float]) -> Floats:
        """0 for the forecast, then each interval's ends, in units of the scale."""
        scores = normal_scores(coverages)
        return np.sign(scores) * np.maximum(
            np.sign(scores) * np.interp(scores, _SCORES, self.quantiles), 0
        )

    def total_scales(self, scales: Floats, series: Ints, ahead: Ints, groups: Ints) -> Floats:
        """Of each group's summed error. A series' samples share their origin."""
        span, count = int(np.ptp(ahead)) + 1, series.max() + 1
        lags = np.abs(np.arange(span) - np.arange(span)[:, None])
        within, between = (np.take(own, lags, mode="clip") for own in self.correlations)

        def variances(rows: Ints, correlations: Floats) -> Floats:
            table = _table(rows, ahead - ahead.min(), scales, span)
            return np.asarray(np.sum(table @ correlations * table, axis=1))

        pairs, paths = np.unique(groups * count + series, return_inverse=True)
        own = np.bincount(pairs // count, variances(paths, within - between))
        return np.asarray(np.sqrt(np.maximum(own + variances(groups, between), 0)))

    def check_coverage(self, coverage: float) -> None:
        warn_of_coverage(self.count, coverage)

    @property
    def deviation(self) -> float:
        """The root mean square of the errors, in units of the scale."""
        density = np.exp(-(_SCORES**2) / 2)
        return float(np.sqrt(np.average(np.square(self.quantiles), weights=density)))


def normal_scores(coverages: Sequence[float]) -> Floats:
    ends = (NormalDist().inv_cdf((1 + side * c) / 2) for c in coverages for side in (-1, 1))
    return np.array([0, *ends])


def _features(
    volatility: Floats, ahead: Ints, forecasts: Floats, relative_change: float
) -> tuple[Floats, Floats]:
    """Each sample's unit of error, and the features[sample, feature] that multiply it."""
    level, seasonal, plain = volatility.T[:3]
    plain = np.where(np.isnan(plain), relative_change * level, plain)
    units = np.where(np.isnan(seasonal), plain, seasonal) + 1e-3 * plain
    ratios = np.nan_to_num(volatility[:, 2:] / (units[:, None] + 1e-300), nan=1)
    plain, twice, seasonal_twice, recent, recent_plain = np.log(ratios.clip(0, 50) + 0.1).T
    height = np.log((np.abs(forecasts) + 0.1 * level + 1e-300) / (1.1 * level + 1e-300)).clip(-3, 3)
    far, noisiness = np.log(ahead), np.minimum(units / (level + 1e-300), 1) ** 0.5
    changes = plain, twice, seasonal_twice, recent_plain - plain
    crossed = far * twice, far * (recent_plain - plain), height * noisiness
    return units, np.column_stack([1 + 0 * far, far, recent, height, *changes, *crossed])


def _gamma_regression(features: Floats, sizes: Floats, effective_size: float) -> Floats:
    """Fisher scoring of a log-linear mean, with a ridge towards the prior."""
    penalties = np.append(0, np.full(len(_PRIOR) - 1, _PRIOR_SIZE / effective_size + 1e-3))
    curvature = features.T @ features / len(sizes) + np.diag(penalties)
    coefficients = _PRIOR.copy()
    coefficients[0] = np.log(np.mean(np.minimum(sizes, 100) / np.exp(features @ _PRIOR)) + 1e-9)
    for _ in range(20):
        # The cap keeps a few wild errors from setting the scale of all.
        misses = np.minimum((sizes + 1e-9) / np.exp(features @ coefficients), 6) - 1
        slope = misses @ features / len(sizes) - penalties * (coefficients - _PRIOR)
        coefficients += 0.7 * np.linalg.solve(curvature, slope)
    return coefficients


def _quantiles(errors: Floats, size: float) -> Floats:
    seen = np.quantile(errors, [NormalDist().cdf(score) for score in _SCORES])
    mirrored = np.quantile(np.abs(errors), [2 * NormalDist().cdf(abs(s)) - 1 for s in _SCORES])
    # One stretch of time has a bias of its own, which the next will not share.
    seen += (np.sign(_SCORES) * mirrored - seen) * _SYMMETRY_SIZE / (_SYMMETRY_SIZE + size)
    typical = np.minimum(np.abs(errors), 6).mean() * np.sqrt(np.pi / 2)
    student = typical * (_SCORES + (_SCORES**3 + _SCORES) / (4 * max(size, 3)))
    seen += (student - seen) * _TAILS_SIZE / (_TAILS_SIZE + size)
    return np.asarray(seen * (1 + _OPTIMISM / (size + 2)))


def _correlations(
    errors: Floats, series: Ints, steps: Ints, ahead: Ints, span: int, size: float
) -> list[list[float]]:
    errors = errors.clip(-6, 6)
    origins = np.unique(steps, return_inverse=True)[1]
    paths = np.unique(series * (origins.max() + 1) + origins, return_inverse=True)[1]
    (own, own_pairs), (every, every_pairs) = (
        [_lagged_products(rows, ahead - ahead.min(), v, span) for v in (errors, 1 + 0 * errors)]
        for rows in (paths, origins)
    )
    variance = own[0] / own_pairs[0] + 1e-300
    # Few errors are drawn towards those of a level that drifts a little.
    doubt = _PRIOR_SIZE / (_PRIOR_SIZE + size)
    within = _running_mean(own / variance, own_pairs) * (1 - doubt) + 0.3 * doubt
    between = _running_mean((every - own) / variance, every_pairs - own_pairs).clip(0, 1)
    within[0] = 1
    return [np.clip(within, between, 1).tolist(), between.tolist()]


def _table(rows: Ints, places: Ints, values: Floats, span: int) -> Floats:
    cells = np.bincount(rows * span + places, values, (rows.max() + 1) * span)
    return np.asarray(cells.reshape(-1, span), float)


def _lagged_products(rows: Ints, places: Ints, values: Floats, span: int) -> Floats:
    """For each lag, the sum of the products of a row's values that are so many places apart."""
    table = _table(rows, places, values, span)
    power = np.sum(np.abs(np.fft.rfft(table, 2 * span)) ** 2, axis=0)
    return np.fft.irfft(power)[:span]


def _running_mean(sums: Floats, counts: Floats) -> Floats:
    """A lag that few pairs show takes the mean of the one before."""
    means, prior = np.zeros(len(sums)), 0.1 * counts.max() + 1e-3
    for lag, (total, count) in enumerate(zip(sums, counts, strict=True)):
        weight = prior if lag > 1 else 1e-3
        means[lag] = (total + weight * means[lag - 1]) / (count + weight)
    return means
