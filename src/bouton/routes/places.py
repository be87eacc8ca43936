"""The places of a route as the user knows them: their names, rows and coordinates."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np
import polars as pl

from bouton.core.arrays import Floats
from bouton.core.errors import InputError, suggestion
from bouton.core.notices import notify
from bouton.files.inference.labels import label_key
from bouton.routes.distances import Distances
from bouton.routes.options import Place

_MAX_NAMES_FOR_SUGGESTION = 20_000


def array_row(index: int) -> str:
    return f"row {index} (counting from 0)"


@dataclass(frozen=True, eq=False)
class Places:
    distances: Distances
    source: str
    rows: pl.DataFrame
    """One for each place, with the cells as they were written."""
    name_column: str | None = None
    row_name: Callable[[int], str] = array_row
    coordinates: Floats | None = None
    """x and y, or longitude and latitude in degrees."""
    unit: str = ""
    is_straight: bool = False
    """Whether the distances are straight lines that approximate real roads."""
    required: tuple[tuple[int, int], ...] = ()

    def __len__(self) -> int:
        return len(self.distances)

    @property
    def names(self) -> pl.Series:
        """A place without a name is called by its row number."""
        numbers = pl.int_range(len(self), eager=True).cast(pl.String)
        if self.name_column is None:
            return numbers
        return self.rows[self.name_column].cast(pl.String).fill_null(numbers)

    @cached_property
    def _rows_by_name(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names)} if self.name_column else {}

    def describe(self, place: int) -> str:
        row = self.row_name(int(place))
        return row if self.name_column is None else f"{self.names[int(place)]!r} ({row})"

    def find(self, option: str, wanted: Place) -> int:
        """The row of a place. Text is a name if any place has it, and otherwise a row's number."""
        if isinstance(wanted, str):
            if (named := self._named(option, wanted)) is not None:
                return named
            if not wanted.strip().isdecimal():
                known = self.names.head(_MAX_NAMES_FOR_SUGGESTION * bool(self.name_column))
                hint = suggestion(wanted, known, "Give a name, or a row counted from 0.")
                raise InputError(f"{option}: {self.source} has no place {wanted!r}. {hint}")
            wanted = int(wanted)
        if not isinstance(wanted, Integral) or isinstance(wanted, bool):
            raise InputError(f"{option} takes a place's name or row, not {wanted!r}.")
        if not 0 <= wanted < len(self):
            rows = f"its rows count from 0 to {len(self) - 1:,}"
            raise InputError(f"{option}: {self.source} has no row {wanted}; {rows}.")
        if self._rows_by_name.get(str(wanted), wanted) != wanted:
            notify(
                "{option}: the number {row} means {place}. For the place that is called {row}, "
                "give the text '{row}'.",
                option=option,
                row=int(wanted),
                place=self.describe(int(wanted)),
            )
        return int(wanted)

    def _named(self, option: str, wanted: str) -> int | None:
        """Look in the column of names, and for a word, in the other columns of text too."""
        columns = [self.names] if self.name_column else []
        if not wanted.strip().isdecimal():
            columns += self.rows.select(pl.col(pl.String)).get_columns()
        for column in columns:
            for keep_case in True, False:
                key = label_key(pl.Series([wanted]), keep_case)[0]
                rows = (label_key(column, keep_case) == key).arg_true().to_list()
                if len(rows) > 1:
                    which = ", ".join(f"{row} for {self.row_name(row)}" for row in rows[:5])
                    cure = f"Give its row, counted from 0: {which}."
                    raise InputError(f"{option}: {len(rows)} places are called {wanted!r}. {cure}")
                if rows:
                    return int(rows[0])
        return None


def numbered_rows(count: int, first: int = 0) -> pl.DataFrame:
    return pl.DataFrame({"place": np.arange(first, first + count)})
