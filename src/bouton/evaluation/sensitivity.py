"""Which columns matter: how far the predictions move when one column takes other rows' values."""

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.ensemble.ensemble import Ensemble
from bouton.objectives.head import Predictions
from bouton.objectives.metrics import one_hot
from bouton.preprocessing.encoding import Encoding

_ROWS, _MOST_COLUMNS, _SCREENING_ROWS, _BINS = 64, 64, 2000, 8


def columns_that_matter(
    encoding: Encoding, ensemble: Ensemble, cells: Floats, out_of_fold: Predictions
) -> list[int]:
    """The strongest first. `cells` are those of the rows in `out_of_fold`, in any order."""
    y, predicted, *_ = out_of_fold.per_exposure(ensemble.head.objective)
    spread, rng = ensemble.head.unit, np.random.default_rng(0)
    rows = rng.permutation(len(y))[:_SCREENING_ROWS]
    columns = _candidates(cells[: len(encoding.columns), rows], predicted[rows] / spread)
    columns = np.union1d(columns, encoding.projected) if encoding.projected else columns
    background = cells[:, np.resize(rows, _ROWS)]
    changed = np.repeat(background[:, None], len(columns) + 1, axis=1)
    for number, column in enumerate(columns, 1):
        own = encoding.cells_of[column]
        changed[own, number] = np.roll(background[own], 1, axis=1)
        # Both ends are tried, since a column that is seldom set may count for much where it is.
        changed[column, number, :2] = np.fmin.reduce(cells[column]), np.fmax.reduce(cells[column])
    answers = ensemble.predict(encoding.inputs(changed.reshape(len(cells), -1))) / spread
    answers = answers.reshape(len(columns) + 1, _ROWS, -1)
    moves = ((answers[1:] - answers[0]) ** 2).mean(axis=1).sum(axis=1)
    # A shuffle doubles a column's variance: this is 1% of the predictions', or 25% of the error's.
    variance = (predicted / spread).var(axis=0).sum()
    error = np.nanmean(((one_hot(y, len(spread)) - predicted) / spread) ** 2, axis=0).sum()
    least = min(0.02 * variance, error / 2)
    return [int(columns[n]) for n in np.argsort(-moves, kind="stable") if moves[n] > least]


def _candidates(cells: Floats, predicted: Floats) -> Ints:
    """Of a wide table, the columns whose quantile bins explain most of the predictions."""
    if len(cells) <= _MOST_COLUMNS:
        return np.arange(len(cells))
    centred = predicted - predicted.mean(axis=0)
    leading = centred[:, np.argsort(-centred.var(axis=0))[:_BINS]].T

    def explained(column: Floats) -> float:
        bins = np.searchsorted(np.sort(column), column) * _BINS // len(column)
        sums = np.array([np.bincount(bins, own) for own in leading])
        return float((sums**2 / np.maximum(np.bincount(bins), 1)).sum())

    return np.argsort([-explained(column) for column in cells], kind="stable")[:_MOST_COLUMNS]
