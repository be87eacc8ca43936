"""Find each node's candidates: the few nodes that a good tour might join it to."""

import math

from bouton.compute.jit import inline, kernel
from bouton.core.arrays import Floats, Ints32
from bouton.routes.kernels.costs import Graph, cost
from bouton.routes.kernels.structs import Struct

_TILE = 64


class Survey(Struct):
    """What one pass over a square matrix shows. The diagonal does not count."""

    count: int
    values: Floats
    one_way: int
    fractions: int
    missing: int
    invalid: int  # negative, or not a number
    longest: float
    second_longest: float


@kernel
def survey(found: Survey, first: int, last: int) -> None:
    """Look at rows `first` to `last`, right of the diagonal, and at their mirror images."""
    count, values = found.count, found.values
    longest, second = found.longest, found.second_longest
    # In tiles, so that the columns are read from the cache.
    for left in range(first, count, _TILE):
        for row in range(first, last):
            for column in range(max(left, row + 1), min(left + _TILE, count)):
                there, back = values[row * count + column], values[column * count + row]
                if there == back and 0 <= there <= second and there == math.floor(there):
                    continue
                found.one_way |= there != back
                for value in there, back:
                    if not value >= 0:
                        found.invalid = 1
                    elif value == math.inf:
                        found.missing = 1
                    else:
                        found.fractions |= value != math.floor(value)
                        if value > longest:
                            longest, second = value, longest
                        elif second < value < longest:
                            second = value
    found.longest, found.second_longest = longest, second


class RowSearch(Struct):
    """Candidates from a matrix, which says nothing of directions."""

    count: int
    values: Floats
    width: int
    nearest: Ints32  # `width` a place
    keys: Floats
    spread_width: int
    spread: Ints32  # `spread_width` a place; those not found stay as they are
    open_places: Ints32


@inline
def _keep_if_near(rows: RowSearch, place: int, other: int, value: float) -> None:
    nearest, keys, start, slot = rows.nearest, rows.keys, place * rows.width, rows.width - 1
    while slot > 0 and not keys[slot - 1] <= value:
        keys[slot], nearest[start + slot] = keys[slot - 1], nearest[start + slot - 1]
        slot -= 1
    keys[slot], nearest[start + slot] = value, other


@kernel
def search_rows(rows: RowSearch, first: int, last: int) -> None:
    """Find the nearest places, and the nearest in each direction.

    For the second kind, each choice hides the places that are nearer to it than to this row's,
    and the next choice is the nearest place left. So a cluster's rim finds the next cluster.
    """
    count, values, open_places = rows.count, rows.values, rows.open_places
    for place in range(first, last):
        row, worst = place * count, math.nan
        for slot in range(rows.width):
            rows.keys[slot] = math.nan
        # Starting beside the diagonal, equal costs do not all favour the first places.
        for offset in range(place + 1, place + count):
            other = offset - count if offset >= count else offset
            if not values[row + other] >= worst:
                _keep_if_near(rows, place, other, values[row + other])
                worst = rows.keys[rows.width - 1]
        left, chosen = count, rows.nearest[place * rows.width]
        for other in range(count):
            open_places[other] = other
        open_places[place] = chosen
        for slot in range(place * rows.spread_width, (place + 1) * rows.spread_width):
            kept, hider, least = 0, chosen, math.inf
            for turn in range(left):
                other = open_places[turn]
                value = values[row + other]
                if value <= values[hider * count + other] and other != hider:
                    open_places[kept] = other
                    kept += 1
                    if value < least:
                        chosen, least = other, value
            if chosen == hider:
                break
            rows.spread[slot], left = chosen, kept


@kernel
def offer(graph: Graph, nodes: Ints32, others: Ints32, kept: int, taken: Ints32) -> None:
    """Make each of `others` a candidate of its node, in the place of the furthest.

    A node's first `kept` candidates stay. `taken` counts its slots that went to earlier offers.
    """
    near, width = graph.near, graph.width
    for pair in range(len(nodes)):
        node, other = nodes[pair], others[pair]
        start, last_free = node * width, (node + 1) * width - 1 - taken[node]
        slot = start
        while slot < start + width and near[slot] != other:
            slot += 1
        if node == other or last_free < start + kept or slot < start + kept:
            continue
        if slot <= last_free or slot == start + width:
            for moved in range(slot, last_free):
                near[moved] = near[moved + 1]
            near[last_free] = other
            taken[node] += 1


@kernel
def sort_candidates(graph: Graph, first: int, last: int) -> None:
    near, near_costs, width = graph.near, graph.near_costs, graph.width
    for node in range(first, last):
        for filled in range(node * width, (node + 1) * width):
            other, slot = near[filled], filled
            price = max(cost(graph, node, other), 0)
            while slot > node * width and near_costs[slot - 1] > price:
                near[slot], near_costs[slot] = near[slot - 1], near_costs[slot - 1]
                slot -= 1
            near[slot], near_costs[slot] = other, price
