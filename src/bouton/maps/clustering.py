"""Cluster the codebook by Ward's method (Vesanto and Alhoniemi, 2000), and profile the clusters.

The number of clusters is chosen by the silhouette (Rousseeuw, 1987).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.core.notices import warn
from bouton.maps.grid import Grid
from bouton.maps.matching import best_matching_units
from bouton.maps.statistics import UnitStatistics
from bouton.maps.table_space import FeatureSpace
from bouton.maps.vectors import Vectors
from bouton.maps.ward import WardTree, squared_distances

# Units are resampled this many times in proportion to their hits, which bounds the work.
_SAMPLE_SIZE = 1200
_MAX_CLUSTERS = 20
# Below this silhouette, clusters only slice up one cloud, and each further one is penalised.
WEAK_SILHOUETTE, _CLUSTER_PENALTY = 0.25, 0.005
# A cluster is split where the density between its halves falls to this share of theirs.
_VALLEY_DENSITY, _MIN_HALF_ROWS = 0.5, 20
_TRAITS = 3


class Clustering(NamedTuple):
    of_cell: Ints
    """Each unit's cluster. The cluster with most rows is 0."""
    separation: float
    """The rows' silhouette, as estimated from their BMUs: near 1 for distinct clusters."""


@dataclass(frozen=True)
class Trait:
    feature: str
    mean: float
    """Over the cluster's rows, on the original scale. For a label, the share that has it."""
    overall: float
    texts: tuple[str, str]
    """Both means, formatted."""


@dataclass(frozen=True)
class Cluster:
    number: int
    rows: int
    share: float
    traits: list[Trait]
    """The features that distinguish it, strongest first."""


def cluster_units(
    codebook: Vectors, grid: Grid, statistics: UnitStatistics, wanted: int | None
) -> Clustering:
    inliers, median_error = statistics.inlier_units(grid), statistics.errors[1]
    mass = np.cumsum(statistics.hits[inliers])
    drawn = np.searchsorted(mass, (np.arange(_SAMPLE_SIZE) + 0.5) * mass[-1] / _SAMPLE_SIZE)
    units, weights = np.unique(inliers[drawn], return_counts=True)
    points, hits = codebook.values[units].astype(np.float64), statistics.hits[units]
    squares = squared_distances(points)
    tree = WardTree(squares, weights)
    # Rows scatter around their codebook vectors, so even two with one BMU are apart.
    distances = np.sqrt(squares + 2 * median_error**2)

    def cut(count: int) -> Clustering:
        labels = tree.cut(count)
        return Clustering(labels, _silhouette(distances, labels, weights))

    def score(clustering: Clustering) -> float:
        penalised = clustering.of_cell.max() * (clustering.separation < WEAK_SILHOUETTE)
        return float(clustering.separation - _CLUSTER_PENALTY * penalised)

    most = min(_MAX_CLUSTERS, max(2, round(min(len(units), mass[-1] / 2) / 2)))
    best = cut(wanted) if wanted else max(map(cut, range(2, most + 1)), key=score)
    # The silhouette favours few clusters, and so takes close ones for one.
    while not wanted and best.separation >= WEAK_SILHOUETTE and best.of_cell.max() + 1 < most:
        finer = cut(best.of_cell.max() + 2)
        if not _splits_at_valley(best.of_cell, finer.of_cell, points, hits, median_error):
            break
        best = finer
    if wanted and (count := int(best.of_cell.max()) + 1) < wanted:
        warn("The map has room for only {found:#cluster}. Give it a larger shape.", found=count)
    of_unit = best.of_cell[best_matching_units(codebook, codebook[units], threads=1)[0]]
    by_size = np.argsort(-np.bincount(of_unit, statistics.hits), kind="stable")
    return Clustering(np.argsort(by_size)[of_unit], best.separation)


def _silhouette(distances: Floats, labels: Ints, weights: Ints) -> float:
    if not labels.any():
        return 0.0
    masks = [labels == label for label in range(labels.max() + 1)]
    means = np.array([np.average(distances[own], axis=0, weights=weights[own]) for own in masks])
    within = means[labels, np.arange(len(labels))]
    between = np.where(masks, np.inf, means).min(axis=0)
    return float(np.average((between - within) / np.maximum(between, within), weights=weights))


def _splits_at_valley(coarse: Ints, fine: Ints, points: Floats, hits: Floats, error: float) -> bool:
    """Whether a kernel density estimate dips between the halves of the cluster that is split."""
    parents, children = np.unique([coarse, fine], axis=1)
    halves = [fine == child for child in children[np.bincount(parents)[parents] > 1]]
    if len(halves) != 2 or min(hits[half].sum() for half in halves) < _MIN_HALF_ROWS:
        return False
    start, end = (np.average(points[half], axis=0, weights=hits[half]) for half in halves)
    axis, both = end - start, halves[0] | halves[1]
    along = (points[both] - start) @ axis / (axis @ axis)
    bandwidth = max(error / np.sqrt(len(axis) * axis @ axis), 0.1)
    z = (np.linspace(0, 1, 11)[:, None] - along) / bandwidth
    density = np.exp(-0.5 * z**2) @ hits[both]
    return bool(density.min() < _VALLEY_DENSITY * min(density[0], density[-1]))


def profile_clusters(
    of_unit: Ints, codebook: Vectors, statistics: UnitStatistics, space: FeatureSpace
) -> list[Cluster]:
    """Features rank by the offset of the cluster's centroid from the overall one."""
    hits, overall, clusters = statistics.hits, _means(statistics.totals), []
    center, names = np.average(codebook.values, axis=0, weights=hits), space.names
    for number in range(of_unit.max() + 1):
        own = of_unit == number
        rows, means = hits[own].sum(), _means(statistics.totals[own])
        offset = np.average(codebook.values[own], axis=0, weights=hits[own]) - center
        # Of a column's labels, one that the cluster has says more than one that it lacks.
        ranked = np.argsort(-offset, kind="stable")
        features = space.one_per_column(ranked[np.isfinite(means[ranked])].tolist())
        traits = []
        for feature in sorted(features, key=lambda f: -abs(offset[f]))[:_TRAITS]:
            here, everywhere = float(means[feature]), float(overall[feature])
            texts = space.format(feature, here), space.format(feature, everywhere)
            if texts[0] != texts[1]:
                traits.append(Trait(names[feature], here, everywhere, texts))
        clusters.append(Cluster(number, round(rows), float(rows / hits.sum()), traits))
    return clusters


def _means(totals: Floats) -> Floats:
    sums, counts = totals.sum(axis=0)
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))
