"""Decisions between two classes: what errors cost, and the cut-off that costs least."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from bouton.core.arrays import Bools, Floats
from bouton.core.checks import positive
from bouton.core.errors import InputError
from bouton.objectives.metrics import Scores

AT_CUTOFF = ("accuracy", "balanced_accuracy", "best_guess_accuracy", "cost")
"""The scores that depend on the cut-off."""

# Three decimals, and towards either end two significant digits.
_TAIL = [float(f"{digits}e-{power}") for power in range(4, 7) for digits in range(10, 100)]
GRID = np.unique(np.round([*np.arange(1001) / 1000, *_TAIL, *(1 - np.array(_TAIL))], 6))
"""The cut-offs at which a saved model's scores are exact."""


class Costs(NamedTuple):
    """What one error of each kind costs, in any unit. A right decision costs nothing."""

    miss: float
    false_alarm: float

    @classmethod
    def of(cls, given: Any) -> Self:
        """From a dict, or from text such as "miss=10,false_alarm=1"."""
        named = given._asdict() if isinstance(given, cls) else given
        try:
            if isinstance(given, str):
                pairs = (pair.split("=") for pair in given.split(","))
                named = {name.strip().replace("-", "_"): float(cost) for name, cost in pairs}
        except ValueError:
            named = None
        if not isinstance(named, Mapping) or set(named) != set(cls._fields):
            raise InputError(
                "costs are those of a miss and of a false alarm, such as miss=10,false_alarm=1, "
                f"or in Python a dict with those keys. They cannot be {given!r}."
            )
        return cls(*(positive(f"The cost {name!r}", named[name]) for name in cls._fields))

    def cheapest_cutoff(self, odds_factor: float) -> float:
        """Bayes' rule (Elkan, 2001), where class weights multiplied the odds by this factor.

        No rows choose it, so the cost that held-out rows show at it is not flattered.
        """
        cutoff = 1 / (1 + self.miss / self.false_alarm / odds_factor)
        return float(GRID[1:-1][np.abs(GRID[1:-1] - cutoff).argmin()])

    def mean(self, is_positive: Bools, is_called: Bools | np.bool, weights: Floats) -> float:
        costs = np.where(is_positive, self.miss, self.false_alarm) * (is_positive != is_called)
        return float(np.average(costs, weights=weights))


def with_decisions(scores: Scores, new: Scores) -> Scores:
    """Those that depend on the cut-off come from the `new` scores, or are left out."""
    kept = {name: score for name, score in scores.items() if name not in AT_CUTOFF}
    return {name: kept.get(name, new[name]) for name in new} | kept


def class_weight_factors(prior: Floats, shares: Floats) -> Floats:
    """How much training weighted each class up; 0 for one that it lacked.

    The logits of the `prior` include the class weights, and the classes' `shares` do not.
    """
    return np.asarray(np.divide(np.exp(prior), shares, np.zeros(len(shares)), where=shares > 0))
