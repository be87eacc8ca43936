"""Stratified group k-fold splits."""

from typing import NamedTuple, Self

import numpy as np

from bouton.compute.memory import as_contiguous
from bouton.core.arrays import Bools, Floats, Ints, Ints32

# With fewer rows or groups than this, none can be spared for validation.
FEWEST_ROWS, _FEWEST_GROUPS = 10, 2
NEVER_HELD_OUT = -1


class Split(NamedTuple):
    """Indices of rows."""

    train: Ints32
    validation: Ints32

    @classmethod
    def of(cls, train: Ints | Ints32, validation: Ints | Ints32) -> Self:
        return cls(as_contiguous(train, np.int32), as_contiguous(validation, np.int32))

    @classmethod
    def holding_out(cls, rows: Ints | Ints32, held_out: Bools) -> Self:
        """If that would leave no rows to train on, none are held out."""
        return cls.of(rows, rows[:0]) if held_out.all() else cls.of(rows[~held_out], rows[held_out])


def k_fold(y: Floats, groups: Ints | None, folds: int, rng: np.random.Generator) -> list[Split]:
    """With fewer groups than folds, the last splits hold nothing out."""
    fold, rows = assign_folds(y, groups, folds, rng), np.arange(len(y))
    splits = [Split.holding_out(rows, fold == number) for number in range(folds)]
    return sorted(splits, key=lambda split: not len(split.validation))


def assign_folds(y: Floats, groups: Ints | None, folds: int, rng: np.random.Generator) -> Ints:
    """A fold for each row. Every fold gets its share of each class, or of each range of values."""
    rows, by_class = len(y), y.ndim == 1
    first, group, sizes = np.arange(rows), np.arange(rows), np.ones(rows, np.intp)
    if groups is not None:
        _, first, group, sizes = np.unique(
            groups, return_index=True, return_inverse=True, return_counts=True
        )
    if rows < FEWEST_ROWS or len(first) < _FEWEST_GROUPS:
        return np.full(rows, NEVER_HELD_OUT)
    values = (y if by_class else y[:, 0])[first]
    # Large groups are dealt first, so that the folds come out about equal.
    order = np.lexsort((rng.random(len(first)), values, -np.log2(sizes).astype(int)))
    shuffled = np.argsort(rng.random((-(-len(first) // folds), folds)), axis=1).ravel()
    fold_of_group = np.empty(len(first), np.intp)
    fold_of_group[order] = np.arange(len(first)) % folds if by_class else shuffled[: len(first)]
    fold = fold_of_group[group]
    if by_class and groups is None:
        # A class of one row is lost to the member that holds that row out.
        classes = y.astype(np.intp)
        fold[np.bincount(classes)[classes] == 1] = NEVER_HELD_OUT
    return fold


def latest_fifth_start(rows: int) -> int:
    """Of rows in time order, how many come before those that a split by time holds out."""
    return rows * 4 // 5
