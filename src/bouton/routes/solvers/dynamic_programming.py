"""Solve a small problem exactly, by dynamic programming over subsets."""

import numpy as np

from bouton.core.arrays import Ints32
from bouton.routes.kernels.dynamic_programming import shortest_tour
from bouton.routes.problem import costs_between
from bouton.routes.run import RouteRun

MAX_EXACT_PLACES = 15


def solve_exactly(run: RouteRun) -> tuple[Ints32, int]:
    """The optimal tour and its cost."""
    run.clock.compile(shortest_tour)
    graph, sides = run.graph, 1 + run.graph.one_way
    arrivals = np.arange(0, graph.size, sides)
    costs = costs_between(graph, arrivals[None, :] + graph.one_way, arrivals[:, None])
    order = np.empty(len(arrivals), np.int64)
    shortest_tour(costs.ravel(), np.empty(len(order) << len(order) - 1, np.int64), order)
    nodes = (arrivals[order, None] + np.arange(sides)).ravel().astype(np.int32)
    return nodes, int(costs[np.roll(order, -1), order].clip(0).sum()) if len(order) > 1 else 0
