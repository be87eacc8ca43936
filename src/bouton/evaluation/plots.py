"""Pictures of an evaluation's aggregates."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from bouton.core.arrays import Bools, Floats
from bouton.display import style
from bouton.display.style import AMOUNT, BLUE, DASHED, INK, MUTED, ORANGE, SMALL, canvas, short
from bouton.evaluation.confusion import OTHERS, Confusion
from bouton.evaluation.curves import Curve, Gain, OperatingPoint
from bouton.evaluation.residuals import Residuals
from bouton.evaluation.segments import Comparison, Segments
from bouton.evaluation.stability import LARGE, MODERATE, Drift

_Ranking = TypeVar("_Ranking", bound=Curve | Gain)
_Entries = list[tuple[Artist, str]]
_RANKED = "Share of the rows, the highest prediction first"
_MOST_BARS, _PALE = 12, "#b4bcc6"
# The lift of fewer rows than this share is noise.
_LEAST_CALLED = 0.005
_SHARE_TICKS = 0, 1, 0.5, 0.1, 0.2, 0.01, 0.05, 0.02, 0.001, 0.005, 0.002, 0.75, 0.3


def roc(curves: Sequence[Curve], point: OperatingPoint | None, ax: Axes | None) -> Axes:
    with canvas(ax, x="False positive rate", y="Recall (true positive rate)") as ax:
        entries = _lines(ax, curves, lambda own: (own.false_positive_rate, own.recall))
        entries.append((ax.plot([0, 1], [0, 1], **DASHED)[0], "chance"))
        if point:
            entries.append(_mark(ax, point, point.false_positive_rate, point.recall))
        _share_axes(ax, entries)
    return ax


def precision_recall(
    curves: Sequence[Curve], point: OperatingPoint | None, ax: Axes | None
) -> Axes:
    with canvas(ax, x="Recall", y="Precision") as ax:
        entries = _lines(ax, curves, lambda own: (own.recall, own.precision), "steps-pre")
        if len(curves) == 1:
            entries.append((ax.axhline(curves[0].share, **DASHED), "chance"))
        if point and point.called:
            entries.append(_mark(ax, point, point.recall, point.precision))
        _share_axes(ax, entries)
        ax.set_ylim(bottom=0)
    return ax


def lift(curves: Sequence[Curve | Gain], point: OperatingPoint | None, ax: Axes | None) -> Axes:
    with canvas(ax, x=_RANKED, y="Lift") as ax:
        entries = _lines(ax, curves, _lift)
        entries.append((ax.axhline(1, **DASHED), "chance"))
        if point and point.called:
            entries.append(_mark(ax, point, point.called, point.recall / point.called))
        _share_axes(ax, entries)
        ax.set_ylim(bottom=0)
        style.number_ticks(ax.yaxis)
        ax.yaxis.set_major_formatter("{x:g}×")
    return ax


def _lift(curve: Curve | Gain) -> tuple[Floats, Floats]:
    called, recall = np.array([curve.called, curve.recall])
    shown = called >= _LEAST_CALLED
    return called[shown], recall[shown] / called[shown]


def gain(curves: Sequence[Gain], ax: Axes | None) -> Axes:
    with canvas(ax, x=_RANKED, y="Share of the actual total") as ax:
        entries = _lines(ax, curves, lambda own: (own.called, own.recall))
        entries.append((ax.plot([0, 1], [0, 1], **DASHED)[0], "chance"))
        _share_axes(ax, entries)
    return ax


def _lines(
    ax: Axes,
    curves: Sequence[_Ranking],
    xy: Callable[[_Ranking], tuple[Any, Any]],
    steps: str = "default",
) -> _Entries:
    return [
        (
            ax.plot(*xy(curve), color=color, lw=1.7, drawstyle=steps)[0],
            short(curve.of, 14 if curves[1:] else 20),
        )
        for curve, color in zip(curves, style.SERIES, strict=False)
    ]


def _mark(ax: Axes, point: OperatingPoint, x: float, y: float) -> tuple[Artist, str]:
    dot = ax.scatter([x], [y], 55, ORANGE, ec="white", zorder=4, clip_on=False)
    return dot, f"cut-off {point.cutoff:.3g}"


def _share_axes(ax: Axes, entries: _Entries) -> None:
    ax.set_xlim(-0.02, 1.02)
    style.share_ticks(ax.xaxis, ax.yaxis)
    style.legend(ax, entries, columns=4 if sum(len(name) for _, name in entries[:4]) < 30 else 3)
    style.grid(ax)


def reliability_diagram(
    probabilities: Floats, outcomes: Bools, weights: Floats, event: object, ax: Axes | None = None
) -> Axes:
    compared = Comparison.between(
        str(event), "share", outcomes.astype(float), probabilities, weights
    )
    return calibration(compared.by_prediction(), None, ax)


def calibration(found: Segments, cutoff: float | None, ax: Axes | None) -> Axes:
    """Actual against predicted in quantile bins, with 95% intervals."""
    is_share, name = found.measure == "share", short(found.of, 24)
    x = f"Predicted probability of {name}" if is_share else f"Predicted {name}"
    with canvas(ax, x=x, y="Observed frequency" if is_share else f"Actual {found.measure}") as ax:
        ends = [*found.predicted, *filter(None, [cutoff])] or [0, 1]
        span = (0 if is_share and min(ends) < 0.3 else min(ends)), max(ends)
        entries = _intervals(ax, found.predicted, found.actual, found.low, found.high)
        entries.append((ax.plot(span, span, **DASHED)[0], "ideal"))
        if cutoff:
            entries.append((ax.axvline(cutoff, color=ORANGE, lw=1.2), f"cut-off {cutoff:.3g}"))
        (style.share_ticks if is_share else style.number_ticks)(ax.xaxis, ax.yaxis)
        # A rare class would crowd most bins into the corner.
        if is_share and found.rows and np.median(found.predicted) < 0.15 * span[1]:
            _root_scale(ax, max(*span, *found.high))
        style.legend(ax, entries, columns=4)
        style.grid(ax)
    return ax


def _root_scale(ax: Axes, top: float) -> None:
    def root(values: Any) -> Any:
        return np.sign(values) * np.sqrt(np.abs(values))

    ticks: list[float] = []
    for tick in _SHARE_TICKS:
        if tick <= top and all(abs(root(tick) - root(own)) > 0.11 * root(top) for own in ticks):
            ticks.append(tick)
    functions = root, lambda values: values * np.abs(values)
    ax.set_xscale("function", functions=functions)
    ax.set_yscale("function", functions=functions)
    limits = -0.0009 * top, 1.08 * top
    ax.set(xticks=sorted(ticks), yticks=sorted(ticks), xlim=limits, ylim=limits)
    style.share_ticks(ax.xaxis, ax.yaxis)
    ax.set_ylabel(f"{ax.get_ylabel()} (square-root axes)")


def _intervals(ax: Axes, x: Any, y: Any, low: Any, high: Any) -> _Entries:
    spans = ax.vlines(x, low, high, color=BLUE, alpha=0.4, lw=1.8)
    return [(ax.scatter(x, y, 26, BLUE, zorder=3, lw=0), "bin"), (spans, "95% interval")]


def binned_residuals(found: Segments, ax: Axes | None) -> Axes:
    """What was observed less what was predicted, in each bin of a calibration."""
    places = np.arange(len(found.rows))
    gaps = np.array([found.actual, found.low, found.high]) - found.predicted
    name, is_share = short(found.of, 24), found.measure.startswith("share")
    x, y = f"Predicted {name}, in bins from low to high", "Actual less predicted"
    labels = found.names
    if found.measure == "share":
        x = f"Predicted probability of {name}, by bin"
        labels = list(map(_percentage, found.predicted))
    elif found.measure == "share below":
        y = f"Share below, less {found.predicted[0]:.0%}"
    with canvas(ax, x=x, y=y) as ax:
        entries = _intervals(ax, places, *gaps)
        entries.append((ax.axhline(0, **DASHED), "ideal"))
        step = 1 + (sum(map(len, labels)) > 36)
        ax.set_xticks(places[::-step], labels[::-step])
        (style.share_ticks if is_share else style.number_ticks)(ax.yaxis)
        style.legend(ax, entries)
        style.grid(ax)
    return ax


def _percentage(probability: float) -> str:
    """With more digits the nearer it is to certain."""
    doubt = min(probability, 1 - probability)
    return f"{probability:.{sum(doubt < limit for limit in (0.1, 0.001))}%}"


def residual_spread(found: Residuals, ax: Axes | None) -> Axes:
    lowest, low, median, high, highest = np.transpose(found.quantiles)
    x = found.predicted
    with canvas(ax, x=f"Predicted {short(found.of, 30)}", y="Actual less predicted") as ax:
        outer = ax.vlines(x, lowest, highest, color=BLUE, alpha=0.45, lw=1.5)
        inner = ax.vlines(x, low, high, color=BLUE, alpha=0.6, lw=6)
        dots = ax.scatter(x, median, 22, "white", ec=INK, zorder=3)
        ax.axhline(0, **DASHED)
        style.legend(ax, [(dots, "median"), (inner, "half of the rows"), (outer, "80% of them")])
        style.number_ticks(ax.xaxis, ax.yaxis)
        style.grid(ax)
    return ax


def residual_histogram(found: Residuals, ax: Axes | None) -> Axes:
    widths = np.diff(found.edges)
    with canvas(ax, x=f"Actual less predicted {short(found.of, 24)}", y="Share of the rows") as ax:
        # Thin bars were joined, and share their rows.
        ax.stairs(found.shares * (widths.min() / widths), found.edges, fill=True, color=BLUE)
        ax.axvline(0, color=ORANGE, lw=1.2)
        style.number_ticks(ax.xaxis)
        style.share_ticks(ax.yaxis)
        style.grid(ax)
    return ax


def segments(found: Segments, ax: Axes | None) -> Axes:
    places, name = np.arange(len(found.names)), short(found.of, 28)
    x = {"share": f"Share of {name}", "share below": f"Share of {name} below the prediction"}
    with canvas(ax, x=x.get(found.measure, f"{found.measure.capitalize()} of {name}")) as ax:
        spans = ax.hlines(places, found.low, found.high, color=BLUE, alpha=0.35, lw=4)
        dots = ax.scatter(found.actual, places, 26, BLUE, zorder=3, lw=0)
        marks = ax.scatter(found.predicted, places, 130, ORANGE, marker="|", lw=2.2, zorder=4)
        _name_rows(ax, found.names)
        at_right: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "size": SMALL - 1}
        for place, rows in enumerate(found.rows):
            ax.text(1.02, place, f"{rows:,}", va="center", color=MUTED, **at_right)
            if found.is_off[place]:
                ax.axhspan(place - 0.5, place + 0.5, color=ORANGE, alpha=0.13, lw=0)
        ax.text(1.02, 1.015, "rows", transform=ax.transAxes, size=SMALL - 1, color=MUTED)
        style.legend(ax, [(dots, "actual"), (spans, "95%"), (marks, "predicted")])
        style.number_ticks(ax.xaxis, most=4)
        if found.measure in x:
            style.share_ticks(ax.xaxis)
        style.grid(ax)
    return ax


def _name_rows(ax: Axes, names: Sequence[str]) -> None:
    ax.set_yticks(range(len(names)), list(map(_label, names)))
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def _label(name: str) -> str:
    """Segments that were joined take two lines."""
    first, *rest = name.split(" or (", 1)
    return "\nor (".join(short(part, 24) for part in (first, *rest))


def drift(columns: Mapping[str, Drift], ax: Axes | None) -> Axes:
    """A bar for each of the columns that drifted most."""
    shown = dict(islice(columns.items(), _MOST_BARS))
    colors = [
        {"large": ORANGE, "moderate": "#eba77c"}.get(own.level, _PALE) for own in shown.values()
    ]
    with canvas(ax, x="Population stability index") as ax:
        lengths = [own.psi or 0 for own in shown.values()]
        ax.barh(range(len(shown)), lengths, color=colors, height=0.65)
        lines = [
            ax.axvline(x, color=MUTED, lw=1, ls=ls) for x, ls in [(MODERATE, ":"), (LARGE, "--")]
        ]
        style.legend(ax, list(zip(lines, ["moderate", "large"], strict=True)))
        _name_rows(ax, list(shown))
        style.number_ticks(ax.xaxis, most=4)
    return ax


def distributions(found: Drift, ax: Axes | None) -> Axes:
    """A column's histogram, in training and now. Of many labels, those that changed most."""
    before, now = np.array([found.shares_in_training, found.shares])
    shown = np.sort(np.argsort(-np.abs(now - before), kind="stable")[: _MOST_BARS + 1])
    with canvas(ax, x="Share of the rows") as ax:
        places = np.arange(len(shown))
        old = ax.barh(places - 0.19, before[shown], color=_PALE, height=0.38)
        new = ax.barh(places + 0.19, now[shown], color=BLUE, height=0.38)
        style.legend(ax, [(old[0], "training"), (new[0], "these rows")])
        _name_rows(ax, [found.bins[index] for index in shown])
        style.number_ticks(ax.xaxis, most=4)
        style.share_ticks(ax.xaxis)
        style.grid(ax)
        ax.yaxis.grid(False)
    return ax


