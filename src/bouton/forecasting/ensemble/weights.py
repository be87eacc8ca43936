"""The members' weights: those that did best in validation, tilted by each series' own errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.core.json_record import JsonRecord
from bouton.forecasting.combination import robust_weights
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.ensemble.members.registry import MEMBERS
from bouton.forecasting.ensemble.scales import error_units, is_intermittent, means_by
from bouton.forecasting.ensemble.validation import HeldOutForecasts

# A member that errs 1% more in a series than in the others loses up to so many percent of its
# weight there, and half of that if the series has only so many origins to judge by.
_TILT, _TILT_ORIGINS = 4.0, 15


@dataclass(frozen=True)
class MemberWeights(JsonRecord):
    shared: dict[str, float]
    by_series: dict[str, list[float]]
    """In the same order. A series that is not here has the shared ones."""

    @classmethod
    def fit(cls, validation: HeldOutForecasts, data: TimeSeries, names: Sequence[str]) -> Self:
        series, count = validation.series, len(data.labels)
        forecasts = validation.filled.T[[list(MEMBERS).index(name) for name in names]]
        errors = (validation.actual - forecasts) / error_units(data)[series]
        horizon = int(validation.ahead.max())
        prior = np.array([MEMBERS[name].prior_weight(data, horizon) for name in names])
        # Absolute errors would favour the members that forecast intermittent demand too low.
        is_sparse = is_intermittent(data)
        weights = robust_weights(errors, validation.effective_size, 8 if is_sparse else 0.3, prior)
        shared = dict(zip(names, weights.tolist(), strict=True))
        if is_sparse or len(names) == 1 or len(data.latest) == 1:
            return cls(shared, {})
        logs = np.log([means_by(series, np.abs(own), count) + 1e-6 for own in errors]).T
        logs -= logs[np.unique(series)].mean(axis=0)
        origins = np.bincount(np.unique(validation.steps * count + series) % count, minlength=count)
        tilts = _TILT * origins / (origins + _TILT_ORIGINS)
        tilted = weights * np.exp(-tilts[:, None] * (logs - logs.mean(axis=1, keepdims=True)))
        tilted /= tilted.sum(axis=1, keepdims=True)
        return cls(shared, data.by_name(tilted.round(3).tolist()))

    def combine(self, data: TimeSeries, series: Ints, forecasts: Floats) -> Floats:
        """Of forecasts[sample, kind of member]."""
        shared, columns = list(self.shared.values()), dict(zip(MEMBERS, forecasts.T, strict=True))
        weights = data.look_up(self.by_series, shared)
        weights /= weights.sum(axis=1, keepdims=True)
        pairs = zip(weights.T, self.shared, strict=True)
        return np.asarray(sum(own[series] * columns[name] for own, name in pairs))
