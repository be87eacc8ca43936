"""Made-up rows for a table's contract: ordinary ones first, then the awkward ones."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bouton.core.arrays import Floats
from bouton.export.clocks import moments
from bouton.preprocessing.encoders.base import Column
from bouton.preprocessing.encoders.learning import DAY
from bouton.preprocessing.steps import Step

_ORDINARY_ROWS = 8


def example_labels(
    column: Column, known: Collection[str], rng: np.random.Generator
) -> NDArray[np.object_]:
    """After the ordinary rows: the commonest, the rarest, another spelling, missing, unseen."""
    levels = [level or "" for level in column.levels]
    ordinary = [levels[index] for index in rng.integers(len(levels), size=_ORDINARY_ROWS)]
    respelled = column.spellings[0] if column.spellings else levels[0]
    new = "a new label"
    while any(new in spelling.lower() for spelling in known):
        new += "!"
    return np.array([*ordinary, levels[0], levels[-1], respelled, "", new], object)


def example_numbers(
    column: Column, steps: Sequence[Step], marks: Collection[float], rng: np.random.Generator
) -> Floats:
    """After the ordinary rows: the lowest, the highest, any declared mark, missing, the middle."""
    # The steps know where most values lie, which in a skewed column is far from halfway.
    landmarks = [x for step in steps if not step.period for x in _landmarks(step)]
    ends = np.unique([column.low, column.high, *landmarks])
    left = rng.integers(max(len(ends) - 1, 1), size=_ORDINARY_ROWS)
    share = rng.random(_ORDINARY_ROWS)
    drawn = ends[left] * (1 - share) + ends[np.minimum(left + 1, len(ends) - 1)] * share
    if unit := next((unit for unit in _units(column) if not (ends % unit).any()), None):
        drawn = np.round(drawn / unit) * unit
    middle = ends[len(ends) // 2]
    return np.array([*drawn, column.low, column.high, next(iter(marks), middle), np.nan, middle])


def _landmarks(step: Step) -> tuple[float, ...]:
    return (step.center,) if step.kind == "scale" else step.knots


def _units(column: Column) -> tuple[float, ...]:
    """What the column's cells may be whole multiples of."""
    return (DAY, 60, 1) if column.kind in ("date", "time") else (1,)


def as_series(column: Column, examples: NDArray[Any]) -> pl.Series:
    """What a caller sends to the graph, as `predict` takes it."""
    if column.kind == "category":
        return pl.Series(examples.tolist(), dtype=pl.String)
    if column.kind == "date":
        return moments(examples, column.zone)
    numbers = pl.Series(examples, nan_to_null=True)
    if column.kind == "time":
        return (numbers * 1e9).round().cast(pl.Int64).cast(pl.Time)
    return numbers.cast(pl.Boolean) if column.kind == "boolean" else numbers
