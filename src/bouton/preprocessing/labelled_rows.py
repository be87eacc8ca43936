"""Which rows of a table have a target, and so can be trained on or scored."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from bouton.core.arrays import Bools, Floats
from bouton.core.errors import InputError, counted, listed
from bouton.core.notices import notify, warn
from bouton.files.table import Table
from bouton.files.targets import require_clear_target
from bouton.objectives.target import Target, without_infinities


def trainable_rows(table: Table, targets: pl.DataFrame, weights: Floats) -> Bools:
    """Those that have any of the targets, and some weight. Notices count the others."""
    if count := int(np.sum(weights == 0)):
        notify("Left out {count:#row} of weight 0.", count=count)
    known = np.any([without_infinities(values).is_not_null() for values in targets], axis=0)
    if count := int(np.sum(~known)):
        first = table.row_name(int(known.argmin()))
        notify("Left out {count:#row} without a target, first {first}.", count=count, first=first)
    return np.asarray(known & (weights > 0))


def require_amounts(
    target: Target, y: Floats, frame: pl.DataFrame, row_name: Callable[[int], str]
) -> None:
    """Refuse rows for which the loss is not defined. Those without a target do not count."""
    target.require_support(y, row_name)
    if target.exposure not in frame.columns:
        return
    exposure = frame[target.exposure]
    if not (exposure.dtype.is_numeric() or exposure.dtype == pl.Null):
        raise InputError(
            f"The exposure {exposure.name!r} holds {exposure.dtype} values, not numbers."
        )
    values = exposure.cast(pl.Float64).to_numpy()
    wrong = ~((values > 0) & np.isfinite(values)) & ~np.isnan(y).all(axis=1)
    if count := int(wrong.sum()):
        row = int(wrong.argmax())
        raise InputError(
            f"The exposure {exposure.name!r} must be above 0 wherever there is a target, but is "
            f"not in {counted(count, 'row')}: first {row_name(row)}, with "
            f"{'a blank' if np.isnan(values[row]) else format(values[row], 'g')}. "
            "Leave those rows out."
        )


def known_targets(target: Target, table: Table) -> tuple[Bools, Floats]:
    """Which rows of a table that is to be scored have a target, and their `y`."""
    for name in target.names:
        if name not in table.frame.columns:
            raise InputError(f"To be scored, {table.name} needs the target column {name!r}.")
        require_clear_target(table, name, bool(target.classes))
    y = target.encode(table.frame)
    require_amounts(target, y, table.frame, table.row_name)
    by_row = y.reshape(len(y), len(target.names))
    known = ~np.isnan(by_row).all(axis=1)
    if not known.any():
        raise InputError(f"No row of {table.name} has a value for {listed(target.names)}.")
    if count := int(np.sum(~known)):
        notify("Left out {count:#row} without a target.", count=count)
    for name, indices in zip(target.names, by_row.T, strict=True):
        if target.classes and len(new := table.frame[name].filter(indices < 0)):
            warn(
                "{column!r} has classes that training did not: {classes:list}, in {count:#row}. "
                "Those count as wrong.",
                column=name,
                classes=new.unique().sort().to_list(),
                count=len(new),
            )
    return np.asarray(known), y[known]


def scored_rows(target: Target, table: Table, weights: Floats) -> tuple[Bools, Floats, Floats]:
    """Which rows have a target and some weight, and their `y` and weights."""
    known, y = known_targets(target, table)
    if not (kept := known & (weights > 0)).any():
        raise InputError(f"Each row of {table.name} that has a target has the weight 0.")
    return kept, y[kept[known]], weights[kept]


def target_columns(table: Table, names: Sequence[str]) -> Table:
    """Without all else, which can then be freed."""
    frame = pl.DataFrame([column for column in table.frame if column.name in names])
    schema = {name: table.schema[name] for name in frame.columns}
    return Table(frame, frame, table.name, schema, [], lambda row: f"row {row + 1}")


def concatenate(tables: Iterable[Table]) -> Table:
    """One below the other, with their missing-value markers counted together."""
    first, *others = tables
    schema = dict(first.schema)
    for table in others:
        for name, more in table.schema.items():
            markers = dict(Counter(schema[name].markers) + Counter(more.markers))
            ambiguous = dict.fromkeys(schema[name].ambiguous_markers + more.ambiguous_markers)
            schema[name] = replace(more, markers=markers, ambiguous_markers=tuple(ambiguous))
    frame = pl.concat([table.frame for table in (first, *others)], how="vertical_relaxed")
    return replace(first, frame=frame, raw=frame, schema=schema)
