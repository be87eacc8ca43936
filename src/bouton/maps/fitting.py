"""From data to a `Map`: all at once, or from one part of a stream after another."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bouton.compute.threads import thread_count
from bouton.core.checks import seeded
from bouton.core.errors import InputError, Interrupted, counted
from bouton.core.notices import emit
from bouton.core.progress import Progress
from bouton.files.options import ReadOptions
from bouton.files.table import read
from bouton.maps.array_space import ArraySpace, Taken, as_numbers
from bouton.maps.grid import Grid
from bouton.maps.initialization import cells_among, cells_on, principal_plane
from bouton.maps.labels import Labels
from bouton.maps.map import Map
from bouton.maps.options import MapOptions
from bouton.maps.statistics import Census
from bouton.maps.table_space import TableSpace, fit_columns
from bouton.maps.training import train_batch, train_online, usual_epochs
from bouton.maps.vectors import Matches, Points, matches
from bouton.preprocessing.dataset import find_column
from bouton.preprocessing.table import is_bare_rows

# A stream's map has settled after this many rows a cell. It goes on learning, gently.
_ROWS_TO_SETTLE = 25
# The first part of a stream may be tiny, so the map is sized for at least this many rows.
_LEAST_STREAM = 400
# Rows that were counted before the map settled fade by e to this power, as their cells moved on.
_FADE = 10.0


class Material(NamedTuple):
    """The rows to learn from."""

    space: ArraySpace | TableSpace
    taken: Taken
    label: pl.Series | None = None

    @property
    def source(self) -> str:
        return self.taken.table.name if self.taken.table else "an array"


class Made(NamedTuple):
    map: Map
    found: Matches
    """Where the training rows fell."""


def gather(
    data: Any,
    reading: ReadOptions,
    label: str | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    screen: bool = True,
) -> Material:
    """`screen` allows columns such as identifiers to be left out."""
    if is_bare_rows(data):
        if label is not None or ignore:
            raise InputError("An array's columns have no names to label or ignore. Give a frame.")
        space = ArraySpace.around(array := as_numbers(data))
        return Material(space, space.take(array, reading))
    table = read(data, reading)
    emit(*table.notices)
    label = None if label is None else find_column(table, label, "--label")
    aside = {label, *(find_column(table, name, "--ignore") for name in ignore)}
    positions = [name for name in table.frame.columns if name not in aside]
    kept = {find_column(table, name, "--keep") for name in keep}
    used = fit_columns(table, positions, kept) if screen else positions
    labels = None if label is None else table.frame[label]
    return Material(*TableSpace.around(table, used, positions, reading), labels)


def make_map(
    material: Material,
    options: MapOptions,
    seed: int | None = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Made:
    rows, random, workers = material.taken.points, seeded(seed), thread_count(threads)
    grid, cells = _begin(rows, len(rows), options, random)
    epochs = int(options.epochs or usual_epochs(len(rows), grid))
    schedule, done = options.schedule_for(grid), 0.0

    def online() -> Iterator[float]:
        for epoch in range(epochs):
            order, pace = random.permutation(len(rows)), 1 / (epochs * len(rows))
            yield from train_online(rows, order, cells, grid, schedule, epoch / epochs, pace)

    def finish(passes: int) -> Made:
        space, taken, label = material
        found = matches(rows, cells, workers)
        census = _census(space, taken, found, grid)
        made = Map(grid, space, cells, census, material.source, passes, options.clusters)
        made.threads = threads
        if label is not None:
            made.labels = Labels.of(label, found.best, made.division.of_cell)
        return Made(made, found)

    batch = train_batch(rows, cells, grid, schedule, epochs, workers)
    try:
        for done in batch if options.method == "batch" else online():
            if progress:
                progress(done)
    except KeyboardInterrupt:
        raise Interrupted(finish(math.floor(done * epochs + 1e-9)).map) from None
    return finish(epochs)


@dataclass
class Stream:
    """Online training with no end in sight."""

    options: MapOptions
    random: np.random.Generator
    threads: int | None
    passed_over: Sequence[str] = ()
    """Columns not to learn from."""
    map: Map | None = None
    done: float = 0.0
    """How far the map has settled, from 0 to 1."""

    def learn(self, data: Any) -> Map:
        """One pass over these rows. The first call fixes the grid and the columns' scales."""
        old, options = self.map, self.options
        if old is None:
            space, taken, _ = gather(data, ReadOptions(), ignore=self.passed_over, screen=False)
            expected = max(len(taken.points), _LEAST_STREAM)
            grid, cells = _begin(taken.points, expected, options, self.random)
        else:
            space, taken = old.space, old.space.take(data, ReadOptions())
            grid, cells = old.grid, Points.of(old.cells.values)
        rows, before = taken.points, self.done
        order, schedule = self.random.permutation(len(rows)), options.schedule_for(grid)
        pace = 1 / max(_ROWS_TO_SETTLE * grid.cells, len(rows))
        *_, done = train_online(rows, order, cells, grid, schedule, before, pace)
        census = _census(space, taken, matches(rows, cells, thread_count(self.threads)), grid)
        if old is None:
            self.map = Map(grid, space, cells, census, "a stream", 1, options.clusters)
        else:
            census = old.census.joined(census, math.exp(_FADE * (before - done)))
            self.map = replace(old, cells=cells, census=census, labels=None)
        self.map.threads, self.done = self.threads, done
        return self.map


def _begin(
    rows: Points, expected: int, options: MapOptions, random: np.random.Generator
) -> tuple[Grid, Points]:
    plane = principal_plane(rows)
    grid = options.grid_for(expected, plane.spreads)
    if options.clusters and options.clusters > grid.cells:
        raise InputError(
            f"A map of {grid} cells cannot hold {counted(options.clusters, 'cluster')}. Ask for "
            "fewer, or give a larger shape."
        )
    if options.start == "random":
        return grid, cells_among(rows, plane, grid, random)
    return grid, cells_on(plane, grid)


def _census(space: ArraySpace | TableSpace, taken: Taken, found: Matches, grid: Grid) -> Census:
    if not found.known.any():
        raise InputError("None of the rows has a value to learn from.")
    return Census.of(found, space.totals(taken, found.best, grid.cells), grid)
