"""A folder of parts as one table, for the jobs that hold all their rows."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from bouton.files.atomic import PathLike
from bouton.files.batches import Batch, read_batches
from bouton.files.limits import check_shape
from bouton.files.options import ReadOptions
from bouton.files.raw import RawTable
from bouton.files.schema import Schema


@dataclass(frozen=True)
class _Joined(RawTable):
    batches: Sequence[Batch] = ()
    starts: Sequence[int] = ()

    def row_name(self, index: int) -> str:
        at = bisect_right(self.starts, index) - 1
        return self.batches[at].row_name(index - self.starts[at])


def read_parts(folder: PathLike, options: ReadOptions, expected: Schema) -> RawTable:
    batches, starts = [], [0]
    for batch in read_batches(folder, options, expected):
        batches.append(batch)
        starts.append(starts[-1] + batch.frame.height)
        check_shape(batch.name, starts[-1], batch.frame.width)
    first = batches[0]
    return _Joined(
        pl.concat([batch.frame for batch in batches], how="vertical_relaxed"),
        first.name,
        separator=first.separator,
        has_header=first.has_header,
        notices=list(dict.fromkeys(notice for batch in batches for notice in batch.notices)),
        batches=batches,
        starts=starts,
    )
