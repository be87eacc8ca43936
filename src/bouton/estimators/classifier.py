"""`bouton.Classifier`."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import type_of_target

from bouton.core.arrays import Floats
from bouton.core.errors import InputError
from bouton.estimators.splitting import Splitting
from bouton.estimators.table_estimator import TableEstimator
from bouton.estimators.targets import (
    checked_target,
    class_indices,
    class_weights,
    known_classes,
    target_names,
)
from bouton.objectives.classification import Classification, Multilabel
from bouton.objectives.target import Label, Target
from bouton.objectives.task_detection import with_likely_positive
from bouton.preprocessing.options import DataOptions


class Classifier(ClassifierMixin, TableEstimator):
    """The default model for multiclass or multilabel (0/1) targets, as a scikit-learn estimator.

    It takes the model options of `bouton.train`, with `random_state` for `seed` and `n_jobs` for
    `threads`. `class_weight` is "balanced" or a dict. The trained `bouton.Model` is `model_`.
    """

    def __init__(
        self,
        hidden: Sequence[int] | None = None,
        *,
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
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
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
        splitting = Splitting(groups, X_val, y_val, sample_weight_val).checked(self, None)
        return self._fit(X, y, None, sample_weight, partial=False, splitting=splitting)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Make one pass over these rows. The first call fixes the classes and the encoding."""
        return self._fit(X, y, classes, sample_weight, partial=True, splitting=Splitting())

    def _fit(
        self, X: Any, y: Any, declared: Any, sample_weight: Any, partial: bool, splitting: Splitting
    ) -> Self:
        y = checked_target(self, y, None)
        weights: Any = self.class_weight
        if type_of_target(y) == "multilabel-indicator":
            if not np.isin(y, (0, 1)).all():
                raise InputError("Several labels must each be 0 or 1.")
            classes, indices = np.arange(y.shape[1]), y.astype(int)
            target = Target(Multilabel(), target_names(y), ((0, 1),) * y.shape[1])
        else:
            classes = known_classes(self, y, declared, partial)
            indices = class_indices(y, classes)
            names = tuple(c if isinstance(c, Label) else str(c) for c in classes.tolist())
            target = Target(Classification(), target_names(indices), (names,), keep_case=True)
            target = with_likely_positive(target, indices)
            if splitting.y_val is not None:
                splitting = splitting._replace(
                    y_val=class_indices(splitting.y_val, classes, "y_val")
                )
            # `bouton.train` takes sample weights into account when it balances.
            if weights is not None and (partial or weights != "balanced"):
                by_class = class_weights(weights, classes, classes, partial)
                weights = dict(zip(names, by_class.tolist(), strict=True))
        data_options = DataOptions(sample_weight=sample_weight, class_weight=weights)
        self._train(X, indices, target, data_options, partial, splitting)
        self.classes_, self._label_dtype = classes, y.dtype
        return self

    def predict_proba(self, X: Any) -> Floats:
        return self._predict_raw(X)

    def predict(self, X: Any) -> NDArray[Any]:
        probabilities = self._predict_raw(X)
        target = self.model_.target
        chosen = target.objective.decide(probabilities, target.decision_rule)
        return chosen.astype(self._label_dtype) if chosen.ndim == 2 else self.classes_[chosen]
