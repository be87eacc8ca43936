"""Stopping criteria for searches. They hold no state, so one set can serve many runs."""

import math
from dataclasses import dataclass
from numbers import Real

from bouton.core.checks import positive, whole
from bouton.core.errors import InputError


class Stopped(Exception):
    """Ends a run from any depth of its method."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


@dataclass(frozen=True)
class StopRules:
    """Limits, of which the first that is met ends a run. None is no limit."""

    steps: int | None = None
    seconds: float | None = None
    stop_cost: float | None = None
    """A cost that is good enough."""
    patience: int | None = None
    """How many steps in a row may pass without a better cost."""
    unit: str = "steps"
    """The user's name for `steps`, such as "evaluations" or "iterations"."""

    def __post_init__(self) -> None:
        if self.steps is not None:
            whole(self.unit, self.steps)
        if self.seconds is not None:
            positive("seconds", self.seconds)
        if self.patience is not None:
            whole("patience", self.patience)
        cost: object = self.stop_cost
        if cost is not None and (not isinstance(cost, Real) or math.isnan(cost)):
            raise InputError(f"stop_cost must be a number, not {cost!r}.")

    def reason(self, steps: int, seconds: float, cost: float, idle: int = 0) -> str | None:
        """The name of the option that ends the run, `idle` steps after it found its best cost."""
        if self.stop_cost is not None and cost <= self.stop_cost:
            return "stop_cost"
        if self.steps is not None and steps >= self.steps:
            return self.unit
        if self.patience is not None and idle >= self.patience:
            return "patience"
        if self.seconds is not None and seconds >= self.seconds:
            return "seconds"
        return None

    def room(self, wanted: int, steps: int, idle: int = 0) -> int:
        """How many of `wanted` further steps can be taken without passing a limit on steps."""
        if self.steps is not None:
            wanted = min(wanted, self.steps - steps)
        if self.patience is not None:
            wanted = min(wanted, self.patience - idle)
        return wanted

    def share(self, steps: int, seconds: float) -> float:
        """How much of the budget is spent, from 0 to 1.

        Beside a limit on steps, the clock counts only in its second half. So a seeded run with
        time to spare repeats exactly, and one that is short of time still completes its schedule.
        """
        by_clock = seconds / self.seconds if self.seconds else 0.0
        if self.steps is None:
            return min(by_clock, 1.0)
        return min(max(steps / self.steps, 2 * by_clock - 1), 1.0)
