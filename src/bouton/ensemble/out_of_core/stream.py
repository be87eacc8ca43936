"""Train on a table that is not held in memory, in two passes.

The first draws a sample, which gives the encoding, the folds and the scores. The second encodes
every row to disk, and each member trains on all of them but those that its fold holds out.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bouton.compute.memory import as_contiguous
from bouton.core.arrays import Bools, Floats, Ints32, known_range
from bouton.core.errors import InputError, listed
from bouton.core.notices import NoticeCollector, emit, notify, warn
from bouton.ensemble.out_of_core.groups import GroupTagger, RowKeys
from bouton.ensemble.out_of_core.shards import Shards, ShardSource
from bouton.files.atomic import PathLike
from bouton.files.batches import read_batches
from bouton.files.options import ReadOptions
from bouton.files.raw import RawTable
from bouton.files.sampling import draw_samples
from bouton.files.table import Table, find_column, read
from bouton.network.sources import Block, DataSource
from bouton.objectives.head import OutputHead, as_rates
from bouton.objectives.target import Target
from bouton.objectives.task_detection import MOST_CLASSES
from bouton.preprocessing.dataset import Dataset, FullTable, TrainingData, load_from_memory
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.labelled_rows import require_amounts, trainable_rows
from bouton.preprocessing.labelled_table import read_labelled_table
from bouton.preprocessing.options import DataOptions
from bouton.preprocessing.weights import sample_weights


class TableStream:
    """Making it takes the first pass. Its shards last as long as `files`."""

    def __init__(
        self,
        source: PathLike,
        target: str | Sequence[str],
        options: DataOptions,
        reading: ReadOptions,
        files: ExitStack,
    ) -> None:
        self._source, self._options, self._reading, self._files = source, options, reading, files
        names = [str(name) for name in (target if isinstance(target, list | tuple) else [target])]
        uniform, stratified = draw_samples(self._first_pass(), names, MOST_CLASSES)
        for sample in stratified, uniform:
            with NoticeCollector().collecting() as notices:
                self.table = read_labelled_table(sample, target, None, options, reading)
            # Among amounts the rarest are the extremes, which would distort the scores.
            if not self.table.target.objective.numeric or uniform.frame.equals(stratified.frame):
                break
        self._sample = sample
        if self.is_sampled:
            notify(
                "{name} has {rows:#row}. The networks train on them all, from disk. A sample of "
                "{sample:,} gives the columns' encoding and the scores, and trains other families.",
                name=uniform.name,
                rows=uniform.table_rows,
                sample=self._sample.frame.height,
            )
        # The second pass counts over the whole table.
        final = [n for n in notices if not (self.is_sampled and "count" in n.facts)]
        self._told = {notice.topic for notice in final}
        emit(*final)

    def _first_pass(self) -> Iterator[RawTable]:
        notices = NoticeCollector()
        for batch in read_batches(self._source, self._reading, {}):
            notices.add(*batch.notices)
            yield batch
        emit(*notices)

    @property
    def is_sampled(self) -> bool:
        """A small folder of parts is all in its sample."""
        return self._sample.frame.height < self._sample.table_rows

    def spill(self, encoding: Encoding, cells: Floats, dataset: Dataset) -> Dataset:
        """The second pass. The sample's dataset comes back with a loader of all rows."""
        options, target, head = self._options, dataset.target, dataset.fit_head()
        sample, kept = read(self._sample, self._reading, key=options.group), self.table.kept
        positions = self._sample.positions[kept]
        keys = RowKeys(positions, encoding.identities(cells), dataset.y, self._groups(sample, kept))
        tagger, mean_weight = GroupTagger(keys, dataset, encoding), dataset.training_weights.mean()
        factors = np.full(target.outputs, 1 / mean_weight)
        if isinstance(dataset.class_weights, np.ndarray):
            factors[dataset.y.astype(np.intp)] = dataset.class_weights / mean_weight
        is_weighted = (options.sample_weight, options.class_weight, target.exposure) != (None,) * 3
        shards = Shards(self._sample.table_rows, encoding.width, self._files)
        low, high, counts = head.low, head.high, np.zeros(target.outputs, np.intp)
        totals = np.zeros((2, target.outputs))
        with NoticeCollector().collecting() as notices:
            for start, table in self._second_pass(sample):
                y, weights = target.encode(table.frame), self._weights(table)
                targets = pl.DataFrame([table.frame[name] for name in target.names])
                kept = trainable_rows(table, targets, weights)
                if target.objective.numeric:
                    y = np.where(kept[:, None], y, np.nan)
                    require_amounts(target, y, table.frame, table.row_name)
                    exposure = _exposure(target, table, kept)
                    totals += weights @ np.nan_to_num(y), weights * exposure @ ~np.isnan(y)
                    y, weights = as_rates(target.objective, y, weights, exposure)
                cells = encoding.cells(table.frame.filter(kept), table.name)
                places, inputs = start + np.flatnonzero(kept), encoding.inputs(cells)
                keys = RowKeys(
                    places, encoding.identities(cells), y[kept], self._groups(table, kept)
                )
                if encoding.projected:  # The sample's own ridge scores must be out of fold.
                    _, here, there = np.intersect1d(places, positions, True, return_indices=True)
                    inputs[here] = dataset.inputs[:][there]
                classes: Any = 0
                if target.objective.numeric:
                    low, high = known_range(np.vstack([low, high, keys.y]))
                    y = _winsorize(y, head, table, self._sample.table_rows)
                elif (keys.y < 0).any():
                    many = f"over {MOST_CLASSES:,} different values: too many to learn as classes"
                    raise InputError(f"The target {listed(target.names)} has {many}.")
                elif target.objective.exclusive:
                    classes = keys.y.astype(np.intp)
                    counts += np.bincount(classes, minlength=target.outputs)
                scaled = as_contiguous(weights[kept] * factors[classes]) if is_weighted else None
                block = Block(inputs, head.training_targets(y[kept]), scaled)
                shards.add(block, tagger.tags(keys))
        emit(*(notice for notice in notices if notice.topic not in self._told))

        def load(data: TrainingData, rows: Ints32, training: bool) -> DataSource:
            if training:
                return ShardSource(shards, tagger.allowed_tags(rows))
            return load_from_memory(data, rows, training)

        mean = totals[0] / np.where(totals[1] > 0, totals[1], 1)
        full_table = FullTable(shards.rows, low, high, counts, shards.digest.digest(), mean)
        return dataset._replace(loader=load, full_table=full_table)

    def _second_pass(self, sample: Table) -> Iterator[tuple[int, Table]]:
        """Each batch, read as the sample was, with the position of its first row."""
        schema, start = dict(self.table.schema), 0
        for option in self.table.group, self._options.sample_weight:
            if option is not None:
                name = find_column(sample, option, "")
                schema[name] = sample.schema[name]
        for batch in read_batches(self._source, self._reading, {}):
            if (start := start + batch.frame.height) > self._sample.table_rows:
                break
            # The first pass has told of the files' layout.
            table = read(replace(batch, notices=[]), self._reading, schema)
            emit(*table.notices)
            yield start - batch.frame.height, table
        if start != self._sample.table_rows:
            raise InputError(f"{sample.name} changed while it was read. Train when it is complete.")

    def _groups(self, table: Table, kept: Bools | None) -> pl.Series | None:
        if self.table.group is None or kept is None:
            return None
        return table.frame[self.table.group].filter(kept)

    def _weights(self, table: Table) -> Floats:
        if self._options.sample_weight is None:
            return np.ones(table.frame.height)
        values = table.frame[find_column(table, self._options.sample_weight, "--sample-weight")]
        is_all_zero = not values.has_nulls() and (values == 0).all()
        return np.zeros(len(values)) if is_all_zero else sample_weights(table, values)


def _exposure(target: Target, table: Table, kept: Bools) -> Floats:
    if target.exposure is None:
        return np.ones(len(kept))
    return np.where(kept, table.frame[target.exposure].cast(pl.Float64).to_numpy(), 1)


def _winsorize(y: Floats, head: OutputHead, table: Table, rows: int) -> Floats:
    """No value is over √rows deviations from its table's mean, but it may be from a sample's."""
    # Nor is one that cannot be negative over `rows` times the mean.
    objective, logs = head.objective, np.log(rows)
    limit = head.spread * (logs if objective.learns_ratios else np.sqrt(rows))
    low, high = (objective.link.inverse(head.center + side * limit) for side in (-1, 1))
    low = 0 * low if objective.learns_ratios else low
    if (is_extreme := ((y < low) | (y > high)).any(axis=1)).any():
        warn(
            "The target is extreme in {count:#row}, first {first}, and was clipped for training. "
            "If it is a code for missing, say so with --missing.",
            count=int(is_extreme.sum()),
            first=table.row_name(int(is_extreme.argmax())),
        )
    return np.asarray(np.clip(y, low, high))
