"""Predictions against outcomes: the reliability diagram, and predicted against actual."""

import numpy as np
from matplotlib.axes import Axes

from bouton.core.arrays import Bools, Floats
from bouton.display import style
from bouton.display.style import BLUE, DASHED, canvas, short

_MOST_POINTS, _BINS = 5000, 10
_Z_95 = 1.96


def reliability_diagram(
    probabilities: Floats, outcomes: Bools, weights: Floats, event: object, ax: Axes | None = None
) -> Axes:
    """Calibration: in bins of predicted probability, how often the `event` was observed."""
    bins = np.minimum((probabilities * _BINS).astype(int), _BINS - 1)
    terms = 1, probabilities, outcomes, weights
    sums = np.array([np.bincount(bins, weights * term) for term in terms])
    total, predicted, observed, squares = sums[:, sums[0] > 0]
    predicted, observed = predicted / total, observed / total
    interval = _wilson_interval(observed, total**2 / squares)  # Kish's effective sample size.
    with canvas(ax, x=f"Predicted probability of {short(event, 24)}", y="Observed frequency") as ax:
        (ideal,) = ax.plot([0, 1], [0, 1], **DASHED)
        spans = ax.vlines(predicted, *interval, color=BLUE, alpha=0.35, lw=1.5)
        dots = ax.scatter(predicted, observed, 14 + 130 * total / total.max(), BLUE, zorder=3, lw=0)
        style.legend(ax, [(dots, "rows"), (spans, "95% interval"), (ideal, "ideal")])
        ax.set(xlim=(-0.04, 1.04), ylim=(-0.05, 1.05))
        style.share_ticks(ax.xaxis, ax.yaxis)
        style.grid(ax)
    return ax


def _wilson_interval(share: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Wilson (1927). Unlike the normal approximation, it keeps its width at 0% and 100%."""
    pull = _Z_95**2 / rows
    middle = (share + pull / 2) / (1 + pull)
    radius = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return middle - radius, middle + radius


def predicted_against_actual(
    actual: Floats, predicted: Floats, name: str, ax: Axes | None = None
) -> Axes:
    rows = style.sample(len(actual), _MOST_POINTS)
    points = np.array([actual[rows], predicted[rows]])
    with canvas(ax, x=f"Actual {short(name, 30)}", y=f"Predicted {short(name, 24)}") as ax:
        area, alpha = np.clip([6000 / len(rows), 12 / len(rows) ** 0.5], (7, 0.25), (28, 0.8))
        ax.scatter(points[0], points[1], area, BLUE, alpha=alpha, lw=0, rasterized=len(rows) > 300)
        ends = points.min(), points.max()
        style.legend(ax, [(ax.plot(ends, ends, **DASHED)[0], "ideal")])
        if len(rows) < len(actual):
            style.note(ax, f"{len(rows):,} of {len(actual):,} rows")
        style.number_ticks(ax.xaxis, ax.yaxis)
        style.grid(ax)
    return ax
