"""The report on a self-organising map."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bouton.core.errors import counted
from bouton.core.lazy import LazyModule
from bouton.core.wording import plain_number
from bouton.display.page import Block, Facts, Page, PageTable, Picture, Section
from bouton.maps.base import BaseMap
from bouton.maps.clustering import WEAK_SILHOUETTE
from bouton.maps.table_space import TableSpace
from bouton.maps.vectors import EncodedRows

plots = LazyModule("bouton.maps.plots")

_MAX_PLANES, _MAX_COLUMNS, _MAX_OUTLIERS = 36, 40, 5
_WIDTH = 4.7


def map_page(som: BaseMap, *more: Section, planes: bool = True) -> Page:
    grid, rows = som.grid, round(som.census.hits.sum())
    lead = (
        f"{counted(rows, 'row')} on {grid} {grid.kind} units{', wrapped round' * grid.wrap}, "
        f"after {counted(som.epochs, 'epoch')}. Similar rows lie close together."
    )
    sections = [
        Section("Map quality", [_quality(som), *_overviews(som)]),
        Section("Clusters", _clusters(som)),
        *more,
        Section("Component planes", _component_planes(som) if planes else []),
        Section("Input columns", _columns(som)),
    ]
    return Page(f"A self-organising map of {Path(som.source).name or som.source}", lead, sections)


def map_json(som: BaseMap) -> dict[str, Any]:
    return {
        "rows": round(som.census.hits.sum()),
        "shape": som.grid.shape,
        "grid": som.grid.kind,
        "wrap": som.grid.wrap,
        "epochs": som.epochs,
        "features": som.space.names,
        **som.scores,
        "separation": som.division.separation,
        "label_agreement": som.labels and som.labels.agreement,
        "clusters": [asdict(cluster) for cluster in som.clusters],
    }


def error_facts(scores: dict[str, float]) -> list[tuple[str, str, str]]:
    quantization, topographic = scores.values()
    return [
        (
            "Quantisation error",
            plain_number(quantization),
            "mean distance to the best-matching unit",
        ),
        ("Topographic error", f"{topographic:.1%}", "rows whose two best units are not neighbours"),
    ]


def outlier_section(som: BaseMap, rows: EncodedRows, placements: pl.DataFrame) -> Section:
    """The most unusual rows, each with the value that adds most to its distance."""
    assert rows.table is not None
    assert isinstance(som.space, TableSpace)
    ranked = placements.with_row_index().drop_nulls()
    ranked = ranked.sort("unusualness", descending=True, maintain_order=True).head(_MAX_OUTLIERS)
    inliers, lines = som.cells.values[som.census.inlier_units(som.grid)], []
    for row, unusualness, cluster in ranked["index", "unusualness", "cluster"].rows():
        squares = np.nan_to_num(inliers - rows.vectors.values[row]) ** 2
        clipped = list(som.space.clipped_distances(rows.values[row]))
        name = som.space.column_name((squares[squares.sum(axis=1).argmin()] + clipped).argmax())
        value = f"{name}: {rows.table.raw[name][row]}"
        lines.append((rows.table.row_name(row), f"{unusualness:.1f}", cluster, value))
    header = "Where", "Unusualness", "Cluster", "Least fitting value"
    table = PageTable(header, lines, "lrrl", caption="A typical row has an unusualness of 1.")
    return Section("The most unusual rows", [table])


def _quality(som: BaseMap) -> Facts:
    facts, silhouette = error_facts(som.scores), som.division.separation
    facts.append(("Silhouette", f"{silhouette:z.2f}", "separation of the clusters, from 0 to 1"))
    if som.labels and (purity := som.labels.agreement) is not None:
        facts.append(("Purity", f"{purity:.1%}", f"rows with their unit's {som.labels.name}"))
    return Facts(facts)


def _size(som: BaseMap, margin: float) -> tuple[float, float]:
    width, height = som.grid.positions.max(axis=0) + 1
    return _WIDTH, float(np.clip(0.8 * _WIDTH * height / width, 1.2, _WIDTH)) + margin


def _overviews(som: BaseMap) -> list[Block]:
    ridges = "Dark ridges separate dissimilar rows. Lines are the borders of the numbered clusters."
    hits, size = "How many rows each unit matches best.", _size(som, 0.5)
    pictures: list[Block] = [
        Picture("U-matrix", ridges, lambda ax: plots.u_matrix(som, ax), size),
        Picture("Hits", hits, lambda ax: plots.hits(som, ax), size),
    ]
    if labels := som.labels:
        which, empty = ("mean", "grey") if labels.agreement is None else ("commonest", "white")
        caption = f"Each unit's {which} value; {empty} has no rows. The map never saw this column."
        size = _size(som, 1)
        pictures.append(Picture(labels.name, caption, lambda ax: plots.labels(som, ax), size))
    return pictures


def _clusters(som: BaseMap) -> list[Block]:
    labels = [som.labels] if som.labels else []
    header = ["Cluster", "Rows", *(own.name for own in labels), "Set apart by", "Here", "Overall"]
    rows: list[list[object]] = []
    for cluster in som.clusters:
        head: list[object] = [cluster.number, f"{cluster.rows:,} ({cluster.share:.0%})"]
        head += [own.of_cluster[cluster.number] for own in labels]
        for trait in [(t.feature, *t.texts) for t in cluster.traits] or [("", "", "")]:
            rows.append([*head, *trait])
            head = [""] * len(head)
    caption = "Means over the rows; for a label, the share of rows that have it."
    align = "l" * (len(header) - 2) + "rr"
    blocks: list[Block] = [PageTable(header, rows, align, caption=caption, wide=True)]
    if len(som.clusters) > 1 and som.division.separation < WEAK_SILHOUETTE:
        blocks.append(
            "These clusters overlap: take them as regions of one cloud. "
            "--clusters N gives another number."
        )
    return blocks


def _component_planes(som: BaseMap) -> list[Block]:
    """One for each column; of a category, for the label that varies most across the map."""
    by_spread = np.argsort(-som.cells.values.std(axis=0), kind="stable")
    features = som.space.one_per_column(by_spread.tolist())
    names, size = som.space.names, _size(som, 0.1)

    def picture(feature: int) -> Block:
        return Picture(names[feature], "", lambda ax: plots.plane(som, feature, ax), size)

    blocks = [picture(feature) for feature in sorted(features[:_MAX_PLANES])]
    if len(blocks) < len(features):
        blocks.insert(0, f"These {len(blocks)} of the {len(features):,} columns vary most.")
    return blocks


def _columns(som: BaseMap) -> list[Block]:
    if not isinstance(som.space, TableSpace):
        return []
    rows = list(som.space.preprocessor.describe().items())
    rest = len(rows) - _MAX_COLUMNS
    caption = f"And {counted(rest, 'more column')}." if rest > 0 else ""
    return [PageTable(("Column", "Taken as"), rows[:_MAX_COLUMNS], caption=caption)]
