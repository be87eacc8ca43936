"""Find columns that give the target away, and so would not be known when a prediction is wanted."""

from collections.abc import Iterator, Sequence

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.errors import listed
from bouton.files.inference.names import match_names
from bouton.objectives.target import Target
from bouton.preprocessing.encoders.base import Column

_SAMPLE, _FEWEST_ROWS = 5000, 20
_ADVICE = "If it is not known at the time of a prediction, leave it out with --ignore."


def find_giveaways(
    columns: Sequence[Column], cells: Floats, target: Target, truth: Floats, trusted: Sequence[str]
) -> Iterator[str]:
    if len(truth) < _FEWEST_ROWS or len(columns) < 2:
        return
    # In a random order, so that rows which tie in a column do not keep the file's order.
    sample = np.random.default_rng(0).permutation(len(truth))[:_SAMPLE]
    kept = match_names(map(str, trusted), [column.name for column in columns]).values()
    suspects = {
        column.name: (column, values)
        for column, values in zip(columns, cells[:, sample], strict=True)
        if column.name not in kept
    }
    are_classes = target.task != "regression"
    for name, answers in zip(target.names, truth[sample].reshape(len(sample), -1).T, strict=True):
        found = False
        for column, values in suspects.values():
            blank = np.isnan(values)
            if None in column.levels:
                blank = values == column.levels.index(None)
            if column.missing and _blanks_tell(blank, answers):
                how = "by where it is blank"
            elif column.kind != "date" and _values_tell(values, answers, are_classes):
                how = "by its values"
            else:
                continue
            found = True
            yield f"Column {column.name!r} gives {name!r} away {how}. {_ADVICE}"
        if not found and not are_classes:
            numbers = {
                n: v for n, (c, v) in suspects.items() if c.kind == "number" and not c.missing
            }
            if terms := _terms_of_sum(numbers, answers):
                yield (
                    f"{name!r} is exactly a weighted sum of {listed(terms)}. If those are not "
                    "known at the time of a prediction, leave them out with --ignore."
                )


def _values_tell(values: Floats, answers: Floats, are_classes: bool) -> bool:
    """Whether rows that are neighbours in this column have all but the same answer."""
    in_order = answers[np.argsort(values, kind="stable")]
    if not are_classes:
        # By rank, or one outlier would make up all of the variance.
        in_order = np.searchsorted(np.sort(answers), in_order).astype(float)
        # Even an exact copy leaves a step between neighbours.
        steps, least = (np.sum(np.diff(a) ** 2) for a in (in_order, np.sort(in_order)))
        return bool(0 < steps < least + 0.002 * np.sum(2 * (in_order - in_order.mean()) ** 2))
    shares = np.unique(answers, return_counts=True)[1] / len(answers)
    by_chance = len(answers) * (1 - np.sum(shares**2))
    needless = np.count_nonzero(np.diff(in_order)) - (len(shares) - 1)
    return bool(by_chance >= 10 and needless <= 0.02 * by_chance)


def _blanks_tell(blank: np.ndarray, answers: Floats) -> bool:
    """Whether the blanks, or the filled cells, are all but exactly the rows of one answer."""
    for side in blank, ~blank:
        if side.sum() >= 5:
            values, counts = np.unique(answers[side], return_counts=True)
            alike = answers == values[counts.argmax()]
            if np.sum(alike != side) <= 0.05 * min(side.sum(), (~side).sum()) and not side.all():
                return True
    return False


def _terms_of_sum(numbers: dict[str, Floats], answers: Floats) -> list[str]:
    if not 1 < len(numbers) <= min(len(answers) / 3, 100):
        return []
    table = np.column_stack([*numbers.values(), answers])
    table = table / np.maximum(np.abs(table).max(axis=0), 1e-300)
    table = (table - table.mean(axis=0)) / np.maximum(table.std(axis=0), 1e-300)
    products = np.einsum("ij,ik->jk", table, table) / len(table)
    factors = np.linalg.lstsq(products[:-1, :-1], products[:-1, -1])[0]
    if 1 - factors @ products[:-1, -1] > 1e-6:
        return []
    return [name for name, factor in zip(numbers, factors, strict=True) if abs(factor) > 1e-3]
