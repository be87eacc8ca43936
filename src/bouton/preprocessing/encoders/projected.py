"""`ProjectedEncoder`: for values that are long vectors, as texts and images are."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Floats32
from bouton.preprocessing.encoders.categories import CategoryEncoder
from bouton.preprocessing.text.ridge import CrossFittedRidge, RidgeData

_STRATA, _ROWS_A_STRATUM = 16, 10


@dataclass(frozen=True)
class ProjectedEncoder(CategoryEncoder):
    """Its components are projections: on singular vectors, then on a ridge's coefficients."""

    is_invertible = False
    centroids: Floats32 | None = field(default=None, compare=False, repr=False)
    """centroids[stratum, component]: the means of equal parts of the training rows."""

    @abstractmethod
    def ridge(self, values: pl.Series, data: RidgeData) -> CrossFittedRidge:
        """On the whole vectors of these training values."""

    @abstractmethod
    def with_directions(self, directions: Floats32) -> tuple[Self, float]:
        """With a further component for each, and the factor by which those exceed projections."""

    def fit_components(self, values: pl.Series) -> tuple[Self, Floats]:
        components = self.components(values)
        return self.with_centroids(components, components[-1:]), components

    def with_centroids(self, components: Floats, scores: Floats) -> Self:
        """The training rows are stratified by which of their scores is highest, and how high."""
        order = np.lexsort((scores.max(axis=0), scores.argmax(axis=0)))
        strata = np.array_split(order, min(max(len(order) // _ROWS_A_STRATUM, 1), _STRATA))
        means = [components[:, rows].mean(axis=1) for rows in strata]
        return replace(self, centroids=np.array(means, np.float32))

    def component_quantiles(self, levels: Floats) -> Floats:
        assert self.centroids is not None
        return np.array(self.centroids[(levels * len(self.centroids)).astype(int)].T, float)

    def identity(self, cells: Floats) -> Floats:
        if not self.component_count:
            return super().identity(cells)
        # The first two components owe nothing to the target. The affine map keeps their sum off
        # the levels' whole numbers.
        others: Floats = np.pi * cells[1:3].sum(axis=0) - 1
        return np.asarray(np.where(np.isin(cells[0], self._exact_levels), cells[0], others))

    @property
    def _exact_levels(self) -> range:
        """Those that stand for one value."""
        return range(len(self.levels))
