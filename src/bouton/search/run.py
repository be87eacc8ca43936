"""The one contract. Methods evaluate only through a `Run`, which ends them by raising `Stopped`."""

import math
from collections.abc import Callable
from time import perf_counter

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.progress import Progress
from bouton.core.stopping import StopRules
from bouton.search.calls import Caller, Outcomes, Problem
from bouton.search.kernels.random import random_state
from bouton.search.ledger import Ledger
from bouton.search.result import Step
from bouton.search.spaces import GeneSpace, Points, Space

_PROGRESS_SECONDS = 0.1


class Stopped(Exception):
    def __init__(self, reason: str) -> None:
        self.reason = reason


class Run:
    def __init__(
        self,
        problem: Problem,
        space: Space,
        rules: StopRules,
        generator: np.random.Generator,
        *,
        vectorized: bool,
        workers: int,
        noisy: bool,
        callback: Callable[[Step], object] | None,
        progress: Progress | None,
    ) -> None:
        self.space, self.rules, self.workers = space, rules, workers
        self.generator, self.state = generator, random_state(generator)
        self.ledger = Ledger()
        self.repeats = 0
        """How many points were answered from memory."""
        self._callback, self._progress, self._next_progress = callback, progress, 0.0
        self._known: dict[int, tuple[float, float]] = {}
        self._remembers = space.discrete and not noisy
        self._began = perf_counter()
        deadline = self._began + (rules.seconds or math.inf)
        stop_cost = math.nan if rules.stop_cost is None else rules.stop_cost
        caller = Caller(problem, space, workers, deadline, stop_cost)
        self._call = (
            caller.at_once if vectorized else caller.in_parallel if workers > 1 else caller.in_turn
        )

    @property
    def seconds(self) -> float:
        return perf_counter() - self._began

    @property
    def share(self) -> float:
        return self.rules.share(self.ledger.evaluations, self.seconds)

    @property
    def gene_space(self) -> GeneSpace:
        """The space, for the methods that `minimize` never gives a user's own states."""
        assert isinstance(self.space, GeneSpace)
        return self.space

    def evaluate(self, points: Points) -> Floats:
        """Each point's score: lower is better, none is NaN, and a usable cost is its own score."""
        return (self.measure(points) if self._remembers else self._measure_all(points))[1]

    def measure(self, points: Points) -> tuple[Floats, Floats]:
        """Each point's cost and score."""
        if not self._remembers:
            return self._measure_all(points)
        keys, known = self.gene_space.keys(points), self._known
        fresh = {key: row for row, key in enumerate(keys) if key not in known}
        self.repeats += len(keys) - len(fresh)
        if fresh:
            costs, scores = self._measure_all(points[list(fresh.values())])
            known.update(zip(fresh, zip(costs.tolist(), scores.tolist(), strict=True), strict=True))
            if len(known) >= self.space.size:
                raise Stopped("exhausted")
        else:
            self._check_rules()
        costs, scores = np.array([known[key] for key in keys]).T.copy()
        return costs, scores

    def new_point(self) -> Points:
        """The user's start at first, and later a random point that has not been evaluated."""
        if self.space.start is not None and not self.ledger.evaluations:
            return self.space.start
        if not self._known:
            return self.space.sample(1, self.generator)
        while True:
            # As many as it takes on average to find one.
            count = min(math.ceil(1 / (1 - len(self._known) / self.space.size)), 1000)
            points = self.space.sample(count, self.generator)
            for row, key in enumerate(self.gene_space.keys(points)):
                if key not in self._known:
                    return points[row : row + 1]
            self._check_rules()

    def _measure_all(self, points: Points) -> tuple[Floats, Floats]:
        ledger, outcomes = self.ledger, Outcomes()
        idle = ledger.evaluations - ledger.improved_at
        allowed = points[: self.rules.room(len(points), ledger.evaluations, idle)]
        try:
            self._call(allowed, outcomes)
        finally:
            costs = np.asarray(outcomes.costs)
            scores = ledger.enter(allowed, costs, np.asarray(outcomes.violations))
        if self._callback and self._callback(self._step(allowed, costs)):
            raise Stopped("callback")
        self._check_rules()
        if len(costs) == len(points):
            return costs, scores
        # The batch was cut short for `patience`, and a better cost has made more room.
        more_costs, more_scores = self._measure_all(points[len(costs) :])
        return np.concatenate([costs, more_costs]), np.concatenate([scores, more_scores])

    def _check_rules(self) -> None:
        ledger, seconds = self.ledger, perf_counter() - self._began
        if self._progress and seconds >= self._next_progress:
            self._next_progress = seconds + _PROGRESS_SECONDS
            self._progress(self.share)
        _, cost, violation = ledger.leader
        idle = ledger.evaluations - ledger.improved_at
        usable_cost = math.nan if violation else cost
        if reason := self.rules.reason(ledger.evaluations, seconds, usable_cost, idle):
            raise Stopped(reason)

    def _step(self, points: Points, costs: Floats) -> Step:
        best, cost, _ = self.ledger.leader
        assert best is not None
        evaluated = list(self.space.arguments(points[: len(costs)]))
        best = self.space.arguments(best)[0]
        return Step(evaluated, costs.copy(), best, cost, self.ledger.evaluations)


class Round:
    """One attempt of a method, from an evaluated origin, with a portion of the remaining budget."""

    def __init__(self, run: Run, origin: Points | None = None, portion: float = 1.0) -> None:
        self.run = run
        self.origin = run.new_point() if origin is None else origin
        run.ledger.note(math.nan)
        self.origin_score: float = run.evaluate(self.origin).item()
        self._evaluations, self._repeats = run.ledger.evaluations, run.repeats
        self._first_share = run.share
        self._length = max(portion * (1 - self._first_share), 1e-12)
        steps = run.rules.steps
        self.budget = math.inf if steps is None else max(portion * (steps - self._evaluations), 1)

    @property
    def share(self) -> float:
        """How far the round has come, from 0 to 1. Points answered from memory count too."""
        run = self.run
        proposed = run.ledger.evaluations - self._evaluations + run.repeats - self._repeats
        if run.rules.seconds is None:
            return proposed / self.budget
        return max(proposed / self.budget, (run.share - self._first_share) / self._length)

    @property
    def stale(self) -> bool:
        """Whether it proposes little but points that are known already."""
        fresh = self.run.ledger.evaluations - self._evaluations
        return self.run.repeats - self._repeats > 20 + 3 * fresh
