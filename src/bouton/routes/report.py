"""A route's picture, the search's progress, and the page that holds both."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator

from bouton.core.arrays import Floats
from bouton.core.errors import counted
from bouton.display import style
from bouton.display.page import Block, Facts, Page, PageTable, Picture, Section
from bouton.files.atomic import PathLike, atomic_write
from bouton.routes.globe import cut_at_date_line, emptiest_meridian

if TYPE_CHECKING:
    from bouton.routes.result import Route

_MOST_NAMED, _MOST_DOTTED, _MOST_AS_VECTORS, _MOST_LISTED = 30, 2_000, 5_000, 500
_MAP_SIZE = 6.4, 4.8


def draw_route(route: "Route", ax: Axes | None = None) -> Axes:
    path, count, on_globe = route.path, len(route.order), route.places.distances.on_globe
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
            ax.plot(*line.T, color=style.BLUE, linewidth=width, rasterized=count > _MOST_AS_VECTORS)
        if count <= _MOST_DOTTED:
            ax.plot(*path.T, "o", color=style.INK, markersize=min(40 / math.sqrt(count), 3.5))
        marks = [(ax.plot(*path[0], "o", color=style.ORANGE, markersize=8)[0], "start")]
        if not route.round_trip:
            marks.append((ax.plot(*path[-1], "s", color=style.ORANGE, markersize=7)[0], "end"))
        if count <= _MOST_NAMED:
            for name, spot in zip(route.names, path, strict=False):
                look = {"fontsize": 8, "color": style.INK, "textcoords": "offset points"}
                ax.annotate(style.short(name), spot, (4, 4), **look)  # type: ignore[arg-type]
        style.legend(ax, marks)
        # Below the picture, since a small one has no room beside the legend.
        summary = f"{route.in_units(route.length)}, {route.verdict}"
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


def draw_progress(route: "Route", ax: Axes | None = None) -> Axes:
    history = route.history
    seconds = np.append(history.seconds, route.seconds)
    with style.canvas(ax, x="seconds", y=route.places.unit or "length") as ax:
        entries = []
        for values, last, colour, label in (
            (history.length, route.length, style.BLUE, "best route"),
            (history.bound, route.bound, style.ORANGE, "lower bound"),
        ):
            line = ax.step(seconds, np.append(values, last), where="post", color=colour)[0]
            ax.plot(route.seconds, last, "o", color=colour, markersize=4)
            entries.append((line, label))
        # The first tours and bounds are far out, and would flatten the part that matters.
        reach = max(route.length - route.bound, 0.005 * route.length) or 1
        highest = min(history.length[0], route.length + 10 * reach)
        ax.set_ylim(max(route.bound - reach, 0), highest + 0.3 * reach)
        ax.set_xlim(left=0)
        style.number_ticks(ax.xaxis)
        style.number_ticks(ax.yaxis)
        style.grid(ax)
        style.legend(ax, entries)
    return ax


def save_picture(route: "Route", path: PathLike) -> None:
    figure = Figure(_MAP_SIZE, layout="constrained")
    draw_route(route, figure.add_subplot())
    with atomic_write(path) as stream:
        figure.savefig(stream, format=Path(path).suffix[1:].lower(), dpi=200, bbox_inches="tight")


def route_page(route: "Route") -> Page:
    facts = [
        ("Length", route.in_units(route.length), route.verdict),
        ("Lower bound", route.in_units(route.bound), "no route is shorter"),
        ("Search", f"{route.seconds:.2f} s", f"{route.method}, ended by {route.stopped_by}"),
    ]
    blocks: list[Block] = [Facts(facts), *filter(None, [route.caveat])]
    if route.places.coordinates is not None:
        caption = "Each line joins a place to the next."
        blocks.append(Picture("The route", caption, lambda ax: draw_route(route, ax)))
    caption = "The shortest possible route lies between the two lines."
    blocks.append(Picture("The search", caption, lambda ax: draw_progress(route, ax)))
    return Page(
        f"A route through {Path(route.places.source).name}",
        f"{route.description}.",
        [Section("", blocks), Section("Stops", [_stops(route)])],
    )


def _stops(route: "Route") -> PageTable:
    rows, rest = route.stops(_MOST_LISTED)
    caption = f"And {counted(rest, 'more stop')}, which a saved table holds." * bool(rest)
    return PageTable(("Stop", "Place", "From the last", "So far"), rows, "rlrr", caption=caption)
