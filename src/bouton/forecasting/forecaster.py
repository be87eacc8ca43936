"""`Forecaster`: what `bouton.forecast` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Ints
from bouton.core.errors import InputError, counted, listed
from bouton.core.notices import notify, warn
from bouton.core.options import split_options
from bouton.files.atomic import PathLike
from bouton.files.model_file import Saved, write_model_file
from bouton.files.options import ReadOptions
from bouton.forecasting.backtest import Trial, Verdict, cases_from, judge, simple_forecasts
from bouton.forecasting.layout import Layout
from bouton.forecasting.log import ABSENT, Log, labels_at
from bouton.forecasting.predictor import COVERAGES, Predictor
from bouton.forecasting.question import Cases, Question
from bouton.objectives.metrics import Scores

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Summary:
    source: str
    question: str
    clock: str
    steps: int
    """How many have a value of the target, in all series."""
    series: int
    columns: dict[str, str]
    """Each column's part, in words."""
    backtest: Verdict
    baseline_column: str
    """Which one the backtest's table shows: the best before the backtest began."""
    warnings: list[str]

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        return cls(**{**saved, "backtest": Verdict(**saved["backtest"])})


class Foreseen(NamedTuple):
    """Forecasts, as `Predictor.forecast` gives them, and the cases that they answer."""

    cases: Cases
    forecasts: Floats


class Record(NamedTuple):
    """What a new forecaster remembers of its log. None of it is saved."""

    log: Log
    tested: Foreseen
    outcomes: Floats
    baseline: Floats
    coming: Foreseen | None
    """None if the known columns lack their future values."""


