"""Train on a table that is not held in memory.

A sample of it is the lesson: it gives the encoding, the folds and the scores. A second pass encodes
every row to disk, and each member learns from all of them but those that its fold holds out.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bouton.columns.column import Cells
from bouton.columns.encoding import Encoding
from bouton.compute.memory import packed
from bouton.core.errors import InputError, counted, listed
from bouton.core.notices import held_back, notify
from bouton.core.tallies import Tally
from bouton.files.batches import Batch, read_batches
from bouton.files.labels import label_key
from bouton.files.options import ReadOptions
from bouton.files.sampling import Sample, draw_samples
from bouton.files.table import Table, read
from bouton.files.writing import PathLike
from bouton.models.drift import time_column
from bouton.models.examples import find_column, gather_examples
from bouton.models.fitting import Fitted, Lesson
from bouton.models.folds import Codes, row_hashes
from bouton.models.options import DataOptions
from bouton.models.readout import Readout
from bouton.models.shards import Flags, Shards, ShardSource
from bouton.models.target import MOST_CLASSES, Reals
from bouton.models.weights import row_weights
from bouton.network.sources import Block, Indices, Memory, Source


@dataclass(frozen=True)
class Spilled:
    """All of a table's rows, on disk."""

    shards: Shards
    sample_tags: Indices
    low: Reals
    high: Reals
    class_counts: Codes

    @property
    def rows(self) -> int:
        return self.shards.rows

    def widened(self, fitted: Fitted) -> Fitted:
        """Free to answer with any number in the table's range, not just in the sample's."""
        readout = replace(fitted.ensemble.readout, low=self.low, high=self.high)
        return fitted._replace(ensemble=replace(fitted.ensemble, readout=readout))

    def serve(self, block: Block, is_learned: bool) -> Source:
        """A member that learns from these rows of the sample learns from all that go with them."""
        if not is_learned:
            return Memory(block, shuffled=False)
        families, is_late = np.divmod(self.sample_tags[block.order], 2)
        allowed = np.zeros((len(self.sample_tags) + 1, 2), bool)
        allowed[families] = allowed[-1] = True
        allowed[:, 1] &= is_late.any() or not (self.sample_tags % 2).any()
        return ShardSource(self.shards, allowed.ravel())


class _Rows(NamedTuple):
    """What tells which members may learn from some rows."""

    positions: Codes
    cells: Cells
    truth: Reals
    groups: pl.Series | None


