"""The plot of one input's profile around the optimum."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from bouton.display import style
from bouton.display.style import BLUE, MUTED, ORANGE, canvas
from bouton.tuning.inputs.domains import value_text
from bouton.tuning.inputs.profiles import Profile

_BAND = "#c5d9ec"


def plot_profile(
    profile: Profile,
    column: str,
    best: tuple[Any, float],
    of: str,
    is_probability: bool,
    wanted: float | None,
    ax: Axes | None = None,
) -> Axes:
    """`best` is the column's value at the optimum, and the prediction there."""
    labels = [style.short(value_text(value), 19) for value in profile.values]
    are_numbers = type(profile.values[0]) in (int, float)
    along: Any = profile.values if are_numbers else np.arange(len(labels))
    subject = f"Probability of {of}" if is_probability else of
    with canvas(ax, x=column, y=subject) as ax:
        band: Artist
        if isinstance(profile.values[0], str | bool):
            band = ax.vlines(along, profile.lowest, profile.highest, color=_BAND, lw=9)
            (line,) = ax.plot(along, profile.predictions, "o", color=BLUE, ms=5)
            slant: Any = {"rotation": 35, "ha": "right"} if len("".join(labels)) > 30 else {}
            ax.set_xticks(along, labels, **slant)
            ax.set_xlim(-0.5, len(along) - 0.5)
        else:
            band = ax.fill_between(along, profile.lowest, profile.highest, color=_BAND, lw=0)
            (line,) = ax.plot(along, profile.predictions, color=BLUE, lw=1.7)
            if are_numbers:
                style.number_ticks(ax.xaxis, whole=type(profile.values[0]) is int)
            else:
                marked = np.unique(np.linspace(0, len(labels) - 1, 3).astype(int))
                ax.set_xticks(marked, [labels[place] for place in marked])
        at = along[profile.values.index(best[0])]
        (dot,) = ax.plot(at, best[1], "o", color=ORANGE, ms=7, zorder=3)
        if wanted is not None:
            ax.axhline(wanted, color=MUTED, ls="--", lw=1)
        style.legend(ax, [(line, "prediction"), (band, "members"), (dot, "best")])
        style.number_ticks(ax.yaxis)
        if is_probability:
            style.share_ticks(ax.yaxis)
        style.grid(ax)
    return ax
