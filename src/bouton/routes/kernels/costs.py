"""Distances between places, and the integer edge costs that the solvers add up.

A cost is the distance scaled and rounded down. So local search cannot cycle on rounding errors,
and a lower bound on costs is a lower bound on distances.
"""

import math

from bouton.compute.jit import inline, kernel, routine
from bouton.compute.records import Record
from bouton.core.arrays import Floats, Ints, Ints32

# Distance rules. Those after GREAT_CIRCLE are TSPLIB's, and give integers.
MATRIX, EUCLIDEAN, GREAT_CIRCLE, ROUNDED, CEILING, ATT, MANHATTAN, MAXIMUM, GEO = range(9)
EARTH_RADIUS_KM = 6371.0088
_TSPLIB_RADIUS_KM = 6378.388

# The costs of edges that every tour must hold, and that none may. They dwarf any tour's cost, so a
# search that accepts only gains obeys both constraints without testing for them.
FIXED = -(2**58)
FORBIDDEN = 2**58
NO_NODE = -1


class Metric(Record):
    rule: int
    size: int
    values: Floats  # a square matrix, or three coordinates per place


class TourGraph(Record):
    """Any route problem as a symmetric, closed TSP on `size` nodes.

    An open path is closed through a dummy node at cost 0. With one-way costs, place p becomes the
    nodes 2p (arrival) and 2p + 1 (departure), joined by a fixed edge (Jonker and Volgenant, 1983).
    """

    metric: Metric
    size: int
    scale: float
    max_distance: float  # greater distances are capped to this
    missing_cost: int  # of a missing link: more than any tour without one
    is_plain: int  # no dummy node and no fixed edge
    one_way: int
    dummy: int
    fixed: Ints32  # two slots per node: its neighbours by fixed edges
    far_ends: Ints32  # for the end of a path of fixed edges, its other end
    width: int
    candidates: Ints32  # `width` per node, the cheapest first
    candidate_costs: Ints


@routine
def _other_distance(rule: int, dx: float, dy: float, dz: float) -> float:
    if rule == MANHATTAN:
        return math.floor(abs(dx) + abs(dy) + abs(dz) + 0.5)
    if rule == MAXIMUM:
        return math.floor(max(abs(dx), abs(dy), abs(dz)) + 0.5)
    square = dx * dx + dy * dy + dz * dz
    if rule == ATT:
        return math.ceil(math.sqrt(square / 10.0))
    # Places on the globe are points of the unit sphere.
    angle = 2.0 * math.asin(min(0.5 * math.sqrt(square), 1.0))
    if rule == GREAT_CIRCLE:
        return EARTH_RADIUS_KM * angle
    return math.floor(_TSPLIB_RADIUS_KM * angle + 1)


@inline
def distance(metric: Metric, a: int, b: int) -> float:
    rule, values = metric.rule, metric.values
    if rule == MATRIX:
        return float(values[a * metric.size + b])
    dx = values[3 * a] - values[3 * b]
    dy = values[3 * a + 1] - values[3 * b + 1]
    dz = values[3 * a + 2] - values[3 * b + 2]
    euclidean = math.sqrt(dx * dx + dy * dy + dz * dz)
    if rule == EUCLIDEAN:
        return euclidean
    if rule == ROUNDED:
        return math.floor(euclidean + 0.5)
    if rule == CEILING:
        return math.ceil(euclidean)
    return _other_distance(rule, dx, dy, dz)


@routine
def cost(graph: TourGraph, a: int, b: int) -> int:
    if not graph.is_plain:
        if graph.fixed[2 * a] == b or graph.fixed[2 * a + 1] == b:
            return FIXED
        if graph.one_way:
            if (a ^ b) & 1 == 0:
                return FORBIDDEN
            a, b = (a >> 1, b >> 1) if a & 1 else (b >> 1, a >> 1)
        if a == graph.dummy or b == graph.dummy:
            return 0
    length = distance(graph.metric, a, b)
    if length > graph.max_distance:
        return graph.missing_cost if length == math.inf else int(graph.max_distance * graph.scale)
    return int(length * graph.scale)


@kernel
def edge_costs(graph: TourGraph, firsts: Ints, seconds: Ints, costs: Ints) -> None:
    for edge in range(len(costs)):
        costs[edge] = cost(graph, firsts[edge], seconds[edge])


@kernel
def leg_lengths(metric: Metric, origins: Ints, destinations: Ints, lengths: Floats) -> None:
    for leg in range(len(lengths)):
        lengths[leg] = distance(metric, origins[leg], destinations[leg])
