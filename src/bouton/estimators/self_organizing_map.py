"""`bouton.SelfOrganizingMap`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, asdict, dataclass
from typing import Any, Self

import narwhals.dependencies
import numpy as np
import polars as pl
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from bouton.core.arrays import Floats, Ints
from bouton.core.checks import names_given, seeded
from bouton.core.masks import with_nan_for_masked
from bouton.core.recording import Callback
from bouton.display.animation import Animation
from bouton.estimators.base import Estimator, dense
from bouton.files.atomic import PathLike
from bouton.files.options import ReadOptions
from bouton.maps.clustering import Cluster
from bouton.maps.fitting import IncrementalTrainer, MapEpoch, fit_map, read_map_data
from bouton.maps.map import Map
from bouton.maps.options import MapOptions


@dataclass(eq=False, repr=False)
class SelfOrganizingMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Kohonen's self-organising map. The options are those of `bouton map`; see docs/maps.md.

    An array is not scaled, and NaN marks missing values. A frame with named columns is encoded as
    for `bouton.train`, so it may mix scales and hold text. The trained `Map` is `map_`.
    """

    _n_features_out = 2

    shape: tuple[int, int] | None = None
    _: KW_ONLY
    grid: str = "hexagonal"
    wrap: bool = False
    clusters: int | None = None
    method: str = "batch"
    start: str = "principal"
    epochs: int | None = None
    radius: float | None = None
    final_radius: float = 1.0
    learning_rate: float = 0.5
    label: str | None = None
    ignore: str | Sequence[str] = ()
    keep: str | Sequence[str] = ()
    random_state: Any = None
    n_jobs: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        callback: Callback[MapEpoch] | None = None,
        record: bool | int = False,
    ) -> Self:
        """`callback` gets each epoch's `epoch`, `radius` and `weights`; a true result ends the run.

        `record` keeps snapshots for `animate`.
        """
        self.fit_predict(X, callback=callback, record=record)
        return self

    def fit_predict(
        self,
        X: Any,
        y: Any = None,
        *,
        callback: Callback[MapEpoch] | None = None,
        record: bool | int = False,
    ) -> Ints:
        options, seed, threads = self._options(MapOptions), self._seed(), self._threads()
        rows = self._validated(X, reset=True)
        ignore, keep = names_given(self.ignore), names_given(self.keep)
        data = read_map_data(rows, ReadOptions(), self.label, ignore, keep)
        self.map_, matches = fit_map(data, options, seed, threads, None, callback, record)
        self._trainer = IncrementalTrainer(options, seeded(seed), threads, progress=1.0)
        return matches.bmus.astype(np.int64)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """One pass of online training over these rows, on top of what the map has learned."""
        old = getattr(self, "map_", None)
        rows = self._validated(X, reset=old is None)
        if old is None:
            options, rng = self._options(MapOptions), seeded(self._seed())
            ignore = [*names_given(self.label), *names_given(self.ignore)]
            self._trainer = IncrementalTrainer(options, rng, self._threads(), ignore)
        self.map_ = self._trainer.partial_fit(old, rows)
        return self

    @property
    def weights_(self) -> Floats:
        """The codebook: weights_[row, column, feature]."""
        return self._map.weights

    @property
    def clusters_(self) -> list[Cluster]:
        """Each cluster's size, and the features that distinguish it."""
        return self._map.clusters

    def predict(self, X: Any) -> Ints:
        """Each row's best-matching unit, numbered row by row from 0; -1 if it has no values."""
        return self._map.predict(self._validated(X))

    def transform(self, X: Any) -> Floats:
        """The (x, y) position of each row's best-matching unit, with neighbours 1 apart."""
        bmus = self.predict(X)
        return np.where(bmus[:, None] < 0, np.nan, self.map_.grid.positions[bmus])

    def place(self, X: Any) -> pl.DataFrame:
        """Each row's `cell` (its unit), `map_row`, `map_column`, `cluster` and `unusualness`."""
        return self._map.place(self._validated(X))

    def fill(self, X: Any) -> Any:
        """The rows, with missing values imputed from their best-matching units."""
        return self._map.fill(self._validated(X))

    def quantization_error(self, X: Any) -> float:
        """The mean distance from a row to its best-matching unit."""
        return self._map.quantization_error(self._validated(X))

    def topographic_error(self, X: Any) -> float:
        """The share of rows whose two best-matching units are not neighbours."""
        return self._map.topographic_error(self._validated(X))

    def score(self, X: Any, y: Any = None) -> float:
        return -self.quantization_error(X)

    def save(self, path: PathLike) -> None:
        """`bouton.load` gives back `map_`."""
        self._map.save(path)

    def report(self, path: PathLike) -> None:
        self._map.report(path)

    def animate(self, path: PathLike | None = None) -> Animation:
        """Replay a `fit` that had `record=True`, and write it as .gif or .html, given a path."""
        return self._map.animate(path)

    @property
    def _map(self) -> Map:
        check_is_fitted(self, "map_")
        return self.map_

    def __getstate__(self) -> dict[str, Any]:
        trainer = vars(self).get("_trainer")
        return vars(self) | ({"_trainer": asdict(trainer)} if trainer else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if trainer := state.get("_trainer"):
            options = MapOptions(**trainer["options"])
            self._trainer = IncrementalTrainer(**trainer | {"options": options})

    def _validated(self, X: Any, reset: bool = False) -> Any:
        is_frame = not isinstance(X, np.ndarray) and narwhals.dependencies.is_into_dataframe(X)
        if is_frame and not reset and hasattr(self, "feature_names_in_"):
            return X  # The map finds its columns by name, and needs no label or identifier.
        if is_frame:
            validate_data(self, X, reset=reset, skip_check_array=True)
            if hasattr(self, "feature_names_in_"):
                return X
        X = with_nan_for_masked(X)
        # The fast path: the check would pass these, and costs a twentieth of a small map's fit.
        if not (type(X) is np.ndarray and X.dtype.kind == "f" and X.ndim == 2 and X.size):
            X = check_array(X, accept_sparse="csr", ensure_all_finite=False, estimator=self)
        if not is_frame:
            validate_data(self, X, reset=reset, skip_check_array=True)
        return dense(X)
