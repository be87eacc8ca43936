"""Rolling-origin validation: what the members forecast of rows that they were not trained on."""

from typing import Any, NamedTuple, Self

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.spec import ForecastSpec, Samples

_SAMPLES, _SAMPLES_PER_SERIES, _FEWEST_ORIGINS = 60_000, 60, 16


class HeldOutForecasts(NamedTuple):
    """Each array has a row for each sample."""

    series: Ints
    steps: Ints
    """Of the origins."""
    ahead: Ints
    actual: Floats
    forecasts: Floats
    """A column for each kind of member, with NaN where there was none."""
    volatility: Floats
    """What `ErrorModel` reads of the past."""

    @classmethod
    def of(cls, data: TimeSeries, samples: Samples, forecasts: Floats, volatility: Floats) -> Self:
        series, steps = data.series[samples.origins], data.steps[samples.origins]
        return cls(series, steps, samples.ahead, samples.targets(data), forecasts, volatility)

    def after(self, past: "HeldOutForecasts | None") -> "HeldOutForecasts":
        if past is None:
            return self
        columns: list[Any] = [np.concatenate(pair) for pair in zip(past, self, strict=True)]
        return HeldOutForecasts(*columns)

    @property
    def filled(self) -> Floats:
        """The forecasts, where a member that was not there counts as the mean of the rest."""
        means = np.nanmean(self.forecasts, axis=1, keepdims=True)
        return np.where(np.isnan(self.forecasts), means, self.forecasts)

    @property
    def effective_size(self) -> float:
        """The number of independent errors. Those of neighbouring steps and series are not."""
        steps = self.steps + self.ahead
        spans = min(np.ptp(self.steps) / self.ahead.mean() + 1, len(np.unique(self.steps)))
        each = len(np.unique(self.series)) ** 0.75
        return float(min(np.sqrt(spans * len(np.unique(steps))) * each, len(steps)))


def validation_start(data: TimeSeries, spec: ForecastSpec) -> int:
    """The last step of training. A fifth of the rows follow it, and if possible a whole horizon."""
    steps = np.sort(data.steps[data.observed])
    start = min(steps[int(0.8 * (len(steps) - 1))] - spec.horizons[0] + 1, steps[-1] - spec.horizon)
    return int(max(start, min(steps[len(steps) // 2], steps[-1] - spec.horizons[0]), steps[0]))


def validation_samples(data: TimeSeries, spec: ForecastSpec, start: int) -> Samples:
    """From step `start` on. All series have the same origins and horizons, to be compared by."""
    rng, horizons = np.random.default_rng(0), spec.horizons
    rows = data.observed[data.steps[data.observed] >= start]
    rows = rows[data.steps[rows] + horizons[0] <= data.steps[data.observed].max()]
    steps, places = np.unique(data.steps[rows], return_inverse=True)
    most = max(_SAMPLES, _SAMPLES_PER_SERIES * len(data.latest))
    share = min(most / max(len(rows) * len(horizons), 1), 1)
    kept = rng.permutation(len(steps))[: max(round(share * len(steps)), _FEWEST_ORIGINS)]
    is_wanted = np.zeros((len(steps), len(horizons)), bool)
    is_wanted[kept] = rng.random((len(kept), len(horizons))) * len(kept) <= share * len(steps)
    is_kept = is_wanted.sum(axis=1)[places] > 0
    which, ahead = np.nonzero(is_wanted[places[is_kept]])
    samples = Samples(rows[is_kept][which], horizons[ahead])
    return samples.take(~np.isnan(samples.targets(data)))
