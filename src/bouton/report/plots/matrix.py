"""The confusion matrix, which stays legible however many classes there are."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from bouton.display import style
from bouton.display.style import AMOUNT, INK, SMALL, canvas, short
from bouton.model.model import Model
from bouton.objectives.target import choose
from bouton.report.plots.answers import answers_of

_MOST_CLASSES = 12


def confusion(model: Model, data: Any = None, ax: Axes | None = None, **options: Any) -> Axes:
    """Rows by true and answered class, shaded by their share of the true class.

    Of many classes it shows those that are most confused. Without `data`, it shows the rows that
    training held out.
    """
    answers = answers_of(model, data, options, "A confusion matrix", "classification")
    true = answers.truth.astype(np.intp)
    chosen = choose(model.task, answers.estimates, model.target.cutoff)
    shown = _most_confused(true, chosen, len(model.classes))
    # The last place is for the other classes, and for -1, a class that the model does not know.
    place = np.full(len(model.classes) + 1, len(shown))
    place[shown] = np.arange(len(shown))
    column = place[chosen]
    if answers.undecided is not None:
        column[answers.undecided] = len(shown) + 1
    counts = np.zeros((len(shown) + 2,) * 2, int)
    np.add.at(counts, (place[true], column), 1)
    names = [*(model.classes[n] for n in shown), "(others)", "(undecided)"]
    regular = np.arange(len(names)) < len(shown)
    rows, columns = (np.flatnonzero(regular | counts.any(axis=axis)) for axis in (1, 0))
    counts = counts[np.ix_(rows, columns)]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    if len(rows) > len(shown) and len(shown) in columns:
        # Right and wrong answers among the others would fall in one cell, which tells nothing.
        shares[-1, len(shown)] = counts[-1, len(shown)] = 0

    with canvas(ax, x="Answered", y="True") as ax:
        edges = (np.arange(len(side) + 1) - 0.5 for side in (columns, rows))
        ax.pcolormesh(*edges, shares, cmap=AMOUNT, vmin=0, vmax=1.15, ec=style.FAINT, lw=0.5)
        size = SMALL + 3 if len(columns) <= 5 else SMALL - (counts.max() >= 1000) * 2
        for row, cell in np.argwhere(counts):
            color = "white" if shares[row, cell] > 0.55 else INK
            text = _compact(counts[row, cell]) if len(columns) > 5 else f"{counts[row, cell]:,}"
            ax.text(cell, row, text, ha="center", va="center_baseline", size=size, color=color)
        across = [short(names[n], 14) for n in columns]
        is_tight = max(map(len, across)) * len(across) > 40
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(range(len(columns)), across, **(slant if is_tight else {}))
        ax.set_yticks(range(len(rows)), [short(names[n], 14) for n in rows])
        ax.set_ylim(len(rows) - 0.5, -0.5)
        ax.tick_params(length=0, pad=5)
        ax.spines[:].set_visible(False)
        if len(shown) < len(model.classes):
            style.note(ax, f"the {len(shown)} most confused of {len(model.classes):,} classes")
    return ax


def _most_confused(true: NDArray[np.intp], chosen: NDArray[np.intp], classes: int) -> list[int]:
    """Those of the commonest mistakes, in their own order."""
    if classes <= _MOST_CLASSES:
        return list(range(classes))
    wrong = (true != chosen) & (true >= 0)
    pairs, counts = np.unique(true[wrong] * classes + chosen[wrong], return_counts=True)
    worst = pairs[np.argsort(-counts, kind="stable")]
    commonest = np.argsort(-np.bincount(true[true >= 0], minlength=classes), kind="stable")
    ranked = [*np.column_stack(np.divmod(worst, classes)).ravel().tolist(), *commonest.tolist()]
    return sorted(list(dict.fromkeys(ranked))[: _MOST_CLASSES - 2])


def _compact(count: int) -> str:
    if count < 10_000:
        return str(count)
    return f"{count / 1000:.0f}k" if count < 999_500 else f"{count / 1e6:.1f}M"
