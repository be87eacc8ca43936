"""The state that all solvers share: the incumbent tour, the lower bound, and the stop rules."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from time import perf_counter
from typing import Any, TypeVar

import numpy as np

from bouton.compute.records import precompile
from bouton.compute.threads import run_round_robin
from bouton.core.arrays import Ints32
from bouton.core.progress import Progress
from bouton.core.stopping import Stopped, StopRules
from bouton.routes.problem import RouteProblem, tour_cost
from bouton.search.kernels.random import RandomState, random_state

# Real-valued lengths that differ by less than this fraction count as equal.
TOLERANCE = 1e-9
# Reserved from a time limit for building the result.
_CLOSING_SECONDS, _CLOSING_SECONDS_PER_PLACE = 0.004, 4e-7

Item = TypeVar("Item")


def drain(waiting: deque[Item]) -> Iterator[Item]:
    """Take items from a queue that other threads take from too."""
    with suppress(IndexError):
        while True:
            yield waiting.popleft()


def thread_stream(generator: np.random.Generator) -> RandomState:
    """A random state, padded so that it shares no cache line with another thread's."""
    return np.resize(random_state(generator), 18)


class Stopwatch:
    """Seconds since it was made, less those spent on imports and on compiling."""

    def __init__(self) -> None:
        self._started = perf_counter()

    def __call__(self) -> float:
        return perf_counter() - self._started

    def compile(self, *kernels: Any) -> None:
        before = perf_counter()
        precompile(*kernels)
        self._started += perf_counter() - before

    def load(self, module: str) -> Any:
        """Any part of SciPy takes longer to import than a few hundred places to route."""
        before = perf_counter()
        loaded = import_module(module)
        self._started += perf_counter() - before
        return loaded


class RouteRun:
    """Costs and bounds are in the graph's integer units. `length_of` gives the user's."""

    def __init__(
        self,
        problem: RouteProblem,
        rules: StopRules,
        clock: Stopwatch,
        generator: np.random.Generator,
        threads: int,
        progress: Progress | None,
        watcher: "Callable[[RouteRun], None] | None" = None,
    ) -> None:
        self.problem, self.graph = problem, problem.graph()
        self.rules, self.clock, self.generator, self.threads = rules, clock, generator, threads
        self.nodes: Ints32 | None = None
        self.cost, self.bound = 2**62, 0
        self.iterations = self._improved_at = 0
        self.history: list[tuple[float, int, float, float]] = []
        self.watcher = watcher
        # What a classic method is at, for the watcher: permutations of places, and how hot.
        self.trying: Sequence[Ints32] | Ints32 = ()
        self.temperature: float | None = None
        self.cooling: list[tuple[int, float, float]] = []
        self._progress, self._caller = progress, threading.current_thread()
        self._closing = _CLOSING_SECONDS + _CLOSING_SECONDS_PER_PLACE * len(problem)
        self.lock = threading.Lock()
        distances = problem.distances
        self._required_length = sum(float(distances.between(*leg)) for leg in problem.required)
        # With integer distances, every tour's cost is a multiple of this. Otherwise it is 0.
        self._cost_unit = int(self.graph.scale) if distances.is_integer else 0

    def length_of(self, cost: int) -> float:
        """A capped leg costs more than all others together, so the cost tells their number."""
        distances, scale = self.problem.distances, self.graph.scale
        capped = cost // int(distances.max_distance * scale) if distances.penalty_excess else 0
        return cost / scale + capped * distances.penalty_excess + self._required_length

    def submit(self, nodes: Ints32, cost: int | None = None, or_equal: bool = False) -> None:
        """Make this tour the incumbent if it is better."""
        cost = tour_cost(self.graph, nodes) if cost is None else int(cost)
        with self.lock:
            if cost < self.cost:
                self.nodes, self.cost, self._improved_at = nodes.copy(), cost, self.iterations
                self._record()
            elif or_equal and cost == self.cost:
                self.nodes = nodes.copy()

    def raise_bound(self, bound: int) -> None:
        bound += -bound % (self._cost_unit or 1)
        with self.lock:
            if bound > self.bound:
                self.bound = bound
                self._record()

    def _record(self) -> None:
        if self.is_feasible:
            lengths = self.length_of(self.cost), self.length_of(min(self.bound, self.cost))
            self.history.append((self.clock(), self.iterations, *lengths))

    @property
    def best(self) -> Ints32:
        assert self.nodes is not None
        return self.nodes

    @property
    def is_feasible(self) -> bool:
        """Whether there is an incumbent, and it uses no missing link."""
        return self.nodes is not None and not 0 < self.graph.missing_cost <= self.cost

    @property
    def cutoff(self) -> int:
        """The bound that would prove the incumbent optimal, or the problem infeasible."""
        if self.nodes is not None and not self.is_feasible:
            return self.graph.missing_cost
        if self._cost_unit:
            return self.cost - self._cost_unit + 1
        return self.cost - int(self.cost * TOLERANCE / 2)

    @property
    def idle(self) -> int:
        return self.iterations - self._improved_at

    @property
    def seconds_left(self) -> float:
        return (self.rules.seconds or math.inf) - self._closing - self.clock()

    @property
    def is_timed(self) -> bool:
        """Whether the clock may steer the search. Beside `iterations` it may only end it."""
        return self.rules.seconds is not None and self.rules.steps is None

    @property
    def has_budget(self) -> bool:
        return self.rules.seconds is not None or self.rules.steps is not None

    @property
    def budget_used(self) -> float:
        return self.rules.share(self.iterations, self.clock() + self._closing)

    def allowed(self, wanted: int) -> int:
        """How many of `wanted` further iterations the limits allow."""
        return self.rules.room(wanted, self.iterations, self.idle)

    def show(self) -> None:
        """Let any watcher look. It may raise `Stopped`."""
        if self.watcher and threading.current_thread() is self._caller:
            self.watcher(self)

    def check(self) -> None:
        """Raise `Stopped` if the run is over."""
        self.show()
        if self.bound >= self.cutoff:
            raise Stopped("proof")
        length = self.length_of(self.cost) if self.is_feasible else math.inf
        seconds = self.clock() + self._closing
        if reason := self.rules.reason(self.iterations, seconds, length, self.idle):
            raise Stopped(reason)
        self._show_progress()

    def check_clock(self) -> None:
        """`check` for worker threads. Only the clock may stop them, so that seeded runs repeat."""
        if self.seconds_left <= 0:
            raise Stopped("seconds")
        self._show_progress()

    def _show_progress(self) -> None:
        if self._progress and self.has_budget and threading.current_thread() is self._caller:
            self._progress(self.budget_used)

    def run_jobs(self, *jobs: Iterable[object]) -> None:
        """Run jobs, each an iterator of short slices, in parallel until they end or time does."""

        def watched(job: Iterable[object]) -> Iterator[None]:
            for _ in job:
                self.check_clock()
                self.show()
                yield

        def poll() -> None:
            self._show_progress()
            self.show()

        if min(len(jobs), self.threads) > 1:
            run_round_robin(map(watched, jobs), self.threads, poll)
        else:
            for job in jobs:
                for _ in watched(job):
                    pass
