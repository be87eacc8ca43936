"""Draw a series' trend, seasons and known effects."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bouton.core.arrays import Floats
from bouton.display import style
from bouton.display.style import BLUE, MUTED, ORANGE, canvas, short
from bouton.forecasting.components import Components
from bouton.forecasting.plots import time_line, time_ticks

_MAX_BARS, _MAX_DOTS = 12, 1000
_PANEL_SIZE = 7.0, 2.4
_SEASON_TICKS = {"hour": ":%M", "day": "%H:%M", "week": "%a", "month": "%d", "year": "%b"}


def components(found: Components) -> Figure:
    import matplotlib.pyplot as plt

    count, (width, height) = len(found.parts), _PANEL_SIZE
    figure, axes = plt.subplots(
        count, figsize=(width, height * count), layout="constrained", squeeze=False
    )
    for name, ax in zip(found.parts, axes.flat, strict=True):
        component(found, name, ax)
        title = short(found.wording(name)[0], 50)
        ax.set_title(title, loc="left", fontsize=10, color=style.INK, parse_math=False)
    return figure


def component(found: Components, name: str, ax: Axes) -> None:
    data, values, (kind, _, subject) = found.data, found.parts[name], name.partition(": ")
    with canvas(ax):
        if kind == "known":
            _effect(data.frame[subject], values, ax)
        elif kind == "season":
            _season(found, subject, values, ax)
        else:
            rows, actual = data.observed, data.numbers(data.target)
            for own, color, width in (actual, MUTED, 0.5), (values, BLUE, 1.8):
                line = time_line(data, found.series, data.steps[rows], own[rows])
                ax.plot(*line, color=color, lw=width)
            ax.set_ylabel(short(data.target, 30))
            style.number_ticks(ax.yaxis)
            time_ticks(ax, data)
        if data.series_column is not None:
            style.note(ax, short(data.aliases[found.series], 24))
        style.grid(ax)


def _season(found: Components, season: str, values: Floats, ax: Axes) -> None:
    """Its latest cycle."""
    data = found.data
    period = data.frequency.seasons().get(season, len(values))
    rows = np.flatnonzero((data.steps > data.steps[-1] - period) & ~np.isnan(values))
    line = time_line(data, found.series, data.steps[rows], values[rows])
    ax.plot(*line, color=BLUE, lw=1.5, marker="o" if len(rows) <= 31 else "", ms=3)
    ax.axhline(0, **style.DASHED)
    style.number_ticks(ax.yaxis)
    time_ticks(ax, data)
    if data.frequency.unit is not None:
        return
    untyped: Any = dates
    if season == "week":
        ax.xaxis.set_major_locator(untyped.DayLocator())
    ax.xaxis.set_major_formatter(untyped.DateFormatter(_SEASON_TICKS[season]))


def _effect(column: pl.Series, values: Floats, ax: Axes) -> None:
    """Against a number; or, of labels, the mean for those with the largest."""
    if column.dtype.is_numeric() and column.n_unique() > 2:
        rows = style.sample(len(column), _MAX_DOTS)
        ax.plot(column.cast(pl.Float64).to_numpy()[rows], values[rows], ".", color=BLUE, ms=4)
        ax.set_xlabel(short(column.name, 40))
        ax.axhline(0, **style.DASHED)
        style.number_ticks(ax.xaxis, ax.yaxis)
        return
    effect = pl.col("effect")
    labels, means = (
        pl.DataFrame({"label": column.cast(pl.String), "effect": values})
        .filter(pl.col("label") != "", effect.is_not_nan())
        .group_by("label")
        .agg(effect.mean())
        .sort(effect.abs(), "label", descending=[True, False])
        .head(_MAX_BARS)
        .sort("effect", maintain_order=True)
    )
    ax.barh(range(len(means)), means, color=[BLUE if mean > 0 else ORANGE for mean in means])
    ax.set_yticks(range(len(means)), [short(label, 26) for label in labels])
    style.number_ticks(ax.xaxis)
