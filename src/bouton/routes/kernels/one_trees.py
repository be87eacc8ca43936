"""Held and Karp's lower bound.

A 1-tree is a spanning tree of all nodes but the last, and two edges to that one. Every tour is a
1-tree, so the cheapest 1-tree is a lower bound. A penalty on a node adds the same to every tour
but not to every 1-tree, so penalties that push each degree towards two raise the bound.
"""

from bouton.compute.jit import inline, kernel, routine
from bouton.core.arrays import Floats, Ints, Ints8, Ints32
from bouton.routes.kernels.costs import BARRED, NOBODY, TIED, Graph, cost
from bouton.routes.kernels.structs import Struct

_NONE = 4 * BARRED


class Ascent(Struct):
    """The search for good penalties, on a list of edges."""

    size: int
    firsts: Ints32
    seconds: Ints32  # the greater node of each edge
    costs: Ints
    forced: Ints8
    penalties: Ints
    best_penalties: Ints
    best: int  # the highest bound, which is BARRED if the edges hold no tour
    best_tree: Ints32
    is_tour: int
    upper: int  # the cost of a known tour
    enough: int  # a bound at which to stop
    pace: float
    decay: float
    inertia: float
    # Nested groups of nodes whose penalties move together. The first groups are the nodes.
    parents: Ints32  # a later group, or NOBODY
    weights: Floats
    direction: Floats
    sums: Floats
    # Working memory: by node, then by edge.
    tree: Ints32
    degrees: Ints32
    leaders: Ints32
    cheapest: Ints32
    least: Ints
    live: Ints32  # three cells an edge: its number and its two components
    keys: Ints


@inline
def _leader(leaders: Ints32, node: int) -> int:
    while leaders[node] != node:
        leaders[node] = leaders[leaders[node]]
        node = leaders[node]
    return node


@routine
def _sparse_tree(ascent: Ascent) -> bool:
    """Write the cheapest 1-tree into `tree`, by Borůvka's method. False if there is none."""
    tree, leaders, live, keys = ascent.tree, ascent.leaders, ascent.live, ascent.keys
    cheapest, least, special = ascent.cheapest, ascent.least, ascent.size - 1
    count, lowest, second_lowest = 0, _NONE, _NONE
    for edge in range(len(ascent.firsts)):
        a, b = ascent.firsts[edge], ascent.seconds[edge]
        key = ascent.costs[edge] + ascent.penalties[a] + ascent.penalties[b]
        key += TIED * ascent.forced[edge]
        if b != special:
            live[3 * count], live[3 * count + 1], live[3 * count + 2] = edge, a, b
            keys[count] = key
            count += 1
        elif key < lowest:
            tree[0], tree[1], lowest, second_lowest = edge, tree[0], key, lowest
        elif key < second_lowest:
            tree[1], second_lowest = edge, key
    for node in range(special):
        leaders[node], least[node] = node, _NONE
    found = 2
    while count:
        for at in range(count):
            key = keys[at]
            for side in range(1, 3):
                part = live[3 * at + side]
                cheapest[part] = at if key < least[part] else cheapest[part]
                least[part] = min(key, least[part])
        for part in range(special):
            if least[part] != _NONE:
                at, least[part] = cheapest[part], _NONE
                a, b = _leader(leaders, live[3 * at + 1]), _leader(leaders, live[3 * at + 2])
                if a != b:
                    leaders[max(a, b)], tree[found] = min(a, b), live[3 * at]
                    found += 1
        for node in range(special):
            leaders[node] = leaders[leaders[node]]  # A leader comes before its followers.
        kept = 0
        for at in range(count):
            a, b = leaders[live[3 * at + 1]], leaders[live[3 * at + 2]]
            live[3 * kept], live[3 * kept + 1], live[3 * kept + 2] = live[3 * at], a, b
            keys[kept] = keys[at]
            kept += a != b
        count = kept
    return found == ascent.size and second_lowest != _NONE


