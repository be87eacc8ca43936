"""The baselines that a forecast must beat: naive, seasonal naive, mean and Markov chain."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.forecasting.data.time_series import TimeSeries, numbers_at
from bouton.forecasting.scores import group_means
from bouton.forecasting.spec import ForecastSpec, Samples, horizon_band


@dataclass(frozen=True)
class TransitionMatrix:
    """A Markov chain: how often each class has followed each, for each band of horizons."""

    probabilities: Floats
    """[band, class at the origin, class forecast]. The last class at the origin is 'unknown'."""

    @classmethod
    def fit(cls, data: TimeSeries, spec: ForecastSpec, samples: Samples, actual: Floats) -> Self:
        classes, bands = spec.class_count, horizon_band(spec.horizons)
        counts = np.zeros((bands[-1] - bands[0] + 1, classes + 1, classes))
        np.add.at(counts, (*_bands_and_states(data, spec, samples), actual.astype(int)), 1)
        # Smooth with one pseudo-count, shared out as the classes are overall.
        counts += counts.sum(axis=(0, 1)) / len(actual)
        return cls(counts / counts.sum(axis=2, keepdims=True))

    def predict(self, data: TimeSeries, spec: ForecastSpec, samples: Samples) -> Floats:
        return np.asarray(self.probabilities[_bands_and_states(data, spec, samples)])


def _bands_and_states(data: TimeSeries, spec: ForecastSpec, samples: Samples) -> tuple[Ints, Ints]:
    states = np.nan_to_num(spec.encode(data)[samples.origins], nan=-1).astype(int)
    return horizon_band(samples.ahead) - horizon_band(spec.horizons)[0], states


def naive_forecasts(
    data: TimeSeries, train: TimeSeries, spec: ForecastSpec, samples: Samples
) -> dict[str, Floats]:
    """Each baseline's forecasts[sample, output]. Means and rates come from `train` alone."""
    values, series = spec.encode(data), data.series[samples.origins]
    last = values[samples.origins]
    forecasts = {"same as now": spec.as_forecasts(last)}
    for season, period in data.frequency.seasons().items():
        if train.length > period and not spec.within:
            seasonal = numbers_at(values, samples.seasonal_rows(data, period))
            seasonal = np.where(np.isnan(seasonal), last, seasonal)
            forecasts[f"same as a {season} before"] = spec.as_forecasts(seasonal)
    if spec.is_regression:
        observations = spec.encode(train)[train.observed, None]
        return forecasts | {"usual value": _means(train, train.observed, observations)[series]}
    seen, actual = spec.labelled_samples(train)
    chain = TransitionMatrix.fit(train, spec, seen, actual)
    return forecasts | {
        "usual rate": _means(train, seen.origins, spec.as_forecasts(actual))[series],
        "usual rate, given now": chain.predict(data, spec, samples),
    }


def _means(data: TimeSeries, rows: Ints, values: Floats) -> Floats:
    """means[series, column] of the rows' values. A series without rows gets the overall mean."""
    series, count = data.series[rows], len(data.labels)
    means = np.column_stack([group_means(series, column, count) for column in values.T])
    return np.where(np.isnan(means), values.mean(axis=0), means)
