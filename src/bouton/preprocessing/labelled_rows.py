"""Which rows of a table have a target, and so can be learned from or scored."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bouton.core.arrays import Floats
from bouton.core.errors import InputError, counted, listed
from bouton.core.notices import notify, warn
from bouton.files.table import Table, require_clear_target
from bouton.objectives.target import Target


def usable_rows(table: Table, targets: pl.DataFrame, weights: Floats) -> NDArray[np.bool]:
    """Those that have a target and some weight. Notices count the others."""
    if weightless := int(np.sum(weights == 0)):
        _note_left_out(weightless, "of weight 0")
    known = np.all([_is_known(values) for values in targets], axis=0)
    if not known.all():
        first = table.row_name(int(known.argmin()))
        _note_left_out(int((~known).sum()), "without a target", f", first {first}")
    return np.asarray(known & (weights > 0))


def known_targets(target: Target, table: Table) -> tuple[NDArray[np.bool], Floats]:
    """Which rows of a table that the intake has read have a target, and the truth of those."""
    for name in target.names:
        if name not in table.frame.columns:
            raise InputError(f"To be scored, {table.name} needs the target column {name!r}.")
        require_clear_target(table, name)
    truth = target.truth(table.frame)
    by_row = truth.reshape(len(truth), len(target.names))
    known = ~np.isnan(by_row).any(axis=1)
    if not known.any():
        raise InputError(f"No row of {table.name} has a value for {listed(target.names)}.")
    if not known.all():
        _note_left_out(int((~known).sum()), "without a target")
    if target.task != "regression":
        for name, indices in zip(target.names, by_row.T, strict=True):
            if len(new := table.frame[name].filter(indices < 0)):
                warn(
                    f"{name!r} has classes that training did not: {listed(new.unique().sort())}"
                    f", in {counted(len(new), 'row')}. Those count as wrong."
                )
    return np.asarray(known), truth[known]


def _note_left_out(count: int, why: str, where: str = "") -> None:
    notify("Left out {count:#row} {why}{first}.", count=count, why=why, first=where)


def _is_known(values: pl.Series) -> Any:
    return (
        values.is_finite().fill_null(False) if values.dtype.is_float() else values.is_not_null()
    ).to_numpy()
