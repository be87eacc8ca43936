"""Plots of a search's history: its convergence, and annealing's cooling."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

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
    with canvas(ax, x="Evaluations", y="Temperature") as ax, canvas(ax.twinx()) as right:
        (accepted,) = right.plot(history.evaluation, history.acceptance, color=BLUE, lw=1)
        (heat,) = ax.plot(history.evaluation, history.temperature, color=ORANGE, lw=2)
        style.number_ticks(ax.xaxis, whole=True)
        style.fit_scale(ax, history.temperature)
        style.grid(ax)
        right.set(ylim=(-0.02, 1.02), ylabel="Acceptance rate")
        right.spines["right"].set(visible=True, color=MUTED)
        style.share_ticks(right.yaxis)
        style.legend(ax, [(heat, "temperature"), (accepted, "acceptance rate")])
    return ax
