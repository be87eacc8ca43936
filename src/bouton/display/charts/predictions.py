"""Predicted against actual, a dot for each row."""

import numpy as np
from matplotlib.axes import Axes

from bouton.core.arrays import Floats
from bouton.display import style
from bouton.display.style import BLUE, DASHED, canvas, short

_MOST_POINTS = 5000


def predicted_against_actual(
    actual: Floats, predicted: Floats, name: str, ax: Axes | None = None, log: bool = False
) -> Axes:
    """With `log`, for errors that count relative to the amount, the axes are logarithmic."""
    rows = style.sample(len(actual), _MOST_POINTS)
    points = np.array([actual[rows], predicted[rows]])
    with canvas(ax, x=f"Actual {short(name, 30)}", y=f"Predicted {short(name, 24)}") as ax:
        area, alpha = np.clip([6000 / len(rows), 12 / len(rows) ** 0.5], (7, 0.25), (28, 0.8))
        ax.scatter(points[0], points[1], area, BLUE, alpha=alpha, lw=0, rasterized=len(rows) > 300)
        ends = points.min(), points.max()
        style.legend(ax, [(ax.plot(ends, ends, **DASHED)[0], "equal")])
        if len(rows) < len(actual):
            style.note(ax, f"{len(rows):,} of {len(actual):,} rows")
        if log and 0 < 10 * ends[0] < ends[1]:
            ax.set(xscale="log", yscale="log")
            style.log_ticks(ax.xaxis)
            style.log_ticks(ax.yaxis)
        else:
            style.number_ticks(ax.xaxis, ax.yaxis)
        style.grid(ax)
    return ax
