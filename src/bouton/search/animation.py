"""The frames of a search: its points as they close in, and its cost."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from bouton.core.arrays import Floats
from bouton.core.errors import InputError
from bouton.core.wording import plain_number
from bouton.display import style
from bouton.display.animation import Animation, DrawFrame, Pane
from bouton.display.charts.timeline import revealed
from bouton.display.style import AMOUNT, BLUE, INK, ORANGE
from bouton.search.evaluation import CostFunction, Evaluator, Function
from bouton.search.plots import plot_convergence, plot_cooling
from bouton.search.result import SearchSnapshot
from bouton.search.spaces import GeneSpace

_SIDE, _MOST_LINES, _MOST_NAMED, _LETTERS_ACROSS = 80, 60, 8, 50
_TRIED: dict[str, Any] = {"ls": "", "marker": "o", "ms": 6, "color": ORANGE, "mec": "white"}
_BEST: dict[str, Any] = {"ls": "", "marker": "*", "ms": 15, "color": "gold", "mec": INK}


def searching(
    space: GeneSpace | None,
    snapshots: Sequence[SearchSnapshot],
    history: np.recarray[Any, Any],
    method: str,
    landscape: Function | None,
    vectorized: bool,
) -> Animation:
    steps = [own.evaluations for own in snapshots]
    panes = [revealed(partial(plot_convergence, history), steps)]
    if np.isfinite(history.temperature).any():
        panes.append(revealed(partial(plot_cooling, history), steps))
    caption = "The cost falls as the search goes on."
    if space and space.width <= 2 and space.numeric.all():
        costs = landscape and _sampled(space, landscape, vectorized)
        panes.insert(0, Pane(partial(_plane, space, snapshots, costs), 5))
        caption = "The dots are the points that were just tried, and the star is the best so far."
    elif landscape:
        raise InputError("A landscape can be drawn only over one or two numeric variables.")
    elif space:
        panes.insert(0, Pane(partial(_parallel_coordinates, space, snapshots), 5))
        caption = "Each line is a point that was just tried, across its variables."
    else:
        panes[0] = replace(panes[0], width=6.5)  # With room for the label above it.
    labels = [
        f"{method}    evaluation {own.evaluations:,}    best cost {plain_number(own.cost)}"
        for own in snapshots
    ]
    return Animation("A search closes in", caption, labels, panes)


def _sampled(space: GeneSpace, function: Function, vectorized: bool) -> tuple[Floats, Floats]:
    """A grid of genes, and the cost at each of its points."""
    sides = [np.linspace(0, 1, _SIDE if space.width == 2 else 5 * _SIDE)] * space.width
    genes = np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, space.width)
    evaluator, costs = (
        Evaluator(CostFunction(function, ()), space, 1, np.inf, np.nan),
        list[float](),
    )
    if vectorized:
        return genes, evaluator.vectorized(genes)[0]
    evaluator.serial(genes, costs, [])
    return genes, np.array(costs)


def _plane(
    space: GeneSpace,
    snapshots: Sequence[SearchSnapshot],
    landscape: tuple[Floats, Floats] | None,
    ax: Axes,
) -> DrawFrame:
    """Two variables against each other, or the cost against the only one."""

    def places(genes: Floats, costs: Any) -> Floats:
        return np.vstack([space.decode(genes).T, costs])[:2]

    tried = np.hstack([places(own.points, own.costs) for own in snapshots])
    names = [*space.titles, "cost"]
    with style.canvas(ax, x=names[0], y=names[1]):
        if landscape is None:
            ax.plot(*tried, ".", color=style.FAINT, ms=5)
        elif space.width == 1:
            ax.plot(*places(*landscape), color=BLUE, lw=2)
        else:
            _draw_landscape(ax, places(*landscape), landscape[1])
        style.number_ticks(ax.xaxis, ax.yaxis)
        for dimension, side, axis in zip(
            space.dimensions, "xy", (ax.xaxis, ax.yaxis), strict=False
        ):
            if dimension.low < dimension.high:
                ax.set(**{f"{side}lim": (dimension.low, dimension.high)})
            if dimension.log:
                ax.set(**{f"{side}scale": "log"})
                style.log_ticks(axis)
        style.legend(ax, [(Line2D([], [], **_TRIED), "tried"), (Line2D([], [], **_BEST), "best")])

    def frame(number: int) -> None:
        own = snapshots[number]
        ax.plot(*places(own.points, own.costs), mew=0.6, clip_on=space.width == 1, **_TRIED)
        ax.plot(*places(own.best, [own.cost]), mew=0.8, clip_on=space.width == 1, **_BEST)

    return frame


def _draw_landscape(ax: Axes, places: Floats, costs: Floats) -> None:
    # Levels at quantiles show the valleys of any function, however steep its walls.
    finite = costs[np.isfinite(costs)]
    levels = np.unique(np.quantile(finite, np.linspace(0, 1, 13) ** 1.5)) if len(finite) else finite
    if len(levels) > 1:
        shades = AMOUNT(np.linspace(0.03, 0.75, len(levels) - 1))
        grids = np.vstack([places, costs]).reshape(3, _SIDE, _SIDE)
        style.color_bar(ax, ax.contourf(*grids, levels, colors=shades), "cost", levels[::3])


def _parallel_coordinates(
    space: GeneSpace, snapshots: Sequence[SearchSnapshot], ax: Axes
) -> DrawFrame:
    across = np.arange(snapshots[0].best.size)
    with style.canvas(ax, x="Variable", y="Place in its range"):
        ax.set(xlim=(-0.3, len(across) - 0.7), ylim=(-0.03, 1.03))
        style.number_ticks(ax.xaxis, whole=True)
        if len(space.dimensions) == space.width <= _MOST_NAMED:
            names = [style.short(title) for title in space.titles]
            is_crowded = len(names) * max(map(len, names)) > _LETTERS_ACROSS
            slanted: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
            ax.set_xticks(across, names, **slanted if is_crowded else {})
        if len(across) < space.width:
            style.note(ax, f"the first {len(across)} of {space.width:,}")
        style.share_ticks(ax.yaxis)
        (best,) = ax.plot(across, across, "o-", color=INK, lw=2, ms=4, zorder=3, animated=True)
        style.legend(ax, [(Line2D([], [], color=ORANGE), "tried"), (best, "best")])

    def frame(number: int) -> None:
        lines = [np.column_stack([across, own]) for own in snapshots[number].points[:_MOST_LINES]]
        ax.add_collection(LineCollection(lines, colors=ORANGE, alpha=0.35, linewidths=1))
        best.set_ydata(snapshots[number].best[0])

    return frame
