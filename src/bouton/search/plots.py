"""How a search went: its costs, and for annealing its temperature."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from bouton.core.errors import InputError
from bouton.display import style
from bouton.display.style import BLUE, MUTED, ORANGE, canvas
from bouton.search.result import Found


def search(found: Found, ax: Axes | None = None) -> Axes:
    """The cost where the method stands, and the best so far."""
    history = found.history
    best, current = (np.where(np.isfinite(c), c, np.nan) for c in (history.best, history.current))
    with canvas(ax, x="Evaluations", y="Cost") as ax:
        entries: list[tuple[Artist, str]] = []
        for costs, name, color, width in (current, "current", ORANGE, 0.8), (best, "best", BLUE, 2):
            if np.isfinite(costs).any():
                dots = "o" if len(history) == 1 else ""
                look = {"lw": width, "marker": dots, "drawstyle": "steps-post"}
                (line,) = ax.plot(history.evaluation, costs, color=color, **look)  # type: ignore[arg-type]
                entries.append((line, name))
        if entries:
            style.legend(ax, entries)
        else:
            style.note(ax, "No point had a usable cost")
        style.number_ticks(ax.xaxis, whole=True)
        style.fit_scale(ax, np.concatenate([best, current]))
        style.grid(ax)
    return ax


def cooling(found: Found, ax: Axes | None = None) -> Axes:
    """Annealing's temperature and, on an axis of its own, the share of moves that it accepts."""
    history = found.history[np.isfinite(found.history.temperature)]
    if not len(history):
        raise InputError(f"This search ({found.method}) had no temperature: only annealing has.")
    with canvas(ax, x="Evaluations", y="Temperature") as ax, canvas(ax.twinx()) as right:
        (accepted,) = right.plot(history.evaluation, history.acceptance, color=BLUE, lw=1)
        (heat,) = ax.plot(history.evaluation, history.temperature, color=ORANGE, lw=2)
        style.number_ticks(ax.xaxis, whole=True)
        style.fit_scale(ax, history.temperature)
        style.grid(ax)
        right.set(ylim=(-0.02, 1.02), ylabel="Moves accepted")
        right.spines["right"].set(visible=True, color=MUTED)
        style.share_ticks(right.yaxis)
        style.legend(ax, [(heat, "temperature"), (accepted, "moves accepted")])
    return ax
