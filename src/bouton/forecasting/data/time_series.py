"""One or more time series in long format, with shifts and rolling windows that respect gaps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from hashlib import sha256
from io import BytesIO
from typing import Any, Literal, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Bools, Floats, Ints
from bouton.core.checks import require_memory
from bouton.core.errors import InputError, suggestion
from bouton.forecasting.data.frequency import Anchors, Frequency

Statistic = Literal["mean", "min", "max", "sum"]

ABSENT = -1
"""The row of a step that has none."""

# Longer than any lag, so that a shift never reaches another series.
_SERIES_STRIDE = 2**44
# From so many rows on, Polars gains by taking each series by itself.
_LONG_SERIES = 30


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
    keys: pl.DataFrame = field(default_factory=pl.DataFrame)
    """Each series' values of the columns that tell the series apart. A lone series has none."""
    anchors: Anchors | None = None
    """When each series' steps end, if they differ in that."""

    @cached_property
    def _positions(self) -> Ints:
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
        return pl.Series([hashed(label) for label in self.labels])

    @property
    def length(self) -> int:
        """How many observations the longest series has."""
        return int(np.bincount(self.series[self.observed], minlength=1).max())

    def find_series(self, name: object) -> int:
        """By its label, or its value of each series column. None gives the first."""
        if name is None:
            return int(self.series[self.observed[0]])
        label = " / ".join(map(str, name)) if isinstance(name, list | tuple) else str(name)
        codes = {str(self.labels[int(code)]): int(code) for code in self.series[self.latest]}
        if label not in codes:
            raise InputError(f"{self.name} has no series {label!r}. {suggestion(label, codes)}")
        return codes[label]

    def by_name(self, values: Sequence[Any]) -> dict[str, Any]:
        """A value of each series, under the name that a file may hold, for those that have rows."""
        names = self.aliases.to_list()
        return {str(names[series]): values[series] for series in self.series[self.latest]}

    def look_up(self, by_name: Mapping[str, Any], default: Any) -> np.ndarray:
        """Each series' value in what `by_name` gave in training, or the default if it is new."""
        return np.array([by_name.get(str(name), default) for name in self.aliases])

    def first_origins(self, origins: Ints) -> Ints:
        """For each series, the last row that all its forecasts may see."""
        firsts = np.full(len(self.labels), len(self.steps))
        np.minimum.at(firsts, self.series[origins], origins)
        return firsts

    def times(self, steps: Ints, series: Ints) -> pl.Series:
        """The steps' names, as each of these series has them."""
        return self.frequency.names(steps, self.anchors and self.anchors.take(series))

    def is_past(self, steps: Ints, series: Ints) -> Bools:
        """Which of these series' steps end no later than the last observation of any."""
        last_steps, owners = self.steps[self.latest], self.series[self.latest]
        now = self.frequency.ends(last_steps, self.anchors and self.anchors.take(owners)).max()
        ends = self.frequency.ends(steps, self.anchors and self.anchors.take(series))
        return np.asarray(ends <= now)

    def format_step(self, step: int, series: int) -> str:
        anchors = self.anchors and self.anchors.take(np.array([series]))
        return self.frequency.format_step(step, anchors)

    def filter(self, keep: Bools) -> Self:
        frame = self.frame.filter(keep)
        return replace(self, frame=frame, steps=self.steps[keep], series=self.series[keep])

    def is_at(self, series: Ints, steps: Ints) -> Bools:
        """Which rows are these steps of these series."""
        return np.isin(self._positions, series * _SERIES_STRIDE + steps)

    def spanning(self, firsts: Ints, lasts: Ints) -> Self:
        """With an empty row wherever a series has none from its first step to its last."""
        sizes = np.maximum(lasts - firsts + 1, 0)
        cure = "Give a longer --step, or fewer series."
        require_memory(int(sizes.sum()) * 8 * (self.frame.width + 8), f"Filling {self.name}", cure)
        series = np.arange(len(sizes)).repeat(sizes)
        steps = np.arange(len(series)) + (firsts - np.cumsum(sizes) + sizes)[series]
        is_outside = (self.steps < firsts[self.series]) | (self.steps > lasts[self.series])
        series = np.append(series, self.series[is_outside])
        steps = np.append(steps, self.steps[is_outside])
        order = np.argsort(positions := series * _SERIES_STRIDE + steps, kind="stable")
        rows = np.full(len(order), ABSENT)
        rows[np.searchsorted(positions[order], self._positions)] = np.arange(len(self.steps))
        frame = pl.DataFrame(labels_at(values, rows) for values in self.frame)
        return replace(self, frame=frame, steps=steps[order], series=series[order])

    def with_target(self, values: Floats) -> Self:
        target = pl.Series(self.target, values, nan_to_null=True)
        return replace(self, frame=self.frame.with_columns(target))

    def tail(self, steps: int) -> Self:
        """Each series from so many steps before its last observation."""
        starts = np.zeros(len(self.labels), np.int64)
        starts[self.series[self.latest]] = self.steps[self.latest] - steps
        return self.filter(self.steps >= starts[self.series])

    def shift(self, rows: Ints, by: Ints | int) -> Ints:
        """The rows so many steps after these, or ABSENT."""
        keys, found = self._positions, (rows + by).clip(0, len(self.steps) - 1)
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
        return np.asarray(statistic(pl.Series(self._positions), f"{window}i").to_numpy())

    def rolling_quantile(self, values: Floats, share: float, window: int) -> Floats:
        """As `rolling`. It is one of the values, and of two the one nearer to the median."""
        nearer: Literal["lower", "higher"] = "lower" if share > 0.5 else "higher"
        has_gaps = ((np.diff(self.steps) != 1) & (np.diff(self.series) == 0)).any()
        is_long = len(values) >= _LONG_SERIES * len(self.labels)
        if is_long and not (has_gaps or np.isnan(values).any()):  # Up to five times as fast.
            by_rows = pl.col("value").rolling_quantile(share, nearer, window, min_samples=1)
            frame = pl.DataFrame({"value": values, "series": self.series})
            return frame.select(by_rows.over("series")).to_series().to_numpy()
        quantiles = pl.Series(values, nan_to_null=True).rolling_quantile_by(
            pl.Series(self._positions), f"{window}i", quantile=share, interpolation=nearer
        )
        return quantiles.to_numpy()

    def numbers(self, column: str) -> Floats:
        return self.frame[column].cast(pl.Float64).to_numpy()

    def to_state(self) -> dict[str, Any]:
        """As plain data. Frames become Arrow IPC bytes, which any version of Polars reads."""
        return {part.name: getattr(self, part.name) for part in fields(self)} | {
            "frequency": self.frequency.to_json(),
            "frame": self.frame.write_ipc(None).getvalue(),
            "labels": self.labels.to_frame().write_ipc(None).getvalue(),
            "keys": self.keys.write_ipc(None).getvalue(),
            "anchors": self.anchors and tuple(self.anchors),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        parts: dict[str, Any] = {
            name: pl.read_ipc(BytesIO(state[name])) for name in ("frame", "labels", "keys")
        }
        parts["labels"] = parts["labels"].to_series()
        parts["frequency"] = Frequency.from_json(state["frequency"])
        parts["anchors"] = state["anchors"] and Anchors(*state["anchors"])
        return cls(**{**state, **parts})


def hashed(label: object) -> str:
    """A name by which a saved file knows a label again, without holding it."""
    return sha256(str(label).encode()).hexdigest()[:12]


def numbers_at(values: Floats, rows: Ints) -> Floats:
    return np.where(rows == ABSENT, np.nan, values[rows])


def labels_at(values: pl.Series, rows: Ints) -> pl.Series:
    return values.gather(pl.Series(rows).replace(ABSENT, None))
