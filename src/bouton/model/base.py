"""`Model`: what `bouton.train` returns."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bouton.compute.threads import thread_count
from bouton.core.arrays import Floats, Floats32
from bouton.core.errors import InputError, listed
from bouton.core.options import split_options
from bouton.ensemble.ensemble import Ensemble
from bouton.evaluation.conformal import FEWEST_ERRORS, ConformalIntervals
from bouton.evaluation.records import Effect, Evaluation, Predictions, Summary
from bouton.files.atomic import PathLike
from bouton.files.model_file import Saved, nest, unnest, write_model_file
from bouton.files.options import ReadOptions
from bouton.files.table import Table
from bouton.model.prediction_table import prediction_columns, range_columns, with_answers
from bouton.network.run import Run
from bouton.objectives.metrics import Scores
from bouton.objectives.target import Target
from bouton.preprocessing.batches import by_batch, only_columns, stacked
from bouton.preprocessing.labelled_rows import known_targets
from bouton.preprocessing.table import TablePreprocessor, read_labels


@dataclass(eq=False, repr=False)
class BaseModel:
    """Prediction, scoring and saving. `Model` adds the tools that are built on these."""

    intake: TablePreprocessor
    target: Target
    ensemble: Ensemble
    summary: Summary
    """What was read, trained and warned of: all that `--json` prints."""
    threads: int | None = None
    """How many threads answer a large table. None is one for each core."""
    runs: list[Run] = field(default_factory=list)
    """The members' runs of training. Like `answers`, they are not saved."""
    answers: Predictions | None = None
    """The held-out estimates behind `scores`."""
    ranges: ConformalIntervals | None = None

    @property
    def task(self) -> str:
        """One of "classification", "multilabel" and "regression"."""
        return self.target.task

    @property
    def scores(self) -> Scores:
        """From rows that the answering members did not train on. Empty if none could be spared."""
        return self.summary.held_out.scores

    @property
    def baseline(self) -> Scores:
        """The scores of always giving the usual answer."""
        return self.summary.held_out.baseline

    @property
    def importance(self) -> dict[str, float]:
        """Each column's share in the model's skill on held-out rows, the largest first."""
        return self.summary.importance

    @property
    def effects(self) -> list[Effect]:
        """How the prediction moves with each of the most important columns."""
        return self.summary.effects

    @property
    def classes(self) -> list[Any]:
        """What each column of `predict_proba` stands for: a class, or one of several labels."""
        if self.task == "regression":
            return []
        return list(self.target.names if self.task == "multilabel" else self.target.classes[0])

    def predict(self, data: Any, **options: Any) -> NDArray[Any]:
        """An answer for each row; with several targets, a row of answers."""
        return self.target.decide(self.estimate(data, **options))

    def predict_proba(self, data: Any, **options: Any) -> Floats:
        """probabilities[row, class], in the order of `classes`."""
        if self.task == "regression":
            raise InputError(
                f"This model predicts {listed(self.target.names)} as a number, so it has no "
                'probabilities. Use predict, or train with task="classification".'
            )
        return self.estimate(data, **options)

    def estimate(self, data: Any, **options: Any) -> Floats:
        """estimates[row, output]: probabilities or numbers, whatever the task."""
        ensemble = self.ensemble
        if not options and (rows := self.intake.take_familiar(data)) is not None:
            if len(rows) == 1:
                return ensemble.readout.estimates(ensemble.mean(ensemble.sums(rows)))
            return ensemble.readout.estimates(self._mean_sums(rows))
        batches = self._by_batch(
            lambda _, __, sums: ensemble.readout.estimates(sums), data, options
        )
        return np.concatenate(list(batches))

    def predict_range(
        self, data: Any, coverage: float = 0.9, **options: Any
    ) -> tuple[Floats, Floats]:
        """The low and high ends between which this share of true values should fall."""
        ends = self._by_batch(
            lambda _, rows, sums: self._range(rows, sums, coverage), data, options
        )
        low, high = np.concatenate(list(ends), axis=1)
        return self.target.decide(low), self.target.decide(high)

    def _range(self, inputs: Floats32, sums: Floats, coverage: float) -> tuple[Floats, Floats]:
        if self.ranges is None:
            raise InputError("Only a model of numbers, scored on ten rows or more, has ranges.")
        readout, widths = self.ensemble.readout, self.ranges.widths(inputs, sums)
        ends = (readout.estimates(sums) + reach * widths for reach in self.ranges.reach(coverage))
        low, high = (np.clip(end, readout.low, readout.high) for end in ends)
        return low, high

    def recalibrate_ranges(self, data: Any, **options: Any) -> None:
        """Fit the ranges' ends to the errors on rows that the model has not learned from."""
        table, inputs, sums = self._sums(data, options, scored=True)
        known, truth = known_targets(self.target, table)
        if self.ranges is None or len(truth) < FEWEST_ERRORS:
            raise InputError("That needs a model that has ranges, and ten rows or more.")
        errors = truth - self.ensemble.readout.estimates(sums[known])
        self.ranges = self.ranges.recalibrated(inputs[known], sums[known], errors)

    def predict_table(
        self, data: Any, coverage: float | None = None, *, typed: bool = False, **options: Any
    ) -> pl.DataFrame:
        """The input as it was written, then `predicted_COL` and any `probability_CLASS`.

        With a `coverage`, also the ends of that range: `low_COL` and `high_COL`. With `typed`, the
        numbers and dates of a text file or workbook come as such, not as text.
        """
        batches = self.predict_batches(data, coverage, typed=typed, **options)
        return pl.concat(batches, how="vertical_relaxed", rechunk=False)

    def predict_batches(
        self, data: Any, coverage: float | None = None, *, typed: bool = False, **options: Any
    ) -> Iterator[pl.DataFrame]:
        """As `predict_table`, but a large file or a folder of parts comes a batch at a time."""
        answered = partial(self._answered, coverage=coverage, typed=typed)
        return self._by_batch(answered, data, options)

    def _answered(
        self, table: Table, inputs: Floats32, sums: Floats, coverage: float | None, typed: bool
    ) -> pl.DataFrame:
        columns = list(prediction_columns(self.target, self.classes, self.ensemble.readout, sums))
        if coverage is not None:
            columns += range_columns(self.target, *self._range(inputs, sums, coverage))
        return with_answers(table, columns, typed)

    def evaluate(self, data: Any, **options: Any) -> Evaluation:
        """Score the model on rows that hold the target too, or have `labels=` beside them."""
        return self.score_answers(self.answer(data, **options))

    def score_answers(self, answers: Predictions) -> Evaluation:
        return Evaluation.of(self.target, answers, np.array(self.summary.usual_answer))

    def answer(self, data: Any, **options: Any) -> Predictions:
        """The estimates beside the truth, for those rows that have a target."""
        names = self.target.names
        batches = self._by_batch(
            lambda table, _, sums: (only_columns(table, names), sums), data, options, scored=True
        )
        tables, parts = zip(*batches, strict=True)
        sums, (known, truth) = np.concatenate(parts), known_targets(self.target, stacked(tables))
        return self.ensemble.readout.answers(sums[known], truth, np.ones(len(truth)))

    def _by_batch(
        self,
        use: Callable[[Table, Floats32, Floats], Any],
        data: Any,
        options: dict[str, Any],
        scored: bool = False,
    ) -> Iterator[Any]:
        unread = () if scored else self.target.names
        return by_batch(
            lambda rows: use(*self._sums(rows, options, scored)), data, self.intake, options, unread
        )

    def _sums(
        self, data: Any, options: dict[str, Any], scored: bool = False
    ) -> tuple[Table, Floats32, Floats]:
        options, names = dict(options), self.target.names
        labels = options.pop("labels", None) if scored else None
        table, inputs = self.intake.take(
            data, split_options(options, ReadOptions)[0], names, scored
        )
        if labels is not None:
            beside = read_labels(
                labels, table, {name: self.intake.readings[name] for name in names}
            )
            table = replace(beside, name=table.name)
        return table, inputs, self._mean_sums(inputs)

    def _mean_sums(self, inputs: Floats32) -> Floats:
        threads = thread_count(self.threads) if len(inputs) > 10_000 else 1
        return self.ensemble.mean_sums(inputs, threads)

    def save(self, path: PathLike) -> None:
        """Write the model, whole or not at all, for `bouton.load`."""
        write_model_file(path, self.to_saved())

    def to_saved(self) -> Saved:
        ensemble = self.ensemble.to_saved()
        facts = {
            "intake": self.intake.to_json(),
            "target": self.target.to_json(),
            "ensemble": ensemble.facts,
            "summary": asdict(self.summary),
        }
        arrays = dict(ensemble.arrays)
        if self.ranges:
            ranges = self.ranges.to_saved()
            facts["ranges"], arrays = ranges.facts, arrays | nest("ranges", ranges.arrays)
        return Saved("table model", facts, arrays)

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        facts, (intake, width, curves) = saved.facts, cls._load_intake(saved.facts["intake"])
        members = Saved("ensemble", facts["ensemble"], saved.arrays)
        ensemble = Ensemble.from_saved(members, width, curves)
        target, summary = Target.from_json(facts["target"]), Summary.from_json(facts["summary"])
        model = cls(intake, target, ensemble, summary)
        if "ranges" in facts:
            ranges = Saved("ranges", facts["ranges"], unnest("ranges", saved.arrays))
            model.ranges = ConformalIntervals.from_saved(
                ranges, width - len(curves), len(ensemble.readout.neutral)
            )
        return model

    @staticmethod
    def _load_intake(facts: Any) -> tuple[Any, int, tuple[int, ...]]:
        """The intake, and the number of inputs and the curves that it feeds."""
        intake = TablePreprocessor.from_json(facts)
        return intake, intake.encoding.width, intake.encoding.curves

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {value:.4g}" for name, value in self.scores.items())
        return f"<Model: {self.task} of {listed(self.target.names)}; {scores or 'not scored'}>"
