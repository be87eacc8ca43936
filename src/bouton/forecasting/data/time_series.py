"""One or more time series in long format, with shifts and rolling windows that respect gaps."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from hashlib import sha256
from io import BytesIO
from typing import Any, Literal, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Bools, Floats, Ints
from bouton.forecasting.data.frequency import Frequency

Statistic = Literal["mean", "min", "max", "sum"]

ABSENT = -1
"""The row of a step that has none."""

# Longer than any lag, so that a shift never reaches another series.
_SERIES_STRIDE = 2**44


@dataclass(frozen=True)
class TimeSeries:
    """A row for each step, sorted by series and time. Gaps have no rows, so they cost nothing."""

    name: str
    frequency: Frequency
    frame: pl.DataFrame
    """The target and the exogenous variables."""
    target: str
    steps: Ints
    series: Ints
    """Indices of `labels`."""
    labels: pl.Series
    """The name of each series. A lone series has a null."""
    is_private: bool = False
    """Whether those names are e-mail addresses or phone numbers."""

    @cached_property
    def _keys(self) -> Ints:
        return self.series * _SERIES_STRIDE + self.steps

    @cached_property
    def observed(self) -> Ints:
        """The rows that have a value of the target."""
        return np.flatnonzero(self.frame[self.target].is_not_null().to_numpy())

    @cached_property
    def latest(self) -> Ints:
        """Each series' last observed row."""
        return self.observed[np.flatnonzero(np.diff(self.series[self.observed], append=-1))]

    @property
    def series_column(self) -> str | None:
        return None if self.labels.has_nulls() else self.labels.name

    @cached_property
    def aliases(self) -> pl.Series:
        """The labels as files and reports may hold them: hashed, if they are private."""
        if not self.is_private:
            return self.labels
        return pl.Series([sha256(str(label).encode()).hexdigest()[:12] for label in self.labels])

    @property
    def length(self) -> int:
        """How many observations the longest series has."""
        return int(np.bincount(self.series[self.observed], minlength=1).max())

    def filter(self, keep: Bools) -> Self:
        frame = self.frame.filter(keep)
        return replace(self, frame=frame, steps=self.steps[keep], series=self.series[keep])

    def tail(self, steps: int) -> Self:
        """Each series from so many steps before its last observation."""
        starts = np.zeros(len(self.labels), np.int64)
        starts[self.series[self.latest]] = self.steps[self.latest] - steps
        return self.filter(self.steps >= starts[self.series])

    def shift(self, rows: Ints, by: Ints | int) -> Ints:
        """The rows so many steps after these, or ABSENT."""
        keys, found = self._keys, (rows + by).clip(0, len(self._keys) - 1)
        wanted = keys[rows] + by
        # A search is needed only where a gap or the end of a series lies between.
        missed = keys[found] != wanted
        places = np.searchsorted(keys, sought := wanted[missed])
        found[missed] = np.where(keys.take(places, mode="clip") == sought, places, ABSENT)
        return np.asarray(found)

    def rolling(self, values: Floats, how: Statistic, window: int) -> Floats:
        """For each row, a statistic of the window of steps that ends with it. NaN is skipped."""
        if window == 1 and how != "sum":
            return values
        statistic = getattr(pl.Series(values, nan_to_null=True), f"rolling_{how}_by")
        return np.asarray(statistic(pl.Series(self._keys), f"{window}i").to_numpy())

    def numbers(self, column: str) -> Floats:
        return self.frame[column].cast(pl.Float64).to_numpy()

    def to_state(self) -> dict[str, Any]:
        """As plain data. Frames become Arrow IPC bytes, which any version of Polars reads."""
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "frequency": self.frequency.to_json(),
            "frame": self.frame.write_ipc(None).getvalue(),
            "labels": self.labels.to_frame().write_ipc(None).getvalue(),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        frame, labels = (pl.read_ipc(BytesIO(state[name])) for name in ("frame", "labels"))
        parts = {"frequency": Frequency.from_json(state["frequency"]), "frame": frame}
        return cls(**{**state, **parts, "labels": labels.to_series()})


def numbers_at(values: Floats, rows: Ints) -> Floats:
    return np.where(rows == ABSENT, np.nan, values[rows])


def labels_at(values: pl.Series, rows: Ints) -> pl.Series:
    return values.gather(pl.Series(rows).replace(ABSENT, None))
