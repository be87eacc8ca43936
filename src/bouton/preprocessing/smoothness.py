"""Whole numbers may be codes, and labels may have an order. The target shows which are.

Both tests look at the target's mean for each value, and ask how alike neighbouring values are.
"""

import re
import sys
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.preprocessing.encoders.base import ColumnEncoder, EncodingOptions
from bouton.preprocessing.encoders.categories import MOST_LEVELS
from bouton.preprocessing.encoders.numbers import NumberEncoder
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.entities import names_individuals
from bouton.preprocessing.steps import Step

_MOST_ROWS, _MOST_OUTPUTS = 200_000, 4
# Fewer whole numbers have a knot each in their embedding. Fewer labels cannot show an order.
_FEWEST_CODES, _FEWEST_LABELS = EncodingOptions.bins + 2, 6
# Roughness under this share of the target's variance is not worth an input, however certain.
_TRIFLE = 0.002
# In standard errors. A needless embedding can do harm, and one more number hardly any.
_ROUGH, _ORDERED = 4.0, 2.33


class _Profile(NamedTuple):
    """The target's mean for each value that has two rows or more, in order."""

    values: Floats
    counts: Ints
    means: Floats
    noise: float
    """The variance among the rows of one value."""

    @classmethod
    def of(cls, values: Floats, codes: Ints, y: Floats) -> Self:
        codes, y = codes[known := ~np.isnan(y)], y[known]
        counts, sums, squares = (np.bincount(codes, own, len(values)) for own in (None, y, y**2))
        values = values[counts > 1]
        counts, sums, squares = (own[counts > 1] for own in (counts, sums, squares))
        variances = np.maximum(squares - sums**2 / counts, 0) / (counts - 1)
        return cls(values, counts, sums / counts, variances.sum() / max(len(values), 1))

    def are_rough(self) -> bool:
        """Whether they lie off the lines between their neighbours by more than noise explains."""
        (x, counts, means, noise), count = self, len(self.values)
        if count < _FEWEST_CODES:
            return False
        right = (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
        terms = np.array([right - 1, np.ones(count - 2), -right])
        windows = np.arange(3)[:, None] + np.arange(count - 2)
        squares = np.sum(terms * means[windows], axis=0) ** 2
        expected = np.sum(terms**2 * (noise / counts[windows] + _TRIFLE), axis=0)
        # Capped, so that no step or spike decides. The windows' overlap doubles the variance.
        return bool(np.minimum(squares / expected, 9).mean() > 1 + _ROUGH * (4 / count) ** 0.5)

    def serial_correlation(self) -> float:
        """By von Neumann's ratio, with each mean shrunk as far as it is noise."""
        if len(self.values) < 3:
            return 0.0
        errors = self.noise / self.counts
        between = max(self.means.var() - errors.mean(), _TRIFLE)
        shrunk = self.means * between / (between + errors)
        steps, variance = np.mean(np.diff(shrunk) ** 2), shrunk.var(ddof=1)
        return float(1 - steps / (2 * variance)) if variance else 0.0

    def are_ordered(self) -> bool:
        count = len(self.values)
        error = (max(count - 2, 0) / max(count**2 - 1, 1)) ** 0.5
        return count >= _FEWEST_LABELS and self.serial_correlation() > _ORDERED * error


def with_codes_and_ranks(
    encoding: Encoding, cells: Floats, y: Floats, groups: Ints | None, options: EncodingOptions
) -> Encoding:
    """Rough whole numbers are labels too, and labels that are smooth when sorted get their rank."""
    if not options.embeddings_per_category:
        return encoding
    # A group's rows are alike in every column, which would make any of them seem a code.
    rows = np.arange(len(y)) if groups is None else np.unique(groups, return_index=True)[1]
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    outputs, steps = list(_outputs(y[rows])), list(encoding.steps)
    for index, (column, own) in enumerate(zip(encoding.columns, cells, strict=False)):
        if len(column.levels) >= _FEWEST_LABELS and column.is_invertible:
            ranks = _ranks(column.levels)
            ranked = np.append(ranks, np.nan)[np.nan_to_num(own[rows], nan=-1).astype(int)]
            if any(means.are_ordered() for means in _means(ranked, outputs)):
                scaled = np.nan_to_num((ranks - np.nanmean(ranked)) / np.nanstd(ranks))
                steps.append(Step("lookup", index, knots=tuple(scaled.tolist())))
        elif _may_be_codes(column):
            found = _means(own[rows], outputs)
            if rough := [m for m in found if m.counts.sum() > len(rows) / 2 and m.are_rough()]:
                steps += [_code_step(index, own, rough[0])] * options.embeddings_per_category
    return Encoding(encoding.columns, steps)


def _may_be_codes(column: ColumnEncoder) -> bool:
    """A model file holds the codes, and so must not have those of people."""
    is_whole = type(column) is NumberEncoder and column.whole
    spans_enough = _FEWEST_CODES - 1 <= column.high - column.low < 2**63
    return is_whole and spans_enough and not names_individuals(column.name)


def _code_step(index: int, cells: Floats, means: _Profile) -> Step:
    values, counts = np.unique_counts(cells[~np.isnan(cells)])
    commonest = np.argsort(-counts, kind="stable")[: min(np.sum(counts > 1), MOST_LEVELS)]
    # From this correlation up, as among years, a neighbour is a better guess than the mean.
    reach = sys.float_info.max if means.serial_correlation() > 0.5 else 0.0
    return Step("code", index, value=reach, knots=tuple(np.sort(values[commonest]).tolist()))


def _outputs(y: Floats) -> Iterator[Floats]:
    """Standardised: the commonest classes, or the ranks of numbers, so that no outlier decides."""
    if y.ndim == 1:
        classes, counts = np.unique_counts(y)
        y = y[:, None] == classes[np.argsort(-counts, kind="stable")[: max(len(classes) - 1, 1)]]
    for values in y.T[:_MOST_OUTPUTS].astype(float):
        ordered = np.sort(values[known := ~np.isnan(values)])
        if len(ordered) and ordered[0] < ordered[-1]:
            ranks = np.add(ordered.searchsorted(values), ordered.searchsorted(values, "right"))
            yield np.where(known, (ranks - ranks[known].mean()) / ranks[known].std(), np.nan)


def _means(cells: Floats, outputs: list[Floats]) -> list[_Profile]:
    values, codes = np.unique_inverse(cells[known := ~np.isnan(cells)])
    return [_Profile.of(values, codes, y[known]) for y in outputs]


def _ranks(levels: tuple[str | None, ...]) -> Floats:
    """In natural order: "A9" before "A10". The missing label has none."""

    def key(label: str) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), label.casefold())

    labels = sorted((level for level in levels if level is not None), key=key)
    rank: dict[str | None, int] = {label: number for number, label in enumerate(labels)}
    return np.array([rank.get(level, np.nan) for level in levels])