@routine
def _move_penalties(ascent: Ascent) -> None:
    """Polyak's step, in which each group moves by its weight and its excess of degrees."""
    parents, sums, direction, size = ascent.parents, ascent.sums, ascent.direction, ascent.size
    square = 0.0
    for group in range(len(parents)):
        sums[group] = ascent.degrees[group] if group < size else 0
    for group in range(len(parents)):
        square += ascent.weights[group] * sums[group] ** 2
        direction[group] += (1 - ascent.inertia) * (sums[group] - direction[group])
        if parents[group] != NOBODY:
            sums[parents[group]] += sums[group]
    for group in range(len(parents) - 1, -1, -1):
        inherited = 0.0 if parents[group] == NOBODY else sums[parents[group]]
        sums[group] = inherited + ascent.weights[group] * direction[group]
    stride = ascent.pace * (ascent.upper - ascent.best) / square
    limit = BARRED // (4 * size)  # This keeps every sum far from overflow.
    for node in range(size):
        moved = ascent.penalties[node] + stride * sums[node]
        ascent.penalties[node] = int(max(min(moved, limit), -limit))
    ascent.pace *= ascent.decay


@kernel
def find_clusters(ascent: Ascent, by_cost: Ints) -> None:
    """Make the groups those of single linkage, each weighted by the width of the gap round it.

    A far cluster needs one large penalty on all its nodes, which node by node takes very long.
    """
    leaders, group_of, heights, group = ascent.leaders, ascent.cheapest, ascent.sums, ascent.size
    for node in range(ascent.size):
        leaders[node], group_of[node], heights[node] = node, node, 0
    for edge in by_cost:
        a, b = _leader(leaders, ascent.firsts[edge]), _leader(leaders, ascent.seconds[edge])
        if a != b:
            heights[group] = ascent.costs[edge]
            for part in group_of[a], group_of[b]:
                ascent.parents[part], ascent.weights[part] = group, heights[group] - heights[part]
            leaders[b], group_of[a] = a, group
            group += 1


@kernel
def ascend(ascent: Ascent, steps: int) -> bool:
    """Take subgradient steps. True once there is nothing more to gain."""
    size, penalties, degrees = ascent.size, ascent.penalties, ascent.degrees
    for _ in range(steps):
        if not _sparse_tree(ascent):
            ascent.best = BARRED
            return True
        for node in range(size):
            degrees[node] = -2
        bound, error = 0, 0
        for index in range(size):
            edge = ascent.tree[index]
            bound += ascent.costs[edge]
            degrees[ascent.firsts[edge]] += 1
            degrees[ascent.seconds[edge]] += 1
        for node in range(size):
            bound += penalties[node] * degrees[node]
            error += abs(degrees[node])
        if bound > ascent.best or not error:
            ascent.best, ascent.is_tour = bound, not error
            for node in range(size):
                ascent.best_penalties[node], ascent.best_tree[node] = (
                    penalties[node],
                    ascent.tree[node],
                )
        if not error or bound >= ascent.enough:
            return True
        _move_penalties(ascent)
    return False


class FullTree(Struct):
    """The cheapest 1-tree over all edges, as Prim's method grows it. Only this proves a bound."""

    graph: Graph
    penalties: Ints
    # The first `outside` of `nodes` are yet to join. Each has its best key and the node it is to.
    nodes: Ints32
    keys: Ints
    parents: Ints32
    outside: int


@kernel
def grow(tree: FullTree, steps: int) -> None:
    graph, penalties, nodes, keys = tree.graph, tree.penalties, tree.nodes, tree.keys
    for _ in range(min(steps, tree.outside)):
        joined, nearest, least = nodes[tree.outside], NOBODY, _NONE
        for at in range(tree.outside):
            key = cost(graph, joined, nodes[at]) + penalties[joined] + penalties[nodes[at]]
            if key < keys[at]:
                keys[at], tree.parents[nodes[at]] = key, joined
            if keys[at] < least:
                nearest, least = at, keys[at]
        tree.outside -= 1
        nodes[nearest], nodes[tree.outside] = nodes[tree.outside], nodes[nearest]
        keys[nearest] = keys[tree.outside]
