"""AB-cycles: the edges that tours A and B do not share, split into alternating cycles."""

from bouton.compute.jit import inline, routine
from bouton.compute.records import Record
from bouton.core.arrays import Ints, Ints8, Ints32
from bouton.routes.kernels.costs import NO_NODE, cost
from bouton.routes.kernels.offspring import Offspring, node_at
from bouton.search.kernels.random import RandomState, below


class ABCycles(Record):
    """Each cycle is a run of edge ends of A: ends 0-1 are an edge of A, 1-2 one of B, and so on."""

    size: int
    ends: Ints32
    starts: Ints32  # where each cycle starts in `ends`, and where the last one stops
    gains: Ints  # the cost of A's edges less that of B's
    unshared: Ints32  # the edges only in A, each as the position before it
    unshared_count: int
    a_unused: Ints8  # by position in A: the edge is unshared and not yet walked
    b_used: Ints32  # by position in B: equals `mark` once the edge is walked
    mark: int
    path: Ints32  # the walk, as positions in A
    seen: Ints32  # two per position: its even and its odd index in the path
    random: RandomState


@inline
def _adjacent(first: int, second: int, size: int) -> bool:
    apart = abs(first - second)
    return (apart == 1) | (apart == size - 1)


@routine
def _find_unshared(cycles: ABCycles, child: Offspring, parent_b: int) -> None:
    size, orders, positions, parent_a = (child.size, child.orders, child.positions, child.parent_a)
    unshared, free, count = cycles.unshared, cycles.a_unused, 0
    after = positions[parent_b + orders[parent_a]]
    for position in range(size - 1, -1, -1):
        here = positions[parent_b + orders[parent_a + position]]
        own = not _adjacent(here, after, size)
        unshared[count], free[position] = position, own
        count, after = count + own, here
    cycles.unshared_count = count


@inline
def _follow_a(cycles: ABCycles, size: int, here: int) -> int:
    back, free = here - 1 if here else size - 1, cycles.a_unused
    if free[here] and not (free[back] and below(cycles.random, 2)):
        free[here] = 0
        return here + 1 if here + 1 < size else 0
    free[back] = 0
    return back


@inline
def _follow_b(cycles: ABCycles, child: Offspring, parent_b: int, here: int) -> int:
    size, orders, positions, parent_a = (child.size, child.orders, child.positions, child.parent_a)
    at = positions[parent_b + orders[parent_a + here]]
    back, on = at - 1 if at else size - 1, at + 1 if at + 1 < size else 0
    behind = int(positions[parent_a + orders[parent_b + back]])
    ahead = int(positions[parent_a + orders[parent_b + on]])
    may_go_back = cycles.b_used[back] != cycles.mark and not _adjacent(here, behind, size)
    may_go_on = cycles.b_used[at] != cycles.mark and not _adjacent(here, ahead, size)
    if may_go_on and not (may_go_back and below(cycles.random, 2)):
        cycles.b_used[at] = cycles.mark
        return ahead
    cycles.b_used[back] = cycles.mark
    return behind


@routine
def _store(cycles: ABCycles, child: Offspring, first: int, last: int) -> None:
    """Store the cycle from `first` to `last` in the path, starting with an edge of A."""
    ends, start = cycles.ends, cycles.starts[cycles.size]
    stop, gain = start, 0
    for index in range(first + (first & 1), last, 2):
        here, there = cycles.path[index], cycles.path[index + 1]
        onward = there == here + 1 or there == here + 1 - child.size
        ends[stop], ends[stop + 1] = 2 * here + onward, 2 * there + 1 - onward
        stop += 2
    before = node_at(child, ends[stop - 1])
    for index in range(start, stop):
        node = node_at(child, ends[index])
        edge_cost = cost(child.graph, before, node)
        gain, before = gain + (edge_cost if index & 1 else -edge_cost), node
    cycles.gains[cycles.size] = gain
    cycles.size += 1
    cycles.starts[cycles.size] = stop
    child.work += 3 * (stop - start)


@routine
def find_ab_cycles(cycles: ABCycles, child: Offspring, parent_b: int, max_cycles: int) -> None:
    """Walk edges of A and B in turn at random, and cut off each cycle that the walk closes."""
    _find_unshared(cycles, child, parent_b)
    child.work += child.size >> 3
    cycles.size, cycles.mark = 0, cycles.mark + 1
    path, seen, untried, last = cycles.path, cycles.seen, cycles.unshared_count, 0
    while cycles.size < max_cycles and (last or untried):
        if not last:
            drawn = below(cycles.random, untried)
            path[0] = cycles.unshared[drawn]
            if not cycles.a_unused[path[0]]:
                untried -= 1
                cycles.unshared[drawn] = cycles.unshared[untried]
                continue
            seen[2 * path[0]] = 0
        if last & 1:
            reached = _follow_b(cycles, child, parent_b, path[last])
        else:
            reached = _follow_a(cycles, child.size, path[last])
        last += 1
        path[last], first = reached, seen[2 * reached + (last & 1)]
        if first == NO_NODE:
            seen[2 * reached + (last & 1)] = last
            continue
        _store(cycles, child, first, last)
        for index in range(first + (first > 0), last):
            seen[2 * path[index] + (index & 1)] = NO_NODE
        last = first
    for index in range(last + 1):
        seen[2 * path[index] + (index & 1)] = NO_NODE
