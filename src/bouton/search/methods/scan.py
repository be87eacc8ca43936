"""Move the best point along one gene at a time, across the whole range and close by.

Where variables act on their own, that finds valleys which no move of all at once would hit.
"""

import math

import numpy as np

from bouton.search.run import Run

_MOST_POINTS = 80
_SWEEP_PORTION = 0.05
_SMALL_GAIN = 0.02


def scan_improves(run: Run) -> bool:
    """Sweep over the genes until a sweep adds little, and tell whether any of them gained."""
    ledger, width = run.ledger, run.space.width
    count = 1 + int(min(_SWEEP_PORTION * (run.rules.steps or math.inf) / width, _MOST_POINTS))
    first_score = ledger.best_score
    while True:
        score = ledger.best_score
        for column in run.generator.permutation(width):
            _scan_gene(run, column, count)
        if not score - ledger.best_score > _SMALL_GAIN * (first_score - ledger.best_score):
            return ledger.best_score < first_score


def _scan_gene(run: Run, column: int, count: int) -> None:
    best, generator = run.ledger.leader[0], run.generator
    assert best is not None
    across = (np.arange(count) + generator.random()) / count
    close = generator.normal(best[0, column], 2 / count, count // 2)
    points = best.repeat(len(across) + len(close), axis=0)
    points[:, column] = np.clip(np.append(across, close), 0, 1)
    run.ledger.note(run.ledger.best_score)
    run.evaluate(points)
