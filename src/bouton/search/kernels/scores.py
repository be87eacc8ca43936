"""Rank outcomes and write them down: feasible by cost, then infeasible by violation, then NaN."""

import math

import numpy as np
from numpy.typing import NDArray

from bouton.compute.jit import inline, kernel
from bouton.core.arrays import Floats

# A score is one number that sorts as outcomes rank. Those from here up are not usable costs.
UNFIT = 1e150

HISTORY = np.dtype(
    [("evaluation", np.int64)]
    + [(name, np.float64) for name in ("cost", "best", "current", "temperature", "acceptance")]
)
TALLY = np.dtype(
    [(name, np.int64) for name in ("evaluations", "rows", "stride")]
    + [(name, np.float64) for name in ("cost", "violation", "current", "temperature", "acceptance")]
)


@inline
def _score(cost: float, violation: float) -> float:
    if math.isnan(cost):
        return math.inf
    if violation > 0.0:
        return UNFIT * 1e51 * min(max(violation, 1e-50), 1e100)
    return min(max(cost, -UNFIT), UNFIT)


@inline
def _beats(cost: float, violation: float, best_cost: float, best_violation: float) -> bool:
    if math.isnan(cost) or math.isnan(best_cost):
        return not math.isnan(cost)
    return violation < best_violation or (violation == best_violation and cost < best_cost)


@kernel
def record(
    costs: Floats,
    violations: Floats,
    scores: Floats,
    tallies: NDArray[np.void],
    history: NDArray[np.void],
) -> int:
    """Fill `scores`, and return the index of a new best outcome, or -1.

    `violations` is empty where there are no constraints. A full history drops every other row.
    """
    tally, leader = tallies[0], -1
    for index in range(len(costs)):
        cost, violation = costs[index], violations[index] if len(violations) else 0.0
        scores[index] = _score(cost, violation)
        if not tally["evaluations"] or _beats(cost, violation, tally["cost"], tally["violation"]):
            tally["cost"], tally["violation"], leader = cost, violation, index
        if tally["rows"] == len(history):
            tally["rows"], tally["stride"] = len(history) // 2, 2 * tally["stride"]
            for kept in range(tally["rows"]):
                history[kept] = history[2 * kept]
        tally["evaluations"] += 1
        # The row after the last kept one always shows the latest evaluation.
        row = history[tally["rows"]]
        row["evaluation"], row["cost"] = tally["evaluations"], cost
        row["best"] = math.nan if tally["violation"] > 0.0 else tally["cost"]
        row["current"] = tally["current"] if tally["current"] < UNFIT else math.nan
        row["temperature"], row["acceptance"] = tally["temperature"], tally["acceptance"]
        if (tally["evaluations"] - 1) % tally["stride"] == 0:
            tally["rows"] += 1
    return leader
