"""`Evaluation`: the scores of some predictions, beside those of the baseline."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.errors import counted, listed
from bouton.core.json_record import JsonRecord
from bouton.evaluation.breakdown import Breakdown
from bouton.evaluation.headline import add_ranking_scores, leading_first
from bouton.evaluation.stability import Drift, drifted
from bouton.objectives.decisions import with_decisions
from bouton.objectives.head import Predictions, exposed
from bouton.objectives.metrics import Scores, cutoff_scores
from bouton.objectives.target import Target


@dataclass(frozen=True)
class Evaluation(JsonRecord):
    rows: int = 0
    scores: Scores = field(default_factory=dict)
    baseline: Scores = field(default_factory=dict)
    """The scores of always predicting the best constant or rate, or the classes' shares."""
    parts: dict[str, Scores] = field(default_factory=dict)
    """The scores of each class or, with several targets, of each target."""
    cutoffs: dict[str, Scores] = field(default_factory=dict)
    """For two classes: precision and recall by the probability that makes a row positive."""
    measured: Scores = field(default_factory=dict)
    """Of a summary: the out-of-fold scores. In a file of format 1, `scores` may be extrapolated."""
    has_skill: bool = False
    """Whether the error is below the baseline's, by more than a trifle or chance."""
    cutoff: float | None = None
    """For two classes: the probability from which a row was called positive."""
    breakdown: Breakdown = field(default_factory=Breakdown)
    """The curves, the calibration, the residuals, and actual against predicted by segment."""
    drift: dict[str, Drift] = field(default_factory=dict)
    """From `evaluate`: how far each column lies from the training's, the farthest first."""
    mean_prediction: list[float] = field(default_factory=list)
    """Of rows without a target: the mean of each predicted amount or probability."""

    @classmethod
    def of(cls, target: Target, predictions: Predictions, baseline: Floats) -> Self:
        (y, predicted, weights, undecided, exposure), objective = predictions, target.objective
        if not weights.any():
            return cls()
        cost, baseline_cost = target.cost_scores(y, predicted, weights)
        scores = target.scores(y, predicted, weights) | cost
        if undecided is not None:
            agrees = (objective.decide(predicted, target.decision_rule) == y) | np.isnan(y)
            correct = agrees.reshape(len(y), -1).all(axis=1)
            scores |= {
                "accuracy": float(np.average(correct & ~undecided, weights=weights)),
                "undecided": float(np.average(undecided, weights=weights)),
                "best_guess_accuracy": scores["accuracy"],
            }
        parts, cutoffs = objective.output_scores(y, predicted, weights, target.decision_rule), {}
        if cutoff := target.effective_cutoff:
            index = target.positive_index
            cutoffs = cutoff_scores(y == index, predicted[:, index], weights, cutoff)
        naive = objective.scores(y, exposed(baseline + 0 * predicted, exposure), weights)
        add_ranking_scores(target, predictions, scores, naive, parts)
        return cls(
            len(y),
            scores,
            naive | baseline_cost,
            dict(zip(map(str, target.output_names), parts, strict=True)),
            cutoffs,
            has_skill=objective.has_skill(*predictions.per_exposure(objective)[:3], baseline),
            cutoff=cutoff,
        )

    def redecided(self, new: Self | None = None) -> Self:
        # With what depends on the cut-off taken from a `new` evaluation, or else left out.
        new = new or type(self)(cutoffs=self.cutoffs)
        scores = with_decisions(self.scores, new.scores)
        return replace(
            self,
            scores=scores,
            measured=self.measured and scores,
            baseline=with_decisions(self.baseline, new.baseline),
            parts=new.parts,
            cutoffs=new.cutoffs,
            cutoff=new.cutoff,
            breakdown=replace(self.breakdown, confusion=new.breakdown.confusion),
        )

    @property
    def headline(self) -> Scores:
        """The scores, the most telling first. With a rare class, accuracy comes last."""
        return leading_first(self.scores, self.baseline, self.parts)

    def __repr__(self) -> str:
        found = [f"{name} {value:.4g}" for name, value in self.headline.items()]
        facts = [f"{counted(self.rows, 'row')}; {', '.join(found)}" if found else "not scored"]
        if names := drifted(self.drift):
            facts.append(f"drift in {listed(names, most=3)}")
        return f"<Evaluation: {'; '.join(facts)}>"

    def _repr_html_(self) -> str:
        from bouton.evaluation.report import evaluation_view

        return evaluation_view(self)
