"""Draw an even sample of a table's rows, as they were written, in one pass over its batches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bouton.files.batches import Batch
from bouton.files.inference.names import match_names
from bouton.files.raw import RawTable

SAMPLE_ROWS = 200_000
_SAMPLE_CELLS, _FEWEST_ROWS = 6_000_000, 2000


class _Picked(NamedTuple):
    cells: pl.DataFrame
    about: pl.DataFrame
    """Each row's position in the table, its name in messages, and its lot."""

    @classmethod
    def of(cls, batch: Batch, rows: pl.Series, start: int, lots: NDArray[np.float64]) -> Self:
        about = {"position": rows.cast(pl.Int64) + start, "name": batch.row_names(rows)}
        return cls(batch.frame[rows], pl.DataFrame(about | {"lot": lots[rows.to_numpy()]}))

    def taking(self, rows: pl.Series) -> "_Picked":
        return _Picked(self.cells[rows], self.about[rows])


def _joined(picks: Sequence[_Picked]) -> _Picked:
    return _Picked(*(pl.concat(side, how="vertical_relaxed") for side in zip(*picks, strict=True)))


@dataclass(frozen=True)
class Sample(RawTable):
    """Its rows are in the table's order."""

    about: pl.DataFrame = field(default_factory=pl.DataFrame)
    table_rows: int = 0

    @property
    def positions(self) -> NDArray[np.int64]:
        return self.about["position"].to_numpy()

    def row_name(self, index: int) -> str:
        return str(self.about["name"][index])


def draw_samples(
    batches: Iterable[Batch], labels: Sequence[str], most_labels: int
) -> tuple[Sample, Sample]:
    """The even sample; and that with a row of each value that it lacks in the columns `labels`.

    Each row draws a lot, and the lowest lots stay. The lots are always the same.
    """
    rng, rows, highest = np.random.default_rng(0), 0, 1.0
    even: list[_Picked] = []
    firsts: dict[str, list[_Picked]] = {}
    for batch in batches:
        if not even:
            first, frame = replace(batch, frame=batch.frame.clear()), batch.frame
            size = min(SAMPLE_ROWS, max(_SAMPLE_CELLS // frame.width, _FEWEST_ROWS))
            firsts = {name: [] for name in match_names(labels, frame.columns).values()}
        lots = rng.random(batch.frame.height)
        even.append(_Picked.of(batch, pl.Series(lots <= highest).arg_true(), rows, lots))
        if sum(picked.cells.height for picked in even) > 1.5 * size:
            even = [_lowest(even, size)]
            highest = even[0].about["lot"].to_numpy().max()
        for name, earlier in list(firsts.items()):
            new = _Picked.of(batch, batch.frame[name].arg_unique(), rows, lots)
            both = _joined([*earlier, new])
            firsts[name] = [both.taking(both.cells[name].arg_unique())]
            if firsts[name][0].cells.height > most_labels:
                del firsts[name]
        rows += batch.frame.height

    def sample(picked: _Picked) -> Sample:
        picked = picked.taking(picked.about["position"].arg_unique())
        cells, about = picked.taking(picked.about["position"].arg_sort())
        facts = first.separator, first.is_sheet, first.has_header
        return Sample(cells, first.name, None, *facts, about=about, table_rows=rows)

    drawn = _lowest(even, size)
    covering = [drawn]
    for name, (picked,) in firsts.items():
        known = drawn.cells[name].cast(pl.String).unique().implode()
        is_known = picked.cells[name].cast(pl.String).is_in(known).fill_null(True)
        covering.append(picked.taking((~is_known).arg_true()))
    return sample(drawn), sample(_joined(covering))


def _lowest(picks: Sequence[_Picked], size: int) -> _Picked:
    picked = _joined(picks)
    return picked.taking(picked.about["lot"].arg_sort().head(size).sort())
