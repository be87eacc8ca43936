"""A log's history, the backtest over its last fifth, and the forecast from its end."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from bouton.core.arrays import Floats, Ints
from bouton.core.checks import one_of, whole
from bouton.display import style
from bouton.display.style import BLUE, MUTED, ORANGE, canvas, short
from bouton.forecasting.clock import micros_of
from bouton.forecasting.forecaster import Forecaster, Foreseen
from bouton.forecasting.log import Log

_MOST_POINTS = 1500


def forecast(
    forecaster: Forecaster, steps: int | None = None, series: object = None, ax: Axes | None = None
) -> Axes:
    """The whole log, or its last `steps`. Of several series, the first unless one is named.

    Where every step is forecast, the backtest is that of the furthest.
    """
    record, question = forecaster.remembered(), forecaster.question
    log, names = record.log, [str(label) for label in record.log.labels]
    code = log.series[log.observed[0]]
    if series is not None:
        code = names.index(one_of("series", str(series), names))
    rows = log.observed[log.series[log.observed] == code]
    start = -np.inf if steps is None else log.steps[rows].max(initial=0) - whole("steps", steps)
    rows = rows[log.steps[rows] > start]

    def own(foreseen: Foreseen, nearest: int) -> tuple[Ints, Floats]:
        (origins, ahead), forecasts = foreseen
        then = log.steps[origins] + ahead
        kept = (log.series[origins] == code) & (ahead >= nearest) & (then > start)
        return then[kept], forecasts[kept]

    states, column, label = question.states(log)[rows], 0, short(log.target, 30)
    if not question.is_number:
        # Of many classes, the commonest.
        column = (
            1 if question.answer.outputs == 2 else int(np.bincount(states.astype(int)).argmax())
        )
        what = f"= {question.classes[column]}" if question.classes else f"> {question.above:g}"
        states, label = 1.0 * (states == column), f"Chance of {short(log.target)} {what}"

    with canvas(ax, y=label) as ax:
        times, values = _line(log, log.steps[rows], states, peaks=True)
        width = 0.7 if len(rows) > 400 else 1.2
        seen: Artist
        if question.is_number:
            (seen,) = ax.plot(times, values, color=MUTED, lw=width)
            style.number_ticks(ax.yaxis)
        else:
            seen = ax.fill_between(times, values, step="mid", color=MUTED, alpha=0.3, lw=0)
            ax.set_ylim(-0.03, 1.03)
            style.share_ticks(ax.yaxis)
        entries = [(seen, "actual" if question.is_number else "it was so")]
        then, forecasts = own(record.tested, question.horizon)
        line = _line(log, then, forecasts[:, column], peaks=True)
        entries.append((ax.plot(*line, color=BLUE, lw=width)[0], "backtest"))
        if question.is_number and len(then) <= 400:
            times, low, high = (
                *_line(log, then, forecasts[:, 1]),
                _line(log, then, forecasts[:, 2])[1],
            )
            ax.fill_between(times, low, high, color=BLUE, alpha=0.15, lw=0)
        if record.coming:
            then, forecasts = own(record.coming, 1)
            times = _times(log, then)
            for ends in ((1, 2), (3, 4)) if question.is_number else ():
                low, high = forecasts[:, ends].T
                if len(then) > 1:
                    ax.fill_between(times, low, high, color=ORANGE, alpha=0.2, lw=0)
                else:
                    ax.vlines(times, low, high, color=ORANGE, alpha=0.3, lw=5)
            marker = "o" if len(then) == 1 else ""
            (coming,) = ax.plot(times, forecasts[:, column], color=ORANGE, marker=marker, ms=4)
            entries.append((coming, "forecast"))
        style.legend(ax, entries)
        if forecaster.layout.series:
            style.note(ax, short(names[code]))
        dates: Any = (AutoDateLocator, ConciseDateFormatter)
        ax.xaxis.set_major_locator(locator := dates[0](minticks=3, maxticks=7))
        ax.xaxis.set_major_formatter(dates[1](locator))
        style.grid(ax)
    return ax


def _times(log: Log, steps: Ints) -> Any:
    return micros_of(log.clock.times(steps), on_the_wall=True).astype("datetime64[us]")


def _line(log: Log, steps: Ints, values: Floats, peaks: bool = False) -> tuple[Any, Floats]:
    """Broken at gaps. Of a long line, each stretch keeps only its lowest and highest `peaks`."""
    stride = 1
    if peaks and len(steps) > _MOST_POINTS:
        stride = -(-2 * len(steps) // _MOST_POINTS)
        stretches = np.pad(values, (0, -len(values) % stride), "edge").reshape(-1, stride)
        ends = np.stack([stretches.argmin(axis=1), stretches.argmax(axis=1)], axis=1)
        kept = np.unique(ends + stride * np.arange(len(ends))[:, None])
        steps, values = steps[kept], values[kept]
    jumps = np.diff(steps)
    gaps = np.flatnonzero(jumps > 2 * max(stride, np.median(jumps) if len(jumps) else 0)) + 1
    return _times(log, np.insert(steps, gaps, steps[gaps])), np.insert(values, gaps, np.nan)
