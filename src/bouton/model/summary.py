"""`Summary`: what training read, built and found, as plain data for reports and the model file."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from bouton.core.arrays import Floats, known_mean
from bouton.core.errors import counted
from bouton.core.json_record import JsonRecord
from bouton.core.notices import Notice, warning
from bouton.ensemble.cross_validation import CrossValidated
from bouton.evaluation.concept_drift import is_much_worse
from bouton.evaluation.evaluation import Evaluation
from bouton.evaluation.partial_dependence import Effect
from bouton.objectives.decisions import with_decisions
from bouton.objectives.head import Predictions
from bouton.objectives.metrics import Scores
from bouton.objectives.target import Label, Target
from bouton.preprocessing.dataset import Dataset


@dataclass(frozen=True)
class FamilyResult(JsonRecord):
    weight: float
    """Its share of the ensemble. At 0 it earned nothing, and was dropped."""
    scores: Scores
    """Its own cross-validated scores."""


@dataclass(frozen=True)
class EntityScores(JsonRecord):
    """The first round of networks, cross-validated in two ways."""

    column: str
    known: Evaluation
    """On folds of rows: the entity's other rows were trained on."""
    new: Evaluation
    """On folds of whole entities."""


@dataclass(frozen=True)
class Validation(JsonRecord):
    """The rows that the user chose to give the scores, the calibration and the intervals."""

    source: str
    time: str | None = None
    """The column by which they are the latest rows of the training table, if they are."""
    start: str | None = None
    """Its least value among them."""
    earlier_rows: int = 0
    """How many rows before that trained the model that predicted them."""
    cross_validated: Scores = field(default_factory=dict)
    """What the folds of the training rows gave, to compare."""

    def title(self, rows: int, unit: str) -> str:
        if self.time is None:
            return f"Validated on {counted(rows, unit)} of {self.source}"
        return f"Validated on the latest {counted(rows, unit)} by {self.time!r}"

    def note(self, unit: str) -> str:
        if self.time is None:
            return f"The model did not train on these {unit}s."
        return (
            f"These rows, from {self.start} on, were predicted by a model of the "
            f"{self.earlier_rows:,} before them. The final model learned from all rows."
        )


