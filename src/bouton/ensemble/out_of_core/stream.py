"""Train on a table that is not held in memory.

A sample of it is the lesson: it gives the encoding, the folds and the scores. A second pass encodes
every row to disk, and each member learns from all of them but those that its fold holds out.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from bouton.compute.memory import as_contiguous
from bouton.core.arrays import Bools, Floats, Ints, Ints32
from bouton.core.errors import InputError, counted, listed
from bouton.core.notices import NoticeCollector, emit, notify, warn
from bouton.ensemble.cross_validation import Dataset, Fitted
from bouton.ensemble.options import DataOptions
from bouton.ensemble.out_of_core.groups import Rows, Tagger
from bouton.ensemble.out_of_core.shards import Shards, ShardSource
from bouton.files.atomic import PathLike
from bouton.files.batches import read_batches
from bouton.files.options import ReadOptions
from bouton.files.raw import RawTable
from bouton.files.sampling import Sample, draw_samples
from bouton.files.schema import Schema
from bouton.files.table import Table, read
from bouton.network.sources import Block, DataSource, InMemorySource
from bouton.objectives.head import OutputHead
from bouton.objectives.target import MOST_CLASSES
from bouton.preprocessing.dataset import find_column, read_labelled_table
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.labelled_rows import usable_rows
from bouton.preprocessing.weights import row_weights


@dataclass(frozen=True)
class Spilled:
    """All of a table's rows, on disk."""

    shards: Shards
    sample_tags: Ints32
    low: Floats
    high: Floats
    class_counts: Ints

    @property
    def rows(self) -> int:
        return self.shards.rows

    def widened(self, fitted: Fitted) -> Fitted:
        """Free to answer with any number in the table's range, not just in the sample's."""
        readout = replace(fitted.ensemble.readout, low=self.low, high=self.high)
        return fitted._replace(ensemble=replace(fitted.ensemble, readout=readout))

    def serve(self, block: Block, is_learned: bool) -> DataSource:
        """A member that learns from these rows of the sample learns from all that go with them."""
        if not is_learned:
            return InMemorySource(block, shuffled=False)
        families, is_late = np.divmod(self.sample_tags[block.order], 2)
        allowed = np.zeros((len(self.sample_tags) + 1, 2), bool)
        allowed[families] = allowed[-1] = True
        allowed[:, 1] &= is_late.any() or not (self.sample_tags % 2).any()
        return ShardSource(self.shards, allowed.ravel())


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
        layout = NoticeCollector()

        def noting(batch: RawTable) -> RawTable:
            layout.add(*batch.notices)
            return batch

        batches = map(noting, read_batches(source, reading, {}))
        even, self._sample = draw_samples(batches, names, MOST_CLASSES)
        emit(*layout)
        with NoticeCollector().collecting() as said:
            self.examples = read_labelled_table(self._sample, target, None, parts, reading)
        # Among numbers the rarest are the extremes, which would distort the scores.
        if self.examples.target.task == "regression" and not even.frame.equals(self._sample.frame):
            self._sample = even
            with NoticeCollector().collecting() as said:
                self.examples = read_labelled_table(even, target, None, parts, reading)
        if self.is_sampled:
            notify(
                f"{even.name} has {counted(even.table_rows, 'row')}. The networks learn from them "
                f"all, on disk. A sample of {self._sample.frame.height:,} gives the columns' "
                "encoding and the scores."
            )
        # The second pass counts over the whole table.
        self._said = [n for n in said if not (self.is_sampled and "count" in n.facts)]
        emit(*self._said)

    @property
    def is_sampled(self) -> bool:
        """A small folder of parts is all in its sample."""
        return self._sample.frame.height < self._sample.table_rows

    def spill(self, encoding: Encoding, cells: Floats, dataset: Dataset) -> Spilled:
        """The second pass. The `cells` and the `lesson` are those of the sample."""
        target, kept = dataset.target, self.examples.kept
        table = read(self._sample, self._reading)
        expected = dict(self.examples.readings)
        for option in self._parts.group, self._parts.sample_weight:
            if option is not None:
                name = find_column(table, option, "")
                expected[name] = table.schema[name]
        sample = Rows(self._sample.positions[kept], cells, dataset.truth, self._groups(table, kept))
        tagger, weights = Tagger(sample, dataset, encoding), dataset.training_weights
        readout = OutputHead.for_truth(target, dataset.truth, weights)
        factors = np.full(target.outputs, 1 / weights.mean())
        if isinstance(dataset.emphasis, np.ndarray):
            factors[dataset.truth.astype(np.intp)] = dataset.emphasis / weights.mean()
        is_weighted = self._parts.sample_weight is not None or self._parts.class_weight is not None
        shards = Shards(self._sample.table_rows, encoding.width, self._files)
        low, high, counts = readout.low, readout.high, np.zeros(target.outputs, np.intp)
        said = NoticeCollector()
        for start, table in self._tables(expected, said):
            truth, weights = target.truth(table.frame), self._weights(table)
            with said.collecting():
                kept = usable_rows(
                    table, pl.DataFrame([table.frame[n] for n in target.names]), weights
                )
                learned = _within_reach(truth, readout, table, self._sample.table_rows)
            cells = encoding.cells(table.frame.filter(kept), table.name)
            rows = Rows(start + np.flatnonzero(kept), cells, truth[kept], self._groups(table, kept))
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
            scaled = as_contiguous(weights[kept] * factors[classes]) if is_weighted else None
            block = Block(encoding.inputs(cells), readout.wanted(learned[kept]), scaled)
            shards.add(block, tagger.tags(rows))
        emit(*(n for n in said if n not in self._said))
        return Spilled(shards, tagger.tags(sample), low, high, counts)

    def _tables(self, expected: Schema, said: NoticeCollector) -> Iterator[tuple[int, Table]]:
        """Each batch, read as the sample was, with the position of its first row."""
        start = 0
        for batch in read_batches(self._source, self._reading, {}):
            if start + batch.frame.height > self._sample.table_rows:
                raise _changed(self._sample)
            # The first pass has told of the files' layout.
            table = read(replace(batch, notices=[]), self._reading, expected)
            said.add(*table.notices)
            yield start, table
            start += batch.frame.height
        if start != self._sample.table_rows:
            raise _changed(self._sample)

    def _groups(self, table: Table, kept: Bools) -> pl.Series | None:
        if self._parts.group is None:
            return None
        return table.frame[find_column(table, self._parts.group, "--group")].filter(kept)

    def _weights(self, table: Table) -> Floats:
        if self._parts.sample_weight is None:
            return np.ones(table.frame.height)
        values = table.frame[find_column(table, self._parts.sample_weight, "--sample-weight")]
        is_void = not values.has_nulls() and (values == 0).all()
        return np.zeros(len(values)) if is_void else row_weights(table, values)


def _within_reach(truth: Floats, readout: OutputHead, table: Table, rows: int) -> Floats:
    """No number lies over √rows spreads from its table's mean, but it may from a sample's."""
    if readout.task != "regression":
        return truth
    reach = readout.spread * np.sqrt(rows)
    if (is_far := (abs(truth - readout.center) > reach).any(axis=1)).any():
        first = table.row_name(int(is_far.argmax()))
        warn(
            "The target is extreme in {count:#row}, first {first}, and was drawn in for training. "
            "If it is a code for missing, say so with --missing.",
            count=int(is_far.sum()),
            first=first,
        )
    return np.asarray(np.clip(truth, readout.center - reach, readout.center + reach))


def _changed(sample: Sample) -> InputError:
    return InputError(f"{sample.name} changed while it was read. Train when it is complete.")
