"""Score evaluations and record them in the history.

The ranking is Deb's (2000): feasible points by cost, then the others by violation. NaN is last.
"""

import math

import numpy as np
from numpy.typing import NDArray

from bouton.compute.jit import inline, kernel
from bouton.core.arrays import Floats

# A score is one number that sorts by that ranking. Those from here up are not usable costs.
UNUSABLE = 1e150

HISTORY = np.dtype(
    [("evaluation", np.int64)]
    + [(name, np.float64) for name in ("cost", "best", "current", "temperature", "acceptance")]
)
TOTALS = np.dtype(
    [(name, np.int64) for name in ("evaluations", "rows", "stride")]
    + [(name, np.float64) for name in ("cost", "violation", "current", "temperature", "acceptance")]
)


@inline
def _score(cost: float, violation: float) -> float:
    if math.isnan(cost):
        return math.inf
    if violation > 0.0:
        return UNUSABLE * 1e51 * min(max(violation, 1e-50), 1e100)
    return min(max(cost, -UNUSABLE), UNUSABLE)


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
    totals: NDArray[np.void],
    history: NDArray[np.void],
) -> int:
    """Fill `scores`, and return the index of a new incumbent, or -1.

    `violations` is empty where there are no constraints. A full history drops every other row.
    """
    total, incumbent = totals[0], -1
    for index in range(len(costs)):
        cost, violation = costs[index], violations[index] if len(violations) else 0.0
        scores[index] = _score(cost, violation)
        if not total["evaluations"] or _beats(cost, violation, total["cost"], total["violation"]):
            total["cost"], total["violation"], incumbent = cost, violation, index
        if total["rows"] == len(history):
            total["rows"], total["stride"] = len(history) // 2, 2 * total["stride"]
            for kept in range(total["rows"]):
                history[kept] = history[2 * kept]
        total["evaluations"] += 1
        # The row after the last kept one always shows the latest evaluation.
        row = history[total["rows"]]
        row["evaluation"], row["cost"] = total["evaluations"], cost
        row["best"] = math.nan if total["violation"] > 0.0 else total["cost"]
        row["current"] = total["current"] if total["current"] < UNUSABLE else math.nan
        row["temperature"], row["acceptance"] = total["temperature"], total["acceptance"]
        if (total["evaluations"] - 1) % total["stride"] == 0:
            total["rows"] += 1
    return incumbent
