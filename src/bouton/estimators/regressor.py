"""`bouton.Regressor`."""

from collections.abc import Sequence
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


class Regressor(RegressorMixin, TableEstimator):
    """The default model for one or several numeric targets, as a scikit-learn estimator.

    It takes the model options of `bouton.train`, with `random_state` for `seed` and `n_jobs` for
    `threads`. The trained `bouton.Model` is `model_`. An `exposure` names a column of X.
    """

    def __init__(
        self,
        hidden: Sequence[int] | None = None,
        *,
        loss: str = "squared",
        quantile: float | None = None,
        power: float | None = None,
        exposure: str | None = None,
        effort: str = "medium",
        compact: bool = False,
        families: str | Sequence[str] | None = None,
        activation: str | None = None,
        members: int | None = None,
        optimizer: str | None = None,
        learning_rate: float | None = None,
        momentum: float | None = None,
        epochs: int | None = None,
        batch_size: int | str | None = None,
        dropout: float | None = None,
        weight_decay: float | None = None,
        precision: str = "auto",
        seconds: float | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    # For an estimator that was pickled before it had these parameters.
    loss, quantile, power, exposure = "squared", None, None, None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Rows of one of the `groups` share a fold. `X_val` scores and calibrates `model_`."""
        splitting = Splitting(groups, X_val, y_val, sample_weight_val).checked(self, np.float64)
        return self._fit(X, y, sample_weight, partial=False, splitting=splitting)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Make one pass over these rows. The first call fixes how columns are encoded."""
        return self._fit(X, y, sample_weight, partial=True, splitting=Splitting())

    def _fit(self, X: Any, y: Any, sample_weight: Any, partial: bool, splitting: Splitting) -> Self:
        y = checked_target(self, y, np.float64)
        target = Target(Regression(), target_names(y))
        loss = {name: getattr(self, name) for name in ("loss", "quantile", "power", "exposure")}
        self._train(
            X, y, target, DataOptions(sample_weight=sample_weight, **loss), partial, splitting
        )
        return self

    def predict(self, X: Any) -> Floats:
        predictions = self._predict_raw(X)
        return self.model_.target.decode(predictions)
