"""`Map`: a trained self-organising map, and all that it can say about rows."""

from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats
from bouton.core.errors import InputError
from bouton.core.notices import NoticeCollector
from bouton.core.options import split_options
from bouton.files.atomic import PathLike
from bouton.files.model_file import Saved, write_model_file
from bouton.files.options import ReadOptions
from bouton.files.partitions import is_streamed
from bouton.maps.array_space import ArraySpace, Taken
from bouton.maps.clustering import Cluster, Division, describe, divide
from bouton.maps.grid import Grid
from bouton.maps.labels import Labels
from bouton.maps.statistics import Census, topographic_error
from bouton.maps.table_space import TableSpace
from bouton.maps.vectors import Matches, Points, matches
from bouton.model.prediction_table import with_answers
from bouton.preprocessing.batches import by_batch


@dataclass(eq=False, repr=False)
class Map:
    """A trained self-organising map: the estimator's `map_`, and what `bouton map` saves.

    Its methods take a path, frame, dict or array, and the reader's options as keywords.
    """

    grid: Grid
    space: ArraySpace | TableSpace
    cells: Points
    census: Census
    source: str
    epochs: int
    wanted_clusters: int | None = None
    labels: Labels | None = None
    threads: int | None = None

    @cached_property
    def weights(self) -> Floats:
        """weights[row, column, feature]: an array's own numbers, or a table's encoded ones."""
        return self.space.weights(self.cells).reshape(*self.grid.shape, -1)

    @cached_property
    def prototypes(self) -> pl.DataFrame:
        """The row that each cell stands for, in the data's units."""
        return self.space.prototypes(self.cells)

    @property
    def hits(self) -> Floats:
        """hits[row, column]: how many of the training rows fell on the cell."""
        return self.census.hits.reshape(self.grid.shape)

    @cached_property
    def u_matrix(self) -> Floats:
        """u_matrix[row, column]: the mean distance of the cell's weights from its neighbours'."""
        (cells, neighbours), values, count = self.grid.links, self.cells.values, self.grid.cells
        gaps = np.linalg.norm(values[cells] - values[neighbours], axis=1)
        means = np.bincount(cells, gaps, count) / np.bincount(cells, minlength=count).clip(1)
        return np.reshape(means * self.space.unit, self.grid.shape)

    @cached_property
    def division(self) -> Division:
        return divide(self.cells, self.grid, self.census, self.wanted_clusters)

    @cached_property
    def clusters(self) -> list[Cluster]:
        return describe(self.division, self.cells, self.census, self.space)

    @property
    def scores(self) -> dict[str, float]:
        """On the training rows."""
        mean, _, folded = self.census.errors.tolist()
        return {"quantization_error": mean * self.space.unit, "topographic_error": folded}

    def predict(self, data: Any, **options: Any) -> NDArray[np.int64]:
        """Each row's cell, numbered row by row from 0. A row without any value gets -1."""
        return self.match(data, **options)[1].best.astype(np.int64)

    def quantization_error(self, data: Any, **options: Any) -> float:
        """The mean distance from a row to its cell."""
        return self.scores_of(self.match(data, **options)[1])["quantization_error"]

    def topographic_error(self, data: Any, **options: Any) -> float:
        """The share of rows whose two nearest cells are not neighbours."""
        return self.scores_of(self.match(data, **options)[1])["topographic_error"]

    def place(self, data: Any, **options: Any) -> pl.DataFrame:
        """Each row's `cell`, `map_row`, `map_column`, `cluster` and `unusualness`."""
        return self.places(*self.match(data, **options))

    def fill(self, data: Any, **options: Any) -> Any:
        """The rows with each gap filled from their cell: an array for a map of one, or a frame."""
        return self._filled(*self.match(data, **options))

    def predict_table(self, data: Any, *, typed: bool = False, **options: Any) -> pl.DataFrame:
        """The input as it was written, then `place`, then `filled_COL` for columns with gaps."""
        batches = self.predict_batches(data, typed=typed, **options)
        return pl.concat(batches, how="vertical_relaxed", rechunk=False)

    def predict_batches(
        self, data: Any, *, typed: bool = False, **options: Any
    ) -> Iterator[pl.DataFrame]:
        """As `predict_table`, but a large file or a folder of parts comes a batch at a time."""
        if not isinstance(space := self.space, TableSpace) or not is_streamed(data):
            return iter([self.answers(*self.match(data, **options), typed)])
        reading, intake = split_options(options, ReadOptions)[0], space.intake
        # All batches need the same columns, so a silent pass first finds those with gaps.
        with NoticeCollector().collecting():
            gaps = by_batch(lambda b: space.gappy(space.take(b, reading)), data, intake, options)
            gappy = {name for names in gaps for name in names}
        return by_batch(
            lambda batch: self.answers(*self.match(batch, **options), typed, gappy),
            data,
            intake,
            options,
        )

    def match(self, data: Any, **options: Any) -> tuple[Taken, Matches]:
        """Read and match rows once, for any of the next three methods."""
        taken = self.space.take(data, split_options(options, ReadOptions)[0])
        return taken, matches(taken.points, self.cells, thread_count(self.threads))

    def scores_of(self, found: Matches) -> dict[str, float]:
        if not found.known.any():
            raise InputError("None of these rows has a value in the columns of the map.")
        return {
            "quantization_error": float(np.nanmean(found.distances)) * self.space.unit,
            "topographic_error": topographic_error(found, self.grid),
        }

    def places(self, taken: Taken, found: Matches) -> pl.DataFrame:
        cell = found.best.astype(np.int64)
        places = {
            "cell": cell,
            "map_row": cell // self.grid.columns,
            "map_column": cell % self.grid.columns,
            "cluster": self.division.of_cell[cell],
            "unusualness": self._unusualness(taken, found).astype(np.float32),
        }
        return pl.DataFrame(places).select(pl.when(pl.col("cell") >= 0).then(pl.all()))

    def answers(
        self,
        taken: Taken,
        found: Matches,
        typed: bool = False,
        gappy: Collection[str] | None = None,
    ) -> pl.DataFrame:
        """`gappy` names the columns to fill; by default, those with gaps in these rows."""
        table, added = taken.table, self.places(taken, found).get_columns()
        if table is None:
            return pl.DataFrame(taken.values, self.space.names, orient="row").hstack(added)
        if isinstance(self.space, TableSpace):
            gappy = self.space.gappy(taken) if gappy is None else gappy
            filled = self._filled(taken, found) if gappy else ()
            added += [c.alias(f"filled_{c.name}") for c in filled if c.name in gappy]
        return with_answers(table, added, typed)

    def _unusualness(self, taken: Taken, found: Matches) -> Floats:
        """The distance to the nearest common cell, where that of a typical training row is 1."""
        common, distances = self.census.common_cells(self.grid), found.distances.copy()
        if len(strays := np.flatnonzero(~np.isin(found.best, common))):
            again = matches(taken.points[strays], self.cells[common], thread_count(self.threads))
            distances[strays] = again.distances
        # A row with gaps would else seem the nearer for them.
        squares = distances**2 * self.cells.width / found.known.clip(1)
        for feature in range(self.cells.width):
            squares += self.space.excess(taken.values, feature)
        mean, median, _ = self.census.errors  # The median is 0 where most rows lie on their cell.
        return np.asarray(np.sqrt(squares) / max(median, mean / 100, 1e-6))

    def _filled(self, taken: Taken, found: Matches) -> Any:
        # A row without any value is at -1, and gets the mean of all.
        mean = np.average(self.cells.values, axis=0, weights=self.census.hits)
        cells = Points.of(np.vstack([self.cells.values, mean]))
        return self.space.fill(taken, cells, found.best % len(cells))

    def report(self, path: PathLike) -> None:
        """Write the clusters and the pictures as one HTML page."""
        from bouton.maps.report import map_page

        map_page(self).write(path)

    def _repr_html_(self) -> str:
        from bouton.maps.report import map_page

        return map_page(self, planes=False).fragment()

    def save(self, path: PathLike) -> None:
        """Write the map, whole or not at all, for `bouton.load`."""
        write_model_file(path, self.to_saved())

    def to_saved(self) -> Saved:
        facts = {
            "grid": asdict(self.grid),
            "table" if isinstance(self.space, TableSpace) else "array": self.space.to_json(),
            "source": self.source,
            "epochs": self.epochs,
            "separation": self.division.separation,
            "labels": self.labels and asdict(self.labels),
        }
        arrays: dict[str, Any] = {"cells": self.cells.values, "clusters": self.division.of_cell}
        return Saved("map", facts, asdict(self.census) | arrays)

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        facts, arrays, grid = saved.facts, saved.arrays, Grid(**saved.facts["grid"])
        space: ArraySpace | TableSpace = (
            TableSpace.from_json(facts["table"])
            if "table" in facts
            else ArraySpace.from_json(facts["array"])
        )
        # Reshaping refuses arrays of another size, on which the kernels would overrun.
        count, width = grid.cells, len(space.names)
        cells = Points.of(arrays["cells"].reshape(count, width))
        hits, totals = arrays["hits"].reshape(count), arrays["totals"].reshape(count, 2, width)
        census = Census(hits, totals, arrays["errors"].reshape(3))
        labels = facts["labels"] and Labels(**facts["labels"])
        loaded = cls(grid, space, cells, census, facts["source"], facts["epochs"], labels=labels)
        loaded.division = Division(arrays["clusters"].reshape(count), facts["separation"])
        return loaded

    def __repr__(self) -> str:
        return f"<Map: {self.grid} {self.grid.kind} cells, {self.cells.width:,} features>"
