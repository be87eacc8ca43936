"""The two stages between a file and a typed table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from bouton.files.limits import check_shape


class Gap(NamedTuple):
    """Lines of a file that a batch of it lacks, but that its line numbers must count."""

    after: int = 0
    lines: int = 0


NO_GAP = Gap()


@dataclass(frozen=True)
class Grid:
    """Every line of a file as text cells, before anything is known of titles or headers."""

    cells: pl.DataFrame
    lines: pl.Series
    count_cells: Callable[[], pl.Series]
    """How many cells each row really had. It may take a pass over the file."""
    separator: str | None = None
    """None for a sheet of a workbook."""

    @classmethod
    def of_rows(
        cls, name: str, rows: Sequence[Sequence[str]], lines: Sequence[int], separator: str
    ) -> "Grid":
        cells = pl.Series(rows, dtype=pl.List(pl.String))
        widths = cells.list.len()
        width = max(map(len, rows), default=1)
        check_shape(name, len(rows), width)
        columns = {str(i): cells.list.get(i, null_on_oob=True) for i in range(width)}
        frame = pl.DataFrame(columns).with_columns(pl.all().replace("", None))
        return cls(frame, pl.Series(lines, dtype=pl.Int64), lambda: widths, separator)


@dataclass(frozen=True)
class RawTable:
    """The data rows under their names, with the cells as they were written."""

    frame: pl.DataFrame
    name: str
    lines: pl.Series | None = None
    separator: str | None = None
    is_sheet: bool = False
    has_header: bool = True
    notices: list[str] = field(default_factory=list)
    short_rows: Sequence[int] = ()

    def row_name(self, index: int) -> str:
        if self.lines is None:
            return f"row {index + 1}"
        return f"{'row' if self.is_sheet else 'line'} {self.lines[index]}"
