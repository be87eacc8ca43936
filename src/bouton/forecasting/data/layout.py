"""How a table becomes time series: inferred from the training table, applied to later ones."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Bools
from bouton.core.checks import names_given
from bouton.core.errors import InputError, listed
from bouton.core.json_record import JsonRecord
from bouton.core.notices import emit, notify
from bouton.files.options import ReadOptions
from bouton.files.schema import ColumnSchema
from bouton.files.table import Table, read
from bouton.forecasting.data.date_columns import as_long, date_columns, unpivoted
from bouton.forecasting.data.frequency import Frequency
from bouton.forecasting.data.known_values import usual_label
from bouton.forecasting.data.public_holidays import (
    HOLIDAY,
    holiday_names,
    with_future_rows,
    with_holidays,
)
from bouton.forecasting.data.resampling import ResamplingRule
from bouton.forecasting.data.roles import ColumnRoles, is_usable, unused_name
from bouton.forecasting.data.step_numbers import unit_of
from bouton.forecasting.data.time_index import TimeIndex
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.data.timestamps import with_time_index
from bouton.forecasting.data.transactions import is_constant_within
from bouton.forecasting.options import TimeSeriesOptions
from bouton.preprocessing.contacts import holds_contacts
from bouton.preprocessing.screening import CONTACTS


@dataclass(frozen=True)
class TimeSeriesLayout(JsonRecord):
    target: str
    time: tuple[str, ...]
    series: tuple[str, ...]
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
    rule: ResamplingRule = field(default_factory=ResamplingRule)
    wide: tuple[str, ...] = ()
    """The columns of a wide table, which are a series each. `target` then names their values."""
    holidays: str | None = None
    has_date_columns: bool = False
    """Whether the training table had a column for each date. Later ones may have either form."""

    def to_json(self) -> dict[str, Any]:
        # Files have a lone series column as a name, and none as null.
        series = list(self.series) if self.series[1:] else next(iter(self.series), None)
        return super().to_json() | {"series": series}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        return super().from_json({**saved, "series": names_given(saved["series"])})

    def read(self, source: Any, options: ReadOptions) -> TimeSeries:
        """Read a later table as the training table was read."""
        options = options.including(self.markers)
        # Given a schema, the reader may skip other columns, which here hold the values.
        expected = {} if self.has_date_columns else self.schema
        labels = [name for name in self.series if self.schema[name].kind == "text"]
        options = options if expected else replace(options, as_text=(*options.as_text, *labels))
        table = read(with_time_index(source), options, expected)
        if self.has_date_columns and date_columns(table):
            table = unpivoted(table, self.time[0], self.series, self.target, options)
        emit(*table.notices)
        if absent := [name for name in self.schema if name not in table.frame.columns]:
            raise InputError(f"{table.name} lacks {listed(absent)}, which the forecaster needs.")
        index = TimeIndex.of(
            table, self.time, self.series, self.frequency.zone, self.frequency.unit
        )
        if not self.allows_duplicates and index.is_mostly_duplicates:
            raise InputError(
                f"{_duplicates(table, self.time)}, unlike those that the forecaster learned from. "
                "Give one row for each time, or train with --series or --combine."
            )
        return self._resample(table, index)

    def _resample(self, table: Table, index: TimeIndex) -> TimeSeries:
        targets = _target_values(table, self.wide or (self.target,), self.schema, self.combine)
        index = index.without_strays(table, _has_value(targets), self.rule.fills_zeros)
        others = [table.frame[name] for name in self.exogenous if name in self.schema]
        frame = pl.concat(
            [pl.DataFrame([values.alias(self.target), *others]) for values in targets],
            how="vertical_relaxed",
        )
        if self.wide:
            names = pl.Series(unused_name("series", self.series), self.wide)
            index = index.stacked(names, table.frame.height)
        data = self.rule.resample(frame, index, self.frequency, self.combine, table.name)
        return replace(data, is_private=self.has_private_series)

    def with_calendar(self, data: TimeSeries, horizon: int) -> TimeSeries:
        """With the holidays, if it uses them, up to `horizon` steps after the last observations."""
        if self.holidays is None or HOLIDAY not in self.known:
            return data
        if self.known == (HOLIDAY,):  # Other known columns need their future rows from the user.
            data = with_future_rows(data, horizon)
        return with_holidays(data, self.holidays)

    def keeping(self, exogenous: tuple[str, ...]) -> Self:
        """With only these exogenous variables, so that later tables may lack the rest."""
        unused = set(self.exogenous) - set(exogenous)
        schema = {name: r for name, r in self.schema.items() if name not in unused}
        known = tuple(name for name in self.known if name in exogenous)
        return replace(self, known=known, exogenous=exogenous, schema=schema)


def read_time_series(
    source: Any,
    target: str | Sequence[str] | None,
    options: TimeSeriesOptions,
    reading: ReadOptions,
) -> tuple[TimeSeriesLayout, TimeSeries]:
    """Read a training table, and infer its layout."""
    if options.holidays is not None:
        holiday_names(options.holidays, range(0))  # Refuses a wrong code before the data is read.
    parts = [part for name in options.series for part in (name, *str(name).split(","))]
    given = read(with_time_index(source), reading, key=parts)
    emit(*given.notices)
    table, target, options = as_long(given, names_given(target), options, reading)
    roles = ColumnRoles.find(table, target, options)
    time, series, how = roles.time, roles.series, options.combine or "last"
    targets = _target_values(table, roles.wide or (roles.target,), roles.targets, how)

    if (unit := unit_of(table, time, options)) is not None:
        options = replace(options, step=None)
    index = TimeIndex.of(table, time, series, options.zone, unit, infer_zone=True)
    allows_duplicates = options.step is not None or options.combine is not None
    if not allows_duplicates and index.is_mostly_duplicates:
        cure = index.cure_for_duplicates(table, time, series, roles.target)
        raise InputError(f"{_duplicates(table, time)}. {cure}")
    rule, frequency = ResamplingRule.infer(index, pl.concat(targets), options, table.name)
    frequency = replace(frequency, unit=unit)
    if how != "last":
        rule = replace(rule, known={name: usual_label(table.frame[name]) for name in roles.known})
    template = "{source}: the time is in {time:list}, in {frequency}."
    notify(template, source=table.name, time=time, frequency=frequency)
    if frequency.zone == "UTC" and options.zone is None:
        template = "{source}: times and days are those of UTC. --zone gives local ones."
        notify(template, source=table.name)

    others = _lagged_columns(table, roles, index, frequency if rule.fills_zeros else None)
    holiday = () if options.holidays is None else (HOLIDAY,)
    used = *roles.targets, *time, *series, *roles.known, *others
    if holiday and HOLIDAY in used:
        raise InputError(
            f"--holidays adds a column {HOLIDAY!r}, which {table.name} has. Rename it."
        )
    layout = TimeSeriesLayout(
        roles.target,
        time,
        series,
        (*roles.known, *holiday),
        (*roles.known, *holiday, *others),
        how,
        allows_duplicates,
        frequency,
        {name: table.schema[name] for name in used},
        ReadOptions.from_json(reading.to_json()),
        any(holds_contacts(table.frame[name], table.raw[name]) for name in series),
        rule,
        roles.wide,
        options.holidays,
        table is not given,
    )
    return layout, layout._resample(table, index)


def _target_values(
    table: Table, names: Sequence[str], columns: Collection[str], how: str
) -> list[pl.Series]:
    """To count, a 1 for each row that has a value, or for every row if no column is named."""
    if how != "count":
        values = [table.frame[name] for name in names]
        return [own.cast(pl.Float64) for own in values] if names[1:] else values
    ones = pl.ones(table.frame.height, pl.Int64, eager=True)
    return [ones.set(table.frame[n].is_null(), None) if n in columns else ones for n in names]


def _has_value(targets: Sequence[pl.Series]) -> Bools:
    return np.asarray(np.any([values.is_not_null().to_numpy() for values in targets], axis=0))


def _lagged_columns(
    table: Table, roles: ColumnRoles, index: TimeIndex, filled: Frequency | None
) -> list[str]:
    """Those without a role. `filled` is the frequency of a list of transactions."""
    others = [v.name for v in table.frame if v.name not in roles.assigned and is_usable(v)]
    if contacts := [name for name in others if holds_contacts(table.frame[name], table.raw[name])]:
        notify("Left out as {reason}: {names:list}.", reason=CONTACTS, names=contacts)
    others = [name for name in others if name not in contacts]
    if filled is None or not others:
        return others
    steps, rows = filled.to_steps(index.stamps), table.frame[others][index.rows]
    kept = [values.name for values in rows if is_constant_within(values, index.series, steps)]
    if details := [name for name in others if name not in kept]:
        notify("Left out as details of single transactions: {names:list}.", names=details)
    return kept


def _duplicates(table: Table, time: tuple[str, ...]) -> str:
    return f"{table.name}: most rows share their time in {listed(time)} with another"
