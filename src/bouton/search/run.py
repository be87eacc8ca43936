"""One run of `minimize`. Methods evaluate only through it, and it ends them with `Stopped`."""

import math
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.progress import Progress
from bouton.core.recording import Callback, Recorder
from bouton.core.stopping import Stopped, StopRules
from bouton.search.evaluation import CostFunction, Evaluator
from bouton.search.kernels.random import random_state
from bouton.search.recording import SearchWatcher
from bouton.search.result import EvaluatedBatch, SearchSnapshot
from bouton.search.spaces import GeneSpace, Points, Space
from bouton.search.tracker import Tracker

_PROGRESS_SECONDS = 0.1


@dataclass
class SearchRun:
    cost: CostFunction
    space: Space
    rules: StopRules
    generator: np.random.Generator
    vectorized: bool
    workers: int
    noisy: bool
    callback: Callback[EvaluatedBatch] | None
    progress: Progress | None
    recorder: Recorder[SearchSnapshot] | None

    def __post_init__(self) -> None:
        self.random_state, self.tracker = random_state(self.generator), Tracker()
        self.watcher = (
            SearchWatcher(self.recorder, self.space, self.tracker) if self.recorder else None
        )
        self.cache_hits = 0
        self._cache: dict[int, tuple[float, float]] = {}
        self._uses_cache = self.space.discrete and not self.noisy
        self._started, self._next_progress = perf_counter(), 0.0
        deadline = self._started + (self.rules.seconds or math.inf)
        stop_cost = math.nan if self.rules.stop_cost is None else self.rules.stop_cost
        evaluator = Evaluator(self.cost, self.space, self.workers, deadline, stop_cost)
        self._evaluate_each = evaluator.parallel if self.workers > 1 else evaluator.serial
        self._evaluate_all = evaluator.vectorized

    @property
    def seconds(self) -> float:
        return perf_counter() - self._started

    @property
    def share(self) -> float:
        """How much of the budget is spent, from 0 to 1."""
        return self.rules.share(self.tracker.evaluations, self.seconds)

    @property
    def gene_space(self) -> GeneSpace:
        """The space, for the methods that `minimize` never gives a `State`."""
        assert isinstance(self.space, GeneSpace)
        return self.space

    def evaluate(self, points: Points) -> Floats:
        """Each point's score: lower is better, never NaN, and equal to a feasible, finite cost."""
        return (self.costs_and_scores(points) if self._uses_cache else self._evaluate(points))[1]

    def costs_and_scores(self, points: Points) -> tuple[Floats, Floats]:
        if not self._uses_cache:
            return self._evaluate(points)
        keys, cache = self.gene_space.hashes(points), self._cache
        new = {key: row for row, key in enumerate(keys) if key not in cache}
        self.cache_hits += len(keys) - len(new)
        if new:
            costs, scores = self._evaluate(points[list(new.values())])
            cache.update(zip(new, zip(costs.tolist(), scores.tolist(), strict=True), strict=True))
            if len(cache) >= self.space.size:
                raise Stopped("exhausted")
        else:
            self._check_stop()
        costs, scores = np.array([cache[key] for key in keys]).T.copy()
        return costs, scores

    def new_point(self) -> Points:
        """The user's start at first, and later a random point that has not been evaluated."""
        if self.space.start is not None and not self.tracker.evaluations:
            return self.space.start
        if not self._cache:
            return self.space.sample(1, self.generator)
        while True:
            expected_draws = math.ceil(1 / (1 - len(self._cache) / self.space.size))
            points = self.space.sample(min(expected_draws, 1000), self.generator)
            for row, key in enumerate(self.gene_space.hashes(points)):
                if key not in self._cache:
                    return points[row : row + 1]
            self._check_stop()

    def _evaluate(self, points: Points) -> tuple[Floats, Floats]:
        tracker = self.tracker
        idle = tracker.evaluations - tracker.improved_at
        allowed = points[: self.rules.room(len(points), tracker.evaluations, idle)]
        if self.vectorized:
            costs, violations = self._evaluate_all(allowed)
            scores = tracker.add(allowed, costs, violations)
        else:
            cost_list: list[float] = []
            violation_list: list[float] = []
            try:
                self._evaluate_each(allowed, cost_list, violation_list)
            finally:
                costs = np.asarray(cost_list)
                scores = tracker.add(allowed, costs, np.asarray(violation_list))
        if self.watcher:
            self.watcher.add(allowed, costs)
        if self.callback and self.callback(self._batch(allowed, costs)):
            raise Stopped("callback")
        self._check_stop()
        if len(costs) == len(points):
            return costs, scores
        # The batch was cut short for `patience`, which an improvement has since reset.
        more_costs, more_scores = self._evaluate(points[len(costs) :])
        return np.concatenate([costs, more_costs]), np.concatenate([scores, more_scores])

    def _check_stop(self) -> None:
        tracker, seconds = self.tracker, perf_counter() - self._started
        if self.progress and seconds >= self._next_progress:
            self._next_progress = seconds + _PROGRESS_SECONDS
            self.progress(self.share)
        idle = tracker.evaluations - tracker.improved_at
        best = tracker.best
        feasible_cost = math.nan if best.violation else best.cost
        if reason := self.rules.reason(tracker.evaluations, seconds, feasible_cost, idle):
            raise Stopped(reason)

    def _batch(self, points: Points, costs: Floats) -> EvaluatedBatch:
        best, cost, _ = self.tracker.best
        assert best is not None
        evaluated = list(self.space.arguments(points[: len(costs)]))
        best = self.space.arguments(best)[0]
        return EvaluatedBatch(evaluated, costs.copy(), best, cost, self.tracker.evaluations)


class Attempt:
    """One start or restart of a method: an evaluated origin, and a portion of the budget left."""

    def __init__(self, run: SearchRun, origin: Points | None = None, portion: float = 1.0) -> None:
        self.run = run
        self.origin = run.new_point() if origin is None else origin
        run.tracker.set_status(math.nan)
        self.origin_score: float = run.evaluate(self.origin).item()
        self._evaluations, self._cache_hits = run.tracker.evaluations, run.cache_hits
        self._first_share = run.share
        self._length = max(portion * (1 - self._first_share), 1e-12)
        steps = run.rules.steps
        self.budget = math.inf if steps is None else max(portion * (steps - self._evaluations), 1)

    @property
    def share(self) -> float:
        """How much of the attempt's budget is spent, from 0 to 1. Cache hits count too."""
        run = self.run
        proposed = run.tracker.evaluations - self._evaluations + run.cache_hits - self._cache_hits
        if run.rules.seconds is None:
            return proposed / self.budget
        return max(proposed / self.budget, (run.share - self._first_share) / self._length)

    @property
    def is_stalled(self) -> bool:
        """Whether most of its proposals are cache hits."""
        evaluated = self.run.tracker.evaluations - self._evaluations
        return self.run.cache_hits - self._cache_hits > 20 + 3 * evaluated
