"""The waterfall of one row's contributions, and the beeswarm of many rows'."""

import textwrap
from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize

from bouton.core.arrays import Floats
from bouton.core.errors import InputError
from bouton.display import style
from bouton.display.style import BLUE, DASHED, INK, MUTED, ORANGE, SMALL, canvas, short
from bouton.model.base import BaseModel
from bouton.model.explanation.explainer import Explainer
from bouton.model.explanation.explanation import Explanation
from bouton.model.explanation.selection import ExplainedSample, explain_row
from bouton.model.explanation.wording import Units, leading_columns, picture_size, terms
from bouton.preprocessing.table import table_preprocessor

_LOW_TO_HIGH = LinearSegmentedColormap.from_list(
    "low to high", ["#f2c14e", "#3fa796", "#24205e"]
).with_extremes(bad="#a9b1ba")
_SWARM_BINS, _MOST_LABELS = 60, 6


def waterfall(
    model: BaseModel, data: Any, row: int = 1, ax: Axes | None = None, **options: Any
) -> Axes:
    """From the average prediction to one row's, a column at a time. Rows are counted from 1.

    The `options` are those of `Model.explain`.
    """
    return draw_waterfall(model, explain_row(_explainer(model, options, "medium"), data, row), ax)


def beeswarm(model: BaseModel, data: Any, ax: Axes | None = None, **options: Any) -> Axes:
    """Each leading column's contributions, with a dot for each of up to 200 rows.

    The `options` are those of `Model.explain`, and the `effort` is "low" by default.
    """
    return draw_beeswarm(model, ExplainedSample(_explainer(model, options, "low")).fill(data), ax)


def _explainer(model: object, options: dict[str, Any], effort: str) -> Explainer:
    if not isinstance(model, BaseModel):
        raise InputError(f"Contributions are for a model from bouton.train, not {model!r}.")
    return Explainer(model, options, effort)


def draw_waterfall(model: BaseModel, explanation: Explanation, ax: Axes | None) -> Axes:
    units, lines = Units.of(model, explanation), terms(explanation)
    levels = np.cumsum([explanation.base[0], *(line.contribution for line in lines)])
    x, last = levels * units.scale, len(lines) + 1
    names = [short(name, 26) + (value and f" = {short(value)}") for name, value, _ in lines]
    with canvas(ax, picture_size(last + 1), x=_sentence(units.subject)) as ax:
        colors = np.where(np.diff(x) > 0, BLUE, ORANGE).tolist()
        ax.use_sticky_edges = False
        ax.barh(range(1, last), np.diff(x), 0.62, x[:-1], color=colors)
        ax.vlines(x, np.arange(last), np.arange(1, last + 1), color=MUTED, lw=0.8, zorder=0.9)
        ax.plot(x[[0, -1]], [0, last], "o", color=INK, markersize=6)
        for place, line in enumerate(lines, 1):
            _label(ax, units.change(line.contribution), x[place - 1 : place + 1].max(), place)
        for place, end in (0, 0), (last, -1):
            _label(ax, units.level(levels[end]), x[end], place, weight="bold")
        _rows(ax, ["Average prediction", *names, "This row"])
        span = np.ptp(x) or abs(x[0]) or 1
        ax.set_xlim(x.min() - 0.04 * span, x.max() + 0.25 * span)
        if units.is_share:
            ticks = [
                tick for tick in ax.get_xticks() if ax.get_xlim()[0] <= tick <= ax.get_xlim()[1]
            ]
            ticks = [t for t in ticks if model.target.objective.numeric or 0 <= t <= 100]
            ax.set_xticks(ticks, [f"{tick:z.6g}%" for tick in ticks])
    return ax


def draw_beeswarm(model: BaseModel, explanation: Explanation, ax: Axes | None) -> Axes:
    units, columns = Units.of(model, explanation), leading_columns(explanation)
    encoders = table_preprocessor(model.intake).encoding.columns
    amounts = explanation.contributions * units.scale
    span = np.ptp(amounts) or 1
    with canvas(ax, picture_size(len(columns), 0.42)) as ax:
        ax.set_xlabel(
            textwrap.fill(f"Change in the {short(units.subject, 60)}{units.of_changes}", 56)
        )
        ax.axvline(0, zorder=0.9, **DASHED)
        for place, column in enumerate(columns):
            x, cells = amounts[:, column], explanation.cells[:, column]
            if has_labels := bool(encoders[column].levels):
                _name_labels(ax, explanation, column, x, place, span)
            y = place + _swarm(x / span) * (0.2 if has_labels else 0.36)
            colors = _LOW_TO_HIGH(cells * np.nan if has_labels else _ranks(cells))
            ax.scatter(x, y, 11, colors, linewidths=0)
        _rows(ax, [short(encoders[column].name, 28) for column in columns])
        scale = ScalarMappable(Normalize(0, 1), _LOW_TO_HIGH)
        style.color_bar(ax, scale, "The row's value in that column", ticks=[0, 1])
        assert scale.colorbar is not None
        scale.colorbar.set_ticklabels(["Low", "High"])
    return ax


def _rows(ax: Axes, names: list[str]) -> None:
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    style.grid(ax)
    ax.yaxis.grid(False)
    style.number_ticks(ax.xaxis)


def _label(ax: Axes, text: str, x: float, y: float, **more: Any) -> None:
    place: dict[str, Any] = {"xytext": (6, 0), "textcoords": "offset points", "va": "center"}
    ax.annotate(text, (x, y), fontsize=SMALL, color=INK, **place, **more)


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:]


def _ranks(cells: Floats) -> Floats:
    """From 0 to 1, so that no outlier takes the whole scale. A missing cell stays NaN."""
    known = np.sort(cells[~np.isnan(cells)])
    ranks = np.searchsorted(known, cells, "left") + np.searchsorted(known, cells, "right")
    ranks = np.where(np.isnan(cells), np.nan, ranks)
    low, high = np.fmin.reduce(ranks), np.fmax.reduce(ranks)
    return np.asarray((ranks - low) / (high - low) if high > low else ranks * 0 + 0.5)


def _swarm(x: Floats) -> Floats:
    """Offsets from -1 to 1: dots that would overlap go above and below the line in turn."""
    seen, layers = defaultdict[int, int](int), np.empty(len(x))
    for row, own in enumerate(np.round(x * _SWARM_BINS).astype(int).tolist()):
        layers[row] = (seen[own] + 1) // 2 * (-1) ** seen[own]
        seen[own] += 1
    return np.asarray(layers / max(np.abs(layers).max(), 4))


def _name_labels(
    ax: Axes, explanation: Explanation, column: int, x: Floats, place: int, span: float
) -> None:
    """Labels have no order to colour by. Those that weigh most are named, where there is room."""
    _, first, groups = np.unique(explanation.cells[:, column], True, True)
    centres = np.bincount(groups, x) / np.bincount(groups)
    lanes: dict[float, list[tuple[float, float]]] = {-0.33: [], 0.33: []}
    for group in np.argsort(-np.bincount(groups, np.abs(x)), kind="stable")[:_MOST_LABELS]:
        text = short(explanation.value(int(first[group]), column), 14)
        centre, reach = centres[group], span * 0.011 * (len(text) + 1)
        if np.isnan(explanation.cells[first[group], column]) or abs(centre) < 0.02 * span:
            continue
        for offset, taken in lanes.items():
            if all(abs(centre - other) > reach + own for other, own in taken):
                taken.append((centre, reach))
                where: dict[str, Any] = {"ha": "center", "va": "center"}
                ax.text(centre, place + offset, text, fontsize=SMALL - 1, color=INK, **where)
                break
