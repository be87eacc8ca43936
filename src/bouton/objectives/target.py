"""`Target`: the columns that are predicted, and the way between their values and `y`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bouton.core.arrays import Floats
from bouton.core.checks import between, one_of
from bouton.core.errors import InputError, counted
from bouton.core.json_record import JsonRecord
from bouton.export.graph import Value
from bouton.files.inference.labels import label_key
from bouton.objectives.base import Cutoff, Objective
from bouton.objectives.decisions import Costs, class_weight_factors
from bouton.objectives.metrics import Scores
from bouton.objectives.registry import objective_from_json, objective_to_json

Label = str | int | float | bool


@dataclass(frozen=True)
class Target(JsonRecord):
    objective: Objective
    names: tuple[str, ...]
    classes: tuple[tuple[Label, ...], ...] = ()
    """For each name, unless they are amounts."""
    keep_case: bool = False
    cutoff: float | None = None
    """The probability from which the positive class is predicted. None is the likelier class."""
    positive_index: int = 1
    """Which of two classes is the positive one. Of each of several labels, it is the second."""
    costs: Costs | None = None
    exposure: str | None = None
    """The column that the amounts are in proportion to."""

    @property
    def task(self) -> str:
        return self.objective.task

    @property
    def output_names(self) -> tuple[Label, ...]:
        """What each output stands for: a class, or else a target."""
        return self.classes[0] if self.objective.exclusive else self.names

    @property
    def outputs(self) -> int:
        return len(self.output_names)

    @property
    def positive(self) -> Label | None:
        is_binary = self.objective.exclusive and self.outputs == 2
        return self.classes[0][self.positive_index] if is_binary else None

    @property
    def effective_cutoff(self) -> float | None:
        """None unless there are two classes."""
        return None if self.positive is None else self.cutoff or 0.5

    @property
    def decision_rule(self) -> Cutoff | None:
        return None if self.cutoff is None else Cutoff(self.positive_index, self.cutoff)

    def with_positive(
        self, positive: object = None, cutoff: object = None, costs: Any = None
    ) -> Self:
        """With a user's cut-off and costs, and any positive class, which then comes second."""
        if self.positive is None and any(given is not None for given in (positive, cutoff, costs)):
            own = (
                counted(self.outputs, "class", "classes") if self.objective.exclusive else self.task
            )
            cure = "" if self.objective.numeric else " Apply your own rule to the probabilities."
            raise InputError(
                f"--positive, --cutoff and --costs are for a target of two classes, not for {own}."
                + cure
            )
        target = replace(
            self,
            cutoff=None if cutoff is None else between("cutoff", cutoff, 0, 1),
            costs=None if costs is None else Costs.of(costs),
        )
        if positive is None:
            return target
        classes = self.classes[0][:: 1 if self.index_of(positive, "--positive") else -1]
        return replace(target, classes=(classes,), positive_index=1)

    def with_cheapest_cutoff(self, prior: Floats, shares: Floats) -> Self:
        """For any costs, unless a cut-off was chosen. The `prior` shows the class weights."""
        if self.costs is None or self.cutoff is not None:
            return self
        other, own = class_weight_factors(prior, shares)[:: 1 if self.positive_index else -1]
        return replace(self, cutoff=self.costs.cheapest_cutoff(own / other if own * other else 1))

    def cost_scores(self, y: Floats, predictions: Floats, weights: Floats) -> tuple[Scores, Scores]:
        """The mean cost of the decisions, and that of the cheaper of always and never."""
        if self.costs is None:
            return {}, {}
        called = self.objective.decide(predictions, self.decision_rule) == self.positive_index
        own, never, always = (
            self.costs.mean(y == self.positive_index, calls, weights)
            for calls in (called, np.False_, np.True_)
        )
        return {"cost": own}, {"cost": min(never, always)}

    def index_of(self, label: object, option: str) -> int:
        """The class that a user means, who may have typed it in another case or as text."""
        classes = self.classes[0]
        if label in classes:
            return classes.index(label)
        typed = [str(known).lower() for known in classes]
        return typed.index(one_of(option, str(label).strip().lower(), typed))

    def encode(self, frame: pl.DataFrame) -> Floats:
        """`y`, with NaN where a cell is missing, and -1 for a class that is not known."""
        if self.objective.numeric:
            numbers = np.column_stack([frame[n].cast(pl.Float64).to_numpy() for n in self.names])
            return np.where(np.isinf(numbers), np.nan, numbers)
        pairs = zip(self.names, self.classes, strict=True)
        indices = [self._indices(frame[name], classes) for name, classes in pairs]
        return indices[0] if self.objective.exclusive else np.column_stack(indices)

    def _indices(self, values: pl.Series, classes: Sequence[Label]) -> Floats:
        values = without_infinities(values)
        known, spellings = pl.Series(classes), values.drop_nulls().unique()
        keys = spellings
        if known.dtype == pl.String:
            known, keys = (label_key(s.cast(pl.String), self.keep_case) for s in (known, keys))
        index_of = {key: index for index, key in enumerate(known)}
        found = pl.Series([index_of.get(key, -1) for key in keys], dtype=pl.Float64)
        if not len(found):
            return np.full(len(values), np.nan)
        return values.replace_strict(spellings, found, default=None).to_numpy()

    def require_support(self, y: Floats, row_name: Callable[[int], str]) -> None:
        """Refuse amounts for which the loss is not defined."""
        if (support := self.objective.support) is None:
            return
        for name, own in zip(self.names, y.T, strict=True):
            if count := int(np.sum(wrong := own <= 0 if support == "above 0" else own < 0)):
                row, others = int(wrong.argmax()), "absolute" if (own < 0).any() else "tweedie"
                raise InputError(
                    f"The {self.objective.loss} loss needs a target that is {support}, but "
                    f"{name!r} is not in {counted(count, 'row')}: first {row_name(row)}, with "
                    f"{own[row]:g}. Leave those rows out, or train with a loss such as {others}."
                )

    def decode(self, predictions: Floats) -> NDArray[Any]:
        """Amounts or labels, in the training data's own spelling and type."""
        decided = self.objective.decide(predictions, self.decision_rule)
        if self.objective.exclusive:
            return np.asarray(self._labels[decided])
        if self.classes:
            decided = self._labels[decided + self._first_labels]
        return decided[:, 0] if len(self.names) == 1 else decided

    def decode_onnx(self, predictions: Value) -> Value:
        decided = self.objective.decide_onnx(predictions, self.decision_rule)
        if self.classes:
            # A tensor has one type, so labels of several types become text.
            table = label_texts(self._labels) if self._labels.dtype == object else self._labels
            decided = decided.graph.constant(table).take(decided + self._first_labels)
        is_one_column = len(self.names) == 1 and not self.objective.exclusive
        return decided.take(0, axis=1) if is_one_column else decided

    @cached_property
    def _labels(self) -> NDArray[Any]:
        """Each target's classes in turn."""
        labels = [label for own in self.classes for label in own]
        # Text is held as objects, as a fixed width would pad every row to the longest label.
        is_plain = len(set(map(type, labels))) == 1 and not isinstance(labels[0], str)
        return np.array(labels, None if is_plain else object)

    @property
    def _first_labels(self) -> NDArray[Any]:
        return 2 * np.arange(len(self.names))

    def mean(self, y: Floats, weights: Floats | None = None) -> Floats:
        """The baseline prediction: each target's best constant, or each class's share."""
        return self.objective.mean(y, weights, self.outputs)

    @property
    def baseline_name(self) -> str:
        name = self.objective.baseline_name
        return name if self.exposure is None else f"{name} rate, times {self.exposure!r}"

    def scores(self, y: Floats, predictions: Floats, weights: Floats | None = None) -> Scores:
        """With several targets, each score is the mean over them."""
        weights = np.ones(len(y)) if weights is None else weights
        return self.objective.scores(y, predictions, weights, self.decision_rule)

    def to_json(self) -> dict[str, Any]:
        facts = super().to_json()
        return objective_to_json(facts.pop("objective")) | facts

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        return super().from_json({**saved, "objective": objective_from_json(saved)})


def without_infinities(values: pl.Series) -> pl.Series:
    """They are no target, and nor is NaN, so both become null."""
    return (
        values.set(~values.is_finite().fill_null(True), None) if values.dtype.is_float() else values
    )


def label_text(label: object) -> str:
    """As other languages and file formats spell it."""
    return str(label).lower() if isinstance(label, bool | np.bool) else str(label)


label_texts = np.vectorize(label_text, otypes=[object])
