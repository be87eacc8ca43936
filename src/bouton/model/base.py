"""A model's state, its predictions and its saved form. `Model` adds the tools built on these."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from bouton.core.arrays import Floats, Floats32
from bouton.core.attributes import StrictAttributes
from bouton.core.errors import InputError, listed
from bouton.core.notices import Notice, emit
from bouton.ensemble.ensemble import Ensemble
from bouton.evaluation.binned_predictions import from_bins, to_bins
from bouton.evaluation.breakdown import Breakdown, confusion_of
from bouton.evaluation.conformal import FEWEST_RESIDUALS, ConformalIntervals, require_intervals
from bouton.evaluation.covariate_shift import FEWEST_ROWS, Marginal, ShiftMonitor
from bouton.evaluation.evaluation import Evaluation
from bouton.evaluation.partial_dependence import Effect
from bouton.evaluation.stability import Histogram
from bouton.evaluation.trends import Trends
from bouton.files.model_file import Savable, Saved, nest, unnest
from bouton.files.table import find_column
from bouton.model.shown_image import ShownImage
from bouton.model.summary import Summary
from bouton.network.run import Run
from bouton.objectives.decisions import Costs
from bouton.objectives.head import Predictions, exposed
from bouton.objectives.metrics import Scores
from bouton.objectives.target import Target
from bouton.preprocessing.base import Encoded, Inputs, Preprocessor, Transformed, take_rows
from bouton.preprocessing.labelled_rows import scored_rows
from bouton.preprocessing.registry import PREPROCESSORS
from bouton.preprocessing.weights import sample_weights

Batch = TypeVar("Batch", Encoded, Transformed)


@dataclass(eq=False, repr=False)
class BaseModel(StrictAttributes, Savable):
    _settings = "cutoff", "costs", "threads"

    intake: Preprocessor
    """The preprocessor: how a table or images become the members' inputs."""
    target: Target
    ensemble: Ensemble
    summary: Summary
    """What was read, trained and warned of: all that `--json` prints."""
    threads: int | None = None
    """How many threads predict a large table. None is one for each core."""
    runs: list[Run] = field(default_factory=list)
    """The first round's training runs. Like `answers`, they are not saved."""
    answers: Predictions | None = None
    """The held-out predictions behind `scores`."""
    ranges: ConformalIntervals | None = None
    """The conformal prediction intervals behind `predict_range`."""
    notices: Sequence[Notice] = ()
    """The records behind `summary.warnings`, which is what is saved of them."""
    trends: Trends | None = None
    """How a model of numbers goes on beyond the training range of its columns."""
    marginals: list[Marginal] = field(default_factory=list)
    """Quantiles of the columns that matter, which each batch that is predicted is compared with."""
    binned_answers: Floats32 | None = None
    """What a file keeps of the `answers` for two classes: their weight in bins of probability."""
    histograms: dict[str, Histogram] = field(default_factory=dict)
    """Each column's counts in about ten bins, from which `evaluate` measures its drift."""
    mistaken: dict[int, ShownImage] = field(default_factory=dict)
    """The few images that `answers` has most wrong, for the report. They are never saved."""

    @property
    def task(self) -> str:
        """One of "classification", "multilabel" and "regression"."""
        return self.target.task

    @property
    def scores(self) -> Scores:
        """Cross-validated, or of the `validation` or `time` rows. Empty if none were held out."""
        return self.summary.held_out.scores

    @property
    def baseline(self) -> Scores:
        """The scores of always predicting the best constant or rate, or the classes' shares."""
        return self.summary.held_out.baseline

    @property
    def importance(self) -> dict[str, float]:
        """Each column's permutation importance on held-out rows, as a share, the largest first."""
        return self.summary.importance

    @property
    def effects(self) -> list[Effect]:
        """Partial dependence: how the prediction moves with each of the most important columns."""
        return self.summary.effects

    @property
    def classes(self) -> list[Any]:
        """What each column of `predict_proba` stands for: a class, or one of several labels."""
        return [] if self.target.objective.numeric else list(self.target.output_names)

    @property
    def cutoff(self) -> float | None:
        """Of two classes, the probability from which the positive one is predicted. Settable."""
        return self.target.effective_cutoff

    @cutoff.setter
    def cutoff(self, cutoff: float | None) -> None:
        self._decide_by(self.target.with_positive(cutoff=cutoff, costs=self.costs))

    @property
    def costs(self) -> Costs | None:
        """Those of a `miss` and a `false_alarm`. Setting them, as a dict, chooses the cut-off."""
        return self.target.costs

    @costs.setter
    def costs(self, costs: Costs | Mapping[str, float] | str | None) -> None:
        head, kept = self.ensemble.head, self.target.cutoff if costs is None else None
        target = self.target.with_positive(cutoff=kept, costs=costs)
        if target.costs and (head.tolerance or not self.summary.held_out.rows):
            raise InputError(
                "Costs choose a cut-off from calibrated probabilities, which a classic network or "
                "a model without scores lacks. Set the cutoff itself."
            )
        shares = np.array(self.summary.usual_answer)
        self._decide_by(target.with_cheapest_cutoff(head.prior, shares))

    def _decide_by(self, target: Target) -> None:
        if target == self.target:
            return
        self.target, held_out, found = target, self.answers, None
        if held_out is None and (binned := self._binned_answers()) is not None:
            held_out = from_bins(binned, target.positive_index)
        if held_out:
            confusion = confusion_of(target, held_out, self.summary.held_out.rows)
            found = self.score_predictions(held_out)
            found = replace(found, breakdown=Breakdown(confusion=confusion))
        self.summary = self.summary.redecided(found)

    def _binned_answers(self) -> Floats32 | None:
        is_scored = self.summary.held_out.rows and not self.ensemble.head.tolerance
        if self.target.positive is None or not is_scored:
            return None
        if self.answers:
            return to_bins(self.answers, self.target.positive_index)
        return self.binned_answers

    def predict(self, data: Any, **options: Any) -> NDArray[Any]:
        """A prediction for each row; with several targets, a row of predictions."""
        return self.target.decode(self.predict_outputs(data, **options))

    def predict_proba(self, data: Any, **options: Any) -> Floats:
        """probabilities[row, class], in the order of `classes`."""
        if self.target.objective.numeric:
            raise InputError(
                f"This model predicts {listed(self.target.names)} as a number, so it has no "
                'probabilities. Use predict, or train with task="classification".'
            )
        return self.predict_outputs(data, **options)

    def predict_outputs(self, data: Any, **options: Any) -> Floats:
        # Probabilities or amounts, whatever the task.
        parts = [self.outputs(*part) for part in self._inputs(data, options)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def outputs(self, inputs: Inputs, cells: Floats | None) -> Floats:
        # The same of encoded rows, in the target's own units.
        return self.outputs_of(self.logits(inputs, cells), cells)

    def outputs_of(self, logits: Floats, cells: Floats | None) -> Floats:
        return exposed(self.ensemble.head.predict(logits), self.exposure(cells))

    def exposure(self, cells: Floats | None) -> Floats | None:
        # What each row's predicted rates are multiplied by.
        column = self.intake.exposure
        return None if column is None or cells is None else cells[column]

    def logits(self, inputs: Inputs, cells: Floats | None) -> Floats:
        # The ensemble's, with any trends followed.
        logits = self.ensemble.logits(inputs, self.threads)
        return self.trends.extended(logits, cells) if self.trends and cells is not None else logits

    def predict_range(
        self, data: Any, coverage: float = 0.9, **options: Any
    ) -> tuple[Floats, Floats]:
        """A prediction interval: the ends between which this share of true values should fall."""
        interval = self.interval_rule(coverage)
        ends = [interval(*part, self.logits(*part)) for part in self._inputs(data, options)]
        low, high = np.concatenate(ends, axis=1)
        return self.target.decode(low), self.target.decode(high)

    def interval_rule(
        self, coverage: float
    ) -> Callable[[Inputs, Floats | None, Floats], list[Floats]]:
        # What gives the ends for a batch and its logits.
        ranges = require_intervals(self.ranges)
        ranges.check_coverage(coverage)
        head, trends = self.ensemble.head, self.trends

        def interval(inputs: Inputs, cells: Floats | None, logits: Floats) -> list[Floats]:
            exposure = self.exposure(cells)
            ends = ranges.predict(head, inputs, logits, coverage, exposure)
            if trends and cells is not None:
                ends = trends.widened(ends, logits, cells, head, coverage)
            return [exposed(end, exposure) for end in ends]

        return interval

    def recalibrate_ranges(self, data: Any, *, sample_weight: Any = None, **options: Any) -> None:
        """Fit the intervals to the residuals of rows that the model has not trained on.

        They follow a shift in the target, and may then leave out the prediction itself.
        `sample_weight` is a column's name or an array.
        """
        given = self.intake.transform(data, options, self.target.names, labelled=True)
        table = given.table
        if isinstance(sample_weight, str):
            sample_weight = table.frame[find_column(table, sample_weight, "sample_weight")]
        kept, y, weights = scored_rows(self.target, table, sample_weights(table, sample_weight))
        if (rows := np.isfinite(y).sum(axis=0).min()) < FEWEST_RESIDUALS:
            raise InputError(
                f"Prediction intervals need {FEWEST_RESIDUALS} rows or more of each target, "
                f"not {rows}."
            )
        inputs, cells = take_rows(given.encoded, kept)
        logits = self.logits(inputs, cells)
        self.ranges = require_intervals(self.ranges).recalibrated(
            self.ensemble.head, inputs, logits, y, weights, self.exposure(cells)
        )
        # These rows' errors take the place of those of the test on the latest training rows.
        self.trends = self.trends and replace(self.trends, time_edge=None, time_factors=())

    def score_predictions(self, predictions: Predictions) -> Evaluation:
        return Evaluation.of(self.target, predictions, np.array(self.summary.usual_answer))

    def add_warning(self, record: Notice) -> None:
        self.notices = [*self.notices, record]
        self.summary = replace(self.summary, warnings=[*self.summary.warnings, str(record)])

    def _inputs(self, data: Any, options: Mapping[str, Any]) -> Iterable[Encoded]:
        """In batches. Only files and Polars frames need Polars here, which a fork may have lost."""
        if not options and (part := self.intake.transform_fast(data)) is not None:
            return (part,) if len(part[0]) < FEWEST_ROWS else self.monitored([part])
        batches = self.intake.input_batches(data, options, self.target.names, self.threads)
        return self.monitored(batches)

    def monitored(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        # After the last, a warning for each column that is unlike the training's.
        # Any exposure is as good as another.
        monitor = ShiftMonitor([m for m in self.marginals if m.column != self.intake.exposure])
        for batch in batches:
            if (cells := batch[-1]) is not None:
                monitor.add(cells)
            yield batch
        emit(*monitor.warnings())

    def batch_logits(
        self, data: Any, options: Mapping[str, Any], labelled: bool = False
    ) -> Iterator[tuple[Transformed, Floats]]:
        # Each batch, with its logits.
        names, threads = self.target.names, self.threads
        batches = self.intake.transform_batches(data, options, names, labelled, threads)
        for rows in self.monitored(batches):
            yield rows, self.logits(*rows.encoded)

    def to_saved(self) -> Saved:
        ensemble = self.ensemble.to_saved()
        facts: dict[str, Any] = {
            "intake": self.intake.to_json(),
            "target": self.target.to_json(),
            "ensemble": ensemble.facts,
            "summary": self.summary.to_json(),
            "trends": self.trends and self.trends.to_json(),
            "marginals": [marginal.to_json() for marginal in self.marginals],
            "histograms": {name: own.to_json() for name, own in self.histograms.items()},
        }
        arrays = dict(ensemble.arrays)
        if (binned := self._binned_answers()) is not None:
            arrays["histogram"] = binned
        if self.ranges:
            ranges = self.ranges.to_saved()
            facts["ranges"], arrays = ranges.facts, arrays | nest("ranges", ranges.arrays)
        return Saved(self.intake.model_kind, facts, arrays)

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        kind, facts, arrays = saved
        intake, members = PREPROCESSORS[kind].from_json(facts["intake"]), facts["ensemble"]
        ensemble = Ensemble.from_saved(
            Saved(kind, members, arrays), intake.width, intake.embeddings
        )
        target, summary = Target.from_json(facts["target"]), Summary.from_json(facts["summary"])
        model = cls(intake, target, ensemble, summary)
        model.trends = Trends.from_json(own) if (own := facts.get("trends")) else None
        model.marginals = list(map(Marginal.from_json, facts.get("marginals", ())))
        model.binned_answers = arrays.get("histogram")
        histograms = facts.get("histograms", {})
        model.histograms = {name: Histogram.from_json(own) for name, own in histograms.items()}
        if "ranges" in facts:
            ranges = Saved(kind, facts["ranges"], unnest("ranges", arrays))
            outputs = ensemble.head.outputs
            model.ranges = ConformalIntervals.from_saved(ranges, intake.plain_width, outputs)
        return model

    def __getstate__(self) -> dict[str, Any]:
        return {
            "saved": tuple(self.to_saved()),
            "networks": self.ensemble.networks,  # With their optimisers' state, for `partial_fit`.
            "threads": self.threads,
            "runs": [run.to_json() for run in self.runs],
            "answers": self.answers and tuple(self.answers),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(self.from_saved(Saved(*state["saved"]))))
        self.ensemble = self.ensemble.with_networks(state["networks"])
        self.threads, self.runs = state["threads"], list(map(Run.from_json, state["runs"]))
        self.answers = state["answers"] and Predictions(*state["answers"])

    def __repr__(self) -> str:
        headline = self.summary.held_out.headline
        scores = ", ".join(f"{name} {value:.4g}" for name, value in headline.items())
        return f"<Model: {self.task} of {listed(self.target.names)}; {scores or 'not scored'}>"
