"""The columns that the options give a role: ignored, group, weight, exposure or time."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, Self

import polars as pl

from bouton.core.arrays import Floats
from bouton.core.errors import InputError, listed
from bouton.files.table import Table, find_column
from bouton.objectives.target import without_infinities
from bouton.preprocessing.options import DataOptions
from bouton.preprocessing.weights import sample_weights

GROUPS = "groups the rows"


class Roles(NamedTuple):
    excluded: dict[str, str]
    """The ignored, group and weight columns, and what each is for."""
    group: str | None
    exposure: str | None
    weights: Floats
    targets: Sequence[str]
    """Those that are columns of this table, as labels are not."""
    positions: tuple[str, ...]
    """The other columns, and any exposure, in the table's order."""

    @classmethod
    def of(cls, table: Table, options: DataOptions, targets: Sequence[str]) -> Self:
        excluded = {find_column(table, name, "--ignore"): "ignored" for name in options.ignore}
        group = exposure = None
        if options.group is not None:
            excluded[group := find_column(table, options.group, "--group")] = GROUPS
        weights: Any = options.sample_weight
        if isinstance(weights, str):
            excluded[weight := find_column(table, weights, "--sample-weight")] = "weighs the rows"
            weights = table.frame[weight]
        weights = sample_weights(table, weights)
        if options.exposure is not None:
            exposure = find_column(table, options.exposure, "--exposure")
            refuse_second_role({exposure} & set(excluded), "is the exposure")
        refuse_second_role(set(targets) & {*excluded, exposure}, "is the target")
        taken = {*excluded, *targets}
        positions = tuple(name for name in table.frame.columns if name not in taken)
        return cls(excluded, group, exposure, weights, targets, positions)


def refuse_second_role(names: Collection[str], role: str) -> None:
    if names:
        raise InputError(f"{listed(names)} {role}, so it cannot have another role too.")


def find_times(table: Table, name: str, targets: Collection[str]) -> pl.Series:
    times = without_infinities(table.frame[find_column(table, name, "--time")])
    refuse_second_role({times.name} & set(targets), "is the target")
    if table.schema[times.name].kind not in ("date", "number"):
        raise InputError(
            f"--time needs a column of dates or numbers, and {times.name!r} was read as "
            f"{table.schema[times.name].kind}. --date-order or --as-number may help to read it."
        )
    return times
