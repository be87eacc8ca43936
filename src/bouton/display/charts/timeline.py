"""Panes that show how far an animation has come."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from bouton.display import style
from bouton.display.animation import DrawFrame, Pane

_WIDTH = 3.9


def revealed(chart: Callable[[Axes], object], positions: ArrayLike) -> Pane:
    """A finished chart with a cursor at each frame's place along x, and faint beyond that."""
    places = np.asarray(positions, float)

    def draw(ax: Axes) -> DrawFrame:
        chart(ax)

        def frame(number: int) -> None:
            # A run may go back at its end, to its best state.
            if (reached := places[: number + 1].max()) < (end := places.max()):
                end += 0.9 * (ax.get_xlim()[1] - end)
                ax.axvspan(reached, end, 0.01, color="white", alpha=0.8, lw=0)
            ax.axvline(places[number], color=style.INK, lw=1)

        return frame

    return Pane(draw, _WIDTH)


def curves(steps: ArrayLike, lines: Mapping[str, Any], x: str, y: str) -> Pane:
    """Up to two measures, each with a value for every frame."""
    order = np.argsort(places := np.asarray(steps), kind="stable")
    values = np.array(list(lines.values()), float)[:, order]

    def chart(ax: Axes) -> None:
        with style.canvas(ax, x=x, y=y):
            pairs = zip(values, style.SERIES, strict=False)
            look = "-" if np.ptp(places) else "o"  # A run may end where it starts.
            drawn = [ax.plot(places[order], own, look, c=color, lw=2)[0] for own, color in pairs]
            style.legend(ax, list(zip(drawn, lines, strict=True)))
            style.number_ticks(ax.xaxis, whole=not 0 < np.ptp(places) < 3)
            style.fit_scale(ax, values.ravel())
            style.grid(ax)

    return revealed(chart, places)
