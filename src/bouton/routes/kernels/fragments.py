"""Build a first tour by joining paths end to end, each to the nearest (Quick-Borůvka)."""

from bouton.compute.jit import inline, kernel
from bouton.core.arrays import Ints32
from bouton.routes.kernels.costs import BARRED, NOBODY, Graph, cost
from bouton.routes.kernels.structs import Struct
from bouton.search.kernels.random import RandomState, uniform


class Fragments(Struct):
    """Paths that cover all nodes. A node on its own is both ends of one."""

    graph: Graph
    links: Ints32  # two a node; the second is NOBODY at the end of a path
    far_end: Ints32  # for an end, the other end of its path
    ends: Ints32  # the nodes to join, in turn
    width: int
    near: Ints32  # `width` candidates for each of `ends`
    whim: float  # the chance of passing over a candidate
    order: Ints32
    random: RandomState


@inline
def _is_end(paths: Fragments, node: int) -> bool:
    return bool(paths.links[2 * node + 1] == NOBODY)


@inline
def _join(paths: Fragments, a: int, b: int) -> None:
    links, far_end = paths.links, paths.far_end
    links[2 * a + (links[2 * a] != NOBODY)] = b
    links[2 * b + (links[2 * b] != NOBODY)] = a
    far_from_a, far_from_b = far_end[a], far_end[b]
    far_end[far_from_a], far_end[far_from_b] = far_from_b, far_from_a


@kernel
def join_near(paths: Fragments) -> None:
    """Twice over, join each end to the first of its candidates that ends another path."""
    for _ in range(2):
        for turn in range(len(paths.ends)):
            node = paths.ends[turn]
            if not _is_end(paths, node):
                continue
            for slot in range(turn * paths.width, (turn + 1) * paths.width):
                other = paths.near[slot]
                free = other != node and other != paths.far_end[node] and _is_end(paths, other)
                if free and uniform(paths.random) >= paths.whim:
                    _join(paths, node, other)
                    break


@kernel
def join_rest(paths: Fragments) -> None:
    """Walk from path to nearest path, looking at all `ends`, and write the tour into `order`."""
    ends, links, count = paths.ends, paths.links, len(paths.ends)
    first = ends[0]
    while True:
        node, nearest, least, kept = paths.far_end[first], NOBODY, BARRED, 0
        for turn in range(count):
            other = ends[turn]
            if other != first and other != node and _is_end(paths, other):
                ends[kept] = other
                kept += 1
                price = cost(paths.graph, node, other)
                if price < least:
                    nearest, least = other, price
        if nearest == NOBODY:
            break
        _join(paths, node, nearest)
        count = kept
    before, node = NOBODY, first
    for position in range(len(paths.order)):
        paths.order[position] = node
        before, node = node, links[2 * node + (links[2 * node] == before)]
