"""Which column has which role: inferred from the training table, and applied to later ones."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import polars as pl

from bouton.core.errors import InputError, listed
from bouton.core.json_record import JsonRecord
from bouton.core.notices import emit, notify
from bouton.files.options import ReadOptions
from bouton.files.schema import ColumnSchema
from bouton.files.table import Table, read
from bouton.files.targets import require_clear_target
from bouton.forecasting.data.durations import Duration
from bouton.forecasting.data.frequency import Frequency
from bouton.forecasting.data.infer_frequency import infer_frequency
from bouton.forecasting.data.resampling import resample
from bouton.forecasting.data.time_index import TimeIndex
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.data.timestamps import find_time_columns, with_time_index
from bouton.forecasting.options import TimeSeriesOptions
from bouton.preprocessing.contacts import holds_contacts
from bouton.preprocessing.labelled_table import find_column
from bouton.preprocessing.screening import CONTACTS


@dataclass(frozen=True)
class TimeSeriesLayout(JsonRecord):
    target: str
    time: tuple[str, ...]
    series: str | None
    known: tuple[str, ...]
    """The exogenous variables whose future values are known."""
    exogenous: Annotated[tuple[str, ...], "others"]
    combine: str
    allows_duplicates: Annotated[bool, "takes_repeats"]
    """Whether most timestamps may repeat, as the user has said how to aggregate them."""
    frequency: Annotated[Frequency, "clock"]
    schema: Annotated[Mapping[str, ColumnSchema], "readings"]
    markers: Annotated[ReadOptions, "marks"]
    has_private_series: bool = False

    def read(self, source: Any, options: ReadOptions) -> TimeSeries:
        """Read a later table as the training table was read."""
        table = read(with_time_index(source), options.including(self.markers), self.schema)
        emit(*table.notices)
        if absent := [name for name in self.schema if name not in table.frame.columns]:
            raise InputError(f"{table.name} lacks {listed(absent)}, which the forecaster needs.")
        index = TimeIndex.of(table, self.time, self.series, self.frequency.zone)
        if not self.allows_duplicates and index.is_mostly_duplicates:
            raise InputError(
                f"{_duplicates(table, self.time)}, unlike those that the forecaster learned from. "
                "Give one row for each time, or train with --series or --combine."
            )
        return self._resample(table, index)

    def _resample(self, table: Table, index: TimeIndex) -> TimeSeries:
        frame = table.frame[[self.target, *self.exogenous]]
        data = resample(frame, index, self.frequency, self.combine, table.name)
        return replace(data, is_private=self.has_private_series)

    def keeping(self, exogenous: tuple[str, ...]) -> Self:
        """With only these exogenous variables, so that later tables may lack the rest."""
        unused = set(self.exogenous) - set(exogenous)
        schema = {name: r for name, r in self.schema.items() if name not in unused}
        known = tuple(name for name in self.known if name in exogenous)
        return replace(self, known=known, exogenous=exogenous, schema=schema)


def read_time_series(
    source: Any, target: str, options: TimeSeriesOptions, reading: ReadOptions
) -> tuple[TimeSeriesLayout, TimeSeries]:
    """Read a training table, and infer its layout."""
    table = read(with_time_index(source), reading, key=options.series)
    emit(*table.notices)
    require_clear_target(table, target := find_column(table, target, "--target"))
    series = None if options.series is None else find_column(table, options.series, "--series")
    known = tuple(dict.fromkeys(find_column(table, name, "--known") for name in options.known))
    ignored = {find_column(table, name, "--ignore") for name in options.ignore}
    time = find_time_columns(table, options.time, [target, *known, *ignored], series)
    keys = time if series is None else (*time, series)
    assigned = [target, *keys, *known, *ignored]
    if twice := [name for name in assigned if assigned.count(name) > 1]:
        raise InputError(
            f"{twice[0]!r} can be only one of --target, --time, --series, --known and --ignore."
        )
    for name in target, *known:
        if not _is_usable(table.frame[name]):
            raise InputError(f"{name!r} holds {table.frame[name].dtype}, not numbers or labels.")
    if options.combine != "last" and not table.frame[target].dtype.is_numeric():
        raise InputError(f"--combine {options.combine} needs numbers, and {target!r} has labels.")

    index = TimeIndex.of(table, time, series, options.zone, infer_zone=True)
    step = None if options.step is None else Duration.parse("--step", options.step)
    allows_duplicates = step is not None or options.combine != "last"
    if not allows_duplicates and index.is_mostly_duplicates:
        cure = index.cure_for_duplicates(table, time, series, target)
        raise InputError(f"{_duplicates(table, time)}. {cure}")
    frequency = infer_frequency(index.stamps, index.series, step, table.name)
    template = "{source}: the time is in {time:list}, in {frequency}."
    notify(template, source=table.name, time=time, frequency=frequency)
    if frequency.zone == "UTC" and options.zone is None:
        template = "{source}: times and days are those of UTC. --zone gives local ones."
        notify(template, source=table.name)

    others = [v.name for v in table.frame if v.name not in assigned and _is_usable(v)]
    if contacts := [name for name in others if holds_contacts(table.frame[name], table.raw[name])]:
        notify("Left out as {reason}: {names:list}.", reason=CONTACTS, names=contacts)
    exogenous = (*known, *(name for name in others if name not in contacts))
    layout = TimeSeriesLayout(
        target,
        time,
        series,
        known,
        exogenous,
        options.combine,
        allows_duplicates,
        frequency,
        {name: table.schema[name] for name in (target, *keys, *exogenous)},
        ReadOptions.from_json(reading.to_json()),
        series is not None and holds_contacts(table.frame[series], table.raw[series]),
    )
    return layout, layout._resample(table, index)


def _duplicates(table: Table, time: tuple[str, ...]) -> str:
    return f"{table.name}: most rows share their time in {listed(time)} with another"


def _is_usable(values: pl.Series) -> bool:
    return values.dtype.is_numeric() or values.dtype in (pl.String, pl.Boolean)
