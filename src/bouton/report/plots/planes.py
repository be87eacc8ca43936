"""Pictures over a plane: the answers to two inputs, and the error over two weights."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

from bouton.display import style
from bouton.display.style import AMOUNT, BLUE, INK, ORANGE, SERIES, SMALL, canvas, short
from bouton.explain.exams import take_rows
from bouton.explain.regions import Regions, model_regions, network_regions
from bouton.explain.surface import Surface
from bouton.model.model import Model
from bouton.network.network import Network

_MOST_POINTS = 1500


def regions(
    subject: Network | Model | Regions, x: Any = None, y: Any = None, ax: Axes | None = None
) -> Axes:
    """The answer at each point, with the line of each neuron of a small first layer.

    A network takes the rows to mark as `x` and `y`, and a model as one table.
    """
    if isinstance(subject, Network):
        subject = network_regions(subject, x, y)
    elif isinstance(subject, Model):
        subject = model_regions(subject, None if x is None else take_rows(subject, x))
    across, up, classes = subject.across, subject.up, subject.classes
    extent = across[0], across[-1], up[0], up[-1]
    look: dict[str, Any] = {"extent": extent, "origin": "lower", "aspect": "auto"}
    entries: list[tuple[Artist, str]] = []
    with canvas(ax, x=subject.axes[0], y=subject.axes[1]) as ax:
        if subject.certainty is None:
            image = ax.imshow(subject.answers, AMOUNT, interpolation="bilinear", **look)
            style.color_bar(ax, image, "answer")
            _mark_points(ax, subject, lambda truth: AMOUNT(image.norm(truth)))
        else:
            # Of two classes the second is the positive one, and so is blue.
            palette = to_rgba_array([ORANGE, BLUE] if len(classes) == 2 else list(SERIES))[:, :3]
            depth = (0.06 + 0.3 * subject.certainty)[..., None]
            tint = 1 - depth * (1 - palette[subject.answers % len(palette)])
            ax.imshow(tint, interpolation="bilinear", **look)
            _mark_points(ax, subject, lambda truth: palette[truth.astype(int) % len(palette)])
            if len(classes) <= len(SERIES):
                keys = zip(palette, classes, strict=False)
                entries = [(Patch(color=color), short(name, 12)) for color, name in keys]
            else:
                style.note(ax, f"{len(classes):,} classes share {len(SERIES)} colours")
        if subject.sums is not None and _draw_lines(ax, subject, subject.sums):
            entries.append((Line2D([], [], color=INK, lw=1.1), "a neuron's line"))
        if entries and len(classes) <= len(SERIES):
            style.legend(ax, entries, columns=4)
        ax.set(xlim=extent[:2], ylim=extent[2:])
        style.number_ticks(ax.xaxis)
        style.number_ticks(ax.yaxis)
    return ax


def _mark_points(ax: Axes, regions: Regions, color_of: Any) -> None:
    if regions.points is None:
        return
    rows = style.sample(len(regions.points), _MOST_POINTS)
    colors = np.ones((len(rows), 3))
    if regions.truth is not None:
        truth = regions.truth[rows].astype(float)
        known = truth >= 0 if regions.classes else np.isfinite(truth)
        colors[known] = color_of(truth[known])[:, :3]
    area = float(np.clip(2500 / max(len(rows), 1), 9, 110))
    look: dict[str, Any] = {"edgecolors": INK, "lw": 0.3 + area / 200, "zorder": 3}
    x, y = regions.points[rows].T
    ax.scatter(x, y, s=area, c=colors, rasterized=len(rows) > 300, **look)


def _draw_lines(ax: Axes, regions: Regions, sums: NDArray[Any]) -> bool:
    """Whether any neuron's line crosses the picture. Each has its number where there is room."""
    across, up = regions.across, regions.up
    corner, size = np.array([across[0], up[0]]), np.array([np.ptp(across), np.ptp(up)])
    crossing = [n for n in range(sums.shape[2]) if sums[..., n].min() < 0 < sums[..., n].max()]
    plate = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": INK, "lw": 0.6}
    marked = np.empty((0, 2)) if regions.points is None else regions.points[:_MOST_POINTS]
    taken = np.nan_to_num((marked - corner) / size)
    for neuron in crossing:
        line = ax.contour(across, up, sums[..., neuron], [0], colors=INK, linewidths=1.1)
        if sums.shape[2] > 1:
            places = (np.asarray(line.get_paths()[0].vertices) - corner) / size
            to_frame = 2 * np.minimum(places, 1 - places).min(axis=1)
            to_others = np.linalg.norm(places[:, None] - taken, axis=2).min(axis=1, initial=1)
            taken = np.vstack([taken, places[np.minimum(to_frame, to_others).argmax()]])
            x, y = corner + size * taken[-1]
            ax.text(x, y, str(neuron + 1), ha="center", va="center", size=SMALL - 1, bbox=plate)
    return bool(crossing)


def surface(found: Surface, ax: Axes | None = None) -> Axes:
    """The error as a map, darkest where it is highest, and the path of training across it."""
    x, y = (f"{'threshold' if p.source is None else 'weight'} {p}" for p in found.parts)
    errors, path = found.errors, found.path
    low, high = errors.min(), errors.max()
    # Levels lie closer near the floor, where the path ends and the shape matters.
    levels = low + ((high - low) or 1) * np.linspace(0, 1, 15) ** 2
    with canvas(ax, x=x, y=y) as ax:
        shades = AMOUNT(np.linspace(0.03, 0.8, len(levels) - 1))
        bands = ax.contourf(found.across, found.up, errors, levels, colors=shades)
        style.color_bar(ax, bands, "mean squared error", ticks=levels[::2])
        dots = "." if len(path) <= 101 else ""
        (line,) = ax.plot(*path.T, color=ORANGE, lw=1.5, marker=dots, ms=5)
        (start,) = ax.plot(*path[0], "o", color="white", mec=INK, ms=8)
        (end,) = ax.plot(*path[-1], "o", color=INK, ms=7)
        style.legend(ax, [(start, "start"), (line, "training"), (end, f"epoch {len(path) - 1:,}")])
        style.number_ticks(ax.xaxis)
        style.number_ticks(ax.yaxis)
    return ax
