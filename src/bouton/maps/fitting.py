"""From data to a `Map`: all at once, or a batch at a time for `partial_fit`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats
from bouton.core.checks import seeded
from bouton.core.errors import InputError, Interrupted, counted
from bouton.core.notices import emit
from bouton.core.progress import Progress
from bouton.core.recording import Callback, checked_callback, recorder_for
from bouton.files.inference.prose import holds_sentences
from bouton.files.options import ReadOptions
from bouton.files.table import Table, find_column, read
from bouton.maps.array_space import ArraySpace, as_matrix
from bouton.maps.grid import Grid
from bouton.maps.initialization import pca_codebook, principal_plane, random_codebook
from bouton.maps.labels import label_units
from bouton.maps.map import Map
from bouton.maps.matching import Matches, match_rows
from bouton.maps.options import MapOptions
from bouton.maps.recording import MapRecording
from bouton.maps.statistics import UnitStatistics, topographic_error
from bouton.maps.table_space import FeatureSpace, TableSpace
from bouton.maps.training import MapTrainer, default_epochs, train_online
from bouton.maps.vectors import EncodedRows, Vectors
from bouton.preprocessing.arrays import is_bare_rows
from bouton.preprocessing.contacts import holds_contacts
from bouton.preprocessing.screening import FREE_TEXT, notify_left_out, screen_columns

# In `partial_fit`, the schedule ends after this many rows a unit, and then holds its last values.
_SCHEDULE_ROWS_PER_UNIT = 25
# A first batch may be tiny, so the grid is sized for at least this many rows.
_MIN_EXPECTED_ROWS = 400
# Early statistics go stale as the codebook moves. They decay by exp(-this) over the schedule.
_STATISTICS_DECAY = 10.0
# Online training that is recorded pauses so many times.
_RECORDED_SLICES = 2000


class MapEpoch(NamedTuple):
    """What a callback sees after each pass over the rows."""

    epoch: int
    radius: float
    weights: Floats
    """weights[row, column, feature]"""


class MapData(NamedTuple):
    space: FeatureSpace
    rows: EncodedRows
    label: pl.Series | None = None


def read_map_data(
    data: Any,
    reading: ReadOptions,
    label: str | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    screen: bool = True,
) -> MapData:
    """Without `screen`, the only columns left out are e-mail addresses and phone numbers."""
    if is_bare_rows(data):
        if label is not None or ignore:
            raise InputError("An array's columns have no names to label or ignore. Give a frame.")
        space = ArraySpace.fit(array := as_matrix(data))
        return MapData(space, space.encode(array, reading))
    table = read(data, reading)
    emit(*table.notices)
    label = None if label is None else find_column(table, label, "--label")
    excluded = {label, *(find_column(table, name, "--ignore") for name in ignore)}
    names = [name for name in table.frame.columns if name not in excluded]
    kept = {find_column(table, name, "--keep") for name in keep}
    dropped = screen_columns(table, (n for n in names if n not in kept), contacts_only=not screen)
    dropped = {name: reason for name, reason in dropped.items() if reason != FREE_TEXT}
    notify_left_out(dropped)
    used = [name for name in names if name not in dropped]
    labels = None if label is None else table.frame[label]
    if labels is not None and label not in kept and (private := _private(labels, table)):
        raise InputError(
            f"--label {label!r} holds {private}, which the map would save and show. To allow "
            "that, name it with --keep too."
        )
    return MapData(*TableSpace.fit_encode(table, used, names, reading), labels)


def _private(labels: pl.Series, table: Table) -> str | None:
    if holds_contacts(labels, table.raw[labels.name]):
        return "e-mail addresses or phone numbers"
    has_sentences = labels.dtype == pl.String and holds_sentences(labels, labels.unique())
    return "sentences" if has_sentences else None


def fit_map(
    data: MapData,
    options: MapOptions,
    seed: int | None = 0,
    threads: int | None = None,
    progress: Progress | None = None,
    callback: Callback[MapEpoch] | None = None,
    record: bool | int = False,
) -> tuple[Map, Matches]:
    """The map, and the training rows' matches on it."""
    rows, rng, workers = data.rows.vectors, seeded(seed), thread_count(threads)
    grid, codebook = _initialize(rows, len(rows), options, rng)
    epochs = options.epochs or default_epochs(len(rows), grid)
    trainer = MapTrainer(rows, codebook, grid, options.schedule_for(grid), epochs, options.method)
    callback, recorder = checked_callback(callback), recorder_for(record, codebook.padded.nbytes)

    def finish() -> tuple[Map, Matches]:
        matches = match_rows(rows, codebook, workers)
        statistics = _statistics(data, matches, grid)
        source = data.rows.table.name if data.rows.table else "an array"
        som = Map(grid, data.space, codebook, statistics, source, trainer.epoch, options.clusters)
        som.threads = threads
        if data.label is not None:
            som.labels = label_units(data.label, matches.bmus, som.division.of_cell)
        if recorder:
            som.recording = MapRecording.of(grid, *data, recorder.finish(trainer.snapshot()))
        return som, matches

    if recorder:
        recorder.offer(trainer.snapshot)
    try:
        for ends_epoch in trainer.slices(rng, workers, _RECORDED_SLICES if recorder else 1):
            if progress:
                progress(trainer.progress)
            if recorder:
                recorder.offer(trainer.snapshot)
            if callback and ends_epoch:
                weights = data.space.weights(codebook).reshape(*grid.shape, -1)
                if callback(MapEpoch(trainer.epoch, trainer.radius, weights)):
                    break
    except KeyboardInterrupt:
        raise Interrupted(finish()[0]) from None
    return finish()


