"""One run of any method: the best tour and bound so far, the clock, and when to stop."""

import math
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from time import perf_counter
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from bouton.compute.threads import run_round_robin
from bouton.core.arrays import Ints32
from bouton.core.progress import Progress
from bouton.core.stopping import StopRules
from bouton.routes.kernels.structs import make_ready
from bouton.routes.problem import Problem, tour_cost

# Real-valued lengths that differ by less than this share count as equal.
TOLERANCE = 1e-9
# Kept back from a time limit, to put the answer together.
_CLOSING_SECONDS, _CLOSING_SECONDS_A_PLACE = 0.004, 4e-7

Item = TypeVar("Item")


class Stop(Exception):
    """Ends a run from wherever it is. The argument is the reason."""


def drained(waiting: deque[Item]) -> Iterator[Item]:
    """Take items from a queue that other threads take from too."""
    with suppress(IndexError):
        while True:
            yield waiting.popleft()


class Clock:
    """Seconds since the call, less those spent on imports and on compiling."""

    def __init__(self) -> None:
        self._started = perf_counter()

    def __call__(self) -> float:
        return perf_counter() - self._started

    def prepare(self, *kernels: Any) -> None:
        before = perf_counter()
        make_ready(*kernels)
        self._started += perf_counter() - before

    def load(self, module: str) -> ModuleType:
        """Any part of SciPy takes longer to import than a few hundred places to route."""
        before = perf_counter()
        loaded = import_module(module)
        self._started += perf_counter() - before
        return loaded


class Run:
    """Costs and bounds are in the graph's units. `length_of` turns them into the user's."""

    def __init__(
        self,
        problem: Problem,
        rules: StopRules,
        clock: Clock,
        generator: np.random.Generator,
        threads: int,
        progress: Progress | None,
    ) -> None:
        self.problem, self.graph = problem, problem.graph()
        self.rules, self.clock, self.generator, self.threads = rules, clock, generator, threads
        self.nodes: Ints32 | None = None
        self.cost, self.bound = 2**62, 0
        self.iterations = self._improved_at = 0
        self.history: list[tuple[float, int, float, float]] = []
        self._progress, self._caller = progress, threading.current_thread()
        self._closing = _CLOSING_SECONDS + _CLOSING_SECONDS_A_PLACE * len(problem)
        self._lock = threading.Lock()
        self._required_length = sum(
            float(problem.distances.between(*leg)) for leg in problem.required
        )

    def length_of(self, cost: int) -> float:
        """A leg to avoid costs more than all the others together, so a cost tells their number."""
        distances, scale = self.problem.distances, self.graph.scale
        avoided = cost // int(distances.longest * scale) if distances.surplus else 0
        return cost / scale + avoided * distances.surplus + self._required_length

    def offer(self, nodes: Ints32, cost: int | None = None, or_equal: bool = False) -> None:
        cost = tour_cost(self.graph, nodes) if cost is None else int(cost)
        with self._lock:
            if cost < self.cost:
                self.nodes, self.cost, self._improved_at = nodes.copy(), cost, self.iterations
                self._record()
            elif or_equal and cost == self.cost:
                self.nodes = nodes.copy()

    def raise_bound(self, bound: int) -> None:
        if self.problem.distances.whole and self.graph.scale >= 1:
            bound += -bound % int(self.graph.scale)
        with self._lock:
            if bound > self.bound:
                self.bound = bound
                self._record()

    def _record(self) -> None:
        if self.has_route:
            lengths = self.length_of(self.cost), self.length_of(min(self.bound, self.cost))
            self.history.append((self.clock(), self.iterations, *lengths))

    @property
    def best(self) -> Ints32:
        assert self.nodes is not None
        return self.nodes

    @property
    def has_route(self) -> bool:
        """Whether the best tour does without missing links."""
        return self.nodes is not None and not 0 < self.graph.missing <= self.cost

    @property
    def enough(self) -> int:
        """The bound that would prove the best tour optimal, or that there is no route."""
        if self.nodes is not None and not self.has_route:
            return self.graph.missing
        if self.problem.distances.whole and self.graph.scale >= 1:
            return self.cost - int(self.graph.scale) + 1
        return self.cost - int(self.cost * TOLERANCE / 2)

    @property
    def idle(self) -> int:
        return self.iterations - self._improved_at

    @property
    def seconds_left(self) -> float:
        return (self.rules.seconds or math.inf) - self._closing - self.clock()

    @property
    def is_timed(self) -> bool:
        """Whether the clock may shape the search. Beside `iterations`, it only ends it."""
        return self.rules.seconds is not None and self.rules.steps is None

    @property
    def has_budget(self) -> bool:
        return self.rules.seconds is not None or self.rules.steps is not None

    @property
    def planned_seconds(self) -> float | None:
        return self.rules.seconds if self.is_timed else None

    @property
    def share(self) -> float:
        return self.rules.share(self.iterations, self.clock() + self._closing)

    def room(self, wanted: int) -> int:
        return self.rules.room(wanted, self.iterations, self.idle)

    def check(self) -> None:
        """Raise `Stop` if the run is over."""
        if self.bound >= self.enough:
            raise Stop("proof")
        length = self.length_of(self.cost) if self.has_route else math.inf
        seconds = self.clock() + self._closing
        if reason := self.rules.reason(self.iterations, seconds, length, self.idle):
            raise Stop(reason)
        self._show_progress()

    def check_clock(self) -> None:
        """The same on threads, where only the clock may end work if runs are to repeat."""
        if self.seconds_left <= 0:
            raise Stop("seconds")
        self._show_progress()

    def _show_progress(self) -> None:
        if self._progress and self.has_budget and threading.current_thread() is self._caller:
            self._progress(self.share)

    def work(self, *jobs: Iterable[object]) -> None:
        """Run jobs, each a series of short slices, side by side until they or the time end."""

        def watched(job: Iterable[object]) -> Iterator[None]:
            for _ in job:
                self.check_clock()
                yield

        if min(len(jobs), self.threads) > 1:
            run_round_robin(map(watched, jobs), self.threads, self._show_progress)
        else:
            for job in jobs:
                for _ in watched(job):
                    pass
