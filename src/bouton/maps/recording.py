"""The snapshots of a map's training, with a sample of the rows to draw them on."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from bouton.display.animation import Animation
from bouton.maps.grid import Grid
from bouton.maps.table_space import FeatureSpace
from bouton.maps.vectors import EncodedRows, MapSnapshot, Vectors, sample_indices

_MOST_ROWS = 1500


@dataclass(frozen=True)
class MapRecording:
    grid: Grid
    space: FeatureSpace
    rows: Vectors
    labels: list[str | None]
    snapshots: list[MapSnapshot]

    @classmethod
    def of(
        cls,
        grid: Grid,
        space: FeatureSpace,
        rows: EncodedRows,
        label: pl.Series | None,
        snapshots: list[MapSnapshot],
    ) -> Self:
        sample = sample_indices(len(rows.vectors), _MOST_ROWS)
        labels = [] if label is None else label[sample].cast(pl.String).to_list()
        return cls(grid, space, rows.vectors[sample], labels, snapshots)

    def animation(self) -> Animation:
        from bouton.maps.animation import unfolding

        return unfolding(self.grid, self.space, self.rows, self.labels, self.snapshots)
