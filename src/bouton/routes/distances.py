"""The distances between places: a matrix, or coordinates with a rule."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bouton.core.arrays import Floats
from bouton.core.errors import InputError
from bouton.routes.kernels import costs
from bouton.routes.kernels.candidates import MatrixScan, scan_matrix

# Past this, the square of a distance overflows.
MAX_VALUE = 1e150
# Below these, the squares of short distances underflow, and costs cannot be scaled to integers.
_MIN_EXTENT, _MIN_COST = 1e-145, 1e-290
_ROWS_PER_SCAN = 64
# A value this many times any route's length without it is a big-M penalty, and is capped.
_PROHIBITIVE = 100
# So are all values from this size on, which would swamp the true costs in rounding.
_HUGE = 1e15
_HALF_THE_GLOBE_KM = 20_040.0
_MAX_PLACES_FOR_FULL_MATRIX = 300


@dataclass(frozen=True, eq=False)
class Distances:
    rule: int
    values: Floats
    """A square matrix, or three coordinates per place."""
    max_distance: float
    """No distance is greater, except big-M penalties."""
    is_integer: bool
    one_way: bool = False
    has_missing: bool = False
    has_invalid: bool = False
    """Whether a cost is negative, NaN or past `MAX_VALUE`."""
    penalty_excess: float = 0.0
    """The least amount by which the big-M penalties exceed `max_distance`."""

    def __post_init__(self) -> None:
        if 0 < self.max_distance < (_MIN_COST if self.is_matrix else _MIN_EXTENT):
            raise InputError(
                f"No two places are more than {self.max_distance:.1g} apart, which is too little "
                "to calculate with. Multiply all the numbers by a power of ten."
            )

    @classmethod
    def from_matrix(cls, matrix: ArrayLike) -> Self:
        """Infinity is a missing link. The matrix is not copied if it holds 64-bit floats."""
        values = np.require(matrix, np.float64, ["C", "A"])
        scan = MatrixScan(size=len(values), values=values)
        for first in range(0, len(values), _ROWS_PER_SCAN):
            scan_matrix(scan, first, min(first + _ROWS_PER_SCAN, len(values)))
        usual, penalty = scan.second_largest, scan.largest
        if usual >= _HUGE:
            usual = float(values.max(where=values < _HUGE, initial=0))
            penalty = float(values.min(where=values >= _HUGE, initial=np.inf))
        cap = _PROHIBITIVE * len(values) * usual
        is_capped = 0 < cap < penalty
        return cls(
            costs.MATRIX,
            values,
            max_distance=cap if is_capped else scan.largest,
            is_integer=not scan.has_fractions,
            one_way=bool(scan.one_way),
            has_missing=bool(scan.has_missing),
            has_invalid=bool(scan.has_invalid) or scan.largest > MAX_VALUE,
            penalty_excess=(penalty - cap) * is_capped,
        )

    @classmethod
    def from_points(cls, points: Floats, rule: int = costs.EUCLIDEAN) -> Self:
        values = np.zeros((len(points), 3))
        values[:, : points.shape[1]] = points
        is_integer = rule != costs.EUCLIDEAN
        return cls(rule, values, float(np.ptp(values, axis=0).sum()) + is_integer, is_integer)

    @classmethod
    def from_globe(
        cls, latitudes: Floats, longitudes: Floats, rule: int = costs.GREAT_CIRCLE
    ) -> Self:
        """Both in radians."""
        across = np.cos(latitudes)
        axes = across * np.cos(longitudes), across * np.sin(longitudes), np.sin(latitudes)
        return cls(rule, np.column_stack(axes), _HALF_THE_GLOBE_KM, rule != costs.GREAT_CIRCLE)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_matrix(self) -> bool:
        return self.rule == costs.MATRIX

    @property
    def on_globe(self) -> bool:
        return self.rule in (costs.GREAT_CIRCLE, costs.GEO)

    @property
    def uses_spatial_index(self) -> bool:
        """For few places, a full matrix is quicker than a k-d tree and a triangulation."""
        return not self.is_matrix and len(self) > _MAX_PLACES_FOR_FULL_MATRIX

    @property
    def metric(self) -> costs.Metric:
        return costs.Metric(rule=self.rule, size=len(self), values=self.values)

    def between(self, origins: ArrayLike, destinations: ArrayLike) -> Floats:
        """The distance of each pair. From a place to itself it is 0, whatever a diagonal says."""
        pairs = np.array(np.broadcast_arrays(origins, destinations), np.int64)
        lengths = np.empty(pairs.shape[1:])
        costs.leg_lengths(self.metric, pairs[0].ravel(), pairs[1].ravel(), lengths.ravel())
        return np.where(pairs[0] == pairs[1], 0.0, lengths)

    def matrix(self) -> Floats:
        places = np.arange(len(self))
        return self.values if self.is_matrix else self.between(places[:, None], places)

    def subset(self, places: ArrayLike) -> Self:
        """The same coordinates, for these places in this order."""
        return replace(self, values=self.values[np.asarray(places)])
