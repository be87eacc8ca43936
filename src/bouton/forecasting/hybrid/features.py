"""Lag, rolling-window, exogenous and calendar features, as known at each forecast's origin.

A saved model finds its features by name, so the names must not change.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Ints
from bouton.forecasting.data.durations import DAY, HOUR, MONTH
from bouton.forecasting.data.frequency import MONDAY, WEEKDAYS, epoch_micros
from bouton.forecasting.data.time_series import Statistic, TimeSeries, labels_at, numbers_at
from bouton.forecasting.hybrid.lags import Lags
from bouton.forecasting.hybrid.trigonometry import sine_and_cosine
from bouton.forecasting.spec import ForecastSpec, Samples

# With more classes than this, their recent shares are no features.
_MAX_CLASS_SHARES = 6
# With more exogenous variables than this, only their latest values are features.
_MANY_EXOGENOUS = 55


class Feature(NamedTuple):
    name: str
    values: Floats | pl.Series
    is_level: bool = False
    """Whether it is in the target's units, and so can be normalised as the target is."""
    keep_case: bool = False


@dataclass(frozen=True)
class FeatureBuilder:
    """Only the calendar and the variables known in advance are read beyond the origin."""

    data: TimeSeries
    samples: Samples
    spec: ForecastSpec
    lags: Lags

    def build(
        self, exogenous: Sequence[str], known: Sequence[str], cased: Collection[str] = ()
    ) -> Iterator[Feature]:
        """`cased` names the columns whose labels differ by case, as their features then do."""
        data, spec, each = self.data, self.spec, 1 if len(exogenous) > _MANY_EXOGENOUS else None
        by_column = [
            (data.target, () if spec.classes else self._numeric_target()),
            (data.target, () if spec.is_regression else self._categorical_target()),
            *((column, islice(self._lagged(column), each)) for column in exogenous),
            *((column, self._known(column)) for column in known),
        ]
        for column, features in by_column:
            for feature in features:
                yield feature._replace(name=f"{column}, {feature.name}", keep_case=column in cased)
        yield from self._calendar()
        if spec.every_step:
            yield Feature("steps ahead", self.samples.ahead.astype(float))
        if data.series_column is not None:
            labels = data.aliases.cast(pl.String).gather(data.series[self.samples.origins])
            yield Feature("series", labels, keep_case=True)

    def _lag_rows(self, lag: int) -> Ints:
        return self.data.shift(self.samples.origins, -lag)

    def _seasonal_rows(self) -> Iterator[tuple[str, Ints]]:
        for season, period in self.lags.seasons.items():
            yield season, self.samples.seasonal_rows(self.data, period)

    def _rolling(self, values: Floats, how: Statistic, window: int) -> Floats:
        return self.data.rolling(values, how, window)[self.samples.origins]

    @property
    def _windows(self) -> list[int]:
        """The recent lags, and each seasonal period that fits the longest window four times."""
        periods = (p for p in self.lags.seasons.values() if p <= self.lags.longest_window // 4)
        windows = sorted({self.lags.recent, *periods})
        return windows if len(windows) > 1 else [windows[0], 4 * windows[0]]

    def _numeric_target(self) -> Iterator[Feature]:
        values, level = self.data.numbers(self.data.target), partial(Feature, is_level=True)
        for lag in range(self.lags.recent):
            yield level(f"{lag} steps ago", numbers_at(values, self._lag_rows(lag)))
        for season, rows in self._seasonal_rows():
            yield level(f"a {season} before the time", numbers_at(values, rows))
            period = self.lags.seasons[season]
            yield level(f"a {season} ago", numbers_at(values, self._lag_rows(period)))
        for window in self._windows:
            yield level(f"mean of {window} steps", self._rolling(values, "mean", window))
        window = self._windows[1]
        yield level(f"min of {window} steps", self._rolling(values, "min", window))
        yield level(f"max of {window} steps", self._rolling(values, "max", window))

    def _categorical_target(self) -> Iterator[Feature]:
        steps, origins, indices = self.data.steps, self.samples.origins, self.spec.encode(self.data)
        if self.spec.classes:
            labels = pl.Series(indices, nan_to_null=True).cast(pl.Int64).cast(pl.String)
            for lag in range(self.lags.recent):
                yield Feature(f"{lag} steps ago", labels_at(labels, self._lag_rows(lag)))
            for season, rows in self._seasonal_rows():
                yield Feature(f"a {season} before the time", labels_at(labels, rows))
        else:
            yield Feature("above now", indices[origins])
        count, windows = self.spec.class_count, self._windows[:2]
        each = range(count if count <= _MAX_CLASS_SHARES else 0)
        for index in [self.spec.positive_index] if count == 2 else each:
            indicator = np.where(np.isnan(indices), np.nan, indices == index)
            for window in windows:
                share = self._rolling(indicator, "mean", window)
                yield Feature(f"share of class {index} in {window} steps", share)
            # Capped, so that it does not depend on where the data begins.
            last = self._rolling(np.where(indicator == 1, steps, np.nan), "max", windows[1])
            since = np.nan_to_num(steps[origins] - last, nan=windows[1])
            yield Feature(f"steps since class {index}", since)

    def _lagged(self, column: str) -> Iterator[Feature]:
        if (labels := self.data.frame[column]).dtype == pl.String:
            yield Feature("now", labels.gather(self.samples.origins))
            yield Feature("1 step ago", labels_at(labels, self._lag_rows(1)))
            return
        values = self.data.numbers(column)
        yield Feature("now", now := values[self.samples.origins])
        yield Feature("change in 1 step", now - numbers_at(values, self._lag_rows(1)))
        for window in self._windows[:2]:
            mean = self._rolling(values, "mean", window)
            yield Feature(f"less its mean of {window} steps", now - mean)

    def _known(self, column: str) -> Iterator[Feature]:
        ends = self.data.shift(*self.samples)
        if (labels := self.data.frame[column]).dtype == pl.String:
            yield Feature("at the time", labels_at(labels, ends))
            for season, rows in self._seasonal_rows():
                yield Feature(f"a {season} before the time", labels_at(labels, rows))
            return
        values = self.data.numbers(column)
        yield Feature("at the time", future := numbers_at(values, ends))
        yield Feature("change until the time", future - values[self.samples.origins])
        for season, rows in self._seasonal_rows():
            yield Feature(f"change in a {season}", future - numbers_at(values, rows))

    def _calendar(self) -> Iterator[Feature]:
        times = self.data.frequency.to_times(self.samples.steps(self.data))
        micros = epoch_micros(times, wall_clock=True) - MONDAY
        for season, length in {"hour": HOUR, "day": DAY, "year": 12 * MONTH}.items():
            if season in self.lags.seasons:
                yield Feature(f"time of {season}", phase := micros % length / length)
                sine, cosine = sine_and_cosine(2 * np.pi * phase)
                yield Feature(f"time of {season}, sine", sine)
                yield Feature(f"time of {season}, cosine", cosine)
        if "week" in self.lags.seasons:
            yield Feature("weekday", pl.Series(WEEKDAYS).gather(micros // DAY % 7))


def as_frame(features: Iterable[Feature]) -> pl.DataFrame:
    return pl.DataFrame({f.name: pl.Series(f.values, nan_to_null=True) for f in features})
