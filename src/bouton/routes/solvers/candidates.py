"""Build candidate lists: each node's nearest neighbours, and its Delaunay or relative neighbours.

The nearest alone would leave a cluster with no edge to the next one.
"""

from collections.abc import Callable, Iterator

import numpy as np

from bouton.compute.threads import run_round_robin
from bouton.core.arrays import Floats, Ints32
from bouton.routes.distances import Distances
from bouton.routes.kernels import costs
from bouton.routes.kernels.candidates import (
    RowSearch,
    insert_candidates,
    search_rows,
    sort_candidates,
)
from bouton.routes.kernels.costs import NO_NODE, TourGraph
from bouton.routes.problem import costs_between
from bouton.routes.run import RouteRun

_WIDTH, _RELATIVE_NEIGHBORS = 8, 5
# So many of a node's nearest neighbours are always among its candidates.
KEPT_NEAREST = 4
# Up to this many places, set-up takes a moment and is completed however little time was given.
ALWAYS_COMPLETED = 5_000
_TRIANGULATED_PER_SECOND, _MAX_TRIANGULATION_SECONDS = 20_000, 5
_CELLS_PER_SLICE, _PLACES_PER_SLICE = 2_000_000, 20_000
_NORMS = {costs.MANHATTAN: 1, costs.MAXIMUM: np.inf}


def build_candidates(run: RouteRun, may_stop: bool) -> None:
    """Fill in the candidates of the run's graph. With `may_stop`, the clock may end the run."""
    graph, distances, threads = run.graph, run.problem.distances, run.threads
    width = min(_WIDTH, len(distances) - 1)
    watch = run.check_clock if may_stop else lambda: None
    run.clock.compile(insert_candidates, sort_candidates)
    if distances.uses_spatial_index:
        candidates = nearest_neighbors(distances, width, threads, watch)
        seconds = min((run.is_timed and run.rules.seconds) or np.inf, _MAX_TRIANGULATION_SECONDS)
        limit = max(int(_TRIANGULATED_PER_SECOND * seconds), ALWAYS_COMPLETED)
        pairs = _delaunay_edges(distances, limit)
    else:
        run.clock.compile(search_rows)
        candidates, pairs = _from_matrix(distances, width, threads)
    if not run.problem.closed:
        candidates = _with_dummy(graph, candidates, run.problem.has_free_end)

    graph.width, graph.candidates = width, candidates
    graph.candidate_costs = np.empty(candidates.shape, np.int64)
    pairs = np.hstack([pairs, pairs[::-1]])
    nodes, others = np.ascontiguousarray(pairs[:, np.argsort(costs_between(graph, *pairs))])
    insert_candidates(graph, nodes, others, KEPT_NEAREST, np.zeros(graph.size, np.int32))
    for first in range(0, graph.size, _PLACES_PER_SLICE):
        sort_candidates(graph, first, min(first + _PLACES_PER_SLICE, graph.size))
        watch()


def nearest_neighbors(
    distances: Distances, width: int, threads: int, watch: Callable[[], None] = lambda: None
) -> Ints32:
    """For each place, the `width` nearest others."""
    from scipy.spatial import KDTree

    points = distances.values
    tree, candidates = KDTree(points, balanced_tree=False), np.empty((len(points), width), np.int32)
    for first in range(0, len(points), _PLACES_PER_SLICE):
        rows = np.arange(first, min(first + _PLACES_PER_SLICE, len(points)))
        workers = min(threads, 1 + len(rows) // 2_000)
        _, found = tree.query(
            points[rows], width + 1, p=_NORMS.get(distances.rule, 2), workers=workers
        )
        # Among places at one point, a place need not come first in its own list, or at all.
        itself = found == rows[:, None]
        itself[~itself.any(axis=1), -1] = True
        candidates[rows] = found[~itself].reshape(-1, width)
        watch()
    return candidates


def _delaunay_edges(distances: Distances, limit: int) -> Ints32:
    """The edges of a Delaunay triangulation, of evenly picked places if there are too many."""
    from scipy.spatial import Delaunay, QhullError

    places = np.arange(0, len(distances), -(-len(distances) // limit), dtype=np.int32)
    points = distances.values[places]
    centred = points - points.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors
    flat = centred @ axes[:, 1:]
    if distances.on_globe:
        # A stereographic projection keeps circles, and so keeps the triangulation.
        height = points @ axes[:, 0]
        flat = points @ axes[:, 1:] / (1 + 1e-6 + height * np.sign(height.sum()))[:, None]
    # Jitter breaks the degeneracy of grids and lines, on which Qhull is slow.
    flat /= np.ptp(flat) or 1.0
    flat += np.random.default_rng(0).normal(0, 1e-7, flat.shape)
    try:
        starts, others = Delaunay(flat).vertex_neighbor_vertices
    except QhullError:
        return np.empty((2, 0), np.int32)
    owners = np.repeat(np.arange(len(places)), np.diff(starts))
    return places[np.array([owners, others])[:, owners < others]]


def _search_rows(matrix: Floats, width: int, extra: int, threads: int) -> tuple[Ints32, Ints32]:
    count = len(matrix)
    nearest = np.empty((count, width), np.int32)
    diverse = np.full((count, extra), NO_NODE, np.int32)
    rows = max(_CELLS_PER_SLICE // count, 1)
    firsts = range(0, count, rows)

    def job(share: range) -> Iterator[None]:
        search = RowSearch(
            size=count,
            values=matrix,
            width=width,
            nearest=nearest,
            keys=np.empty(width + 16),
            diverse_width=extra,
            diverse=diverse,
            unpruned=np.empty(count, np.int32),
        )
        for first in share:
            search_rows(search, first, min(first + rows, count))
            yield

    run_round_robin([job(firsts[at::threads]) for at in range(min(threads, len(firsts)))], threads)
    return nearest, diverse


def _from_matrix(distances: Distances, width: int, threads: int) -> tuple[Ints32, Ints32]:
    """Each node's nearest neighbours, and the edges to its relative neighbours."""
    matrix = distances.matrix()
    if not distances.one_way:
        nearest, diverse = _search_rows(matrix, width, _RELATIVE_NEIGHBORS, threads)
        places, slots = np.nonzero(diverse != NO_NODE)
        return nearest, np.array([places, diverse[places, slots]], np.int32)
    nearest = np.empty((2 * len(matrix), width), np.int32)
    nearest[0::2] = 2 * _search_rows(np.ascontiguousarray(matrix.T), width, 0, threads)[0] + 1
    nearest[1::2] = 2 * _search_rows(matrix, width, 0, threads)[0]
    return nearest, np.empty((2, 0), np.int32)


def _with_dummy(graph: TourGraph, candidates: Ints32, free_end: bool) -> Ints32:
    """Where an end is free, any node may become it, so the dummy is each one's first candidate."""
    nodes, width = np.arange(len(candidates)), candidates.shape[1]
    sides = 1 + graph.one_way
    most_remote = np.argsort(-costs_between(graph, nodes, candidates[:, 1]))
    if free_end:
        dummy = len(candidates) + (1 - nodes % 2) * graph.one_way
        candidates = np.column_stack([dummy, candidates[:, :-1]])
    own = [most_remote[most_remote % sides == sides - 1 - side][:width] for side in range(sides)]
    return np.vstack([candidates, *own]).astype(np.int32)