@dataclass(eq=False, repr=False)
class Forecaster:
    """A model of a log, with the backtest that says how far to trust it."""

    layout: Layout
    predictor: Predictor
    summary: Summary
    record: Record | None = None

    @property
    def question(self) -> Question:
        return self.predictor.tabulator.question

    @property
    def threads(self) -> int | None:
        return self.predictor.model.threads

    @threads.setter
    def threads(self, count: int | None) -> None:
        self.predictor.model.threads = count

    @property
    def scores(self) -> Scores:
        """In the backtest."""
        return self.summary.backtest.scores

    @property
    def baseline(self) -> Scores:
        """The scores of the simple forecast that did best in the backtest."""
        verdict = self.summary.backtest
        return verdict.baselines[verdict.rival]

    @property
    def backtest(self) -> pl.DataFrame:
        """time, actual, forecast and baseline, then the ranges or the classes' probabilities."""
        record, question = self.remembered(), self.question
        actual = pl.Series(record.outcomes)
        if question.classes:
            actual = question.as_labels(record.outcomes)
        elif not question.is_number:
            actual = actual.cast(pl.Int64)
        beside = {"actual": actual, "baseline": self._columns(record.baseline, ())["forecast"]}
        return self._frame(record.log, record.tested, COVERAGES, beside)

    @property
    def upcoming(self) -> pl.DataFrame | None:
        """The forecast from the end of the log, unless known columns lack their future values."""
        record = self.remembered()
        return record.coming and self._frame(record.log, record.coming, COVERAGES, {})

    def remembered(self) -> Record:
        if self.record is None:
            raise InputError(
                "A saved forecaster keeps its backtest's scores, but no rows of its log. Take "
                "those from the forecaster that bouton.forecast returns."
            )
        return self.record

    def predict(self, log: Any, coverage: float | None = None, **options: Any) -> pl.DataFrame:
        """The forecast from the end of a log, whose last rows should be as recent as can be.

        `coverage` asks for that one range in place of the usual two. The options are the reader's.
        """
        if coverage is not None and not self.question.is_number:
            raise InputError("This forecaster gives probabilities, so --coverage does not apply.")
        coverages = COVERAGES if coverage is None else (coverage,)
        recent = self.layout.read(log, split_options(options, ReadOptions)[0])
        recent = recent.tail(self.predictor.tabulator.reach.history(self.question.horizon))
        cases = coming_cases(recent, self.question, self.layout.known)
        self._doubt_thin_history(recent, recent.latest, "the last {} steps")
        foreseen = Foreseen(cases, self.predictor.forecast(recent, cases, coverages))
        return self._frame(recent, foreseen, coverages, {})

    predict_table = predict

    def evaluate(self, log: Any, **options: Any) -> Verdict:
        """Test it as the backtest does, on the part of a log that came after all that it learned.

        Earlier rows serve as history. The usual value or rate is that of this log.
        """
        newer, question = (
            self.layout.read(log, split_options(options, ReadOptions)[0]),
            self.question,
        )
        cases, outcomes = cases_from(newer, question, last := self.predictor.last_step)
        if not len(outcomes):
            raise InputError(
                f"The forecaster has learned up to {newer.clock.time_text(last)}, and {newer.name} "
                f"goes on too little after that to score a forecast {question.ahead} ahead. Give a "
                "newer log, or see the backtest with bouton inspect."
            )
        if unknown := int(np.isnan(question.states(newer)[newer.observed]).sum()):
            warn(f"Left out {counted(unknown, 'reading')} of classes that training did not have.")
        self._doubt_thin_history(newer, cases.rows[:1], "the {} steps before its first forecast")
        rivals = simple_forecasts(newer, newer, cases, question)
        forecasts = self.predictor.forecast(newer, cases)
        return judge(newer, Trial(newer, cases, outcomes), question, forecasts, rivals)

    def _doubt_thin_history(self, log: Log, rows: Ints, stretch: str) -> None:
        reach = self.predictor.tabulator.reach
        window = max(reach.lags, *reach.seasons.values(), 0)
        is_observed = log.frame[log.target].is_not_null().to_numpy()
        seen = int(log.rolling(1.0 * is_observed, "sum", window)[rows].min())
        if seen < 0.7 * window:
            warn(
                f"{log.name} has {log.target!r} for only {seen:,} of "
                f"{stretch.format(f'{window:,}')}. Give more history, or expect larger errors."
            )

    def _columns(self, forecasts: Floats, coverages: Sequence[float]) -> dict[str, Any]:
        question = self.question
        if question.is_number:
            ends = [f"{end}_{100 * c:g}" for c in coverages for end in ("low", "high")]
            return dict(zip(("forecast", *ends), forecasts.T, strict=True))
        if not question.classes:
            return {"forecast": forecasts[:, 1]}
        spelled = (str(c).lower() if isinstance(c, bool) else c for c in question.classes)
        chances = {f"probability_{c}": p for c, p in zip(spelled, forecasts.T, strict=True)}
        return {"forecast": question.as_labels(forecasts.argmax(axis=1))} | chances

    def _frame(
        self, log: Log, foreseen: Foreseen, coverages: Sequence[float], beside: dict[str, Any]
    ) -> pl.DataFrame:
        (rows, ahead), answers = foreseen.cases, self._columns(foreseen.forecasts, coverages)
        columns = {"time": log.clock.times(log.steps[rows] + ahead)} | answers | beside
        if self.question.every_step:
            columns["steps_ahead"] = ahead
        first = [name for name in ("time", "actual", "forecast", "baseline") if name in columns]
        frame = pl.DataFrame({name: columns[name] for name in (*first, *columns)})
        if series := self.layout.series:
            name = "series" if series in columns else series
            frame = frame.insert_column(0, log.labels.gather(log.series[rows]).alias(name))
        return frame

    def plot(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """History, backtest and forecast. The options are `steps` and `series`."""
        from bouton.forecasting.plots import forecast

        return forecast(self, ax=ax, **options)

    def report(self, path: PathLike) -> None:
        """Write the forecast and the backtest, with pictures, as one HTML page."""
        from bouton.forecasting.report import forecast_page

        forecast_page(self).write(path)

    def _repr_html_(self) -> str:
        from bouton.forecasting.report import forecast_page

        return forecast_page(self).fragment()

    def save(self, path: PathLike) -> None:
        """Write the forecaster, whole or not at all, for `bouton.load`."""
        write_model_file(path, self.to_saved())

    def to_saved(self) -> Saved:
        predictor = self.predictor.to_saved()
        facts = {
            "layout": self.layout.to_json(),
            "predictor": predictor.facts,
            "summary": asdict(self.summary),
        }
        return Saved("forecaster", facts, predictor.arrays)

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        facts = saved.facts
        predictor = Predictor.from_saved(Saved("predictor", facts["predictor"], saved.arrays))
        return cls(
            Layout.from_json(facts["layout"]), predictor, Summary.from_json(facts["summary"])
        )

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {value:.4g}" for name, value in self.scores.items())
        return f"<Forecaster: {self.question} {scores}>"


def coming_cases(log: Log, question: Question, known: Sequence[str]) -> Cases:
    """Every horizon from each series' latest value, where the known columns reach so far."""
    cases = question.cases(log.latest, most=len(log.latest) * question.horizon)
    ends = log.steps[log.latest]
    if len(ended := log.series[log.latest][ends + question.horizon <= ends.max()]):
        notify(
            f"{log.name} has series that ended early, so their forecasts are for times that are "
            f"past: {listed(log.labels.gather(ended))}."
        )
    then = log.shifted(*cases)
    is_told = then != ABSENT if known else np.ones(len(then), bool)
    # A holiday's column may be empty on other days, so only one that was always full must be.
    for values in (log.frame[name] for name in known):
        if not values.gather(log.observed).has_nulls():
            is_told &= labels_at(values, then).is_not_null().to_numpy()
    if not is_told.all():
        lacking = cases.take(~is_told)
        first = log.clock.time_text(log.steps[lacking.rows[0]] + lacking.ahead[0])
        cure = f"{log.name} needs a row for {first} that has {listed(known)}, and no {log.target!r}"
        if not is_told.any():
            raise InputError(f"To give a forecast, {cure}.")
        notify(f"Left out {counted(len(lacking.rows), 'forecast')}. For the first, {cure}.")
    return cases.take(is_told)
