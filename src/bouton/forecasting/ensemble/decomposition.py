"""A series as the sum of a trend, its seasons, the effects of known columns and a remainder."""

import numpy as np

from bouton.core.arrays import Floats
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.ensemble.known_effects import KnownEffects
from bouton.forecasting.ensemble.links import Link
from bouton.forecasting.ensemble.pool import adjusted
from bouton.forecasting.ensemble.seasons import Smoother, seasons_of


def decompose(data: TimeSeries, effects: KnownEffects | None) -> dict[str, Floats]:
    """Each component in each row, in the target's units, or NaN where the target is missing.

    Where they multiply, each is what it adds to those before it.
    """
    rows, series, seasons = data.observed, data.series[data.observed], seasons_of(data)
    rest = adjusted(data, data.latest, effects)
    smoother = Smoother(rest, seasons, seasons[-1].period if seasons else data.length // 10)
    link = Link.choose(rest, smoother.fitted)
    units = link.units_of(rest, rest.latest)[series]
    trend, parts, _ = smoother.split(link.forward(rest.numbers(rest.target)[rows], units))
    terms = {f"season: {s.name}": (link, p, units) for s, p in zip(seasons, parts, strict=True)}
    if effects:
        link_of_known = effects.facts.link
        own = link_of_known.units_of(data, data.latest)[series]
        by_column = effects.by_column(data).items()
        terms |= {f"known: {name}": (link_of_known, part[rows], own) for name, part in by_column}
    components = {name: np.full(len(data.steps), np.nan) for name in ("trend", *terms)}
    components["trend"][rows] = total = link.inverse(trend, units)
    for name, (own_link, part, own_units) in terms.items():
        before, total = total, own_link.add(total, part, own_units)
        components[name][rows] = total - before
    return components
