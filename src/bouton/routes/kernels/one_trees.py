"""The Held-Karp lower bound: Lagrangian relaxation with 1-trees (Held and Karp, 1970, 1971).

A 1-tree is a spanning tree of all nodes but the last, plus two edges to that one. Every tour is a
1-tree, so the minimum 1-tree is a lower bound. A node penalty adds the same to every tour but not
to every 1-tree, so penalties that push each degree towards two raise the bound.

On 200 to 5,000 nodes, a whole ascent step here is 3 to 4 times faster than SciPy's sparse spanning
tree alone. The dense tree is over 20 times faster than SciPy's, and single linkage over 9 times.
"""

from bouton.compute.jit import inline, kernel, routine
from bouton.compute.records import Record
from bouton.core.arrays import Floats, Ints, Ints8, Ints32
from bouton.routes.kernels.costs import FIXED, FORBIDDEN, NO_NODE, TourGraph, cost

_INFINITY = 4 * FORBIDDEN


class Ascent(Record):
    """The state of subgradient ascent on the penalties, over a sparse list of edges."""

    size: int
    firsts: Ints32
    seconds: Ints32  # the greater node of each edge
    costs: Ints
    forced: Ints8
    penalties: Ints
    best_penalties: Ints
    best: int  # the highest bound, which is FORBIDDEN if the edges hold no tour
    best_tree: Ints32
    is_tour: int
    upper_bound: int  # the cost of a known tour
    cutoff: int  # a bound at which to stop
    step_size: float
    decay: float
    momentum: float
    # Nested groups of nodes whose penalties move together. The first groups are the nodes.
    parents: Ints32  # a later group, or NO_NODE
    weights: Floats
    direction: Floats
    sums: Floats
    # Working memory: by node, then by edge.
    tree: Ints32
    degrees: Ints32
    roots: Ints32
    cheapest: Ints32
    least: Ints
    live: Ints32  # three cells per edge: its index and its two components
    keys: Ints


@inline
def _find_root(roots: Ints32, node: int) -> int:
    while roots[node] != node:
        roots[node] = roots[roots[node]]
        node = roots[node]
    return node


@routine
def _boruvka(ascent: Ascent) -> bool:
    """Write the minimum 1-tree into `tree`, by Borůvka's algorithm. False if there is none."""
    tree, roots, live, keys = ascent.tree, ascent.roots, ascent.live, ascent.keys
    cheapest, least, special = ascent.cheapest, ascent.least, ascent.size - 1
    count, lowest, second_lowest = 0, _INFINITY, _INFINITY
    for edge in range(len(ascent.firsts)):
        a, b = ascent.firsts[edge], ascent.seconds[edge]
        key = ascent.costs[edge] + ascent.penalties[a] + ascent.penalties[b]
        key += FIXED * ascent.forced[edge]
        if b != special:
            live[3 * count], live[3 * count + 1], live[3 * count + 2] = edge, a, b
            keys[count] = key
            count += 1
        elif key < lowest:
            tree[0], tree[1], lowest, second_lowest = edge, tree[0], key, lowest
        elif key < second_lowest:
            tree[1], second_lowest = edge, key
    for node in range(special):
        roots[node], least[node] = node, _INFINITY
    found = 2
    while count:
        for at in range(count):
            key = keys[at]
            for side in range(1, 3):
                component = live[3 * at + side]
                cheapest[component] = at if key < least[component] else cheapest[component]
                least[component] = min(key, least[component])
        for component in range(special):
            if least[component] != _INFINITY:
                at, least[component] = cheapest[component], _INFINITY
                a, b = _find_root(roots, live[3 * at + 1]), _find_root(roots, live[3 * at + 2])
                if a != b:
                    roots[max(a, b)], tree[found] = min(a, b), live[3 * at]
                    found += 1
        for node in range(special):
            roots[node] = roots[roots[node]]  # A root has the lowest index of its set.
        kept = 0
        for at in range(count):
            a, b = roots[live[3 * at + 1]], roots[live[3 * at + 2]]
            live[3 * kept], live[3 * kept + 1], live[3 * kept + 2] = live[3 * at], a, b
            keys[kept] = keys[at]
            kept += a != b
        count = kept
    return found == ascent.size and second_lowest != _INFINITY


