"""Hill climbing: move to any better neighbour, until there is none.

`stochastic_climb` is the driver for random moves of any kind. Genes have a pattern search.
"""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from bouton.search.kernels.genes import CHOICE, POSITION, REAL, Gene, unit_of, value_of
from bouton.search.kernels.permutations import swap
from bouton.search.methods.proposals import proposal_for
from bouton.search.options import SearchOptions
from bouton.search.run import Attempt, SearchRun
from bouton.search.spaces import GeneSpace, Points

_FIRST_STEP = 0.01
_MIN_STEP = 1e-9
_STATE_PATIENCE = 1_000


def stochastic_climb(try_moves: Callable[[int], tuple[int, bool]], patience: int) -> None:
    """Climb until `patience` random moves in a row have failed.

    `try_moves(limit)` tries up to `limit` moves, and returns how many and whether any improved.
    """
    failures = 0
    while failures < patience:
        tried, improved = try_moves(patience - failures)
        failures = 0 if improved else failures + tried


def climb(run: SearchRun, options: SearchOptions) -> str:
    for _ in range(1 + options.restarts):
        climber = _Climber(Attempt(run), options.population or run.workers)
        if isinstance(run.space, GeneSpace):
            climber.pattern_search(run.space, options.step or _FIRST_STEP)
        else:
            stochastic_climb(climber.try_random_moves, _STATE_PATIENCE)
    return "local_optimum"


class _Climber:
    def __init__(self, attempt: Attempt, batch_size: int) -> None:
        self._run, self._batch_size = attempt.run, batch_size
        self._point, self._score = attempt.origin, attempt.origin_score

    def try_random_moves(self, limit: int) -> tuple[int, bool]:
        draw = proposal_for(self._run).draw
        return limit, self._improves(draw(self._point, 1) for _ in range(limit))

    def pattern_search(self, space: GeneSpace, max_step: float) -> None:
        """Hooke and Jeeves (1961): explore each gene in turn, then repeat the sweep's move."""
        steps, real = np.full(space.width, max_step), space.genes["kind"] == REAL
        while True:
            before, finest = self._point, not real.any() or steps[real].max() <= _MIN_STEP
            for column in self._run.generator.permutation(space.width).tolist():
                moved = self._improves(self._neighbors(space, column, steps.item(column)))
                step = steps[column] * (2.0 if moved else 0.25)
                steps[column] = min(max(step, _MIN_STEP), max_step)
            if self._point is before:
                if finest:
                    return
                continue
            pattern = np.where(real, self._point - before, 0.0)
            while pattern.any() and self._improves(iter([np.clip(self._point + pattern, 0, 1)])):
                pattern = np.clip(2 * pattern, -max_step, max_step)

    def _improves(self, neighbors: Iterator[Points]) -> bool:
        """Move to the first of these that is better."""
        while batch := list(islice(neighbors, self._batch_size)):
            self._run.tracker.set_status(self._score)
            scores = self._run.evaluate(np.concatenate(batch) if len(batch) > 1 else batch[0])
            if scores[row := scores.argmin()] < self._score:
                self._point, self._score = batch[row], scores.item(row)
                return True
        return False

    def _neighbors(self, space: GeneSpace, column: int, step: float) -> Iterator[Points]:
        gene, here = space.genes[column], self._point.item(column)
        kind, units = gene["kind"], [min(here + step, 1.0), max(here - step, 0.0)]
        if kind == POSITION:
            yield from self._rearranged(column, gene["first"] + gene["count"])
            return
        if kind != REAL:
            units = _other_cells(gene, here, units)
        for unit in units:
            if unit != here and gene["low"] < gene["high"]:
                point = self._point.copy()
                point[0, column] = unit
                yield point

    def _rearranged(self, first: int, end: int) -> Iterator[Points]:
        """Each swap of this position with a later one, and each segment between them reversed."""
        for last in range(first + 1, end):
            point = self._point.copy()
            swap(point[0], first, last)
            yield point
            if last - first > 2:
                point = self._point.copy()
                point[0, first : last + 1] = self._point[0, first : last + 1][::-1]
                yield point


def _other_cells(gene: Gene, here: float, stepped: list[float]) -> list[float]:
    """A choice's other options; or an integer's long steps, and then the integers beside it."""
    value, low, high = value_of(gene, here), gene["low"], gene["high"]
    if gene["kind"] == CHOICE:
        return [unit_of(gene, option) for option in range(int(high) + 1) if option != value]
    far = [unit for unit in stepped if abs(value_of(gene, unit) - value) > 1]
    return far + [unit_of(gene, near) for near in (value + 1, value - 1) if low <= near <= high]
