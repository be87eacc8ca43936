"""The background of an explanation: the usual rows that a row is compared with."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.errors import InputError
from bouton.core.notices import notify
from bouton.evaluation.shapley import MixableRows
from bouton.model.base import BaseModel
from bouton.preprocessing.steps import Step
from bouton.preprocessing.table import table_preprocessor

_SYNTHETIC_ROWS, _MOST_ROWS = 16, 256
_ROUNDS, _MOVES = 60, 32
# The mean is near enough within this share of the predictions' deviation.
_NEAR = 0.005
# By the last round, a quantile's level moves this far in a step.
_FARTHEST_MOVE = 0.2


def given_background(model: BaseModel, data: Any, options: Mapping[str, Any]) -> MixableRows:
    """Of too many rows, a sample that is stratified by their predictions."""
    _, inputs, cells = model.intake.transform(data, options, model.target.names)
    if cells is None or not (count := len(inputs)):
        raise InputError("The background has no rows. Give some, or leave it out.")
    rows = MixableRows(inputs[:], cells)
    if count <= _MOST_ROWS:
        return rows
    notify("The background is a sample of {most} of its {rows:#row}.", most=_MOST_ROWS, rows=count)
    predicted = model.outputs(*rows)
    order = np.lexsort((predicted.max(axis=1), predicted.argmax(axis=1)))
    return rows.take(order[(_strata(_MOST_ROWS) * count).astype(int)])


def synthetic_background(model: BaseModel) -> MixableRows:
    """A Latin hypercube of the columns' quantiles, whose mean prediction is that of training.

    Independent columns make odd rows, whose mean can be far off. So a local search has pairs of
    rows trade cells, which keeps each column's distribution, and nudges them where that fails.
    """
    rng, synthesis = np.random.default_rng(0), _Synthesis(model)
    levels = rng.permuted(np.tile(_strata(_SYNTHETIC_ROWS), (synthesis.columns, 1)), axis=1)
    if not model.summary.held_out.rows:  # The mean is unknown, or the model has changed since.
        return synthesis.rows(levels)
    wanted = model.summary.usual_prediction()
    predicted = model.outputs(*synthesis.rows(levels))
    scale = np.where(predicted.std(axis=0) > 0, predicted.std(axis=0), np.inf)
    for reach in _FARTHEST_MOVE * np.linspace(0, 1, _ROUNDS) ** 2:
        gap = (predicted.mean(axis=0) - wanted) / scale
        if np.abs(gap).max() < _NEAR:
            break
        pairs = rng.random((_MOVES, _SYNTHETIC_ROWS)).argsort(axis=1)[:, :2]
        old = levels[:, pairs]
        moves = rng.random((len(levels), _MOVES, 1)) < rng.random((_MOVES, 1))
        new = np.where(moves, old[..., ::-1] + rng.uniform(-reach, reach, old.shape), old)
        new = np.clip(new, *_strata(_SYNTHETIC_ROWS)[[0, -1]])
        tried = model.outputs(*synthesis.rows(new.reshape(len(new), -1))).reshape(_MOVES, 2, -1)
        gaps = gap + (tried - predicted[pairs]).sum(axis=1) / _SYNTHETIC_ROWS / scale
        best = np.vecdot(gaps, gaps).argmin()
        if gaps[best] @ gaps[best] < gap @ gap:
            levels[:, pairs[best]], predicted[pairs[best]] = new[:, best], tried[best]
    return synthesis.rows(levels)


def _strata(count: int) -> Floats:
    return (np.arange(count) + 0.5) / count


class _Synthesis:
    """Makes rows from a quantile's level for each cell. The model holds no more than that."""

    def __init__(self, model: BaseModel) -> None:
        self._encoding = encoding = table_preprocessor(model.intake).encoding
        self._marginals = {marginal.column: marginal for marginal in model.marginals}
        self.columns = len(encoding.columns)
        self._steps = [list[Step]() for _ in encoding.columns]
        for step in encoding.steps:
            self._steps[step.column].append(step)

    def rows(self, levels: Floats) -> MixableRows:
        cells = np.array([self._cells(*column) for column in enumerate(levels)])
        for index in self._encoding.projected:
            text = self._encoding.columns[index]
            cells[index] = np.nan  # A centroid is no label's text.
            cells = np.vstack([cells, text.component_quantiles(levels[index])])
        return MixableRows(self._encoding.inputs(cells), cells)

    def _cells(self, column: int, levels: Floats) -> Floats:
        encoder, steps = self._encoding.columns[column], self._steps[column]
        known = 1 - sum(step.center for step in steps if step.kind == "missing")
        cells, is_known = np.full(len(levels), np.nan), levels < known
        if column in self._marginals and not encoder.levels:
            cells[is_known] = self._marginals[column].quantiles(levels[is_known] / known)
        else:
            cells[is_known] = encoder.quantiles(steps, levels[is_known] / known)
        return cells
