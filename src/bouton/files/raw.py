"""The stages between a source and a typed table: a grid of cells, then a raw table."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple, Self

import polars as pl

from bouton.core.notices import Notice, NoticeCollector
from bouton.files.limits import check_shape

_MAX_LISTED_ROWS = 5


class LineWindow(NamedTuple):
    """Where a batch lies in its text file. Its other lines are copies, parsed only for context."""

    context: int = 0
    """How many lines from the top of the file stand above the batch's own."""
    skipped: int = 0
    """How many lines of the file lie between those and the batch."""
    last: int | None = None

    def select(self, lines: pl.Series) -> slice:
        """The batch's own among ascending line numbers."""
        start = lines.search_sorted(self.context, "right") if self.context else 0
        return slice(start, self.last and lines.search_sorted(self.last, "right"))


WHOLE_FILE = LineWindow()


@dataclass(frozen=True)
class CellGrid:
    """Every line of a file as text cells, before anything is known of titles or headers."""

    cells: pl.DataFrame
    lines: pl.Series
    count_cells: Callable[[], pl.Series]
    """How many cells each row had before padding. It may take a pass over the file."""
    separator: str | None = None
    """None for a sheet of a workbook."""
    window: LineWindow = WHOLE_FILE
    values: Callable[[int, Sequence[int]], list[Any]] | None = None
    """For a workbook, a column's typed values on the given lines."""

    @classmethod
    def from_rows(
        cls, name: str, rows: Sequence[Sequence[str]], lines: Sequence[int], separator: str
    ) -> Self:
        cells = pl.Series(rows, dtype=pl.List(pl.String))
        widths = cells.list.len()
        width = max(map(len, rows), default=1)
        check_shape(name, len(rows), width)
        columns = {str(i): cells.list.get(i, null_on_oob=True) for i in range(width)}
        frame = pl.DataFrame(columns).with_columns(pl.all().replace("", None))
        return cls(frame, pl.Series(lines, dtype=pl.Int64), lambda: widths, separator)


def locate(unit: str, numbers: pl.Series) -> pl.DataFrame:
    """Rows' locations for messages: the number, "line" or "row", and the file within a folder."""
    return numbers.to_frame("number").with_columns(unit=pl.lit(unit), part=pl.lit(""))


@dataclass(frozen=True)
class RowList:
    """Rows in a message: "lines 2, 3, 5, 8, 9 and 40 more". Lists from batches add up."""

    listed: Sequence[tuple[int, str, str]]
    """The locations of the first few."""
    total: int = 1

    @classmethod
    def of(cls, unit: str, numbers: pl.Series) -> Self:
        return cls([(number, unit, "") for number in numbers[:_MAX_LISTED_ROWS]], len(numbers))

    def in_part(self, part: str) -> Self:
        return replace(self, listed=[(number, unit, part) for number, unit, _ in self.listed])

    def __add__(self, later: Self) -> "RowList":
        return RowList([*self.listed, *later.listed][:_MAX_LISTED_ROWS], self.total + later.total)

    def __str__(self) -> str:
        phrases = []
        for (unit, part), rows in groupby(self.listed, key=lambda row: row[1:]):
            numbers = [str(row[0]) for row in rows]
            plural, of_part = "s" * (len(numbers) > 1), part and f" of {part}"
            phrases.append(f"{unit}{plural} {', '.join(numbers)}{of_part}")
        more = self.total - len(self.listed)
        return ", ".join(phrases) + (f" and {more:,} more" if more else "")


@dataclass(frozen=True)
class RawTable:
    """The data rows under their names. A column has the type that its source declares, or text."""

    frame: pl.DataFrame
    name: str
    locations: pl.DataFrame | None = None
    """From `locate`. None where the rows are simply counted from 1."""
    separator: str | None = None
    is_sheet: bool = False
    has_header: bool = True
    notices: list[Notice] = field(default_factory=list)
    short_rows: Sequence[int] = ()
    categorical: Collection[str] = ()
    """The columns of numbers that their source declares to be labels."""
    objects: Mapping[str, Collection[Any]] = field(default_factory=dict)
    """The Python values that a column was made from, which may say more than its cells."""

    def row_name(self, index: int) -> str:
        if self.locations is None:
            return f"row {index + 1}"
        return str(RowList([self.locations.row(index)[:3]]))

    def row_locations(self) -> pl.DataFrame:
        if self.locations is None:
            return locate("row", pl.int_range(1, self.frame.height + 1, eager=True))
        return self.locations

    def take(self, rows: pl.Series) -> "RawTable":
        """A copy of some rows, without the notices about the whole."""
        frame, locations = self.frame[rows], self.row_locations()[rows]
        return replace(self, frame=frame, locations=locations, notices=[], short_rows=())

    def renamed(self, names: Mapping[str, str]) -> Self:
        return replace(
            self,
            frame=self.frame.rename(dict(names)),
            categorical={names.get(name, name) for name in self.categorical},
            objects={names.get(name, name): values for name, values in self.objects.items()},
        )

    def after(self, notices: list[Notice]) -> Self:
        """With the notices of an earlier stage in front of its own."""
        return replace(self, notices=notices + self.notices)


def concat(tables: Sequence[RawTable]) -> RawTable:
    notices = NoticeCollector()
    notices.add(*(record for table in tables for record in table.notices))
    return replace(
        tables[0],
        frame=pl.concat([table.frame for table in tables], how="vertical_relaxed"),
        locations=pl.concat([table.row_locations() for table in tables]),
        notices=list(notices),
        short_rows=(),
    )
