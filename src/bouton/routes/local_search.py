"""Build tours, and shorten them by chained Lin-Kernighan."""

from collections.abc import Iterator

import numpy as np

from bouton.core.arrays import Ints32
from bouton.routes.candidates import nearest_points
from bouton.routes.distances import Distances
from bouton.routes.kernels.costs import NOBODY, Graph
from bouton.routes.kernels.fragments import Fragments, join_near, join_rest
from bouton.routes.kernels.lin_kernighan import DEEPEST, search
from bouton.routes.kernels.tours import Tour
from bouton.search.kernels.random import RandomState, random_state

BUILDERS = join_near, join_rest
_DEPTH = 4
_LOG_CELLS = 8_000
_WORK_A_SLICE = 300_000
# Up to this many ends, it is quick to compare each with all.
_FEW_ENDS = 3_000


def own_stream(generator: np.random.Generator) -> RandomState:
    """A random state with a cache line to itself."""
    return np.resize(random_state(generator), 18)


def first_tour(
    graph: Graph, distances: Distances, generator: np.random.Generator, whim: float = 0.0
) -> Ints32:
    """A tour some 20% longer than the best, and a different one each time."""
    paths = Fragments(
        graph=graph,
        links=graph.ties.copy(),
        far_end=graph.far_ends.copy(),
        whim=whim,
        order=np.empty(graph.size, np.int32),
        random=own_stream(generator),
    )
    ends = generator.permutation(graph.size).astype(np.int32)
    near = graph.near.take(ends, axis=0)
    while True:
        paths.ends, paths.near, paths.width = ends, near, near.shape[1]
        join_near(paths)
        before, ends = len(ends), np.flatnonzero(paths.links[:, 1] == NOBODY).astype(np.int32)
        if len(ends) <= _FEW_ENDS or len(ends) == before or distances.is_matrix:
            break
        ends = ends[ends != graph.hub]
        near = ends[nearest_points(distances.among(ends), 5, threads=1)]
        shuffled = generator.permutation(len(ends))
        ends, near = ends[shuffled], near[shuffled]
    paths.ends = ends
    join_rest(paths)
    return paths.order


def new_tour(graph: Graph) -> Tour:
    """Room for one thread's local search."""
    return Tour(
        graph=graph,
        order=np.empty(0, np.int32),
        position=np.full(graph.size, NOBODY, np.int32),
        queued=np.zeros(graph.size, np.int8),
        log=np.empty(_LOG_CELLS, np.int32),
        chain=np.zeros(5 * DEEPEST, np.int32),
        depth=_DEPTH,
    )


def load(tour: Tour, order: Ints32, awake: bool) -> None:
    """Let the search work in place on `order`: all nodes, or a stretch whose ends stay joined."""
    tour.position[tour.order], tour.queued[tour.order] = NOBODY, 0
    tour.order, tour.size, tour.gained, tour.kicks = order, len(order), 0, 0
    tour.position[order] = np.arange(len(order))
    is_stretch = len(order) < tour.graph.size
    tour.pinned_first, tour.pinned_last = order[[0, -1]] if is_stretch else (NOBODY, NOBODY)
    tour.queue, tour.queue_head, tour.queue_size = order.copy(), 0, len(order) * awake
    tour.queued[order] = awake


def improve(tour: Tour, kicks: int = 0) -> Iterator[None]:
    """Improve from the awake nodes and then kick, in slices."""
    while not search(tour, kicks, _WORK_A_SLICE):
        yield


def as_loaded(tour: Tour) -> Ints32:
    """The order of a stretch, from its pinned first node to its pinned last."""
    if tour.pinned_first == NOBODY:
        return tour.order
    order = np.roll(tour.order, -tour.position[tour.pinned_first])
    return order if order[-1] == tour.pinned_last else np.roll(order[::-1], 1)
