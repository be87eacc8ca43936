"""Divide the cells into clusters, by Ward's method, and say what sets each apart."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bouton.core.arrays import Floats, Ints
from bouton.core.errors import counted
from bouton.core.notices import warn
from bouton.maps.array_space import ArraySpace
from bouton.maps.grid import Grid
from bouton.maps.statistics import Census
from bouton.maps.table_space import TableSpace
from bouton.maps.vectors import Points, nearest_cells
from bouton.maps.ward import Ward, squared_distances

# Cells stand in for this many rows, each for its share, so that the work is the same for any map.
_STAND_INS = 1200
_MOST_CHOSEN = 20
# Below this separation, clusters only slice up a cloud, and more slices need to earn their place.
WEAK_SEPARATION, _WORTH_A_SLICE = 0.25, 0.005
# Two clusters stay apart where the rows between them thin out to this share, and each has so many.
_VALLEY, _ENOUGH_ROWS = 0.5, 20
_TRAITS = 3


class Division(NamedTuple):
    of_cell: NDArray[np.int64]
    """Each cell's cluster. The cluster with most rows is 0."""
    separation: float
    """The rows' silhouette, as estimated from their cells: near 1 for distinct clusters."""


@dataclass(frozen=True)
class Trait:
    feature: str
    mean: float
    """Over the cluster's rows, in the data's units. For a label, the share that has it."""
    overall: float
    texts: tuple[str, str]
    """Both as a person would write them."""


@dataclass(frozen=True)
class Cluster:
    number: int
    rows: int
    share: float
    traits: list[Trait]
    """The features that set it apart, the most telling first."""


def divide(cells: Points, grid: Grid, census: Census, wanted: int | None) -> Division:
    common = census.common_cells(grid)
    mass = np.cumsum(census.hits[common])
    drawn = np.searchsorted(mass, (np.arange(_STAND_INS) + 0.5) * mass[-1] / _STAND_INS)
    voters, votes = np.unique(common[drawn], return_counts=True)
    squares = squared_distances(cells.values[voters].astype(np.float64))
    tree = Ward(squares, votes)
    # Rows scatter around their cells, so two of them are apart even on one cell.
    apart = np.sqrt(squares + 2 * census.errors[1] ** 2)

    def cut(count: int) -> Division:
        labels = tree.labels(count)
        return Division(labels, _silhouette(apart, labels, votes))

    def merit(division: Division) -> float:
        slices = division.of_cell.max() * (division.separation < WEAK_SEPARATION)
        return float(division.separation - _WORTH_A_SLICE * slices)

    most = min(_MOST_CHOSEN, max(2, round(min(len(voters), mass[-1] / 2) / 2)))
    chosen = cut(wanted) if wanted else max(map(cut, range(2, most + 1)), key=merit)
    # The silhouette favours coarse divisions, in which close clusters pass for one.
    while not wanted and chosen.separation >= WEAK_SEPARATION and chosen.of_cell.max() + 1 < most:
        finer = cut(chosen.of_cell.max() + 2)
        if not _parts_at_a_valley(chosen.of_cell, finer.of_cell, cells[voters], voters, census):
            break
        chosen = finer
    if wanted and (count := int(chosen.of_cell.max()) + 1) < wanted:
        warn(f"The map has room for only {counted(count, 'cluster')}. Give it a larger shape.")
    of_cell = chosen.of_cell[nearest_cells(cells, cells[voters], threads=1)[0]]
    by_size = np.argsort(-np.bincount(of_cell, census.hits), kind="stable")
    return Division(np.argsort(by_size)[of_cell], chosen.separation)


def _silhouette(apart: Floats, labels: Ints, votes: Ints) -> float:
    if not labels.any():
        return 0.0
    members = [labels == label for label in range(labels.max() + 1)]
    means = np.array([np.average(apart[own], axis=0, weights=votes[own]) for own in members])
    within = means[labels, np.arange(len(labels))]
    between = np.where(members, np.inf, means).min(axis=0)
    return float(np.average((between - within) / np.maximum(between, within), weights=votes))


def _parts_at_a_valley(
    coarse: Ints, fine: Ints, cells: Points, numbers: Ints, census: Census
) -> bool:
    """Whether rows are scarce between the halves of the one cluster that `fine` splits."""
    parents, children = np.unique([coarse, fine], axis=1)
    halves = [fine == child for child in children[np.bincount(parents)[parents] > 1]]
    hits, values = census.hits[numbers], cells.values.astype(np.float64)
    if len(halves) != 2 or min(hits[half].sum() for half in halves) < _ENOUGH_ROWS:
        return False
    start, end = (np.average(values[half], axis=0, weights=hits[half]) for half in halves)
    way, both = end - start, halves[0] | halves[1]
    along = (values[both] - start) @ way / (way @ way)
    scatter = max(census.errors[1] / np.sqrt(cells.width * way @ way), 0.1)
    density = np.exp(-0.5 * ((np.linspace(0, 1, 11)[:, None] - along) / scatter) ** 2) @ hits[both]
    return bool(density.min() < _VALLEY * min(density[0], density[-1]))


def describe(
    division: Division, cells: Points, census: Census, space: ArraySpace | TableSpace
) -> list[Cluster]:
    """Features rank by how far the cluster lies from the rest along them, as the map sees it."""
    center, names = np.average(cells.values, axis=0, weights=census.hits), space.names
    overall, clusters = _means(census.totals), []
    for number in range(division.of_cell.max() + 1):
        own = division.of_cell == number
        rows, means = census.hits[own].sum(), _means(census.totals[own])
        lead = np.average(cells.values[own], axis=0, weights=census.hits[own]) - center
        # Of a column's labels, one that the cluster has says more than one that it lacks.
        by_column: dict[int, int] = {}
        for feature in np.argsort(-lead, kind="stable").tolist():
            if np.isfinite(means[feature]):
                by_column.setdefault(space.column_of(feature), feature)
        traits = []
        for feature in sorted(by_column.values(), key=lambda f: -abs(lead[f]))[:_TRAITS]:
            mean, usual = float(means[feature]), float(overall[feature])
            texts = space.text(feature, mean), space.text(feature, usual)
            if texts[0] != texts[1]:
                traits.append(Trait(names[feature], mean, usual, texts))
        clusters.append(Cluster(number, round(rows), float(rows / census.hits.sum()), traits))
    return clusters


def _means(totals: Floats) -> Floats:
    sums, counts = totals.sum(axis=0)
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))
