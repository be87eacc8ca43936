"""A log with one row for each step that has a reading, and ways to look back from a row."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bouton.core.arrays import Floats, Ints
from bouton.forecasting.clock import Clock

ABSENT = -1

# Further than any lag, so that looking back never reaches another series.
_SERIES_APART = 2**44


@dataclass(frozen=True)
class Log:
    """Rows are sorted by series, then step. Gaps have no rows, so a long one costs nothing."""

    name: str
    clock: Clock
    frame: pl.DataFrame
    target: str
    steps: Ints
    series: Ints
    """Indices of `labels`."""
    labels: pl.Series
    """The name of each series. A log of one series has one null."""

    @cached_property
    def _keys(self) -> Ints:
        return self.series * _SERIES_APART + self.steps

    @cached_property
    def observed(self) -> Ints:
        """The rows that have a value of the target."""
        return np.flatnonzero(self.frame[self.target].is_not_null().to_numpy())

    @cached_property
    def latest(self) -> Ints:
        """Each series' last observed row."""
        return self.observed[np.flatnonzero(np.diff(self.series[self.observed], append=-1))]

    @property
    def length(self) -> int:
        """How many observed steps the longest series has."""
        return int(np.bincount(self.series[self.observed], minlength=1).max())

    def until(self, step: int) -> Self:
        return self._only(self.steps <= step)

    def tail(self, steps: int) -> Self:
        """Each series from so many steps before its last observed one."""
        firsts = np.zeros(len(self.labels), np.int64)
        firsts[self.series[self.latest]] = self.steps[self.latest] - steps
        return self._only(self.steps >= firsts[self.series])

    def _only(self, kept: NDArray[np.bool]) -> Self:
        frame = self.frame.filter(kept)
        return replace(self, frame=frame, steps=self.steps[kept], series=self.series[kept])

    def shifted(self, rows: Ints, by: Ints | int) -> Ints:
        """The rows so many steps after these, or ABSENT."""
        keys, found = self._keys, (rows + by).clip(0, len(self._keys) - 1)
        wanted = keys[rows] + by
        # Only where a gap or an end lies between is there any need to search.
        astray = keys[found] != wanted
        places = np.searchsorted(keys, sought := wanted[astray])
        found[astray] = np.where(keys.take(places, mode="clip") == sought, places, ABSENT)
        return np.asarray(found)

    def rolling(
        self, values: Floats, how: Literal["mean", "min", "max", "sum"], window: int
    ) -> Floats:
        """For each row, a summary of the steps up to it. NaN is passed over."""
        if window == 1 and how != "sum":
            return values
        summarize = getattr(pl.Series(values, nan_to_null=True), f"rolling_{how}_by")
        return np.asarray(summarize(pl.Series(self._keys), f"{window}i").to_numpy())

    def numbers(self, column: str) -> Floats:
        return self.frame[column].cast(pl.Float64).to_numpy()


def numbers_at(values: Floats, rows: Ints) -> Floats:
    return np.where(rows == ABSENT, np.nan, values[rows])


def labels_at(values: pl.Series, rows: Ints) -> pl.Series:
    return values.gather(pl.Series(rows).replace(ABSENT, None))
