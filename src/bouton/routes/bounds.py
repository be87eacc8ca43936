"""Choose the lower bound that the time allows."""

from collections.abc import Iterator

import numpy as np

from bouton.core.arrays import Ints32
from bouton.routes.exact import MOST_NODES_FOR_BRANCHING, branch_and_bound
from bouton.routes.held_karp import HeldKarp
from bouton.routes.kernels.costs import NOBODY
from bouton.routes.kernels.one_trees import ascend, find_clusters, grow
from bouton.routes.run import Run

# Rough seconds on one core, so that the plan does not hang on the clock and a seeded run repeats.
_A_PAIR, _A_NODE_AND_STEP, _AN_EDGE_AND_STEP = 2.5e-9, 8e-8, 2.5e-8
_SHARE_OF_TIME = 0.08
_SECONDS_A_NODE_WITHOUT_LIMIT = 1e-4
_STEPS_A_ROUND, _FEWEST_STEPS, _MOST_ROUNDS = 80, 20, 5
_SECONDS_OF_BRANCHING = 0.25


def _two_nearest(run: Run) -> int:
    """Each node has two edges, which cost no less than its two cheapest. Each is counted twice."""
    graph, free_end = run.graph, run.problem.has_free_end
    # With a free end the hub is each node's first candidate, but it serves only two of them.
    cheapest = graph.near_costs[:, free_end : free_end + 2]
    by_node = cheapest.sum(axis=1, where=graph.ties[:, ::-1] == NOBODY)
    return int((np.sort(by_node)[:-2] if free_end else by_node).sum()) // 2


class Bounds:
    """The bounds of one run: at once a rough one, and Held and Karp's if there is time for it."""

    def __init__(self, run: Run) -> None:
        self._run, self._held_karp = run, None
        size, seconds = run.graph.size, run.rules.seconds
        allowed = _SECONDS_A_NODE_WITHOUT_LIMIT * size + 0.05
        if seconds is not None:
            allowed = _SHARE_OF_TIME * seconds * min(run.threads, 2)
        proof, step = _A_PAIR * size * size / 2, _A_NODE_AND_STEP * size
        self._rounds = int(min(max(allowed / (proof + _STEPS_A_ROUND * step), 1), _MOST_ROUNDS))
        self._steps = int(min((allowed / self._rounds - proof) / step, 2 * _STEPS_A_ROUND))
        if self._steps >= _FEWEST_STEPS:
            run.clock.prepare(ascend, find_clusters, grow)
            self._held_karp = HeldKarp(run.graph)
        run.raise_bound(_two_nearest(run))

    def first(self) -> Iterator[None]:
        """A job for beside the search. It starts from the best tour as it is now."""
        run = self._run
        return self._ascend(run.best, run.cost, run.enough, self._steps, self._rounds)

    def _ascend(
        self, tour: Ints32, cost: int, enough: int, steps: int, rounds: int
    ) -> Iterator[None]:
        run = self._run
        if self._held_karp:
            for _ in self._held_karp.rise(tour, cost, enough, steps, rounds):
                run.raise_bound(self._held_karp.bound)
                yield
            run.raise_bound(self._held_karp.bound)

    def prove(self) -> Iterator[None]:
        """Try to close the gap of a small problem, whose best tour is by now likely the optimum."""
        run = self._run
        if self._held_karp is None or run.graph.size > MOST_NODES_FOR_BRANCHING:
            return
        yield from self.first()
        seconds = max(_SECONDS_OF_BRANCHING, 0.1 * (run.rules.seconds or 0))
        yield from branch_and_bound(run, self._held_karp, seconds / _AN_EDGE_AND_STEP)
