"""The textbook searches, on orders of places.

An order is a round trip. Its positions from `low` up to `high` may change; the others hold the
hub and the fixed ends. The graph has no ties here, and `cost` goes by direction. Adding 0 to a
place makes it 64 bits wide, so that `cost` is compiled only once.
"""

import math

from bouton.compute.jit import inline, kernel, routine
from bouton.core.arrays import Floats, Ints, Ints8, Ints32
from bouton.routes.kernels.costs import NOBODY, Graph, cost
from bouton.routes.kernels.structs import Struct
from bouton.search.kernels.permutations import ordered_crossover, reverse, swap, swap_mutation
from bouton.search.kernels.random import RandomState, below, other_than, uniform
from bouton.search.kernels.selection import accepts, tournament

SWAP, REVERSE, SHIFT, MIXED = range(4)


class Frame(Struct):
    graph: Graph
    low: int
    high: int
    directed: int
    random: RandomState


class Walk(Struct):
    """One order that changes move by move: by annealing, or at temperature 0 by climbing."""

    frame: Frame
    move: int
    order: Ints32
    length: int
    best: Ints32
    best_length: int
    temperature: float
    cooling: float


@inline
def _leg(walk: Walk, origin: int, destination: int) -> int:
    """The cost between two positions, of which the second may be one past the last."""
    order = walk.order
    destination = 0 if destination == len(order) else destination
    return cost(walk.frame.graph, order[origin], order[destination])


@routine
def _propose(walk: Walk) -> tuple[int, int, int, int]:
    """A kind of move and its positions. A shift trades first..middle with what follows to last."""
    frame, kind = walk.frame, walk.move
    span = frame.high - frame.low
    one = below(frame.random, span)
    other = other_than(frame.random, span, one)
    first, last = frame.low + min(one, other), frame.low + max(one, other)
    if kind == MIXED:
        kind = SHIFT if frame.directed or below(frame.random, 2) else REVERSE
    carried = below(frame.random, last - first if below(frame.random, 2) else min(last - first, 3))
    return kind, first, first + carried if one < other else last - 1 - carried, last


@routine
def _change(walk: Walk, kind: int, first: int, middle: int, last: int) -> int:
    change = _leg(walk, first, last + 1) if kind != SHIFT else _leg(walk, middle, last + 1)
    change -= _leg(walk, first - 1, first) + _leg(walk, last, last + 1)
    if kind == SHIFT:
        change += _leg(walk, first - 1, middle + 1) + _leg(walk, last, first)
        return change - _leg(walk, middle, middle + 1)
    change += _leg(walk, first - 1, last)
    if kind == SWAP and last > first + 1:
        change += _leg(walk, last, first + 1) + _leg(walk, last - 1, first)
        return change - _leg(walk, first, first + 1) - _leg(walk, last - 1, last)
    for position in range(first, last if walk.frame.directed else first):
        change += _leg(walk, position + 1, position) - _leg(walk, position, position + 1)
    return change


@kernel
def sample_changes(walk: Walk, changes: Ints) -> None:
    for index in range(len(changes)):
        kind, first, middle, last = _propose(walk)
        changes[index] = _change(walk, kind, first, middle, last)


@inline
def _keep_if_best(walk: Walk) -> None:
    if walk.length < walk.best_length:
        walk.best_length = walk.length
        for position in range(len(walk.order)):
            walk.best[position] = walk.order[position]


@kernel
def wander(walk: Walk, steps: int) -> None:
    for _ in range(steps):
        kind, first, middle, last = _propose(walk)
        change = _change(walk, kind, first, middle, last)
        if accepts(float(change), walk.temperature, walk.frame.random):
            if change > 0:
                _keep_if_best(walk)
            walk.length += change
            if kind == SWAP:
                swap(walk.order, first, last)
            else:
                if kind == SHIFT:
                    reverse(walk.order, first, middle)
                    reverse(walk.order, middle + 1, last)
                reverse(walk.order, first, last)
        walk.temperature *= walk.cooling
    _keep_if_best(walk)


class Brood(Struct):
    frame: Frame
    tournament: int
    mutation_rate: float
    lengths: Floats  # of the parents


@kernel
def measure_orders(frame: Frame, orders: Ints32, lengths: Floats) -> None:
    """`orders` holds one after another."""
    size = frame.graph.size
    for member in range(len(lengths)):
        total, before = 0, orders[(member + 1) * size - 1] + 0
        for at in range(member * size, (member + 1) * size):
            total += cost(frame.graph, before, orders[at] + 0)
            before = orders[at] + 0
        lengths[member] = total


@kernel
def make_children(brood: Brood, parents: Ints32, children: Ints32, taken: Ints8) -> None:
    frame, size = brood.frame, brood.frame.graph.size
    for start in range(0, len(children), size):
        mother = size * tournament(brood.lengths, brood.tournament, frame.random)
        father = size * tournament(brood.lengths, brood.tournament, frame.random)
        child = children[start + frame.low : start + frame.high]
        ordered_crossover(
            parents[mother + frame.low : mother + frame.high],
            parents[father + frame.low : father + frame.high],
            child,
            taken,  # type: ignore[arg-type]
            frame.random,
        )
        swap_mutation(child, brood.mutation_rate, frame.random)


class Colony(Struct):
    frame: Frame
    width: int
    near: Ints32  # `width` candidates a place
    appeal: Floats  # of each candidate
    sure: int  # the first so many candidates are the very nearest
    greedy: int
    slot_of: Ints32  # each place's position in the order at hand


@routine
def _next_place(colony: Colony, order: Ints32, position: int) -> int:
    """Among the places from this position on: a candidate drawn by appeal, or else the nearest."""
    frame, here = colony.frame, order[position - 1] + 0
    chosen, total = NOBODY, 0.0
    start = here * colony.width
    for slot in range(start, start + (colony.sure if colony.greedy else colony.width)):
        if position <= colony.slot_of[colony.near[slot]] < frame.high:
            if colony.greedy:
                return int(colony.near[slot])
            total += colony.appeal[slot]
            if uniform(frame.random) * total <= colony.appeal[slot]:
                chosen = colony.near[slot]
    least = math.inf
    for at in range(position, frame.high if chosen == NOBODY else position):
        price = cost(frame.graph, here, order[at] + 0)
        if price < least:
            chosen, least = order[at], price
    return chosen


@kernel
def send_ants(colony: Colony, orders: Ints32) -> None:
    """Put the free places of each of these orders in the order that an ant takes."""
    frame, slot_of, size = colony.frame, colony.slot_of, colony.frame.graph.size
    for start in range(0, len(orders), size):
        order = orders[start : start + size]
        for position in range(size):
            slot_of[order[position]] = position
        for position in range(frame.low, frame.high):
            source = slot_of[_next_place(colony, order, position)]
            if order[position - 1] == frame.graph.hub:
                # With a free start, an ant sets out from anywhere.
                source = position + (not colony.greedy) * below(frame.random, frame.high - position)
            swap(order, position, source)
            slot_of[order[position]], slot_of[order[source]] = position, source
