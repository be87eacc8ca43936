"""Proposal distributions for annealing: adaptive steps in genes, or the user's neighbours."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from bouton.search.kernels.moves import JUMP, propose
from bouton.search.run import SearchRun
from bouton.search.spaces import Points, StateSpace

FIRST_STEP = 0.25
_MIN_STEP, _MAX_STEP = 1e-15, 1.0
# A step size settles where 35% of its moves are accepted.
_GROW, _SHRINK = math.exp(0.65 * 0.6), math.exp(-0.35 * 0.6)
_ARCHIVE_SIZE = 64


class Proposal(NamedTuple):
    draw: Callable[[Points, int], Points]
    """Gives that many neighbours of a point."""
    adapt: Callable[[int, bool, Points], None] | None = None


class _AdaptiveSteps:
    """Keeps a step size for each gene, and an archive of past points for differential moves."""

    def __init__(self, run: SearchRun, step: float) -> None:
        self._genes, self._random = run.gene_space.genes, run.random_state
        self._width = run.space.width
        self._steps = np.full(self._width + 1, step)
        self._buffer = np.empty((_ARCHIVE_SIZE, self._width))
        self._archive = self._buffer[:0]
        self._moves = np.empty(0, np.int64)
        self._accepted = 0

    def draw(self, point: Points, count: int) -> Points:
        points = np.empty((count, self._width))
        if len(moves := self._moves) != count:
            moves = self._moves = np.empty(count, np.int64)
        propose(self._genes, point, self._steps, self._archive, points, moves, self._random)
        return points

    def adapt(self, row: int, accepted: bool, current: Points) -> None:
        """Learn whether this row of the last proposals was accepted."""
        if (move := self._moves.item(row)) != JUMP:
            step = self._steps.item(move) * (_GROW if accepted else _SHRINK)
            if _MIN_STEP < step < _MAX_STEP:
                self._steps[move] = step
        if accepted:
            entry, remainder = divmod(self._accepted, self._width)
            self._accepted += 1
            if not remainder:
                self._buffer[entry % _ARCHIVE_SIZE] = current
                self._archive = self._buffer[: entry + 1]


def proposal_for(run: SearchRun, step: float = FIRST_STEP) -> Proposal:
    if isinstance(run.space, StateSpace):
        return Proposal(partial(run.space.neighbors, generator=run.generator))
    steps = _AdaptiveSteps(run, step)
    return Proposal(steps.draw, steps.adapt)
