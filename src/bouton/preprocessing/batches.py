"""Answer a table that is not held in memory."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import polars as pl

from bouton.core.notices import NoticeCollector, emit
from bouton.core.options import split_options
from bouton.files.batches import read_batches
from bouton.files.options import ReadOptions
from bouton.files.partitions import is_streamed
from bouton.files.table import Table
from bouton.preprocessing.table import TablePreprocessor

Result = TypeVar("Result")


def by_batch(
    work: Callable[[Any], Result],
    data: Any,
    intake: object,
    options: dict[str, Any],
    unread: Sequence[str] = (),
) -> Iterator[Result]:
    """Work on each batch of a large table, or else once on all the data.

    Notices and warnings come at the end, for all the batches. `unread` columns are not looked for.
    """
    if not isinstance(intake, TablePreprocessor) or not is_streamed(data):
        yield work(data)
        return
    expected = {name: r for name, r in intake.readings.items() if name not in unread}
    said = NoticeCollector()
    for batch in read_batches(data, split_options(options, ReadOptions)[0], expected):
        with said.collecting():
            result = work(batch)
        yield result
    emit(*said)


def only_columns(table: Table, names: Sequence[str]) -> Table:
    """Without all else, which can then be freed."""
    frame = pl.DataFrame([column for column in table.frame if column.name in names])
    readings = {name: table.schema[name] for name in frame.columns}
    return Table(frame, frame, table.name, readings, [], lambda row: f"row {row + 1}")


def stacked(tables: Iterable[Table]) -> Table:
    """One below the other, with their marks counted together."""
    first, *others = tables
    readings = dict(first.schema)
    for table in others:
        for name, more in table.schema.items():
            marks = dict(Counter(readings[name].markers) + Counter(more.markers))
            unclear = tuple(
                dict.fromkeys(readings[name].ambiguous_markers + more.ambiguous_markers)
            )
            readings[name] = replace(more, markers=marks, ambiguous_markers=unclear)
    frame = pl.concat([table.frame for table in (first, *others)], how="vertical_relaxed")
    return replace(first, frame=frame, raw=frame, schema=readings)
