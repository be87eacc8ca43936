"""Draw learning curves, damage curves and the path of training over an error surface."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bouton.core.arrays import Floats
from bouton.core.checks import one_of
from bouton.core.wording import score_name
from bouton.display import style
from bouton.display.style import AMOUNT, BLUE, DASHED, INK, ORANGE, canvas

_MEASURES = {"loss": "Loss", "error": "Mean squared error", "accuracy": "Accuracy"}


def learning_curves(
    runs: Sequence[tuple[Mapping[str, Floats], int]], measure: str, ax: Axes | None = None
) -> Axes:
    """Each run is its history, as a column for each field of an epoch, and the epoch it kept."""
    label = _MEASURES[one_of("measure", measure, _MEASURES)]
    lines = (measure, "training", BLUE), (f"validation_{measure}", "validation", ORANGE)
    width, alpha = (1.7, 1.0) if len(runs) == 1 else (1.0, 0.7)
    entries: dict[str, Artist] = {}
    drawn = [np.empty(0)]
    with canvas(ax, x="Epoch", y=label) as ax:
        for history, kept_epoch in runs:
            epochs, last = np.arange(1, len(history[measure]) + 1), None
            dots = "o" if len(epochs) <= (25 if len(runs) == 1 else 1) else ""
            for field, name, color in lines:
                if np.isfinite(values := history[field]).any():
                    ax.plot(epochs, values, color=color, lw=width, alpha=alpha, marker=dots, ms=3)
                    entries[name], last = Line2D([], [], color=color, lw=1.7), values
                    drawn.append(values)
            if last is not None and 0 < kept_epoch < len(epochs):
                at = kept_epoch, last[kept_epoch - 1]
                (entries["weights kept"],) = ax.plot(*at, "o", color=INK, ms=4.5, zorder=3)
        if entries:
            style.legend(ax, [(handle, name) for name, handle in entries.items()])
        else:
            style.note(ax, f"No epoch's {measure} was measured")
        style.number_ticks(ax.xaxis, whole=True)
        style.fit_scale(ax, np.concatenate(drawn))
        if measure == "accuracy":
            style.share_ticks(ax.yaxis)
        style.grid(ax)
    return ax


def damage_curves(
    curves: Mapping[str, tuple[Floats, Floats]], metric: str, baseline: float, ax: Axes | None
) -> Axes:
    """Each curve is its shares, and scores[share][repeat]."""
    entries: list[tuple[Artist, str]] = []
    with canvas(ax, x="Share knocked out", y=score_name(metric)) as ax:
        for kind, (shares, scores) in curves.items():
            color, name = (BLUE, "hidden neurons") if kind == "neurons" else (ORANGE, kind)
            low, high = scores.min(axis=1), scores.max(axis=1)
            ax.fill_between(shares, low, high, color=color, alpha=0.15, lw=0)
            (line,) = ax.plot(shares, scores.mean(axis=1), "o-", color=color, lw=1.7, ms=3.5)
            entries.append((line, name))
        style.legend(ax, [*entries, (ax.axhline(baseline, **DASHED), "baseline")])
        style.number_ticks(ax.yaxis)
        style.share_ticks(ax.xaxis)
        if metric == "accuracy":
            style.share_ticks(ax.yaxis)
            ax.set_ylim(-0.02, 1.02)
        else:
            ax.set_ylim(bottom=0)
        style.grid(ax)
    return ax


def error_contours(
    across: Floats, up: Floats, errors: Floats, path: Floats, labels: Sequence[str], ax: Axes | None
) -> Axes:
    with canvas(ax, x=labels[0], y=labels[1]) as ax:
        draw_contours(ax, across, up, errors)
        names = "start", "training", f"epoch {len(path) - 1:,}"
        style.legend(ax, list(zip(draw_path(ax, path, len(path)), names, strict=True)))
    return ax


def draw_contours(ax: Axes, across: Floats, up: Floats, errors: Floats) -> None:
    # The levels lie closer near the minimum, where the path ends and the shape matters.
    levels = errors.min() + (np.ptp(errors) or 1) * np.linspace(0, 1, 15) ** 2
    shades = AMOUNT(np.linspace(0.03, 0.8, len(levels) - 1))
    bands = ax.contourf(across, up, errors, levels, colors=shades)
    style.color_bar(ax, bands, "mean squared error", ticks=levels[::2])
    style.number_ticks(ax.xaxis, ax.yaxis)


def draw_path(ax: Axes, path: Floats, length: int) -> list[Line2D]:
    """Its start, its first `length` points, and the last of those."""
    dots = "." if len(path) <= 101 else ""
    (line,) = ax.plot(*path[:length].T, color=ORANGE, lw=1.5, marker=dots, ms=5)
    (start,) = ax.plot(*path[0], "o", color="white", mec=INK, ms=8)
    return [start, line, *ax.plot(*path[length - 1], "o", color=INK, ms=7)]
