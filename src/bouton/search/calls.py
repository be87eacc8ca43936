"""Call the user's function and constraints: one point at a time, in parallel, or all at once."""

import math
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.cluster import sent
from bouton.core.errors import InputError, counted
from bouton.search.spaces import Points, Space


class Outcomes:
    """Filled as answers arrive, so that an exception loses none of them."""

    __slots__ = ("costs", "violations")

    def __init__(self) -> None:
        self.costs: list[float] | Floats = []
        self.violations: list[float] | Floats = []


@dataclass(frozen=True)
class Problem:
    function: Callable[[Any], Any]
    constraints: Sequence[Callable[[Any], Any]]

    def outcome(self, argument: Any) -> tuple[float, float]:
        """The cost and the violation. Constraints go first, as a function may change its input."""
        violation = sum(float(_excess(rule(argument)).sum()) for rule in self.constraints)
        return _number(self.function(argument)), violation

    def outcome_or_error(self, argument: Any) -> tuple[float, float] | Exception:
        """For a worker. If it raised, joblib would drop the answers of the other workers."""
        try:
            return self.outcome(argument)
        except Exception as error:
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
            return error


@dataclass(frozen=True)
class Caller:
    """Each way of calling may end early, at the deadline or at a cost that is good enough."""

    problem: Problem
    space: Space
    workers: int
    deadline: float
    stop_cost: float

    def in_turn(self, points: Points, outcomes: Outcomes) -> None:
        function, constrained = self.problem.function, bool(self.problem.constraints)
        deadline, stop_cost, violation = self.deadline, self.stop_cost, 0.0
        costs: list[float] = []
        violations: list[float] = []
        outcomes.costs, outcomes.violations = costs, violations
        arguments = self.space.arguments(points)
        for row in range(len(points)):  # An array's own iterator ends slowly, on an exception.
            argument = arguments[row]
            if constrained:
                cost, violation = self.problem.outcome(argument)
                violations.append(violation)
            elif not isinstance(cost := function(argument), float):
                cost = _number(cost)
            costs.append(cost)
            if (cost <= stop_cost and not violation) or perf_counter() >= deadline:
                return

    def in_parallel(self, points: Points, outcomes: Outcomes) -> None:
        from joblib import Parallel, delayed

        costs: list[float] = []
        violations: list[float] = []
        outcomes.costs, outcomes.violations = costs, violations
        errors: list[Exception] = []
        satisfied, problem = False, sent(self.problem)

        def tasks() -> Iterator[Any]:
            for argument in self.space.arguments(points):
                yield delayed(partial(Problem.outcome_or_error, argument=argument))(problem)
                if errors or satisfied or perf_counter() >= self.deadline:
                    return

        pool = Parallel(self.workers, return_as="generator", batch_size=1, pre_dispatch="n_jobs")
        for answer in pool(tasks()):
            if isinstance(answer, Exception):
                errors.append(answer)
                answer = math.nan, 0.0
            violations.append(answer[1])
            costs.append(answer[0])
            satisfied |= answer[0] <= self.stop_cost and not answer[1]
        if errors:
            raise errors[0]

    def at_once(self, points: Points, outcomes: Outcomes) -> None:
        batch, count = self.space.batch(points), len(points)
        if self.problem.constraints:
            excesses = (_excess(rule(batch)) for rule in self.problem.constraints)
            rows = [_rows("constraint", excess, count).sum(axis=1) for excess in excesses]
            outcomes.violations = np.sum(rows, axis=0)
        costs = _floats("function", self.problem.function(batch))
        if costs.shape != (count,):
            costs = _rows("function", costs, count, most=1).ravel()
        outcomes.costs = costs


def _floats(source: str, answer: Any) -> Floats:
    if answer is not None and not isinstance(answer, str) and not np.iscomplexobj(answer):
        try:
            return np.array(answer, dtype=np.float64)
        except (TypeError, ValueError):
            pass
    raise InputError(f"The {source} returned {answer!r}. It must return a real number.")


def _number(answer: Any) -> float:
    if (cost := _floats("function", answer)).size != 1:
        raise InputError(
            f"The function returned {cost.size} numbers for one point. It must return one: "
            "add them up, or pass vectorized=True if it takes many points at once."
        )
    return float(cost.item())


def _excess(answer: Any) -> Floats:
    """A constraint holds where it is True, or a number that is at most 0."""
    excess = _floats("constraint", answer)
    if np.asarray(answer).dtype == bool:
        return 1.0 - excess
    return np.where(np.isnan(excess), np.inf, np.maximum(excess, 0.0))


def _rows(source: str, answer: Floats, count: int, most: float = math.inf) -> Floats:
    if answer.shape[:1] != (count,) or answer.size > count * most:
        raise InputError(
            f"The vectorized {source} returned the shape {answer.shape} for "
            f"{counted(count, 'point')}. It must return a number for each point."
        )
    return answer.reshape(count, -1)
