"""Give each node of a graph its candidates: its nearest nodes, and a few in other directions.

The nearest alone would leave a cluster with no way to the next one.
"""

from collections.abc import Callable, Iterator

import numpy as np

from bouton.compute.threads import run_round_robin
from bouton.core.arrays import Floats, Ints32
from bouton.routes.distances import Distances
from bouton.routes.kernels import costs
from bouton.routes.kernels.candidates import RowSearch, offer, search_rows, sort_candidates
from bouton.routes.kernels.costs import NOBODY, Graph
from bouton.routes.problem import Problem, costs_of

_WIDTH = 8
KEPT_NEAREST = 4
_SPREAD = 5
_MOST_FOR_A_MATRIX = 300
_CELLS_A_SLICE = 2_000_000
_PLACES_A_SLICE = 20_000
_NORMS = {costs.MANHATTAN: 1, costs.MAXIMUM: np.inf}


def is_searched_by_rows(distances: Distances) -> bool:
    """For few places, a whole matrix is quicker than a tree and a triangulation."""
    return distances.is_matrix or len(distances) <= _MOST_FOR_A_MATRIX


def add_candidates(
    graph: Graph, problem: Problem, threads: int, triangulated: int, watch: Callable[[], None]
) -> None:
    """Fill in `graph.near`. At most `triangulated` places get candidates from a triangulation."""
    distances = problem.distances
    width = min(_WIDTH, len(problem) - 1)
    if distances.one_way:
        near, pairs = _one_way(distances.values, width, threads), np.empty((2, 0), np.int32)
    elif is_searched_by_rows(distances):
        near, spread = _from_rows(distances.matrix(), width, _SPREAD, threads)
        places, slots = np.nonzero(spread != NOBODY)
        pairs = np.array([places, spread[places, slots]], np.int32)
    else:
        near = nearest_points(distances, width, threads, watch)
        pairs = _triangulation(distances, triangulated)
    if not problem.closed:
        near = _with_hub(graph, near, problem.has_free_end)

    graph.width, graph.near, graph.near_costs = width, near, np.empty(near.shape, np.int64)
    pairs = np.hstack([pairs, pairs[::-1]])
    nodes, others = np.ascontiguousarray(pairs[:, np.argsort(costs_of(graph, *pairs))])
    offer(graph, nodes, others, KEPT_NEAREST, np.zeros(graph.size, np.int32))
    for first in range(0, graph.size, _PLACES_A_SLICE):
        sort_candidates(graph, first, min(first + _PLACES_A_SLICE, graph.size))
        watch()


def nearest_points(
    distances: Distances, width: int, threads: int, watch: Callable[[], None] = lambda: None
) -> Ints32:
    """For each place, the `width` nearest others."""
    from scipy.spatial import KDTree

    points = distances.values
    tree, near = KDTree(points, balanced_tree=False), np.empty((len(points), width), np.int32)
    for first in range(0, len(points), _PLACES_A_SLICE):
        rows = np.arange(first, min(first + _PLACES_A_SLICE, len(points)))
        workers = min(threads, 1 + len(rows) // 2_000)
        _, found = tree.query(
            points[rows], width + 1, p=_NORMS.get(distances.rule, 2), workers=workers
        )
        # Among places at one spot, a place need not come first in its own list, or at all.
        itself = found == rows[:, None]
        itself[~itself.any(axis=1), -1] = True
        near[rows] = found[~itself].reshape(-1, width)
        watch()
    return near


def _triangulation(distances: Distances, most: int) -> Ints32:
    """The edges of a Delaunay triangulation, of evenly picked places if there are too many."""
    from scipy.spatial import Delaunay, QhullError

    places = np.arange(0, len(distances), -(-len(distances) // most), dtype=np.int32)
    points = distances.values[places]
    centred = points - points.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors
    flat = centred @ axes[:, 1:]
    if distances.on_globe:
        # Seen from a point of the globe itself, circles stay circles, and so the triangles hold.
        height = points @ axes[:, 0]
        flat = points @ axes[:, 1:] / (1 + 1e-6 + height * np.sign(height.sum()))[:, None]
    # On a grid or a line, a triangulation is undecided and slow until the points are nudged.
    flat /= np.ptp(flat) or 1.0
    flat += np.random.default_rng(0).normal(0, 1e-7, flat.shape)
    try:
        starts, others = Delaunay(flat).vertex_neighbor_vertices
    except QhullError:
        return np.empty((2, 0), np.int32)
    owners = np.repeat(np.arange(len(places)), np.diff(starts))
    return places[np.array([owners, others])[:, owners < others]]


def _from_rows(matrix: Floats, width: int, spread: int, threads: int) -> tuple[Ints32, Ints32]:
    count = len(matrix)
    nearest = np.empty((count, width), np.int32)
    around = np.full((count, spread), NOBODY, np.int32)
    rows = max(_CELLS_A_SLICE // count, 1)
    firsts = range(0, count, rows)

    def job(share: range) -> Iterator[None]:
        search = RowSearch(
            count=count,
            values=matrix,
            width=width,
            nearest=nearest,
            keys=np.empty(width + 16),
            spread_width=spread,
            spread=around,
            open_places=np.empty(count, np.int32),
        )
        for first in share:
            search_rows(search, first, min(first + rows, count))
            yield

    run_round_robin([job(firsts[at::threads]) for at in range(min(threads, len(firsts)))], threads)
    return nearest, around


def _one_way(matrix: Floats, width: int, threads: int) -> Ints32:
    near = np.empty((2 * len(matrix), width), np.int32)
    near[0::2] = 2 * _from_rows(np.ascontiguousarray(matrix.T), width, 0, threads)[0] + 1
    near[1::2] = 2 * _from_rows(matrix, width, 0, threads)[0]
    return near


def _with_hub(graph: Graph, near: Ints32, free_end: bool) -> Ints32:
    """Where an end is free, any place may become it, so the hub is everyone's first candidate."""
    nodes, width = np.arange(len(near)), near.shape[1]
    sides = 1 + graph.one_way
    loneliest = np.argsort(-costs_of(graph, nodes, near[:, 1]))
    if free_end:
        hub = len(near) + (1 - nodes % 2) * graph.one_way
        near = np.column_stack([hub, near[:, :-1]])
    own = [loneliest[loneliest % sides == sides - 1 - side][:width] for side in range(sides)]
    return np.vstack([near, *own]).astype(np.int32)
