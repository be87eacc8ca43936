"""Partial dependence (Friedman, 2001) of the prediction on the most important columns."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.json_record import JsonRecord
from bouton.ensemble.ensemble import Ensemble
from bouton.objectives.target import Target
from bouton.preprocessing.encoders.numbers import NumberEncoder
from bouton.preprocessing.encoding import Encoding

_COLUMNS, _GRID, _BACKGROUND = 4, 9, 48
_LEAST_IMPORTANCE = 0.01


@dataclass(frozen=True)
class Effect(JsonRecord):
    """Partial dependence: the mean prediction when one column is set to each of some values."""

    column: str
    of: str
    """The numeric target, or the class or label whose probability is shown."""
    values: list[str]
    positions: list[float] | None
    """For a column of numbers, the values as numbers."""
    estimates: list[float]


def partial_dependence(
    encoding: Encoding,
    sample: Floats,
    target: Target,
    ensemble: Ensemble,
    importance: dict[str, float],
) -> Iterator[Effect]:
    """`sample` is the cells of some rows, in a random order."""
    index_of = {column.name: index for index, column in enumerate(encoding.columns)}
    leading = [index_of[name] for name, share in importance.items() if share >= _LEAST_IMPORTANCE]
    for index in leading[:_COLUMNS]:
        column, background = encoding.columns[index], sample[:, :_BACKGROUND]
        if len(grid := column.grid(sample[index], _GRID)) < 2:
            continue
        cells = np.tile(background, len(grid))
        encoding.assign(cells, index, np.repeat(grid, background.shape[1]))
        predicted = ensemble.predict(encoding.inputs(cells))
        means = predicted.reshape(len(grid), background.shape[1], -1).mean(axis=1)
        most_moved = int(np.argmax(np.ptp(means, axis=0) / ensemble.head.unit))
        output = most_moved if target.positive is None else target.positive_index
        yield Effect(
            column.name,
            str(target.output_names[output]),
            [column.format(cell) for cell in grid],
            grid.tolist() if isinstance(column, NumberEncoder) else None,
            means[:, output].tolist(),
        )
