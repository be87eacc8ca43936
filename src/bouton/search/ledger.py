"""The books of a search: how many evaluations, the best of them, and the history."""

import math
from typing import Any

import numpy as np

from bouton.core.arrays import Floats
from bouton.search.kernels.scores import HISTORY, TALLY, record
from bouton.search.spaces import Points

_HISTORY_ROWS = 2**17


class Ledger:
    def __init__(self) -> None:
        self._tallies = np.array([(0, 0, 1, *[math.nan] * 5)], TALLY)
        # The tally's last three fields. Set by name, they would take a sixth of annealing's time.
        self._gauges: Any = self._tallies.view(np.float64)[-3:].data
        self._history = np.empty(_HISTORY_ROWS, HISTORY)
        self.evaluations = 0
        self.improved_at = 0
        self.best_score = math.inf
        self.leader: tuple[Points | None, float, float] = None, math.nan, math.nan
        """The best point, its cost and its violation, as one value that Ctrl-C cannot part."""

    def enter(self, points: Points, costs: Floats, violations: Floats) -> Floats:
        """Write down the outcomes of the first `len(costs)` points, and return their scores."""
        scores = np.empty(len(costs))
        index = record(costs, violations, scores, self._tallies, self._history)
        if index >= 0:
            violation = violations.item(index) if len(violations) else 0.0
            self.leader = points[index : index + 1].copy(), costs.item(index), violation
            self.best_score, self.improved_at = scores.item(index), self.evaluations + index + 1
        self.evaluations += len(costs)
        return scores

    def note(
        self, current: float, temperature: float = math.nan, acceptance: float = math.nan
    ) -> None:
        """Where the method stands. The history shows it beside the evaluations that follow."""
        gauges = self._gauges
        gauges[0], gauges[1], gauges[2] = current, temperature, acceptance

    def history(self) -> np.recarray[Any, Any]:
        count, rows, stride = self._tallies.item()[:3]
        latest_is_extra = count > 0 and (count - 1) % stride != 0
        return self._history[: rows + latest_is_extra].copy().view(np.recarray)
