"""What is predicted: the task, and the way between its values and a network's outputs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bouton.core.arrays import Floats
from bouton.core.checks import one_of
from bouton.core.errors import InputError, counted, listed
from bouton.files.inference.labels import label_key

Label = str | int | float | bool

MOST_CLASSES = 10_000
_CLASS_NAME = re.compile(
    r"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:class|label|category|type|kind|species|digit|cluster)"
    r"(?i:[\W_]?id)?$"
)
_NO, _YES = ("no", "n", "false", "f", "off", "absent"), ("yes", "y", "true", "t", "on", "present")


@dataclass(frozen=True)
class Target:
    """`truth` is an array of class indices or, with a column a name, of numbers or of 0 and 1."""

    task: str
    names: tuple[str, ...]
    classes: tuple[tuple[Label, ...], ...] = ()
    """For each name. Of two classes, the second is the positive one."""
    keep_case: bool = False
    cutoff: float | None = None
    """The probability from which the positive class is the answer. None is the likelier class."""

    @property
    def positive(self) -> Label | None:
        return self.classes[0][1] if self.task == "classification" and self.outputs == 2 else None

    def leaning(self, positive: object, cutoff: float | None) -> Self:
        """With a user's choice of the positive class, and of its cut-off."""
        if positive is None and cutoff is None:
            return self
        if self.positive is None:
            raise InputError("--positive and --cutoff are for a target of two classes.")
        is_first = positive is not None and self.index_of(positive, "--positive") == 0
        return replace(self, classes=(self.classes[0][:: -1 if is_first else 1],), cutoff=cutoff)

    @property
    def outputs(self) -> int:
        return len(self.classes[0]) if self.task == "classification" else len(self.names)

    def truth(self, frame: pl.DataFrame) -> Floats:
        """NaN where a cell is missing, and -1 for a class that is not known."""
        if self.task == "regression":
            numbers = np.column_stack([frame[n].cast(pl.Float64).to_numpy() for n in self.names])
            return np.where(np.isinf(numbers), np.nan, numbers)
        indices = [
            self._indices(frame[name], classes)
            for name, classes in zip(self.names, self.classes, strict=True)
        ]
        return indices[0] if self.task == "classification" else np.column_stack(indices)

    def _indices(self, values: pl.Series, classes: Sequence[Label]) -> Floats:
        known, spellings = pl.Series(classes), values.drop_nulls().unique()
        keys = spellings
        if known.dtype == pl.String:
            known, keys = (label_key(s.cast(pl.String), self.keep_case) for s in (known, keys))
        index_of = {key: index for index, key in enumerate(known)}
        found = pl.Series([index_of.get(key, -1) for key in keys], dtype=pl.Float64)
        if not len(found):
            return np.full(len(values), np.nan)
        return values.replace_strict(spellings, found, default=None).to_numpy()

    def index_of(self, label: object, option: str) -> int:
        """The class that a user means, who may have typed it in another case or as text."""
        classes = self.classes[0]
        if label in classes:
            return classes.index(label)
        typed = [str(known).lower() for known in classes]
        return typed.index(one_of(option, str(label).strip().lower(), typed))

    def decide(self, estimates: Floats) -> NDArray[Any]:
        """Numbers or labels, in the training data's own spelling and type."""
        if self.task == "regression":
            answers = estimates
        elif self.task == "classification":
            return np.asarray(self._labels[choose(self.task, estimates, self.cutoff)])
        else:
            chosen = choose(self.task, estimates, self.cutoff).reshape(
                len(estimates), len(self.names)
            )
            columns = [labels(own)[c] for own, c in zip(self.classes, chosen.T, strict=True)]
            alike = len({column.dtype for column in columns}) == 1
            answers = np.stack(columns, axis=1, dtype=None if alike else object)
        return answers[:, 0] if len(self.names) == 1 else answers

    @cached_property
    def _labels(self) -> NDArray[Any]:
        return labels(self.classes[0])

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        classes = tuple(map(tuple, saved["classes"]))
        return cls(**{**saved, "names": tuple(saved["names"]), "classes": classes})


