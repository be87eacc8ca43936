"""Find duplicate rows, which must share a fold, or cross-validation would reward memorising."""

import numpy as np

from bouton.core.arrays import Floats, Ints, distinct
from bouton.ensemble.folds import FEWEST_ROWS
from bouton.preprocessing.dataset import Dataset

# So few different rows may be all the cases that there are, each with its one target.
_FEW_CASES = 50
_FEWEST_UNIQUE = 0.1
_SPLIT_SHARE = 0.8


def duplicate_groups(cells: Floats, y: Floats, rng: np.random.Generator) -> Ints | None:
    """A code that is the same for duplicates of each other, if the table has any.

    A table of a few coarse columns repeats its rows by nature, and new rows will too. Such
    repeats are no duplicates: they stay about as common when each column is shuffled on its own.
    """
    columns = [*cells, *y.reshape(len(y), -1).T]
    different = len(distinct(hashes := row_hashes(columns)))
    repeats = len(y) - different
    if not repeats or different < FEWEST_ROWS:
        return None
    shuffled = [rng.permutation(c) for c in (cells if different < _FEW_CASES else columns)]
    by_chance = len(y) - len(distinct(row_hashes(shuffled)))
    return hashes if by_chance < repeats / 4 else None


def count_copies(cells: Floats, y: Floats, other_cells: Floats, other_y: Floats) -> int:
    """How many of the other rows are among these too; 0 if chance explains that, as above."""
    known = row_hashes([*cells, *y.reshape(len(y), -1).T])
    columns = [*other_cells, *other_y.reshape(len(other_y), -1).T]
    rng = np.random.default_rng(0)
    shuffled = [rng.permutation(column) for column in columns]
    copies, by_chance = (int(np.isin(row_hashes(own), known).sum()) for own in (columns, shuffled))
    return copies if by_chance < copies / 4 else 0


def split_some_duplicates(dataset: Dataset, rng: np.random.Generator) -> Dataset:
    """Let most groups of duplicates fall in different folds, and score only the other rows.

    New rows will repeat old ones too, so members should be chosen for both kinds. A table in which
    hardly any row is unique was more likely stacked on itself, and says nothing of new rows.
    """
    if dataset.groups is None or not dataset.groups_are_duplicates or dataset.full_table:
        return dataset
    _, group, sizes = np.unique(dataset.groups, return_inverse=True, return_counts=True)
    if np.sum(sizes == 1) < _FEWEST_UNIQUE * len(group):
        return dataset
    is_split = ((rng.random(len(sizes)) < _SPLIT_SHARE) & (sizes > 1))[group]
    groups = np.where(is_split, len(sizes) + np.arange(len(group)), group)
    return dataset._replace(groups=groups, scored=~is_split)


def merge_groups(groups: Ints, duplicates: Ints | None) -> Ints:
    """Each duplicate of a row joins the group of the first."""
    if duplicates is None:
        return groups
    _, first, which = np.unique(duplicates, return_index=True, return_inverse=True)
    return groups[first[which]]


def row_hashes(columns: list[Floats]) -> Ints:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes ^= (column + 0.0).view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    return hashes.view(np.int64)
