"""What numbers, booleans, dates and times share: their cells have an order and a range.

Each gets robust scaling with a smooth clip, as in RealMLP (Holzmüller et al., 2024), and a
piecewise-linear embedding on quantile bins (Gorishniy et al., 2022).
"""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Ints
from bouton.core.notices import Notice
from bouton.export.graph import Graph, Value
from bouton.preprocessing.encoders.base import (
    ORDINARY_EXAMPLES,
    ColumnEncoder,
    EncodingOptions,
    OnnxColumn,
    TrainingColumn,
    as_python,
)
from bouton.preprocessing.encoders.reader import ColumnReader
from bouton.preprocessing.steps import Step

# Quantiles are taken from a sample of this many cells.
_SAMPLE = 100_000


class OrderedEncoder(ColumnEncoder):
    meaning: ClassVar[str]
    """What a cell is, as the ONNX contract says it."""
    plain_types: ClassVar[tuple[type, ...]] = ()
    """Those whose values are their own cells."""
    units: ClassVar[tuple[float, ...]] = (1,)
    """What the cells may be whole multiples of, the largest first."""

    @classmethod
    def fit(cls, column: TrainingColumn, options: EncodingOptions) -> tuple[Self, Floats]:
        values = column.values
        zone = getattr(values.dtype, "time_zone", None)
        encoder = cls(values.name, keep_case=column.keep_case, zone=zone)
        cells = encoder.transform(values)
        known = cells[~np.isnan(cells)]
        low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
        missing, whole = len(cells) - len(known), bool((known == np.floor(known)).all())
        return replace(encoder, missing=missing, low=low, high=high, whole=whole), cells

    def steps(self, index: int, cells: Floats, options: EncodingOptions) -> Iterator[Step]:
        known = cells[~np.isnan(cells)]
        if len(known) > _SAMPLE:
            known = np.append(
                np.random.default_rng(0).choice(known, _SAMPLE), (self.low, self.high)
            )
        yield from self._value_steps(index, known if len(known) else np.zeros(1), options.bins)
        if self.missing:
            yield Step("missing", index, center=self.missing / len(cells))

    def _value_steps(self, index: int, known: Floats, bins: int) -> Iterator[Step]:
        yield (scaled := robust_scaling(index, known))
        yield from embedding(scaled._replace(spread=1.0), known, bins)

    def transform(self, values: pl.Series) -> Floats:
        if values.null_count() == len(values):
            return np.full(len(values), np.nan)
        cells = self._to_numbers(values).cast(pl.Float64).to_numpy()
        return (
            np.where(is_infinite, np.nan, cells)
            if (is_infinite := np.isinf(cells)).any()
            else cells
        )

    def _to_numbers(self, values: pl.Series) -> pl.Series:
        return values

    def transform_value(self, value: Any) -> float | None:
        try:
            cell = float(value) if type(value) in self.plain_types else self._to_cell(value)
        except OverflowError:
            return None
        if cell is None:
            return None
        low, high = self.plausible_range
        return cell if low <= cell <= high or (self.missing and cell != cell) else None

    def _to_cell(self, value: Any) -> float | None:
        if (plain := as_python(value)) is None:
            return math.nan
        return float(value) if type(plain) in self.plain_types else None

    @cached_property
    def plausible_range(self) -> tuple[float, ...]:
        """The `limits`, or else the range of training and as much again on each side."""
        if not self.matters:
            return -sys.float_info.max, sys.float_info.max
        span = self.high - self.low
        return self.limits or (self.low - span, self.high + span)

    def out_of_distribution(self, values: pl.Series, cells: Floats) -> Iterator[Notice]:
        yield from super().out_of_distribution(values, cells)

        def count_outside(low: float, high: float) -> int:
            return values.count() - int(np.count_nonzero((cells >= low) & (cells <= high)))

        if (count := count_outside(*self.plausible_range)) and (
            self._is_news(count, values)
            or count_outside(*self.outer_limits or self.plausible_range)
        ):
            yield self._warning("{count:#value} far outside the range of training", count=count)

    def grid(self, cells: Floats, size: int) -> Floats:
        known = cells[~np.isnan(cells)]
        if len(distinct := np.unique(known)) <= size:
            return distinct
        grid = np.unique(np.quantile(known, np.linspace(0.02, 0.98, size), method="nearest"))
        return grid if len(grid) > 1 else distinct[[0, -1]]

    def quantiles(self, steps: Sequence[Step], levels: Floats) -> Floats:
        own = {step.kind: step for step in steps if not step.period}
        median, spread = self.low / 2 + self.high / 2, self.high / 2 - self.low / 2
        if "scale" in own:
            median, spread = own["scale"].center, own["scale"].spread
        if "curve" in own or median in (self.low, self.high):
            ends = own["curve"].knots if "curve" in own else (self.low, self.high)
            knots = np.union1d(ends, [median])
            places = 0, int(np.searchsorted(knots, median)), len(knots) - 1
            return np.asarray(knots[np.interp(levels, (0, 0.5, 1), places).round().astype(int)])
        # The logistic distribution that has these quartiles.
        cells = median + spread / np.log(9) * np.log(levels / (1 - levels))
        if unit := self.resolution:
            cells = np.round(cells / unit) * unit
        return np.asarray(np.clip(cells, self.low, self.high))

    def to_onnx(
        self, graph: Graph, steps: Sequence[Step], reader: ColumnReader, rng: np.random.Generator
    ) -> OnnxColumn:
        examples = self._examples(steps, rng)
        return OnnxColumn(self._add_input(graph, examples), self.inverse_transform(examples))

    def _add_input(self, graph: Graph, examples: Floats, **facts: Any) -> Value:
        usual: dict[str, Any] = {
            "meaning": self.meaning,
            "range": [self.low, self.high],
            "missing": [None],
            "missing_in_training": self.missing,
        }
        facts = usual | facts
        facts["meaning"] += "; NaN if missing"
        return graph.input(self.name, examples, **facts)

    def _examples(
        self, steps: Sequence[Step], rng: np.random.Generator, marker: float | None = None
    ) -> Floats:
        """After the ordinary rows: the lowest, the highest, any marker, missing, the middle."""
        # The steps know where most values lie, which in a skewed column is far from halfway.
        own = (step for step in steps if not step.period)
        quantiles = (x for s in own for x in ((s.center,) if s.kind == "scale" else s.knots))
        ends = np.unique([self.low, self.high, *quantiles])
        left = rng.integers(max(len(ends) - 1, 1), size=ORDINARY_EXAMPLES)
        share = rng.random(ORDINARY_EXAMPLES)
        drawn = ends[left] * (1 - share) + ends[np.minimum(left + 1, len(ends) - 1)] * share
        if unit := next((unit for unit in self.units if not (ends % unit).any()), None):
            drawn = np.round(drawn / unit) * unit
        middle = ends[len(ends) // 2]
        edge_cases = self.low, self.high, middle if marker is None else marker, np.nan, middle
        return np.array([*drawn, *edge_cases])


def robust_scaling(index: int, known: Floats) -> Step:
    """Centre on the median, and scale by the interquartile range."""
    known = np.sort(known)
    low, center, high = (float(known[len(known) * quarter // 4]) for quarter in (1, 2, 3))
    spread = high - low
    if not spread and known[-1] > known[0]:
        # One value fills the middle, and even a small step from it may tell. Halves, as the
        # distance between the largest numbers of either sign overflows.
        spread = 2 * float(np.quantile(np.abs(known[known != center] / 2 - center / 2), 0.25))
    return Step("scale", index, center=center, spread=min(spread, 1e308) or abs(center) or 1.0)


def embedding(step: Step, known: Floats, bins: int) -> Iterator[Step]:
    """The step with knots at the quantiles, if there are more than two values."""
    values, counts = np.unique(known, return_counts=True)
    if bins and len(values) > 2 and values[-1] / 2 - values[0] / 2 < 1e307:
        if len(values) > bins + 1:
            # One common value, such as 0, takes one knot and leaves the rest to the others.
            mass = np.cumsum(np.minimum(counts, _bin_size(counts, bins)))
            edges = np.linspace(mass[0], mass[-1], bins + 1)
            values = values[np.unique(np.searchsorted(mass, edges))]
        yield step._replace(kind="curve", knots=tuple(values.tolist()))


def _bin_size(counts: Ints, bins: int) -> float:
    """The rows in a bin, if no value counts for more than one bin."""
    size = float(counts.sum()) / bins
    for _ in range(4):
        size = float(np.minimum(counts, size).sum()) / bins
    return size
