"""The table that `bouton predict` writes: the input as it came, then columns of predictions."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from bouton.core.arrays import Floats
from bouton.files.table import Table
from bouton.objectives.head import OutputHead, exposed
from bouton.objectives.target import Target, label_text


def with_predictions(
    table: Table, columns: Iterable[pl.Series], typed: bool = False
) -> pl.DataFrame:
    """A column whose name is taken gets `_new`, so that the input's columns stay as they are."""
    given = table.as_given(typed)
    taken, added = set(given.columns), []
    for column in columns:
        name = column.name
        while name in taken:
            name += "_new"
        taken.add(name)
        added.append(column.alias(name))
    return given.hstack(added)


def prediction_columns(
    target: Target, head: OutputHead, logits: Floats, exposure: Floats | None
) -> Iterator[pl.Series]:
    names = [f"predicted_{name}" for name in target.names]
    predicted = exposed(head.predict(logits), exposure)
    decoded = target.decode(predicted).reshape(len(predicted), len(names)).T
    if target.objective.numeric:
        yield from map(pl.Series, names, decoded)
        return
    for name, labels, classes in zip(names, decoded, target.classes, strict=True):
        yield pl.Series(name, labels.tolist(), pl.Series(classes).dtype)
    for label, probabilities in zip(target.output_names, predicted.T, strict=True):
        yield pl.Series(f"probability_{label_text(label)}", probabilities.astype(np.float32))
    if (undecided := head.undecided(logits)) is not None:
        yield pl.Series("undecided", undecided)


def interval_columns(target: Target, low: Floats, high: Floats) -> Iterator[pl.Series]:
    for side, ends in ("low", low), ("high", high):
        for name, values in zip(target.names, ends.T, strict=True):
            yield pl.Series(f"{side}_{name}", values)
