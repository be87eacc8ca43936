"""Raise Held and Karp's bound on a few edges a node, and then prove it on all of them."""

from collections.abc import Generator, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bouton.core.arrays import Ints, Ints32
from bouton.routes.kernels.costs import BARRED, NOBODY, TIED, Graph
from bouton.routes.kernels.one_trees import Ascent, FullTree, ascend, find_clusters, grow
from bouton.routes.problem import costs_of

_FIRST_PACE, _LAST_PACE, _INERTIA = 3.0, 0.05, 0.75
_NODE_WEIGHT, _CLUSTER_WEIGHT = 0.3, 0.5
_PAIRS_A_SLICE = 1_000_000
_NODES_A_SLICE = 50_000


def new_ascent(size: int, edges: int) -> Ascent:
    """Room for an ascent on up to so many edges."""
    by_node = ("best_tree", "tree", "degrees", "leaders", "cheapest")
    return Ascent(
        size=size,
        inertia=_INERTIA,
        parents=np.full(size, NOBODY, np.int32),
        weights=np.ones(size),
        sums=np.empty(2 * size),
        least=np.empty(size, np.int64),
        best_penalties=np.zeros(size, np.int64),
        live=np.empty(3 * edges, np.int32),
        keys=np.empty(edges, np.int64),
        **{name: np.zeros(size, np.int32) for name in by_node},
    )


def restart(ascent: Ascent, penalties: Ints, paces: tuple[float, float], steps: int) -> None:
    ascent.penalties, ascent.direction = penalties.copy(), np.zeros(len(ascent.parents))
    ascent.best, ascent.is_tour = -BARRED, 0
    ascent.pace, ascent.decay = paces[0], (paces[1] / paces[0]) ** (1 / steps)


def _group_clusters(ascent: Ascent) -> None:
    size = ascent.size
    ascent.parents, ascent.weights = np.full(2 * size, NOBODY, np.int32), np.zeros(2 * size)
    find_clusters(ascent, np.argsort(ascent.costs))
    ascent.weights[:size] += _NODE_WEIGHT * ascent.weights.sum() / size + 1
    ascent.weights[size:] *= _CLUSTER_WEIGHT


class HeldKarp:
    """`bound` is true of every tour at all times, and `penalties` are those that proved it."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.bound = 0
        self.penalties = np.zeros(graph.size, np.int64)
        self._codes = np.empty(0, np.int64)
        self._add_edges(np.arange(graph.size)[:, None], graph.near)

    def rise(
        self, tour: Ints32, upper: int, enough: int, steps: int, rounds: int
    ) -> Iterator[None]:
        """Ascend towards the cost `upper` of a known tour, in slices.

        After each round, the edges that the proof needed join the list for the next.
        """
        graph, penalties = self.graph, self.penalties
        self._add_edges(tour, np.roll(tour, -1))
        paces = np.geomspace(_FIRST_PACE, _LAST_PACE, rounds + 1)
        for number in range(rounds):
            firsts, seconds = np.divmod(self._codes, graph.size)
            costs = costs_of(graph, firsts, seconds)
            ascent = new_ascent(graph.size, len(costs))
            ascent.firsts, ascent.seconds = firsts.astype(np.int32), seconds.astype(np.int32)
            ascent.costs, ascent.forced = costs.clip(0), (costs == TIED).astype(np.int8)
            ascent.upper, ascent.enough = upper, enough
            _group_clusters(ascent)
            restart(ascent, penalties, (paces[number], paces[number + 1]), steps)
            at_once = min(1 + _NODES_A_SLICE // graph.size, steps)
            for _ in range(0, steps, at_once):
                if ascend(ascent, at_once):
                    break
                yield
            penalties = ascent.best_penalties
            bound = yield from self._prove(penalties)
            if bound > self.bound:
                self.bound, self.penalties = bound, penalties
            if self.bound >= enough:
                return

    def _prove(self, penalties: Ints) -> Generator[None, None, int]:
        graph, special = self.graph, self.graph.size - 1
        nodes = np.arange(special, dtype=np.int32)
        tree = FullTree(
            graph=graph,
            penalties=penalties,
            nodes=nodes.copy(),
            keys=np.full(special, 4 * BARRED),
            parents=np.zeros(special, np.int32),
            outside=special - 1,
        )
        while tree.outside:
            grow(tree, 1 + _PAIRS_A_SLICE // tree.outside)
            yield
        to_special = np.argpartition(costs_of(graph, nodes, special) + penalties[:-1], 2)[:2]
        firsts = np.append(nodes[:-1], to_special)
        seconds = np.append(tree.parents[:-1], [special, special])
        self._add_edges(firsts, seconds)
        excess = np.bincount(np.append(firsts, seconds)) - 2
        return int(costs_of(graph, firsts, seconds).clip(0).sum() + excess @ penalties)

    def _add_edges(self, firsts: NDArray[Any], seconds: NDArray[Any]) -> None:
        low, high = np.minimum(firsts, seconds).astype(np.int64), np.maximum(firsts, seconds)
        codes = np.sort(np.append(self._codes, low * self.graph.size + high))
        self._codes = codes[np.append(True, codes[1:] != codes[:-1])]
