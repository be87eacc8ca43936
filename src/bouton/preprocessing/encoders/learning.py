"""Choose the steps for each column of a table."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bouton.core.arrays import Floats
from bouton.core.errors import InputError
from bouton.preprocessing.encoders.base import Column, Kind
from bouton.preprocessing.encoders.spellings import spellings_of
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.steps import Step

DAY = 86_400.0
YEAR = 365.2425 * DAY
# Rarer labels than these count as unknown: each has too few rows to learn from.
MOST_LEVELS = 20_000
# Quantiles are taken from a sample of this many cells.
_SAMPLE = 100_000


@dataclass(frozen=True)
class Detail:
    """How finely to encode. Without bins there are no look-ups, for networks without curves."""

    bins: int = 24
    most_one_hot: int = 16
    lookups_per_category: int = 2


def learn_encoding(
    frame: pl.DataFrame,
    detail: Detail,
    keep_case: Collection[str] = (),
    respelled: Mapping[str, pl.DataFrame] | None = None,
) -> tuple[Encoding, Floats]:
    """An encoding of every column of the frame, and the frame's cells."""
    columns, steps, cells = [], list[Step](), np.empty((frame.width, frame.height))
    for index, values in enumerate(frame):
        column = Column(
            values.name,
            _kind(values),
            keep_case=values.name in keep_case,
            zone=getattr(values.dtype, "time_zone", None),
        )
        if column.kind == "category":
            column = replace(column, levels=_levels(values, detail), missing=values.null_count())
            if respelled and (pairs := respelled.get(column.name)) is not None:
                column = replace(column, spellings=spellings_of(column.levels, pairs))
            cells[index] = column.cells(values)
            steps += _category_steps(index, cells[index], len(column.levels), detail)
        else:
            cells[index] = column.cells(values)
            known = cells[index][~np.isnan(cells[index])]
            low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
            column = replace(column, missing=frame.height - len(known), low=low, high=high)
            column = replace(column, whole=bool((known == np.floor(known)).all()))
            if len(known) > _SAMPLE:
                known = np.append(np.random.default_rng(0).choice(known, _SAMPLE), (low, high))
            # A curve over dates would learn the past's accidents, which no later row shares.
            fineness = replace(detail, bins=0) if column.kind == "date" else detail
            known = known if len(known) else np.zeros(1)
            steps += _number_steps(Step("scale", index), known, fineness)
            if column.kind in ("date", "time"):
                steps += _calendar_steps(index, known, high - low, detail)
            if column.missing:
                steps.append(Step("missing", index, center=column.missing / frame.height))
        columns.append(column)
    return Encoding(columns, steps), cells


def _kind(values: pl.Series) -> Kind:
    dtype = values.dtype
    if dtype.is_numeric() or dtype in (pl.Duration, pl.Null):
        return "number"
    kinds: dict[object, Kind] = {
        pl.Boolean: "boolean",
        pl.String: "category",
        pl.Date: "date",
        pl.Datetime: "date",
        pl.Time: "time",
    }
    if dtype.base_type() not in kinds:
        raise InputError(
            f"Column {values.name!r} holds {dtype} values. Leave it out with --ignore."
        )
    return kinds[dtype.base_type()]


def _levels(values: pl.Series, detail: Detail) -> tuple[str | None, ...]:
    counts = values.alias("label").value_counts().sort("count", "label", descending=[True, False])
    if len(counts) > detail.most_one_hot and counts["count"][0] > 1:
        # Labels seen once share the unknown label's place, which so gets trained.
        counts = counts.filter(pl.col("count") > 1)
    return tuple(counts["label"].head(MOST_LEVELS if detail.bins else detail.most_one_hot))


def _category_steps(index: int, cells: Floats, levels: int, detail: Detail) -> Iterator[Step]:
    if levels > detail.most_one_hot:
        yield from [Step("level", index, value=levels)] * detail.lookups_per_category
    for level in range(min(levels, detail.most_one_hot)):
        yield Step("equals", index, value=level, center=float(np.mean(cells == level)))


def _number_steps(base: Step, known: Floats, detail: Detail) -> Iterator[Step]:
    known = np.sort(known)
    low, center, high = (float(known[len(known) * quarter // 4]) for quarter in (1, 2, 3))
    # Halves, as the distance between the largest numbers of either sign overflows.
    reach = float(known[-1] / 2 - known[0] / 2)
    spread = min(high - low, 1e308)
    if not spread and reach:  # One value fills the middle. Even a small step from it may tell.
        spread = 2 * float(np.quantile(np.abs(known[known != center] / 2 - center / 2), 0.25))
    yield base._replace(center=center, spread=min(spread, 1e308) or abs(center) or 1.0)
    values, counts = np.unique(known, return_counts=True)
    if detail.bins and len(values) > 2 and reach < 1e307:
        if len(values) > detail.bins + 1:
            # One common value, such as 0, takes one knot and leaves the rest to the others.
            mass = np.cumsum(np.minimum(counts, _fair_share(counts, detail.bins)))
            marks = np.linspace(mass[0], mass[-1], detail.bins + 1)
            values = values[np.unique(np.searchsorted(mass, marks))]
        yield base._replace(kind="curve", center=center, knots=tuple(values.tolist()))


def _fair_share(counts: NDArray[np.intp], bins: int) -> float:
    share = float(counts.sum()) / bins
    for _ in range(4):
        share = float(np.minimum(counts, share).sum()) / bins
    return share


def _calendar_steps(index: int, seconds: Floats, span: float, detail: Detail) -> Iterator[Step]:
    """The hour, weekday and season, where they vary and the table is long enough to show them."""
    for period, unit in (DAY, 60.0), (7 * DAY, DAY), (YEAR, DAY):
        part = np.floor(seconds % period / unit)
        if span < period / 2 or part.min() == part.max():
            continue
        base = Step("scale", index, period=period, unit=unit)
        if period == 7 * DAY:
            for day in range(7):
                yield base._replace(kind="equals", value=day, center=float(np.mean(part == day)))
            continue
        for quarter in 0, 1:
            yield base._replace(
                kind="wave", center=quarter * period / unit / 4, spread=period / unit
            )
        yield from (step for step in _number_steps(base, part, detail) if step.kind == "curve")