def labels(classes: Sequence[Label]) -> NDArray[Any]:
    # Objects, as a fixed-width string array would pad every row to the longest label.
    return np.array(classes, dtype=object if isinstance(classes[0], str) else None)


def choose(task: str, probabilities: Floats, cutoff: float | None = None) -> NDArray[np.intp]:
    """The index of each answer. A cut-off bears on the positive one of two classes."""
    if task == "multilabel":
        return (probabilities > 0.5).astype(np.intp)
    if cutoff is not None:
        return (probabilities[:, 1] >= cutoff).astype(np.intp)
    return np.asarray(probabilities.argmax(axis=1))


def learn_target(frame: pl.DataFrame, task: str | None, keep_case: bool = False) -> Target:
    """From the target's columns, without their missing cells."""
    for values in frame:
        if not (values.dtype.is_numeric() or values.dtype in (pl.String, pl.Boolean)):
            raise InputError(
                f"The target {values.name!r} holds {values.dtype} values, not numbers or labels."
            )
    task = task or _likely_task(frame)
    if task == "classification" and frame.width > 1:
        task = "multilabel"
    if task == "regression":
        for values in frame.select(pl.col(pl.String)):
            raise InputError(
                f"The target {values.name!r} holds labels ({listed(values.unique().sort(), 3)}), "
                "so it cannot be predicted as a number. Use --task classification, one target at "
                "a time, or say with --as-number that it is numbers."
            )
        return Target(task, tuple(frame.columns))
    classes = tuple(_classes(values, task) for values in frame)
    return Target(task, tuple(frame.columns), classes, keep_case)


def _likely_task(frame: pl.DataFrame) -> str:
    if frame.width > 1:
        return "multilabel" if all(v.n_unique() <= 2 for v in frame) else "regression"
    values = frame.to_series()
    if not values.dtype.is_numeric():
        return "classification"
    distinct, counts = np.unique(values.to_numpy(), return_counts=True)
    if (distinct != np.floor(distinct)).any() or len(distinct) == 1:
        return "regression"
    if len(distinct) == 2 and len(values) > 2:
        return "classification"
    repeated = len(values) >= 5 * len(distinct) and len(distinct) <= 100
    # Codes count from 0 or 1 and are all well used. Counts and grades thin out at their ends.
    like_codes = distinct[0] in (0, 1) and distinct[-1] - distinct[0] + 1 == len(distinct)
    like_codes &= len(distinct) == 3 or (len(distinct) <= 30 and counts.min() > counts.mean() / 3)
    named_so = _CLASS_NAME.search(values.name)
    return "classification" if repeated and (like_codes or named_so) else "regression"


def _classes(values: pl.Series, task: str) -> tuple[Label, ...]:
    distinct = values.unique().sort()
    count = f"The target {values.name!r} has {counted(len(distinct), 'different value')}"
    if len(distinct) > MOST_CLASSES or len(distinct) > max(20, 0.9 * len(values)):
        raise InputError(
            f"{count} in {counted(len(values), 'row')} ({listed(distinct.head(3))}, ...): too many "
            f"to learn as classes, whose limit is {MOST_CLASSES:,} with some rows each. If they "
            "are amounts, use --task regression, with --as-number if they were read as text."
        )
    classes: list[Label] = distinct.to_list()
    if task == "multilabel":
        if len(classes) == 1 and classes[0] in (0, 1):
            return tuple(map(type(classes[0]), (0, 1)))
        if len(classes) != 2:
            raise InputError(
                f"{count}, but each of several labels needs two, such as yes and no. Train a "
                "model for each target, or use --task regression if they are amounts."
            )
    elif len(classes) < 2:
        raise InputError(f"{count}: only one class, {classes[0]!r}. There is nothing to learn.")
    if len(classes) == 2 and _is_negation(str(classes[1]), str(classes[0])):
        classes.reverse()
    return tuple(classes)


def _is_negation(label: str, other: str) -> bool:
    label, other = label.lower(), other.lower()
    denies = re.fullmatch(rf"(no|not|non)[ _-]?{re.escape(other)}", label)
    return bool(denies) or (label in _NO and other in _YES)
