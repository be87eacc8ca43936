"""Actual against predicted in segments of the rows: by a column, or by the prediction itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bouton.core.arrays import Bools, Floats, Ints
from bouton.core.json_record import JsonRecord
from bouton.evaluation.binning import (
    FEWEST_ROWS,
    MISSING,
    UNSEEN,
    FeatureCells,
    bin_of,
    pooled,
    pooled_cuts,
    quantile_bins,
    range_names,
    round_cuts,
)
from bouton.objectives.base import Measure

_BINS, _MOST_LABELS, _Z_95 = 10, 36, 1.96
# A gap matters from this many standard deviations of the predictions, if chance would reach it
# in fewer columns than this.
_LEAST_GAP, _CHANCE = 0.1, 0.005


@dataclass(frozen=True)
class Segments(JsonRecord):
    """Weighted means of the actual and the predicted values. Each list has one for each segment."""

    column: str
    """What the rows are divided by. Empty for quantiles of the prediction."""
    of: str
    """The target, or the class whose share is compared with its probability."""
    measure: Measure
    """Of a quantile, the "share below" is how often the actual value was below the predicted."""
    names: list[str]
    """Labels of under ten rows are "(rare)", with those that the model lacks."""
    rows: list[int]
    actual: list[float]
    predicted: list[float]
    low: list[float]
    high: list[float]
    """The ends of the 95% confidence interval of `actual`."""
    is_off: list[bool]
    """Whether the two differ by enough to matter, and by more than chance."""

    def rounded(self) -> Self:
        """To within a tenth of each interval, which hides a row that two segments differ by."""
        values = np.array([self.actual, self.low, self.high])
        coarsest = np.maximum(values[2] - values[1], 1e-15 * np.abs(values[0]) + 1e-300) / 5
        decade = 10 ** np.floor(np.log10(coarsest))
        steps = decade * np.select([coarsest >= 5 * decade, coarsest >= 2 * decade], [5, 2], 1)
        actual, low, high = (
            [float(f"{x:.15g}") for x in own] for own in np.round(values / steps) * steps
        )
        return replace(self, actual=actual, low=low, high=high)


class _SegmentMeans(NamedTuple):
    rows: Ints
    weight: Floats
    actual: Floats
    predicted: Floats
    low: Floats
    high: Floats
    is_off: Bools


@dataclass(frozen=True)
class Comparison:
    """One output, in the rows that have it: two values whose means agree if the model is right."""

    of: str
    measure: Measure
    known: Bools
    y: Floats
    estimates: Floats
    actual: Floats
    predicted: Floats
    """What the `measure` makes of `y` and of its `estimates`."""
    weights: Floats

    @classmethod
    def between(
        cls,
        of: str,
        measure: Measure,
        y: Floats,
        estimates: Floats,
        weights: Floats,
        level: float = 0.5,
    ) -> Self:
        """`level` is that of a quantile."""
        known = ~np.isnan(y) & (weights > 0)
        y, estimates, weights = y[known], estimates[known], weights[known] / weights.max()
        actual, predicted = y, estimates
        if measure == "share below":
            actual = np.where(y == estimates, level, y < estimates)
            predicted = np.full(len(y), level)
        elif measure == "geometric mean":
            actual, predicted = np.log(y), np.log(estimates)
        return cls(of, measure, known, y, estimates, actual, predicted, weights)

    @cached_property
    def deciles(self) -> Ints:
        return quantile_bins(self.estimates, self.weights, _BINS)

    def by_prediction(self) -> Segments:
        """The points of a calibration plot. There are none if the rows are too few."""
        if self.deciles.min(initial=0) < 0 or not len(self.deciles):
            return Segments("", self.of, self.measure, [], [], [], [], [], [], [])
        return self._segments("", self.deciles, [f"{n + 1}" for n in range(self.deciles.max() + 1)])

    def by_column(self, feature: FeatureCells) -> Segments | None:
        """None unless the rows fill two segments."""
        feature = feature._replace(cells=feature.cells[self.known])
        bins, names = self._labels(feature) if feature.encoder.levels else self._ranges(feature)
        pools = pooled(bins, self.weights, len(names))
        if pools.max() < 1:
            return None
        joined = [" or ".join(np.array(names)[pools == pool]) for pool in range(pools.max() + 1)]
        return self._segments(feature.encoder.name, pools[bins], joined)

    def _ranges(self, feature: FeatureCells) -> tuple[Ints, list[str]]:
        encoder, cells = feature
        known = ~np.isnan(cells)
        cuts = pooled_cuts(round_cuts(feature, _BINS), cells[known], self.weights[known])
        bins, names = bin_of(cuts, cells), [*range_names(encoder, cuts), MISSING]
        for index in range(len(cuts) + 1):
            if len(own := cells[bins == index]) >= FEWEST_ROWS and own.min() == own.max():
                names[index] = encoder.format(own[0])
        return bins, names

    def _labels(self, feature: FeatureCells) -> tuple[Ints, list[str]]:
        """By their mean prediction. Of very many, those that are off and the commonest."""
        encoder, cells = feature
        count = len(encoder.levels)
        codes = np.select([np.isnan(cells), cells == UNSEEN], [count + 1, count], cells).astype(int)
        each = self._means(codes, count + 2)
        fit = np.flatnonzero(each.rows[:count] >= FEWEST_ROWS)
        gaps = np.where(each.is_off, np.abs(each.actual - each.predicted) * each.weight, 0)[fit]
        merit = np.lexsort([-each.rows[fit], -gaps])
        shown = fit[merit[:_MOST_LABELS]]
        shown = shown[np.argsort(each.predicted[shown], kind="stable")]
        others, rare, missing = len(shown) + np.arange(3)
        places = np.full(count + 2, rare)
        places[fit], places[-1] = others, missing
        places[shown] = np.arange(len(shown))
        if len(shown) < len(fit) and each.rows[places == rare].sum() < FEWEST_ROWS:
            places[places == rare] = others
        return places[codes], [*map(encoder.format, shown), "(others)", "(rare)", MISSING]

    def _segments(self, column: str, bins: Ints, names: Sequence[str]) -> Segments:
        rows, _, *values, is_off = self._means(bins, len(names))
        if self.measure == "geometric mean":
            values = list(np.exp(values))
        lists = (own.tolist() for own in (rows, *values, is_off))
        return Segments(column, self.of, self.measure, list(names), *lists)

    def _means(self, bins: Ints, count: int) -> _SegmentMeans:
        from statistics import NormalDist

        def total(values: Floats) -> Floats:
            return np.asarray(np.bincount(bins, values, count), float)

        rows, weights = np.bincount(bins, minlength=count), self.weights
        weight = np.maximum(total(weights), 1e-100)
        actual, predicted = (total(weights * own) / weight for own in (self.actual, self.predicted))
        unit, errors, usual, cubes = self._errors
        own = total((weights * (errors - ((actual - predicted) / unit)[bins])) ** 2)
        # A segment that by luck has no large claim would seem certain, but for rows like it.
        variance = np.maximum(own * rows / np.maximum(rows - 1, 1), total(weights**2 * usual))
        error = unit * np.sqrt(variance) / weight
        low, high = actual - _Z_95 * error, actual + _Z_95 * error
        z = NormalDist().inv_cdf(1 - _CHANCE / 2 / max(int(np.sum(rows >= FEWEST_ROWS)), 1))
        spread = 0.5 if self.measure == "share below" else unit * np.std(self.predicted / unit)
        # Errors with a long tail reach further than a normal distribution says (Cornish-Fisher).
        skew = unit * total(weights**3 * cubes) / np.maximum(variance, 1e-100) / weight
        by_chance = z * error + (z**2 - 1) / 6 * skew
        is_off = np.abs(actual - predicted) > np.maximum(by_chance, _LEAST_GAP * spread)
        if self.measure.startswith("share"):
            effective = weight**2 / np.maximum(total(weights**2), 1e-200)
            low, high = wilson_interval(actual, effective)
            is_off &= (predicted < low) | (predicted > high)
        elif self.measure == "mean" and self.actual.min() >= 0:
            low = np.maximum(low, 0)
        return _SegmentMeans(rows, weight, actual, predicted, low, high, is_off)

    @cached_property
    def _errors(self) -> tuple[float, Floats, Floats, Floats]:
        """A unit in which powers are safe, each residual in it, and its usual square and cube.

        The usual ones are the means among rows of about the same prediction.
        """
        errors, deciles = self.actual - self.predicted, np.maximum(self.deciles, 0)
        unit = float(np.abs(errors).max()) or 1.0
        errors, weights = errors / unit, self.weights**2

        def with_neighbours(values: Floats) -> Floats:
            return np.convolve(np.bincount(deciles, values), np.ones(3))[1:-1]

        squares, totals = weights * errors**2, with_neighbours(weights)
        usual, cubes = (
            with_neighbours(own) / totals for own in (squares, squares * np.abs(errors))
        )
        return unit, errors, usual[deciles], cubes[deciles]


def wilson_interval(share: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Wilson (1927). Unlike the normal approximation, it keeps its width at 0% and 100%."""
    pull, share = _Z_95**2 / rows, np.clip(share, 0, 1)
    middle = (share + pull / 2) / (1 + pull)
    radius = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return middle - radius, middle + radius


def most_telling(table: Sequence[Sequence[Segments | None]], most: int) -> list[Segments]:
    """Of table[column][output], those that are off, and the clearest of each column and output."""

    def contrast(found: Segments | None) -> float:
        if found is None:
            return -1.0
        margins = np.subtract(found.high, found.low) + 1e-300
        deviations = np.array(found.actual) - np.average(found.actual, weights=found.rows)
        return float(np.abs(deviations / margins).sum())

    contrasts = np.array([list(map(contrast, row)) for row in table], ndmin=2)
    if not contrasts.size:
        return []
    is_off = np.array([[bool(own and any(own.is_off)) for own in row] for row in table])
    of_column = contrasts == contrasts.max(axis=1, keepdims=True)
    of_output = contrasts == contrasts.max(axis=0)
    merit = (4 * of_output + 2 * is_off + of_column) * (contrasts >= 0)
    best = np.argsort(-merit, axis=None, kind="stable")[: min(most, np.count_nonzero(merit))]
    flat = [own for row in table for own in row]
    return [own for index in sorted(best) if (own := flat[index])]
