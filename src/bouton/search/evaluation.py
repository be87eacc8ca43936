"""Evaluate the user's function and constraints: serially, in parallel, or vectorised."""

import math
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.cluster import broadcast
from bouton.core.errors import InputError, counted
from bouton.search.spaces import Points, Space

Function: TypeAlias = Callable[[Any], Any]


def checked_constraints(given: Any) -> list[Function]:
    """From an option that takes one constraint or several."""
    is_many = isinstance(given, Iterable) and not isinstance(given, dict)
    constraints = list(given) if is_many else [given]
    for constraint in constraints:
        if not callable(constraint):
            raise InputError(
                f"The constraint {constraint!r} is not a function. Give a function of the point "
                "that returns True, or a number that is at most 0, where the point is feasible."
            )
    return constraints


def total_violation(constraints: Sequence[Function], argument: Any) -> float:
    return sum(float(_violations(constraint(argument)).sum()) for constraint in constraints)


@dataclass(frozen=True)
class CostFunction:
    function: Function
    constraints: Sequence[Function]

    def evaluate(self, argument: Any) -> tuple[float, float]:
        """The cost and the violation. Constraints go first, as a function may change its input."""
        violation = total_violation(self.constraints, argument)
        return _scalar(self.function(argument)), violation

    def evaluate_in_worker(self, argument: Any) -> tuple[float, float] | Exception:
        """Returns any error. If it raised, joblib would drop the other workers' results."""
        try:
            return self.evaluate(argument)
        except Exception as error:
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
            return error


@dataclass(frozen=True)
class Evaluator:
    """`serial` and `parallel` append to lists, so that an exception loses no result.

    Both return early at the deadline, or once a feasible point reaches `stop_cost`.
    """

    cost: CostFunction
    space: Space
    workers: int
    deadline: float
    stop_cost: float

    def serial(self, points: Points, costs: list[float], violations: list[float]) -> None:
        function, constrained = self.cost.function, bool(self.cost.constraints)
        deadline, stop_cost, violation = self.deadline, self.stop_cost, 0.0
        arguments = self.space.arguments(points)
        for row in range(len(points)):  # An array's own iterator ends slowly, on an exception.
            if constrained:
                cost, violation = self.cost.evaluate(arguments[row])
                violations.append(violation)
            elif not isinstance(cost := function(arguments[row]), float):
                cost = _scalar(cost)
            costs.append(cost)
            if (cost <= stop_cost and not violation) or perf_counter() >= deadline:
                return

    def parallel(self, points: Points, costs: list[float], violations: list[float]) -> None:
        from joblib import Parallel, delayed

        errors: list[Exception] = []
        satisfied, shared = False, broadcast(self.cost)

        def tasks() -> Iterator[Any]:
            for argument in self.space.arguments(points):
                yield delayed(partial(CostFunction.evaluate_in_worker, argument=argument))(shared)
                if errors or satisfied or perf_counter() >= self.deadline:
                    return

        pool = Parallel(self.workers, return_as="generator", batch_size=1, pre_dispatch="n_jobs")
        for result in pool(tasks()):
            if isinstance(result, Exception):
                errors.append(result)
                result = math.nan, 0.0
            violations.append(result[1])
            costs.append(result[0])
            satisfied |= result[0] <= self.stop_cost and not result[1]
        if errors:
            raise errors[0]

    def vectorized(self, points: Points) -> tuple[Floats, Floats]:
        """The costs, and the violations, which are empty without constraints."""
        batch, count, violations = self.space.batch(points), len(points), np.empty(0)
        if self.cost.constraints:
            parts = (_violations(constraint(batch)) for constraint in self.cost.constraints)
            violations = np.sum([_rows("constraint", p, count).sum(axis=1) for p in parts], axis=0)
        costs = _floats("function", self.cost.function(batch))
        if costs.shape != (count,):
            costs = _rows("function", costs, count, max_width=1).ravel()
        return costs, violations


def _floats(source: str, value: Any) -> Floats:
    if value is not None and not isinstance(value, str) and not np.iscomplexobj(value):
        try:
            return np.array(value, dtype=np.float64)
        except (TypeError, ValueError):
            pass
    raise InputError(f"The {source} returned {value!r}. It must return a real number.")


def _scalar(value: Any) -> float:
    if (cost := _floats("function", value)).size != 1:
        raise InputError(
            f"The function returned {cost.size} numbers for one point. It must return one: "
            "add them up, or pass vectorized=True if it takes many points at once."
        )
    return float(cost.item())


def _violations(value: Any) -> Floats:
    """A constraint holds where it is True, or a number that is at most 0."""
    numbers = _floats("constraint", value)
    if np.asarray(value).dtype == bool:
        return 1.0 - numbers
    if isinstance(value, list | tuple) or (numbers.ndim and np.asarray(value).dtype == object):
        # Beside a number, NumPy would make 1 of True.
        return np.array([_violations(part) for part in value]).reshape(numbers.shape)
    return np.where(np.isnan(numbers), np.inf, np.maximum(numbers, 0.0))


def _rows(source: str, values: Floats, count: int, max_width: float = math.inf) -> Floats:
    if values.shape[:1] != (count,) or values.size > count * max_width:
        raise InputError(
            f"The vectorized {source} returned the shape {values.shape} for "
            f"{counted(count, 'point')}. It must return a number for each point."
        )
    return values.reshape(count, -1)
