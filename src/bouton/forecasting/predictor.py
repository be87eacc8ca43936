"""All that is learned from a stretch of a log, and the forecasts that it makes from any rows."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats, Floats32, Ints
from bouton.core.checks import require_memory
from bouton.core.errors import InputError
from bouton.core.progress import Progress
from bouton.ensemble.folds import distinct
from bouton.ensemble.options import DataOptions, NetworkOptions
from bouton.evaluation.conformal import MOST_ERRORS, ConformalIntervals
from bouton.files.model_file import Saved, nest, unnest
from bouton.files.schema import ColumnSchema
from bouton.forecasting.evidence import standard_error, time_blocks
from bouton.forecasting.inputs import Lookback, as_frame
from bouton.forecasting.layout import Layout
from bouton.forecasting.log import Log
from bouton.forecasting.question import Cases, Question
from bouton.forecasting.rates import Rates
from bouton.forecasting.reach import Reach
from bouton.forecasting.reference import Reference
from bouton.model.model import Model
from bouton.model.table_training import train_on
from bouton.preprocessing.dataset import LabelledTable
from bouton.preprocessing.screening import reason_to_leave_out

COVERAGES = (0.8, 0.95)
# With every step forecast, a row teaches several horizons until there are this many cases.
_ENOUGH_CASES = 20_000
_BYTES_A_CELL = 40
# Two for each fold. Short blocks are answered from their neighbours, as the future cannot be.
_BLOCKS = 10
# With fewer horizons' worth of steps than this, every held-out block overlaps the others.
_FEWEST_STRETCHES = 20
_FEW_CASES = 250
# Errors look too small in a log that is only a few horizons long, as the blend was fitted to them.
_OPTIMISM = 3.0
# In standard errors. A rare event comes in a few blocks, so even real skill is never very sure.
_CAUTION_FOR_NUMBERS, _CAUTION_FOR_CLASSES = 2.5, 1.0


class Training(NamedTuple):
    network: NetworkOptions
    seed: int | None
    threads: int | None
    progress: Progress | None = None


def lessons(log: Log, question: Question) -> tuple[Cases, Floats]:
    """The cases whose outcome the log holds, and those outcomes."""
    return question.settled(log, log.observed, _ENOUGH_CASES)


@dataclass(frozen=True)
class Tabulator:
    """Turns cases into rows for the table model."""

    question: Question
    reach: Reach
    others: tuple[str, ...]
    known: tuple[str, ...]
    reference: Reference | None
    """None for a category."""

    @classmethod
    def learn(cls, log: Log, layout: Layout, question: Question, cases: Cases) -> Self:
        reach, reference = Reach.of(log, question.horizon), None
        if not question.classes:
            values = Question(question.target, "", 0).outcomes(log, cases)
            seen = ~np.isnan(values)
            reference = Reference.learn(log, cases.take(seen), values[seen], reach)
        others = [name for name in layout.others if not reason_to_leave_out(log.frame[name])]
        known = tuple(name for name in layout.known if name in others)
        return cls(question, reach, tuple(others), known, reference)

    def table(self, log: Log, cases: Cases) -> tuple[pl.DataFrame, Floats, Floats]:
        """The inputs; and the level and the unit from which a number is measured."""
        cells = len(cases.rows) * (30 + 4 * len(self.others))
        cure = "Give a longer --step, or leave columns out with --ignore."
        require_memory(cells * _BYTES_A_CELL, f"Looking back over {log.name}", cure)
        level, unit = np.zeros(len(cases.rows)), np.ones(len(cases.rows))
        columns: dict[str, Any] = {}
        if self.reference:
            level, unit = self.reference(log, cases, self.reach)
            columns = {"reference": level}
            if self.question.is_number:
                columns["unit"] = unit
        lookback = Lookback(log, cases, self.reach)
        for name, values, is_level in lookback.inputs(self.question, self.others, self.known):
            is_measured = is_level and self.question.is_number
            columns[name] = (values - level) / unit if is_measured else values
        return as_frame(columns), level, unit


@dataclass(frozen=True)
class Predictor:
    tabulator: Tabulator
    model: Model
    trust: float
    """How far a forecast goes from the reference, or the rates, to the networks' answer."""
    rates: Rates | None
    """None for a number."""
    last_step: int
    """Of those that it learned from."""
    widening: float = 0.0
    """The share by which ranges grow for each step ahead."""
    lowest: float | None = None

    @classmethod
    def learn(cls, log: Log, layout: Layout, question: Question, training: Training) -> Self:
        cases, outcomes = lessons(log, question)
        if not question.is_number and outcomes.min() == outcomes.max():
            raise InputError(
                f"Up to {log.clock.time_text(log.steps.max())}, {log.name} always gives the same "
                f"answer to '{question}' Ask of something that both happens and fails to."
            )
        tabulator = Tabulator.learn(log, layout, question, cases)
        table, level, unit = tabulator.table(log, cases)
        truth = ((outcomes - level) / unit)[:, None] if question.is_number else outcomes
        table = table[[v.name for v in table if _varies(v)] or table.columns[:1]]
        steps = log.steps[cases.rows]
        blocks = time_blocks(steps, question.horizon, most=_BLOCKS)
        training = training._replace(network=_sparing(training.network, steps, question.horizon))
        model = _train(table, truth, blocks, log, layout, question, training)
        said, last = _held_out(model)[1], int(log.steps[log.latest].max())
        if not question.is_number:
            rates = Rates.learn(log, question, cases, outcomes)
            usual, came = rates(log, question, cases), truth[:, None] == np.arange(said.shape[1])
            trust = _trust(
                came - usual, said - usual, steps, question.horizon, _CAUTION_FOR_CLASSES
            )
            return cls(tabulator, model, trust, rates, last)
        trust = _trust(truth, said, steps, question.horizon, _CAUTION_FOR_NUMBERS)
        widening = _OPTIMISM / len(log.observed)
        predictor = cls(tabulator, model, trust, None, last, widening, _lowest(log))
        return predictor._with_ranges(table, blocks)

    def _with_ranges(self, table: pl.DataFrame, blocks: Ints) -> Self:
        """The table model's ranges, learned again from the errors that are left after `trust`."""
        model, readout = self.model, self.model.ensemble.readout
        truth, said = _held_out(model)
        sums, errors = (said - readout.center) / readout.spread, truth - self.trust * said
        rng = np.random.default_rng(0)
        rows = rng.permutation(len(truth))[:MOST_ERRORS]
        # The first third judges the widths. Were it not whole blocks, they would be flattered.
        rows = rows[np.argsort(blocks[rows] % 3 != 1, kind="stable")]
        inputs = self._encoded(table[rows])[:, : model.intake.encoding.plain_width]
        ranges = ConformalIntervals.learn(inputs, sums[rows], errors[rows], rng)
        return replace(self, model=replace(model, ranges=ranges))

    def _encoded(self, table: pl.DataFrame) -> Floats32:
        encoding = self.model.intake.encoding
        return encoding.inputs(encoding.cells(table, "The log"))

    def forecast(self, log: Log, cases: Cases, coverages: Sequence[float] = COVERAGES) -> Floats:
        """For each case the classes' probabilities, or the number and the ends of each range."""
        table, level, unit = self.tabulator.table(log, cases)
        model, inputs = self.model, self._encoded(table)
        sums = model.ensemble.mean_sums(inputs, thread_count(model.threads))
        estimates = model.ensemble.readout.estimates(sums)
        if self.rates:
            usual = self.rates(log, question := self.tabulator.question, cases)
            chances = usual + self.trust * (estimates - usual)
            return _rising(chances, cases) if question.within and question.every_step else chances
        assert model.ranges is not None
        widths = model.ranges.widths(inputs, sums) * (1 + self.widening * cases.ahead[:, None])
        reaches = np.hstack([[0], *(end for c in coverages for end in model.ranges.reach(c))])
        numbers = level[:, None] + unit[:, None] * (self.trust * estimates + widths * reaches)
        return np.asarray(np.clip(numbers, self.lowest, None))

    def to_saved(self) -> Saved:
        model, tabulator = self.model.to_saved(), self.tabulator
        facts = {
            "question": asdict(tabulator.question),
            "reach": asdict(tabulator.reach),
            "others": tabulator.others,
            "known": tabulator.known,
            "reference": tabulator.reference and tabulator.reference.to_json(),
            "model": model.facts,
            "trust": self.trust,
            "last_step": self.last_step,
            "widening": self.widening,
            "lowest": self.lowest,
        }
        rates = {"rates": self.rates.shares} if self.rates else {}
        return Saved("predictor", facts, nest("model", model.arrays) | rates)

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        facts = saved.facts
        tabulator = Tabulator(
            Question(**facts["question"] | {"classes": tuple(facts["question"]["classes"])}),
            Reach(**facts["reach"]),
            tuple(facts["others"]),
            tuple(facts["known"]),
            facts["reference"] and Reference.from_json(facts["reference"]),
        )
        model = Model.from_saved(
            Saved("table model", facts["model"], unnest("model", saved.arrays))
        )
        rates = None if tabulator.question.is_number else Rates(saved.arrays["rates"])
        plain = {name: facts[name] for name in ("trust", "last_step", "widening", "lowest")}
        return cls(tabulator, model, rates=rates, **plain)


