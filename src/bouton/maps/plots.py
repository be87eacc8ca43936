"""The plots of a self-organising map. Each takes a `Map`, or the estimator that has one."""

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
from bouton.maps.base import BaseMap
from bouton.maps.grid import Grid

# More units than this are rasterised, to keep a page small.
_MAX_POLYGONS = 150
_MAX_TEXTS = 50


def u_matrix(subject: Any, ax: Axes | None = None) -> Axes:
    """The U-matrix: each unit's distance from its neighbours, with the clusters outlined."""
    distances = (som := _map_of(subject)).u_matrix.ravel()
    with canvas(ax) as ax:
        style.color_bar(ax, _units(ax, som, array=distances, cmap=AMOUNT), "Distance to neighbours")
        for cluster in som.clusters:
            own = som.division.of_cell == cluster.number
            positions = som.grid.positions[own]
            center = np.average(positions, axis=0, weights=som.census.hits[own])
            nearest = positions[((positions - center) ** 2).sum(axis=1).argmin()]
            _text(ax, nearest, str(cluster.number), size=12, weight="bold")
    return ax


def hits(subject: Any, ax: Axes | None = None) -> Axes:
    """The hit histogram: in each unit a mark, whose area is the number of its training rows."""
    som = _map_of(subject)
    counts, rasterized = som.census.hits, som.grid.units > _MAX_POLYGONS
    sizes = np.sqrt(counts / counts.max())
    marks = som.grid.positions[:, None] + sizes[:, None, None] * _corners(som.grid)
    with canvas(ax) as ax:
        _units(ax, som, facecolors="#f3f6f9")
        ax.add_collection(PolyCollection(list(marks), color=BLUE, lw=0, rasterized=rasterized))
        style.note(ax, f"A full unit has {counts.max():,.0f} rows")
    return ax


def plane(subject: Any, feature: str | int, ax: Axes | None = None) -> Axes:
    """A component plane: one feature's value in each unit. Give "age", "colour = red", or 0."""
    names = (som := _map_of(subject)).space.names
    if feature not in (*names, *range(len(names))):
        raise InputError(f"The map has no feature {feature!r}. {suggestion(feature, names)}")
    index = names.index(feature) if isinstance(feature, str) else feature
    values = som.space.decode(som.cells)[:, index]
    ticks = np.unique(np.linspace(values.min(), values.max(), 3))
    with canvas(ax) as ax:
        units = _units(ax, som, array=values, cmap=AMOUNT)
        style.color_bar(ax, units, "", ticks)
        assert units.colorbar is not None
        units.colorbar.set_ticks(list(ticks), labels=[som.space.format(index, t) for t in ticks])
    return ax


def labels(subject: Any, ax: Axes | None = None) -> Axes:
    """The column that was given as the label: each unit's majority value, or its mean."""
    if (labels := (som := _map_of(subject)).labels) is None:
        raise InputError("This map has no labels. Name their column with --label, or label=.")
    of_unit = labels.of_cell
    ranked = [label for label, _ in Counter(of_unit).most_common() if label is not None]
    with canvas(ax) as ax:
        if labels.agreement is None:
            colors = AMOUNT.with_extremes(bad="#d5d9de")
            units = _units(ax, som, array=np.array(of_unit, float), cmap=colors)
            style.color_bar(ax, units, labels.name)
        elif len(ranked) <= len(SERIES):
            color = dict(zip(sorted(ranked, key=str), SERIES, strict=False))
            _units(ax, som, facecolors=[color.get(label or "", "white") for label in of_unit])
            entries = [(Patch(color=own), short(label, 14)) for label, own in color.items()]
            style.legend(ax, entries, columns=3 if max(len(e[1]) for e in entries) > 7 else 5)
        else:  # Colours repeat, so the largest regions have their label written on them.
            tint = {label: to_rgba(SERIES[n % len(SERIES)], 0.35) for n, label in enumerate(ranked)}
            _units(ax, som, facecolors=[tint.get(label or "", (1, 1, 1, 1)) for label in of_unit])
            for label, region in _regions(som.grid, of_unit)[:_MAX_TEXTS]:
                middle = region[abs(region - np.median(region, axis=0)).sum(axis=1).argmin()]
                _text(ax, middle, short(label, 9), size=SMALL - 2)
    return ax


def _map_of(subject: Any) -> BaseMap:
    if not isinstance(som := getattr(subject, "map_", subject), BaseMap):
        raise InputError(f"This plot needs a trained map, not {subject!r}.")
    return som


def _regions(grid: Grid, of_unit: list[Any]) -> list[tuple[str, Floats]]:
    """The connected components of units with one label, as positions, largest first."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    names = np.array(of_unit, object)
    links = grid.links[:, np.equal(*names[grid.links])]
    graph = coo_array((np.ones(links.shape[1]), links), shape=(grid.units,) * 2)
    region = connected_components(graph)[1]
    masks = [region == number for number in np.argsort(-np.bincount(region), kind="stable")[:500]]
    return [(names[own][0], grid.positions[own]) for own in masks if names[own][0] is not None]


def _corners(grid: Grid) -> Floats:
    """Of a unit at the origin, whose sides face its neighbours at a distance of 1."""
    sides = 6 if grid.kind == "hexagonal" else 4
    angles = (2 * np.arange(sides) + 1) * np.pi / sides
    radius = 0.5 / math.cos(math.pi / sides)
    return np.column_stack([radius * np.cos(angles), radius * np.sin(angles)])


def _units(ax: Axes, som: BaseMap, **look: Any) -> PolyCollection:
    """Draw all units, and the borders between clusters."""
    grid, corners = som.grid, _corners(som.grid)
    if grid.units > _MAX_POLYGONS:  # Flat colours compress well.
        look |= {"rasterized": True, "antialiased": False, "lw": 0}
    else:
        look |= {"edgecolors": FAINT, "lw": 0.4}
    polygons = grid.positions[:, None] + corners
    ax.add_collection(units := PolyCollection(list(polygons), **look))
    inside, outside = grid.links[:, np.not_equal(*som.division.of_cell[grid.links])]
    offsets = grid.offsets(inside, outside)
    half_side = offsets[:, ::-1] * (1, -1) * np.tan(np.pi / len(corners)) / 2
    middles = grid.positions[inside] + offsets / 2
    borders = np.stack([middles - half_side, middles + half_side], axis=1)
    # One line broken by NaN takes far less SVG than many lines.
    line = np.pad(borders, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2)
    ax.plot(*line.T, color=INK, lw=1, solid_capstyle="round")
    (left, top), (right, bottom) = polygons.min((0, 1)) - 0.1, polygons.max((0, 1)) + 0.1
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()
    return units


def _text(ax: Axes, at: Floats, text: str, **look: Any) -> None:
    halo = [withStroke(linewidth=2.5, foreground="white")]
    ax.text(at[0], at[1], text, ha="center", va="center", color=INK, path_effects=halo, **look)
