"""Where the values of a column lie on a map that did not train on it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from bouton.core.arrays import Ints, Ints32
from bouton.core.errors import InputError
from bouton.core.wording import plain_number

# Whole numbers with no more values than this are taken for classes.
_MOST_CODES = 12


@dataclass(frozen=True)
class Labels:
    name: str
    of_cell: list[str | float | None]
    """The commonest label of the cell's rows, or their mean. None where it has none."""
    of_cluster: list[str]
    """The same for each cluster, in words."""
    agreement: float | None
    """The share of rows that have their cell's label. None for numbers."""

    @classmethod
    def of(cls, values: pl.Series, best: Ints32, cluster_of_cell: Ints) -> Self:
        rows = pl.DataFrame({"value": values, "cell": best, "cluster": cluster_of_cell[best]})
        rows = rows.filter(pl.col("cell") >= 0).drop_nulls()
        if rows.is_empty() or values.dtype.is_nested():
            raise InputError(f"--label {values.name!r} has no labels or numbers to show.")
        cells, clusters = len(cluster_of_cell), int(cluster_of_cell.max()) + 1
        distinct = rows["value"].n_unique()
        if values.dtype.is_float() or (values.dtype.is_integer() and distinct > _MOST_CODES):
            words = [
                "" if m is None else plain_number(m) for m in _means(rows, "cluster", clusters)
            ]
            return cls(values.name, list(_means(rows, "cell", cells)), words, None)
        rows = rows.cast({"value": pl.String})
        by_cell, by_cluster = _commonest(rows, "cell"), _commonest(rows, "cluster")
        texts = {key: f"{label} ({n / total:.0%})" for key, label, n, total in by_cluster.rows()}
        winners = dict(by_cell["cell", "value"].rows())
        return cls(
            values.name,
            [winners.get(cell) for cell in range(cells)],
            [texts.get(cluster, "") for cluster in range(clusters)],
            float(by_cell["len"].sum()) / rows.height,
        )


def _means(rows: pl.DataFrame, key: str, count: int) -> list[float | None]:
    sums = np.bincount(rows[key], rows["value"].cast(pl.Float64), count)
    sizes = np.bincount(rows[key], minlength=count)
    return [float(total / size) if size else None for total, size in zip(sums, sizes, strict=True)]


def _commonest(rows: pl.DataFrame, key: str) -> pl.DataFrame:
    """The key, its commonest value, the count of that, and the count of all."""
    counts = rows.group_by(key, "value").len().with_columns(total=pl.col("len").sum().over(key))
    return counts.sort("len", "value", descending=[True, False]).unique(key, keep="first")
