"""Split the edges that two tours do not share into cycles that take from each in turn."""

from bouton.compute.jit import inline, routine
from bouton.core.arrays import Ints, Ints8, Ints32
from bouton.routes.kernels.children import Child, node_at
from bouton.routes.kernels.costs import NOBODY, cost
from bouton.routes.kernels.structs import Struct
from bouton.search.kernels.random import RandomState, below


class Cycles(Struct):
    """Each cycle is a run of the mother's ends: ends 0-1 are her edge, 1-2 the father's, ..."""

    count: int
    ends: Ints32
    starts: Ints32  # where each cycle starts in `ends`, and where the last one stops
    gains: Ints  # the mother's edges less the father's
    unshared: Ints32  # the mother's own edges, each by the position before it
    difference: int  # how many those are
    mothers_free: Ints8  # by position: her edge is her own, and not yet walked
    fathers_used: Ints32  # by position in the father: holds `mark` once that edge is walked
    mark: int
    path: Ints32  # the walk, as positions in the mother
    seen: Ints32  # twice a position: where it stands in the path, at an even and an odd index
    random: RandomState


@inline
def _adjacent(first: int, second: int, size: int) -> bool:
    apart = abs(first - second)
    return (apart == 1) | (apart == size - 1)


@routine
def _find_unshared(cycles: Cycles, child: Child, father: int) -> None:
    size, orders, positions, mother = child.size, child.orders, child.positions, child.mother
    unshared, free, count = cycles.unshared, cycles.mothers_free, 0
    after = positions[father + orders[mother]]
    for position in range(size - 1, -1, -1):
        here = positions[father + orders[mother + position]]
        own = not _adjacent(here, after, size)
        unshared[count], free[position] = position, own
        count, after = count + own, here
    cycles.difference = count


@inline
def _along_mother(cycles: Cycles, size: int, here: int) -> int:
    back, free = here - 1 if here else size - 1, cycles.mothers_free
    if free[here] and not (free[back] and below(cycles.random, 2)):
        free[here] = 0
        return here + 1 if here + 1 < size else 0
    free[back] = 0
    return back


@inline
def _along_father(cycles: Cycles, child: Child, father: int, here: int) -> int:
    size, orders, positions, mother = child.size, child.orders, child.positions, child.mother
    at = positions[father + orders[mother + here]]
    back, on = at - 1 if at else size - 1, at + 1 if at + 1 < size else 0
    behind = int(positions[mother + orders[father + back]])
    ahead = int(positions[mother + orders[father + on]])
    may_go_back = cycles.fathers_used[back] != cycles.mark and not _adjacent(here, behind, size)
    may_go_on = cycles.fathers_used[at] != cycles.mark and not _adjacent(here, ahead, size)
    if may_go_on and not (may_go_back and below(cycles.random, 2)):
        cycles.fathers_used[at] = cycles.mark
        return ahead
    cycles.fathers_used[back] = cycles.mark
    return behind


@routine
def _store(cycles: Cycles, child: Child, first: int, last: int) -> None:
    """Keep the cycle from `first` to `last` in the path, starting with an edge of the mother's."""
    ends, start = cycles.ends, cycles.starts[cycles.count]
    stop, gain = start, 0
    for index in range(first + (first & 1), last, 2):
        here, there = cycles.path[index], cycles.path[index + 1]
        onward = there == here + 1 or there == here + 1 - child.size
        ends[stop], ends[stop + 1] = 2 * here + onward, 2 * there + 1 - onward
        stop += 2
    before = node_at(child, ends[stop - 1])
    for index in range(start, stop):
        node = node_at(child, ends[index])
        price = cost(child.graph, before, node)
        gain, before = gain + (price if index & 1 else -price), node
    cycles.gains[cycles.count] = gain
    cycles.count += 1
    cycles.starts[cycles.count] = stop
    child.work += 3 * (stop - start)


@routine
def find_cycles(cycles: Cycles, child: Child, father: int, most: int) -> None:
    """Walk at random, and cut a cycle off whenever the walk closes one, up to `most` of them."""
    _find_unshared(cycles, child, father)
    child.work += child.size >> 3
    cycles.count, cycles.mark = 0, cycles.mark + 1
    path, seen, untried, last = cycles.path, cycles.seen, cycles.difference, 0
    while cycles.count < most and (last or untried):
        if not last:
            drawn = below(cycles.random, untried)
            path[0] = cycles.unshared[drawn]
            if not cycles.mothers_free[path[0]]:
                untried -= 1
                cycles.unshared[drawn] = cycles.unshared[untried]
                continue
            seen[2 * path[0]] = 0
        if last & 1:
            reached = _along_father(cycles, child, father, path[last])
        else:
            reached = _along_mother(cycles, child.size, path[last])
        last += 1
        path[last], first = reached, seen[2 * reached + (last & 1)]
        if first == NOBODY:
            seen[2 * reached + (last & 1)] = last
            continue
        _store(cycles, child, first, last)
        for index in range(first + (first > 0), last):
            seen[2 * path[index] + (index & 1)] = NOBODY
        last = first
    for index in range(last + 1):
        seen[2 * path[index] + (index & 1)] = NOBODY
