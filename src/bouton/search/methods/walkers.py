"""Where annealing gets its moves: steps that adapt to the landscape, or the user's neighbours."""

import math

import numpy as np

from bouton.search.kernels.moves import LEAP, propose
from bouton.search.run import Run
from bouton.search.spaces import GeneSpace, Points, StateSpace

FIRST_STEP = 0.25
_LONGEST_STEP = 1.0
_SHORTEST_STEP = 1e-15
# A step settles where 35% of its moves are taken.
_GROW, _SHRINK = math.exp(0.65 * 0.6), math.exp(-0.35 * 0.6)
_TRAIL_POINTS = 64


class GeneWalker:
    def __init__(self, run: Run, space: GeneSpace, step: float) -> None:
        self._space, self._state = space, run.state
        self._steps = np.full(space.width + 1, step)
        self._trail = np.empty((_TRAIL_POINTS, space.width))
        self._filled = self._trail[:0]
        self._moves = np.empty(0, np.int64)
        self._taken = 0

    def neighbors(self, point: Points, count: int) -> Points:
        points = np.empty((count, self._space.width))
        if len(moves := self._moves) != count:
            moves = self._moves = np.empty(count, np.int64)
        propose(self._space.genes, point, self._steps, self._filled, points, moves, self._state)
        return points

    def learn(self, row: int, taken: bool, current: Points) -> None:
        """Hear whether this row of the last neighbours was taken."""
        if (move := self._moves.item(row)) != LEAP:
            step = self._steps.item(move) * (_GROW if taken else _SHRINK)
            if _SHORTEST_STEP < step < _LONGEST_STEP:
                self._steps[move] = step
        if taken:
            entry, due = divmod(self._taken, self._space.width)
            self._taken += 1
            if not due:
                self._trail[entry % _TRAIL_POINTS] = current
                self._filled = self._trail[: entry + 1]


class StateWalker:
    def __init__(self, run: Run, space: StateSpace) -> None:
        self._space, self._generator = space, run.generator

    def neighbors(self, point: Points, count: int) -> Points:
        space = self._space
        return space.pack([space.neighbor(point[0], self._generator) for _ in range(count)])

    def learn(self, row: int, taken: bool, current: Points) -> None:
        """The user's moves have no step to adapt."""


def walker_for(run: Run, step: float = FIRST_STEP) -> GeneWalker | StateWalker:
    if isinstance(run.space, StateSpace):
        return StateWalker(run, run.space)
    return GeneWalker(run, run.space, step)
