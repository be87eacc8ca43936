"""Put a table's rows in the order of time, series by series."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from bouton.core.arrays import Ints
from bouton.core.errors import InputError, counted, listed
from bouton.core.notices import notify
from bouton.files.table import Table
from bouton.forecasting.clock import micros_of
from bouton.forecasting.stamps import hour_columns, in_zone, read_stamps


@dataclass(frozen=True)
class Order:
    """The table's rows that have a time, sorted by series and stamp."""

    rows: Ints
    stamps: pl.Series
    series: Ints
    labels: pl.Series

    @classmethod
    def of(
        cls,
        table: Table,
        time: tuple[str, ...],
        series: str | None,
        zone: str | None,
        is_first_log: bool = False,
    ) -> Self:
        stamps = read_stamps(table, time)
        if is_first_log:
            zone = zone or getattr(stamps.dtype, "time_zone", None)
        names = table.frame[series] if series else pl.repeat(None, len(stamps), eager=True)
        codes = names.rank("dense").cast(pl.Int64) - 1 if series else names.is_not_null().cast(int)
        rows = np.arange(len(stamps))
        moves = np.diff(micros_of(stamps.drop_nulls(), on_the_wall=False))
        if np.sum(moves < 0) > 2 * np.sum(moves > 0):  # The newest row comes first.
            rows = rows[::-1]
        stamps = in_zone(stamps.gather(rows), zone, codes.gather(rows), table.name)
        frame = pl.DataFrame({"row": rows, "stamp": stamps, "series": codes.gather(rows)})
        is_whole = stamps.is_not_null() & frame["series"].is_not_null()
        if not is_whole.any():
            raise InputError(f"No row of {table.name} has a time in {listed(time)}.")
        if len(lost := frame["row"].filter(~is_whole)):
            what, first = "a time or a series" if series else "a time", table.row_name(lost[0])
            notify(f"{table.name}: left out {counted(len(lost), 'row')} without {what}: {first}.")
        frame = frame.filter(is_whole)
        ordered = frame.sort("series", "stamp", maintain_order=True)
        if ordered.select((pl.col("row").diff() < 0) & (pl.col("series").diff() == 0))["row"].any():
            notify(f"{table.name}: the rows were sorted by time.")
        labels = names.drop_nulls().unique().sort() if series else names[:1]
        return cls(
            ordered["row"].to_numpy(), ordered["stamp"], ordered["series"].to_numpy(), labels
        )

    @property
    def mostly_repeats(self) -> bool:
        """Whether most rows share their stamp with another of their series."""
        moves = np.diff(micros_of(self.stamps, on_the_wall=False))
        repeats = (moves == 0) & (np.diff(self.series) == 0)
        return bool(
            np.sum(np.append(repeats, False) | np.append(False, repeats)) > len(self.rows) / 2
        )


def cure_for_repeats(
    table: Table, time: tuple[str, ...], series: str | None, order: Order, target: str
) -> str:
    """The options that would tell the rows apart, with the likeliest columns."""
    moments = pl.DataFrame({"stamp": order.stamps, "series": order.series})
    hours = [name for name in hour_columns(table) if name not in time]
    others = [v for v in table.frame if v.name not in (target, series, *time, *hours)]
    tellers = [
        values
        for values in others
        if moments.with_columns(by=values.gather(order.rows)).n_unique() > 0.95 * len(moments)
    ]
    finer = "If a column has the time of day, give --time DATE --time HOUR."
    if hours and order.stamps.dtype == pl.Date:
        flags = " ".join(f"--time {name!r}" for name in (*time, hours[0]))
        finer = f"If a column has the time of day, give {flags}."
    elif dated := [v.name for v in tellers if v.dtype in (pl.Date, pl.Datetime)]:
        finer = f"If another column has the time, give --time {dated[0]!r}."
    teller = next((repr(v.name) for v in tellers if v.n_unique() <= len(moments) / 4), "COL")
    return (
        f"{finer} If the file holds several series, give --series {teller}. To make one reading "
        "of each time's rows, give --combine."
    )
