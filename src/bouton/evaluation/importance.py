"""Why a model answers as it does: which columns it leans on, and how the answer moves with them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bouton.core.arrays import Floats, Floats32
from bouton.ensemble.cross_validation import Dataset, Fitted
from bouton.ensemble.ensemble import Ensemble
from bouton.evaluation.records import Effect
from bouton.network.network import Network
from bouton.objectives.target import Target
from bouton.preprocessing.encoders.base import Column
from bouton.preprocessing.encoders.describing import cell_text
from bouton.preprocessing.encoding import Encoding

# Weights times rows for all the shuffles: a few hundredths of the training's cost on most tables.
_BUDGET = 2 * 10**10
_LEADING, _GRID, _BACKGROUND = 4, 9, 48


def column_importance(
    encoding: Encoding, dataset: Dataset, fitted: Fitted, rng: np.random.Generator
) -> dict[str, float]:
    """How much the error of held-out rows rises when one column is shuffled, as a share of the
    sum of those rises. The most important column comes first.
    """
    readout, most_rows = fitted.ensemble.readout, affordable_rows(encoding, fitted, 500)
    rises = np.zeros(len(encoding.columns))
    for network, split in zip(fitted.ensemble.networks, fitted.splits, strict=False):
        if len(split.judged) < 2:
            continue
        rows = rng.permutation(split.judged)[:most_rows]
        inputs, truth, weights = dataset.inputs[rows], dataset.truth[rows], dataset.weights[rows]
        intact = readout.error(network.forward(inputs, logits=True), truth, weights)
        shuffled = shuffled_sums(network, encoding, inputs)
        rises += [readout.error(sums, truth, weights) - intact for sums in shuffled]
    shares = np.maximum(rises, 0) / (np.maximum(rises, 0).sum() or 1)
    return {encoding.columns[n].name: float(shares[n]) for n in np.argsort(-rises, kind="stable")}


def affordable_rows(encoding: Encoding, fitted: Fitted, wanted: int) -> int:
    """How many rows each fold's network may answer once for every column."""
    size = fitted.ensemble.networks[0].architecture.buffer_size
    return max(8, min(wanted, _BUDGET // (size * len(encoding.columns) * len(fitted.splits))))


def shuffled_sums(network: Network, encoding: Encoding, inputs: Floats32) -> Iterator[Floats32]:
    """For rows in a random order: the sums as each column in turn takes its neighbour's cells."""
    sources, moved, mixed = encoding.sources, np.roll(inputs, 1, axis=0), inputs.copy()
    for column in range(len(encoding.columns)):
        own = np.flatnonzero(sources == column)
        mixed[:, own] = moved[:, own]
        yield network.forward(mixed, logits=True)
        mixed[:, own] = inputs[:, own]


def leading_effects(
    encoding: Encoding,
    sample: Floats,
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


def _typical_cells(column: Column, cells: Floats) -> Floats:
    if column.kind == "category":
        return np.arange(min(len(column.levels), _GRID), dtype=float)
    known = cells[~np.isnan(cells)]
    if len(distinct := np.unique(known)) <= _GRID:
        return distinct
    grid = np.unique(np.quantile(known, np.linspace(0.02, 0.98, _GRID), method="nearest"))
    return grid if len(grid) > 1 else distinct[[0, -1]]


def _output_to_show(target: Target, means: Floats, spread: Floats) -> int:
    """The positive one of two classes, or else the output that moves most."""
    return 1 if target.positive is not None else int(np.argmax(np.ptp(means, axis=0) / spread))
