"""What it costs to go from one place to another.

`distance` is the user's figure. `cost` is what the searches add up: the distance scaled and
rounded down to a whole number, so that no search can circle on rounding errors and every bound
on costs is a bound on distances.
"""

import math

from bouton.compute.jit import inline, kernel, routine
from bouton.core.arrays import Floats, Ints, Ints32
from bouton.routes.kernels.structs import Struct

# The rules of distance. Those after SPHERE are TSPLIB's, and give whole numbers.
MATRIX, STRAIGHT, SPHERE, ROUNDED, CEILING, ATT, MANHATTAN, MAXIMUM, GEO = range(9)
EARTH_RADIUS_KM = 6371.0088
_TSPLIB_RADIUS_KM = 6378.388

# The cost of an edge that every tour must hold, and of one that none may. No tour's length comes
# near either, so a search that only takes gains keeps to both without knowing of them.
TIED = -(2**58)
BARRED = 2**58
NOBODY = -1


class Metric(Struct):
    rule: int
    count: int
    values: Floats  # a square matrix, or three coordinates a place


class Graph(Struct):
    """A route as a round trip through `size` nodes, with the same costs in both directions.

    An open path passes through a hub, one more place that is free to reach. With one-way costs,
    place p is two tied nodes: 2p to arrive at and 2p + 1 to leave from.
    """

    metric: Metric
    size: int
    scale: float
    longest: float  # greater distances count as this one
    missing: int  # the cost of a missing link: more than any tour without one
    plain: int  # there is no hub and no tie
    one_way: int
    hub: int
    ties: Ints32  # two a node
    far_ends: Ints32  # for a node at the end of a path of ties, the other end
    width: int
    near: Ints32  # `width` candidates a node, the cheapest first
    near_costs: Ints


@routine
def _rare_distance(rule: int, dx: float, dy: float, dz: float) -> float:
    if rule == MANHATTAN:
        return math.floor(abs(dx) + abs(dy) + abs(dz) + 0.5)
    if rule == MAXIMUM:
        return math.floor(max(abs(dx), abs(dy), abs(dz)) + 0.5)
    square = dx * dx + dy * dy + dz * dz
    if rule == ATT:
        return math.ceil(math.sqrt(square / 10.0))
    # Places on the globe are points of the unit sphere.
    angle = 2.0 * math.asin(min(0.5 * math.sqrt(square), 1.0))
    return EARTH_RADIUS_KM * angle if rule == SPHERE else math.floor(_TSPLIB_RADIUS_KM * angle + 1)


@inline
def distance(metric: Metric, a: int, b: int) -> float:
    rule, values = metric.rule, metric.values
    if rule == MATRIX:
        return float(values[a * metric.count + b])
    dx = values[3 * a] - values[3 * b]
    dy = values[3 * a + 1] - values[3 * b + 1]
    dz = values[3 * a + 2] - values[3 * b + 2]
    straight = math.sqrt(dx * dx + dy * dy + dz * dz)
    if rule == STRAIGHT:
        return straight
    if rule == ROUNDED:
        return math.floor(straight + 0.5)
    if rule == CEILING:
        return math.ceil(straight)
    return _rare_distance(rule, dx, dy, dz)


@routine
def cost(graph: Graph, a: int, b: int) -> int:
    if not graph.plain:
        if graph.ties[2 * a] == b or graph.ties[2 * a + 1] == b:
            return TIED
        if graph.one_way:
            if (a ^ b) & 1 == 0:
                return BARRED
            a, b = (a >> 1, b >> 1) if a & 1 else (b >> 1, a >> 1)
        if a == graph.hub or b == graph.hub:
            return 0
    length = distance(graph.metric, a, b)
    if length > graph.longest:
        return graph.missing if length == math.inf else int(graph.longest * graph.scale)
    return int(length * graph.scale)


@kernel
def edge_costs(graph: Graph, firsts: Ints, seconds: Ints, costs: Ints) -> None:
    for edge in range(len(costs)):
        costs[edge] = cost(graph, firsts[edge], seconds[edge])


@kernel
def measure(metric: Metric, origins: Ints, destinations: Ints, lengths: Floats) -> None:
    for leg in range(len(lengths)):
        lengths[leg] = distance(metric, origins[leg], destinations[leg])
