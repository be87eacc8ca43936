"""Sample weights and class weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.errors import InputError
from bouton.core.masks import with_nan_for_masked
from bouton.files.table import Table
from bouton.objectives.target import Target


def sample_weights(table: Table, given: Any) -> Floats:
    rows = table.frame.height
    try:
        weights = np.ones(rows) if given is None else np.asarray(with_nan_for_masked(given), float)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must be numbers: {error}.") from error
    if weights.shape != (rows,):
        raise InputError(f"sample_weight needs the shape ({rows},), not {weights.shape}.")
    if (wrong := ~((weights >= 0) & np.isfinite(weights))).any():
        row = int(wrong.argmax())
        raise InputError(
            f"The weight of {table.row_name(row)} is {weights[row]}. It must be 0 or more."
        )
    if rows and not weights.any():
        raise InputError("All sample weights are zero, which leaves nothing to learn from.")
    return weights


def class_weights(
    target: Target, y: Floats, weights: Floats, asked: str | Mapping[Any, float] | None
) -> Floats | float:
    """What each row's weight is multiplied by, for its class."""
    if asked is None:
        return 1.0
    if not target.objective.exclusive:
        raise InputError(f"class_weight is for classification, and the task is {target.task}.")
    classes = y.astype(np.intp)
    if asked == "balanced":
        totals = np.bincount(classes, weights)[classes]
        return np.asarray(1 / np.where(totals > 0, totals, 1))
    pairs = (
        [pair.rpartition("=")[::2] for pair in asked.split(",")]
        if isinstance(asked, str)
        else asked.items()
    )
    factors = np.ones(target.outputs)
    for label, weight in pairs:
        index = target.index_of(label, "class_weight, unless it is 'balanced',")
        try:
            factors[index] = float(weight)
        except (TypeError, ValueError):
            factors[index] = np.nan
        if not 0 < factors[index] < np.inf:
            raise InputError(f"The weight of class {label!r} must be above 0, not {weight!r}.")
    return factors[classes]
