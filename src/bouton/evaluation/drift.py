"""Notice rows that have an order in time, where a shuffled score would flatter the model."""

from collections.abc import Sequence

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.evaluation.records import Evaluation
from bouton.preprocessing.encoders.base import Column

_FEWEST_ROWS, _STRETCHES = 100, 10


def time_order(columns: Sequence[Column], cells: Floats, truth: Floats) -> Ints | None:
    """The rows from earliest to latest: by a date column, or as they lie if the target drifts."""
    if len(truth) < _FEWEST_ROWS:
        return None
    if (clock := time_column(columns, len(truth))) is not None:
        return np.argsort(np.nan_to_num(cells[clock], nan=-np.inf), kind="stable")
    answers = truth.reshape(len(truth), -1).T
    if truth.ndim == 1:
        commonest = np.argsort(-np.bincount(truth.astype(np.intp)))[:5]
        answers = (truth == commonest[:, None]).astype(float)
    if not any(map(_drifts, answers)) or any(map(_is_sorted, truth.reshape(len(truth), -1).T)):
        return None
    by_label = (own for column, own in zip(columns, cells, strict=True) if column.levels)
    # A file that holds one region or one shop after another has no order in time.
    if any(0 < np.count_nonzero(np.diff(own)) < len(np.unique(own)) for own in by_label):
        return None
    return np.arange(len(truth))


def time_column(columns: Sequence[Column], rows: int) -> int | None:
    """Of a birth date and an order date, the one that reaches nearest to today."""
    dates = [
        number
        for number, column in enumerate(columns)
        if column.kind == "date" and column.missing < 0.1 * rows and column.high > column.low
    ]
    return max(dates, key=lambda number: columns[number].high, default=None)


def _drifts(answers: Floats) -> bool:
    """Whether stretches of the file differ by much, and by more than chance would make them."""
    answers = answers / (np.abs(answers).max() or 1)
    between = np.var([stretch.mean() for stretch in np.array_split(answers, _STRETCHES)])
    # 34 is passed once in ten thousand by a chi-squared with nine degrees of freedom.
    return bool(between > answers.var() * max(0.02, 34 / len(answers)))


def _is_sorted(answers: Floats) -> bool:
    """Whether equal answers lie together, or the answers only rise or fall, in a few batches."""
    steps = np.diff(answers)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    distinct = len(np.unique(answers))
    return bool(min(rises, falls) <= 2 or rises + falls < min(3 * distinct, len(answers) / 10))


def is_much_worse(latest: Evaluation, shuffled: Evaluation) -> bool:
    late, mixed = latest.scores, shuffled.scores
    # A fifth of a small table is a noisy judge, and must show a larger difference.
    noise = 1 / max(latest.rows, 1) ** 0.5
    if "auc" in late and "auc" in mixed and late["auc"] < mixed["auc"] - 0.05 - noise:
        return True
    name, power = ("rmse", 1) if "rmse" in late else ("brier", 0.5)
    if name not in late or name not in mixed:
        return False
    error, usual, guessing = (s[name] ** power for s in (late, mixed, shuffled.baseline))
    margin = 1.2 + 2 * noise + 15 * noise**2  # One network on few rows may be unlucky too.
    # Twice a tiny error is still tiny.
    return bool(error > margin * usual and error - usual > 0.05 * guessing)
