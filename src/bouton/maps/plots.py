"""Pictures of a self-organising map. Each cell is drawn where the map's own grid puts it."""

import math
from collections import Counter
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from bouton.core.arrays import Floats
from bouton.core.errors import InputError, suggestion
from bouton.display import style
from bouton.display.style import AMOUNT, BLUE, FAINT, INK, SERIES, SMALL, canvas, short
from bouton.maps.grid import Grid
from bouton.maps.map import Map

# Beyond this many cells, a page holds them as an image and not as shapes.
_MOST_SHAPES = 150
_MOST_WRITTEN = 50
_BARE = "#f3f6f9"


def u_matrix(subject: Any, ax: Axes | None = None) -> Axes:
    """How far each cell lies from its neighbours, with the clusters' borders and numbers."""
    som = _map_of(subject)
    with canvas(ax) as ax:
        cells = _paint(ax, som, array=som.u_matrix.ravel(), cmap=AMOUNT)
        style.color_bar(ax, cells, "Distance to neighbours")
        for cluster in som.clusters:
            own = som.division.of_cell == cluster.number
            places = som.grid.positions[own]
            center = np.average(places, axis=0, weights=som.census.hits[own])
            nearest = places[((places - center) ** 2).sum(axis=1).argmin()]
            _write(ax, nearest, str(cluster.number), size=12, weight="bold")
    return ax


def hits(subject: Any, ax: Axes | None = None) -> Axes:
    """In each cell a mark, whose area is the number of training rows that fell there."""
    som = _map_of(subject)
    with canvas(ax) as ax:
        _paint(ax, som, facecolors=_BARE)
        sizes = np.sqrt(som.census.hits / som.census.hits.max())
        marks = som.grid.positions[:, None] + sizes[:, None, None] * _corners(som.grid)
        as_image = som.grid.cells > _MOST_SHAPES
        ax.add_collection(PolyCollection(list(marks), color=BLUE, lw=0, rasterized=as_image))
        style.note(ax, f"A full cell has {som.census.hits.max():,.0f} rows")
    return ax


def plane(subject: Any, feature: str | int, ax: Axes | None = None) -> Axes:
    """One feature's value in each cell, in the data's units: "age", "colour = red", or 0."""
    som = _map_of(subject)
    names = som.space.names
    if feature not in (*names, *range(len(names))):
        raise InputError(f"The map has no feature {feature!r}. {suggestion(feature, names)}")
    index = names.index(feature) if isinstance(feature, str) else feature
    values = som.space.in_units(som.cells)[:, index]
    with canvas(ax) as ax:
        cells = _paint(ax, som, array=values, cmap=AMOUNT)
        ticks = np.unique(np.linspace(values.min(), values.max(), 3))
        style.color_bar(ax, cells, "", ticks)
        assert cells.colorbar is not None
        cells.colorbar.set_ticks(list(ticks), labels=[som.space.text(index, t) for t in ticks])
    return ax


def labels(subject: Any, ax: Axes | None = None) -> Axes:
    """The column that was given as the label: each cell's commonest value, or its mean."""
    som = _map_of(subject)
    if som.labels is None:
        raise InputError("This map has no labels. Name their column with --label, or label=.")
    of_cell = som.labels.of_cell
    with canvas(ax) as ax:
        if som.labels.agreement is None:
            colors = AMOUNT.with_extremes(bad="#d5d9de")
            cells = _paint(ax, som, array=np.array(of_cell, float), cmap=colors)
            style.color_bar(ax, cells, som.labels.name)
            return ax
        ranked = [label for label, _ in Counter(of_cell).most_common() if label is not None]
        if len(ranked) <= len(SERIES):
            color = dict(zip(sorted(ranked, key=str), SERIES, strict=False))
            _paint(ax, som, facecolors=[color.get(label or "", "white") for label in of_cell])
            entries = [(Patch(color=own), short(label, 14)) for label, own in color.items()]
            style.legend(ax, entries, columns=3 if max(len(e[1]) for e in entries) > 7 else 5)
            return ax
        # Colours would repeat, so the largest patches have their label written on them.
        tint = {label: to_rgba(SERIES[n % len(SERIES)], 0.35) for n, label in enumerate(ranked)}
        _paint(ax, som, facecolors=[tint.get(label or "", (1, 1, 1, 1)) for label in of_cell])
        for label, places in _patches(som.grid, of_cell)[:_MOST_WRITTEN]:
            middle = places[abs(places - np.median(places, axis=0)).sum(axis=1).argmin()]
            _write(ax, middle, short(label, 9), size=SMALL - 2)
    return ax


def _patches(grid: Grid, of_cell: list[Any]) -> list[tuple[str, Floats]]:
    """Each stretch of neighbours with one label, and their places. The largest come first."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    names = np.array(of_cell, object)
    joined = grid.links[:, np.equal(*names[grid.links])]
    graph = coo_array((np.ones(joined.shape[1]), joined), shape=(grid.cells,) * 2)
    patch = connected_components(graph)[1]
    patches = [patch == number for number in np.argsort(-np.bincount(patch), kind="stable")[:500]]
    return [(names[own][0], grid.positions[own]) for own in patches if names[own][0] is not None]


def _map_of(subject: Any) -> Map:
    """A map, or the estimator that holds one."""
    if not isinstance(som := getattr(subject, "map_", subject), Map):
        raise InputError(f"This picture is of a trained map, not of {subject!r}.")
    return som


def _corners(grid: Grid) -> Floats:
    """Of a cell around the origin, whose sides face its neighbours at a distance of 1."""
    sides = 6 if grid.kind == "hexagonal" else 4
    angles = (2 * np.arange(sides) + 1) * np.pi / sides
    reach = 0.5 / math.cos(math.pi / sides)
    return np.column_stack([reach * np.cos(angles), reach * np.sin(angles)])


def _paint(ax: Axes, som: Map, **look: Any) -> PolyCollection:
    """All cells, and the borders between clusters."""
    grid, corners = som.grid, _corners(som.grid)
    if grid.cells > _MOST_SHAPES:  # Flat colours make a small image.
        look |= {"rasterized": True, "antialiased": False, "lw": 0}
    else:
        look |= {"edgecolors": FAINT, "lw": 0.4}
    shapes = grid.positions[:, None] + corners
    cells = PolyCollection(list(shapes), **look)
    ax.add_collection(cells)
    ours, theirs = grid.links[:, np.not_equal(*som.division.of_cell[grid.links])]
    ways = grid.offsets(ours, theirs)
    half_side = ways[:, ::-1] * (1, -1) * np.tan(np.pi / len(corners)) / 2
    middles = grid.positions[ours] + ways / 2
    borders = np.stack([middles - half_side, middles + half_side], axis=1)
    # As one broken line, which takes a page far less room than many.
    line = np.pad(borders, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2)
    ax.plot(*line.T, color=INK, lw=1, solid_capstyle="round")
    (left, top), (right, bottom) = shapes.min(axis=(0, 1)) - 0.1, shapes.max(axis=(0, 1)) + 0.1
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()
    return cells


def _write(ax: Axes, place: Floats, text: str, **look: Any) -> None:
    halo = [withStroke(linewidth=2.5, foreground="white")]
    ax.text(
        place[0], place[1], text, ha="center", va="center", color=INK, path_effects=halo, **look
    )
