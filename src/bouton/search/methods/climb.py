"""Hill climbing: take any neighbour that is better, until none is."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from bouton.search.kernels.genes import CHOICE, POSITION, REAL, Gene, unit_of, value_of
from bouton.search.kernels.permutations import swap
from bouton.search.methods.walkers import walker_for
from bouton.search.options import Options
from bouton.search.run import Round, Run
from bouton.search.spaces import GeneSpace, Points

_FIRST_STEP = 0.01
_FINEST_STEP = 1e-9
_STATE_TRIES = 1_000


def climb(run: Run, options: Options) -> str:
    for _ in range(1 + options.restarts):
        climber = _Climber(Round(run), options.population or run.workers)
        if isinstance(run.space, GeneSpace):
            climber.climb_genes(run.space, options.step or _FIRST_STEP)
        else:
            climber.climb_states()
    return "local_optimum"


class _Climber:
    def __init__(self, attempt: Round, at_once: int) -> None:
        self._run, self._at_once = attempt.run, at_once
        self._point, self._score = attempt.origin, attempt.origin_score

    def climb_states(self) -> None:
        """The user's neighbours cannot be listed, so many failures in a row stand for all."""
        walker = walker_for(self._run)
        while self._improves(walker.neighbors(self._point, 1) for _ in range(_STATE_TRIES)):
            pass

    def climb_genes(self, space: GeneSpace, longest: float) -> None:
        """Hooke and Jeeves' search: try each gene in turn, then repeat what the sweep achieved."""
        steps, real = np.full(space.width, longest), space.genes["kind"] == REAL
        while True:
            before, finest = self._point, not real.any() or steps[real].max() <= _FINEST_STEP
            for column in self._run.generator.permutation(space.width).tolist():
                moved = self._improves(self._neighbors(space, column, steps.item(column)))
                step = steps[column] * (2.0 if moved else 0.25)
                steps[column] = min(max(step, _FINEST_STEP), longest)
            if self._point is before:
                if finest:
                    return
                continue
            stride = np.where(real, self._point - before, 0.0)
            while stride.any() and self._improves(iter([np.clip(self._point + stride, 0, 1)])):
                stride = np.clip(2 * stride, -longest, longest)

    def _improves(self, neighbors: Iterator[Points]) -> bool:
        """Move to the first of these that is better."""
        while batch := list(islice(neighbors, self._at_once)):
            self._run.ledger.note(self._score)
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
        """Each swap of this position with a later one, and each stretch between them reversed."""
        for last in range(first + 1, end):
            point = self._point.copy()
            swap(point[0], first, last)
            yield point
            if last - first > 2:
                point = self._point.copy()
                point[0, first : last + 1] = self._point[0, first : last + 1][::-1]
                yield point


def _other_cells(gene: Gene, here: float, stepped: list[float]) -> list[float]:
    """A choice's other options; or a whole number's long steps, and then the numbers beside it."""
    value, low, high = value_of(gene, here), gene["low"], gene["high"]
    if gene["kind"] == CHOICE:
        return [unit_of(gene, option) for option in range(int(high) + 1) if option != value]
    far = [unit for unit in stepped if abs(value_of(gene, unit) - value) > 1]
    return far + [unit_of(gene, near) for near in (value + 1, value - 1) if low <= near <= high]
