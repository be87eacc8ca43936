"""The report on a forecaster: its forecast, its backtest and its features."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.core.errors import counted, listed
from bouton.core.lazy import LazyModule
from bouton.core.wording import plain_number, score_name, score_text
from bouton.display.page import Block, Page, PageTable, Picture, Section
from bouton.forecasting.backtest import BacktestResult
from bouton.forecasting.components import Components
from bouton.forecasting.predictor import Predictor
from bouton.forecasting.results import (
    ForecastEvaluation,
    Forecasts,
    ForecastSummary,
    TrainingRecord,
)
from bouton.forecasting.totals import TIME, Totals, shortfall
from bouton.objectives.metrics import Scores

plots = LazyModule("bouton.forecasting.plots")
component_plots = LazyModule("bouton.forecasting.component_plots")

_MAX_ROWS, _MAX_CLASSES, _LISTED_SERIES, _DRAWN_SERIES = 24, 6, 5, 2
_INTERVALS = "80% interval", "95% interval"
# The usual names of the baselines. All the others are seasonal naive.
_BASELINE_TERMS = {
    "same as now": "naive",
    "usual value": "mean",
    "usual rate": "base rate",
    "usual rate, given now": "Markov chain",
}


def forecast_page(
    summary: ForecastSummary, model: Predictor, record: TrainingRecord | None, combine: str
) -> Page:
    several = f" in {summary.series:,} series" if summary.series > 1 else ""
    lead = f"Trained on {counted(summary.steps, 'observation')}{several} of {summary.source}"
    sections = [
        Section("Forecast", _forecast_blocks(record, model, combine) if record else []),
        Section("Backtest", _backtest_blocks(summary.backtest, record)),
        *(_series_sections(record) if record and summary.series > 1 else ()),
        Section("Trend, seasons and effects", _component_blocks(record, model) if record else []),
        Section("Features", _feature_blocks(summary, model)),
    ]
    return Page(summary.question, f"{lead}, in {summary.clock}.", sections, summary.warnings)


def backtest_page(question: str, backtest: ForecastEvaluation, source: str) -> Page:
    """For `Forecaster.evaluate`."""
    account = (
        f"After the end of its training data it made {counted(backtest.forecasts, 'forecast')}, "
        f"{backtest.start} to {backtest.end}."
    )
    record, blocks = backtest.record, _score_blocks(backtest, account)
    if len(record.backtest.data.latest) > 1:
        return Page(question, "", [Section(f"On {source}", blocks), *_series_sections(record)])
    picture = _latest_steps(record, int(_by_size(record)[0]), "Latest steps")
    return Page(question, "", [Section(f"On {source}", [*blocks, picture])])


def _by_size(record: TrainingRecord) -> Ints:
    """The series, from the largest in the backtest. Those of classes stay in their order."""
    data = record.backtest.data
    series = data.series[data.latest]
    if not record.backtest.spec.is_regression:
        return series
    sizes = np.nan_to_num(np.abs(record.series_scores()["mean"][series]), nan=-1)
    return series[np.argsort(-sizes, kind="stable")]


def _latest_steps(record: TrainingRecord, series: int, title: str) -> Picture:
    spec = record.backtest.spec
    caption = f"Each blue point was forecast {counted(spec.horizon, 'step')} before."
    if record.windows is not None:
        caption = "Each blue point was forecast at the start of its window."
    if spec.is_regression:
        caption += " The shade is the 80% prediction interval, and ahead the 95% one too."
    steps, label = max(100, 4 * spec.horizon), record.backtest.data.labels[series]
    return Picture(title, caption, lambda ax: plots.forecast(record, steps, label, ax))


def _forecast_blocks(record: TrainingRecord, model: Predictor, combine: str) -> list[Block]:
    data, spec, order = record.backtest.data, record.backtest.spec, _by_size(record)
    picture = _latest_steps(record, int(order[0]), "Latest steps")
    if (upcoming := record.upcoming) is None:
        return [f"It needs future values of {listed(model.known)}.", picture]
    # Totals make sense of amounts, and not of temperatures or of maxima.
    is_amount = spec.is_regression and combine in ("sum", "count", "last")
    is_amount = is_amount and (combine != "last" or bool((data.frame[data.target] >= 0).all()))
    totals = _total_blocks(upcoming, model, len(order) > 1) if is_amount else []
    if len(totals) > 1:  # The series have pictures in their own sections.
        return totals
    return [*totals, _forecast_table(upcoming, order), picture]


def _total_blocks(upcoming: Forecasts, model: Predictor, are_several: bool) -> list[Block]:
    """The grand total and, where several series have several steps, tables by series and step."""
    data, samples, as_text = upcoming.data, upcoming.samples, upcoming.data.frequency.format_step
    if np.count_nonzero(~data.is_past(samples.steps(data), upcoming.series)) < 2:
        return []
    whole = Totals.of(model, data, samples, [])
    value, narrow, wide = _interval_rows(whole.values)[0]
    first, last = as_text(whole.first[0]), as_text(whole.last[0])
    are_steps_several = first != last
    if data.frequency.spans_days:
        first = str(data.frequency.first_days(whole.first)[0])
    account = (
        f"The total{' of all series' * are_several} for {first}{f' to {last}' * (last != first)} "
        f"is {value}. Its 80% interval is {narrow}, and its 95% one {wide}."
    )
    if lack := shortfall(model, data, samples):
        account += f" {lack}"
    if not (are_several and are_steps_several and upcoming.spec.every_step):
        return [account]
    each, steps = (Totals.of(model, data, samples, by) for by in (data.keys.columns, [TIME]))
    largest = np.argsort(-np.abs(each.values[:, 0]), kind="stable")[: 2 * _LISTED_SERIES]
    by_series = [
        [data.aliases[int(each.series[place])], *_interval_rows(each.values[[place]])[0]]
        for place in largest
    ]
    cells = _interval_rows(steps.values[:_MAX_ROWS])
    by_step = [[as_text(step), *own] for step, own in zip(steps.first, cells, strict=False)]
    tables = [
        (data.labels.name, "Over the horizon", by_series, len(each.counts) - len(by_series)),
        ("Time", "Across the series", by_step, len(steps.counts) - len(by_step)),
    ]
    return [account] + [
        PageTable([name, "Total", *_INTERVALS], rows, "lrrr", title, _more(rest, "--totals"))
        for name, title, rows, rest in tables
    ]


def _more(count: int, option: str) -> str:
    return f"And {count:,} more, which {option} FILE writes." if count else ""


def _forecast_table(forecasts: Forecasts, order: Ints) -> PageTable:
    """Its first rows, with the series in this order."""
    data, spec, samples, values = forecasts
    places = np.zeros(len(data.labels), np.int64)
    places[order] = np.arange(len(order))
    first = np.argsort(places[forecasts.series], kind="stable")[:_MAX_ROWS]
    owners, steps = forecasts.series[first], samples.steps(data)[first]
    if spec.is_regression:
        header = ["Forecast", *_INTERVALS]
        runs = np.split(values[first], np.flatnonzero(np.diff(owners)) + 1)
        cells = [row for run in runs for row in _interval_rows(run)]
    else:
        likeliest = sorted(values.mean(axis=0).argsort()[::-1][:_MAX_CLASSES])
        shown = [spec.positive_index] if spec.class_count == 2 else likeliest
        header = ["Probability"] if len(shown) == 1 else [str(spec.classes[c]) for c in shown]
        cells = [[_percent(row[c]) for c in shown] for row in values[first]]
    series = [] if data.series_column is None else [data.series_column]
    rows = [
        [*[data.aliases[int(owner)]] * len(series), data.format_step(step, owner), *own]
        for owner, step, own in zip(owners, steps, cells, strict=True)
    ]
    return PageTable(
        [*series, "Until" if spec.within else "Time", *header],
        rows,
        "l" * (len(series) + 1) + "r" * len(header),
        caption=_more(len(values) - len(rows), "--forecast"),
        wide=len(header) > 1,
    )


def _interval_rows(values: Floats) -> list[list[str]]:
    """Forecasts and their intervals, with the digits that the narrowest one calls for."""
    widths = values[:, 2] - values[:, 1]
    width = widths.min(where=widths >= 1e-9, initial=np.inf)
    if np.isinf(width) or np.abs(values).max() >= 1e15:
        as_text = plain_number
    else:
        as_text = f"{{:z,.{max(1 - math.floor(math.log10(width)), 0)}f}}".format
    texts = [list(map(as_text, row)) for row in values]
    return [[row[0], " to ".join(row[1:3]), " to ".join(row[3:5])] for row in texts]


def _percent(probability: float) -> str:
    """Never 0% or 100%, since no forecast is certain."""
    if 0.001 <= probability <= 0.999:
        return f"{probability:.1%}"
    return "<0.1%" if probability < 0.5 else ">99.9%"


def _score_blocks(backtest: BacktestResult, account: str) -> list[Block]:
    beats = {"better": "beats", "level": "is level with", "worse": "does worse than"}
    account += (
        f" It {beats[backtest.result]} the best baseline, {backtest.rival!r}: {backtest.gap}."
    )
    covered = [f"the {c} interval covered {share:.0%}" for c, share in backtest.coverage.items()]
    if covered:
        account += f" Of the values, {' and '.join(covered)}."
    scores = {"This forecast": backtest.scores} | {
        f"{name.capitalize()} ({_BASELINE_TERMS.get(name, 'seasonal naive')})": own
        for name, own in backtest.baselines.items()
    }
    return [account, _score_table("", scores)]


def _score_table(heading: str, scores: Mapping[str, Scores], title: str = "") -> PageTable:
    names = list(dict.fromkeys(name for own in scores.values() for name in own))
    rows = [[row, *(score_text(n, own.get(n)) for n in names)] for row, own in scores.items()]
    header = [heading, *(n.upper() if n in ("rmse", "mae") else score_name(n) for n in names)]
    return PageTable(header, rows, "l" + "r" * len(names), title, wide=len(names) > 2)


def _backtest_blocks(backtest: BacktestResult, record: TrainingRecord | None) -> list[Block]:
    span, made = f"{backtest.start} to {backtest.end}", counted(backtest.forecasts, "forecast")
    account = (
        f"A model trained without the last fifth, {span}, made {made} of it from a rolling origin."
    )
    caption = "The backtest's model was trained on the part before the blue line."
    if windows := backtest.windows:
        account = (
            f"In {counted(len(windows), 'window')}, {span}, a model trained up to each window's "
            f"start made {made} in all."
        )
        caption = "The backtest's first model was trained on the part before the blue line."
    blocks = _score_blocks(backtest, account)
    if windows[1:]:
        each = {" to ".join(dict.fromkeys((own.start, own.end))): own.scores for own in windows}
        blocks.append(_score_table("Window", each))
    if record is None:
        return blocks
    if not record.backtest.spec.is_regression:
        note = "On the dashed line, a probability of 30% comes true three times in ten."
        blocks.append(Picture("Calibration", note, lambda ax: plots.calibration(record, ax)))
    label = record.backtest.data.labels[int(_by_size(record)[0])]
    whole = Picture("The whole series", caption, lambda ax: plots.forecast(record, None, label, ax))
    return [*blocks, whole]


def _series_sections(record: TrainingRecord) -> list[Section]:
    if not record.backtest.spec.is_regression:
        return [Section("Worst series", _series_blocks(record, "brier", "by Brier score"))]
    return [
        Section("Largest series", _series_blocks(record, "mean", "by their mean")),
        Section("Worst series", _series_blocks(record, "mase", "by MASE")),
    ]


def _series_blocks(record: TrainingRecord, by: str, words: str) -> list[Block]:
    data, scores = record.backtest.data, record.series_scores()
    if not (ranked := record.ranked_series(by)[:_LISTED_SERIES].tolist()):
        return []
    names = [n for n in scores if n in ("mae", "mase", "wape", "bias", "brier", "accuracy")]
    each = {
        str(data.aliases[code]): {
            n: scores[n][code] for n in names if not np.isnan(scores[n][code])
        }
        for code in ranked
    }
    table = _score_table(data.labels.name, each, f"In the backtest, {words}")
    drawn = ranked[:_DRAWN_SERIES]
    return [table, *(_latest_steps(record, code, str(data.aliases[code])) for code in drawn)]


def _component_blocks(record: TrainingRecord, model: Predictor) -> list[Block]:
    if not record.backtest.spec.is_regression:
        return []
    found = Components.of(model, record.backtest.data, int(_by_size(record)[0]))
    return [
        Picture(*found.wording(name), partial(_draw_component, found, name)) for name in found.parts
    ]


def _draw_component(found: Components, name: str, ax: Any) -> None:
    component_plots.component(found, name, ax)


def _feature_blocks(summary: ForecastSummary, model: Predictor) -> list[Block]:
    by_role: dict[str, list[str]] = {}
    for name, role in summary.columns.items():
        by_role.setdefault(role, []).append(name)
    rows = [(role.capitalize(), listed(names, most=6)) for role, names in by_role.items()]
    return [model.description, PageTable(("", ""), rows, wide=True)]
