"""`bouton.SelfOrganizingMap`."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, Self

import joblib
import narwhals.dependencies
import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from bouton.core.arrays import Floats
from bouton.core.checks import names_given, seeded
from bouton.core.masks import with_nan_for_masked
from bouton.estimators.table_estimator import dense, seed_of
from bouton.files.atomic import PathLike
from bouton.files.options import ReadOptions
from bouton.maps.clustering import Cluster
from bouton.maps.fitting import IncrementalTrainer, fit_map, read_map_data
from bouton.maps.map import Map
from bouton.maps.options import MapOptions


class SelfOrganizingMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Kohonen's map. The options are those of `bouton map`; see docs/maps.md.

    An array is taken as it is, with NaN for gaps. A frame with named columns is encoded as for
    `bouton.train`, so it may mix units and hold labels. The trained `Map` is `map_`.
    """

    _n_features_out = 2

    def __init__(
        self,
        shape: tuple[int, int] | None = None,
        *,
        grid: str = "hexagonal",
        wrap: bool = False,
        clusters: int | None = None,
        method: str = "batch",
        start: str = "principal",
        epochs: int | None = None,
        radius: float | None = None,
        final_radius: float = 1.0,
        learning_rate: float = 0.5,
        label: str | None = None,
        ignore: str | Sequence[str] = (),
        keep: str | Sequence[str] = (),
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.shape = shape
        self.grid = grid
        self.wrap = wrap
        self.clusters = clusters
        self.method = method
        self.start = start
        self.epochs = epochs
        self.radius = radius
        self.final_radius = final_radius
        self.learning_rate = learning_rate
        self.label = label
        self.ignore = ignore
        self.keep = keep
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(X)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> NDArray[np.int64]:
        return self._fit(X).astype(np.int64)

    def _fit(self, X: Any) -> NDArray[np.int32]:
        options, seed, threads = self._settings()
        rows = self._rows(X, reset=True)
        material = read_map_data(
            rows, ReadOptions(), self.label, names_given(self.ignore), names_given(self.keep)
        )
        self.map_, found = fit_map(material, options, seed, threads)
        self._trainer = IncrementalTrainer(options, seeded(seed), threads, progress=1.0)
        return found.bmus

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """One online pass over these rows, on top of what the map has learned."""
        rows = self._rows(X, reset=not hasattr(self, "map_"))
        if not hasattr(self, "map_"):
            options, seed, threads = self._settings()
            aside = [*names_given(self.label), *names_given(self.ignore)]
            self._trainer = IncrementalTrainer(options, seeded(seed), threads, aside)
        self.map_ = self._trainer.partial_fit(getattr(self, "map_", None), rows)
        return self

    @property
    def weights_(self) -> Floats:
        """weights_[row, column, feature]."""
        return self._map.weights

    @property
    def clusters_(self) -> list[Cluster]:
        """Each cluster's size, and what sets it apart."""
        return self._map.clusters

    def predict(self, X: Any) -> NDArray[np.int64]:
        """Each row's cell, numbered row by row from 0. A row without any value gets -1."""
        return self._map.predict(self._rows(X))

    def transform(self, X: Any) -> Floats:
        """Where each row's cell lies in the plane, with neighbours 1 apart."""
        cells = self.predict(X)
        return np.where(cells[:, None] < 0, np.nan, self.map_.grid.positions[cells])

    def place(self, X: Any) -> pl.DataFrame:
        """Each row's `cell`, `map_row`, `map_column`, `cluster` and `unusualness`."""
        return self._map.place(self._rows(X))

    def fill(self, X: Any) -> Any:
        """The rows, with each gap filled from their cell."""
        return self._map.fill(self._rows(X))

    def quantization_error(self, X: Any) -> float:
        """The mean distance from a row to its cell."""
        return self._map.quantization_error(self._rows(X))

    def topographic_error(self, X: Any) -> float:
        """The share of rows whose two nearest cells are not neighbours."""
        return self._map.topographic_error(self._rows(X))

    def score(self, X: Any, y: Any = None) -> float:
        return -self.quantization_error(X)

    def save(self, path: PathLike) -> None:
        """`bouton.load` gives back `map_`."""
        self._map.save(path)

    def report(self, path: PathLike) -> None:
        self._map.report(path)

    @property
    def _map(self) -> Map:
        check_is_fitted(self, "map_")
        return self.map_

    def _settings(self) -> tuple[MapOptions, int, int | None]:
        options = MapOptions(**{f.name: getattr(self, f.name) for f in fields(MapOptions)})
        threads = None if self.n_jobs is None else joblib.effective_n_jobs(self.n_jobs)
        return options, seed_of(self.random_state), threads

    def _rows(self, X: Any, reset: bool = False) -> Any:
        is_frame = not isinstance(X, np.ndarray) and narwhals.dependencies.is_into_dataframe(X)
        if is_frame and not reset and hasattr(self, "feature_names_in_"):
            return X  # The map finds its columns by name, and needs no label or identifier.
        if is_frame:
            validate_data(self, X, reset=reset, skip_check_array=True)
            if hasattr(self, "feature_names_in_"):
                return X
        X = with_nan_for_masked(X)
        # The check would pass these as they are, in a twentieth of a small map's time.
        if not (type(X) is np.ndarray and X.dtype.kind == "f" and X.ndim == 2 and X.size):
            X = check_array(X, accept_sparse="csr", ensure_all_finite=False, estimator=self)
        if not is_frame:
            validate_data(self, X, reset=reset, skip_check_array=True)
        return dense(X)
