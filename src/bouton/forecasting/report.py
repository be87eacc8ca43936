"""The report on a forecaster: what comes next, and how well that would have worked."""

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.errors import counted, listed
from bouton.core.wording import plain_number, score_name, score_text
from bouton.display.page import Block, Page, PageTable, Picture, Section
from bouton.evaluation.records import Predictions
from bouton.forecasting.backtest import Verdict
from bouton.forecasting.forecaster import Forecaster, Record
from bouton.report import plots

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ROWS, _MOST_CLASSES = 24, 6


def forecast_page(forecaster: Forecaster) -> Page:
    summary, record = forecaster.summary, forecaster.record
    several = f" in {summary.series:,} series" if forecaster.layout.series else ""
    lead = f"Learned from {counted(summary.steps, 'reading')}{several} of {summary.source}"
    sections = [
        Section("The forecast", _forecast_blocks(forecaster, record) if record else []),
        Section("The backtest", _backtest_blocks(forecaster)),
        Section("What it reads", _reading_blocks(forecaster)),
    ]
    return Page(summary.question, f"{lead}, in {summary.clock}.", sections, summary.warnings)


def _forecast_blocks(forecaster: Forecaster, record: Record) -> list[Block]:
    question = forecaster.question
    shown = "The shade is the 80% range, and ahead the 95% range too." if question.is_number else ""
    steps = max(100, 4 * question.horizon)
    picture = Picture(
        "The end of the log",
        f"Each blue point was forecast {counted(question.horizon, 'step')} before. {shown}",
        lambda ax: plots.forecast(forecaster, steps, ax=ax),
    )
    if record.coming is None:
        return [f"It needs future values of {listed(forecaster.layout.known)}.", picture]
    log, ((origins, ahead), forecasts) = record.log, record.coming
    if question.is_number:
        header = ["Forecast", "80% range", "95% range"]
        widths = forecasts[:, 2] - forecasts[:, 1]
        cells = [
            [number, f"{low} to {high}", f"{lowest} to {highest}"]
            for number, low, high, lowest, highest in (
                _rounded(row, widths[origins == origin].min())
                for row, origin in zip(forecasts[:_MOST_ROWS], origins, strict=False)
            )
        ]
    else:
        likely = sorted(forecasts.mean(axis=0).argsort()[::-1][:_MOST_CLASSES])
        likely = [1] if forecasts.shape[1] == 2 else likely
        header = ["Chance"] if len(likely) == 1 else [str(question.classes[c]) for c in likely]
        cells = [[_chance(row[c]) for c in likely] for row in forecasts[:_MOST_ROWS]]
    series = [forecaster.layout.series] if forecaster.layout.series else []
    rows = [
        [*[log.labels[int(log.series[row])]] * len(series), log.clock.time_text(step), *own]
        for row, step, own in zip(origins, log.steps[origins] + ahead, cells, strict=False)
    ]
    rest = len(origins) - len(rows)
    table = PageTable(
        [*series, "Until" if question.within else "Time", *header],
        rows,
        "l" * (len(series) + 1) + "r" * len(header),
        caption=f"And {rest:,} more, which bouton predict writes." if rest else "",
        wide=len(header) > 1,
    )
    return [table, picture]


def _rounded(row: Floats, width: float) -> list[str]:
    """A forecast and its ranges, with the digits that its series' narrowest range calls for."""
    if width < 1e-9 or np.abs(row).max() >= 1e15:
        return [plain_number(number) for number in row]
    places = max(1 - math.floor(math.log10(width)), 0)
    return [f"{number:z,.{places}f}" for number in row]


def _chance(share: float) -> str:
    """Nothing in the future is certain."""
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


def verdict_page(forecaster: Forecaster, verdict: Verdict, source: str) -> Page:
    """For `Forecaster.evaluate`."""
    account = (
        f"After all that it had learned, it made {counted(verdict.forecasts, 'forecast')}, "
        f"{verdict.start} to {verdict.end}."
    )
    sections = [Section(f"On {source}", _verdict_blocks(verdict, account))]
    return Page(forecaster.summary.question, "", sections)


def _verdict_blocks(verdict: Verdict, account: str) -> list[Block]:
    measure = "error" if verdict.coverage else "Brier score"
    change = f"{abs(verdict.skill):.0%} {'lower' if verdict.skill > 0 else 'higher'}"
    beats = "beats" if verdict.result == "better" else "does not beat"
    account += f" It {beats} the best simple forecast, {verdict.rival!r}"
    account += (
        ", by more than chance." if verdict.result == "level" else f": its {measure} is {change}."
    )
    if held := [f"the {c} range held {share:.0%}" for c, share in verdict.coverage.items()]:
        account += f" Of the values, {' and '.join(held)}."
    scores = {"this forecast": verdict.scores} | verdict.baselines
    table = PageTable(
        ["", *map(score_name, verdict.scores)],
        [[name.capitalize(), *map(score_text, own, own.values())] for name, own in scores.items()],
        "l" + "r" * len(verdict.scores),
    )
    return [account, table]


def _backtest_blocks(forecaster: Forecaster) -> list[Block]:
    verdict, question = forecaster.summary.backtest, forecaster.question
    account = (
        f"A model that learned nothing from the last fifth of the log, {verdict.start} to "
        f"{verdict.end}, made {counted(verdict.forecasts, 'forecast')} of it."
    )
    blocks = _verdict_blocks(verdict, account)
    if forecaster.record and not question.is_number:
        caption = "On the dashed line, a chance of 30% comes true three times in ten."
        blocks.append(Picture("Calibration", caption, partial(_calibration, forecaster)))
    if forecaster.record:
        caption = "The backtest's model learned from the part before the blue line."
        whole = partial(plots.forecast, forecaster, None, None)
        blocks.append(Picture("The whole log", caption, whole))
    return blocks


def _calibration(forecaster: Forecaster, ax: "Axes") -> None:
    record, model = forecaster.remembered(), forecaster.predictor.model
    if not forecaster.question.classes:
        model = replace(model, target=replace(model.target, classes=(("no", "yes"),)))
    answers = Predictions(record.outcomes, record.tested.forecasts, 1 + 0 * record.outcomes)
    plots.calibration(model, answers, ax)


def _reading_blocks(forecaster: Forecaster) -> list[Block]:
    predictor, by_part = forecaster.predictor, dict[str, list[str]]()
    for name, part in forecaster.summary.columns.items():
        by_part.setdefault(part, []).append(name)
    reach, model = predictor.tabulator.reach, predictor.model.summary
    seasons = f", the same time a {' and a '.join(reach.seasons)} before," if reach.seasons else ""
    account = (
        f"From the last {reach.lags} steps{seasons} and longer summaries it makes "
        f"{counted(len(model.columns), 'input')} for {counted(model.members, 'network')}."
    )
    simple = "a blend of simple forecasts" if forecaster.question.is_number else "the usual rates"
    if predictor.trust:
        account += f" They correct {simple}."
    else:
        account += f" The log did not show that they help, so the answer comes from {simple}."
    rows = [(part.capitalize(), listed(names, most=6)) for part, names in by_part.items()]
    return [account, PageTable(("", ""), rows, wide=True)]
