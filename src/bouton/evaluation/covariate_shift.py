"""Covariate shift: a batch's column lies far from training's, by Kolmogorov-Smirnov distance."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.core.json_record import JsonRecord
from bouton.core.notices import Notice
from bouton.preprocessing.encoders.base import ColumnEncoder
from bouton.preprocessing.encoders.dates import DateEncoder

FEWEST_ROWS = 30
_QUANTILES, _MOST_LEVELS = 20, 16
# A distance is far from this size on, if chance would reach it less often than this.
_FAR, _CHANCE = 0.3, 1e-6
# So many rows, spread over a large batch, give its distance to about 0.01.
_SAMPLE = 5000


@dataclass(frozen=True)
class Marginal(JsonRecord):
    """The distribution function of one column in training, at its quantiles."""

    column: int
    name: str
    cuts: tuple[float, ...]
    """Quantiles. The bins lie below each, at each, and above the last; the missing come then."""
    counts: tuple[int, ...]

    @classmethod
    def of(cls, column: int, encoder: ColumnEncoder, cells: Floats) -> Self | None:
        """None where new rows differ as a rule: in their dates, and among many labels."""
        known = cells[~np.isnan(cells)]
        if isinstance(encoder, DateEncoder) or len(encoder.levels) > _MOST_LEVELS or not len(known):
            return None
        cuts = np.unique(np.quantile(known, np.linspace(0, 1, _QUANTILES + 1), method="nearest"))
        return cls(column, encoder.name, tuple(cuts.tolist()), tuple(_bin(cuts, cells).tolist()))

    def count(self, cells: Floats) -> Ints:
        counts = _bin(np.array(self.cuts), cells[self.column])
        counts[-1] *= bool(self.counts[-1])  # New gaps and new labels have their own warnings.
        return counts

    def quantiles(self, levels: Floats) -> Floats:
        """The cuts that are nearest to these quantiles of the known cells."""
        ends = np.cumsum(self.counts[:-2]) / sum(self.counts[:-1])
        places = np.interp(levels, ends, np.arange(len(self.cuts)).repeat(2))
        return np.asarray(np.take(self.cuts, places.round().astype(int)))

    def distance(self, counts: Ints) -> float:
        """The largest gap between the distribution functions, or 0 if it is small or chance."""
        if (rows := counts.sum()) < FEWEST_ROWS:
            return 0.0
        trained = sum(self.counts)
        gap = float(np.abs(np.cumsum(counts / rows - np.divide(self.counts, trained))).max())
        by_chance = math.sqrt(math.log(2 / _CHANCE) / 2 * (1 / rows + 1 / trained))
        return gap if gap > max(_FAR, by_chance) else 0.0


def _bin(cuts: Floats, cells: Floats) -> Ints:
    ordered = np.sort(cells)  # NaN goes last.
    edges = [np.searchsorted(ordered, cuts, side) for side in ("left", "right")]
    known = np.searchsorted(ordered, np.inf)
    return np.diff(np.concatenate([[0], np.column_stack(edges).ravel(), [known, len(cells)]]))


class ShiftMonitor:
    """Sums over the batches of a table, since a part of a sorted file is unlike the whole."""

    def __init__(self, marginals: Sequence[Marginal]) -> None:
        self._tallies = [(own, np.zeros(len(own.counts), np.intp)) for own in marginals]

    def add(self, cells: Floats) -> None:
        if (factor := cells.shape[1] // _SAMPLE or 1) > 1:
            starts = np.arange(0, cells.shape[1] - factor + 1, factor)
            cells = cells.take(
                starts + np.random.default_rng(0).integers(factor, size=len(starts)), 1
            )
        for marginal, counts in self._tallies:
            counts += factor * marginal.count(cells)

    def warnings(self) -> Iterator[Notice]:
        for marginal, counts in self._tallies:
            if distance := marginal.distance(counts):
                yield Notice(
                    "Column {column!r} is distributed very differently in these rows than in "
                    "training (Kolmogorov-Smirnov distance {distance:.2f}), and the predictions "
                    "depend on it. Check its units and where the rows come from.",
                    {"column": marginal.name, "distance": distance},
                    is_warning=True,
                )
