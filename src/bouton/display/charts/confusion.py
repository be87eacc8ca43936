"""The confusion matrix, kept legible for any number of classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bouton.core.arrays import Bools, Ints
from bouton.display import style
from bouton.display.style import AMOUNT, INK, SMALL, canvas, short

_MOST_CLASSES = 12


def confusion_matrix(
    true: Ints,
    predicted: Ints,
    classes: Sequence[object],
    undecided: Bools | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Counts, shaded by their share of the true class. A true class of -1 is an unknown one."""
    shown = _most_confused(true, predicted, len(classes))
    others = len(shown)
    # The last entry serves the index -1.
    place = np.full(len(classes) + 1, others)
    place[shown] = np.arange(others)
    column = place[predicted]
    if undecided is not None:
        column[undecided] = others + 1
    counts = np.zeros((others + 2,) * 2, int)
    np.add.at(counts, (place[true], column), 1)
    names = [short(name, 14) for name in (*(classes[n] for n in shown), "(others)", "(undecided)")]
    is_class = np.arange(len(names)) < others
    rows, columns = (np.flatnonzero(is_class | counts.any(axis=axis)) for axis in (1, 0))
    counts = counts[np.ix_(rows, columns)]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    if others in rows and others in columns:
        # This cell would mix right and wrong predictions.
        shares[-1, others] = counts[-1, others] = 0

    with canvas(ax, x="Predicted", y="True") as ax:
        edges = (np.arange(len(side) + 1) - 0.5 for side in (columns, rows))
        ax.pcolormesh(*edges, shares, cmap=AMOUNT, vmin=0, vmax=1.15, ec=style.FAINT, lw=0.5)
        size = SMALL + 3 if len(columns) <= 5 else SMALL - (counts.max() >= 1000) * 2
        for row, cell in np.argwhere(counts):
            color = "white" if shares[row, cell] > 0.55 else INK
            text = _compact(counts[row, cell]) if len(columns) > 5 else f"{counts[row, cell]:,}"
            ax.text(cell, row, text, ha="center", va="center_baseline", size=size, color=color)
        labels = [names[n] for n in columns]
        is_tight = max(map(len, labels)) * len(labels) > 40
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(range(len(columns)), labels, **(slant if is_tight else {}))
        ax.set_yticks(range(len(rows)), [names[n] for n in rows])
        ax.set_ylim(len(rows) - 0.5, -0.5)
        ax.tick_params(length=0, pad=5)
        ax.spines[:].set_visible(False)
        if len(shown) < len(classes):
            style.note(ax, f"the {len(shown)} most confused of {len(classes):,} classes")
    return ax


def _most_confused(true: Ints, predicted: Ints, classes: int) -> list[int]:
    """The classes of the commonest mistakes, in ascending order."""
    if classes <= _MOST_CLASSES:
        return list(range(classes))
    wrong = (true != predicted) & (true >= 0)
    pairs, counts = np.unique(true[wrong] * classes + predicted[wrong], return_counts=True)
    worst = pairs[np.argsort(-counts, kind="stable")]
    commonest = np.argsort(-np.bincount(true[true >= 0], minlength=classes), kind="stable")
    ranked = [*np.column_stack(np.divmod(worst, classes)).ravel().tolist(), *commonest.tolist()]
    return sorted(list(dict.fromkeys(ranked))[: _MOST_CLASSES - 2])


def _compact(count: int) -> str:
    if count < 10_000:
        return str(count)
    return f"{count / 1000:.0f}k" if count < 999_500 else f"{count / 1e6:.1f}M"
