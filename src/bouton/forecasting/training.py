"""`forecast`: read a time series, backtest a model on it, and refit that model on all of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats
from bouton.core.checks import seeded, whole
from bouton.core.errors import Interrupted
from bouton.core.notices import Notice, NoticeCollector, emit, notice, notify, warn
from bouton.core.options import split_options
from bouton.core.progress import Progress
from bouton.ensemble.options import FOLDS, NetworkOptions
from bouton.files.options import ReadOptions
from bouton.forecasting.backtest import Backtest, BacktestResult
from bouton.forecasting.data.durations import parse_horizon
from bouton.forecasting.data.layout import TimeSeriesLayout, read_time_series
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.forecaster import Forecaster, future_samples
from bouton.forecasting.options import TimeSeriesOptions
from bouton.forecasting.predictor import Predictor
from bouton.forecasting.results import Forecasts, ForecastSummary, TrainingRecord
from bouton.forecasting.spec import COVERAGES, ForecastSpec
from bouton.forecasting.task import TrainingOptions
from bouton.network.compiling import compile_ahead
from bouton.preprocessing.screening import reason_to_leave_out

_MAX_WINDOWS = 100


def forecast(
    log: Any,
    target: str | Sequence[str] | None = None,
    ahead: str | int | timedelta | None = None,
    *,
    above: float | None = None,
    within: bool = False,
    every_step: bool = False,
    positive: object = None,
    windows: int | None = None,
    seed: int | None = 0,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Forecaster:
    """Train a forecaster for a time series, and backtest it.

    Args:
        log: The time series: a path, a Polars or pandas frame, or a dict of columns.
        target: The column to forecast: numbers, or a category. Several columns are a series each.
        ahead: The forecast horizon, such as "1h", "7d" or "3mo", or a number of steps. By
            default one step.
        above: Give the chance that the target is above this, in place of its value.
        within: Ask whether it happens at any time until then, not at that time.
        every_step: Forecast each step up to `ahead`.
        positive: Of two classes, the one to ask about. By default 'yes', 'true', 1, or a rare one.
        windows: Backtest on the last so many horizons, and retrain before each. By default one
            model is tested on the last fifth.
        seed: The same seed gives the same forecaster.
        threads: By default, one for each core.
        progress: Called with the share of the training that is done.
        **options: Those that docs/forecasting.md lists: `time`, `series`, `known`, `step`, ...;
            and the networks' and the reader's, as for `train`.

    Raises:
        InputError: The data or an option is wrong.
        Interrupted: On Ctrl-C after the backtest. Its `result` is the backtest's model.
    """
    roles, network, reading = split_options(options, TimeSeriesOptions, NetworkOptions, ReadOptions)
    length = 1 if ahead is None else parse_horizon(ahead)
    windows = None if windows is None else whole("--windows", windows, most=_MAX_WINDOWS)
    seeded(seed), thread_count(threads)  # These refuse a wrong value before the data is read.
    compile_ahead(threads)
    if network.members and network.members < FOLDS:
        notify("A forecaster needs a network for each of {n} folds, so it has {n}.", n=FOLDS)
        network = replace(network, members=FOLDS)
    try:
        with NoticeCollector().collecting() as read:
            layout, data = read_time_series(log, target, roles, reading)
    finally:
        emit(*read)
    keep_case = data.target in layout.schema and layout.schema[data.target].keep_case
    is_amount = layout.rule.fills_zeros or layout.combine == "count"
    spec = ForecastSpec.of(data, length, above, within, every_step, positive, keep_case, is_amount)
    data = layout.with_calendar(data, spec.horizon)
    backtest = (
        Backtest.of_windows(data, spec, windows) if windows else Backtest.of_last_fifth(data, spec)
    )
    if (reach := int(backtest.samples.ahead.max())) < spec.horizon:
        template = (
            "The backtest has room for only {reach:#step} ahead. Expect larger errors beyond."
        )
        notify(template, reach=reach)
    parts = backtest.windows or (backtest,)
    sizes = [len(own.observed) for own in (*(part.train for part in parts), data)]
    bounds = np.cumsum([0, *sizes]) / sum(sizes)

    def stage(number: int) -> TrainingOptions:
        """Each training has the share of the time and of the progress that it has of the data."""
        start, end = bounds[number : number + 2].tolist()
        return TrainingOptions(network, seed, threads, progress).stage(start, end - start)

    try:
        model, forecasts = run_backtest(parts[0], layout, stage(0))
        for number, part in enumerate(parts[1:], 1):
            model, later = run_backtest(part, layout, stage(number), model)
            forecasts = np.concatenate([forecasts, later])
    except Interrupted:  # Its result is a table model, which is no use alone.
        raise KeyboardInterrupt from None
    scored, interrupted = backtest.score(forecasts), False
    warnings = list(_backtest_warnings(scored, spec))
    try:
        model = Predictor.fit(data, layout, spec, stage(len(parts)), model)
    except KeyboardInterrupt:
        warnings.append(
            notice(
                "Training was interrupted, so it has not seen the last {part}.",
                part="window" if windows else "fifth",
            )
        )
        interrupted = True

    used = layout.keeping(model.exogenous)
    summary = ForecastSummary(
        source=data.name,
        question=str(spec),
        clock=str(data.frequency),
        steps=len(data.observed),
        series=len(data.latest),
        columns=_column_roles(data, layout, used),
        backtest=scored,
        baseline_column=backtest.in_sample().best_baseline(),
        warnings=[*(str(own) for own in read if own.is_warning), *map(str, warnings)],
    )
    if interrupted:
        raise Interrupted(Forecaster(used, model, summary))
    record = TrainingRecord(
        Forecasts(data, spec, backtest.samples, forecasts),
        backtest.actual,
        backtest.baselines[summary.baseline_column],
        _upcoming(data, layout, model),
        backtest.scales,
        backtest.window_numbers,
    )
    for warning in warnings:
        warn(warning.template, **warning.facts)
    return Forecaster(used, model, summary, record)


def run_backtest(
    backtest: Backtest,
    layout: TimeSeriesLayout,
    options: TrainingOptions,
    earlier: Predictor | None = None,
) -> tuple[Predictor, Floats]:
    """A model fitted to the backtest's training data, and its forecasts of the samples."""
    data, train, spec = backtest.data, backtest.train, backtest.spec
    if not spec.classes:
        model = Predictor.fit(train, layout, spec, options, earlier)
        return model, model.predict(data, backtest.samples)
    # Even the name of a class that first occurs in the test period would leak from the future.
    seen = np.unique(spec.encode(train)[train.observed]).astype(int)
    classes = tuple(spec.classes[index] for index in seen)
    model = Predictor.fit(train, layout, replace(spec, classes=classes), options)
    probabilities = np.zeros((len(backtest.actual), spec.class_count))
    probabilities[:, seen] = model.predict(data, backtest.samples)
    return model, probabilities