def _varies(values: pl.Series) -> bool:
    return values.ne_missing(values.first()).any()


def _rising(chances: Floats, cases: Cases) -> Floats:
    """What may happen in a stretch of time is at least as likely in a longer one."""
    own = pl.DataFrame({"row": cases.rows, "chance": chances[:, 1]})
    risen = own.select(pl.col("chance").cum_max().over("row")).to_series().to_numpy()
    return np.column_stack([1 - risen, risen])


def _held_out(model: Model) -> tuple[Floats, Floats]:
    """The truth of each case, and the estimate of networks that did not train on its block."""
    assert model.answers is not None
    return model.answers.truth, model.answers.estimates


def _is_too_short(steps: Ints, horizon: int) -> bool:
    return len(distinct(steps)) < _FEWEST_STRETCHES * horizon


def _sparing(network: NetworkOptions, steps: Ints, horizon: int) -> NetworkOptions:
    """Less training, where the networks will get no say, or hardly ever earn one."""
    if _is_too_short(steps, horizon):
        return replace(network, effort="low", epochs=1)
    is_small = len(steps) < _FEW_CASES and network.effort == "medium"
    return replace(network, effort="low") if is_small else network


def _trust(wanted: Floats, said: Floats, steps: Ints, horizon: int, caution: float) -> float:
    """The best factor on the held-out corrections, less what chance could have made of it."""
    agreement, size = np.sum(wanted * said, axis=1), np.mean(np.sum(said**2, axis=1))
    mean, doubt = agreement.mean(), caution * standard_error(agreement, time_blocks(steps, horizon))
    if mean <= doubt or _is_too_short(steps, horizon):
        return 0.0
    return float(min(mean / size, 1) * (1 - (doubt / mean) ** 2))


def _train(
    table: pl.DataFrame,
    truth: Floats,
    blocks: Ints,
    log: Log,
    layout: Layout,
    question: Question,
    training: Training,
) -> Model:
    # An input that is made from a column of labels minds case if that column does.
    cased = tuple(f"{name}, " for name, reading in layout.readings.items() if reading.keep_case)
    readings = {
        values.name: ColumnSchema(
            "text" if values.dtype == pl.String else "number",
            keep_case=values.name == "series" or values.name.startswith(cased),
        )
        for values in table
    }
    examples = LabelledTable(
        source=log.name,
        features=table,
        target=question.answer,
        truth=truth,
        weights=np.ones(len(truth)),
        readings=readings,
        positions=tuple(table.columns),
        groups=blocks,
    )
    network, seed, threads, progress = training
    return train_on(examples, DataOptions(), network, seed, threads, progress, audit=False)


def _lowest(log: Log) -> float | None:
    """0 for an amount that was never negative, unless it is falling and may yet be."""
    values, steps = log.numbers(log.target)[log.observed], log.steps[log.observed]
    is_falling = steps[values == values.min()].min() >= np.quantile(steps, 0.9)
    return None if values.min() < 0 or is_falling else 0.0
