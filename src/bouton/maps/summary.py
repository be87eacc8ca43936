"""What the plots and the report show of a map."""

from typing import NamedTuple

from bouton.maps.clustering import Cluster, Clustering
from bouton.maps.grid import Grid
from bouton.maps.labels import UnitLabels
from bouton.maps.statistics import UnitStatistics
from bouton.maps.table_space import FeatureSpace
from bouton.maps.vectors import Vectors


class MapSummary(NamedTuple):
    grid: Grid
    space: FeatureSpace
    codebook: Vectors
    statistics: UnitStatistics
    clustering: Clustering
    clusters: list[Cluster]
    labels: UnitLabels | None
    scores: dict[str, float]
    source: str
    epochs: int
