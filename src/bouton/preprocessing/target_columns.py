"""Find a training table's targets, infer their task, and encode them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bouton.core.arrays import Bools, Floats
from bouton.core.errors import InputError, listed
from bouton.files.schema import ColumnSchema
from bouton.files.table import Table, find_column
from bouton.files.targets import as_target, require_clear_target
from bouton.objectives.classification import Classification
from bouton.objectives.registry import find_objective
from bouton.objectives.target import Target, without_infinities
from bouton.objectives.task_detection import infer_target
from bouton.preprocessing.arrays import read_labels
from bouton.preprocessing.labelled_rows import require_amounts, trainable_rows
from bouton.preprocessing.options import DataOptions
from bouton.preprocessing.roles import Roles


class EncodedTargets(NamedTuple):
    target: Target
    y: Floats
    """Of the kept rows."""
    kept: Bools
    """For each row of the table, whether it can be trained on."""
    schema: dict[str, ColumnSchema]


def find_targets(table: Table, target: Any, labels: Any) -> tuple[Table, list[str]]:
    """The table that holds the targets, and their columns' names."""
    if not isinstance(target, str | list | tuple) and np.ndim(target):
        raise InputError("target is a column's name. Give an array of values as labels=...")
    if (target is None or target in ([], ())) == (labels is None):
        raise InputError(
            "Say what to predict: a column as the target, or else labels beside the data. The "
            f"columns are {listed(table.frame.columns, most=20)}."
        )
    if labels is not None:
        beside = read_labels(labels, table)
        return beside, beside.frame.columns
    wanted = target if isinstance(target, list | tuple) else [target]
    names = list(dict.fromkeys(find_column(table, name, "--target") for name in wanted))
    return table, names


def read_targets(
    table: Table,
    holder: Table,
    names: Sequence[str],
    target: Any,
    options: DataOptions,
    roles: Roles,
) -> EncodedTargets:
    """`holder` and `names` are from `find_targets`. A ready `Target` keeps its classes."""
    task = objective.task if (objective := options.objective) else options.task
    if not isinstance(target, Target):
        holder, task = _as_targets(table, holder, names, task)
    targets = pl.DataFrame([without_infinities(holder.frame[name]) for name in names])
    if not (kept := trainable_rows(table, targets, roles.weights)).any():
        raise InputError(f"No row of {table.name} has a value for the target {listed(names)}.")
    frame, targets = table.frame.filter(kept), targets.filter(kept)
    if not isinstance(target, Target):
        target = infer_target(targets, task, holder.schema[names[0]].keep_case)
        target = target.with_positive(options.positive, options.cutoff, options.costs)
    if objective:
        target = replace(target, objective=objective, exposure=roles.exposure)
    y = target.encode(targets)
    _require_learnable(target, y, frame, lambda row: table.row_name(int(kept.nonzero()[0][row])))
    return EncodedTargets(target, y, kept, {name: holder.schema[name] for name in names})


def _as_targets(
    table: Table, holder: Table, names: Sequence[str], task: str | None
) -> tuple[Table, str | None]:
    """With these columns typed for the task, which a lone column of declared labels decides."""
    for name in names:
        wants_classes = None if task is None else not find_objective(task).numeric
        try:
            require_clear_target(holder, name, wants_classes)
        except InputError as error:
            if holder.raw is table.raw:
                raise
            raise InputError(f"{error} These need the labels as a column of the table.") from None
        holder, is_declared = as_target(holder, name, bool(wants_classes))
        task = task or (Classification.task if is_declared and len(names) == 1 else None)
    return holder, task


def _require_learnable(
    target: Target, y: Floats, frame: pl.DataFrame, row_name: Callable[[int], str]
) -> None:
    require_amounts(target, y, frame, row_name)
    if target.objective.support and not (any_above := (y > 0).any(axis=0)).all():
        raise InputError(
            f"The target {target.names[any_above.argmin()]!r} is 0 in every row, so the "
            f"{target.objective.loss} loss has nothing to learn."
        )
