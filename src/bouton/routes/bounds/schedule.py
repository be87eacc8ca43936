"""Decide which lower bounds the time allows, and compute them."""

from collections.abc import Iterator

import numpy as np

from bouton.core.arrays import Ints32
from bouton.routes.bounds.branch_and_bound import branch_and_bound
from bouton.routes.bounds.held_karp import HeldKarp
from bouton.routes.kernels.costs import NO_NODE
from bouton.routes.kernels.one_trees import ascend, find_clusters, prim
from bouton.routes.run import RouteRun

# Estimated seconds on one core. The plan uses these and not the clock, so that seeded runs repeat.
_PER_PAIR, _PER_NODE_STEP, _PER_EDGE_STEP = 2.5e-9, 8e-8, 2.5e-8
_SHARE_OF_TIME = 0.08
_SECONDS_PER_NODE_WITHOUT_LIMIT = 1e-4
_STEPS_PER_ROUND, _MIN_STEPS, _MAX_ROUNDS = 80, 20, 5
_BRANCHING_SECONDS, _MAX_BRANCHING_NODES = 0.25, 300


def _two_neighbor_bound(run: RouteRun) -> int:
    """Half the sum, over all nodes, of each one's two cheapest edges."""
    graph, free_end = run.graph, run.problem.has_free_end
    # With a free end the dummy is each node's first candidate, but it serves only two of them.
    cheapest = graph.candidate_costs[:, free_end : free_end + 2]
    by_node = cheapest.sum(axis=1, where=graph.fixed[:, ::-1] == NO_NODE)
    return int((np.sort(by_node)[:-2] if free_end else by_node).sum()) // 2


class BoundSchedule:
    """The two-neighbour bound at once, and the Held-Karp bound if there is time for it."""

    def __init__(self, run: RouteRun) -> None:
        self._run, self._held_karp = run, None
        size, seconds = run.graph.size, run.rules.seconds
        allowed = _SECONDS_PER_NODE_WITHOUT_LIMIT * size + 0.05
        if seconds is not None:
            allowed = _SHARE_OF_TIME * seconds * min(run.threads, 2)
        dense_tree, step = _PER_PAIR * size * size / 2, _PER_NODE_STEP * size
        self._rounds = int(
            min(max(allowed / (dense_tree + _STEPS_PER_ROUND * step), 1), _MAX_ROUNDS)
        )
        self._steps = int(min((allowed / self._rounds - dense_tree) / step, 2 * _STEPS_PER_ROUND))
        if self._steps >= _MIN_STEPS:
            run.clock.compile(ascend, find_clusters, prim)
            self._held_karp = HeldKarp(run.graph)
        run.raise_bound(_two_neighbor_bound(run))

    def ascend(self) -> Iterator[None]:
        """A job to run beside the search. It reads the incumbent now, so seeded runs repeat."""
        if self._held_karp is None:
            return iter(())
        return self._ascend(self._held_karp, self._run.best, self._run.cost, self._run.cutoff)

    def _ascend(self, held_karp: HeldKarp, tour: Ints32, cost: int, cutoff: int) -> Iterator[None]:
        for _ in held_karp.ascend(tour, cost, cutoff, self._steps, self._rounds):
            self._run.raise_bound(held_karp.bound)
            yield
        self._run.raise_bound(held_karp.bound)

    def prove(self) -> Iterator[None]:
        """Try to close the gap of a small problem, whose incumbent is by now likely optimal."""
        run = self._run
        if self._held_karp is None or run.graph.size > _MAX_BRANCHING_NODES:
            return
        yield from self.ascend()
        seconds = max(_BRANCHING_SECONDS, 0.1 * (run.rules.seconds or 0))
        yield from branch_and_bound(run, self._held_karp, seconds / _PER_EDGE_STEP)
