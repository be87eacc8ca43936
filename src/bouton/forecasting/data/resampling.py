"""Resample a table's rows to one for each time step."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from bouton.core.arrays import Bools, Ints
from bouton.core.errors import InputError
from bouton.core.json_record import JsonRecord
from bouton.core.notices import notify, warn
from bouton.forecasting.data import partial_steps, transactions
from bouton.forecasting.data.durations import DAY, Duration
from bouton.forecasting.data.frequency import Anchors, Frequency
from bouton.forecasting.data.gaps import long_gaps, report_gaps, warn_of_gaps
from bouton.forecasting.data.infer_frequency import (
    frequency_of_readings,
    native_frequency,
    own_anchors,
)
from bouton.forecasting.data.known_values import gathered
from bouton.forecasting.data.public_holidays import is_closed_on_holidays
from bouton.forecasting.data.time_index import TimeIndex
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.options import TimeSeriesOptions


@dataclass(frozen=True)
class ResamplingRule(JsonRecord):
    """What the training table showed of its rows. A few later rows could not show it again."""

    native: Frequency | None = None
    """That of the rows, if it is finer than the steps."""
    is_transactions: bool = False
    fills_zeros: bool = False
    own_anchors: bool = False
    """Whether each series' steps end when its own observations come."""
    keeps_long_gaps: bool = False
    known: Mapping[str, str | None] = field(default_factory=dict)
    """The known columns that stand for their whole step, with the usual label of each."""

    @classmethod
    def infer(
        cls, index: TimeIndex, values: pl.Series, options: TimeSeriesOptions, source: str
    ) -> tuple[Self, Frequency]:
        """With the frequency. `values` are the target's."""
        step = None if options.step is None else Duration.parse("--step", options.step)
        stamps, series, how = index.stamps, index.series, options.combine
        native = native_frequency(stamps, series, source)
        omits_zeros = not options.gaps and transactions.omits_zeros(index, native, values)
        may_close = not options.gaps and native.spacing <= DAY and values.dtype.is_numeric()
        closes = may_close and options.holidays and is_closed_on_holidays(stamps, options.holidays)
        is_list = how == "count" or options.asks_for_zeros
        is_list |= how == "sum" and bool(omits_zeros or closes)
        if not is_list and (step or how == "sum"):
            is_list = transactions.are_transactions(index, native)
        if is_list and step and not how and not options.gaps and values.dtype.is_numeric():
            raise InputError(
                f"{source} looks like a list of transactions, as its times are irregular or "
                f"repeat. Say what a step of {step} should hold: --combine sum for the total of "
                f"{values.name!r}, count for the number of rows, or mean, max, min or last."
            )
        if omits_zeros and not how:
            warn(
                "{source}: {target!r} is never 0, and many steps have no row. If those mean 0, "
                "give --gaps zero, or the forecast will be too high; if not, --gaps missing.",
                source=source,
                target=values.name,
            )
        elif closes and not how:
            warn(
                "{source} has no rows on holidays, so they are forecast as if open. If {target!r} "
                "is 0 then, give --gaps zero; if not, --gaps missing.",
                source=source,
                target=values.name,
            )
        if is_list:
            frequency, finer = transactions.frequency_of_transactions(stamps, step, source)
            fills_zeros = options.asks_for_zeros if options.gaps else how in ("sum", "count")
            return cls(finer, True, fills_zeros, keeps_long_gaps=options.gaps == "short"), frequency
        if step is None:
            return cls(own_anchors=True), native
        frequency = frequency_of_readings(stamps, series, native, step, source)
        is_finer = frequency.spacing > 1.5 * native.spacing
        return cls(native if is_finer else None, own_anchors=True), frequency

    def resample(
        self, frame: pl.DataFrame, index: TimeIndex, frequency: Frequency, how: str, source: str
    ) -> TimeSeries:
        """The first column is the target, aggregated `how`. Lagged ones keep their last value."""
        frame = pl.DataFrame(_finite(values).gather(index.rows) for values in frame)
        target, anchors = frame.columns[0], None if self.native else self._anchors(frequency, index)
        steps = frequency.to_steps(index.stamps, anchors and anchors.take(index.series))
        has_value, starts = frame[target].is_not_null().to_numpy(), _starts(index.series, steps)
        sizes = np.diff(starts, append=len(steps))
        for name in self.known.keys() & frame.columns:
            ticks = self.native.to_steps(index.stamps) if self.native else steps
            known = gathered(frame[name], self.known[name], index.series, steps, ticks)
            frame = frame.with_columns(known)
        if crowded := int(np.sum(sizes > 1)):
            frame = _aggregate(frame, sizes, "sum" if how == "count" else how)
        if crowded and not self.fills_zeros:
            notify(
                "{source}: where a step has several observations ({count:#step}), the {how} of "
                "{target!r} counts. --combine chooses that.",
                source=source,
                count=crowded,
                how=how,
                target=target,
            )
        parts = steps[starts], index.series[starts], index.labels
        data = TimeSeries(source, frequency, frame, target, *parts, False, index.keys, anchors)
        firsts, lasts = long_gaps(_require_values(data), self.fills_zeros)
        if self.fills_zeros:
            data = _filled(data, how)
        if self.is_transactions and (
            empty := int(np.sum(~has_value & (steps <= steps[has_value].max())))
        ):
            template = "{source}: {count:#row} without {target!r} added nothing to the {how}."
            notify(template, source=source, count=empty, target=target, how=how)
        if self.keeps_long_gaps:
            data = data.filter(
                firsts.searchsorted(data.steps, "right") == lasts.searchsorted(data.steps)
            )
        else:
            warn_of_gaps(data, firsts, lasts, self.fills_zeros)
        if how != "last":
            if self.native or self.is_transactions:
                index, steps = index.filter(has_value), steps[has_value]
            data = _require_values(_without(data, self._is_partial(data, index, steps, how), how))
        report_gaps(data, not self.fills_zeros and data.frame[target].dtype.is_numeric())
        return data

    def _anchors(self, frequency: Frequency, index: TimeIndex) -> Anchors | None:
        return own_anchors(frequency, index.stamps, index.series) if self.own_anchors else None

    def _is_partial(self, data: TimeSeries, index: TimeIndex, steps: Ints, how: str) -> Bools:
        """For each row of `data`. `steps` are those of the index's rows."""
        stamps, series = index.stamps, index.series
        if self.is_transactions:  # It is the log that starts and ends, and not each series.
            order = stamps.arg_sort().to_numpy()
            stamps, steps, series = stamps.gather(order), steps[order], np.zeros_like(series)
        starts = _starts(series, steps)
        sizes, steps, owners = np.diff(starts, append=len(steps)), steps[starts], series[starts]
        if (native := self.native) is None:
            is_partial = partial_steps.has_fewest_rows(sizes, owners)
        else:
            anchors = self._anchors(native, index)
            ticks = native.to_steps(stamps, anchors and anchors.take(series))
            first, next_first = (
                native.to_steps(data.frequency.starts(own), anchors and anchors.take(owners))
                for own in (steps, steps + 1)
            )
            free = ticks[starts] - first, next_first - 1 - ticks[starts + sizes - 1]
            is_partial = partial_steps.is_cut_off(*free, owners)
            if how == "sum" and not self.is_transactions:
                is_new = np.diff(ticks, prepend=ticks[0]) != 0
                is_new[starts] = True
                counts = np.add.reduceat(is_new, starts, dtype=np.int64)
                is_partial |= partial_steps.lacks_readings(counts, next_first - first)
        if self.is_transactions:
            return np.isin(data.steps, steps[is_partial])
        return data.is_at(owners[is_partial], steps[is_partial])


