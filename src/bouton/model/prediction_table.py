"""The table that `bouton predict` writes: the input as it came, then columns of answers."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from bouton.core.arrays import Floats
from bouton.files.table import Table
from bouton.objectives.head import OutputHead
from bouton.objectives.target import Target


def with_answers(table: Table, answers: Iterable[pl.Series], typed: bool = False) -> pl.DataFrame:
    """An answer whose name is taken gets `_new`, so that the input's columns stay as they are."""
    given = table.as_given(typed)
    taken, added = set(given.columns), []
    for column in answers:
        name = column.name
        while name in taken:
            name += "_new"
        taken.add(name)
        added.append(column.alias(name))
    return given.hstack(added)


def prediction_columns(
    target: Target, classes: Sequence[Any], readout: OutputHead, sums: Floats
) -> Iterator[pl.Series]:
    names, estimates = target.names, readout.estimates(sums)
    decided = target.decide(estimates).reshape(len(estimates), len(names))
    for number, (name, values) in enumerate(zip(names, decided.T, strict=True)):
        if target.task == "regression":
            yield pl.Series(f"predicted_{name}", values)
        else:
            dtype = pl.Series(target.classes[number]).dtype
            yield pl.Series(f"predicted_{name}", values.tolist(), dtype)
    for label, probabilities in zip(classes, estimates.T, strict=False):
        spelled = str(label).lower() if isinstance(label, bool) else label
        yield pl.Series(f"probability_{spelled}", probabilities.astype(np.float32))
    if (undecided := readout.undecided(sums)) is not None:
        yield pl.Series("undecided", undecided)


def range_columns(target: Target, low: Floats, high: Floats) -> Iterator[pl.Series]:
    for side, ends in ("low", low), ("high", high):
        for name, values in zip(target.names, ends.T, strict=True):
            yield pl.Series(f"{side}_{name}", values)
