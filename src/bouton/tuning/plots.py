"""Pictures of the best inputs and the best settings."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from bouton.core.checks import one_of
from bouton.display import style
from bouton.display.style import BLUE, MUTED, ORANGE, canvas
from bouton.tuning.hyperparameters.result import Tuned
from bouton.tuning.inputs.result import Optimum, value_text

_BAND = "#c5d9ec"
_WORST_SHOWN = 0.25


def profile(optimum: Optimum, ax: Axes | None = None, column: str | None = None) -> Axes:
    """The prediction as one input moves away from its best value."""
    name = one_of("column", column or next(iter(optimum.profiles)), optimum.profiles)
    own = optimum.profiles[name]
    labels = [style.short(value_text(value), 19) for value in own.values]
    are_numbers = type(own.values[0]) in (int, float)
    along: Any = own.values if are_numbers else np.arange(len(labels))
    subject = f"Probability of {optimum.of}" if optimum.is_probability else optimum.of
    with canvas(ax, x=name, y=subject) as ax:
        band: Artist
        if isinstance(own.values[0], str | bool):
            band = ax.vlines(along, own.lowest, own.highest, color=_BAND, lw=9)
            (line,) = ax.plot(along, own.predictions, "o", color=BLUE, ms=5)
            slant: Any = {"rotation": 35, "ha": "right"} if len("".join(labels)) > 30 else {}
            ax.set_xticks(along, labels, **slant)
            ax.set_xlim(-0.5, len(along) - 0.5)
        else:
            band = ax.fill_between(along, own.lowest, own.highest, color=_BAND, lw=0)
            (line,) = ax.plot(along, own.predictions, color=BLUE, lw=1.7)
            if are_numbers:
                style.number_ticks(ax.xaxis, whole=type(own.values[0]) is int)
            else:
                marked = np.unique(np.linspace(0, len(labels) - 1, 3).astype(int))
                ax.set_xticks(marked, [labels[place] for place in marked])
        best = along[own.values.index(optimum.inputs[name])]
        (dot,) = ax.plot(best, optimum.prediction, "o", color=ORANGE, ms=7, zorder=3)
        if optimum.wanted is not None:
            ax.axhline(optimum.wanted, color=MUTED, ls="--", lw=1)
        style.legend(ax, [(line, "prediction"), (band, "networks"), (dot, "best")])
        style.number_ticks(ax.yaxis)
        if optimum.is_probability:
            style.share_ticks(ax.yaxis)
        style.grid(ax)
    return ax


def trials(tuned: Tuned, ax: Axes | None = None) -> Axes:
    """Each trial's error, as a change from the default's."""
    looks = {"dropped": (MUTED, 3.5), "finished": (BLUE, 6), "chosen": (ORANGE, 8)}
    entries: list[tuple[Artist, str]] = []
    with canvas(ax, x="Trial", y="Error against the default") as ax:
        ax.axhline(0, color=MUTED, ls="--", lw=1)
        for status, (color, size) in looks.items():
            if own := [trial for trial in tuned.trials if trial.status == status]:
                changes = [min((trial.error or 0) - 1, _WORST_SHOWN) for trial in own]
                (dots,) = ax.plot([t.number for t in own], changes, "o", color=color, ms=size)
                entries.append((dots, status))
        if any((trial.error or 0) - 1 > _WORST_SHOWN for trial in tuned.trials):
            ax.set_xlabel(f"Trial (errors above +{_WORST_SHOWN:.0%} are drawn there)")
        style.legend(ax, entries)
        style.number_ticks(ax.xaxis, whole=True)
        style.number_ticks(ax.yaxis)
        style.share_ticks(ax.yaxis)
        style.grid(ax)
    return ax
