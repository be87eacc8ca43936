"""From a table to a `Log`: learned once from the first log, and applied to each later one."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Ints
from bouton.core.errors import InputError, counted, listed
from bouton.core.notices import emit, notify
from bouton.files.options import ReadOptions
from bouton.files.schema import ColumnSchema
from bouton.files.table import Table, read, require_clear_target
from bouton.forecasting.clock import Clock
from bouton.forecasting.durations import DAY, HOUR, Duration
from bouton.forecasting.log import Log
from bouton.forecasting.options import LogOptions
from bouton.forecasting.order import Order, cure_for_repeats
from bouton.forecasting.rhythm import find_clock
from bouton.forecasting.stamps import time_columns, with_time_index
from bouton.preprocessing.dataset import find_column


@dataclass(frozen=True)
class Layout:
    target: str
    time: tuple[str, ...]
    series: str | None
    known: tuple[str, ...]
    others: tuple[str, ...]
    """The columns to look back at, the known ones among them."""
    combine: str
    takes_repeats: bool
    """Whether most stamps may repeat, as the user has said how to make steps of them."""
    clock: Clock
    readings: Mapping[str, ColumnSchema]
    marks: ReadOptions

    def read(self, data: Any, options: ReadOptions) -> Log:
        """A later log, read as the first one was."""
        table = read(with_time_index(data), options.including(self.marks), self.readings)
        emit(*table.notices)
        if absent := [name for name in self.readings if name not in table.frame.columns]:
            raise InputError(f"{table.name} lacks {listed(absent)}, which the forecaster needs.")
        order = Order.of(table, self.time, self.series, self.clock.zone)
        if not self.takes_repeats and order.mostly_repeats:
            raise InputError(
                f"{_repeating(table, self.time)}, unlike those that the forecaster learned from. "
                "Give one row for each time, or train with --series or --combine."
            )
        return self._log(table, order)

    def using(self, others: tuple[str, ...]) -> Self:
        """A later log then needs none of the other columns."""
        unused = set(self.others) - set(others)
        readings = {name: r for name, r in self.readings.items() if name not in unused}
        known = tuple(name for name in self.known if name in others)
        return replace(self, known=known, others=others, readings=readings)

    def _log(self, table: Table, order: Order) -> Log:
        frame = pl.DataFrame(
            _finite(table.frame[name]).gather(order.rows) for name in (self.target, *self.others)
        )
        steps = self.clock.steps(order.stamps)
        is_first = np.append(True, (np.diff(steps) != 0) | (np.diff(order.series) != 0))
        if not is_first.all():
            frame = self._combined(frame, np.cumsum(is_first))
            kept = "last" if self.combine == "last" else f"{self.combine} of {self.target!r}"
            crowded = counted(int(np.sum(is_first[:-1] & ~is_first[1:])), "step")
            notify(
                f"{table.name}: where a step has several readings ({crowded}), the {kept} counts. "
                "--combine chooses that."
            )
        if self.combine != "last":
            frame = self._without_partial_ends(frame, is_first, order.series[is_first], table.name)
        series = order.series[is_first]
        log = Log(table.name, self.clock, frame, self.target, steps[is_first], series, order.labels)
        if not len(log.observed):
            raise InputError(f"No row of {table.name} has a time and a value of {self.target!r}.")
        _report_gaps(log)
        return log

    def _combined(self, frame: pl.DataFrame, step_numbers: Ints) -> pl.DataFrame:
        readings = [pl.nth(place).drop_nulls() for place in range(frame.width)]
        target = pl.when(readings[0].len() > 0).then(getattr(readings[0], self.combine)())
        by = pl.Series("".join(frame.columns) + "step", step_numbers)
        steps = frame.group_by(by, maintain_order=True)
        return steps.agg(target, *(own.last() for own in readings[1:])).drop(by.name)

    def _without_partial_ends(
        self, frame: pl.DataFrame, is_first: Any, series: Ints, source: str
    ) -> pl.DataFrame:
        """A log that stops at noon has not had a quiet last day, nor a cold one."""
        sizes = np.diff(np.flatnonzero(is_first), append=len(is_first))
        is_end = (np.diff(series, append=-1) != 0) | (np.diff(series, prepend=-1) != 0)
        if is_end.all() or not (partial := is_end & (sizes < sizes[~is_end].min())).any():
            return frame
        steps = counted(int(partial.sum()), "step")
        lack = f"too few readings for a {self.combine}"
        notify(f"{source}: left out {steps} at the start or end, with {lack}.")
        return frame.with_columns(frame[self.target].clone().scatter(np.flatnonzero(partial), None))

    def to_json(self) -> dict[str, Any]:
        readings = {name: reading.to_json() for name, reading in self.readings.items()}
        parts = {"clock": asdict(self.clock), "readings": readings, "marks": self.marks.to_json()}
        return vars(self) | parts

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        parts: dict[str, Any] = {name: tuple(saved[name]) for name in ("time", "known", "others")}
        parts["readings"] = {n: ColumnSchema.from_json(r) for n, r in saved["readings"].items()}
        parts |= {"clock": Clock.from_json(saved["clock"])}
        return cls(**{**saved, **parts, "marks": ReadOptions.from_json(saved["marks"])})


def read_first_log(
    data: Any, target: str, options: LogOptions, reading: ReadOptions
) -> tuple[Layout, Log]:
    table = read(with_time_index(data), reading)
    emit(*table.notices)
    require_clear_target(table, target := find_column(table, target, "--target"))
    series = None if options.series is None else find_column(table, options.series, "--series")
    known = tuple(dict.fromkeys(find_column(table, name, "--known") for name in options.known))
    ignored = [find_column(table, name, "--ignore") for name in options.ignore]
    time = time_columns(table, options.time, [target, *known, *ignored], series)
    parts = [target, *time, *known, *set(ignored), *[series] * (series is not None)]
    if twice := [name for name in parts if parts.count(name) > 1]:
        raise InputError(
            f"{twice[0]!r} can be only one of --target, --time, --series, --known and --ignore."
        )
    for name in target, *known:
        if not _is_usable(table.frame[name]):
            raise InputError(f"{name!r} holds {table.frame[name].dtype}, not numbers or labels.")
    if options.combine != "last" and not table.frame[target].dtype.is_numeric():
        raise InputError(f"--combine {options.combine} needs numbers, and {target!r} has labels.")

    order = Order.of(table, time, series, options.zone, is_first_log=True)
    step = None if options.step is None else Duration.parse("--step", options.step)
    takes_repeats = step is not None or options.combine != "last"
    if not takes_repeats and order.mostly_repeats:
        cure = cure_for_repeats(table, time, series, order, target)
        raise InputError(f"{_repeating(table, time)}. {cure}")
    clock = find_clock(order.stamps, order.series, step, table.name)
    notify(f"{table.name}: the time is in {listed(time)}, in {clock}.")
    if clock.zone == "UTC" and options.zone is None:
        notify(f"{table.name}: times and days are those of UTC. --zone gives local ones.")
    others = [v.name for v in table.frame if v.name not in parts and _is_usable(v)]
    needed = [target, *time, *known, *others, *([] if series is None else [series])]
    layout = Layout(
        target,
        time,
        series,
        known,
        (*known, *others),
        options.combine,
        takes_repeats,
        clock,
        {name: table.schema[name] for name in needed},
        ReadOptions.from_json(reading.to_json()),
    )
    return layout, layout._log(table, order)


def _repeating(table: Table, time: tuple[str, ...]) -> str:
    return f"{table.name}: most rows share their time in {listed(time)} with another"


def _is_usable(values: pl.Series) -> bool:
    return values.dtype.is_numeric() or values.dtype in (pl.String, pl.Boolean)


def _finite(values: pl.Series) -> pl.Series:
    if not values.dtype.is_float() or math.isfinite(values.sum()):
        return values
    return values.set(~values.is_finite().fill_null(True), None)


def _is_clock_change(times: pl.Series) -> bool:
    """Whether any is early on a Sunday in spring, north or south."""
    if times.is_empty() or times.dtype == pl.Date:
        return False
    is_night = (times.dt.weekday() == 7) & times.dt.hour().is_between(1, 3)
    return (is_night & times.dt.month().is_in([3, 9, 10])).any()


def _report_gaps(log: Log) -> None:
    steps, series = log.steps[log.observed], log.series[log.observed]
    missed = np.where(np.diff(series) == 0, np.diff(steps) - 1, 0)
    if missed.any():
        longest = int(missed.argmax())
        notify(
            f"{log.name}: {log.target!r} is missing for {counted(int(missed.sum()), 'step')} in "
            f"{counted(int(np.sum(missed > 0)), 'gap')}, the longest of {missed[longest]:,} after "
            f"{log.clock.time_text(steps[longest])}. They stay empty, and shift no lag."
        )
    clock = log.clock
    is_lost_hour = (missed > 0) & (missed * clock.step.length == HOUR)
    if not clock.zone and _is_clock_change(clock.times(steps[:-1][is_lost_hour] + 1)):
        notify(f"{log.name} lacks an hour where clocks go forward. If they did, give --zone.")
    if clock.zone and clock.zone != "UTC" and clock.step.length < DAY:
        offsets = clock.times(steps).dt.dst_offset()
        if offsets.n_unique() > 1:
            kept = "follow the local clock" if clock.on_the_wall else "keep their length"
            notify(f"{log.name}: the clocks of {clock.zone} change in this log. Steps {kept}.")
