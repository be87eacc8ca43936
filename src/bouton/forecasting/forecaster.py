"""`Forecaster`: what `bouton.forecast` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Ints
from bouton.core.attributes import StrictAttributes
from bouton.core.checks import names_given
from bouton.core.errors import InputError
from bouton.core.forking import require_polars
from bouton.core.notices import Notice, notice, notify, warn
from bouton.core.options import split_options
from bouton.display.page import Page, Reportable
from bouton.files.model_file import Savable, Saved
from bouton.files.options import ReadOptions
from bouton.forecasting.backtest import Backtest
from bouton.forecasting.components import Components
from bouton.forecasting.data.layout import TimeSeriesLayout
from bouton.forecasting.data.public_holidays import HOLIDAY
from bouton.forecasting.data.time_series import ABSENT, TimeSeries, labels_at
from bouton.forecasting.predictor import Predictor
from bouton.forecasting.report import forecast_page
from bouton.forecasting.results import (
    ForecastEvaluation,
    Forecasts,
    ForecastSummary,
    TrainingRecord,
)
from bouton.forecasting.spec import COVERAGES, ForecastSpec, Samples
from bouton.forecasting.totals import totals_frame
from bouton.objectives.metrics import Scores

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# With a smaller share of the lags observed, a forecast gets a warning.
_MIN_HISTORY = 0.7


@dataclass(eq=False, repr=False)
class Forecaster(StrictAttributes, Savable, Reportable):
    """A time series model, with the backtest that says how good it is."""

    _settings = ("threads",)

    layout: TimeSeriesLayout
    predictor: Predictor
    summary: ForecastSummary
    record: TrainingRecord | None = None

    @property
    def question(self) -> ForecastSpec:
        """The forecast spec: the target and the horizon."""
        return self.predictor.spec

    @property
    def threads(self) -> int | None:
        return self.predictor.threads

    @threads.setter
    def threads(self, count: int | None) -> None:
        self.predictor.threads = count

    @property
    def scores(self) -> Scores:
        """In the backtest."""
        return self.summary.backtest.scores

    @property
    def baseline(self) -> Scores:
        """The scores of the naive baseline that did best in the backtest."""
        return self.summary.backtest.baselines[self.summary.backtest.rival]

    @property
    def backtest(self) -> pl.DataFrame:
        """time, actual, forecast and baseline, then the intervals or the classes' probabilities."""
        return self._record().backtest_frame()

    @property
    def by_series(self) -> pl.DataFrame:
        """The backtest's scores, with a row for each series."""
        return self._record().series_frame()

    @property
    def upcoming(self) -> pl.DataFrame | None:
        """The forecast from the end of the data, unless known columns lack their future values."""
        upcoming = self._record().upcoming
        return None if upcoming is None else upcoming.to_frame()

    def _record(self) -> TrainingRecord:
        if self.record is None:
            raise InputError(
                "A saved forecaster keeps its backtest's scores, but no rows of its time series. "
                "Take those from the forecaster that bouton.forecast returns."
            )
        return self.record

    def predict(self, log: Any, coverage: float | None = None, **options: Any) -> pl.DataFrame:
        """The forecast from the end of a time series, which should be as recent as can be.

        `coverage` asks for that one prediction interval in place of the usual two. The options are
        the reader's.
        """
        coverages = self._coverages(coverage)
        data, samples = self._future(log, options)
        values = self.predictor.predict(data, samples, coverages)
        return Forecasts(data, self.question, samples, values).to_frame(coverages)

    predict_table = predict

    def totals(
        self,
        by: str | Sequence[str] | None = None,
        log: Any = None,
        coverage: float | None = None,
        **options: Any,
    ) -> pl.DataFrame:
        """Sums of the forecasts from the end of `log`, or of the training data, with intervals.

        `by` names what is not summed over: series columns, and "time". By default the table has
        the grand total, then those by each series column, by series and by time.
        """
        coverages = self._coverages(coverage)
        if log is not None:
            data, samples = self._future(log, options)
        elif self.record and self.record.upcoming and not options:
            data, samples = self.record.upcoming.data, self.record.upcoming.samples
        else:
            raise InputError("Give totals a log, with the future rows of any known columns.")
        levels = None if by is None else names_given(by)
        return totals_frame(self.predictor, data, samples, levels, coverages)

    def _coverages(self, coverage: float | None) -> tuple[float, ...]:
        if coverage is not None and not self.question.is_regression:
            raise InputError("This forecaster gives probabilities, so --coverage does not apply.")
        coverages = COVERAGES if coverage is None else (coverage,)
        self.predictor.check_coverage(coverages[-1])
        return coverages

    def _future(self, log: Any, options: Mapping[str, Any]) -> tuple[TimeSeries, Samples]:
        data = self._read(log, options).tail(self.predictor.context_length)
        samples, lack = future_samples(data, self.question, self.layout.known)
        if lack:
            raise InputError(str(lack))
        self._check_history(data, data.latest, "the last {window:,} steps")
        return data, samples

    def evaluate(self, log: Any, **options: Any) -> ForecastEvaluation:
        """Backtest it on the part of a time series that follows its training data.

        Earlier rows serve as history. Means, base rates and MASE's scale come from this log.
        """
        data, spec, last = self._read(log, options), self.question, self.predictor.last_step
        backtest = Backtest.from_step(last, data, data, spec)
        if not len(backtest.actual):
            raise InputError(
                f"The forecaster was trained up to {data.frequency.format_step(last)}, and "
                f"{data.name} goes on too little after that to score a forecast {spec.ahead} "
                "ahead. Give newer data, or see the backtest with bouton inspect."
            )
        if unknown := int(np.isnan(spec.encode(data)[data.observed]).sum()):
            warn("Left out {count:#row} of classes that training did not have.", count=unknown)
        first = backtest.samples.origins[:1]
        self._check_history(data, first, "the {window:,} steps before its first forecast")
        values = self.predictor.predict(data, backtest.samples)
        scored, forecasts = backtest.score(values), Forecasts(data, spec, backtest.samples, values)
        baseline = backtest.baselines[scored.rival]
        record = TrainingRecord(forecasts, backtest.actual, baseline, None, backtest.scales, None)
        return ForecastEvaluation(**vars(scored), record=record)

    def _read(self, source: Any, options: Mapping[str, Any]) -> TimeSeries:
        data = self.layout.read(source, *split_options(options, ReadOptions))
        return self.layout.with_calendar(data, self.question.horizon)

    def _check_history(self, data: TimeSeries, origins: Ints, span: str) -> None:
        """`span` is the part of the warning's template that names the window."""
        window = self.predictor.longest_lag
        is_observed = data.frame[data.target].is_not_null().to_numpy()
        seen = int(data.rolling(1.0 * is_observed, "sum", window)[origins].min())
        if seen < _MIN_HISTORY * window:
            template = "{source} has {target!r} for only {seen:,} of " + span
            template += ". Give more history, or expect larger errors."
            warn(template, source=data.name, target=data.target, seen=seen, window=window)

    def plot(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """History, backtest and forecast. The options are `steps` and `series`."""
        from bouton.forecasting.plots import forecast

        return forecast(self._record(), ax=ax, **options)

    def plot_components(self, series: object = None) -> "Figure":
        """The trend, each season and each known column's effect, in a panel each."""
        from bouton.forecasting.component_plots import components

        if not self.question.is_regression:
            raise InputError("This forecaster gives probabilities, which have no trend or seasons.")
        data = self._record().backtest.data
        return components(Components.of(self.predictor, data, data.find_series(series)))

    def page(self) -> Page:
        return forecast_page(self.summary, self.predictor, self.record, self.layout.combine)

    def to_saved(self) -> Saved:
        predictor = self.predictor.to_saved()
        return Saved("forecaster", self._facts(predictor.facts), predictor.arrays)

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        require_polars("A forecaster")
        return cls(
            TimeSeriesLayout.from_json(saved.facts["layout"]),
            Predictor.from_saved(saved._replace(facts=saved.facts["predictor"])),
            ForecastSummary.from_json(saved.facts["summary"]),
        )

    def _facts(self, predictor: Mapping[str, Any]) -> dict[str, Any]:
        layout, summary = self.layout.to_json(), self.summary.to_json()
        return {"layout": layout, "predictor": predictor, "summary": summary}

    def __getstate__(self) -> dict[str, Any]:
        record = self.record and self.record.to_state()
        return self._facts(self.predictor.to_state()) | {"record": record}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        require_polars("A forecaster")
        self.layout = TimeSeriesLayout.from_json(state["layout"])
        self.predictor = Predictor.from_state(state["predictor"])
        self.summary = ForecastSummary.from_json(state["summary"])
        self.record = state["record"] and TrainingRecord.from_state(state["record"], self.question)

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {value:.4g}" for name, value in self.scores.items())
        return f"<Forecaster: {self.question} {scores}>"


def future_samples(
    data: TimeSeries, spec: ForecastSpec, known: Sequence[str]
) -> tuple[Samples, Notice | None]:
    """Every horizon from each series' last observation, as far as the `known` columns go.

    If that leaves no sample, the notice says what is lacking.
    """
    samples, lasts = spec.samples(data.latest), data.steps[data.latest]
    series = data.series[data.latest]
    if len(ended := series[data.is_past(lasts + spec.horizon, series)]):
        notify(
            "{source} has series that ended early, so their forecasts are for times that are "
            "past: {names:list}.",
            source=data.name,
            names=data.labels.gather(ended).to_list(),
        )
    ends = data.shift(*samples)
    is_ready = ends != ABSENT if known else np.ones(len(ends), bool)
    # A holiday's column may be empty on other days, so only one that was always full must be.
    for values in (data.frame[name] for name in known):
        if not values.gather(data.observed).has_nulls():
            is_ready &= labels_at(values, ends).is_not_null().to_numpy()
    if is_ready.all():
        return samples, None
    lacking = samples.steps(data)[~is_ready]
    cure = "{source} needs a row for {first} that has {known:list}, and no {target!r}."
    first = data.format_step(lacking[0], data.series[samples.origins[~is_ready][0]])
    known = [name for name in known if name != HOLIDAY] or known
    facts = {"source": data.name, "first": first, "known": known, "target": data.target}
    if not is_ready.any():
        return samples.take(is_ready), notice("To give a forecast, " + cure, **facts)
    notify("Left out {count:#forecast}. For the first, " + cure, count=len(lacking), **facts)
    return samples.take(is_ready), None
