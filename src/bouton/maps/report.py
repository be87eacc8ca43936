"""The report on a self-organising map."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bouton.core.errors import counted
from bouton.core.wording import plain_number
from bouton.display.page import Block, Facts, Page, PageTable, Picture, Section
from bouton.maps.array_space import Taken
from bouton.maps.clustering import WEAK_SEPARATION
from bouton.maps.map import Map
from bouton.maps.table_space import TableSpace
from bouton.preprocessing.encoders.describing import describe_column
from bouton.report import plots

_MOST_PLANES, _MOST_COLUMNS, _MOST_UNUSUAL = 36, 40, 5
_WIDTH = 4.7


def map_page(som: Map, *more: Section, planes: bool = True) -> Page:
    grid, rows = som.grid, round(som.census.hits.sum())
    lead = (
        f"{counted(rows, 'row')} on {grid} {grid.kind} cells{', wrapped round' * grid.wrap}, "
        f"after {counted(som.epochs, 'epoch')}. Rows that are alike lie close together."
    )
    sections = [
        Section("How well it fits", [_facts(som), *_overviews(som)]),
        Section("Clusters", _clusters(som)),
        *more,
        Section("Each column across the map", _planes(som) if planes else []),
        Section("What it reads", _columns(som)),
    ]
    return Page(f"A map of {Path(som.source).name or som.source}", lead, sections)


def map_facts(som: Map) -> dict[str, Any]:
    """The same as data."""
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


def unusual_section(som: Map, taken: Taken, places: pl.DataFrame) -> Section:
    """The rows that fit worst, each with the value that is furthest from its cell's."""
    assert taken.table is not None
    assert isinstance(som.space, TableSpace)
    ranked = places.with_row_index().drop_nulls()
    ranked = ranked.sort("unusualness", descending=True, maintain_order=True).head(_MOST_UNUSUAL)
    common, rows = som.cells.values[som.census.common_cells(som.grid)], []
    for row, unusualness, cluster in ranked["index", "unusualness", "cluster"].rows():
        squares = np.nan_to_num(common - taken.points.values[row]) ** 2
        excesses = [som.space.excess(taken.values[row], f) for f in range(som.cells.width)]
        feature = int((squares[squares.sum(axis=1).argmin()] + excesses).argmax())
        name = som.space.columns[som.space.column_of(feature)].name
        oddest = f"{name}: {taken.table.raw[name][row]}"
        rows.append((taken.table.row_name(row), f"{unusualness:.1f}", cluster, oddest))
    header = "Where", "Unusualness", "Cluster", "Least fitting value"
    table = PageTable(header, rows, "lrrl", caption="A typical row has an unusualness of 1.")
    return Section("The most unusual rows", [table])


def _facts(som: Map) -> Facts:
    quantization, topographic = som.scores.values()
    facts = [
        ("Quantisation error", plain_number(quantization), "mean distance from row to cell"),
        ("Topographic error", f"{topographic:.1%}", "rows whose two nearest cells do not touch"),
        ("Separation", f"{som.division.separation:z.2f}", "of the clusters, from 0 to 1"),
    ]
    if som.labels and som.labels.agreement is not None:
        remark = f"rows with their cell's {som.labels.name}"
        facts.append(("Agreement", f"{som.labels.agreement:.1%}", remark))
    return Facts(facts)


def _drawing(name: str, *subject: Any) -> Callable[[Any], object]:
    """Looked up when it is drawn, so that a page which is only printed loads no Matplotlib."""
    return lambda ax: getattr(plots, name)(*subject, ax=ax)


def _size(som: Map, margin: float) -> tuple[float, float]:
    across, down = som.grid.positions.max(axis=0) + 1
    return _WIDTH, float(np.clip(0.8 * _WIDTH * down / across, 1.2, _WIDTH)) + margin


def _overviews(som: Map) -> list[Block]:
    ridges = "Dark ridges part unlike rows. Lines are the borders of the numbered clusters."
    size = _size(som, 0.5)
    pictures: list[Block] = [
        Picture("U-matrix", ridges, _drawing("u_matrix", som), size),
        Picture("Hits", "How many rows fell on each cell.", _drawing("hits", som), size),
    ]
    if som.labels:
        which, empty = ("mean", "grey") if som.labels.agreement is None else ("commonest", "white")
        caption = f"Each cell's {which} value; {empty} has no rows. The map never saw this column."
        draw = _drawing("labels", som)
        pictures.append(Picture(som.labels.name, caption, draw, _size(som, 1)))
    return pictures


def _clusters(som: Map) -> list[Block]:
    labels = som.labels
    labelled = [labels.name] if labels else []
    header = ["Cluster", "Rows", *labelled, "Set apart by", "Here", "Overall"]
    rows: list[list[object]] = []
    for cluster in som.clusters:
        head: list[object] = [cluster.number, f"{cluster.rows:,} ({cluster.share:.0%})"]
        head += [labels.of_cluster[cluster.number]] if labels else []
        for trait in [(t.feature, *t.texts) for t in cluster.traits] or [("", "", "")]:
            rows.append([*head, *trait])
            head = [""] * len(head)
    caption = "Means over the rows; for a label, the share of rows that have it."
    blocks: list[Block] = [
        PageTable(header, rows, f"ll{'l' * bool(labels)}lrr", caption=caption, wide=True)
    ]
    if len(som.clusters) > 1 and som.division.separation < WEAK_SEPARATION:
        blocks.append(
            "These clusters run into each other: take them as regions of one cloud. "
            "--clusters N gives another number."
        )
    return blocks


def _planes(som: Map) -> list[Block]:
    """A plane for each column; of a category, for the label that varies most across the map."""
    space, spreads = som.space, som.cells.values.std(axis=0)
    by_column: dict[int, int] = {}
    for feature in np.argsort(-spreads, kind="stable").tolist():
        by_column.setdefault(space.column_of(feature), feature)
    shown = sorted(list(by_column.values())[:_MOST_PLANES])
    names, size = space.names, _size(som, 0.1)
    blocks: list[Block] = [Picture(names[f], "", _drawing("plane", som, f), size) for f in shown]
    if len(shown) < len(by_column):
        blocks.insert(0, f"These {len(shown)} of the {len(by_column):,} columns vary most.")
    return blocks


def _columns(som: Map) -> list[Block]:
    if not isinstance(space := som.space, TableSpace):
        return []
    columns, readings = space.columns[:_MOST_COLUMNS], space.intake.readings
    rows = [(column.name, describe_column(column, readings[column.name])) for column in columns]
    rest = len(space.columns) - len(rows)
    caption = f"And {counted(rest, 'more column')}." if rest else ""
    return [PageTable(("Column", "Taken as"), rows, caption=caption)]
