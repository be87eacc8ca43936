"""Draw a route, and the progress of its search."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator

from bouton.core.arrays import Floats
from bouton.display import style
from bouton.files.atomic import PathLike, atomic_write
from bouton.routes.antimeridian import cut_at_date_line, emptiest_meridian
from bouton.search.plots import temperature_beside

MAX_NAMED, _MAX_DOTTED, _MAX_AS_VECTORS = 30, 2_000, 5_000
_MAP_SIZE = 6.4, 4.8
_LABEL: dict[str, Any] = {"fontsize": 8, "color": style.INK}


def draw_route(
    path: Floats, names: list[str], on_globe: bool, summary: str, ax: Axes | None = None
) -> Axes:
    """`path` holds the coordinates in visiting order, and for a round trip the first again."""
    count = len(names)
    with style.canvas(ax, _MAP_SIZE, y="" if on_globe else "y") as ax:
        path, edge = set_up_map(ax, path, on_globe)
        for line in pieces(path, edge):
            look: dict[str, Any] = {
                "linewidth": line_width(count),
                "rasterized": count > _MAX_AS_VECTORS,
            }
            ax.plot(*line.T, color=style.BLUE, **look)
        draw_places(ax, path[:count])
        marks = [(ax.plot(*path[0], "o", color=style.ORANGE, markersize=8)[0], "start")]
        if len(path) == count:
            marks.append((ax.plot(*path[-1], "s", color=style.ORANGE, markersize=7)[0], "end"))
        if count <= MAX_NAMED:
            ax.margins(0.13)
            label_stops(ax, path, [f"{n}. {style.short(name)}" for n, name in enumerate(names, 1)])
            for line in pieces(path, edge):
                draw_arrows(ax, line)
        style.legend(ax, marks)
        # Below the picture, since a small one has no room beside the legend.
        ax.set_xlabel(summary if on_globe else f"x\n{summary}", fontsize=style.SMALL)
    return ax


def set_up_map(ax: Axes, points: Floats, on_globe: bool) -> tuple[Floats, float | None]:
    """The points as they are drawn; and on a globe, the meridian at which the map is cut."""
    if not on_globe:
        ax.set_aspect("equal", adjustable="datalim")
        style.number_ticks(ax.xaxis, ax.yaxis)
        return points, None
    edge = emptiest_meridian(points[:, 0])
    points = np.column_stack([(points[:, 0] - edge) % 360 + edge - 360, points[:, 1]])
    _degrees(ax, *points.T)
    return points, edge


def pieces(path: Floats, edge: float | None) -> list[Floats]:
    return [path] if edge is None else cut_at_date_line(path, edge)


def line_width(count: int) -> float:
    return min(max(30 / math.sqrt(count), 0.08), 1.5)


def draw_places(ax: Axes, points: Floats, **look: Any) -> None:
    if len(points) <= _MAX_DOTTED:
        size = min(40 / math.sqrt(len(points)), 3.5)
        ax.plot(*points.T, "o", color=style.INK, markersize=size, **look)


def label_stops(ax: Axes, path: Floats, labels: list[str]) -> None:
    """Each on the side of its stop that faces away from the two legs."""
    spots = path[: len(labels)]
    legs = np.array([np.roll(spots, shift, axis=0) - spots for shift in (1, -1)]) @ [1, 1j]
    before, after = np.exp(1j * np.angle(legs))
    away = np.exp(1j * np.angle(-before - after + 0.01j * after))
    halo = [withStroke(linewidth=2, foreground="white")]
    for label, spot, side in zip(labels, spots, away, strict=True):
        across = ("right", "center", "left")[np.digitize(side.real, [-0.4, 0.4])]
        up = ("top", "center", "bottom")[np.digitize(side.imag, [-0.4, 0.4])]
        look: dict[str, Any] = {
            "ha": across,
            "va": up,
            "path_effects": halo,
            "textcoords": "offset points",
        }
        ax.annotate(label, tuple(spot), (6 * side.real, 6 * side.imag), **look, **_LABEL)


def draw_arrows(ax: Axes, line: Floats) -> None:
    """In the middle of each leg that is long enough for one."""
    legs, room = np.diff(line, axis=0), 0.07 * np.ptp(line, axis=0).max()
    head = {"arrowstyle": "-|>", "color": style.BLUE, "lw": 0, "mutation_scale": 15}
    for start, leg in zip(line, legs, strict=False):
        if np.hypot(*leg) > room:
            tip = start + leg * (0.5 + 0.25 * room / np.hypot(*leg))
            ax.annotate("", tuple(tip), tuple(start), arrowprops=head | {"shrinkB": 0})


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


def draw_cooling(cooling: np.recarray[Any, Any], unit: str, ax: Axes | None = None) -> Axes:
    beside = "current length", f"Length {unit}".strip(), cooling.length
    return temperature_beside(cooling.iterations, "Iterations", cooling.temperature, *beside, ax)[0]


def save_picture(draw: Callable[[Axes], object], path: PathLike) -> None:
    figure = Figure(_MAP_SIZE, layout="constrained")
    draw(figure.add_subplot())
    with atomic_write(path) as stream:
        figure.savefig(stream, format=Path(path).suffix[1:].lower(), dpi=200, bbox_inches="tight")
