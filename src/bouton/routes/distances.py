"""The distances between places: a matrix, or coordinates with a rule."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bouton.core.arrays import Floats
from bouton.routes.kernels import costs
from bouton.routes.kernels.candidates import Survey, survey

# Past this, the square of a distance overflows.
LARGEST = 1e150
_SURVEY_ROWS = 64
# A value this many times any route's length without it, such as 1e18, stands for "avoid".
_PROHIBITIVE = 100
# Several such values are told from true costs by this size, at which they would blur them.
_HUGE = 1e15
_HALF_THE_GLOBE_KM = 20_040.0


@dataclass(frozen=True, eq=False)
class Distances:
    rule: int
    values: Floats
    """A square matrix, or three coordinates a place."""
    longest: float
    """No distance that matters to the search is greater."""
    whole: bool
    one_way: bool = False
    has_missing: bool = False
    has_invalid: bool = False
    """Whether a cost is negative, NaN or past `LARGEST`."""
    surplus: float = 0.0
    """By how much, at the least, the distances that stand for "avoid" exceed `longest`."""

    @classmethod
    def from_matrix(cls, matrix: ArrayLike) -> Self:
        """Infinity is a missing link. The matrix is not copied if it holds 64-bit floats."""
        values = np.require(matrix, np.float64, ["C", "A"])
        found = Survey(count=len(values), values=values)
        for first in range(0, len(values), _SURVEY_ROWS):
            survey(found, first, min(first + _SURVEY_ROWS, len(values)))
        usual, avoided = found.second_longest, found.longest
        if usual >= _HUGE:
            usual = float(values.max(where=values < _HUGE, initial=0))
            avoided = float(values.min(where=values >= _HUGE, initial=np.inf))
        cap = _PROHIBITIVE * len(values) * usual
        is_capped = 0 < cap < avoided
        return cls(
            costs.MATRIX,
            values,
            longest=cap if is_capped else found.longest,
            whole=not found.fractions,
            one_way=bool(found.one_way),
            has_missing=bool(found.missing),
            has_invalid=bool(found.invalid) or found.longest > LARGEST,
            surplus=(avoided - cap) * is_capped,
        )

    @classmethod
    def from_points(cls, points: Floats, rule: int = costs.STRAIGHT) -> Self:
        values = np.zeros((len(points), 3))
        values[:, : points.shape[1]] = points
        whole = rule != costs.STRAIGHT
        return cls(rule, values, longest=float(np.ptp(values, axis=0).sum()) + whole, whole=whole)

    @classmethod
    def from_globe(cls, latitudes: Floats, longitudes: Floats, rule: int = costs.SPHERE) -> Self:
        """Both in radians."""
        across = np.cos(latitudes)
        axes = across * np.cos(longitudes), across * np.sin(longitudes), np.sin(latitudes)
        return cls(rule, np.column_stack(axes), _HALF_THE_GLOBE_KM, whole=rule != costs.SPHERE)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_matrix(self) -> bool:
        return self.rule == costs.MATRIX

    @property
    def on_globe(self) -> bool:
        return self.rule in (costs.SPHERE, costs.GEO)

    @cached_property
    def metric(self) -> costs.Metric:
        return costs.Metric(rule=self.rule, count=len(self), values=self.values)

    def between(self, origins: ArrayLike, destinations: ArrayLike) -> Floats:
        """The distance of each pair. From a place to itself it is 0, whatever a diagonal says."""
        pairs = np.array(np.broadcast_arrays(origins, destinations), np.int64)
        lengths = np.empty(pairs.shape[1:])
        costs.measure(self.metric, pairs[0].ravel(), pairs[1].ravel(), lengths.ravel())
        return np.where(pairs[0] == pairs[1], 0.0, lengths)

    def matrix(self) -> Floats:
        places = np.arange(len(self))
        return self.values if self.is_matrix else self.between(places[:, None], places)

    def among(self, places: ArrayLike) -> Self:
        """The same coordinates, for these places in this order."""
        return replace(self, values=self.values[np.asarray(places)])
