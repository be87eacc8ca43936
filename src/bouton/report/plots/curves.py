"""Curves of a score: as training goes on, and as damage grows."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bouton.core.checks import one_of
from bouton.core.errors import InputError
from bouton.core.wording import score_name
from bouton.display import style
from bouton.display.style import BLUE, INK, MUTED, ORANGE, canvas
from bouton.explain.damage import Damage
from bouton.model.model import Model
from bouton.network.run import Run

_MEASURES = {"loss": "Loss", "error": "Mean squared error", "accuracy": "Accuracy"}


def learning(
    subject: Run | Sequence[Run] | Model, ax: Axes | None = None, measure: str = "loss"
) -> Axes:
    """The "loss", "error" or "accuracy" of each epoch, for training and validation rows."""
    subject = subject.runs if isinstance(subject, Model) else subject
    runs = [subject] if isinstance(subject, Run) else subject
    if not runs:
        raise InputError("A model keeps its learning curves only until it is saved.")
    lines = (measure, "training", BLUE), (f"validation_{measure}", "validation", ORANGE)
    entries: dict[str, Artist] = {}
    seen = [np.empty(0)]
    with canvas(ax, x="Epoch", y=_MEASURES[one_of("measure", measure, _MEASURES)]) as ax:
        for run in runs:
            epochs, kept = np.arange(1, run.epochs + 1), None
            for field, name, color in lines:
                values = np.array([getattr(epoch, field) for epoch in run.history], float)
                if np.isfinite(values).any():
                    dots = "o" if (run.epochs <= 25 and len(runs) == 1) or run.epochs == 1 else ""
                    width, alpha = (1.7, 1.0) if len(runs) == 1 else (1.0, 0.7)
                    ax.plot(epochs, values, color=color, lw=width, alpha=alpha, marker=dots, ms=3)
                    entries[name], kept = Line2D([], [], color=color, lw=1.7), values
                    seen.append(values)
            if kept is not None and 0 < run.kept_epoch < run.epochs:
                at = run.kept_epoch, kept[run.kept_epoch - 1]
                (entries["weights kept"],) = ax.plot(*at, "o", color=INK, ms=4.5, zorder=3)
        if entries:
            style.legend(ax, [(handle, name) for name, handle in entries.items()])
        else:
            style.note(ax, f"No epoch's {measure} was measured")
        style.number_ticks(ax.xaxis, whole=True)
        style.fit_scale(ax, np.concatenate(seen))
        if measure == "accuracy":
            style.share_ticks(ax.yaxis)
        style.grid(ax)
    return ax


def damage(found: Damage, ax: Axes | None = None) -> Axes:
    """The mean score over the repeats, in a band from the worst to the best."""
    entries: list[tuple[Artist, str]] = []
    with canvas(ax, x="Share knocked out", y=score_name(found.score)) as ax:
        for kind, (shares, scores) in found.curves.items():
            color = BLUE if kind == "neurons" else ORANGE
            low, high = scores.min(axis=1), scores.max(axis=1)
            ax.fill_between(shares, low, high, color=color, alpha=0.15, lw=0)
            (line,) = ax.plot(shares, scores.mean(axis=1), "o-", color=color, lw=1.7, ms=3.5)
            entries.append((line, "hidden neurons" if kind == "neurons" else kind))
        entries.append((ax.axhline(found.baseline, color=MUTED, ls="--", lw=1), "guessing"))
        style.legend(ax, entries)
        style.number_ticks(ax.yaxis)
        style.share_ticks(ax.xaxis)
        if found.score == "accuracy":
            style.share_ticks(ax.yaxis)
            ax.set_ylim(-0.02, 1.02)
        else:
            ax.set_ylim(bottom=0)
        style.grid(ax)
    return ax