@dataclass
class IncrementalTrainer:
    """Online training on a stream of unknown length."""

    options: MapOptions
    rng: np.random.Generator
    threads: int | None
    ignore: Sequence[str] = ()
    progress: float = 0.0
    """Through the schedule, from 0 to 1."""

    def partial_fit(self, old: Map | None, batch: Any) -> Map:
        """A new map, after one pass. The first batch fixes the grid and the feature space."""
        if old is None:
            data = read_map_data(batch, ReadOptions(), ignore=self.ignore, screen=False)
            expected = max(len(data.rows.vectors), _MIN_EXPECTED_ROWS)
            grid, codebook = _initialize(data.rows.vectors, expected, self.options, self.rng)
        else:
            data = MapData(old.space, old.space.encode(batch, ReadOptions()))
            grid, codebook = old.grid, Vectors.of(old.cells.values)
        rows, schedule = data.rows.vectors, self.options.schedule_for(grid)
        order = self.rng.permutation(len(rows))
        step = 1 / max(_SCHEDULE_ROWS_PER_UNIT * grid.units, len(rows))
        *_, progress = train_online(rows, order, codebook, grid, schedule, self.progress, step)
        statistics = _statistics(data, match_rows(rows, codebook, thread_count(self.threads)), grid)
        if old is None:
            som = Map(grid, data.space, codebook, statistics, "a stream", 1, self.options.clusters)
        else:
            decay = math.exp(_STATISTICS_DECAY * (self.progress - progress))
            statistics = old.census.merged(statistics, decay)
            som = replace(old, cells=codebook, census=statistics, labels=None, recording=None)
        som.threads, self.progress = self.threads, progress
        return som


def _initialize(
    rows: Vectors, expected_rows: int, options: MapOptions, rng: np.random.Generator
) -> tuple[Grid, Vectors]:
    plane = principal_plane(rows)
    grid = options.grid_for(expected_rows, np.linalg.norm(plane.axes, axis=1))
    if options.clusters and options.clusters > grid.units:
        raise InputError(
            f"A map of {grid} units cannot hold {counted(options.clusters, 'cluster')}. Ask for "
            "fewer, or give a larger shape."
        )
    if options.start == "random":
        return grid, random_codebook(rows, plane.mean, grid.units, rng)
    return grid, pca_codebook(plane, grid)


def _statistics(data: MapData, matches: Matches, grid: Grid) -> UnitStatistics:
    if not (matched := matches.bmus >= 0).any():
        raise InputError("None of the rows has a value to learn from.")
    hits = np.bincount(matches.bmus[matched], minlength=grid.units).astype(np.float64)
    distances = matches.distances[matched]
    errors = np.array([distances.mean(), np.median(distances), topographic_error(matches, grid)])
    return UnitStatistics(hits, data.space.totals(data.rows, matches.bmus, grid.units), errors)
