"""The report on a forecaster: its forecast, its backtest and its features."""

import math

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.errors import counted, listed
from bouton.core.lazy import LazyModule
from bouton.core.wording import plain_number, score_name, score_text
from bouton.display.page import Block, Page, PageTable, Picture, Section
from bouton.forecasting.backtest import BacktestResult
from bouton.forecasting.predictor import Predictor
from bouton.forecasting.results import Forecasts, ForecastSummary, TrainingRecord

plots = LazyModule("bouton.forecasting.plots")

_MAX_ROWS, _MAX_CLASSES = 24, 6
# The usual names of the baselines. All the others are seasonal naive.
_BASELINE_TERMS = {
    "same as now": "naive",
    "usual value": "mean",
    "usual rate": "base rate",
    "usual rate, given now": "Markov chain",
}


def forecast_page(
    summary: ForecastSummary, model: Predictor, record: TrainingRecord | None
) -> Page:
    several = f" in {summary.series:,} series" if summary.series > 1 else ""
    lead = f"Trained on {counted(summary.steps, 'observation')}{several} of {summary.source}"
    sections = [
        Section("Forecast", _forecast_blocks(record, model.known) if record else []),
        Section("Backtest", _backtest_blocks(summary.backtest, record)),
        Section("Features", _feature_blocks(summary, model)),
    ]
    return Page(summary.question, f"{lead}, in {summary.clock}.", sections, summary.warnings)


def backtest_page(question: str, backtest: BacktestResult, source: str) -> Page:
    """For `Forecaster.evaluate`."""
    account = (
        f"After the end of its training data it made {counted(backtest.forecasts, 'forecast')}, "
        f"{backtest.start} to {backtest.end}."
    )
    return Page(question, "", [Section(f"On {source}", _score_blocks(backtest, account))])


def _forecast_blocks(record: TrainingRecord, known: tuple[str, ...]) -> list[Block]:
    spec = record.backtest.spec
    caption = f"Each blue point was forecast {counted(spec.horizon, 'step')} before."
    if spec.is_regression:
        caption += " The shade is the 80% prediction interval, and ahead the 95% one too."
    steps = max(100, 4 * spec.horizon)
    picture = Picture("Latest steps", caption, lambda ax: plots.forecast(record, steps, ax=ax))
    if record.upcoming is None:
        return [f"It needs future values of {listed(known)}.", picture]
    return [_forecast_table(record.upcoming), picture]


def _forecast_table(forecasts: Forecasts) -> PageTable:
    data, spec, (origins, _), values = forecasts
    if spec.is_regression:
        header, widths = ["Forecast", "80% interval", "95% interval"], values[:, 2] - values[:, 1]
        cells = [
            _interval_cells(row, widths[origins == origin].min())
            for row, origin in zip(values[:_MAX_ROWS], origins, strict=False)
        ]
    else:
        likeliest = sorted(values.mean(axis=0).argsort()[::-1][:_MAX_CLASSES])
        shown = [spec.positive_index] if spec.class_count == 2 else likeliest
        header = ["Probability"] if len(shown) == 1 else [str(spec.classes[c]) for c in shown]
        cells = [[_percent(row[c]) for c in shown] for row in values[:_MAX_ROWS]]
    series = [] if data.series_column is None else [data.series_column]
    labels, steps = data.aliases.gather(data.series[origins]), forecasts.samples.steps(data)
    rows = [
        [*[label] * len(series), data.frequency.format_step(step), *own]
        for label, step, own in zip(labels, steps, cells, strict=False)
    ]
    rest = len(origins) - len(rows)
    return PageTable(
        [*series, "Until" if spec.within else "Time", *header],
        rows,
        "l" * (len(series) + 1) + "r" * len(header),
        caption=f"And {rest:,} more, which bouton predict writes." if rest else "",
        wide=len(header) > 1,
    )


def _interval_cells(row: Floats, width: float) -> list[str]:
    """A forecast and its intervals, with the digits that its series' narrowest one calls for."""
    if width < 1e-9 or np.abs(row).max() >= 1e15:
        texts = [plain_number(number) for number in row]
    else:
        texts = [f"{number:z,.{max(1 - math.floor(math.log10(width)), 0)}f}" for number in row]
    return [texts[0], " to ".join(texts[1:3]), " to ".join(texts[3:5])]


def _percent(probability: float) -> str:
    """Never 0% or 100%, since no forecast is certain."""
    if 0.001 <= probability <= 0.999:
        return f"{probability:.1%}"
    return "<0.1%" if probability < 0.5 else ">99.9%"


def _score_blocks(backtest: BacktestResult, account: str) -> list[Block]:
    beats = {"better": "beats", "level": "does not clearly beat", "worse": "does not beat"}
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
    rows = [[name, *map(score_text, own, own.values())] for name, own in scores.items()]
    header = ["", *map(score_name, backtest.scores)]
    return [account, PageTable(header, rows, "l" + "r" * len(backtest.scores))]


def _backtest_blocks(backtest: BacktestResult, record: TrainingRecord | None) -> list[Block]:
    account = (
        f"A model trained without the last fifth, {backtest.start} to {backtest.end}, made "
        f"{counted(backtest.forecasts, 'forecast')} of it from a rolling origin."
    )
    blocks = _score_blocks(backtest, account)
    if record is None:
        return blocks
    if not record.backtest.spec.is_regression:
        caption = "On the dashed line, a probability of 30% comes true three times in ten."
        blocks.append(Picture("Calibration", caption, lambda ax: plots.calibration(record, ax)))
    caption = "The backtest's model was trained on the part before the blue line."
    return [
        *blocks,
        Picture("The whole series", caption, lambda ax: plots.forecast(record, ax=ax)),
    ]


def _feature_blocks(summary: ForecastSummary, model: Predictor) -> list[Block]:
    by_role: dict[str, list[str]] = {}
    for name, role in summary.columns.items():
        by_role.setdefault(role, []).append(name)
    rows = [(role.capitalize(), listed(names, most=6)) for role, names in by_role.items()]
    return [model.description, PageTable(("", ""), rows, wide=True)]
