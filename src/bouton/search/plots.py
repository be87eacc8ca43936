"""Plots of a search's history: its convergence, and annealing's cooling."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from bouton.core.arrays import Floats
from bouton.display import style
from bouton.display.style import BLUE, MUTED, ORANGE, canvas


def plot_convergence(history: np.recarray[Any, Any], ax: Axes | None = None) -> Axes:
    best, current = (np.where(np.isfinite(c), c, np.nan) for c in (history.best, history.current))
    look: dict[str, Any] = {"marker": "o" if len(history) == 1 else "", "drawstyle": "steps-post"}
    with canvas(ax, x="Evaluations", y="Cost") as ax:
        entries: list[tuple[Artist, str]] = []
        for costs, name, color, width in (current, "current", ORANGE, 0.8), (best, "best", BLUE, 2):
            if np.isfinite(costs).any():
                (line,) = ax.plot(history.evaluation, costs, color=color, lw=width, **look)
                entries.append((line, name))
        if entries:
            style.legend(ax, entries)
        else:
            style.note(ax, "No point had a usable cost")
        style.number_ticks(ax.xaxis, whole=True)
        style.fit_scale(ax, np.concatenate([best, current]))
        style.grid(ax)
    return ax


def plot_cooling(history: np.recarray[Any, Any], ax: Axes | None = None) -> Axes:
    beside = "acceptance rate", "Acceptance rate", history.acceptance
    ax, right = temperature_beside(
        history.evaluation, "Evaluations", history.temperature, *beside, ax
    )
    right.set_ylim(-0.02, 1.02)
    style.share_ticks(right.yaxis)
    return ax


def temperature_beside(
    steps: Floats, x: str, temperatures: Floats, name: str, y: str, values: Floats, ax: Axes | None
) -> tuple[Axes, Axes]:
    """The axes of the temperature, and those on the right for the other values."""
    with canvas(ax, x=x, y="Temperature") as ax, canvas(ax.twinx(), y=y) as right:
        (other,) = right.plot(steps, values, color=BLUE, lw=1.2)
        (heat,) = ax.plot(steps, temperatures, color=ORANGE, lw=2)
        style.number_ticks(ax.xaxis, whole=True, most=4)
        style.number_ticks(right.yaxis)
        style.fit_scale(ax, temperatures)
        style.grid(ax)
        right.spines["right"].set(visible=True, color=MUTED)
        style.legend(ax, [(heat, "temperature"), (other, name)])
    return ax, right