@dataclass(frozen=True)
class Summary(JsonRecord):
    source: str
    rows: int
    """The rows that were trained on."""
    task: str
    targets: list[str]
    columns: dict[str, str]
    """How each column was used, in words."""
    usual_answer: list[float]
    """The baseline prediction: each target's mean, or each class's share."""
    held_out: Evaluation = field(default_factory=Evaluation)
    """The scores: of the `validation` rows if there are any, and otherwise cross-validated."""
    latest: Evaluation | None = None
    """Where rows have an order in time: the latest fifth, predicted from the earlier rows."""
    latest_is_worse: bool = False
    members: int = 0
    layers: list[int] = field(default_factory=list)
    parameters: int = 0
    epochs: int = 0
    stopped_by: str = "epochs"
    seconds: float = 0.0
    seed: int | None = None
    warnings: list[str] = field(default_factory=list)
    importance: dict[str, float] = field(default_factory=dict)
    """Permutation importance: each column's share of the rise in error as columns are shuffled."""
    effects: list[Effect] = field(default_factory=list)
    unit: str = "row"
    """What one example is called: a row, or an image."""
    positive: Label | None = None
    """Of two classes, the one that cut-offs, precision and recall are about."""
    families: dict[str, FamilyResult] = field(default_factory=dict)
    """The model families that were tried, where there were several."""
    group: str | None = None
    """The column whose values never span two folds, so that the scores are for new ones."""
    entities: EntityScores | None = None
    """Where a column names patients, shops or the like: the scores for known and for new ones."""
    validation: Validation | None = None
    mean_prediction: list[float] = field(default_factory=list)
    """Of the held-out rows. It differs from the baseline under class weights and most losses."""
    unread: list[str] = field(default_factory=list)
    """The columns that feature selection dropped, which the model does not need."""
    teacher: Scores | None = None
    """Of a compact model: the scores of the ensemble that it learned from, on the same folds."""

    def cross_validated(self) -> Scores:
        # The folds' scores, even where `validation` rows have taken their place.
        return self.validation.cross_validated if self.validation else self.held_out.scores

    def usual_prediction(self) -> Floats:
        # A file of format 1 has only the baseline.
        return np.array(self.mean_prediction or self.usual_answer)

    @classmethod
    def untrained(cls, source: str, target: Target, baseline: Floats, seed: int | None) -> Self:
        return cls(source, 0, target.task, list(target.names), {}, baseline.tolist(), seed=seed)

    def trained(self, dataset: Dataset, result: CrossValidated) -> Self:
        target, y, weights, ensemble = dataset.target, dataset.y, dataset.weights, result.ensemble
        baseline, latest, is_worse = np.array(self.usual_answer), None, False
        held_out = Evaluation.of(target, result.out_of_fold, baseline)
        if split := result.time_split:
            earlier = target.mean(y[split.earlier], weights[split.earlier])
            latest = Evaluation.of(target, split.latest, earlier)
            is_worse = is_much_worse(latest, Evaluation.of(target, split.shuffled, baseline))
        reasons = {run.stopped_by for run in result.runs}
        return replace(
            self,
            rows=dataset.full_table.rows if dataset.full_table else len(y),
            held_out=replace(held_out, measured=held_out.scores),
            mean_prediction=_mean_prediction(result.out_of_fold),
            positive=target.positive,
            latest=latest,
            latest_is_worse=is_worse,
            families={
                name: FamilyResult(weight, target.scores(*own[:3]))
                for name, (weight, own) in result.families.items()
            },
            teacher=result.teacher and Evaluation.of(target, result.teacher, baseline).scores,
            members=len(ensemble.members),
            layers=list(ensemble.networks[0].architecture.widths),
            parameters=ensemble.parameter_count,
            epochs=max(run.epochs for run in result.runs),
            stopped_by=min(reasons & {"interrupted", "seconds"} or reasons),
        )

    def redecided(self, held_out: Evaluation | None) -> Self:
        """For a new cut-off. The scores that it changes are left out, but for those given anew."""
        families = {
            name: replace(own, scores=with_decisions(own.scores, {}))
            for name, own in self.families.items()
        }
        if entities := self.entities:
            entities = replace(
                entities, known=entities.known.redecided(), new=entities.new.redecided()
            )
        if own := self.validation:
            own = replace(own, cross_validated=with_decisions(own.cross_validated, {}))
        return replace(
            self,
            held_out=self.held_out.redecided(held_out),
            latest=self.latest and self.latest.redecided(),
            teacher=self.teacher and with_decisions(self.teacher, {}),
            families=families,
            entities=entities,
            validation=own,
        )

    def unscored(self, more_rows: int = 0) -> Self:
        """For a model that has changed since it was scored."""
        rows = self.rows + more_rows
        cleared = replace(self, latest=None, latest_is_worse=False, families={}, entities=None)
        return replace(cleared, rows=rows, held_out=Evaluation(), validation=None, teacher=None)


def _mean_prediction(held_out: Predictions) -> list[float]:
    return known_mean(held_out.predicted, held_out.weights).tolist() if len(held_out.y) else []


def training_warnings(dataset: Dataset, summary: Summary, will_validate: bool) -> Iterator[Notice]:
    if not (summary.held_out.rows or will_validate):
        text = "Of {rows:#row}, none were held out, so the model has no score."
        yield warning(text, rows=len(dataset.y))
    if summary.latest_is_worse:
        yield warning(
            "The rows drift over time, or down the file: the latest fifth is predicted much worse "
            "from the earlier rows than shuffled rows are. If that order is one of time, expect "
            "the worse score on future rows."
        )
    if dataset.target.objective.exclusive:
        counts = zip(dataset.target.output_names, dataset.class_counts, strict=True)
        if lone := [label for label, count in counts if count == 1]:
            text = "Only one row shows {classes:list}: too few to learn or to score that class."
            yield warning(text, classes=lone)
