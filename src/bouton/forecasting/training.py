"""`forecast`: a log goes in, and a tested forecaster comes out."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats
from bouton.core.checks import seeded
from bouton.core.errors import InputError, Interrupted, counted
from bouton.core.notices import notify, warn
from bouton.core.progress import Progress
from bouton.ensemble.folds import FOLDS
from bouton.ensemble.options import NetworkOptions, sort_options
from bouton.files.options import ReadOptions
from bouton.forecasting.backtest import (
    Trial,
    Verdict,
    best_in_the_past,
    judge,
    plan_trial,
    simple_forecasts,
)
from bouton.forecasting.durations import Duration
from bouton.forecasting.forecaster import Forecaster, Foreseen, Record, Summary, coming_cases
from bouton.forecasting.layout import Layout, read_first_log
from bouton.forecasting.log import Log
from bouton.forecasting.options import LogOptions
from bouton.forecasting.predictor import Predictor, Training
from bouton.forecasting.question import Question
from bouton.preprocessing.screening import reason_to_leave_out

# The backtest's model learns from four fifths of the log, and the last one from five.
_FIRST_SHARE = 4 / 9


def forecast(
    log: Any,
    target: str,
    ahead: str | timedelta | None = None,
    *,
    above: float | None = None,
    within: bool = False,
    every_step: bool = False,
    positive: object = None,
    seed: int | None = 0,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Forecaster:
    """Learn to forecast a column of a log, and test that on the log's last fifth.

    Args:
        log: A path, a Polars or pandas frame, or a dict of columns.
        target: The column to forecast: numbers, or a category.
        ahead: How far, such as "1h", "7d" or "3mo". By default one step.
        above: Give the chance that the target is above this, in place of its value.
        within: Ask whether it happens at any time until then, not at that time.
        every_step: Forecast each step up to `ahead`.
        positive: Of two classes, the one to ask about. By default 'yes', 'true', or the later.
        seed: The same seed gives the same forecaster.
        threads: By default, one for each core.
        progress: Called with the share of the training that is done.
        **options: Those that docs/forecasting.md lists: `time`, `series`, `known`, `step`, ...;
            and the networks' and the reader's, as for `train`.

    Raises:
        InputError: The log or an option is wrong.
        Interrupted: On Ctrl-C after the backtest. Its `result` has learned from four fifths.
    """
    parts, network, reading = sort_options(options, LogOptions, NetworkOptions, ReadOptions)
    length = None if ahead is None else Duration.parse("--ahead", ahead)
    seeded(seed), thread_count(threads)  # These refuse a wrong value before the log is read.
    if network.members and network.members < FOLDS:
        notify(f"A forecaster needs a network for each of {FOLDS} folds, so it has {FOLDS}.")
        network = replace(network, members=FOLDS)
    layout, whole = read_first_log(log, target, parts, reading)
    keep_case = layout.readings[layout.target].keep_case
    question = Question.of(whole, length or whole.clock.step, above, within, every_step, keep_case)
    question = question.about(positive)
    trial = plan_trial(whole, question)

    def training(start: float, share: float) -> Training:
        own = replace(network, seconds=network.seconds and network.seconds * share)
        return Training(
            own, seed, threads, progress and (lambda done: progress(start + share * done))
        )

    try:
        predictor, tested = _backtest(whole, trial, layout, question, training(0, _FIRST_SHARE))
    except Interrupted:  # Its result is a part of a forecaster, which is no use alone.
        raise KeyboardInterrupt from None
    rivals = simple_forecasts(whole, trial.past, trial.cases, question)
    verdict = judge(whole, trial, question, tested, rivals)
    warnings, interrupted = list(_cautions(verdict, question)), False
    try:
        predictor = Predictor.learn(
            whole, layout, question, training(_FIRST_SHARE, 1 - _FIRST_SHARE)
        )
    except KeyboardInterrupt:
        warnings.append("Training was interrupted, so it has not learned from the last fifth.")
        interrupted = True

    baseline, used = (
        best_in_the_past(trial.past, question),
        layout.using(predictor.tabulator.others),
    )
    summary = Summary(
        source=whole.name,
        question=str(question),
        clock=str(whole.clock),
        steps=len(whole.observed),
        series=len(whole.latest),
        columns=_parts(whole, layout, used),
        backtest=verdict,
        baseline_column=baseline,
        warnings=warnings,
    )
    if interrupted:
        raise Interrupted(Forecaster(used, predictor, summary))
    coming = _coming(whole, layout, predictor)
    record = Record(whole, Foreseen(trial.cases, tested), trial.outcomes, rivals[baseline], coming)
    for warning in warnings:
        warn(warning)
    return Forecaster(used, predictor, summary, record)


def _backtest(
    log: Log, trial: Trial, layout: Layout, question: Question, training: Training
) -> tuple[Predictor, Floats]:
    if not question.classes:
        predictor = Predictor.learn(trial.past, layout, question, training)
        return predictor, predictor.forecast(log, trial.cases)
    # Even the name of a class that first comes in the last fifth must not be known before it.
    seen = np.unique(question.states(trial.past)[trial.past.observed]).astype(int)
    early = replace(question, classes=tuple(question.classes[index] for index in seen))
    predictor = Predictor.learn(trial.past, layout, early, training)
    chances = np.zeros((len(trial.outcomes), len(question.classes)))
    chances[:, seen] = predictor.forecast(log, trial.cases)
    return predictor, chances


def _coming(log: Log, layout: Layout, predictor: Predictor) -> Foreseen | None:
    question, known = predictor.tabulator.question, predictor.tabulator.known
    # Where readings are combined, an empty last step is one that is not over yet.
    may_be_known = layout.others and not known and layout.combine == "last"
    if may_be_known and (unused := int(np.sum(log.steps > log.steps[log.observed].max()))):
        notify(
            f"{log.name} ends with {counted(unused, 'row')} without {log.target!r}. If other "
            "columns are known in advance there, name them with --known."
        )
    try:
        cases = coming_cases(log, question, known)
    except InputError as lack:
        notify(str(lack))
        return None
    return Foreseen(cases, predictor.forecast(log, cases))


def _parts(log: Log, layout: Layout, used: Layout) -> dict[str, str]:
    parts = dict.fromkeys(layout.time, "the time") | {layout.target: "the target"}
    if layout.series:
        parts[layout.series] = "the series"
    for name in layout.others:
        if name in used.others:
            parts[name] = "known in advance" if name in used.known else "looked back at"
        else:
            parts[name] = f"left out as {reason_to_leave_out(log.frame[name]) or 'unseen'}"
    return parts


def _cautions(verdict: Verdict, question: Question) -> Iterator[str]:
    if verdict.result != "better":
        how = "worse than" if verdict.result == "worse" else "not clearly better than"
        yield f"In the backtest this forecast is {how} the simple one, {verdict.rival!r}."
    stretches = max(verdict.forecasts / question.horizon, 1)
    for claimed, held in verdict.coverage.items():
        share = float(claimed.removesuffix("%")) / 100
        if share - held > max(0.05, 2 * (share * (1 - share) / stretches) ** 0.5):
            yield f"In the backtest the {claimed} range held only {held:.0%} of the values."
