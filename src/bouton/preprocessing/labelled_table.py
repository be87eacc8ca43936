"""Read a training table, and give each column its role: target, feature, weight or group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from bouton.core.arrays import Bools, Floats, Ints
from bouton.core.errors import InputError, listed, suggestion
from bouton.core.notices import emit
from bouton.files.inference.names import match_names
from bouton.files.options import ReadOptions
from bouton.files.schema import Schema
from bouton.files.table import Table, read
from bouton.files.targets import as_target, require_clear_target
from bouton.objectives.classification import Classification
from bouton.objectives.registry import find_objective
from bouton.objectives.target import Target, without_infinities
from bouton.objectives.task_detection import infer_target
from bouton.preprocessing.arrays import is_bare_rows, name_columns, read_labels
from bouton.preprocessing.encoders.base import EncodingOptions, TrainingColumn
from bouton.preprocessing.encoders.categories import respellings
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.labelled_rows import trainable_rows
from bouton.preprocessing.options import DataOptions
from bouton.preprocessing.screening import screen_columns
from bouton.preprocessing.table import TablePreprocessor
from bouton.preprocessing.weights import sample_weights


@dataclass(frozen=True)
class LabelledTable:
    source: str
    features: pl.DataFrame
    target: Target
    y: Floats
    weights: Floats
    schema: Schema
    positions: tuple[str, ...]
    """Every column that has no other role, left-out ones too."""
    markers: ReadOptions = field(default_factory=ReadOptions)
    excluded: Mapping[str, str] = field(default_factory=dict)
    """Why each other column is no feature."""
    groups: Ints | None = None
    respellings: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    kept: Bools | None = None
    """For each row of the source, whether it is among these."""

    def fit_preprocessor(self, options: EncodingOptions) -> tuple[TablePreprocessor, Floats]:
        """The preprocessor, and the features' cells."""
        columns = [
            TrainingColumn(c, self.schema[c.name].keep_case, self.respellings.get(c.name))
            for c in self.features
        ]
        encoding, cells = Encoding.fit(columns, options)
        return TablePreprocessor(encoding, self.schema, self.markers, self.positions), cells


def find_column(table: Table, name: object, option: str) -> str:
    """The column that a user means. Case and outer spaces do not matter, if only one fits."""
    columns = table.frame.columns
    if found := match_names([str(name)], columns):
        return found[str(name)]
    raise InputError(
        f"{table.name} has no column {name!r} for {option}. {suggestion(name, columns)}"
    )


def read_labelled_table(
    data: Any,
    target: str | Sequence[str] | Target | None,
    labels: Any,
    options: DataOptions,
    reading: ReadOptions,
    screen: bool = True,
) -> LabelledTable:
    """The targets are the `target` columns of the data, or else `labels`, which stand beside it.

    With labels, a ready `Target` may be given, whose classes then stand. Without `screen`, as for
    a bare array, the only columns left out are e-mail addresses and phone numbers.
    """
    if is_bare_rows(data):
        data, screen = name_columns(data), False
    table = read(data, reading, ignored=[str(name) for name in options.ignore], key=options.group)
    emit(*table.notices)
    holder, names = _find_targets(table, None if isinstance(target, Target) else target, labels)
    roles = {find_column(table, name, "--ignore"): "ignored" for name in options.ignore}
    if options.group is not None:
        roles[group := find_column(table, options.group, "--group")] = "groups the rows"
    weights: Any = options.sample_weight
    if isinstance(weights, str):
        roles[weight := find_column(table, weights, "--sample-weight")] = "weighs the rows"
        weights = table.frame[weight]
    weights = sample_weights(table, weights)
    own_targets = names if holder is table else []
    if both := set(own_targets) & set(roles):
        raise InputError(f"{listed(both)} is the target, so it cannot have another role too.")
    task = options.task
    for name in () if isinstance(target, Target) else names:
        wants_classes = None if task is None else not find_objective(task).numeric
        try:
            require_clear_target(holder, name, wants_classes)
        except InputError as error:
            if holder.raw is table.raw:
                raise
            raise InputError(f"{error} These need the labels as a column of the table.") from None
        holder, is_declared = as_target(holder, name, bool(wants_classes))
        task = task or (Classification.task if is_declared and len(names) == 1 else None)
    targets = pl.DataFrame([without_infinities(holder.frame[name]) for name in names])
    if not (kept := trainable_rows(table, targets, weights)).any():
        raise InputError(f"No row of {table.name} has a value for the target {listed(names)}.")
    frame, targets = table.frame.filter(kept), targets.filter(kept)
    if not isinstance(target, Target):
        target = infer_target(targets, task, holder.schema[names[0]].keep_case)
        target = target.with_positive(options.positive, options.cutoff)

    positions = [name for name in frame.columns if name not in roles and name not in own_targets]
    wanted = {find_column(table, name, "--keep") for name in options.keep}
    candidates = [name for name in positions if name not in wanted]
    unfit = screen_columns(replace(table, frame=frame), candidates, contacts_only=not screen)
    if not (used := [name for name in positions if name not in unfit]):
        why = "".join(f" {name!r} is {reason}." for name, reason in list(unfit.items())[:5])
        raise InputError(f"{table.name} has no column to learn {listed(names)} from.{why}")
    if clash := set(names) & set(used):
        raise InputError(
            f"The labels have the name of a column, {listed(clash)}. Use target instead."
        )
    return LabelledTable(
        source=table.name,
        features=pl.DataFrame([frame[name] for name in used]),
        target=target,
        y=target.encode(targets),
        weights=weights[kept],
        kept=kept,
        schema={n: table.schema[n] for n in used} | {n: holder.schema[n] for n in names},
        positions=tuple(positions),
        markers=ReadOptions.from_json(reading.to_json()),
        excluded=roles | {name: f"left out: {reason}" for name, reason in unfit.items()},
        groups=None if options.group is None else _group_codes(frame[group]),
        respellings={
            name: respellings(table.raw[name], table.frame[name])
            for name in used
            if frame[name].dtype == pl.String
        },
    )


def _find_targets(table: Table, target: Any, labels: Any) -> tuple[Table, list[str]]:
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


def _group_codes(values: pl.Series) -> Ints:
    """A row without a group is a group of its own."""
    codes = values.rank("dense").cast(pl.Int64).fill_null(0).to_numpy()
    return np.where(codes > 0, codes, -np.arange(len(codes)))
