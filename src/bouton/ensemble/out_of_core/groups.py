"""Hash each row's group, so that a streamed member can exclude its validation groups."""

from typing import NamedTuple

import numpy as np
import polars as pl

from bouton.compute.memory import as_contiguous
from bouton.core.arrays import Bools, Floats, Ints, Ints32
from bouton.ensemble.duplicates import row_hashes
from bouton.ensemble.folds import latest_fifth_start
from bouton.files.inference.labels import label_key
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.encoding import Encoding


class RowKeys(NamedTuple):
    """What tells which members may train on some rows."""

    positions: Ints
    cells: Floats
    y: Floats
    groups: pl.Series | None


class GroupTagger:
    """A row's tag is twice its group's number, plus one if it is in the latest fifth.

    A group is a user's, or a row with its duplicates, and is numbered by its first row in the
    sample. Those that the sample lacks are all one last group, which no member holds out.
    """

    def __init__(self, sample: RowKeys, dataset: Dataset, encoding: Encoding) -> None:
        count = len(sample.positions)
        self._positions, self._by_content = sample.positions, True
        if sample.groups is None and dataset.groups is None:
            # Rows that repeat by nature are no duplicates, and new rows will repeat them too.
            self._by_content = len(np.unique(self._hashes(sample))) == count
        self._known_hashes, self._firsts, own = np.unique(
            self._hashes(sample), return_index=True, return_inverse=True
        )
        self._sample_groups = self._firsts[own]
        self._time_column, self._first_late = encoding.time_column(count), (np.inf, 0)
        if dataset.time_order is not None:
            row = dataset.time_order[latest_fifth_start(count)]
            self._first_late = self._times(sample)[row], sample.positions[row]
        self._sample_tags = self.tags(sample)

    def tags(self, rows: RowKeys) -> Ints32:
        group = np.full(len(rows.positions), len(self._positions))
        for known, wanted, groups in (
            (self._known_hashes, self._hashes(rows), self._firsts),
            (self._positions, rows.positions, self._sample_groups),
        ):
            places = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
            group = np.where(known[places] == wanted, groups[places], group)
        times, (time, position) = self._times(rows), self._first_late
        is_late = (times > time) | ((times == time) & (rows.positions >= position))
        return as_contiguous(2 * group + is_late, np.int32)

    def allowed_tags(self, train: Ints32) -> Bools:
        """A member that trains on these rows of the sample trains on all that go with them."""
        groups, is_late = np.divmod(self._sample_tags[train], 2)
        allowed = np.zeros((len(self._sample_tags) + 1, 2), bool)
        allowed[groups] = allowed[-1] = True
        allowed[:, 1] &= is_late.any() or not (self._sample_tags % 2).any()
        return allowed.ravel()

    def _hashes(self, rows: RowKeys) -> Ints:
        if (groups := rows.groups) is not None:
            is_number = groups.dtype.is_numeric()
            keys = groups.cast(pl.Float64) if is_number else label_key(groups.cast(pl.String))
            hashes = keys.hash().to_numpy().view(np.int64)
            return np.where(groups.is_null().to_numpy(), rows.positions, hashes)
        if not self._by_content:
            return rows.positions
        return row_hashes([*rows.cells, *np.atleast_2d(rows.y.T)])

    def _times(self, rows: RowKeys) -> Floats:
        if self._time_column is None:
            return np.zeros(len(rows.positions))
        return np.asarray(np.nan_to_num(rows.cells[self._time_column], nan=-np.inf))
