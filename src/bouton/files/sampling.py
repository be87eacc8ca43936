"""Reservoir sampling of a table's batches: each row draws a random key, and the lowest keys stay.

A row's key and its position in the table travel with it, as further columns of its location.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from bouton.core.arrays import Ints
from bouton.files.inference.names import match_names
from bouton.files.raw import RawTable, concat

SAMPLE_ROWS = 200_000
_MAX_CELLS, _MIN_ROWS = 6_000_000, 2000


@dataclass(frozen=True)
class Sample(RawTable):
    """Its rows are in the table's order."""

    table_rows: int = 0

    @property
    def positions(self) -> Ints:
        return self.row_locations()["position"].to_numpy()


def draw_samples(
    batches: Iterable[RawTable], targets: Sequence[str], max_classes: int
) -> tuple[Sample, Sample]:
    """A uniform sample; and the same plus a row of each class that it lacks. The seed is fixed."""
    # With a common seed, a simulated table's first column would be the keys, and bias the sample.
    rng, rows, threshold = np.random.default_rng(list(b"sample")), 0, 1.0
    reservoir: list[RawTable] = []
    class_rows: dict[str, list[RawTable]] = {}
    for batch in batches:
        if not reservoir:
            size = min(SAMPLE_ROWS, max(_MAX_CELLS // batch.frame.width, _MIN_ROWS))
            class_rows = {name: [] for name in match_names(targets, batch.frame.columns).values()}
        keys = pl.Series(rng.random(batch.frame.height))
        tagged = batch.row_locations().with_columns(
            position=pl.int_range(pl.len()) + rows, key=keys
        )
        batch = replace(batch, locations=tagged)
        reservoir.append(batch.take((keys <= threshold).arg_true()))
        if sum(kept.frame.height for kept in reservoir) > 1.5 * size:
            reservoir = [_lowest_keys(concat(reservoir), size)]
            threshold = reservoir[0].row_locations()["key"].to_numpy().max()
        for name, earlier in list(class_rows.items()):
            class_rows[name] = [
                _first_of_each(concat([*earlier, _first_of_each(batch, name)]), name)
            ]
            if class_rows[name][0].frame.height > max_classes:
                del class_rows[name]
        rows += batch.frame.height
    uniform = _lowest_keys(concat(reservoir), size)
    covering = [uniform]
    for name, (firsts,) in class_rows.items():
        sampled = uniform.frame[name].cast(pl.String).unique().implode()
        is_sampled = firsts.frame[name].cast(pl.String).is_in(sampled).fill_null(True)
        covering.append(firsts.take((~is_sampled).arg_true()))
    return _as_sample(uniform, rows), _as_sample(concat(covering), rows)


def _first_of_each(table: RawTable, column: str) -> RawTable:
    return table.take(table.frame[column].arg_unique())


def _lowest_keys(table: RawTable, size: int) -> RawTable:
    return table.take(table.row_locations()["key"].arg_sort().head(size).sort())


def _as_sample(table: RawTable, table_rows: int) -> Sample:
    table = table.take(table.row_locations()["position"].arg_unique())
    table = table.take(table.row_locations()["position"].arg_sort())
    return Sample(**vars(table), table_rows=table_rows)
