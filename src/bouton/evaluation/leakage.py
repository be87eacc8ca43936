"""The target leakage check: a column that tells the target would not be known in advance."""

from collections.abc import Iterator, Sequence

import numpy as np

from bouton.core.arrays import Bools, Floats
from bouton.core.notices import Notice, warning
from bouton.files.inference.names import match_names
from bouton.objectives.target import Target
from bouton.preprocessing.encoders.base import ColumnEncoder
from bouton.preprocessing.encoders.dates import DateEncoder
from bouton.preprocessing.encoders.numbers import NumberEncoder

_SAMPLE, _FEWEST_ROWS = 5000, 20
# How near a column must come to an exact copy of the target, as a share of an unrelated column's
# distance: by the squared steps in rank between neighbours, and by their changes of class.
_RANK_TOLERANCE, _CLASS_TOLERANCE = 0.002, 0.02
# With fewer expected changes of class, or fewer cells on one side, a match may be luck.
_FEWEST_CHANGES, _FEWEST_CELLS = 10, 5
# The rows that may break the pattern of blanks, as a share of the smaller side.
_BLANK_TOLERANCE = 0.05
# Least squares fits anything given too few rows for each term, and is slow on many terms.
_ROWS_A_TERM, _MOST_TERMS = 3, 100
# In standardised units: the variance that rounding leaves of an exact sum, and a term that counts.
_SUM_TOLERANCE, _LEAST_FACTOR = 1e-6, 1e-3

_COLUMN_LEAKS = (
    "Target leakage: column {column!r} gives {target!r} away {how}. If it is not known at the "
    "time of a prediction, leave it out with --ignore."
)
_SUM_LEAKS = (
    "Target leakage: {target!r} is exactly a weighted sum of {terms:list}. If those are not known "
    "at the time of a prediction, leave them out with --ignore."
)


def check_leakage(
    columns: Sequence[ColumnEncoder],
    cells: Floats,
    target: Target,
    y: Floats,
    trusted: Sequence[str],
) -> Iterator[Notice]:
    if len(y) < _FEWEST_ROWS or len(columns) < 2:
        return
    # In a random order, so that rows which tie in a column do not keep the file's order.
    sample = np.random.default_rng(0).permutation(len(y))[:_SAMPLE]
    kept = match_names(map(str, trusted), [column.name for column in columns]).values()
    suspects = {
        column.name: (column, values)
        for column, values in zip(columns, cells[:, sample], strict=True)
        if column.name not in kept
    }
    are_classes = not target.objective.numeric
    for name, own in zip(target.names, y[sample].reshape(len(sample), -1).T, strict=True):
        found = False
        for column, values in suspects.values():
            blank = np.isnan(values)
            if None in column.levels:
                blank = values == column.levels.index(None)
            if column.missing and _blanks_leak(blank, own):
                how = "by where it is blank"
            elif not isinstance(column, DateEncoder) and _values_leak(values, own, are_classes):
                how = "by its values"
            else:
                continue
            found = True
            yield warning(_COLUMN_LEAKS, column=column.name, target=name, how=how)
        if not found and not are_classes:
            numbers = {
                n: v
                for n, (c, v) in suspects.items()
                if isinstance(c, NumberEncoder) and not c.missing
            }
            if terms := _terms_of_sum(numbers, own):
                yield warning(_SUM_LEAKS, target=name, terms=terms)


def _values_leak(values: Floats, y: Floats, are_classes: bool) -> bool:
    """Whether rows that are neighbours in this column have all but the same target."""
    in_order = y[np.argsort(values, kind="stable")]
    if not are_classes:
        # By rank, or one outlier would make up all of the variance.
        in_order = np.searchsorted(np.sort(y), in_order).astype(float)
        # Even an exact copy leaves a step between neighbours.
        steps, least = (np.sum(np.diff(a) ** 2) for a in (in_order, np.sort(in_order)))
        return bool(
            0 < steps < least + _RANK_TOLERANCE * np.sum(2 * (in_order - in_order.mean()) ** 2)
        )
    shares = np.unique(y, return_counts=True)[1] / len(y)
    by_chance = len(y) * (1 - np.sum(shares**2))
    needless = np.count_nonzero(np.diff(in_order)) - (len(shares) - 1)
    return bool(by_chance >= _FEWEST_CHANGES and needless <= _CLASS_TOLERANCE * by_chance)


def _blanks_leak(blank: Bools, y: Floats) -> bool:
    """Whether the blanks, or the filled cells, are all but exactly the rows of one target value."""
    for side in blank, ~blank:
        if side.sum() >= _FEWEST_CELLS:
            values, counts = np.unique(y[side], return_counts=True)
            alike = y == values[counts.argmax()]
            allowed = _BLANK_TOLERANCE * min(side.sum(), (~side).sum())
            if np.sum(alike != side) <= allowed and not side.all():
                return True
    return False


def _terms_of_sum(numbers: dict[str, Floats], y: Floats) -> list[str]:
    if not 1 < len(numbers) <= min(len(y) / _ROWS_A_TERM, _MOST_TERMS):
        return []
    table = np.column_stack([*numbers.values(), y])
    table = table / np.maximum(np.abs(table).max(axis=0), 1e-300)
    table = (table - table.mean(axis=0)) / np.maximum(table.std(axis=0), 1e-300)
    products = np.einsum("ij,ik->jk", table, table) / len(table)
    factors = np.linalg.lstsq(products[:-1, :-1], products[:-1, -1])[0]
    if 1 - factors @ products[:-1, -1] > _SUM_TOLERANCE:
        return []
    terms = zip(numbers, factors, strict=True)
    return [name for name, factor in terms if abs(factor) > _LEAST_FACTOR]