def _upcoming(data: TimeSeries, layout: TimeSeriesLayout, model: Predictor) -> Forecasts | None:
    spec, known = model.spec, model.known
    # Where observations are aggregated, an empty last step is one that is not over yet.
    may_be_known = layout.exogenous and not (known or layout.holidays) and layout.combine == "last"
    if may_be_known and (trailing := int(np.sum(data.steps > data.steps[data.observed].max()))):
        notify(
            "{source} ends with {count:#row} without {target!r}. If other columns are known in "
            "advance there, name them with --known.",
            source=data.name,
            count=trailing,
            target=data.target,
        )
    samples, lack = future_samples(data, spec, known)
    if lack:
        emit(lack)
        return None
    return Forecasts(data, spec, samples, model.predict(data, samples))


def _column_roles(
    data: TimeSeries, layout: TimeSeriesLayout, used: TimeSeriesLayout
) -> dict[str, str]:
    roles = dict.fromkeys(layout.time, "the time")
    roles |= dict.fromkeys(layout.wide or [layout.target], "the target")
    roles |= dict.fromkeys(layout.series, "the series")
    for name in layout.exogenous:
        if name in used.exogenous:
            roles[name] = "known in advance" if name in used.known else "exogenous, lagged"
        else:
            roles[name] = f"left out as {reason_to_leave_out(data.frame[name]) or 'no help'}"
    return roles


def _backtest_warnings(scored: BacktestResult, spec: ForecastSpec) -> Iterator[Notice]:
    if scored.result != "better" or scored.may_be_chance:
        how = "worse than" if scored.result == "worse" else "not clearly better than"
        template = "In the backtest this forecast is {how} the baseline {name!r}: {gap}."
        yield notice(template, how=how, name=scored.rival, gap=scored.gap)
    independent = max(scored.forecasts / spec.horizon, 1)
    for nominal, covered in zip(COVERAGES, scored.coverage.values(), strict=False):
        if nominal - covered > max(0.05, 2 * (nominal * (1 - nominal) / independent) ** 0.5):
            template = "In the backtest the {nominal:.0%} interval covered only {covered:.0%}."
            yield notice(template, nominal=nominal, covered=covered)
