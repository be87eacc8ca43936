"""What training and scoring found, as plain data for summaries, reports and the model file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bouton.core.arrays import Floats
from bouton.objectives.metrics import Scores, at_cutoffs, beats_guessing, score, score_each
from bouton.objectives.target import Target, choose


class Predictions(NamedTuple):
    """Estimates for rows that were not trained on, beside the truth."""

    truth: Floats
    estimates: Floats
    weights: Floats
    undecided: NDArray[np.bool] | None = None


@dataclass(frozen=True)
class Evaluation:
    rows: int = 0
    scores: Scores = field(default_factory=dict)
    baseline: Scores = field(default_factory=dict)
    """The scores of always giving the training rows' usual answer."""
    parts: dict[str, Scores] = field(default_factory=dict)
    """The scores of each class or, with several targets, of each target."""
    cutoffs: dict[str, Scores] = field(default_factory=dict)
    """For two classes: precision and recall by the probability that makes a row positive."""
    measured: Scores = field(default_factory=dict)
    """Where `scores` are estimated for a whole ensemble: those of the members that answered."""
    has_skill: bool = False
    """Whether the squared error is below that of guessing, by more than a trifle or chance."""

    @classmethod
    def of(cls, target: Target, answers: Predictions, usual: Floats) -> Self:
        truth, estimates, weights, undecided = answers
        if not weights.any():
            return cls()
        scores = score(target, truth, estimates, weights)
        if undecided is not None:
            right = (choose(target.task, estimates) == truth).reshape(len(truth), -1).all(axis=1)
            scores |= {
                "accuracy": float(np.average(right & ~undecided, weights=weights)),
                "undecided": float(np.average(undecided, weights=weights)),
                "best_guess_accuracy": scores["accuracy"],
            }
        return cls(
            len(truth),
            scores,
            score(replace(target, cutoff=None), truth, usual + 0 * estimates, weights),
            score_each(target, truth, estimates, weights),
            at_cutoffs(target, truth, estimates, weights),
            has_skill=beats_guessing(truth, estimates, weights, usual),
        )

    def _repr_html_(self) -> str:
        from bouton.evaluation.report import scores_view

        return scores_view(self.rows, self.scores, self.baseline, self.parts)


@dataclass(frozen=True)
class Effect:
    """How the mean estimate moves when one column is set to each of some values."""

    column: str
    of: str
    """The numeric target, or the class or label whose probability is shown."""
    values: list[str]
    positions: list[float] | None
    """For a column of numbers, the values as numbers."""
    estimates: list[float]


@dataclass(frozen=True)
class Summary:
    source: str
    rows: int
    """The rows that were learned from."""
    task: str
    targets: list[str]
    columns: dict[str, str]
    """How each column was taken, in words."""
    usual_answer: list[float]
    held_out: Evaluation = field(default_factory=Evaluation)
    """Each row is answered by members that did not train on it."""
    latest: Evaluation | None = None
    """Where rows have an order in time: the latest fifth, answered from the earlier rows."""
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
    """Each column's share of the rise in held-out error as columns are shuffled in turn."""
    effects: list[Effect] = field(default_factory=list)
    unit: str = "row"
    """What one example is called: a row, or an image."""

    def after_more(self, rows: int) -> Self:
        """For a model that has since learned from more rows, and was not scored again."""
        unscored = replace(self, held_out=Evaluation(), latest=None, latest_is_worse=False)
        return replace(unscored, rows=self.rows + rows)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        parts = {name: Evaluation(**saved[name]) for name in ("held_out", "latest") if saved[name]}
        effects = [Effect(**effect) for effect in saved["effects"]]
        return cls(**{**saved, **parts, "effects": effects})
