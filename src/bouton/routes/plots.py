"""Draw a route, and the progress of its search."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator

from bouton.core.arrays import Floats
from bouton.display import style
from bouton.files.atomic import PathLike, atomic_write
from bouton.routes.antimeridian import cut_at_date_line, emptiest_meridian

_MAX_NAMED, _MAX_DOTTED, _MAX_AS_VECTORS = 30, 2_000, 5_000
_MAP_SIZE = 6.4, 4.8
_LABEL: dict[str, Any] = {"fontsize": 8, "color": style.INK}


def draw_route(
    path: Floats, names: list[str], on_globe: bool, summary: str, ax: Axes | None = None
) -> Axes:
    """`path` holds the coordinates in visiting order, and for a round trip the first again."""
    count = len(names)
    with style.canvas(ax, _MAP_SIZE, y="" if on_globe else "y") as ax:
        lines = [path]
        if on_globe:
            edge = emptiest_meridian(path[:, 0])
            path = np.column_stack([(path[:, 0] - edge) % 360 + edge - 360, path[:, 1]])
            lines = cut_at_date_line(path, edge)
            _degrees(ax, *path.T)
        else:
            ax.set_aspect("equal", adjustable="datalim")
            style.number_ticks(ax.xaxis)
            style.number_ticks(ax.yaxis)
        width = min(max(30 / math.sqrt(count), 0.08), 1.5)
        for line in lines:
            ax.plot(*line.T, color=style.BLUE, linewidth=width, rasterized=count > _MAX_AS_VECTORS)
        if count <= _MAX_DOTTED:
            ax.plot(*path.T, "o", color=style.INK, markersize=min(40 / math.sqrt(count), 3.5))
        marks = [(ax.plot(*path[0], "o", color=style.ORANGE, markersize=8)[0], "start")]
        if len(path) == count:
            marks.append((ax.plot(*path[-1], "s", color=style.ORANGE, markersize=7)[0], "end"))
        if count <= _MAX_NAMED:
            for name, spot in zip(names, path, strict=False):
                ax.annotate(style.short(name), spot, (4, 4), textcoords="offset points", **_LABEL)
        style.legend(ax, marks)
        # Below the picture, since a small one has no room beside the legend.
        ax.set_xlabel(summary if on_globe else f"x\n{summary}", fontsize=style.SMALL)
    return ax


def _degrees(ax: Axes, longitudes: Floats, latitudes: Floats) -> None:
    """Shapes are true at the middle latitude, and longitudes may run on past the date line."""

    def degrees(sides: str) -> FuncFormatter:
        def label(value: float, _: object) -> str:
            value = round((float(value) + 180) % 360 - 180, 6)
            return f"{abs(value):.9g}°{'' if value in (0, -180) else sides[value > 0]}"

        return FuncFormatter(label)

    middle = min(abs(latitudes.min() + latitudes.max()) / 2, 80)
    aspect = 1 / math.cos(math.radians(middle))
    is_world = np.ptp(longitudes) > 180
    # A tall or flat region gets room around it. The whole world cannot: it ends at the poles.
    ax.set_aspect(aspect, adjustable="box" if is_world else "datalim")
    for axis, sides in (ax.xaxis, "WE"), (ax.yaxis, "SN"):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 3, 6, 10]))
        axis.set_major_formatter(degrees(sides))
    if is_world:
        ax.xaxis.set_major_locator(MultipleLocator(60))
    style.grid(ax)


def draw_progress(history: np.recarray[Any, Any], unit: str, ax: Axes | None = None) -> Axes:
    """The last row of `history` is the result."""
    with style.canvas(ax, x="seconds", y=unit or "length") as ax:
        entries = []
        for values, colour, label in (
            (history.length, style.BLUE, "best route"),
            (history.bound, style.ORANGE, "lower bound"),
        ):
            entries.append((ax.step(history.seconds, values, where="post", color=colour)[0], label))
            ax.plot(history.seconds[-1], values[-1], "o", color=colour, markersize=4)
        # The first tours and bounds are far out, and would flatten the part that matters.
        length, bound = history.length[-1], history.bound[-1]
        margin = max(length - bound, 0.005 * length) or 1
        highest = min(history.length[0], length + 10 * margin)
        ax.set_ylim(max(bound - margin, 0), highest + 0.3 * margin)
        ax.set_xlim(left=0)
        style.number_ticks(ax.xaxis)
        style.number_ticks(ax.yaxis)
        style.grid(ax)
        style.legend(ax, entries)
    return ax


def save_picture(draw: Callable[[Axes], object], path: PathLike) -> None:
    figure = Figure(_MAP_SIZE, layout="constrained")
    draw(figure.add_subplot())
    with atomic_write(path) as stream:
        figure.savefig(stream, format=Path(path).suffix[1:].lower(), dpi=200, bbox_inches="tight")
