"""A map's codebook, and what follows from it: all that its plots and its report show."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from bouton.core.arrays import Floats
from bouton.core.attributes import StrictAttributes
from bouton.display.animation import Animated, Recording
from bouton.maps.clustering import Cluster, Clustering, cluster_units, profile_clusters
from bouton.maps.grid import Grid
from bouton.maps.labels import UnitLabels
from bouton.maps.statistics import UnitStatistics, u_matrix
from bouton.maps.table_space import FeatureSpace
from bouton.maps.vectors import Vectors


@dataclass(eq=False, repr=False)
class BaseMap(StrictAttributes, Animated):
    _settings = ("threads",)

    grid: Grid
    space: FeatureSpace
    cells: Vectors
    """The codebook, as the kernels hold it. See `weights`."""
    census: UnitStatistics
    """Per-unit statistics of the training rows."""
    source: str
    epochs: int
    wanted_clusters: int | None = None
    labels: UnitLabels | None = None
    threads: int | None = None
    recording: Recording | None = None

    @cached_property
    def weights(self) -> Floats:
        """The codebook as [row, column, feature]: an array's numbers, or a table's encoded ones."""
        return self.space.weights(self.cells).reshape(*self.grid.shape, -1)

    @cached_property
    def prototypes(self) -> pl.DataFrame:
        """The codebook vectors as rows of the data, on its original scale."""
        return self.space.prototypes(self.cells)

    @property
    def hits(self) -> Floats:
        """hits[row, column]: for how many training rows this is the best-matching unit."""
        return self.census.hits.reshape(self.grid.shape)

    @cached_property
    def u_matrix(self) -> Floats:
        """u_matrix[row, column]: the mean distance from a codebook vector to its neighbours'."""
        return np.reshape(u_matrix(self.cells, self.grid) * self.space.scale, self.grid.shape)

    @cached_property
    def division(self) -> Clustering:
        """The clustering of the units, and its silhouette."""
        return cluster_units(self.cells, self.grid, self.census, self.wanted_clusters)

    @cached_property
    def clusters(self) -> list[Cluster]:
        """Each cluster's size, and the features that distinguish it."""
        return profile_clusters(self.division.of_cell, self.cells, self.census, self.space)

    @property
    def scores(self) -> dict[str, float]:
        """The quantisation and topographic errors on the training rows."""
        mean, _, topographic = self.census.errors.tolist()
        return self._scores(mean, topographic)

    def _scores(self, distance: float, topographic: float) -> dict[str, float]:
        return {"quantization_error": distance * self.space.scale, "topographic_error": topographic}
