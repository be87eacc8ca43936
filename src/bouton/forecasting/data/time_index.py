"""Sort a table's rows by series and timestamp, and diagnose duplicate timestamps."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from bouton.core.arrays import Ints
from bouton.core.errors import InputError, listed
from bouton.core.notices import notify
from bouton.core.shell import quote
from bouton.files.table import Table
from bouton.forecasting.data.frequency import epoch_micros
from bouton.forecasting.data.timestamps import localize, parse_timestamps

_HOUR_NAME = re.compile(r"hour|^(hr|hh|h|time)$", re.IGNORECASE)


@dataclass(frozen=True)
class TimeIndex:
    """The table's rows that have a timestamp, sorted by series and time."""

    rows: Ints
    stamps: pl.Series
    series: Ints
    """Indices of `labels`."""
    labels: pl.Series

    @classmethod
    def of(
        cls,
        table: Table,
        time: tuple[str, ...],
        series: str | None,
        zone: str | None,
        infer_zone: bool = False,
    ) -> Self:
        stamps = parse_timestamps(table, time)
        if infer_zone:
            zone = zone or getattr(stamps.dtype, "time_zone", None)
        labels, codes = pl.repeat(None, 1, eager=True), pl.zeros(len(stamps), pl.Int64, eager=True)
        if series:
            labels = table.frame[series].drop_nulls().unique().sort()
            codes = table.frame[series].rank("dense").cast(pl.Int64) - 1
        frame = pl.DataFrame({"row": np.arange(len(stamps)), "stamp": stamps, "series": codes})
        moves = np.diff(epoch_micros(stamps.drop_nulls()))
        if np.sum(moves < 0) > 2 * np.sum(moves > 0):  # The newest row comes first.
            frame = frame.reverse()
        stamps = localize(frame["stamp"], zone, frame["series"], table.name)
        frame = frame.with_columns(stamp=stamps)
        is_complete = stamps.is_not_null() & frame["series"].is_not_null()
        if not is_complete.any():
            raise InputError(f"No row of {table.name} has a time in {listed(time)}.")
        if len(dropped := frame["row"].filter(~is_complete)):
            notify(
                "{source}: left out {count:#row} without {key}: {first}.",
                source=table.name,
                count=len(dropped),
                key="a time or a series" if series else "a time",
                first=table.row_name(dropped[0]),
            )
        rows, stamps, codes = frame.filter(is_complete).sort("series", "stamp", maintain_order=True)
        if ((rows.diff() < 0) & (codes.diff() == 0)).any():
            notify("{source}: the rows were sorted by time.", source=table.name)
        return cls(rows.to_numpy(), stamps, codes.to_numpy(), labels)

    @property
    def is_mostly_duplicates(self) -> bool:
        """Whether most rows share their timestamp with another of their series."""
        repeats = (np.diff(epoch_micros(self.stamps)) == 0) & (np.diff(self.series) == 0)
        return bool(np.mean(np.append(repeats, False) | np.append(False, repeats)) > 0.5)

    def cure_for_duplicates(
        self, table: Table, time: tuple[str, ...], series: str | None, target: str
    ) -> str:
        """The options that would tell the rows apart, with the likeliest columns."""
        keys = pl.DataFrame({"stamp": self.stamps, "series": self.series})
        free = [v for v in table.frame if v.name not in time]
        hours = [v.name for v in free if v.dtype.is_integer() and _HOUR_NAME.search(v.name)]
        candidates = [
            values
            for values in free
            if values.name not in (target, series, *hours)
            and keys.with_columns(by=values.gather(self.rows)).n_unique() > 0.95 * len(keys)
        ]
        finer = "If a column has the time of day, give --time DATE --time HOUR."
        if hours and self.stamps.dtype == pl.Date:
            flags = " ".join(f"--time {quote(name)}" for name in (*time, hours[0]))
            finer = f"If a column has the time of day, give {flags}."
        elif dated := [v.name for v in candidates if v.dtype in (pl.Date, pl.Datetime)]:
            finer = f"If another column has the time, give --time {quote(dated[0])}."
        group = next((quote(v.name) for v in candidates if v.n_unique() <= len(keys) / 4), "COL")
        return (
            f"{finer} If the file holds several series, give --series {group}. To aggregate the "
            "rows of each time, give --combine."
        )
