"""The plot of a hyperparameter search's trials."""

from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from bouton.display import style
from bouton.display.style import BLUE, MUTED, ORANGE, canvas
from bouton.tuning.hyperparameters.study import Trial

_WORST_SHOWN = 0.25


def plot_trials(trials: Sequence[Trial], ax: Axes | None = None) -> Axes:
    """Each trial's error, as a change from the default's."""
    looks = {"dropped": (MUTED, 3.5), "finished": (BLUE, 6), "chosen": (ORANGE, 8)}
    entries: list[tuple[Artist, str]] = []
    with canvas(ax, x="Trial", y="Error relative to the default") as ax:
        ax.axhline(0, color=MUTED, ls="--", lw=1)
        for status, (color, size) in looks.items():
            if own := [trial for trial in trials if trial.status == status]:
                changes = [min((trial.error or 0) - 1, _WORST_SHOWN) for trial in own]
                (dots,) = ax.plot([t.number for t in own], changes, "o", color=color, ms=size)
                entries.append((dots, status))
        if any((trial.error or 0) - 1 > _WORST_SHOWN for trial in trials):
            ax.set_xlabel(f"Trial (errors above +{_WORST_SHOWN:.0%} are drawn there)")
        style.legend(ax, entries)
        style.number_ticks(ax.xaxis, whole=True)
        style.number_ticks(ax.yaxis)
        style.share_ticks(ax.yaxis)
        style.grid(ax)
    return ax
