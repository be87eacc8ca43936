"""`bouton.Regressor`."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from bouton.core.arrays import Floats
from bouton.estimators.splitting import Splitting
from bouton.estimators.table_estimator import TableEstimator
from bouton.estimators.targets import checked_target, target_names
from bouton.objectives.regression import Regression
from bouton.objectives.target import Target
from bouton.preprocessing.options import DataOptions


@dataclass(eq=False, repr=False, kw_only=True)
class Regressor(RegressorMixin, TableEstimator):
    """The default model for one or several numeric targets, as a scikit-learn estimator.

    It takes the model options of `bouton.train`, with `random_state` for `seed` and `n_jobs` for
    `threads`. The trained `bouton.Model` is `model_`. An `exposure` names a column of X.
    """

    loss: str = "squared"
    quantile: float | None = None
    power: float | None = None
    exposure: str | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Make one pass over these rows. The first call fixes how columns are encoded."""
        return self._fit(X, y, sample_weight, Splitting(), partial=True)

    def _fit(self, X: Any, y: Any, sample_weight: Any, splitting: Splitting, partial: bool) -> Self:
        splitting, y = splitting.checked(self, np.float64), checked_target(self, y, np.float64)
        target = Target(Regression(), target_names(y))
        loss = {name: getattr(self, name) for name in ("loss", "quantile", "power", "exposure")}
        data_options = DataOptions(sample_weight=sample_weight, **loss)
        self._train(X, y, target, data_options, partial, splitting)
        return self

    def predict(self, X: Any) -> Floats:
        predictions = self._predict_raw(X)
        return self.model_.target.decode(predictions)
