"""Moves, crossover and ant construction for the metaheuristics, on permutations of places.

A permutation is a closed tour. Its positions from `low` up to `high` may move; the others hold
the dummy and the fixed ends. The graph has no fixed edges here, and `cost` is directed. Adding 0
to a place widens it to 64 bits, so that `cost` is compiled only once.
"""

import math

from bouton.compute.jit import inline, kernel, routine
from bouton.compute.records import Record
from bouton.core.arrays import Floats, Ints, Ints8, Ints32
from bouton.routes.kernels.costs import NO_NODE, TourGraph, cost
from bouton.search.kernels.permutations import ordered_crossover, reverse, swap, swap_mutation
from bouton.search.kernels.random import RandomState, below, other_than, uniform
from bouton.search.kernels.selection import accepts, tournament

SWAP, REVERSE, SHIFT, MIXED = range(4)


class TourSpace(Record):
    graph: TourGraph
    low: int
    high: int
    directed: int
    random: RandomState


class Chain(Record):
    """A Metropolis chain of tours. At temperature 0 it is stochastic hill climbing."""

    space: TourSpace
    move: int
    order: Ints32
    length: int
    best: Ints32
    best_length: int
    temperature: float
    cooling: float


@inline
def _leg(chain: Chain, origin: int, destination: int) -> int:
    """The cost between two positions, of which the second may be one past the last."""
    order = chain.order
    destination = 0 if destination == len(order) else destination
    return cost(chain.space.graph, order[origin], order[destination])


@routine
def _propose(chain: Chain) -> tuple[int, int, int, int]:
    """A random move: swap, 2-opt reversal, or a shift of first..middle to after last."""
    space, kind = chain.space, chain.move
    span = space.high - space.low
    one = below(space.random, span)
    other = other_than(space.random, span, one)
    first, last = space.low + min(one, other), space.low + max(one, other)
    if kind == MIXED:
        kind = SHIFT if space.directed or below(space.random, 2) else REVERSE
    moved = below(space.random, last - first if below(space.random, 2) else min(last - first, 3))
    return kind, first, first + moved if one < other else last - 1 - moved, last


@routine
def _delta(chain: Chain, kind: int, first: int, middle: int, last: int) -> int:
    delta = _leg(chain, first, last + 1) if kind != SHIFT else _leg(chain, middle, last + 1)
    delta -= _leg(chain, first - 1, first) + _leg(chain, last, last + 1)
    if kind == SHIFT:
        delta += _leg(chain, first - 1, middle + 1) + _leg(chain, last, first)
        return delta - _leg(chain, middle, middle + 1)
    delta += _leg(chain, first - 1, last)
    if kind == SWAP and last > first + 1:
        delta += _leg(chain, last, first + 1) + _leg(chain, last - 1, first)
        return delta - _leg(chain, first, first + 1) - _leg(chain, last - 1, last)
    for position in range(first, last if chain.space.directed else first):
        delta += _leg(chain, position + 1, position) - _leg(chain, position, position + 1)
    return delta


@kernel
def sample_deltas(chain: Chain, deltas: Ints) -> None:
    for index in range(len(deltas)):
        kind, first, middle, last = _propose(chain)
        deltas[index] = _delta(chain, kind, first, middle, last)


@inline
def _keep_if_best(chain: Chain) -> None:
    if chain.length < chain.best_length:
        chain.best_length = chain.length
        for position in range(len(chain.order)):
            chain.best[position] = chain.order[position]


@kernel
def metropolis(chain: Chain, steps: int) -> None:
    for _ in range(steps):
        kind, first, middle, last = _propose(chain)
        delta = _delta(chain, kind, first, middle, last)
        if accepts(float(delta), chain.temperature, chain.space.random):
            if delta > 0:
                _keep_if_best(chain)
            chain.length += delta
            if kind == SWAP:
                swap(chain.order, first, last)
            else:
                if kind == SHIFT:
                    reverse(chain.order, first, middle)
                    reverse(chain.order, middle + 1, last)
                reverse(chain.order, first, last)
        chain.temperature *= chain.cooling
    _keep_if_best(chain)


class Breeder(Record):
    space: TourSpace
    tournament: int
    mutation_rate: float
    lengths: Floats  # of the parents


@kernel
def tour_costs(space: TourSpace, orders: Ints32, lengths: Floats) -> None:
    """`orders` holds the permutations, concatenated."""
    size = space.graph.size
    for member in range(len(lengths)):
        total, before = 0, orders[(member + 1) * size - 1] + 0
        for at in range(member * size, (member + 1) * size):
            total += cost(space.graph, before, orders[at] + 0)
            before = orders[at] + 0
        lengths[member] = total


@kernel
def make_offspring(breeder: Breeder, parents: Ints32, offspring: Ints32, taken: Ints8) -> None:
    space, size = breeder.space, breeder.space.graph.size
    for start in range(0, len(offspring), size):
        parent_a = size * tournament(breeder.lengths, breeder.tournament, space.random)
        parent_b = size * tournament(breeder.lengths, breeder.tournament, space.random)
        child = offspring[start + space.low : start + space.high]
        ordered_crossover(
            parents[parent_a + space.low : parent_a + space.high],
            parents[parent_b + space.low : parent_b + space.high],
            child,
            taken,  # type: ignore[arg-type]
            space.random,
        )
        swap_mutation(child, breeder.mutation_rate, space.random)


class Colony(Record):
    space: TourSpace
    width: int
    candidates: Ints32  # `width` per place
    weights: Floats  # of each candidate
    nearest_count: int  # so many first candidates are the very nearest
    greedy: int
    position_of: Ints32  # by place, in the permutation being built


@routine
def _next_place(colony: Colony, order: Ints32, position: int) -> int:
    """Among the unvisited places: a candidate drawn by weight, or else the nearest."""
    space, here = colony.space, order[position - 1] + 0
    chosen, total = NO_NODE, 0.0
    start = here * colony.width
    for slot in range(start, start + (colony.nearest_count if colony.greedy else colony.width)):
        if position <= colony.position_of[colony.candidates[slot]] < space.high:
            if colony.greedy:
                return int(colony.candidates[slot])
            total += colony.weights[slot]
            if uniform(space.random) * total <= colony.weights[slot]:
                chosen = colony.candidates[slot]
    least = math.inf
    for at in range(position, space.high if chosen == NO_NODE else position):
        edge_cost = cost(space.graph, here, order[at] + 0)
        if edge_cost < least:
            chosen, least = order[at], edge_cost
    return chosen


@kernel
def construct_tours(colony: Colony, orders: Ints32) -> None:
    """Rearrange the free places of each permutation in the order that an ant visits them."""
    space, position_of, size = colony.space, colony.position_of, colony.space.graph.size
    for start in range(0, len(orders), size):
        order = orders[start : start + size]
        for position in range(size):
            position_of[order[position]] = position
        for position in range(space.low, space.high):
            source = position_of[_next_place(colony, order, position)]
            if order[position - 1] == space.graph.dummy:
                # With a free start, an ant sets out from anywhere.
                source = position + (not colony.greedy) * below(space.random, space.high - position)
            swap(order, position, source)
            position_of[order[position]], position_of[order[source]] = position, source
