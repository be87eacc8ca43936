"""A child of edge-assembly crossover, held as its few differences from the mother.

Position p of the mother has two ends: 2p faces back and 2p + 1 faces on. `across` says which end
each end is joined to. Making and judging a child touches only the ends that change.
"""

from bouton.compute.jit import inline, routine
from bouton.core.arrays import Ints8, Ints32
from bouton.routes.kernels.costs import NOBODY, Graph, cost
from bouton.routes.kernels.structs import Struct

# Of a long stretch, only this many nodes at each end are tried for a bridge.
_RIM = 100


class Child(Struct):
    graph: Graph
    size: int
    orders: Ints32  # all tours of the population, one after another
    positions: Ints32
    mother: int  # where hers starts in those
    across: Ints32
    cuts: Ints32  # the mother's edges that are cut, each by the position before it
    cut_count: int
    is_cut: Ints8
    # Stretch s runs from after cut s to the next cut. Joined up, the stretches form rings.
    stretch_at: Ints32  # by end
    ring_of: Ints32  # by stretch
    ring_sizes: Ints32
    marks: Ints32  # by node: whether it is in the ring at hand
    mark: int
    work: int


@inline
def in_mother(child: Child, end: int) -> int:
    """The end that this one is joined to in the mother."""
    other = end + 1 if end & 1 else end - 1
    other = 2 * child.size - 1 if other < 0 else other
    return 0 if other == 2 * child.size else other


@inline
def node_at(child: Child, end: int) -> int:
    return int(child.orders[child.mother + (end >> 1)])


@inline
def cut(child: Child, end: int) -> None:
    """Note that this end is about to be joined elsewhere."""
    position = (end if end & 1 else in_mother(child, end)) >> 1
    if not child.is_cut[position]:
        child.is_cut[position], child.cuts[child.cut_count] = 1, position
        child.cut_count += 1


@inline
def join(child: Child, end: int, other: int) -> None:
    child.across[end], child.across[other] = other, end


@routine
def restore(child: Child) -> None:
    """Make the child a copy of the mother again."""
    for index in range(child.cut_count):
        end = 2 * child.cuts[index] + 1
        join(child, end, in_mother(child, end))
        child.is_cut[end >> 1] = 0
    child.cut_count = 0


@routine
def _sort_cuts(child: Child) -> None:
    cuts, gap = child.cuts, child.cut_count
    while gap > 1:
        gap = max(gap * 5 // 13, 1) if gap > 12 else 1
        for index in range(gap, child.cut_count):
            value, slot = cuts[index], index
            while slot >= gap and cuts[slot - gap] > value:
                cuts[slot] = cuts[slot - gap]
                slot -= gap
            cuts[slot] = value


@inline
def _stretch(child: Child, index: int, stretches: int) -> tuple[int, int]:
    """Its first and last position. The last stretch counts on past the tour's size."""
    last = child.cuts[index + 1] if index + 1 < stretches else child.cuts[0] + child.size
    return child.cuts[index] + 1, last


@inline
def _wrapped(child: Child, position: int) -> int:
    return position - child.size if position >= child.size else position


@routine
def _find_rings(child: Child) -> int:
    _sort_cuts(child)
    stretches, rings = child.cut_count, 0
    for index in range(stretches):
        first, last = _stretch(child, index, stretches)
        child.stretch_at[2 * _wrapped(child, first)] = index
        child.stretch_at[2 * _wrapped(child, last) + 1] = index
        child.ring_of[index] = NOBODY
    for start in range(stretches):
        index, size, end = start, 0, 0
        while child.ring_of[index] == NOBODY:
            child.ring_of[index] = rings
            first, last = _stretch(child, index, stretches)
            size += last - first + 1
            leaving = 2 * _wrapped(child, first) if end & 1 else 2 * _wrapped(child, last) + 1
            end = child.across[leaving]
            index = child.stretch_at[end]
        if size:
            child.ring_sizes[rings] = size
            rings += 1
    child.work += 3 * stretches
    return rings


@routine
def _cheapest_bridge(child: Child, ring: int, stretches: int, limit: int) -> tuple[int, int, int]:
    """The ends, inside and outside the ring, whose joining merges it at least cost, and that cost.

    Their former partners are joined too. Only a cost below `limit` counts.
    """
    graph, across, marks, mother = child.graph, child.across, child.marks, child.mother
    child.mark += 1
    mark, inside, outside = child.mark, NOBODY, NOBODY
    for index in range(stretches):
        if child.ring_of[index] == ring:
            first, last = _stretch(child, index, stretches)
            for position in range(first, last + 1):
                marks[child.orders[mother + _wrapped(child, position)]] = mark
    for index in range(stretches):
        if child.ring_of[index] != ring:
            continue
        position, last = _stretch(child, index, stretches)
        rim_ends = position + _RIM
        while position <= last:
            back = 2 * _wrapped(child, position)
            position = max(position + 1, last - _RIM) if position == rim_ends else position + 1
            node, before, after, saved_before, saved_after = node_at(child, back), NOBODY, 0, 0, 0
            child.work += 1
            for slot in range(node * graph.width, (node + 1) * graph.width):
                other = graph.near[slot]
                if marks[other] == mark:
                    continue
                if before == NOBODY:
                    before, after = node_at(child, across[back]), node_at(child, across[back + 1])
                    saved_before, saved_after = cost(graph, node, before), cost(graph, node, after)
                if graph.near_costs[slot] - max(saved_before, saved_after) >= limit:
                    break
                other_back = 2 * child.positions[mother + other]
                child.work += 3
                for end in range(other_back, other_back + 2):
                    partner = node_at(child, across[end])
                    half = graph.near_costs[slot] - cost(graph, other, partner)
                    if half - saved_before < limit:
                        price = half - saved_before + cost(graph, before, partner)
                        if price < limit:
                            inside, outside, limit = back, end, price
                    if half - saved_after < limit:
                        price = half - saved_after + cost(graph, after, partner)
                        if price < limit:
                            inside, outside, limit = back + 1, end, price
    return inside, outside, limit


@inline
def _ring_at(child: Child, position: int, stretches: int) -> int:
    low, high = 0, stretches
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if child.cuts[middle] < position else (low, middle)
    return int(child.ring_of[low - 1 if low else stretches - 1])


@routine
def mend(child: Child, gain: int) -> int:
    """Merge the rings, smallest first. Returns what is left of the gain, or 0 if nothing is."""
    rings = _find_rings(child)
    stretches, sizes = child.cut_count, child.ring_sizes
    for _ in range(rings - 1):
        smallest = 0
        for ring in range(rings):
            if sizes[ring] < sizes[smallest]:
                smallest = ring
        inside, outside, price = _cheapest_bridge(child, smallest, stretches, gain)
        if inside == NOBODY:
            return 0
        gain -= price
        cut(child, inside)
        cut(child, outside)
        join(child, child.across[inside], child.across[outside])
        join(child, inside, outside)
        merged = _ring_at(child, outside >> 1, stretches)
        for index in range(stretches):
            if child.ring_of[index] == smallest:
                child.ring_of[index] = merged
        sizes[merged] += sizes[smallest]
        sizes[smallest] = child.size + 1
    return gain
