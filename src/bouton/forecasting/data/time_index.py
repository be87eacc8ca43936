"""Sort a table's rows by series and timestamp, and diagnose duplicate timestamps."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from bouton.core.arrays import Bools, Ints
from bouton.core.errors import InputError, listed
from bouton.core.notices import notify, warn
from bouton.core.shell import quote
from bouton.files.table import Table
from bouton.forecasting.data.durations import DAY, Duration
from bouton.forecasting.data.frequency import epoch_micros
from bouton.forecasting.data.step_numbers import as_timestamps
from bouton.forecasting.data.timestamps import localize, parse_timestamps

_HOUR_NAME = re.compile(r"hour|^(hr|hh|h|time)$", re.IGNORECASE)
# Rows are strays beyond a gap so many times the usual long ones, if they are this share at most.
_STRAY_GAP, _STRAY_SHARE = 10, 0.01


@dataclass(frozen=True)
class TimeIndex:
    """The table's rows that have a timestamp, sorted by series and time."""

    rows: Ints
    stamps: pl.Series
    series: Ints
    """Rows of `keys`."""
    keys: pl.DataFrame
    """Each series' values of the columns that tell the series apart."""

    @classmethod
    def of(
        cls,
        table: Table,
        time: tuple[str, ...],
        series: tuple[str, ...],
        zone: str | None,
        unit: Duration | None,
        infer_zone: bool = False,
    ) -> Self:
        """`unit` is that of numbered steps."""
        stamps = (
            parse_timestamps(table, time) if unit is None else as_timestamps(table, time[0], unit)
        )
        if infer_zone:
            zone = zone or getattr(stamps.dtype, "time_zone", None)
        keys, codes = pl.DataFrame(), pl.zeros(len(stamps), pl.Int64, eager=True)
        if series:
            given = table.frame[list(series)]
            keys = given.drop_nulls().unique().sort(series)
            numbered = keys.with_row_index("".join(series) + "code")  # A name that no column has.
            joined = given.join(numbered, series, "left", maintain_order="left")
            codes = joined.to_series(-1).cast(pl.Int64)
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
        return cls(rows.to_numpy(), stamps, codes.to_numpy(), keys)

    @property
    def labels(self) -> pl.Series:
        """The name of each series. A lone series has a null."""
        if self.keys.width < 2:
            return self.keys.to_series() if self.keys.width else pl.repeat(None, 1, eager=True)
        joined = self.keys.select(pl.concat_str(pl.all(), separator=" / "))
        return joined.to_series().alias(" / ".join(self.keys.columns))

    def filter(self, keep: Bools) -> Self:
        stamps = self.stamps.filter(keep)
        return replace(self, rows=self.rows[keep], stamps=stamps, series=self.series[keep])

    def stacked(self, names: pl.Series, height: int) -> Self:
        """For a wide table's columns of these names, set one below the other."""
        copy = np.arange(len(names)).repeat(len(self.rows))
        keys = names.to_frame()
        return type(self)(
            np.tile(self.rows, len(names)) + copy * height,
            pl.concat([self.stamps] * len(names), rechunk=True),
            np.tile(self.series, len(names)) + copy * len(self.labels),
            keys.join(self.keys, how="cross", maintain_order="left_right")
            if self.keys.width
            else keys,
        )

    def without_strays(self, table: Table, has_value: Bools, at_start: bool) -> Self:
        """Leave out a few rows that lie far after all others, as a mistyped year puts them.

        Those far before matter only where the steps between would be filled: `at_start`.
        """
        micros, is_valued = epoch_micros(self.stamps), has_value[self.rows]
        is_stray = np.zeros(len(micros), bool)
        for moments in (micros, -micros) if at_start else (micros,):
            distinct, counts = np.unique_counts(moments[is_valued])
            if len(gaps := np.diff(distinct)) < 10:
                return self
            beyond = counts.sum() - np.cumsum(counts)[:-1]
            is_few = beyond <= max(_STRAY_SHARE * counts.sum(), 2)
            usual = np.quantile(gaps[~is_few], 0.99) if not is_few.all() else np.inf
            for place in np.flatnonzero(is_few & (gaps > _STRAY_GAP * usual))[::-1]:
                is_far = is_valued & (moments > distinct[place])
                # After a shorter gap a log may have resumed, unless the rows stand in its midst.
                others = self.rows[np.isin(self.series, self.series[is_far]) & is_valued & ~is_far]
                own = self.rows[is_far]
                is_amid = len(others) and others.min() < own.min() and own.max() < others.max()
                if gaps[place] > 300 * DAY or is_amid:
                    is_stray |= is_far
        if not is_stray.any():
            return self
        first = int(is_stray.argmax())
        warn(
            "{source}: left out {count:#row} far from all others in time, such as {time} in "
            "{first}. Correct the date if it is mistyped.",
            source=table.name,
            count=int(is_stray.sum()),
            time=str(self.stamps[first]),
            first=table.row_name(int(self.rows[first])),
        )
        return self.filter(~is_stray)

    @property
    def is_mostly_duplicates(self) -> bool:
        """Whether most rows share their timestamp with another of their series."""
        repeats = (np.diff(epoch_micros(self.stamps)) == 0) & (np.diff(self.series) == 0)
        return bool(np.mean(np.append(repeats, False) | np.append(False, repeats)) > 0.5)

    def cure_for_duplicates(
        self, table: Table, time: tuple[str, ...], series: tuple[str, ...], target: str
    ) -> str:
        """The options that would tell the rows apart, with the likeliest columns."""
        keys = pl.DataFrame({"stamp": self.stamps, "series": self.series})
        free = [v for v in table.frame if v.name not in time]
        hours = [v.name for v in free if v.dtype.is_integer() and _HOUR_NAME.search(v.name)]
        candidates = [
            values
            for values in free
            if values.name not in (target, *series, *hours)
            and keys.with_columns(by=values.gather(self.rows)).n_unique() > 0.95 * len(keys)
        ]
        finer = "If a column has the time of day, give --time DATE --time HOUR."
        if hours and self.stamps.dtype == pl.Date:
            flags = " ".join(f"--time {quote(name)}" for name in (*time, hours[0]))
            finer = f"If a column has the time of day, give {flags}."
        elif dated := [v.name for v in candidates if v.dtype in (pl.Date, pl.Datetime)]:
            finer = f"If another column has the time, give --time {quote(dated[0])}."
        group = next((quote(v.name) for v in candidates if v.n_unique() <= len(keys) / 4), "COL")
        flags = " ".join(f"--series {name}" for name in (*map(quote, series), group))
        return (
            f"{finer} If the file holds several series, give {flags}. To aggregate the rows of "
            "each time, give --combine, such as --combine sum for sales."
        )
