"""Rules of thumb: recent means, lines through them, and what followed in earlier seasons.

Each rule rises with the log, so a trend is followed past the values seen. It looks back over a
fixed number of steps, so a later log needs no state from this one.
"""

from collections.abc import Iterator

import numpy as np

from bouton.core.arrays import Floats
from bouton.forecasting.log import ABSENT, Log
from bouton.forecasting.question import Cases
from bouton.forecasting.reach import Reach

# So many cases, with all their earlier seasons, stay in the processor's cache.
_CASES_A_BLOCK = 2048


class Rules:
    def __init__(self, log: Log, reach: Reach) -> None:
        self.log, self.reach, values = log, reach, log.numbers(log.target)
        self._shortest = shortest = min(reach.seasons.values(), default=4)
        windows = sorted({1, 2, 4, 8, *reach.seasons.values(), reach.long // 4, reach.long})
        self._levels = {window: log.rolling(values, "mean", window) for window in windows}
        self._far = [window for window in windows[-2:] if window > shortest]
        self._near = sorted({1, 2, 4, shortest})
        # How long ago the middle of each stretch was.
        times = np.where(np.isnan(values), np.nan, log.steps - log.steps.min())
        self._ages = {w: times - log.rolling(times, "mean", w) for w in (1, shortest, *self._far)}
        # One more row, which ABSENT points at, adds nothing to a sum.
        self._is_seen = np.append(~np.isnan(values), False)
        self._terms = {
            w: np.append(self._levels[w], 0) for w in (*self._near, *reach.seasons.values())
        }

    def blocks(self, cases: Cases) -> Iterator[Floats]:
        """forecasts[rule, case]. Where a rule lacks history, it says that the level stays."""
        for start in range(0, len(cases.rows), _CASES_A_BLOCK):
            own = cases.take(slice(start, start + _CASES_A_BLOCK))
            levels = {window: level[own.rows] for window, level in self._levels.items()}
            yield np.array(
                [*levels.values(), *self._lines(own, levels), *self._seasonal(own, levels)]
            )

    def _lines(self, cases: Cases, levels: dict[int, Floats]) -> Iterator[Floats]:
        """With the slope between the middle of a season and the middle of a longer stretch."""
        ages = {window: age[cases.rows] for window, age in self._ages.items()}
        for far in self._far:
            between = ages[far] - ages[self._shortest]
            slope = (levels[self._shortest] - levels[far]) / np.where(between >= 1, between, np.inf)
            for near in sorted({1, self._shortest}):
                yield levels[near] + slope * (cases.ahead + ages[near])

    def _seasonal(self, cases: Cases, levels: dict[int, Floats]) -> Iterator[Floats]:
        for season in self.reach.seasons.values():
            windows = sorted({*self._near, season})
            now = np.array([levels[window] for window in windows])
            for is_told, usual, before in self._earlier_cycles(cases, season, windows):
                yield np.where(is_told, usual, levels[season])
                yield from now + (usual - before)
                if self.reach.is_amount:
                    growth = np.clip(now / np.maximum(before, 1e-300), 0.2, 5)
                    yield from np.where(is_told, usual * growth, now)

    def _earlier_cycles(
        self, cases: Cases, season: int, windows: list[int]
    ) -> Iterator[tuple[np.ndarray, Floats, Floats]]:
        """For each count of cycles: whether any is in the log, the mean of what came then, and
        that of the levels[window, case] that it came from.
        """
        (rows, ahead), counts = cases, self.reach.cycles(season)
        back = (-(-ahead // season) + np.arange(counts[-1])[:, None]) * season
        start, end = self.log.shifted(rows, -back), self.log.shifted(rows, ahead - back)
        is_whole = self._is_seen[start] & self._is_seen[end]
        start[~is_whole] = end[~is_whole] = ABSENT
        terms = [self._terms[1][end], *(self._terms[window][start] for window in windows)]
        for count in counts:
            seen = is_whole[:count].sum(axis=0)
            means = np.array([term[:count].sum(axis=0) for term in terms]) / np.maximum(seen, 1)
            yield seen > 0, means[0], means[1:]
