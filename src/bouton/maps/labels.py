"""Label the units and clusters by a column that the map was not trained on."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from bouton.core.arrays import Ints, Ints32
from bouton.core.errors import InputError
from bouton.core.wording import plain_number

# Whole numbers with no more distinct values than this are taken for classes.
_MAX_CLASSES = 12


@dataclass(frozen=True)
class UnitLabels:
    name: str
    of_cell: list[str | float | None]
    """The majority label of each unit's rows, or their mean. None for a unit without any."""
    of_cluster: list[str]
    """The same for each cluster, formatted."""
    agreement: float | None
    """The purity: the share of rows that have their BMU's label. None for numbers."""


def label_units(values: pl.Series, bmus: Ints32, cluster_of_unit: Ints) -> UnitLabels:
    rows = pl.DataFrame({"value": values, "unit": bmus, "cluster": cluster_of_unit[bmus]})
    rows = rows.filter(pl.col("unit") >= 0).drop_nulls()
    if rows.is_empty() or values.dtype.is_nested():
        raise InputError(f"--label {values.name!r} has no labels or numbers to show.")
    distinct = rows["value"].n_unique()
    if values.dtype.is_float() or (values.dtype.is_integer() and distinct > _MAX_CLASSES):
        by_unit, purity = _means(rows, "unit"), None
        texts = {cluster: plain_number(mean) for cluster, mean in _means(rows, "cluster").items()}
    else:
        winners = _majority(rows, "unit")
        by_unit = dict(winners["unit", "value"].rows())
        purity = float(winners["len"].sum()) / rows.height
        counts = _majority(rows, "cluster").rows()
        texts = {cluster: f"{label} ({n / total:.0%})" for cluster, label, n, total in counts}
    of_cluster = [texts.get(cluster, "") for cluster in range(cluster_of_unit.max() + 1)]
    units = range(len(cluster_of_unit))
    return UnitLabels(values.name, [by_unit.get(unit) for unit in units], of_cluster, purity)


def _means(rows: pl.DataFrame, key: str) -> dict[int, float]:
    # NumPy sums in a fixed order, whatever the number of threads.
    sums, sizes = np.bincount(rows[key], rows["value"].cast(pl.Float64)), np.bincount(rows[key])
    return {group: float(sums[group] / size) for group, size in enumerate(sizes) if size}


def _majority(rows: pl.DataFrame, key: str) -> pl.DataFrame:
    """The key, its commonest value, the count of that, and the count of all."""
    counts = rows.cast({"value": pl.String}).group_by(key, "value").len()
    counts = counts.with_columns(total=pl.col("len").sum().over(key))
    return counts.sort("len", "value", descending=[True, False]).unique(key, keep="first")
