"""Prove a tour optimal by best-first branch and bound on 1-trees (Held and Karp, 1971)."""

import heapq
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from bouton.core.arrays import Bools, Floats, Ints, Ints8, Ints32
from bouton.routes.bounds.held_karp import HeldKarp, new_ascent, restart
from bouton.routes.kernels.costs import FIXED, FORBIDDEN
from bouton.routes.kernels.one_trees import Ascent, ascend
from bouton.routes.problem import costs_between
from bouton.routes.run import RouteRun

_FIRST_STEP_SIZE, _LAST_STEP_SIZE, _STEPS = 3.0, 0.7, 40
# A proof that will succeed has closed well over this share of the gap by this share of its effort.
_HOPEFUL_PROGRESS, _TRIAL_EFFORT = 0.4, 0.2


class _Subproblem(NamedTuple):
    """The tours that use only `edges`, and all those of them that are `forced`."""

    bound: int
    number: int
    edges: Ints32
    forced: Ints8
    penalties: Ints


def branch_and_bound(run: RouteRun, root: HeldKarp, effort: float) -> Iterator[None]:
    """Split the branch with the lowest bound, until none is left or `effort` edges were seen.

    The lowest open bound holds for all tours, so even an unfinished search tightens the bound.
    Without a time limit, a search that gains too slowly ends early.
    """
    firsts, seconds = _eliminate_edges(run, root)
    costs = costs_between(run.graph, firsts, seconds)
    ascent, numbers = new_ascent(run.graph.size, len(costs)), count()
    everything, fixed = np.arange(len(costs), dtype=np.int32), (costs == FIXED).astype(np.int8)
    costs = costs.clip(0)
    waiting = [_Subproblem(root.bound, next(numbers), everything, fixed, root.penalties)]
    hopeful = run.bound + _HOPEFUL_PROGRESS * (run.cutoff - run.bound)
    after_trial = 0 if run.rules.seconds else (1 - _TRIAL_EFFORT) * effort
    while waiting and waiting[0].bound < run.cutoff:
        run.raise_bound(waiting[0].bound)
        if effort <= (after_trial if run.bound < hopeful else 0):
            return
        bound, _, edges, forced, penalties = heapq.heappop(waiting)
        usable = _usable(firsts[edges], seconds[edges], forced, run.graph.size)
        edges, forced = edges[usable], forced[usable]
        ascent.firsts, ascent.seconds = firsts[edges], seconds[edges]
        ascent.costs, ascent.forced = costs[edges], forced
        ascent.upper_bound, ascent.cutoff = min(run.cost, 2 * bound + 1), run.cutoff
        restart(ascent, penalties, _FIRST_STEP_SIZE, _LAST_STEP_SIZE, _STEPS)
        ascend(ascent, _STEPS)
        effort -= _STEPS * len(edges)
        if ascent.is_tour:
            run.submit(_tour_of(ascent))
        elif (bound := max(bound, ascent.best)) < run.cutoff:
            penalties = ascent.best_penalties.copy()
            for kept, wanted in _branch(ascent):
                heapq.heappush(
                    waiting, _Subproblem(bound, next(numbers), edges[kept], wanted, penalties)
                )
        yield
    run.raise_bound(run.cost if run.is_feasible else run.cutoff)


def _eliminate_edges(run: RouteRun, root: HeldKarp) -> tuple[Ints32, Ints32]:
    """The edges that a shorter tour could hold. The rest have too high a reduced cost."""
    nodes = np.arange(run.graph.size)
    costs = costs_between(run.graph, nodes[:, None], nodes)
    keys = (costs + root.penalties[:, None] + root.penalties).astype(np.float64)
    # An edge displaces the costliest on the tree's path between its ends.
    floor = keys[costs != FIXED].min()
    displaced = np.full(keys.shape, np.partition(keys[-1, :-1], 1)[1])
    displaced[:-1, :-1] = _minimax_paths(keys[:-1, :-1].clip(floor), floor)
    rounding = 1e-12 * (abs(floor) + run.cutoff)
    possible = (keys - displaced <= run.cutoff - root.bound + rounding) & (costs < FORBIDDEN)
    firsts, seconds = np.nonzero(np.triu(possible | (costs == FIXED), 1))
    return firsts.astype(np.int32), seconds.astype(np.int32)


def _minimax_paths(keys: Floats, floor: float) -> Floats:
    """For each two nodes, the greatest key on their path in the minimum spanning tree."""
    # Prim's algorithm, in 1 ms. SciPy's `cophenet` would save half of that, and import for 200 ms.
    bottleneck, outside = np.full(keys.shape, floor), np.ones(len(keys), np.bool_)
    least, parents, node = np.full(len(keys), np.inf), np.zeros(len(keys), np.int64), 0
    for _ in range(len(keys) - 1):
        outside[node], least[node] = False, np.inf
        nearer = outside & (keys[node] < least)
        least[nearer], parents[nearer] = keys[node, nearer], node
        node = int(least.argmin())
        bottleneck[node] = bottleneck[:, node] = np.maximum(bottleneck[parents[node]], least[node])
        bottleneck[node, node] = floor
    return bottleneck


def _usable(firsts: Ints32, seconds: Ints32, forced: Ints8, size: int) -> Bools:
    """A node with two forced edges can have no other."""
    full = np.bincount(firsts, forced, size) + np.bincount(seconds, forced, size) >= 2
    return np.asarray((forced == 1) | ~(full[firsts] | full[seconds]))


def _branch(ascent: Ascent) -> Iterator[tuple[Bools, Ints8]]:
    """At a node of degree above two, exclude its costliest free tree edge, or force it."""
    tree = ascent.best_tree
    firsts, seconds = ascent.firsts[tree], ascent.seconds[tree]
    degrees = np.bincount(np.append(firsts, seconds))
    overloaded = np.maximum(degrees[firsts], degrees[seconds]) > 2
    choices = tree[overloaded & (ascent.forced[tree] == 0)]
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
