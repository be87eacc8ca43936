"""Chained Lin-Kernighan local search, on a whole tour or on its segments in parallel.

A segment keeps its two ends, so threads cannot interfere, and a reversal costs no more in a tour
of a million than in one of ten thousand. Each pass cuts the tour in new places.
"""

from collections import deque
from collections.abc import Iterator

import numpy as np

from bouton.core.arrays import Ints32
from bouton.routes.kernels.costs import NO_NODE, TourGraph
from bouton.routes.kernels.lin_kernighan import MAX_DEPTH, chained_lin_kernighan
from bouton.routes.kernels.tours import Tour
from bouton.routes.run import RouteRun, drain, thread_stream

_DEPTH = 4
_LOG_CELLS = 8_000
_WORK_PER_SLICE = 300_000
_MIN_SEGMENT, _MAX_SEGMENT = 2_000, 10_000
_NODES_PER_KICK = 8


def new_tour(graph: TourGraph) -> Tour:
    """Working memory for one thread's local search."""
    return Tour(
        graph=graph,
        order=np.empty(0, np.int32),
        position=np.full(graph.size, NO_NODE, np.int32),
        queued=np.zeros(graph.size, np.int8),
        log=np.empty(_LOG_CELLS, np.int32),
        chain=np.zeros(5 * MAX_DEPTH, np.int32),
        depth=_DEPTH,
    )


def local_search(tour: Tour, order: Ints32, kicks: int | None = None) -> Iterator[None]:
    """Improve `order`, a tour or a segment, in place and in slices.

    Without kicks, it descends to a local optimum. With them, it starts from one.
    """
    is_active = kicks is None
    tour.position[tour.order], tour.queued[tour.order] = NO_NODE, 0
    tour.order, tour.size, tour.gained, tour.kicks = order, len(order), 0, 0
    tour.position[order], tour.queued[order] = np.arange(len(order)), is_active
    tour.queue, tour.queue_head, tour.queue_size = order.copy(), 0, len(order) * is_active
    is_segment = len(order) < tour.graph.size
    tour.pinned_first, tour.pinned_last = order[[0, -1]] if is_segment else (NO_NODE, NO_NODE)
    while not chained_lin_kernighan(tour, kicks or 0, _WORK_PER_SLICE):
        yield


def _from_first_to_last(tour: Tour) -> Ints32:
    """Reversals turn a segment like a ring. This is its order between its pinned ends."""
    if tour.pinned_first == NO_NODE:
        return tour.order
    order = np.roll(tour.order, -tour.position[tour.pinned_first])
    return order if order[-1] == tour.pinned_last else np.roll(order[::-1], 1)


class SegmentedSearch:
    """Improves the run's best tour."""

    def __init__(self, run: RouteRun) -> None:
        self._run = run
        size = run.graph.size
        self._count = 1 if size < 2 * _MIN_SEGMENT else 2 * -(-size // (2 * _MAX_SEGMENT))
        if run.is_timed:
            self._count = max(self._count, min(run.threads, size // _MIN_SEGMENT))
        self._tours = [new_tour(run.graph) for _ in range(min(run.threads, self._count))]

    def descend(self) -> None:
        """Reach a local optimum: most of the way in segments, then as a whole."""
        if self._run.graph.size > _MAX_SEGMENT:
            self._pass(self._count, kicks=0)
        self._pass(1, kicks=0)

    def kick(self) -> None:
        """One pass of double-bridge kicks."""
        kicks = self._run.allowed(max(self._run.graph.size // _NODES_PER_KICK, 100))
        self._run.iterations += kicks
        self._pass(self._count, kicks)

    def _pass(self, count: int, kicks: int) -> None:
        run = self._run
        order = np.roll(run.best, run.generator.integers(run.graph.size))
        shares = [(kicks + index) // count for index in range(count)]
        waiting = deque(
            zip(np.array_split(order, count), shares, run.generator.spawn(count), strict=True)
        )

        def job(tour: Tour) -> Iterator[None]:
            for segment, share, generator in drain(waiting):
                tour.random = thread_stream(generator)
                for _ in local_search(tour, segment.copy(), share if kicks else None):
                    segment[:] = _from_first_to_last(tour)
                    yield
                segment[:] = _from_first_to_last(tour)
                yield

        try:
            run.run_jobs(*map(job, self._tours[:count]))
        finally:
            run.submit(order, or_equal=True)
