"""What the population methods share: the size, the first members and when to restart."""

import math

import numpy as np

from bouton.core.arrays import Floats
from bouton.search.run import Attempt, SearchRun
from bouton.search.spaces import Points

_TOLERANCE = 1e-12
_TOLERANCE_BEHIND_BEST = 0.02


def population_size(run: SearchRun, default: int) -> int:
    """The default size, or less where the budget would leave too few generations."""
    return int(min(max(math.sqrt(run.rules.steps or math.inf), 6), default))


def first_population(attempt: Attempt, size: int) -> tuple[Points, Floats]:
    """The attempt's origin and random points, with their scores."""
    run = attempt.run
    others = run.space.sample(size - 1, run.generator)
    scores = np.concatenate([[attempt.origin_score], run.evaluate(others)])
    return np.concatenate([attempt.origin, others]), scores


class RestartCriterion:
    """Detects convergence or stagnation, where a restart promises more than further generations."""

    def __init__(self, attempt: Attempt, window: int = 20, patience: float = 150) -> None:
        self._attempt, self._window, self._patience = attempt, window, patience
        self._generations = self._improved_at = 0
        self._record = self._lowest = math.inf
        self._highest = -math.inf

    def is_met(self, best: float, typical: float) -> bool:
        """Takes two scores of each generation. It has converged when they stay close together."""
        self._generations += 1
        self._lowest, self._highest = min(self._lowest, best), max(self._highest, typical)
        if typical < self._record:
            self._record, self._improved_at = typical, self._generations
        if self._attempt.is_stalled or self._generations - self._improved_at > self._patience:
            return True
        if self._generations % self._window:
            return False
        lowest, spread = self._lowest, self._highest - self._lowest
        self._lowest, self._highest = math.inf, -math.inf
        # It is no use refining a local optimum that is worse than the best point so far.
        behind = lowest - self._attempt.run.tracker.best_score
        return not spread > max(_TOLERANCE * abs(lowest), _TOLERANCE_BEHIND_BEST * behind)
