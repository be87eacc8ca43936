"""Infer the task and the classes from a target's values."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Ints
from bouton.core.errors import InputError, counted, listed
from bouton.objectives.classification import Classification, Multilabel
from bouton.objectives.registry import find_objective
from bouton.objectives.regression import Regression
from bouton.objectives.target import Label, Target

MOST_CLASSES = 10_000
_CLASS_NAME = re.compile(
    r"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:class|label|category|type|kind|species|digit|cluster)"
    r"(?i:[\W_]?id)?$"
)
_NO, _YES = ("no", "n", "false", "f", "off", "absent"), ("yes", "y", "true", "t", "on", "present")


def infer_target(frame: pl.DataFrame, task: str | None, keep_case: bool = False) -> Target:
    """From the target's columns. Only where there are several may cells be null."""
    for values in frame:
        if not values.count():
            raise InputError(f"No row has a value for the target {values.name!r}.")
        if not (values.dtype.is_numeric() or values.dtype in (pl.String, pl.Boolean)):
            raise InputError(
                f"The target {values.name!r} holds {values.dtype} values, not numbers or labels."
            )
    objective = find_objective(task or _likely_task(frame))
    if objective.numeric:
        if texts := frame.select(pl.col(pl.String)).get_columns():
            values = texts[0]
            raise InputError(
                f"The target {values.name!r} holds labels ({listed(values.unique().sort(), 3)}), "
                "so it cannot be predicted as a number. Use --task classification, one target at "
                "a time, or say with --as-number that it is numbers."
            )
        return Target(objective, tuple(frame.columns))
    if objective.exclusive and frame.width > 1:
        objective = Multilabel()
    classes = tuple(_classes(v.drop_nulls(), is_binary=not objective.exclusive) for v in frame)
    target = Target(objective, tuple(frame.columns), classes, keep_case)
    return target if target.positive is None else with_likely_positive(target, target.encode(frame))


def with_likely_positive(target: Target, y: Floats | Ints) -> Target:
    """Of two classes: the one that the labels affirm, or else a rare one, or else the second."""
    if target.positive is None:
        return target
    first, second = target.classes[0]
    if _affirms(second, first):
        return target
    is_first = _affirms(first, second) or 3 * np.sum(y == 0) < len(y)
    return replace(target, positive_index=0 if is_first else 1)


def _affirms(label: Label, other: Label) -> bool:
    """As yes does beside no, 1 beside 0 or -1, and positive beside negative."""
    own, opposite = str(label).lower(), str(other).lower()
    return (
        _is_negation(opposite, own)
        or (label in (1, "1") and other in (0, "0", -1, "-1"))
        or own == opposite.replace("negativ", "positiv").replace("neg", "pos") != opposite
    )


def _likely_task(frame: pl.DataFrame) -> str:
    if frame.width > 1:
        are_labels = all(values.drop_nulls().n_unique() <= 2 for values in frame)
        return Multilabel.task if are_labels else Regression.task
    return Classification.task if _holds_classes(frame.to_series()) else Regression.task


def _holds_classes(values: pl.Series) -> bool:
    if not values.dtype.is_numeric():
        return True
    distinct, counts = np.unique(values.to_numpy(), return_counts=True)
    if (distinct != np.floor(distinct)).any() or len(distinct) == 1:
        return False
    if len(distinct) == 2 and len(values) > 2:
        return True
    is_repeated = len(values) >= 5 * len(distinct) and len(distinct) <= 100
    # Codes count from 0 or 1 and are all well used. Counts and grades thin out at their ends.
    like_codes = distinct[0] in (0, 1) and distinct[-1] - distinct[0] + 1 == len(distinct)
    like_codes &= len(distinct) == 3 or (len(distinct) <= 30 and counts.min() > counts.mean() / 3)
    return is_repeated and bool(like_codes or _CLASS_NAME.search(values.name))


def _classes(values: pl.Series, is_binary: bool) -> tuple[Label, ...]:
    distinct = values.unique().sort()
    count = f"The target {values.name!r} has {counted(len(distinct), 'different value')}"
    if len(distinct) > MOST_CLASSES or len(distinct) > max(20, 0.9 * len(values)):
        raise InputError(
            f"{count} in {counted(len(values), 'row')} ({listed(distinct.head(3))}, ...): too many "
            f"to learn as classes, whose limit is {MOST_CLASSES:,} with some rows each. If they "
            "are amounts, use --task regression, with --as-number if they were read as text."
        )
    classes: list[Label] = distinct.to_list()
    if is_binary:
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
