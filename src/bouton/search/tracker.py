"""Track a search: the count of evaluations, the incumbent (the best so far) and the history."""

import math
from typing import Any, NamedTuple

import numpy as np

from bouton.core.arrays import Floats
from bouton.search.kernels.tracking import HISTORY, TOTALS, record
from bouton.search.spaces import Points

_HISTORY_ROWS = 2**17


class Incumbent(NamedTuple):
    """One value, so that Ctrl-C cannot leave it half updated."""

    point: Points | None = None
    cost: float = math.nan
    violation: float = math.nan


class Tracker:
    def __init__(self) -> None:
        self._totals = np.array([(0, 0, 1, *[math.nan] * 5)], TOTALS)
        # The last three fields. Set by name, they would take a sixth of annealing's time.
        self._status: Any = self._totals.view(np.float64)[-3:].data
        self._history = np.empty(_HISTORY_ROWS, HISTORY)
        self.evaluations = self.improved_at = 0
        self.best, self.best_score = Incumbent(), math.inf

    def add(self, points: Points, costs: Floats, violations: Floats) -> Floats:
        """Record the results of the first `len(costs)` points, and return their scores."""
        scores = np.empty(len(costs))
        index = record(costs, violations, scores, self._totals, self._history)
        if index >= 0:
            violation = violations.item(index) if len(violations) else 0.0
            self.best = Incumbent(points[index : index + 1].copy(), costs.item(index), violation)
            self.best_score, self.improved_at = scores.item(index), self.evaluations + index + 1
        self.evaluations += len(costs)
        return scores

    def set_status(
        self, current: float, temperature: float = math.nan, acceptance: float = math.nan
    ) -> None:
        """The method's own columns of the history, for the evaluations that follow."""
        status = self._status
        status[0], status[1], status[2] = current, temperature, acceptance

    def history(self) -> np.recarray[Any, Any]:
        count, rows, stride = self._totals.item()[:3]
        latest_is_extra = count > 0 and (count - 1) % stride != 0
        return self._history[: rows + latest_is_extra].copy().view(np.recarray)
