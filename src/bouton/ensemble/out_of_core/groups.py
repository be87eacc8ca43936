"""Tag the rows of a streamed table, so that a member can skip the kin of those that score it."""

from typing import NamedTuple

import numpy as np
import polars as pl

from bouton.compute.memory import as_contiguous
from bouton.core.arrays import Floats, Ints, Ints32
from bouton.ensemble.cross_validation import Dataset
from bouton.ensemble.folds import row_hashes
from bouton.evaluation.drift import time_column
from bouton.files.inference.labels import label_key
from bouton.preprocessing.encoding import Encoding


class Rows(NamedTuple):
    """What tells which members may learn from some rows."""

    positions: Ints
    cells: Floats
    truth: Floats
    groups: pl.Series | None


class Tagger:
    """A row's tag is twice its family, plus one if it is in the latest fifth.

    A family is a group, or a row with its copies, and goes by its first row in the sample. Those
    that the sample lacks are all one last family, which no member holds out.
    """

    def __init__(self, sample: Rows, dataset: Dataset, encoding: Encoding) -> None:
        count = len(sample.positions)
        self._positions, self._by_content = sample.positions, True
        if sample.groups is None and dataset.groups is None:
            # Rows that repeat by nature are no copies, and new rows will repeat them too.
            self._by_content = len(np.unique(self._keys(sample))) == count
        self._keys_held, self._firsts, own = np.unique(self._keys(sample), True, True)
        self._own = self._firsts[own]
        self._clock = time_column(encoding.columns, count)
        self._turn = np.inf, 0
        if dataset.time_order is not None:
            first_late = dataset.time_order[count * 4 // 5]
            self._turn = self._times(sample)[first_late], sample.positions[first_late]

    def tags(self, rows: Rows) -> Ints32:
        family = np.full(len(rows.positions), len(self._positions))
        for known, wanted, families in (
            (self._keys_held, self._keys(rows), self._firsts),
            (self._positions, rows.positions, self._own),
        ):
            places = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
            family = np.where(known[places] == wanted, families[places], family)
        times, (time, position) = self._times(rows), self._turn
        is_late = (times > time) | ((times == time) & (rows.positions >= position))
        return as_contiguous(2 * family + is_late, np.int32)

    def _keys(self, rows: Rows) -> Ints:
        if (groups := rows.groups) is not None:
            is_number = groups.dtype.is_numeric()
            keys = groups.cast(pl.Float64) if is_number else label_key(groups.cast(pl.String))
            hashes = keys.hash().to_numpy().view(np.int64)
            return np.where(groups.is_null().to_numpy(), rows.positions, hashes)
        if not self._by_content:
            return rows.positions
        return row_hashes([*rows.cells, *np.atleast_2d(rows.truth.T)])

    def _times(self, rows: Rows) -> Floats:
        if self._clock is None:
            return np.zeros(len(rows.positions))
        return np.asarray(np.nan_to_num(rows.cells[self._clock], nan=-np.inf))