@routine
def _subgradient_step(ascent: Ascent) -> None:
    """Polyak's step size, with momentum. A group moves by its weight times its excess degree."""
    parents, sums, direction, size = ascent.parents, ascent.sums, ascent.direction, ascent.size
    square = 0.0
    for group in range(len(parents)):
        sums[group] = ascent.degrees[group] if group < size else 0
    for group in range(len(parents)):
        square += ascent.weights[group] * sums[group] ** 2
        direction[group] += (1 - ascent.momentum) * (sums[group] - direction[group])
        if parents[group] != NO_NODE:
            sums[parents[group]] += sums[group]
    for group in range(len(parents) - 1, -1, -1):
        inherited = 0.0 if parents[group] == NO_NODE else sums[parents[group]]
        sums[group] = inherited + ascent.weights[group] * direction[group]
    stride = ascent.step_size * (ascent.upper_bound - ascent.best) / square
    limit = FORBIDDEN // (4 * size)  # This keeps every sum far from overflow.
    for node in range(size):
        moved = ascent.penalties[node] + stride * sums[node]
        ascent.penalties[node] = int(max(min(moved, limit), -limit))
    ascent.step_size *= ascent.decay


@kernel
def find_clusters(ascent: Ascent, by_cost: Ints) -> None:
    """Group the nodes by single linkage, and weight each cluster by the gap around it.

    A remote cluster needs one large penalty on all its nodes, which per-node steps reach slowly.
    """
    roots, group_of, heights, group = ascent.roots, ascent.cheapest, ascent.sums, ascent.size
    for node in range(ascent.size):
        roots[node], group_of[node], heights[node] = node, node, 0
    for edge in by_cost:
        a, b = _find_root(roots, ascent.firsts[edge]), _find_root(roots, ascent.seconds[edge])
        if a != b:
            heights[group] = ascent.costs[edge]
            for child in group_of[a], group_of[b]:
                ascent.parents[child] = group
                ascent.weights[child] = heights[group] - heights[child]
            roots[b], group_of[a] = a, group
            group += 1


@kernel
def ascend(ascent: Ascent, steps: int) -> bool:
    """Take subgradient steps. True once there is nothing more to gain."""
    size, penalties, degrees = ascent.size, ascent.penalties, ascent.degrees
    for _ in range(steps):
        if not _boruvka(ascent):
            ascent.best = FORBIDDEN
            return True
        for node in range(size):
            degrees[node] = -2
        bound, violation = 0, 0
        for index in range(size):
            edge = ascent.tree[index]
            bound += ascent.costs[edge]
            degrees[ascent.firsts[edge]] += 1
            degrees[ascent.seconds[edge]] += 1
        for node in range(size):
            bound += penalties[node] * degrees[node]
            violation += abs(degrees[node])
        if bound > ascent.best or not violation:
            ascent.best, ascent.is_tour = bound, not violation
            for node in range(size):
                ascent.best_penalties[node] = penalties[node]
                ascent.best_tree[node] = ascent.tree[node]
        if not violation or bound >= ascent.cutoff:
            return True
        _subgradient_step(ascent)
    return False


class DenseTree(Record):
    """The minimum spanning tree over all edges. Unlike a sparse tree, it gives a valid bound."""

    graph: TourGraph
    penalties: Ints
    # The first `outside` of `nodes` are not yet in the tree. Each has a key and a parent.
    nodes: Ints32
    keys: Ints
    parents: Ints32
    outside: int


@kernel
def prim(tree: DenseTree, steps: int) -> None:
    """Add up to `steps` nodes to the tree by Prim's algorithm, computing costs as it goes."""
    graph, penalties, nodes, keys = tree.graph, tree.penalties, tree.nodes, tree.keys
    for _ in range(min(steps, tree.outside)):
        joined, nearest, least = nodes[tree.outside], NO_NODE, _INFINITY
        for at in range(tree.outside):
            key = cost(graph, joined, nodes[at]) + penalties[joined] + penalties[nodes[at]]
            if key < keys[at]:
                keys[at], tree.parents[nodes[at]] = key, joined
            if keys[at] < least:
                nearest, least = at, keys[at]
        tree.outside -= 1
        nodes[nearest], nodes[tree.outside] = nodes[tree.outside], nodes[nearest]
        keys[nearest] = keys[tree.outside]
