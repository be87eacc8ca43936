"""Draw decision regions, with the rows as points and each first-layer neuron's line."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

from bouton.core.arrays import Floats, Floats32
from bouton.display import style
from bouton.display.style import AMOUNT, BLUE, INK, ORANGE, SERIES, SMALL, canvas, short
from bouton.network.inspection.regions import DecisionRegions

_MOST_POINTS = 1500


def draw_regions(regions: DecisionRegions, ax: Axes | None = None) -> Axes:
    (across, up), classes = regions.mesh, regions.classes
    extent = across[0], across[-1], up[0], up[-1]
    look: dict[str, Any] = {"origin": "lower", "aspect": "auto", "interpolation": "bilinear"}
    entries: list[tuple[Artist, str]] = []
    with canvas(ax, x=regions.labels[0], y=regions.labels[1]) as ax:
        if classes:
            palette = _palette(regions)
            ax.imshow(shading(regions), extent=extent, **look)
            _mark_points(ax, regions, lambda y: palette[y.astype(int) % len(palette)])
            keys = zip(palette, classes, strict=False)
            entries = [(Patch(color=color), short(name, 12)) for color, name in keys]
        else:
            image = ax.imshow(shading(regions), AMOUNT, extent=extent, **look)
            style.color_bar(ax, image, "prediction")
            _mark_points(ax, regions, lambda y: AMOUNT(image.norm(y)))
        if regions.preactivations is not None and _draw_lines(ax, regions, regions.preactivations):
            entries.append((Line2D([], [], color=INK, lw=1.1), "a neuron's line"))
        if len(classes) > len(SERIES):
            style.note(ax, f"{len(classes):,} classes share {len(SERIES)} colours")
        elif entries:
            style.legend(ax, entries, columns=4)
        ax.set(xlim=extent[:2], ylim=extent[2:])
        style.number_ticks(ax.xaxis, ax.yaxis)
    return ax


def shading(regions: DecisionRegions) -> NDArray[Any]:
    """Numbers; or each class's colour, the deeper the more it leads by."""
    if not regions.classes:
        return regions.predictions
    palette, margin = _palette(regions), np.diff(np.sort(regions.outputs)[..., -2:])
    return np.asarray(1 - (0.06 + 0.3 * margin) * (1 - palette[regions.predictions % len(palette)]))


def _palette(regions: DecisionRegions) -> NDArray[Any]:
    # The second of two classes is the positive one, and so is blue.
    return to_rgba_array([ORANGE, BLUE] if len(regions.classes) == 2 else list(SERIES))[:, :3]


def _mark_points(ax: Axes, regions: DecisionRegions, color_of: Callable[[Floats], Any]) -> None:
    if regions.points is None:
        return
    rows = style.sample(len(regions.points), _MOST_POINTS)
    colors = np.ones((len(rows), 3))
    if regions.y is not None:
        y = regions.y[rows].astype(float)
        known = y >= 0 if regions.classes else np.isfinite(y)
        colors[known] = color_of(y[known])[:, :3]
    area = float(np.clip(2500 / max(len(rows), 1), 9, 110))
    look: dict[str, Any] = {"edgecolors": INK, "lw": 0.3 + area / 200, "zorder": 3}
    across, up = regions.points[rows].T
    ax.scatter(across, up, s=area, c=colors, rasterized=len(rows) > 300, **look)


def _draw_lines(ax: Axes, regions: DecisionRegions, sums: Floats32) -> bool:
    """Number each line where it is furthest from other marks. Returns whether any is in view."""
    across, up = regions.mesh
    corner, size = np.array([across[0], up[0]]), np.array([np.ptp(across), np.ptp(up)])
    crossing = [n for n in range(sums.shape[2]) if sums[..., n].min() < 0 < sums[..., n].max()]
    plate = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": INK, "lw": 0.6}
    points = np.empty((0, 2)) if regions.points is None else regions.points[:_MOST_POINTS]
    marks = np.nan_to_num((points - corner) / size)
    for neuron in crossing:
        line = ax.contour(across, up, sums[..., neuron], [0], colors=INK, linewidths=1.1)
        if sums.shape[2] > 1:
            places = (np.asarray(line.get_paths()[0].vertices) - corner) / size
            to_frame = 2 * np.minimum(places, 1 - places).min(axis=1)
            to_marks = np.linalg.norm(places[:, None] - marks, axis=2).min(axis=1, initial=1)
            marks = np.vstack([marks, places[np.minimum(to_frame, to_marks).argmax()]])
            x, y = corner + size * marks[-1]
            ax.text(x, y, str(neuron + 1), ha="center", va="center", size=SMALL - 1, bbox=plate)
    return bool(crossing)
