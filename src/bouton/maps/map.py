"""`Map`: a trained self-organising map."""

from collections.abc import Collection, Iterator
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import polars as pl

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats, Ints
from bouton.core.errors import InputError
from bouton.core.forking import require_polars
from bouton.core.notices import NoticeCollector
from bouton.core.options import split_options
from bouton.display.page import Page, Reportable
from bouton.files.model_file import Savable, Saved
from bouton.files.options import ReadOptions
from bouton.files.partitions import is_streamed
from bouton.maps.array_space import ArraySpace
from bouton.maps.base import BaseMap
from bouton.maps.clustering import Clustering
from bouton.maps.grid import Grid
from bouton.maps.labels import UnitLabels
from bouton.maps.matching import Matches, match_rows
from bouton.maps.report import map_page
from bouton.maps.statistics import UnitStatistics, topographic_error
from bouton.maps.table_space import FeatureSpace, TableSpace
from bouton.maps.vectors import EncodedRows, Vectors
from bouton.model.prediction_table import with_predictions


class Map(BaseMap, Savable, Reportable):
    """A trained self-organising map: the estimator's `map_`, and what `bouton map` saves.

    Its methods take a path, frame, dict or array, and the reader's options as keywords.
    """

    def predict(self, data: Any, **options: Any) -> Ints:
        """Each row's best-matching unit, numbered row by row from 0; -1 if it has no values."""
        return self.match(data, **options)[1].bmus.astype(np.int64)

    def quantization_error(self, data: Any, **options: Any) -> float:
        """The mean distance from a row to its best-matching unit."""
        return self.scores_of(self.match(data, **options)[1])["quantization_error"]

    def topographic_error(self, data: Any, **options: Any) -> float:
        """The share of rows whose two best-matching units are not neighbours."""
        return self.scores_of(self.match(data, **options)[1])["topographic_error"]

    def place(self, data: Any, **options: Any) -> pl.DataFrame:
        """Each row's `cell` (its unit), `map_row`, `map_column`, `cluster` and `unusualness`."""
        return self.placements(*self.match(data, **options))

    def fill(self, data: Any, **options: Any) -> Any:
        """Impute missing values from the best-matching units: a frame, or an array as in `fit`."""
        return self._impute(*self.match(data, **options))

    def predict_table(self, data: Any, *, typed: bool = False, **options: Any) -> pl.DataFrame:
        """The input as it was written, then `place`, then `filled_COL` for incomplete columns."""
        batches = self.predict_batches(data, typed=typed, **options)
        return pl.concat(batches, how="vertical_relaxed", rechunk=False)

    def predict_batches(
        self, data: Any, *, typed: bool = False, **options: Any
    ) -> Iterator[pl.DataFrame]:
        """As `predict_table`, but a large file or a folder of parts comes a batch at a time."""
        if not isinstance(space := self.space, TableSpace) or not is_streamed(data):
            return iter([self.prediction_table(*self.match(data, **options), typed)])
        reading = split_options(options, ReadOptions)[0]

        def find_incomplete(batch: Any) -> set[str]:
            return space.incomplete_columns(space.encode(batch, reading))

        def predict(batch: Any) -> pl.DataFrame:
            return self.prediction_table(*self.match(batch, **options), typed, to_fill)

        by_batch = space.preprocessor.map_batches
        # All batches need the same columns, so a silent pass first finds those to fill.
        with NoticeCollector().collecting():
            to_fill = set().union(*by_batch(find_incomplete, data, options))
        return by_batch(predict, data, options)

    def match(self, data: Any, **options: Any) -> tuple[EncodedRows, Matches]:
        """Encode and match rows once, for any of the next three methods."""
        rows = self.space.encode(data, split_options(options, ReadOptions)[0])
        return rows, match_rows(rows.vectors, self.cells, thread_count(self.threads))

    def scores_of(self, matches: Matches) -> dict[str, float]:
        if not matches.observed.any():
            raise InputError("None of these rows has a value in the columns of the map.")
        mean = float(np.nanmean(matches.distances))
        return self._scores(mean, topographic_error(matches, self.grid))

    def placements(self, rows: EncodedRows, matches: Matches) -> pl.DataFrame:
        require_polars("A map's table")
        bmus = matches.bmus.astype(np.int64)
        columns = {
            "cell": bmus,
            "map_row": bmus // self.grid.columns,
            "map_column": bmus % self.grid.columns,
            "cluster": self.division.of_cell[bmus],
            "unusualness": self._outlier_scores(rows, matches).astype(np.float32),
        }
        return pl.DataFrame(columns).select(pl.when(pl.col("cell") >= 0).then(pl.all()))

    def prediction_table(
        self,
        rows: EncodedRows,
        matches: Matches,
        typed: bool = False,
        to_fill: Collection[str] | None = None,
    ) -> pl.DataFrame:
        added = self.placements(rows, matches).get_columns()
        if rows.table is None:
            return pl.DataFrame(rows.values, self.space.names, orient="row").hstack(added)
        if isinstance(self.space, TableSpace):
            to_fill = self.space.incomplete_columns(rows) if to_fill is None else to_fill
            filled = self._impute(rows, matches) if to_fill else ()
            added += [c.alias(f"filled_{c.name}") for c in filled if c.name in to_fill]
        return with_predictions(rows.table, added, typed)

    def _outlier_scores(self, rows: EncodedRows, matches: Matches) -> Floats:
        """The distance to the nearest inlier unit, over the median distance in training."""
        inliers, distances = self.census.inlier_units(self.grid), matches.distances.copy()
        if len(others := np.flatnonzero(~np.isin(matches.bmus, inliers))):
            again = match_rows(
                rows.vectors[others], self.cells[inliers], thread_count(self.threads)
            )
            distances[others] = again.distances
        # Scale up partial distances, or a row would seem the nearer for its missing values.
        squares = distances**2 * self.cells.width / matches.observed.clip(1)
        if isinstance(self.space, TableSpace):
            squares = sum(self.space.clipped_distances(rows.values), squares)
        mean, median, _ = self.census.errors  # The median is 0 where most rows equal their BMU.
        return np.asarray(np.sqrt(squares) / max(median, mean / 100, 1e-6))

    def _impute(self, rows: EncodedRows, matches: Matches) -> Any:
        # A row without any value has the BMU -1, and so gets this last vector.
        mean = np.average(self.cells.values, axis=0, weights=self.census.hits)
        codebook = Vectors.of(np.vstack([self.cells.values, mean]))
        return self.space.impute(rows, codebook, matches.bmus % len(codebook))

    def page(self) -> Page:
        return map_page(self)

    def _repr_html_(self) -> str:
        return map_page(self, planes=False).fragment()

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
        space: FeatureSpace = (
            TableSpace.from_json(facts["table"])
            if "table" in facts
            else ArraySpace.from_json(facts["array"])
        )
        # Reshaping refuses arrays of another size, on which the kernels would overrun.
        units, width = grid.units, len(space.names)
        codebook = Vectors.of(arrays["cells"].reshape(units, width))
        hits, totals = arrays["hits"].reshape(units), arrays["totals"].reshape(units, 2, width)
        statistics = UnitStatistics(hits, totals, arrays["errors"].reshape(3))
        som = cls(grid, space, codebook, statistics, facts["source"], facts["epochs"])
        som.labels = facts["labels"] and UnitLabels(**facts["labels"])
        som.division = Clustering(arrays["clusters"].reshape(units), facts["separation"])
        return som

    def __getstate__(self) -> dict[str, Any]:
        unsaved = {"wanted_clusters": self.wanted_clusters, "threads": self.threads}
        return {"saved": tuple(self.to_saved()), "unsaved": unsaved}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(self.from_saved(Saved(*state["saved"]))), **state["unsaved"])

    def __repr__(self) -> str:
        return f"<Map: {self.grid} {self.grid.kind} units, {self.cells.width:,} features>"
