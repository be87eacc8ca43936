"""An offspring of edge assembly crossover, stored as its differences from parent A.

Position p of A has two edge ends: 2p faces backward and 2p + 1 forward. `partner` maps each end to
the end it is joined to. Building and evaluating an offspring touches only the ends that change.
"""

from bouton.compute.jit import inline, routine
from bouton.compute.records import Record
from bouton.core.arrays import Ints8, Ints32
from bouton.routes.kernels.costs import NO_NODE, TourGraph, cost

# Only this many nodes at each end of a long segment are tried when merging subtours.
_WINDOW = 100


class Offspring(Record):
    graph: TourGraph
    size: int
    orders: Ints32  # all tours of the population, concatenated
    positions: Ints32
    parent_a: int  # the offset of its tour in those
    partner: Ints32
    cuts: Ints32  # the edges removed from A, each as the position before it
    cut_count: int
    is_cut: Ints8
    # Segment s runs from cut s to the next cut. Rejoined, the segments form subtours.
    segment_at: Ints32  # by end
    subtour_of: Ints32  # by segment
    subtour_sizes: Ints32
    marks: Ints32  # by node: equals `mark` in the subtour being merged
    mark: int
    work: int


@inline
def partner_in_a(child: Offspring, end: int) -> int:
    """The end that this one is joined to in parent A."""
    other = end + 1 if end & 1 else end - 1
    other = 2 * child.size - 1 if other < 0 else other
    return 0 if other == 2 * child.size else other


@inline
def node_at(child: Offspring, end: int) -> int:
    return int(child.orders[child.parent_a + (end >> 1)])


@inline
def cut(child: Offspring, end: int) -> None:
    """Record that A's edge at this end is removed."""
    position = (end if end & 1 else partner_in_a(child, end)) >> 1
    if not child.is_cut[position]:
        child.is_cut[position], child.cuts[child.cut_count] = 1, position
        child.cut_count += 1


@inline
def join(child: Offspring, end: int, other: int) -> None:
    child.partner[end], child.partner[other] = other, end


@routine
def restore(child: Offspring) -> None:
    """Reset the offspring to parent A."""
    for index in range(child.cut_count):
        end = 2 * child.cuts[index] + 1
        join(child, end, partner_in_a(child, end))
        child.is_cut[end >> 1] = 0
    child.cut_count = 0


@routine
def _sort_cuts(child: Offspring) -> None:
    """Shell sort, since a kernel cannot allocate."""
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
def _segment(child: Offspring, index: int, segments: int) -> tuple[int, int]:
    """Its first and last position. The last segment runs on past the tour's size."""
    last = child.cuts[index + 1] if index + 1 < segments else child.cuts[0] + child.size
    return child.cuts[index] + 1, last


@inline
def _wrapped(child: Offspring, position: int) -> int:
    return position - child.size if position >= child.size else position


@routine
def _find_subtours(child: Offspring) -> int:
    _sort_cuts(child)
    segments, subtours = child.cut_count, 0
    for index in range(segments):
        first, last = _segment(child, index, segments)
        child.segment_at[2 * _wrapped(child, first)] = index
        child.segment_at[2 * _wrapped(child, last) + 1] = index
        child.subtour_of[index] = NO_NODE
    for start in range(segments):
        index, size, end = start, 0, 0
        while child.subtour_of[index] == NO_NODE:
            child.subtour_of[index] = subtours
            first, last = _segment(child, index, segments)
            size += last - first + 1
            leaving = 2 * _wrapped(child, first) if end & 1 else 2 * _wrapped(child, last) + 1
            end = child.partner[leaving]
            index = child.segment_at[end]
        if size:
            child.subtour_sizes[subtours] = size
            subtours += 1
    child.work += 3 * segments
    return subtours


@routine
def _cheapest_merge(
    child: Offspring, subtour: int, segments: int, limit: int
) -> tuple[int, int, int]:
    """The cheapest 2-opt move below `limit` that merges this subtour into another.

    Returns the end inside the subtour, the end outside it, and the change in cost.
    """
    graph, partner, marks, parent_a = (child.graph, child.partner, child.marks, child.parent_a)
    child.mark += 1
    mark, inside, outside = child.mark, NO_NODE, NO_NODE
    for index in range(segments):
        if child.subtour_of[index] == subtour:
            first, last = _segment(child, index, segments)
            for position in range(first, last + 1):
                marks[child.orders[parent_a + _wrapped(child, position)]] = mark
    for index in range(segments):
        if child.subtour_of[index] != subtour:
            continue
        position, last = _segment(child, index, segments)
        window_end = position + _WINDOW
        while position <= last:
            back = 2 * _wrapped(child, position)
            position = max(position + 1, last - _WINDOW) if position == window_end else position + 1
            node = node_at(child, back)
            before, after, saved_before, saved_after = NO_NODE, 0, 0, 0
            child.work += 1
            for slot in range(node * graph.width, (node + 1) * graph.width):
                other = graph.candidates[slot]
                if marks[other] == mark:
                    continue
                if before == NO_NODE:
                    before = node_at(child, partner[back])
                    after = node_at(child, partner[back + 1])
                    saved_before, saved_after = cost(graph, node, before), cost(graph, node, after)
                if graph.candidate_costs[slot] - max(saved_before, saved_after) >= limit:
                    break
                other_back = 2 * child.positions[parent_a + other]
                child.work += 3
                for end in range(other_back, other_back + 2):
                    neighbor = node_at(child, partner[end])
                    half = graph.candidate_costs[slot] - cost(graph, other, neighbor)
                    if half - saved_before < limit:
                        delta = half - saved_before + cost(graph, before, neighbor)
                        if delta < limit:
                            inside, outside, limit = back, end, delta
                    if half - saved_after < limit:
                        delta = half - saved_after + cost(graph, after, neighbor)
                        if delta < limit:
                            inside, outside, limit = back + 1, end, delta
    return inside, outside, limit


@inline
def _subtour_at(child: Offspring, position: int, segments: int) -> int:
    low, high = 0, segments
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if child.cuts[middle] < position else (low, middle)
    return int(child.subtour_of[low - 1 if low else segments - 1])


@routine
def merge_subtours(child: Offspring, gain: int) -> int:
    """Merge the subtours, smallest first. Returns the remaining gain, or 0 if there is none."""
    subtours = _find_subtours(child)
    segments, sizes = child.cut_count, child.subtour_sizes
    for _ in range(subtours - 1):
        smallest = 0
        for subtour in range(subtours):
            if sizes[subtour] < sizes[smallest]:
                smallest = subtour
        inside, outside, delta = _cheapest_merge(child, smallest, segments, gain)
        if inside == NO_NODE:
            return 0
        gain -= delta
        cut(child, inside)
        cut(child, outside)
        join(child, child.partner[inside], child.partner[outside])
        join(child, inside, outside)
        merged = _subtour_at(child, outside >> 1, segments)
        for index in range(segments):
            if child.subtour_of[index] == smallest:
                child.subtour_of[index] = merged
        sizes[merged] += sizes[smallest]
        sizes[smallest] = child.size + 1
    return gain
