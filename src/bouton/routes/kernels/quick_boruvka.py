"""Quick-Borůvka tour construction (Applegate, Cook and Rohe, 2003)."""

from bouton.compute.jit import inline, kernel
from bouton.compute.records import Record
from bouton.core.arrays import Ints32
from bouton.routes.kernels.costs import FORBIDDEN, NO_NODE, TourGraph, cost
from bouton.search.kernels.random import RandomState, uniform


class Fragments(Record):
    """Paths that cover all nodes. A node on its own is both ends of one."""

    graph: TourGraph
    links: Ints32  # two per node; the second is NO_NODE at the end of a path
    far_end: Ints32  # for an end, the other end of its path
    ends: Ints32  # the nodes to join, in turn
    width: int
    candidates: Ints32  # `width` candidates for each of `ends`
    skip_chance: float  # of passing over a candidate, to randomise the tour
    order: Ints32
    random: RandomState


@inline
def _is_end(fragments: Fragments, node: int) -> bool:
    return bool(fragments.links[2 * node + 1] == NO_NODE)


@inline
def _join(fragments: Fragments, a: int, b: int) -> None:
    links, far_end = fragments.links, fragments.far_end
    links[2 * a + (links[2 * a] != NO_NODE)] = b
    links[2 * b + (links[2 * b] != NO_NODE)] = a
    far_from_a, far_from_b = far_end[a], far_end[b]
    far_end[far_from_a], far_end[far_from_b] = far_from_b, far_from_a


@kernel
def join_candidates(fragments: Fragments) -> None:
    """In two passes, join each end to the first of its candidates that ends another path."""
    for _ in range(2):
        for turn in range(len(fragments.ends)):
            node = fragments.ends[turn]
            if not _is_end(fragments, node):
                continue
            for slot in range(turn * fragments.width, (turn + 1) * fragments.width):
                other = fragments.candidates[slot]
                if other == node or other == fragments.far_end[node]:
                    continue
                if _is_end(fragments, other) and uniform(fragments.random) >= fragments.skip_chance:
                    _join(fragments, node, other)
                    break


@kernel
def join_remaining(fragments: Fragments) -> None:
    """Join the remaining paths by the nearest-neighbour rule, and write the tour into `order`."""
    ends, links, count = fragments.ends, fragments.links, len(fragments.ends)
    first = ends[0]
    while True:
        node, nearest, least, kept = fragments.far_end[first], NO_NODE, FORBIDDEN, 0
        for turn in range(count):
            other = ends[turn]
            if other != first and other != node and _is_end(fragments, other):
                ends[kept] = other
                kept += 1
                edge_cost = cost(fragments.graph, node, other)
                if edge_cost < least:
                    nearest, least = other, edge_cost
        if nearest == NO_NODE:
            break
        _join(fragments, node, nearest)
        count = kept
    before, node = NO_NODE, first
    for position in range(len(fragments.order)):
        fragments.order[position] = node
        before, node = node, links[2 * node + (links[2 * node] == before)]
