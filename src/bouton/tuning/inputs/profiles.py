"""Ceteris paribus profiles: the prediction as one column varies around the optimum."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bouton.core.arrays import Floats
from bouton.search import Choice, Integer
from bouton.tuning.inputs.domains import Domain
from bouton.tuning.inputs.goal import Goal

_MAX_PROFILES, _POINTS, _MAX_LABELS = 6, 41, 12


@dataclass(frozen=True)
class Profile:
    values: list[Any]
    predictions: list[float]
    lowest: list[float]
    """The lowest of the members' predictions, at each value."""
    highest: list[float]


def profiles_around(best: Floats, goal: Goal, domains: Sequence[Domain]) -> dict[str, Profile]:
    """For the free columns that move the prediction most, in that order."""
    profiles, ranges = {}, {}
    for index, domain in enumerate(domains):
        if not domain.is_free:
            continue
        grid = np.unique(np.append(_grid(domain), best[index]))
        cells = best.repeat(len(grid), axis=1)
        cells[index] = grid
        mean, members, _ = goal.predict(cells)
        ranges[domain.column.name] = np.ptp(mean)  # Before clipping flattens it.
        curves = np.clip(mean, *goal.limits), members.min(axis=0), members.max(axis=0)
        values = [domain.value(cell) for cell in grid.tolist()]
        profiles[domain.column.name] = Profile(values, *(curve.tolist() for curve in curves))
    ranked = sorted(profiles, key=lambda name: -ranges[name])
    return {name: profiles[name] for name in ranked[:_MAX_PROFILES]}


def _grid(domain: Domain) -> Floats:
    if isinstance(variable := domain.variable, Choice):
        return np.array(domain.choices[:_MAX_LABELS])
    values = np.linspace(variable.low, variable.high, _POINTS)
    return domain.cells(values.round() if isinstance(variable, Integer) else values)
