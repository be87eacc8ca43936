"""Why a model answers as it does: which columns it leans on, and how the answer moves with them."""

from dataclasses import replace

import numpy as np

from bouton.columns.column import Cells, Column
from bouton.columns.describing import cell_text
from bouton.columns.encoding import Encoding
from bouton.models.ensemble import Ensemble
from bouton.models.fitting import Fitted, Lesson
from bouton.models.records import Effect
from bouton.models.target import Reals, Target

# Weights times rows for all the shuffles: a few hundredths of the training's cost on most tables.
_BUDGET = 2 * 10**10
_LEADING, _GRID, _BACKGROUND = 4, 9, 48


def column_importance(
    encoding: Encoding, lesson: Lesson, fitted: Fitted, rng: np.random.Generator
) -> dict[str, float]:
    """How much the error of held-out rows rises when one column is shuffled, as a share of the
    sum of those rises. The most important column comes first.
    """
    ensemble, count = fitted.ensemble, len(encoding.columns)
    slots: list[list[int]] = [[] for _ in range(count)]
    for slot, step in enumerate(encoding.steps):
        slots[step.column].append(slot)
    size = ensemble.networks[0].architecture.cells
    most_rows = max(8, min(500, _BUDGET // (size * count * len(fitted.judged))))
    rises = np.zeros(count)
    for network, judged in zip(ensemble.networks, fitted.judged, strict=False):
        if len(judged) < 2:
            continue
        rows = rng.permutation(judged)[:most_rows]
        inputs, truth, weights = lesson.inputs[rows], lesson.truth[rows], lesson.weights[rows]
        intact = ensemble.readout.error(network.answer(inputs, sums=True), truth, weights)
        for column, own in enumerate(slots):
            kept = inputs[:, own]
            inputs[:, own] = np.roll(kept, 1, axis=0)
            error = ensemble.readout.error(network.answer(inputs, sums=True), truth, weights)
            rises[column] += error - intact
            inputs[:, own] = kept
    shares = np.maximum(rises, 0) / (np.maximum(rises, 0).sum() or 1)
    return {encoding.columns[n].name: float(shares[n]) for n in np.argsort(-rises, kind="stable")}


def leading_effects(
    encoding: Encoding,
    sample: Cells,
    target: Target,
    ensemble: Ensemble,
    importance: dict[str, float],
) -> list[Effect]:
    """For the most important columns: the mean estimate when all rows are given each value."""
    places = {column.name: place for place, column in enumerate(encoding.columns)}
    effects = []
    for name in [name for name, share in importance.items() if share >= 0.01][:_LEADING]:
        column, background = encoding.columns[places[name]], sample[:, :_BACKGROUND]
        if len(grid := _typical_cells(column, sample[places[name]])) < 2:
            continue
        cells = np.tile(background, len(grid))
        cells[places[name]] = np.repeat(grid, background.shape[1])
        estimates = ensemble.readout.estimates(ensemble.mean_sums(encoding.inputs(cells)))
        means = estimates.reshape(len(grid), background.shape[1], -1).mean(axis=1)
        output = _output_to_show(target, means, ensemble.readout.spread)
        of = target.classes[0][output] if target.task == "classification" else target.names[output]
        labels, positions = [cell_text(column, cell) for cell in grid], grid.tolist()
        effect = Effect(name, str(of), labels, positions, means[:, output].tolist())
        effects.append(effect if column.kind == "number" else replace(effect, positions=None))
    return effects


def _typical_cells(column: Column, cells: Reals) -> Reals:
    if column.kind == "category":
        return np.arange(min(len(column.levels), _GRID), dtype=float)
    known = cells[~np.isnan(cells)]
    if len(distinct := np.unique(known)) <= _GRID:
        return distinct
    grid = np.unique(np.quantile(known, np.linspace(0.02, 0.98, _GRID), method="nearest"))
    return grid if len(grid) > 1 else distinct[[0, -1]]


def _output_to_show(target: Target, means: Reals, spread: Reals) -> int:
    """The positive one of two classes, or else the output that moves most."""
    return 1 if target.positive is not None else int(np.argmax(np.ptp(means, axis=0) / spread))
