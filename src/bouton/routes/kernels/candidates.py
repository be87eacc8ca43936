"""Candidate lists (neighbour lists), and the scan that classifies a cost matrix."""

import math

from bouton.compute.jit import inline, kernel
from bouton.compute.records import Record
from bouton.core.arrays import Floats, Ints32
from bouton.routes.kernels.costs import TourGraph, cost

_TILE = 64


class MatrixScan(Record):
    """Properties of a square matrix, ignoring its diagonal."""

    size: int
    values: Floats
    one_way: int
    has_fractions: int
    has_missing: int
    has_invalid: int  # negative or NaN
    largest: float
    second_largest: float


@kernel
def scan_matrix(scan: MatrixScan, first: int, last: int) -> None:
    """Scan rows `first` to `last` of the upper triangle, and their transposes."""
    count, values = scan.size, scan.values
    largest, second = scan.largest, scan.second_largest
    # In tiles, so that the columns are read from the cache.
    for left in range(first, count, _TILE):
        for row in range(first, last):
            for column in range(max(left, row + 1), min(left + _TILE, count)):
                there, back = values[row * count + column], values[column * count + row]
                if there == back and 0 <= there <= second and there == math.floor(there):
                    continue
                scan.one_way |= there != back
                for value in there, back:
                    if not value >= 0:
                        scan.has_invalid = 1
                    elif value == math.inf:
                        scan.has_missing = 1
                    else:
                        scan.has_fractions |= value != math.floor(value)
                        if value > largest:
                            largest, second = value, largest
                        elif second < value < largest:
                            second = value
    scan.largest, scan.second_largest = largest, second


class RowSearch(Record):
    """Finds candidates in a cost matrix, where there is no geometry to use."""

    size: int
    values: Floats
    width: int
    nearest: Ints32  # `width` per place
    keys: Floats
    diverse_width: int
    diverse: Ints32  # `diverse_width` per place; unfilled slots are left as they are
    unpruned: Ints32


@inline
def _insert_nearest(search: RowSearch, place: int, other: int, value: float) -> None:
    nearest, keys, start, slot = search.nearest, search.keys, place * search.width, search.width - 1
    while slot > 0 and not keys[slot - 1] <= value:
        keys[slot], nearest[start + slot] = keys[slot - 1], nearest[start + slot - 1]
        slot -= 1
    keys[slot], nearest[start + slot] = value, other


@kernel
def search_rows(search: RowSearch, first: int, last: int) -> None:
    """Find each place's nearest neighbours, and its relative neighbours (Toussaint, 1980).

    Each relative neighbour prunes the places that are nearer to it than to this row's place, and
    the next is the nearest one left. So the border of a cluster gets edges to other clusters.
    """
    count, values, unpruned = search.size, search.values, search.unpruned
    for place in range(first, last):
        row, worst = place * count, math.nan
        for slot in range(search.width):
            search.keys[slot] = math.nan
        # Start beside the diagonal, so that ties do not all favour the first places.
        for offset in range(place + 1, place + count):
            other = offset - count if offset >= count else offset
            if not values[row + other] >= worst:
                _insert_nearest(search, place, other, values[row + other])
                worst = search.keys[search.width - 1]
        left, chosen = count, search.nearest[place * search.width]
        for other in range(count):
            unpruned[other] = other
        unpruned[place] = chosen
        for slot in range(place * search.diverse_width, (place + 1) * search.diverse_width):
            kept, previous, least = 0, chosen, math.inf
            for turn in range(left):
                other = unpruned[turn]
                value = values[row + other]
                if value <= values[previous * count + other] and other != previous:
                    unpruned[kept] = other
                    kept += 1
                    if value < least:
                        chosen, least = other, value
            if chosen == previous:
                break
            search.diverse[slot], left = chosen, kept


@kernel
def insert_candidates(
    graph: TourGraph, nodes: Ints32, others: Ints32, kept: int, taken: Ints32
) -> None:
    """Make each of `others` a candidate of its node, in place of the furthest.

    A node's first `kept` candidates stay. `taken` counts its slots filled by earlier insertions.
    """
    candidates, width = graph.candidates, graph.width
    for pair in range(len(nodes)):
        node, other = nodes[pair], others[pair]
        start, last_free = node * width, (node + 1) * width - 1 - taken[node]
        slot = start
        while slot < start + width and candidates[slot] != other:
            slot += 1
        if node == other or last_free < start + kept or slot < start + kept:
            continue
        if slot <= last_free or slot == start + width:
            for moved in range(slot, last_free):
                candidates[moved] = candidates[moved + 1]
            candidates[last_free] = other
            taken[node] += 1


@kernel
def sort_candidates(graph: TourGraph, first: int, last: int) -> None:
    candidates, costs, width = graph.candidates, graph.candidate_costs, graph.width
    for node in range(first, last):
        for filled in range(node * width, (node + 1) * width):
            other, slot = candidates[filled], filled
            edge_cost = max(cost(graph, node, other), 0)
            while slot > node * width and costs[slot - 1] > edge_cost:
                candidates[slot], costs[slot] = candidates[slot - 1], costs[slot - 1]
                slot -= 1
            candidates[slot], costs[slot] = other, edge_cost
