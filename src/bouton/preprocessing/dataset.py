"""Give each column of a table its part, and keep the rows that can be learned from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Ints
from bouton.core.errors import InputError, listed, suggestion
from bouton.core.notices import emit
from bouton.ensemble.options import DataOptions
from bouton.files.inference.names import match_names
from bouton.files.options import ReadOptions
from bouton.files.schema import ColumnSchema
from bouton.files.table import Table, read, require_clear_target
from bouton.objectives.target import Target, learn_target
from bouton.preprocessing.encoders.spellings import respellings
from bouton.preprocessing.labelled_rows import usable_rows
from bouton.preprocessing.screening import unfit_columns
from bouton.preprocessing.table import frame_of_rows, is_bare_rows, read_labels
from bouton.preprocessing.weights import row_weights


@dataclass(frozen=True)
class LabelledTable:
    source: str
    features: pl.DataFrame
    """The columns to learn from."""
    target: Target
    truth: Floats
    weights: Floats
    readings: Mapping[str, ColumnSchema]
    positions: tuple[str, ...]
    """Every column that has no other part, left-out ones too."""
    marks: ReadOptions = field(default_factory=ReadOptions)
    left_out: Mapping[str, str] = field(default_factory=dict)
    """Why each unused column is unused."""
    groups: Ints | None = None
    respelled: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    """The `respellings` of each column of labels."""
    kept: Any = None
    """For each row of the table, whether it is among these."""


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
    """The answers are the `target` columns of the data, or else `labels`, which stand beside it.

    With labels, a ready `Target` may be given, whose classes then stand. `screen` allows columns
    to be left out; those of a bare array never are.
    """
    if is_bare_rows(data):
        data, screen = frame_of_rows(data), False
    table = read(data, reading, ignored=[str(name) for name in options.ignore])
    emit(*table.notices)
    answers, names = _answers(table, None if isinstance(target, Target) else target, labels)
    parts = {find_column(table, name, "--ignore"): "ignored" for name in options.ignore}
    if options.group is not None:
        parts[group := find_column(table, options.group, "--group")] = "groups the rows"
    weights: Any = options.sample_weight
    if isinstance(weights, str):
        parts[weighing := find_column(table, weights, "--sample-weight")] = "weighs the rows"
        weights = table.frame[weighing]
    weights = row_weights(table, weights)
    if answers is table and (both := set(names) & set(parts)):
        raise InputError(f"{listed(both)} is the target, so it cannot have another part too.")
    targets = pl.DataFrame([answers.frame[name] for name in names])
    if not (usable := usable_rows(table, targets, weights)).any():
        raise InputError(f"No row of {table.name} has a value for the target {listed(names)}.")
    frame, targets = table.frame.filter(usable), targets.filter(usable)
    if not isinstance(target, Target):
        target = learn_target(targets, options.task, answers.schema[names[0]].keep_case)
        target = target.leaning(options.positive, options.cutoff)

    positions = [
        n for n in frame.columns if n not in parts and not (answers is table and n in names)
    ]
    kept = {find_column(table, name, "--keep") for name in options.keep}
    unfit = unfit_columns(frame, [name for name in positions if screen and name not in kept])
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
        truth=target.truth(targets),
        weights=weights[usable],
        kept=usable,
        readings={n: table.schema[n] for n in used} | {n: answers.schema[n] for n in names},
        positions=tuple(positions),
        marks=ReadOptions.from_json(reading.to_json()),
        left_out=parts | {name: f"left out: {reason}" for name, reason in unfit.items()},
        groups=None if options.group is None else _group_codes(frame[group]),
        respelled={
            name: respellings(table.raw[name], table.frame[name])
            for name in used
            if frame[name].dtype == pl.String
        },
    )


def _answers(
    table: Table, target: str | Sequence[str] | None, labels: Any
) -> tuple[Table, list[str]]:
    """The table that holds the answers, and their columns' names."""
    if isinstance(target, np.ndarray | pl.Series) or hasattr(target, "iloc"):
        raise InputError("target is a column's name. Give an array of answers as labels=...")
    if (target is None or target in ([], ())) == (labels is None):
        raise InputError(
            "Say what to predict: a column as the target, or else labels beside the data. The "
            f"columns are {listed(table.frame.columns, most=20)}."
        )
    if labels is None:
        wanted = target if isinstance(target, list | tuple) else [target]
        names = list(dict.fromkeys(find_column(table, name, "--target") for name in wanted))
        for name in names:
            require_clear_target(table, name)
        return table, names
    answers = read_labels(labels, table)
    return answers, answers.frame.columns


def _group_codes(values: pl.Series) -> Ints:
    """A row without a group is a group of its own."""
    codes = values.rank("dense").cast(pl.Int64).fill_null(0).to_numpy()
    return np.where(codes > 0, codes, -np.arange(len(codes)))
