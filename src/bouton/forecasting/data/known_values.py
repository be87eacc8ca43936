"""One value of a known column for each step, so that a promotion inside a week is not lost."""

import polars as pl

from bouton.core.arrays import Ints

_VALUE = pl.col("value")


def usual_label(values: pl.Series) -> str | None:
    """The commonest, which may be the empty cell. Numbers have none."""
    return values.mode().sort()[0] if values.dtype == pl.String else None


def gathered(
    values: pl.Series, usual: str | None, series: Ints, steps: Ints, ticks: Ints
) -> pl.Series:
    """For each row, its step's mean, or its commonest label other than the usual one.

    `ticks` number the rows' own finer steps. Each counts once, or a busy day would count for more
    than a quiet one, and so give the target away.
    """
    if values.dtype == pl.String:
        summary = _VALUE.filter(_VALUE.ne_missing(usual)).drop_nulls().mode().min()
        summary = summary.fill_null(_VALUE.max())
    else:
        values, summary = values.cast(pl.Float64), _VALUE.mean()
    rows = pl.DataFrame({"series": series, "step": steps, "tick": ticks, "value": values})
    if _is_shared(rows):  # Then the others' rows fill in the days on which one series has none.
        rows = rows.with_columns(series=0)
    keys = ["series", "step"]
    each = rows.group_by(*keys, "tick").agg(summary).sort("tick").group_by(keys).agg(summary)
    return rows.drop("value").join(each, keys, maintain_order="left")["value"].alias(values.name)


def _is_shared(rows: pl.DataFrame) -> bool:
    """Whether series often have rows at the same time, and always agree then, as on the weather."""
    times = rows["tick"].n_unique()
    often_meet = times < 0.9 * rows.n_unique(["series", "tick"])
    return often_meet and times == rows.n_unique(["tick", "value"])