def _starts(series: Ints, steps: Ints) -> Ints:
    """The first row of each step."""
    return np.flatnonzero(np.append(True, (np.diff(steps) != 0) | (np.diff(series) != 0)))


def _finite(values: pl.Series) -> pl.Series:
    if not values.dtype.is_float() or math.isfinite(values.sum()):
        return values
    return values.set(~values.is_finite().fill_null(True), None)


def _aggregate(frame: pl.DataFrame, sizes: Ints, how: str) -> pl.DataFrame:
    target, *others = (pl.nth(place).drop_nulls() for place in range(frame.width))
    # A name that no column has.
    key = pl.Series("".join(frame.columns) + "step", np.arange(len(sizes)).repeat(sizes))
    aggregated = pl.when(target.len() > 0).then(getattr(target, how)())
    groups = frame.group_by(key, maintain_order=True)
    return groups.agg(aggregated, *(other.last() for other in others)).drop(key.name)


def _require_values(data: TimeSeries) -> TimeSeries:
    if not len(data.observed):
        raise InputError(f"{data.name} has no whole step with a value of {data.target!r}.")
    return data


def _filled(data: TimeSeries, how: str) -> TimeSeries:
    full = transactions.with_zeros(data)
    template = "{source}: each step has the {how} of its rows."
    if count := len(full.steps) - len(data.steps):
        template += " Where there are none ({count:#step}) it has 0, unless --gaps says missing."
    notify(template, source=data.name, how=how, count=count)
    if len(lone := np.flatnonzero(np.bincount(data.series[data.observed]) == 1)):
        template = (
            "{source}: these series have rows in one step alone, and may be typos: {names:list}."
        )
        notify(template, source=data.name, names=data.labels.gather(lone).to_list())
    return full


def _without(data: TimeSeries, is_partial: Bools, how: str) -> TimeSeries:
    if not len(rows := np.flatnonzero(is_partial)):
        return data
    notify(
        "{source}: left out {count:#step} with too few observations for a {how}, the last of them "
        "{time}.",
        source=data.name,
        count=len(np.unique(data.steps[rows])),
        how=how,
        time=data.frequency.format_step(data.steps[rows].max()),
    )
    values = data.frame[data.target].clone().scatter(rows, None)
    return replace(data, frame=data.frame.with_columns(values))
