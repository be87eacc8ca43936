"""The Held-Karp bound: subgradient ascent on a sparse graph, then one 1-tree over all edges.

Only the second gives a valid bound. The edges that it uses join the sparse graph.
"""

from collections.abc import Generator, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bouton.core.arrays import Ints, Ints32
from bouton.routes.kernels.costs import FIXED, FORBIDDEN, NO_NODE, TourGraph
from bouton.routes.kernels.one_trees import Ascent, DenseTree, ascend, find_clusters, prim
from bouton.routes.problem import costs_between

_FIRST_STEP_SIZE, _LAST_STEP_SIZE, _MOMENTUM = 3.0, 0.05, 0.75
_NODE_WEIGHT, _CLUSTER_WEIGHT = 0.3, 0.5
_PAIRS_PER_SLICE = 1_000_000
_NODES_PER_SLICE = 50_000


def new_ascent(size: int, edges: int) -> Ascent:
    """Working memory for an ascent on up to so many edges."""
    by_node = ("best_tree", "tree", "degrees", "roots", "cheapest")
    return Ascent(
        size=size,
        momentum=_MOMENTUM,
        parents=np.full(size, NO_NODE, np.int32),
        weights=np.ones(size),
        sums=np.empty(2 * size),
        least=np.empty(size, np.int64),
        best_penalties=np.zeros(size, np.int64),
        live=np.empty(3 * edges, np.int32),
        keys=np.empty(edges, np.int64),
        **{name: np.zeros(size, np.int32) for name in by_node},
    )


def restart(ascent: Ascent, penalties: Ints, first: float, last: float, steps: int) -> None:
    """Start from these penalties, with a step size that decays from `first` to `last`."""
    ascent.penalties, ascent.direction = penalties.copy(), np.zeros(len(ascent.parents))
    ascent.best, ascent.is_tour = -FORBIDDEN, 0
    ascent.step_size, ascent.decay = first, (last / first) ** (1 / steps)


def _group_clusters(ascent: Ascent) -> None:
    size = ascent.size
    ascent.parents, ascent.weights = np.full(2 * size, NO_NODE, np.int32), np.zeros(2 * size)
    find_clusters(ascent, np.argsort(ascent.costs))
    ascent.weights[:size] += _NODE_WEIGHT * ascent.weights.sum() / size + 1
    ascent.weights[size:] *= _CLUSTER_WEIGHT


class HeldKarp:
    """`bound` is valid at all times, and `penalties` are those that gave it."""

    def __init__(self, graph: TourGraph) -> None:
        self.graph = graph
        self.bound = 0
        self.penalties = np.zeros(graph.size, np.int64)
        self._codes = np.empty(0, np.int64)
        self._add_edges(np.arange(graph.size)[:, None], graph.candidates)

    def ascend(
        self, tour: Ints32, upper_bound: int, cutoff: int, steps: int, rounds: int
    ) -> Iterator[None]:
        """Ascend towards `upper_bound`, the cost of `tour`, in slices. Each round gives a bound."""
        graph, penalties = self.graph, self.penalties
        self._add_edges(tour, np.roll(tour, -1))
        step_sizes = np.geomspace(_FIRST_STEP_SIZE, _LAST_STEP_SIZE, rounds + 1)
        for first, last in pairwise(step_sizes):
            firsts, seconds = np.divmod(self._codes, graph.size)
            costs = costs_between(graph, firsts, seconds)
            ascent = new_ascent(graph.size, len(costs))
            ascent.firsts, ascent.seconds = firsts.astype(np.int32), seconds.astype(np.int32)
            ascent.costs, ascent.forced = costs.clip(0), (costs == FIXED).astype(np.int8)
            ascent.upper_bound, ascent.cutoff = upper_bound, cutoff
            _group_clusters(ascent)
            restart(ascent, penalties, first, last, steps)
            per_slice = min(1 + _NODES_PER_SLICE // graph.size, steps)
            for _ in range(0, steps, per_slice):
                if ascend(ascent, per_slice):
                    break
                yield
            penalties = ascent.best_penalties
            bound = yield from self._dense_bound(penalties)
            if bound > self.bound:
                self.bound, self.penalties = bound, penalties
            if self.bound >= cutoff:
                return

    def _dense_bound(self, penalties: Ints) -> Generator[None, None, int]:
        graph, special = self.graph, self.graph.size - 1
        nodes = np.arange(special, dtype=np.int32)
        tree = DenseTree(
            graph=graph,
            penalties=penalties,
            nodes=nodes.copy(),
            keys=np.full(special, 4 * FORBIDDEN),
            parents=np.zeros(special, np.int32),
            outside=special - 1,
        )
        while tree.outside:
            prim(tree, 1 + _PAIRS_PER_SLICE // tree.outside)
            yield
        to_special = np.argpartition(costs_between(graph, nodes, special) + penalties[:-1], 2)[:2]
        firsts = np.append(nodes[:-1], to_special)
        seconds = np.append(tree.parents[:-1], [special, special])
        self._add_edges(firsts, seconds)
        excess = np.bincount(np.append(firsts, seconds)) - 2
        return int(costs_between(graph, firsts, seconds).clip(0).sum() + excess @ penalties)

    def _add_edges(self, firsts: NDArray[Any], seconds: NDArray[Any]) -> None:
        low, high = np.minimum(firsts, seconds).astype(np.int64), np.maximum(firsts, seconds)
        codes = np.sort(np.append(self._codes, low * self.graph.size + high))
        self._codes = codes[np.append(True, codes[1:] != codes[:-1])]
