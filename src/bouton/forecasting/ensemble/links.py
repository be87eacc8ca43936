"""The scale on which seasons and known effects add up: the target's own, or its logarithm."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.core.json_record import JsonRecord
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.ensemble.scales import means_by

# The share of a series' mean that is added before the logarithm, so that it takes a 0.
_OFFSET = 0.2


@dataclass(frozen=True)
class Link(JsonRecord):
    is_log: bool
    units: dict[str, float]
    """Each series' mean size in training, by which it is divided."""

    @classmethod
    def choose(cls, data: TimeSeries, fitted: Callable[[Floats], Floats]) -> Self:
        """The one that fits best. `fitted` smooths the linked values of the observed rows."""
        values, series = data.numbers(data.target)[data.observed], data.series[data.observed]
        by_series, links, errors = _units(data), [], []
        units = by_series[series]
        for is_log in (False, True) if values.min() >= 0 else (False,):
            links.append(link := cls(is_log, data.by_name(by_series.tolist())))
            smooth = link.inverse(fitted(link.forward(values, units)), units)
            errors.append(np.mean(np.abs(values - smooth) / units))
        return links[int(np.argmin(errors))]

    def units_of(self, data: TimeSeries, origins: Ints) -> Floats:
        """Of each series. One that is new has that of its rows up to the first of the origins."""
        units = data.look_up(self.units, np.nan)
        if not np.isnan(units).any():
            return units
        past = data.filter(np.arange(len(data.steps)) <= data.first_origins(origins)[data.series])
        return np.where(np.isnan(units), _units(past), units)

    def places_of(self, data: TimeSeries) -> Ints:
        """Each series' place among those of training. A new one comes after them all."""
        places = {name: place for place, name in enumerate(self.units)}
        return data.look_up(places, len(places))

    def forward(self, values: Floats, units: Floats) -> Floats:
        return np.log(np.maximum(values / units + _OFFSET, 1e-3)) if self.is_log else values / units

    def inverse(self, linked: Floats, units: Floats) -> Floats:
        return (np.exp(linked) - _OFFSET if self.is_log else linked) * units

    def add(self, values: Floats, effects: Floats, units: Floats) -> Floats:
        """The values with effects on the linked scale, which take away where they are negative."""
        if self.is_log:
            return values + (values + _OFFSET * units) * np.expm1(effects)
        return values + effects * units


def _units(data: TimeSeries) -> Floats:
    units = means_by(data.series, np.abs(data.numbers(data.target)), len(data.labels))
    return np.where(units > 0, units, 1.0)
