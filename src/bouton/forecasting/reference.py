"""The reference: a blend of rules of thumb, from which the networks forecast the difference.

Each rule rises with the log, so a trend is followed past the values seen. It looks back over a
fixed number of steps, so a later log needs no state from this one.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import nnls

from bouton.forecasting.log import ABSENT, Log, Rows, numbers_at
from bouton.forecasting.question import Cases, band_of
from bouton.forecasting.reach import Reach
from bouton.models.target import Reals

_MOST_CASES = 30_000
# How many separate forecasts' worth of belief there is that all rules are equally good.
_EVENNESS = 10.0
# The weight of a series' usual miss, against 1 for its recent ones.
_STEADINESS = 0.15


def rules_of_thumb(log: Log, cases: Cases, reach: Reach) -> Iterator[Reals]:
    """Each rule's forecasts. Where a rule lacks history, it says that the level stays."""
    values, (rows, ahead) = log.numbers(log.target), cases
    shortest = min(reach.seasons.values(), default=4)
    windows = sorted({1, 2, 4, 8, *reach.seasons.values(), reach.long // 4, reach.long})
    levels = {window: log.rolling(values, "mean", window) for window in windows}
    yield from (level[rows] for level in levels.values())

    # The slope between the middle of a season and the middle of a longer stretch.
    times = np.where(np.isnan(values), np.nan, log.steps - log.steps.min())
    ages = {w: (times - log.rolling(times, "mean", w))[rows] for w in windows}
    for far in (window for window in windows[-2:] if window > shortest):
        between = ages[far] - ages[shortest]
        rise = levels[shortest][rows] - levels[far][rows]
        slope = rise / np.where(between >= 1, between, np.inf)
        for near in sorted({1, shortest}):
            yield levels[near][rows] + slope * (ahead + ages[near])

    for season in reach.seasons.values():
        own = {window: levels[window] for window in (1, 2, 4, shortest, season)}
        for usual, before in _earlier_seasons(log, cases, season, own, reach.cycles(season)):
            yield np.where(np.isnan(usual), levels[season][rows], usual)
            for window, level in own.items():
                now = level[rows]
                yield now + np.nan_to_num(usual - before[window])
                if reach.is_amount:
                    growth = np.clip(now / np.maximum(before[window], 1e-300), 0.2, 5)
                    yield np.where(np.isnan(usual), now, usual * growth)


def _earlier_seasons(
    log: Log, cases: Cases, season: int, levels: Mapping[int, Reals], cycles: tuple[int, ...]
) -> Iterator[tuple[Reals, dict[int, Reals]]]:
    """For each count of cycles, the mean of what came then and of the levels that it came from."""
    rows, ahead = cases
    nearest = -(-ahead // season)
    totals, count = np.zeros((1 + len(levels), len(rows))), np.zeros(len(rows))
    for cycle in range(cycles[-1]):
        back = (nearest + cycle) * season
        start, end = log.shifted(rows, -back), log.shifted(rows, ahead - back)
        began = (numbers_at(level, start) for level in levels.values())
        parts = np.array([numbers_at(levels[1], end), *began])
        is_whole = ~np.isnan(parts).any(axis=0)
        totals += np.where(is_whole, parts, 0)
        count += is_whole
        if cycle + 1 in cycles:
            usual, *before = totals / np.where(count, count, np.nan)
            yield usual, dict(zip(levels, before, strict=True))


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
    def learn(cls, log: Log, cases: Cases, outcomes: Reals, reach: Reach) -> Self:
        errors = np.array([outcomes - rule for rule in rules_of_thumb(log, cases, reach)])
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

    def levels(self, log: Log, cases: Cases, reach: Reach) -> Reals:
        level = np.zeros(len(cases.rows))
        for rule, share in zip(rules_of_thumb(log, cases, reach), self.shares, strict=True):
            level += share * rule
        return level

    def misses(self, log: Log, rows: Rows, reach: Reach) -> Reals:
        """How far off the blend has lately been, as seen from these rows. It is never 0."""
        window = reach.recent(self.horizon)
        firsts = np.full(len(log.labels), np.inf)
        np.minimum.at(firsts, log.series[rows], log.steps[rows] - window)
        ends = log.observed[(log.steps > firsts[log.series])[log.observed]]
        starts = log.shifted(ends, -self.horizon)
        ends, starts = ends[starts != ABSENT], starts[starts != ABSENT]
        said = self.levels(log, Cases(starts, np.full(len(starts), self.horizon)), reach)
        misses = np.full(len(log.steps), np.nan)
        misses[ends] = np.abs(log.numbers(log.target)[ends] - said)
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
    def learn(cls, log: Log, cases: Cases, outcomes: Reals, reach: Reach) -> Self:
        bands, numbers = [], band_of(cases.ahead)
        seen = cases.rows - np.searchsorted(log.series, log.series[cases.rows])
        for number in np.unique(numbers):
            # Early in a series the rules lack history, as they never will again.
            own = np.flatnonzero(numbers == number)
            enough = min(max(reach.seasons.values(), default=4), np.median(seen[own]))
            own = own[seen[own] >= enough]
            own = np.sort(np.random.default_rng(0).permutation(own)[:_MOST_CASES])
            bands.append(Band.learn(log, cases.take(own), outcomes[own], reach))
        return cls(tuple(bands))

    def __call__(self, log: Log, cases: Cases, reach: Reach) -> tuple[Reals, Reals]:
        """The reference for each case, and the size of error to expect of it."""
        middles = np.array([band.horizon for band in self.bands])
        nearest = np.abs(band_of(cases.ahead)[:, None] - band_of(middles)).argmin(axis=1)
        level, unit = np.empty((2, len(nearest)))
        for number in np.unique(nearest):
            band, own = self.bands[number], nearest == number
            level[own] = band.levels(log, cases.take(own), reach)
            unit[own] = band.misses(log, cases.rows[own], reach)
        # Errors grow with the horizon inside a band too.
        sizes = np.array([np.mean([*band.usual_misses.values()] or 1) for band in self.bands])
        return level, unit * np.interp(cases.ahead, middles, sizes) / sizes[nearest]

    def to_json(self) -> list[dict[str, Any]]:
        return [asdict(band) for band in self.bands]

    @classmethod
    def from_json(cls, saved: Sequence[Mapping[str, Any]]) -> Self:
        return cls(tuple(Band(**band) for band in saved))


def _blend(errors: Reals, evidence: float) -> Reals:
    """Shares of the rules with the least squared error, more even where evidence is thin."""
    products = np.einsum("ik,jk->ij", errors, errors) / errors.shape[1]
    least = max(products.diagonal().min(), 1e-10 * products.diagonal().max(), 1e-300)
    evenness = np.eye(len(errors)) * (_EVENNESS / evidence + 1e-3)
    root = np.linalg.cholesky(products / least + evenness)
    # Scaling the solution to a sum of 1 solves the problem with that constraint.
    wanted = np.append(np.zeros(len(errors)), 1)
    weights = nnls(np.vstack([root.T, np.ones(len(errors))]), wanted, maxiter=10_000)[0]
    return np.asarray(weights / weights.sum())
