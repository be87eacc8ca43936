"""The drift check: where rows have an order in time, shuffled folds flatter the model."""

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.evaluation.evaluation import Evaluation
from bouton.preprocessing.encoding import Encoding

_FEWEST_ROWS, _SEGMENTS = 100, 10


def time_order(encoding: Encoding, cells: Floats, y: Floats) -> Ints | None:
    """The rows from earliest to latest: by a date column, or as they lie if the target drifts."""
    if len(y) < _FEWEST_ROWS:
        return None
    if (column := encoding.time_column(len(y))) is not None:
        return np.argsort(np.nan_to_num(cells[column], nan=-np.inf), kind="stable")
    series = targets = y.reshape(len(y), -1).T
    if y.ndim == 1:
        commonest = np.argsort(-np.bincount(y.astype(np.intp)))[:5]
        series = (y == commonest[:, None]).astype(float)
    if not any(map(_drifts, series)) or any(map(_is_sorted, targets)):
        return None
    labels = (own for column, own in zip(encoding.columns, cells, strict=True) if column.levels)
    # A file that holds one region or one shop after another has no order in time.
    if any(0 < np.count_nonzero(np.diff(own)) < len(np.unique(own)) for own in labels):
        return None
    return np.arange(len(y))


def _drifts(y: Floats) -> bool:
    """Whether segments of the file explain 2% of the variance, and more than chance would."""
    y = y / (np.abs(y).max() or 1)
    between = np.var([segment.mean() for segment in np.array_split(y, _SEGMENTS)])
    # 34 is passed once in ten thousand by a chi-squared with nine degrees of freedom.
    return bool(between > y.var() * max(0.02, 34 / len(y)))


def _is_sorted(y: Floats) -> bool:
    """Whether equal values lie together, or the values only rise or fall, in a few batches."""
    steps = np.diff(y)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(min(rises, falls) <= 2 or rises + falls < min(3 * len(np.unique(y)), len(y) / 10))


def is_much_worse(latest: Evaluation, shuffled: Evaluation) -> bool:
    late, mixed = latest.scores, shuffled.scores
    # A fifth of a small table gives a noisy score, and must show a larger difference.
    noise = 1 / max(latest.rows, 1) ** 0.5
    if "auc" in late and "auc" in mixed and late["auc"] < mixed["auc"] - 0.05 - noise:
        return True
    name, power = ("rmse", 1) if "rmse" in late else ("brier", 0.5)
    if name not in late or name not in mixed:
        return False
    error, usual, baseline = (s[name] ** power for s in (late, mixed, shuffled.baseline))
    margin = 1.2 + 2 * noise + 15 * noise**2  # One network on few rows may be unlucky too.
    # Twice a tiny error is still tiny.
    return bool(error > margin * usual and error - usual > 0.05 * baseline)
