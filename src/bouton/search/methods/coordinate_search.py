"""Coordinate search: sample the best point along one gene at a time, globally and locally.

On a separable function, this finds optima that no move of all genes at once would hit.
"""

import math

import numpy as np

from bouton.search.run import SearchRun

_MAX_POINTS = 80
_SWEEP_PORTION = 0.05
_SMALL_GAIN = 0.02


def coordinate_search(run: SearchRun) -> bool:
    """Sweep over the genes until a sweep adds little, and return whether any improved."""
    tracker, width = run.tracker, run.space.width
    count = 1 + int(min(_SWEEP_PORTION * (run.rules.steps or math.inf) / width, _MAX_POINTS))
    first_score = tracker.best_score
    while True:
        score = tracker.best_score
        for column in run.generator.permutation(width):
            _line_search(run, column, count)
        if not score - tracker.best_score > _SMALL_GAIN * (first_score - tracker.best_score):
            return tracker.best_score < first_score


def _line_search(run: SearchRun, column: int, count: int) -> None:
    best, generator = run.tracker.best.point, run.generator
    assert best is not None
    across = (np.arange(count) + generator.random()) / count
    close = generator.normal(best[0, column], 2 / count, count // 2)
    points = best.repeat(len(across) + len(close), axis=0)
    points[:, column] = np.clip(np.append(across, close), 0, 1)
    run.tracker.set_status(run.tracker.best_score)
    run.evaluate(points)
