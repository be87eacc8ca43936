"""Concept drift: where rows have an order in time, shuffled folds flatter the model."""

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.evaluation.evaluation import Evaluation
from bouton.preprocessing.encoding import Encoding

_FEWEST_ROWS, _SEGMENTS = 100, 10
# Only the commonest classes have enough rows in each segment to show a drift.
_MOST_CLASSES = 5
# Segments must explain this share of the variance, and pass a value that a chi-squared with nine
# degrees of freedom passes once in ten thousand.
_LEAST_EXPLAINED, _CHI_SQUARED = 0.02, 34
# A file may join a few sorted batches. Its target then changes this seldom for each row, at most.
_SORTED_BATCHES, _ROWS_A_CHANGE = 3, 10
# Much worse is this much less AUC, or this many times the error, beyond what noise explains.
_AUC_DROP, _ERROR_RATIO = 0.05, 1.2
# Twice a tiny error is still tiny, so it must also rise by this share of the baseline's.
_LEAST_RISE = 0.05


def time_order(encoding: Encoding, cells: Floats, y: Floats) -> Ints | None:
    """The rows from earliest to latest: by a date column, or as they lie if the target drifts."""
    if len(y) < _FEWEST_ROWS:
        return None
    if (column := encoding.time_column(len(y))) is not None:
        return np.argsort(np.nan_to_num(cells[column], nan=-np.inf), kind="stable")
    known = (own[~np.isnan(own)] for own in y.reshape(len(y), -1).T)
    series = targets = [own for own in known if len(own) >= _FEWEST_ROWS]
    if y.ndim == 1:
        commonest = np.argsort(-np.bincount(y.astype(np.intp)))[:_MOST_CLASSES]
        series = [(y == index).astype(float) for index in commonest]
    if not any(map(_drifts, series)) or any(map(_is_sorted, targets)):
        return None
    labels = (own for column, own in zip(encoding.columns, cells, strict=False) if column.levels)
    # A file that holds one region or one shop after another has no order in time.
    if any(0 < np.count_nonzero(np.diff(own)) < len(np.unique(own)) for own in labels):
        return None
    return np.arange(len(y))


def _drifts(y: Floats) -> bool:
    """Whether segments of the file differ in their means by enough to matter, and beyond chance."""
    y = y / (np.abs(y).max() or 1)
    between = np.var([segment.mean() for segment in np.array_split(y, _SEGMENTS)])
    return bool(between > y.var() * max(_LEAST_EXPLAINED, _CHI_SQUARED / len(y)))


def _is_sorted(y: Floats) -> bool:
    """Whether equal values lie together, or the values only rise or fall, in a few batches."""
    steps = np.diff(y)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    few_changes = min(_SORTED_BATCHES * len(np.unique(y)), len(y) / _ROWS_A_CHANGE)
    return bool(min(rises, falls) < _SORTED_BATCHES or rises + falls < few_changes)


def is_much_worse(latest: Evaluation, shuffled: Evaluation) -> bool:
    late, mixed = latest.scores, shuffled.scores
    # A fifth of a small table gives a noisy score, and must show a larger difference.
    noise = 1 / max(latest.rows, 1) ** 0.5
    if "auc" in late and "auc" in mixed and late["auc"] < mixed["auc"] - _AUC_DROP - noise:
        return True
    name = "brier" if "brier" in late else next(iter(late), "")  # Amounts have their loss first.
    power = 0.5 if name in ("brier", "deviance") else 1
    if name not in late or name not in mixed:
        return False
    error, usual, baseline = (s[name] ** power for s in (late, mixed, shuffled.baseline))
    # Two standard errors, and a term that fades with the rows for the luck of a single member.
    margin = _ERROR_RATIO + 2 * noise + 15 * noise**2
    return bool(error > margin * usual and error - usual > _LEAST_RISE * baseline)
