"""A column that is known in advance, as the terms of a regression."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np
import polars as pl

from bouton.core.arrays import Bools, Floats, Ints
from bouton.core.json_record import JsonRecord
from bouton.forecasting.data.durations import DAY
from bouton.forecasting.data.time_series import ABSENT, TimeSeries, hashed

_KNOTS = 0.15, 0.35, 0.55, 0.75, 0.9
_MOST_LABELS = 30
# A term that is not 0 in a smaller share of the rows marks an event.
_RARE = 0.15
# An event's effect fades over so many days on either side.
_EVENT_DAYS = 4


class TermKind(IntEnum):
    """A column's terms of one kind share their prior."""

    MAIN = 0
    DETAIL = 1
    """A bend of the main effect, or how one occasion differs from it."""
    NEARBY = 2
    """The effect on a neighbouring step."""
    NEARBY_DETAIL = 3


@dataclass(frozen=True)
class Terms(JsonRecord):
    column: str
    usual: float | str | None
    """The value that has no effect: the median, or the commonest label. Labels are hashed."""
    unit: float = 1.0
    knots: tuple[float, ...] = ()
    """Where the effect of a number may bend."""
    labels: tuple[str, ...] | None = None
    """Those that may differ from the common effect of an unusual label. None for a number."""
    is_event: bool = False
    """Whether it is seldom unusual. The days around it then have effects of their own."""
    half_months: tuple[int, ...] = ()
    """Events without names are told apart by these, so that Christmas is not any holiday."""

    @classmethod
    def of(cls, data: TimeSeries, column: str) -> Self:
        values = data.frame[column].gather(data.observed)
        terms = cls._of_labels(values) if values.dtype == pl.String else cls._of_numbers(values)
        events = data.observed[terms._main(data)[data.observed] != 0]
        if len(events) >= _RARE * len(values) or data.frequency.spacing > DAY:
            return terms
        half_months = [] if terms.labels else np.unique(_half_months(data, events)).tolist()
        return replace(terms, is_event=True, half_months=tuple(half_months))

    @classmethod
    def _of_labels(cls, values: pl.Series) -> Self:
        counts = values.rename("label").value_counts().sort("count", "label", descending=True)
        usual, *others = counts["label"].to_list()
        labels = tuple(hashed(label) for label in others[:_MOST_LABELS] if label is not None)
        usual = None if usual is None else hashed(usual)
        return cls(values.name, usual, labels=labels if len(labels) > 1 else ())

    @classmethod
    def _of_numbers(cls, values: pl.Series) -> Self:
        numbers = values.cast(pl.Float64)
        # A column that is mostly empty, or else always the same, marks events.
        if numbers.count() < len(numbers) / 2 or numbers.drop_nulls().n_unique() == 1:
            numbers = numbers.fill_null(0.0 if numbers.abs().max() else 1.0)
        known = numbers.drop_nulls().to_numpy()
        knots = np.unique(np.quantile(known, _KNOTS, method="nearest"))
        knots = knots[(known.min() < knots) & (knots < known.max())]
        usual = float(np.quantile(known, 0.5, method="nearest"))
        changes = np.abs(known[known != usual] - usual)
        unit = float(changes.mean()) if len(changes) else 1.0
        return cls(values.name, usual, unit, tuple(knots.tolist()))

    @property
    def kinds(self) -> list[TermKind]:
        main, detail, nearby, nearby_detail = TermKind
        occasions = len(self.labels or self.half_months)
        own = [main, *[detail] * (len(self.knots) + occasions)]
        if self.is_event:
            return [*own, nearby, nearby, *[nearby_detail] * occasions]
        return own + [nearby] * (1 + len(self.knots))

    def columns(self, data: TimeSeries) -> Iterator[Floats]:
        """Each term's value in every row, in the order of `kinds`."""
        yield (main := self._main(data))
        places = ((knot - float(self.usual or 0)) / self.unit for knot in self.knots)
        bends = [np.maximum(main - place if place >= 0 else place - main, 0) for place in places]
        yield from bends
        yield from (main * is_own for is_own in self._occasions(data, main))
        if not self.is_event:
            # An effect may linger for a step, as heat does in a building.
            before = data.shift(rows := np.arange(len(main)), -1)
            yield from (own[np.where(before == ABSENT, rows, before)] for own in (main, *bends))
            return
        day, events = data.frequency.seasons().get("day", 1), np.flatnonzero(main)
        beside = {d: data.shift(events, d * day) for d in range(-_EVENT_DAYS, _EVENT_DAYS + 1) if d}

        def spread(sizes: Floats, shares: Mapping[int, float]) -> Floats:
            total = np.zeros(len(main) + 1)  # ABSENT indexes the last.
            for days, share in shares.items():
                total[beside[days]] += share * sizes[events]
            return np.where(main == 0, total[:-1], 0)

        yield from (spread(main, {days: 1}) for days in (-1, 1))
        fading = {days: 1 - (abs(days) - 1) / _EVENT_DAYS for days in beside}
        yield from (spread(main * is_own, fading) for is_own in self._occasions(data, main))

    def _main(self, data: TimeSeries) -> Floats:
        if self.labels is None:
            changes: Floats = np.nan_to_num(data.numbers(self.column) - float(self.usual or 0))
            return changes / self.unit
        labels = self._labels(data)
        return (labels.ne_missing(self.usual) & labels.is_not_null()).cast(pl.Float64).to_numpy()

    def _labels(self, data: TimeSeries) -> pl.Series:
        """Each row's, hashed where these terms have it so."""
        labels, own = data.frame[self.column].cast(pl.String), {self.usual, *(self.labels or ())}
        hashes = {label: hashed(label) for label in labels.drop_nulls().unique()}
        return labels.replace({label: name for label, name in hashes.items() if name in own})

    def _occasions(self, data: TimeSeries, main: Floats) -> Iterator[Bools]:
        if self.labels:
            labels = self._labels(data)
            yield from (labels.eq_missing(label).to_numpy() for label in self.labels)
        if self.half_months:
            half_months = np.zeros(len(main), np.int64)
            half_months[main != 0] = _half_months(data, np.flatnonzero(main))
            yield from (half_months == own for own in self.half_months)


def is_unusual(data: TimeSeries, terms: Sequence[Terms]) -> Bools:
    """Whether a known column has a rare value in each row, and so may explain a spike."""
    unusual = np.zeros(len(data.steps), bool)
    for own in terms:
        for kind, column in zip(own.kinds, own.columns(data), strict=True):
            if kind < TermKind.NEARBY and np.mean(column != 0) < _RARE:
                unusual |= column != 0
    return unusual


def _half_months(data: TimeSeries, rows: Ints) -> Ints:
    """They part after the 14th, which keeps the third Monday of a month on one side."""
    times = data.frequency.to_times(data.steps[rows])
    return (2 * times.dt.month() + (times.dt.day() > 14)).cast(pl.Int64).to_numpy()