class _Tagger:
    """A row's tag is twice its family, plus one if it is in the latest fifth.

    A family is a group, or a row with its copies, and goes by its first row in the sample. Those
    that the sample lacks are all one last family, which no member holds out.
    """

    def __init__(self, sample: _Rows, lesson: Lesson, encoding: Encoding) -> None:
        count = len(sample.positions)
        self._positions, self._by_content = sample.positions, True
        if sample.groups is None and lesson.groups is None:
            # Rows that repeat by nature are no copies, and new rows will repeat them too.
            self._by_content = len(np.unique(self._keys(sample))) == count
        self._keys_held, self._firsts, own = np.unique(self._keys(sample), True, True)
        self._own = self._firsts[own]
        self._clock = time_column(encoding.columns, count)
        self._turn = np.inf, 0
        if lesson.time_order is not None:
            first_late = lesson.time_order[count * 4 // 5]
            self._turn = self._times(sample)[first_late], sample.positions[first_late]

    def tags(self, rows: _Rows) -> Indices:
        family = np.full(len(rows.positions), len(self._positions))
        for known, wanted, families in (
            (self._keys_held, self._keys(rows), self._firsts),
            (self._positions, rows.positions, self._own),
        ):
            places = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
            family = np.where(known[places] == wanted, families[places], family)
        times, (time, position) = self._times(rows), self._turn
        is_late = (times > time) | ((times == time) & (rows.positions >= position))
        return packed(2 * family + is_late, np.int32)

    def _keys(self, rows: _Rows) -> Codes:
        if (groups := rows.groups) is not None:
            is_number = groups.dtype.is_numeric()
            keys = groups.cast(pl.Float64) if is_number else label_key(groups.cast(pl.String))
            hashes = keys.hash().to_numpy().view(np.int64)
            return np.where(groups.is_null().to_numpy(), rows.positions, hashes)
        if not self._by_content:
            return rows.positions
        return row_hashes([*rows.cells, *np.atleast_2d(rows.truth.T)])

    def _times(self, rows: _Rows) -> Reals:
        if self._clock is None:
            return np.zeros(len(rows.positions))
        return np.asarray(np.nan_to_num(rows.cells[self._clock], nan=-np.inf))


class Stream:
    """Making it takes the first pass. Its files last as long as `files`."""

    def __init__(
        self,
        source: PathLike,
        target: str | Sequence[str],
        parts: DataOptions,
        reading: ReadOptions,
        files: ExitStack,
    ) -> None:
        self._source, self._parts, self._reading, self._files = source, parts, reading, files
        names = [str(name) for name in (target if isinstance(target, list | tuple) else [target])]
        layout = Tally()

        def noting(batch: Batch) -> Batch:
            for notice in batch.notices:
                layout.add(notify, notice)
            return batch

        batches = map(noting, read_batches(source, reading, {}))
        even, self._sample = draw_samples(batches, names, MOST_CLASSES)
        layout.say()
        with held_back(said := Tally()):
            self.examples = gather_examples(self._sample, target, None, parts, reading)
        # Among numbers the rarest are the extremes, which would distort the scores.
        if self.examples.target.task == "regression" and not even.frame.equals(self._sample.frame):
            self._sample = even
            with held_back(said := Tally()):
                self.examples = gather_examples(even, target, None, parts, reading)
        if self.is_sampled:
            notify(
                f"{even.name} has {counted(even.table_rows, 'row')}. The networks learn from them "
                f"all, on disk. A sample of {self._sample.frame.height:,} gives the columns' "
                "encoding, the scores, and any counts below."
            )
        said.say()

    @property
    def is_sampled(self) -> bool:
        """A small folder of parts is all in its sample."""
        return self._sample.frame.height < self._sample.table_rows

    def spill(self, encoding: Encoding, cells: Cells, lesson: Lesson) -> Spilled:
        """The second pass. The `cells` and the `lesson` are those of the sample."""
        target, kept = lesson.target, self.examples.kept
        table = read(self._sample, self._reading)
        expected = dict(self.examples.readings)
        for option in self._parts.group, self._parts.sample_weight:
            if option is not None:
                name = find_column(table, option, "")
                expected[name] = table.readings[name]
        sample = _Rows(self._sample.positions[kept], cells, lesson.truth, self._groups(table, kept))
        tagger, weights = _Tagger(sample, lesson, encoding), lesson.weights * lesson.emphasis
        readout = Readout.for_truth(target, lesson.truth, weights)
        factors = np.full(target.outputs, 1 / weights.mean())
        if isinstance(lesson.emphasis, np.ndarray):
            factors[lesson.truth.astype(np.intp)] = lesson.emphasis / weights.mean()
        is_weighted = self._parts.sample_weight is not None or self._parts.class_weight is not None
        shards = Shards(self._sample.table_rows, encoding.width, self._files)
        low, high, counts = readout.low, readout.high, np.zeros(target.outputs, np.intp)
        start = 0
        for batch in read_batches(self._source, self._reading, {}):
            if start + batch.frame.height > self._sample.table_rows:
                raise _changed(self._sample)
            table = read(batch, self._reading, expected)
            truth, weights = target.truth(table.frame), self._weights(table)
            kept = ~np.isnan(np.atleast_2d(truth.T)).any(axis=0) & (weights > 0)
            cells = encoding.cells(table.frame.filter(kept), table.name)
            rows = _Rows(
                start + np.flatnonzero(kept), cells, truth[kept], self._groups(table, kept)
            )
            classes: Any = 0
            if target.task == "regression":
                low = np.minimum(low, rows.truth.min(axis=0, initial=np.inf))
                high = np.maximum(high, rows.truth.max(axis=0, initial=-np.inf))
            elif (rows.truth < 0).any():
                many = f"over {MOST_CLASSES:,} different values: too many to learn as classes"
                raise InputError(f"The target {listed(target.names)} has {many}.")
            elif target.task == "classification":
                classes = rows.truth.astype(np.intp)
                counts += np.bincount(classes, minlength=target.outputs)
            scaled = packed(weights[kept] * factors[classes]) if is_weighted else None
            block = Block(encoding.inputs(cells), readout.wanted(rows.truth), scaled)
            shards.add(block, tagger.tags(rows))
            start += batch.frame.height
        if start != self._sample.table_rows:
            raise _changed(self._sample)
        return Spilled(shards, tagger.tags(sample), low, high, counts)

    def _groups(self, table: Table, kept: Flags) -> pl.Series | None:
        if self._parts.group is None:
            return None
        return table.frame[find_column(table, self._parts.group, "--group")].filter(kept)

    def _weights(self, table: Table) -> Reals:
        if self._parts.sample_weight is None:
            return np.ones(table.frame.height)
        values = table.frame[find_column(table, self._parts.sample_weight, "--sample-weight")]
        is_void = not values.has_nulls() and (values == 0).all()
        return np.zeros(len(values)) if is_void else row_weights(table, values)


def _changed(sample: Sample) -> InputError:
    return InputError(f"{sample.name} changed while it was read. Train when it is complete.")
