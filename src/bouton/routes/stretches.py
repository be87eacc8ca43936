"""Chained Lin-Kernighan on stretches of one tour, side by side.

A stretch keeps its two ends, so threads cannot spoil each other's work, and a reversal costs no
more in a tour of a million than in one of ten thousand. Each pass cuts the tour in new places.
"""

from collections import deque
from collections.abc import Iterator

import numpy as np

from bouton.routes.kernels.tours import Tour
from bouton.routes.local_search import as_loaded, improve, load, new_tour, own_stream
from bouton.routes.run import Run, drained

_LONGEST, _SHORTEST = 10_000, 2_000
_NODES_A_KICK = 8


class Stretches:
    def __init__(self, run: Run) -> None:
        self._run = run
        size = run.graph.size
        self._count = 1 if size < 2 * _SHORTEST else 2 * -(-size // (2 * _LONGEST))
        if run.is_timed:
            self._count = max(self._count, min(run.threads, size // _SHORTEST))
        self._tours = [new_tour(run.graph) for _ in range(min(run.threads, self._count))]

    def descend(self) -> None:
        """Take the best tour to a local optimum: most of the way in stretches, then as a whole."""
        if self._run.graph.size > _LONGEST:
            self._pass(self._count, kicks=0)
        self._pass(1, kicks=0)

    def kick(self) -> None:
        """One pass of kicks."""
        kicks = self._run.room(max(self._run.graph.size // _NODES_A_KICK, 100))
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
            for stretch, share, generator in drained(waiting):
                load(tour, stretch.copy(), awake=not kicks)
                tour.random = own_stream(generator)
                for _ in improve(tour, share):
                    stretch[:] = as_loaded(tour)
                    yield
                stretch[:] = as_loaded(tour)
                yield

        try:
            run.work(*map(job, self._tours[:count]))
        finally:
            run.offer(order, or_equal=True)
