"""A route problem with its constraints, and its transformation to a symmetric, closed TSP."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bouton.core.arrays import Floats, Ints, Ints32
from bouton.routes.distances import Distances
from bouton.routes.kernels.costs import NO_NODE, TourGraph, edge_costs

# Costs are scaled so that a tour's and an edge's fit in so many bits, and stay exact.
_TOUR_BITS, _EDGE_BITS = 56, 50


@dataclass(frozen=True, eq=False)
class RouteProblem:
    distances: Distances
    closed: bool = True
    start: int | None = None
    end: int | None = None
    required: tuple[tuple[int, int], ...] = ()

    def __len__(self) -> int:
        return len(self.distances)

    @property
    def has_free_end(self) -> bool:
        return not self.closed and (self.start is None or self.end is None)

    @property
    def fixed_legs(self) -> list[tuple[int, int]]:
        """The legs that every route holds. Index `len(self)` is the dummy place."""
        legs: list[tuple[int | None, int | None]] = [*self.required]
        legs += [] if self.closed else [(len(self), self.start), (self.end, len(self))]
        return [(a, b) for a, b in legs if a is not None and b is not None]

    def with_ends(self, order: Ints) -> Ints:
        """The order, rotated or rearranged to start and end as required."""
        if self.closed:
            return np.roll(order, -int(np.argmax(order == self.start)))
        front, back = ([] if place is None else [place] for place in (self.start, self.end))
        parts = front, order[~np.isin(order, front + back)], back
        return np.concatenate([np.array(part, np.int64) for part in parts])

    def allows(self, order: Ints) -> bool:
        """Whether the order holds every required leg."""
        position = np.argsort(order) if self.required else order
        count = len(order) + (not self.closed)
        steps = (1,) if self.distances.one_way else (1, count - 1)
        return all((position[b] - position[a]) % count in steps for a, b in self.required)

    def legs(self, order: ArrayLike) -> Floats:
        """The distance from each place of the order to the next."""
        places = np.asarray(order)
        lengths = self.distances.between(places, np.roll(places, -1))
        return lengths if self.closed else lengths[:-1]

    def graph(self) -> TourGraph:
        """The graph, as yet without candidates."""
        distances, longest = self.distances, self.distances.max_distance or 1.0
        size = (len(self) + (not self.closed)) * (1 + distances.one_way)
        bits = _TOUR_BITS - math.log2(size + 1) * (1 + distances.has_missing)
        exponent = min(bits, _EDGE_BITS) - math.log2(longest)
        scale = 2.0 ** min(math.floor(exponent), 1000)
        fixed, far_ends = np.full((size, 2), NO_NODE, np.int32), np.arange(size, dtype=np.int32)
        if distances.one_way:
            far_ends ^= 1
            fixed[:, 0] = far_ends
        for a, b in self.fixed_legs:
            edge = (2 * a + 1, 2 * b) if distances.one_way else (a, b)
            for node, other in edge, edge[::-1]:
                fixed[node, int(fixed[node, 0] != NO_NODE)] = other
            ends = far_ends[list(edge)]
            far_ends[ends] = ends[::-1]
        return TourGraph(
            metric=distances.metric,
            size=size,
            scale=scale,
            max_distance=distances.max_distance,
            missing_cost=int(longest * scale) * (size + 1) * distances.has_missing,
            is_plain=self.closed and bool((fixed == NO_NODE).all()),
            one_way=distances.one_way,
            dummy=NO_NODE if self.closed else len(self),
            fixed=fixed,
            far_ends=far_ends,
        )

    def nodes_of(self, order: ArrayLike) -> Ints32:
        """An order of places as a tour of the graph."""
        places = np.asarray(order) if self.closed else np.append(order, len(self))
        if self.distances.one_way:
            places = np.column_stack([2 * places, 2 * places + 1]).ravel()
        return places.astype(np.int32)

    def places_of(self, nodes: Ints32) -> Ints:
        """A tour of the graph as an order of places."""
        order = nodes.astype(np.int64)
        if self.distances.one_way:
            order = np.roll(order, -int(order.argmin()))
            order = (order if order[1] == 1 else order[::-1])[::2] >> 1
        if self.closed:
            return order
        order = np.roll(order, -int(order.argmax()))[1:]
        backwards = self.start not in (None, order[0]) or self.end not in (None, order[-1])
        return order[::-1] if backwards else order


def costs_between(graph: TourGraph, firsts: ArrayLike, seconds: ArrayLike) -> Ints:
    """The costs of these edges, including FIXED and FORBIDDEN."""
    pairs = np.array(np.broadcast_arrays(firsts, seconds), np.int64)
    costs = np.empty(pairs.shape[1:], np.int64)
    edge_costs(graph, pairs[0].ravel(), pairs[1].ravel(), costs.ravel())
    return costs


def tour_cost(graph: TourGraph, nodes: Ints32) -> int:
    return int(costs_between(graph, nodes, np.roll(nodes, -1)).clip(0).sum())
