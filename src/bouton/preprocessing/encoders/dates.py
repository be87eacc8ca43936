"""Encoders of dates and of times of day. A cell is a count of seconds."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from bouton.core.arrays import Floats
from bouton.export.graph import Graph, Value, search_sorted
from bouton.preprocessing.encoders.base import OnnxColumn
from bouton.preprocessing.encoders.ordered import OrderedEncoder, embedding, robust_scaling
from bouton.preprocessing.encoders.reader import ColumnReader
from bouton.preprocessing.steps import Step

MINUTE, DAY = 60.0, 86_400.0
WEEK, YEAR = 7 * DAY, 365.2425 * DAY
_EPOCH, _MILLISECOND = dt.datetime(1970, 1, 1), dt.timedelta(milliseconds=1)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?", re.ASCII)
# An ONNX graph holds a time zone's offsets between these moments. The outer two serve beyond them.
_FIRST, _LAST = (np.datetime64(year, "s").astype(float) for year in ("1900", "2100"))
# Half a microsecond, in milliseconds: more than a 64-bit count of seconds since 1970 is off by.
_SLACK = 5e-4


class TimeEncoder(OrderedEncoder):
    kind, meaning, units = "time", "Seconds since midnight", (DAY, MINUTE, 1)

    @classmethod
    def accepts(cls, dtype: pl.DataType) -> bool:
        return dtype == pl.Time

    def _value_steps(self, index: int, known: Floats, bins: int) -> Iterator[Step]:
        yield from super()._value_steps(index, known, bins)
        yield from _calendar_steps(index, known, self.high - self.low, bins)

    def _to_numbers(self, values: pl.Series) -> pl.Series:
        return values.to_physical() / 1e9

    def inverse_transform(self, cells: Floats) -> pl.Series:
        nanoseconds = pl.Series(self.name, np.round(cells * 1e9), nan_to_null=True)
        return nanoseconds.cast(pl.Int64).cast(pl.Time)

    def format(self, cell: float) -> str:
        return f"{_EPOCH + dt.timedelta(seconds=cell):%H:%M}"

    def _describe_values(self) -> str:
        return "time of day"


class DateEncoder(OrderedEncoder):
    """Cells are local time, so that nine o'clock is the same hour in summer and in winter."""

    kind, units = "date", (DAY, MINUTE, 1)
    meaning = "Seconds since 1970, with the date and time as written taken for UTC"

    @classmethod
    def accepts(cls, dtype: pl.DataType) -> bool:
        return dtype in (pl.Date, pl.Datetime)

    def _value_steps(self, index: int, known: Floats, bins: int) -> Iterator[Step]:
        # An embedding of the date would learn the past's accidents, which no later row shares.
        yield robust_scaling(index, known)
        yield from _calendar_steps(index, known, self.high - self.low, bins)

    def _to_numbers(self, values: pl.Series) -> pl.Series:
        if self.zone and getattr(values.dtype, "time_zone", None):
            values = values.dt.convert_time_zone(self.zone)
        if values.dtype != pl.Date:
            values = values.dt.replace_time_zone(None)
        return values.dt.epoch("ms") / 1000

    def _to_cell(self, value: Any) -> float | None:
        moment = value.astype("M8[ms]").item() if isinstance(value, np.datetime64) else value
        if type(moment) is dt.date or (type(moment) is str and _ISO_DATE.fullmatch(moment)):
            try:
                moment = dt.datetime.fromisoformat(str(moment))
            except ValueError:
                return None
        if isinstance(moment, dt.datetime) and not moment.tzinfo and moment == moment:  # Not NaT.
            return (moment - _EPOCH) // _MILLISECOND / 1000
        return super()._to_cell(value)

    def inverse_transform(self, cells: Floats) -> pl.Series:
        local = _datetimes(self.name, cells)
        return local.dt.replace_time_zone(self.zone, ambiguous="earliest", non_existent="null")

    def to_python(self, cell: float) -> dt.date:
        moment = _EPOCH + dt.timedelta(seconds=cell)
        return moment.date() if self.resolution == DAY and not cell % DAY else moment

    @property
    def resolution(self) -> float:
        return 1.0 if self.low % DAY or self.high % DAY else DAY

    def format(self, cell: float) -> str:
        return (_EPOCH + dt.timedelta(seconds=cell)).date().isoformat()

    def _describe_values(self) -> str:
        return f"date, {self.format(self.low)} to {self.format(self.high)}"

    def to_onnx(
        self, graph: Graph, steps: Sequence[Step], reader: ColumnReader, rng: np.random.Generator
    ) -> OnnxColumn:
        examples, facts = self._examples(steps, rng), dict[str, Any]()
        if self.zone:
            ends = np.array([self.low, self.high])
            facts["range"] = (ends - self._utc_offsets(ends)).tolist()
            facts |= {"meaning": "Seconds since 1970 in UTC", "time_zone": self.zone}
        given = self._add_input(graph, examples, **facts)
        seconds = (given * 1000 + _SLACK).apply("Floor") / 1000
        if self.zone:
            return OnnxColumn(self._local_time_onnx(seconds), self._instants(examples))
        return OnnxColumn(seconds, self.inverse_transform(examples))

    def _instants(self, seconds: Floats) -> pl.Series:
        return _datetimes(self.name, seconds).dt.replace_time_zone("UTC")

    def _utc_offsets(self, seconds: Floats) -> Floats:
        return np.round(self.transform(self._instants(seconds)) - seconds)

    def _local_time_onnx(self, seconds: Value) -> Value:
        """By a table of the moments at which the zone's offset changes, found by bisection."""
        days = np.arange(_FIRST, _LAST, DAY)
        before = days[:-1][np.diff(self._utc_offsets(days)) != 0]
        after, old = before + DAY, self._utc_offsets(before)
        while (after - before > 1).any():
            middle = np.floor((before + after) / 2)
            is_new = self._utc_offsets(middle) != old
            before, after = np.where(is_new, before, middle), np.where(is_new, middle, after)
        changes, graph = np.append(_FIRST, after), seconds.graph
        era = search_sorted(seconds, graph.constant(changes), np.array(0), np.array(len(changes)))
        return seconds + graph.constant(self._utc_offsets(changes)).take(era)


def _datetimes(name: str, seconds: Floats) -> pl.Series:
    milliseconds = pl.Series(name, np.floor(seconds * 1000 + _SLACK), nan_to_null=True)
    return milliseconds.cast(pl.Int64).cast(pl.Datetime("ms"))


def _calendar_steps(index: int, seconds: Floats, span: float, bins: int) -> Iterator[Step]:
    """The hour, weekday and season, where they vary and the table is long enough to show them."""
    for period, unit in (DAY, MINUTE), (WEEK, DAY), (YEAR, DAY):
        phase = np.floor(seconds % period / unit)
        if span < period / 2 or phase.min() == phase.max():
            continue
        step = Step("wave", index, period=period, unit=unit)
        if period == WEEK:
            for day in range(7):
                yield step._replace(kind="equals", value=day, center=float(np.mean(phase == day)))
        else:
            for quarter in 0, 1:  # The cosine and the sine.
                yield step._replace(center=quarter * period / unit / 4, spread=period / unit)
            median = robust_scaling(index, phase).center
            yield from embedding(step._replace(center=median), phase, bins)
