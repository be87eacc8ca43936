"""Prove a tour optimal: by trying every subset, or by branch and bound on 1-trees."""

import heapq
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bouton.core.arrays import Floats, Ints, Ints8, Ints32
from bouton.routes.held_karp import HeldKarp, new_ascent, restart
from bouton.routes.kernels.costs import BARRED, TIED
from bouton.routes.kernels.one_trees import Ascent, ascend
from bouton.routes.kernels.subsets import shortest_tour
from bouton.routes.problem import costs_of
from bouton.routes.run import Run

MOST_FOR_SUBSETS = 15
MOST_NODES_FOR_BRANCHING = 300
_PACES, _STEPS = (3.0, 0.7), 40
# A proof that will succeed has closed well over this share of the gap by this share of its effort.
_HOPEFUL_PROGRESS, _TRIAL_EFFORT = 0.4, 0.2


def solve_by_subsets(run: Run) -> tuple[Ints32, int]:
    """The best tour of up to MOST_FOR_SUBSETS places, and its cost."""
    run.clock.prepare(shortest_tour)
    graph, sides = run.graph, 1 + run.graph.one_way
    arrivals = np.arange(0, graph.size, sides)
    costs = costs_of(graph, arrivals[None, :] + graph.one_way, arrivals[:, None])
    order = np.empty(len(arrivals), np.int64)
    shortest_tour(costs.ravel(), np.empty(len(order) << len(order) - 1, np.int64), order)
    nodes = (arrivals[order, None] + np.arange(sides)).ravel().astype(np.int32)
    return nodes, int(costs[np.roll(order, -1), order].clip(0).sum()) if len(order) > 1 else 0


class _Branch(NamedTuple):
    """The tours that use only `edges`, and all those of them that are `forced`."""

    bound: int
    number: int
    edges: Ints32
    forced: Ints8
    penalties: Ints


def branch_and_bound(run: Run, root: HeldKarp, effort: float) -> Iterator[None]:
    """Split the branch with the lowest bound, until none is left or `effort` edges were seen.

    The lowest open bound is true of all tours, so even an unfinished search tightens the answer.
    Where no seconds were granted, a hopeless search ends early.
    """
    firsts, seconds = _possible_edges(run, root)
    costs = costs_of(run.graph, firsts, seconds)
    ascent, numbers = new_ascent(run.graph.size, len(costs)), count()
    everything, tied = np.arange(len(costs), dtype=np.int32), (costs == TIED).astype(np.int8)
    costs = costs.clip(0)
    waiting = [_Branch(root.bound, next(numbers), everything, tied, root.penalties)]
    hopeful = run.bound + _HOPEFUL_PROGRESS * (run.enough - run.bound)
    after_trial = 0 if run.rules.seconds else (1 - _TRIAL_EFFORT) * effort
    while waiting and waiting[0].bound < run.enough:
        run.raise_bound(waiting[0].bound)
        if effort <= (after_trial if run.bound < hopeful else 0):
            return
        bound, _, edges, forced, penalties = heapq.heappop(waiting)
        usable = _usable(firsts[edges], seconds[edges], forced, run.graph.size)
        edges, forced = edges[usable], forced[usable]
        ascent.firsts, ascent.seconds = firsts[edges], seconds[edges]
        ascent.costs, ascent.forced = costs[edges], forced
        ascent.upper, ascent.enough = min(run.cost, 2 * bound + 1), run.enough
        restart(ascent, penalties, _PACES, _STEPS)
        ascend(ascent, _STEPS)
        effort -= _STEPS * len(edges)
        if ascent.is_tour:
            run.offer(_tour_of(ascent))
        elif (bound := max(bound, ascent.best)) < run.enough:
            penalties = ascent.best_penalties.copy()
            for kept, wanted in _split(ascent):
                heapq.heappush(
                    waiting, _Branch(bound, next(numbers), edges[kept], wanted, penalties)
                )
        yield
    run.raise_bound(run.cost if run.has_route else run.enough)


def _possible_edges(run: Run, root: HeldKarp) -> tuple[Ints32, Ints32]:
    """The edges that a shorter tour could hold: a 1-tree with any other costs too much."""
    nodes = np.arange(run.graph.size)
    costs = costs_of(run.graph, nodes[:, None], nodes)
    keys = (costs + root.penalties[:, None] + root.penalties).astype(np.float64)
    # An edge displaces the dearest on the tree's path between its ends.
    floor = keys[costs != TIED].min()
    displaced = np.full(keys.shape, np.partition(keys[-1, :-1], 1)[1])
    displaced[:-1, :-1] = _dearest_on_paths(keys[:-1, :-1].clip(floor), floor)
    rounding = 1e-12 * (abs(floor) + run.enough)
    possible = (keys - displaced <= run.enough - root.bound + rounding) & (costs < BARRED)
    firsts, seconds = np.nonzero(np.triu(possible | (costs == TIED), 1))
    return firsts.astype(np.int32), seconds.astype(np.int32)


def _dearest_on_paths(keys: Floats, floor: float) -> Floats:
    """For each two nodes, the greatest key between them in the cheapest tree, grown Prim's way."""
    dearest, outside = np.full(keys.shape, floor), np.ones(len(keys), np.bool_)
    least, parents, node = np.full(len(keys), np.inf), np.zeros(len(keys), np.int64), 0
    for _ in range(len(keys) - 1):
        outside[node], least[node] = False, np.inf
        nearer = outside & (keys[node] < least)
        least[nearer], parents[nearer] = keys[node, nearer], node
        node = int(least.argmin())
        dearest[node] = dearest[:, node] = np.maximum(dearest[parents[node]], least[node])
        dearest[node, node] = floor
    return dearest


def _usable(firsts: Ints32, seconds: Ints32, forced: Ints8, size: int) -> NDArray[np.bool_]:
    """A node with two forced edges can have no other."""
    full = np.bincount(firsts, forced, size) + np.bincount(seconds, forced, size) >= 2
    return np.asarray((forced == 1) | ~(full[firsts] | full[seconds]))


def _split(ascent: Ascent) -> Iterator[tuple[NDArray[np.bool_], Ints8]]:
    """At a node with too many edges in the tree, do without its dearest free one, or force it."""
    tree = ascent.best_tree
    firsts, seconds = ascent.firsts[tree], ascent.seconds[tree]
    degrees = np.bincount(np.append(firsts, seconds))
    crowded = np.maximum(degrees[firsts], degrees[seconds]) > 2
    choices = tree[crowded & (ascent.forced[tree] == 0)]
    edge = choices[ascent.costs[choices].argmax()]
    everything = np.ones(len(ascent.forced), np.bool_)
    without, forced = everything.copy(), ascent.forced.copy()
    without[edge], forced[edge] = False, 1
    yield without, ascent.forced[without]
    yield everything, forced


def _tour_of(ascent: Ascent) -> Ints32:
    ends = np.append(ascent.firsts[ascent.best_tree], ascent.seconds[ascent.best_tree])
    links = np.roll(ends, ascent.size)[np.argsort(ends)].reshape(-1, 2).tolist()
    order = [0, links[0][0]]
    while len(order) < ascent.size:
        one, other = links[order[-1]]
        order.append(other if one == order[-2] else one)
    return np.array(order, np.int32)