def confusion(found: Confusion, ax: Axes | None) -> Axes:
    """Counts, shaded by their share of the true class."""
    counts = np.array(found.counts, int)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    if OTHERS in found.true and OTHERS in found.predicted:
        # This cell would mix right and wrong predictions.
        shares[-1, len(found.true) - 1] = counts[-1, len(found.true) - 1] = 0
    rows, labels = ([short(name, 14) for name in own] for own in (found.true, found.predicted))
    with canvas(ax, x="Predicted", y="True") as ax:
        edges = (np.arange(len(side) + 1) - 0.5 for side in (labels, rows))
        ax.pcolormesh(*edges, shares, cmap=AMOUNT, vmin=0, vmax=1.15, ec=style.FAINT, lw=0.5)
        size = SMALL + 3 if len(labels) <= 5 else SMALL - (counts.max() >= 1000) * 2
        for row, cell in np.argwhere(counts):
            color = "white" if shares[row, cell] > 0.55 else INK
            text = _compact(counts[row, cell]) if len(labels) > 5 else f"{counts[row, cell]:,}"
            ax.text(cell, row, text, ha="center", va="center_baseline", size=size, color=color)
        is_tight = max(map(len, labels)) * len(labels) > 40
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(range(len(labels)), labels, **(slant if is_tight else {}))
        ax.set_yticks(range(len(rows)), rows)
        ax.set_ylim(len(rows) - 0.5, -0.5)
        ax.tick_params(length=0, pad=5)
        ax.spines[:].set_visible(False)
        if (shown := len(rows) - (OTHERS in found.true)) < found.classes:
            style.note(ax, f"the {shown} most confused of {found.classes:,} classes")
    return ax


def _compact(count: int) -> str:
    if count < 10_000:
        return str(count)
    return f"{count / 1000:.0f}k" if count < 999_500 else f"{count / 1e6:.1f}M"
