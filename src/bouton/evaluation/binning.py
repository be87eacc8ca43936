"""Rows in bins, by a column or by their predictions. No bin is so small that it shows one row."""

import math
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Ints
from bouton.core.errors import counted
from bouton.preprocessing.encoders.base import ColumnEncoder
from bouton.preprocessing.encoders.dates import DateEncoder, TimeEncoder
from bouton.preprocessing.encoders.numbers import NumberEncoder

FEWEST_ROWS = 10
UNSEEN = -1
MISSING = "(missing)"
_SAMPLE = 100_000


class FeatureCells(NamedTuple):
    encoder: ColumnEncoder
    cells: Floats
    """NaN where the value is missing, and `UNSEEN` for a label that the encoder lacks."""


class TextLength(NumberEncoder):
    def format(self, cell: float) -> str:
        return counted(round(cell), "character")


def binned_as(encoder: ColumnEncoder) -> ColumnEncoder:
    """Prose has no labels to be binned by, so it is binned by its length."""
    if encoder.kind == "text" and encoder.component_count and not encoder.named_levels:
        return TextLength(encoder.name, encoder.missing, high=np.inf, whole=True, rows=encoder.rows)
    return encoder


def features_of(
    encoders: Sequence[ColumnEncoder], cells: Floats, frame: pl.DataFrame
) -> Iterator[FeatureCells]:
    for encoder, own in zip(map(binned_as, encoders), cells, strict=False):
        if isinstance(encoder, TextLength):
            own = frame[encoder.name].cast(pl.String).str.len_chars().cast(pl.Float64).to_numpy()
        elif encoder.levels:  # Its cells do not tell a new label from a missing one.
            is_missing = frame[encoder.name].is_null().to_numpy()
            own = np.where(is_missing, np.nan, np.nan_to_num(own, nan=UNSEEN))
        yield FeatureCells(encoder, own)


def bin_of(cuts: Sequence[float], cells: Floats) -> Ints:
    """Each cut begins a bin. After the last of those comes one for the missing."""
    return np.where(np.isnan(cells), len(cuts) + 1, np.searchsorted(cuts, cells, "right"))


def pooled(bins: Ints, weights: Floats, count: int, fewest: int = FEWEST_ROWS) -> Ints:
    """For each of `count` bins, its pool: neighbours join until they have `fewest` rows.

    Those are effective rows (Kish), so that no heavy row stands out either. Empty bins are in
    the pool -1, and so are all if the rows are too few for one pool.
    """
    weights = weights / weights.max(initial=1e-300)
    totals, squares = (np.bincount(bins, own, count) for own in (weights, weights**2))

    def is_enough(first: int, last: int) -> bool:
        within = slice(first, last + 1)
        return bool(totals[within].sum() ** 2 >= (fewest - 1e-6) * squares[within].sum() > 0)

    starts = [0]
    for last in range(count):
        if is_enough(starts[-1], last):
            starts.append(last + 1)
    while starts and not is_enough(starts[-1], count):
        starts.pop()
    return np.where(totals > 0, np.searchsorted(starts, np.arange(count), "right") - 1, -1)


def pooled_cuts(cuts: Sequence[float], values: Floats, weights: Floats) -> list[float]:
    """Those that are left when small bins join their neighbours."""
    pools = pooled(bin_of(cuts, values), weights, len(cuts) + 1)
    return list(compress(cuts, np.diff(np.maximum.accumulate(np.maximum(pools, 0))) > 0))


def quantile_bins(values: Floats, weights: Floats, most: int, fewest: int = FEWEST_ROWS) -> Ints:
    """Each row's bin, of about equal weight and with ties together; -1 if the rows are too few."""
    count = max(min(most, len(values) // fewest), 1)
    shares = np.arange(1, count) / count
    edges = np.quantile(values, shares, weights=weights, method="inverted_cdf")
    bins = np.searchsorted(edges, values)
    return pooled(bins, weights, count, fewest)[bins]


def round_cuts(feature: FeatureCells, most: int) -> list[float]:
    """Round numbers near the quantiles. A common value, such as 0, has a bin to itself."""
    known = feature.cells[~np.isnan(feature.cells)]
    if len(known) > _SAMPLE:
        known = np.random.default_rng(0).choice(known, _SAMPLE)
    values, counts = np.unique(known, return_counts=True)
    lasts, slack = np.arange(len(values) - 1), 0
    if len(values) > most + 2:
        bins = max(min(most, len(known) // (2 * FEWEST_ROWS)), 2)
        common = np.flatnonzero(counts >= len(known) / bins)
        mass = np.cumsum(np.where(counts < len(known) / bins, counts, 0))
        shares = np.linspace(0, 1, max(bins - len(common), 1) + 1)[1:-1]
        lasts = np.unique([*np.searchsorted(mass, shares * mass[-1]), *common, *common - 1])
        lasts = lasts[(lasts >= 0) & (lasts < len(values) - 1)]
        slack = len(values) // (8 * bins)
    cuts, unit = set(), feature.encoder.resolution
    for last in lasts.tolist():
        reach = 0 if counts[last : last + 2].max() >= len(known) / most else slack
        low, high = values[max(last - reach, 0)], values[min(last + 1 + reach, len(values) - 1)]
        cut = _roundest(float(low), float(high))
        cuts.add(math.ceil(cut / unit) * unit if unit and not (values % unit).any() else cut)
    return sorted(cuts)


def _roundest(low: float, high: float) -> float:
    """The number of the fewest digits that is above `low` and not above `high`."""
    if low < 0 <= high:
        return 0.0
    middle = low / 2 + high / 2
    shortened = (float(f"{own:.{digits}g}") for digits in range(1, 17) for own in (middle, high))
    return next((cut for cut in shortened if low < cut <= high), high)


def range_names(encoder: ColumnEncoder, cuts: Sequence[float]) -> list[str]:
    """A name for each bin but that of the missing."""
    is_exact = len(set(map(encoder.format, cuts))) == len(cuts)
    below, above = "under {}", "{} and over"
    if isinstance(encoder, DateEncoder | TimeEncoder):
        below, above = "before {}", "from {}"

    def text(cell: float) -> str:
        return encoder.format(cell) if is_exact else str(encoder.to_python(cell))

    # Of whole numbers, a range names its last value, and not the first of the next.
    step = float(encoder.whole and encoder.resolution == 1)

    def name(low: float | None, high: float | None) -> str:
        if low is None:
            if high is None:
                return "any value"
            return text(encoder.low) if high - step == encoder.low else below.format(text(high))
        if high is None:
            return text(low) if low == encoder.high else above.format(text(low))
        if high - step == low:
            return text(low)
        return f"{text(low).removesuffix(' characters')} to {text(high - step)}"

    return list(map(name, [None, *cuts], [*cuts, None]))
