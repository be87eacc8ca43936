"""Draw a time series with its backtest and forecast, and the calibration of probabilities."""

from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bouton.core.arrays import Floats, Ints
from bouton.core.checks import whole
from bouton.display import style
from bouton.display.style import BLUE, MUTED, ORANGE, canvas, short
from bouton.evaluation.plots import reliability_diagram
from bouton.forecasting.data.frequency import epoch_micros
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.results import Forecasts, TrainingRecord

# Past the first count lines are thin and lose their interval. Past the second they are decimated.
_DENSE_POINTS, _MAX_POINTS = 400, 1500


def forecast(
    record: TrainingRecord, steps: int | None = None, series: object = None, ax: Axes | None = None
) -> Axes:
    data, spec = record.backtest.data, record.backtest.spec
    code = data.find_series(series)
    rows = data.observed[data.series[data.observed] == code]
    start = -np.inf if steps is None else data.steps[rows].max() - whole("steps", steps)
    rows = rows[data.steps[rows] > start]

    def shown(forecasts: Forecasts, min_ahead: int) -> tuple[Ints, Floats]:
        (origins, ahead), times = forecasts.samples, forecasts.samples.steps(data)
        keep = (data.series[origins] == code) & (ahead >= min_ahead) & (times > start)
        return times[keep], forecasts.values[keep].T

    actual, output, label = spec.encode(data)[rows], 0, short(data.target, 30)
    if not spec.is_regression:  # Of many classes, show the commonest.
        output = spec.positive_index
        if spec.class_count > 2:
            output = int(np.bincount(actual.astype(int)).argmax())
        event = f"= {spec.classes[output]}" if spec.classes else f"> {spec.above:g}"
        actual, label = 1.0 * (actual == output), f"Probability of {short(data.target)} {event}"

    with canvas(ax, y=label) as ax:
        line = time_line(data, code, data.steps[rows], actual)
        width = 0.7 if len(rows) > _DENSE_POINTS else 1.2
        history: Artist
        if spec.is_regression:
            (history,) = ax.plot(*line, color=MUTED, lw=width)
            style.number_ticks(ax.yaxis)
        else:
            history = ax.fill_between(*line, step="mid", color=MUTED, alpha=0.3, lw=0)
            ax.set_ylim(-0.03, 1.03)
            style.share_ticks(ax.yaxis)
        # Windows do not overlap, so all their forecasts make one line.
        at, values = shown(record.backtest, spec.horizon if record.windows is None else 1)
        marker = "o" if record.windows is not None and len(spec.horizons) == 1 else ""
        line = time_line(data, code, at, values[output])
        (backtest,) = ax.plot(*line, color=BLUE, lw=width, marker=marker, ms=3)
        entries = [(history, "actual"), (backtest, "backtest")]
        if spec.is_regression and len(at) <= _DENSE_POINTS:
            (times, low), (_, high) = (time_line(data, code, at, ends) for ends in values[1:3])
            ax.fill_between(times, low, high, color=BLUE, alpha=0.15, lw=0)
        if record.upcoming:
            at, values = shown(record.upcoming, 1)
            times, marker = _x_values(data, code, at), "o" if len(at) == 1 else ""
            for low, high in (values[1:3], values[3:5]) if spec.is_regression else ():
                if len(at) > 1:
                    ax.fill_between(times, low, high, color=ORANGE, alpha=0.2, lw=0)
                else:
                    ax.vlines(times, low, high, color=ORANGE, alpha=0.3, lw=5)
            (upcoming,) = ax.plot(times, values[output], color=ORANGE, marker=marker, ms=4)
            entries.append((upcoming, "forecast"))
        style.legend(ax, entries)
        if data.series_column is not None:
            style.note(ax, short(data.aliases[code], 24))
        time_ticks(ax, data)
        style.grid(ax)
    return ax


def calibration(record: TrainingRecord, ax: Axes | None = None) -> Axes:
    """Of the backtest's probabilities: the positive class's, or else the likeliest one's."""
    (_, spec, _, values), actual = record.backtest, record.actual
    if spec.class_count == 2:
        index = spec.positive_index
        event = spec.classes[index] if spec.classes else f"{spec.target} > {spec.above:g}"
        probabilities, outcomes = values[:, index], actual == index
    else:
        event = "the top class"
        probabilities, outcomes = values.max(axis=1), values.argmax(axis=1) == actual
    return reliability_diagram(probabilities, outcomes, np.ones(len(actual)), event, ax)


def time_ticks(ax: Axes, data: TimeSeries) -> None:
    if data.frequency.unit is not None:
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        return
    untyped: Any = dates
    ax.xaxis.set_major_locator(locator := untyped.AutoDateLocator(minticks=3, maxticks=7))
    ax.xaxis.set_major_formatter(untyped.ConciseDateFormatter(locator))


def _x_values(data: TimeSeries, series: int, steps: Ints) -> Any:
    times = data.times(steps, np.full(len(steps), series))
    if data.frequency.unit is not None:
        return times.to_numpy()
    return epoch_micros(times, wall_clock=True).astype("datetime64[us]")


def time_line(data: TimeSeries, series: int, steps: Ints, values: Floats) -> tuple[Any, Floats]:
    """Points for a line that breaks at gaps. A long one keeps each bucket's minimum and maximum."""
    stride = 1
    if len(steps) > _MAX_POINTS:
        stride = -(-2 * len(steps) // _MAX_POINTS)
        buckets = np.pad(values, (0, -len(values) % stride), "edge").reshape(-1, stride)
        extremes = np.stack([buckets.argmin(axis=1), buckets.argmax(axis=1)], axis=1)
        keep = np.unique(extremes + stride * np.arange(len(extremes))[:, None])
        steps, values = steps[keep], values[keep]
    jumps = np.diff(steps)
    gaps = np.flatnonzero(jumps > 2 * max(stride, np.median(jumps) if len(jumps) else 0)) + 1
    return _x_values(data, series, np.insert(steps, gaps, steps[gaps])), np.insert(
        values, gaps, np.nan
    )
