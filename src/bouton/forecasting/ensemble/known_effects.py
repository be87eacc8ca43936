"""The effects of the columns that are known in advance, by Bayesian ridge regression.

They are taken out of the past, and added to whatever the members forecast from the rest, so they
count in full under any weights. Trend and seasons are partialled out first (Frisch and Waugh,
1933). Each series' coefficients are drawn towards those of all series.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bouton.core.arrays import Floats, Floats32, Ints
from bouton.core.blas import one_thread
from bouton.core.json_record import JsonRecord
from bouton.files.model_file import Saved
from bouton.forecasting.data.time_series import TimeSeries, numbers_at
from bouton.forecasting.ensemble.known_terms import TermKind, Terms
from bouton.forecasting.ensemble.links import Link
from bouton.forecasting.ensemble.scales import means_by
from bouton.forecasting.ensemble.seasons import Smoother, seasons_of
from bouton.forecasting.spec import Samples

_MOST_CELLS = 20_000_000
# The trend that is partialled out is a moving average of about so many rows.
_TREND_ROWS = 112
_ROUNDS = 12
# The least prior variance of a coefficient, in those of the noise: no effect is ever quite 0.
_LEAST_VARIANCE = 1e-4


@dataclass(frozen=True)
class _EffectFacts(JsonRecord):
    terms: list[Terms]
    link: Link
    limit: float
    """On a row's whole effect, so that a value never seen cannot overflow under a logarithm."""


@dataclass(frozen=True)
class KnownEffects:
    facts: _EffectFacts
    coefficients: Floats32
    """[series, term]. The last are those that all series share, for series that are new."""

    @classmethod
    def fit(cls, data: TimeSeries, terms: list[Terms]) -> Self:
        width = sum(len(own.kinds) for own in terms)
        data = data.tail(max(_MOST_CELLS // width // len(data.latest), 400))
        smoother, rows = _smoother(data), data.observed
        design = np.array([column[rows] for own in terms for column in own.columns(data)])
        rests = np.array([smoother.remainder(term) for term in design])
        groups = np.concatenate(
            [len(TermKind) * place + np.array(own.kinds) for place, own in enumerate(terms)]
        )
        series = np.unique(smoother.series, return_inverse=True)[1]

        def solve(linked: Floats) -> Floats:
            with one_thread():
                return _hierarchical_ridge(rests, smoother.remainder(linked), series, groups)

        def fitted(linked: Floats) -> Floats:
            rest = linked - np.einsum("tr,rt->r", design, solve(linked)[series])
            return linked - smoother.remainder(rest)

        link = Link.choose(data, fitted)
        units = link.units_of(data, data.latest)[smoother.series]
        coefficients = solve(link.forward(data.numbers(data.target)[rows], units))
        largest = np.abs(np.einsum("tr,rt->r", design, coefficients[series])).max()
        limit = float(largest + 1 if link.is_log else 1e9)
        return cls(_EffectFacts(terms, link, limit), coefficients.astype(np.float32))

    def by_column(self, data: TimeSeries) -> dict[str, Floats]:
        """Each column's effect in every row, on the linked scale."""
        places = self.facts.link.places_of(data)[data.series]
        coefficients = iter(self.coefficients.T)
        return {
            terms.column: np.asarray(
                sum(x * next(coefficients)[places] for x in terms.columns(data))
            )
            for terms in self.facts.terms
        }

    def total(self, data: TimeSeries) -> Floats:
        effects = np.sum(list(self.by_column(data).values()), axis=0)
        return np.asarray(effects.clip(-self.facts.limit, self.facts.limit))

    def removed_from(self, data: TimeSeries, origins: Ints) -> TimeSeries:
        values, link = data.numbers(data.target), self.facts.link
        units = link.units_of(data, origins)[data.series]
        return data.with_target(link.add(values, -self.total(data), units))

    def added_to(self, forecasts: Floats, data: TimeSeries, samples: Samples) -> Floats:
        link = self.facts.link
        effects = np.nan_to_num(numbers_at(self.total(data), data.shift(*samples)))
        units = link.units_of(data, samples.origins)[data.series[samples.origins]]
        return link.add(forecasts, effects, units)

    def to_saved(self) -> Saved:
        return Saved("known effects", self.facts.to_json(), {"coefficients": self.coefficients})

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        return cls(_EffectFacts.from_json(saved.facts), saved.arrays["coefficients"])


def _smoother(data: TimeSeries) -> Smoother:
    """It follows slow changes closely, so that only an effect's own ups and downs measure it."""
    seasons = seasons_of(data)
    seasons = [s for s in seasons if data.length >= (2 if s is seasons[0] else 6) * s.period]
    seasons = seasons[:1] + [season for season in seasons[1:] if season.name != "year"]
    period = seasons[-1].period if seasons else 1
    return Smoother(data, seasons, period * -(-_TREND_ROWS // period))


def _hierarchical_ridge(design: Floats, values: Floats, series: Ints, groups: Ints) -> Floats:
    """coefficients[series, term], and in a last row those that the series share."""
    ends = np.cumsum(np.bincount(series))[:-1]
    parts = np.split(np.vstack([design, values]), ends, axis=1)
    moments = np.array([part @ part.T for part in parts])
    grams, products, squares = moments[:, :-1, :-1], moments[:, :-1, -1], moments[:, -1, -1]
    sizes, count = np.bincount(series), len(moments)
    # A series of a few rows, or with no changes, has no noise to judge it by.
    usual = squares.sum() / sizes.sum() + 1e-30
    noise, own = (squares + usual) / (sizes + 1), np.zeros_like(products)
    for _ in range(3):
        weighted, wanted = grams / noise[:, None, None], products / noise[:, None]
        shared = _ridge(weighted.sum(0)[None], wanted.sum(0)[None], groups, np.median(noise))
        if count > 1:
            own = _ridge(weighted, wanted - weighted @ shared[0], groups, np.median(noise))
        both = shared + own
        explained = np.einsum("st,st->s", both, 2 * products - np.einsum("stu,su->st", grams, both))
        noise = (np.maximum(squares - explained, 0) + usual) / (sizes + 1)
    return np.vstack([both, shared])


def _ridge(grams: Floats, products: Floats, groups: Ints, noise: float) -> Floats:
    """Each group of terms has the prior variance that the evidence favours (MacKay, 1992)."""
    variances, count = np.full(len(groups), 4 * noise), groups.max() + 1
    # A sample of the series is enough to judge the variances by.
    some = slice(None, None, 1 + len(grams) // 100)
    for _ in range(_ROUNDS):
        posterior = np.linalg.inv(grams[some] + np.diag(1 / variances))
        means = np.einsum("stu,su->st", posterior, products[some])
        determined = 1 - posterior.diagonal(axis1=1, axis2=2) / variances
        sizes, shares = (
            means_by(groups, own.mean(axis=0), count) for own in (means**2, determined)
        )
        variances = np.maximum(sizes / np.maximum(shares, 1e-6), _LEAST_VARIANCE * noise)[groups]
    return np.linalg.solve(grams + np.diag(1 / variances), products[..., None])[..., 0]
