"""The array representation of a tour, with 2-opt moves, an undo log and don't-look bits."""

from bouton.compute.jit import inline, routine
from bouton.compute.records import Record
from bouton.core.arrays import Ints8, Ints32
from bouton.routes.kernels.costs import FIXED, TourGraph, cost
from bouton.search.kernels.random import RandomState


class Tour(Record):
    """A tour of all nodes, or a segment of one whose two ends are pinned together."""

    graph: TourGraph
    size: int
    order: Ints32
    position: Ints32  # by node; negative outside the segment
    pinned_first: int
    pinned_last: int
    gained: int  # how much shorter it is than when it was loaded
    # The active nodes, whose don't-look bits are off, in a circular queue.
    queue: Ints32
    queued: Ints8
    queue_head: int
    queue_size: int
    # The reversals since the last kick, each as a start and a count.
    log: Ints32
    logged: int
    kicked: int  # a kick is yet to be accepted or undone
    gained_before_kick: int
    kicks: int
    chain: Ints32  # the edges that the present chain of moves has added
    depth: int  # the most moves in a chain
    work: int
    random: RandomState


@inline
def step(tour: Tour, node: int, direction: int) -> int:
    """The node after this one, or with direction -1, before it."""
    at = tour.position[node] + direction
    at = tour.size - 1 if at < 0 else at
    return int(tour.order[0 if at == tour.size else at])


@inline
def steps_between(tour: Tour, first: int, second: int, direction: int) -> int:
    count = int(tour.position[second] - tour.position[first]) * direction
    return count + tour.size if count < 0 else count


@inline
def removal_gain(tour: Tour, a: int, b: int) -> int:
    """The cost of this edge of the tour. The edge between pinned ends counts as fixed."""
    if a + b == tour.pinned_first + tour.pinned_last and (
        a == tour.pinned_first or b == tour.pinned_first
    ):
        return FIXED
    return cost(tour.graph, a, b)


@routine
def activate(tour: Tour, node: int) -> None:
    if not tour.queued[node]:
        tour.queued[node] = 1
        at = tour.queue_head + tour.queue_size
        tour.queue[at - tour.size if at >= tour.size else at] = node
        tour.queue_size += 1


@inline
def pop_active(tour: Tour) -> int:
    node = int(tour.queue[tour.queue_head])
    tour.queued[node] = 0
    tour.queue_head = tour.queue_head + 1 if tour.queue_head + 1 < tour.size else 0
    tour.queue_size -= 1
    return node


@routine
def _reverse(tour: Tour, low: int, count: int) -> None:
    order, position, size = tour.order, tour.position, tour.size
    high, swaps = low + count - 1, count // 2
    tour.work += swaps >> 3
    while swaps > 0:
        low = low - size if low >= size else low
        high = high - size if high >= size else high + size if high < 0 else high
        unwrapped = min(swaps, size - low, high + 1)
        for offset in range(unwrapped):
            a, b = order[low + offset], order[high - offset]
            order[low + offset], order[high - offset] = b, a
            position[b], position[a] = low + offset, high - offset
        low, high, swaps = low + unwrapped, high - unwrapped, swaps - unwrapped


@routine
def two_opt_move(tour: Tour, a: int, b: int, c: int, d: int) -> None:
    """Make a-b ... c-d into a-c ... b-d, by reversing the shorter side."""
    if step(tour, a, 1) != b:
        a, b, c, d = d, c, b, a
    start, count = tour.position[b], steps_between(tour, b, c, 1) + 1
    if 2 * count > tour.size:
        start, count = tour.position[d], tour.size - count
    tour.log[tour.logged], tour.log[tour.logged + 1] = start, count
    tour.logged += 2
    _reverse(tour, start, count)


@routine
def undo(tour: Tour, logged: int) -> None:
    """Undo the reversals since the log was this long."""
    while tour.logged > logged:
        tour.logged -= 2
        _reverse(tour, tour.log[tour.logged], tour.log[tour.logged + 1])
