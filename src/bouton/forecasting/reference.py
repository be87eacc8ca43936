"""The reference: a blend of rules of thumb, from which the networks forecast the difference."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.forecasting.log import ABSENT, Log
from bouton.forecasting.question import Cases, band_of
from bouton.forecasting.reach import Reach
from bouton.forecasting.rules import Rules

_MOST_CASES = 30_000
# How many separate forecasts' worth of belief there is that all rules are equally good.
_EVENNESS = 10.0
# The weight of a series' usual miss, against 1 for its recent ones.
_STEADINESS = 0.15


@dataclass(frozen=True)
class Band:
    """The reference for one band of horizons."""

    horizon: int
    """The middle one."""
    shares: list[float]
    """Of each rule."""
    usual_misses: dict[str, float]
    """The blend's mean absolute error in each series."""

    @classmethod
    def learn(cls, rules: Rules, cases: Cases, outcomes: Floats) -> Self:
        log, errors = rules.log, outcomes - np.hstack(list(rules.blocks(cases)))
        codes, series = np.unique(log.series[cases.rows], return_inverse=True)
        counts = np.bincount(series)
        # Each series counts alike, whatever its size.
        sizes = np.bincount(series, np.abs(errors).mean(axis=0)) / counts
        # Forecasts whose stretches overlap are less evidence.
        evidence = len(np.unique(cases.rows)) / cases.ahead.mean()
        shares = _blend(errors / np.where(sizes > 0, sizes, 1)[series], evidence)
        misses = np.bincount(series, np.abs(np.einsum("r,rc->c", shares, errors))) / counts
        # A faultless blend still needs a unit that rounding errors do not fill.
        misses = np.maximum(misses, 1e-6 * sizes)
        usual = {str(n): float(m) for n, m in zip(log.labels[codes], misses, strict=True) if m}
        return cls(int(np.median(cases.ahead)), shares.tolist(), usual)

    def __call__(self, rules: Rules, cases: Cases) -> tuple[Floats, Floats]:
        """The blend for each case, and how far off it had lately been by then."""
        log, window = rules.log, rules.reach.recent(self.horizon)
        firsts = np.full(len(log.labels), np.inf)
        np.minimum.at(firsts, log.series[cases.rows], log.steps[cases.rows] - window)
        ends = log.observed[(log.steps > firsts[log.series])[log.observed]]
        starts = log.shifted(ends, -self.horizon)
        ends, starts = ends[starts != ABSENT], starts[starts != ABSENT]
        # Most of the cases are themselves among those earlier forecasts.
        is_middle, said = cases.ahead == self.horizon, np.empty(len(log.steps))
        is_needed = np.zeros(len(said), bool)
        is_needed[starts] = is_needed[cases.rows[is_middle]] = True
        rows = np.flatnonzero(is_needed)
        said[rows] = self._levels(rules, Cases(rows, np.full(len(rows), self.horizon)))
        levels, misses = said[cases.rows], np.full(len(said), np.nan)
        levels[~is_middle] = self._levels(rules, cases.take(~is_middle))
        misses[ends] = np.abs(log.numbers(log.target)[ends] - said[starts])
        return levels, self._recent_size(log, misses, cases.rows, window)

    def _levels(self, rules: Rules, cases: Cases) -> Floats:
        blends = (np.einsum("r,rc->c", self.shares, block) for block in rules.blocks(cases))
        return np.concatenate([np.empty(0), *blends])

    def _recent_size(self, log: Log, misses: Floats, rows: Ints, window: int) -> Floats:
        """It is never 0."""
        total = log.rolling(misses, "sum", window)[rows]
        count = log.rolling(1.0 * ~np.isnan(misses), "sum", window)[rows]
        usual = np.array([self.usual_misses.get(str(n), np.nan) for n in log.labels])
        # A series that training did not see is judged by its own past.
        usual = np.where(np.isnan(usual := usual[log.series[rows]]), total / (count + 1e-9), usual)
        weight = _STEADINESS * window
        blended = (total + weight * usual) / (count + weight)
        return np.where(blended > 0, blended, min(self.usual_misses.values(), default=1.0))


@dataclass(frozen=True)
class Reference:
    bands: tuple[Band, ...]

    @classmethod
    def learn(cls, log: Log, cases: Cases, outcomes: Floats, reach: Reach) -> Self:
        bands, numbers, rules = [], band_of(cases.ahead), Rules(log, reach)
        seen = cases.rows - np.searchsorted(log.series, log.series[cases.rows])
        for number in np.unique(numbers):
            # Early in a series the rules lack history, as they never will again.
            own = np.flatnonzero(numbers == number)
            enough = min(max(reach.seasons.values(), default=4), np.median(seen[own]))
            own = own[seen[own] >= enough]
            own = np.sort(np.random.default_rng(0).permutation(own)[:_MOST_CASES])
            bands.append(Band.learn(rules, cases.take(own), outcomes[own]))
        return cls(tuple(bands))

    def __call__(self, log: Log, cases: Cases, reach: Reach) -> tuple[Floats, Floats]:
        """The reference for each case, and the size of error to expect of it."""
        middles = np.array([band.horizon for band in self.bands])
        nearest = np.abs(band_of(cases.ahead)[:, None] - band_of(middles)).argmin(axis=1)
        (level, unit), rules = np.empty((2, len(nearest))), Rules(log, reach)
        for number in np.unique(nearest):
            own = nearest == number
            level[own], unit[own] = self.bands[number](rules, cases.take(own))
        # Errors grow with the horizon inside a band too.
        sizes = np.array([np.mean([*band.usual_misses.values()] or 1) for band in self.bands])
        return level, unit * np.interp(cases.ahead, middles, sizes) / sizes[nearest]

    def to_json(self) -> list[dict[str, Any]]:
        return [asdict(band) for band in self.bands]

    @classmethod
    def from_json(cls, saved: Sequence[Mapping[str, Any]]) -> Self:
        return cls(tuple(Band(**band) for band in saved))


def _blend(errors: Floats, evidence: float) -> Floats:
    """Shares of the rules with the least squared error, more even where evidence is thin."""
    from scipy.optimize import nnls  # Slow to import, and a saved forecaster does without.

    products = np.einsum("ik,jk->ij", errors, errors) / errors.shape[1]
    least = max(products.diagonal().min(), 1e-10 * products.diagonal().max(), 1e-300)
    evenness = np.eye(len(errors)) * (_EVENNESS / evidence + 1e-3)
    root = np.linalg.cholesky(products / least + evenness)
    # Scaling the solution to a sum of 1 solves the problem with that constraint.
    wanted = np.append(np.zeros(len(errors)), 1)
    weights = nnls(np.vstack([root.T, np.ones(len(errors))]), wanted, maxiter=10_000)[0]
    return np.asarray(weights / weights.sum())
