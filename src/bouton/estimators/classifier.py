"""`bouton.Classifier`."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import type_of_target

from bouton.core.errors import InputError
from bouton.estimators.classes import class_indices, known_classes
from bouton.estimators.tables import TableEstimator, checked_target, target_names
from bouton.models.target import Reals, Target, choose


class Classifier(ClassifierMixin, TableEstimator):  # type: ignore[misc]
    """The default model for classes, or for several 0/1 labels, as a scikit-learn estimator.

    It takes the network options of `bouton.train`, with `random_state` for `seed` and `n_jobs` for
    `threads`. `class_weight` is "balanced" or a dict. The trained `bouton.Model` is `model_`.
    """

    def __init__(
        self,
        hidden: Sequence[int] | None = None,
        *,
        effort: str = "medium",
        activation: str | None = None,
        members: int | None = None,
        optimizer: str | None = None,
        learning_rate: float | None = None,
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
        # scikit-learn finds an estimator's options in this signature, so each must stand here.
        self.__dict__.update({k: v for k, v in locals().items() if k not in ("self", "__class__")})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, y, None, sample_weight, partial=False)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Make one pass over these rows. The first call fixes the classes and the encoding."""
        return self._fit(X, y, classes, sample_weight, partial=True)

    def _fit(self, X: Any, y: Any, declared: Any, sample_weight: Any, partial: bool) -> Self:
        y = checked_target(self, y, None)
        if type_of_target(y) == "multilabel-indicator":
            if not np.isin(y, (0, 1)).all():
                raise InputError("Several labels must each be 0 or 1.")
            classes, indices, self._label_type = np.arange(y.shape[1]), y.astype(int), y.dtype
            target = Target("multilabel", target_names(y), ((0, 1),) * y.shape[1])
        else:
            classes = known_classes(self, y, declared, partial)
            indices = class_indices(y, classes)
            target = Target("classification", target_names(indices), (tuple(range(len(classes))),))
        self.classes_ = classes
        return self._learn(X, indices, target, sample_weight, partial)

    def _class_weight(self, partial: bool) -> Any:
        if self.class_weight == "balanced" and partial:
            raise InputError(
                "partial_fit sees one batch at a time, and cannot balance the classes from that. "
                "Give class_weight as a dict."
            )
        if not isinstance(self.class_weight, Mapping):
            return self.class_weight
        indices = class_indices(
            np.array(list(self.class_weight), self.classes_.dtype), self.classes_
        )
        return dict(zip(indices.tolist(), self.class_weight.values(), strict=True))

    def predict_proba(self, X: Any) -> Reals:
        return self._estimates(X)

    def predict(self, X: Any) -> NDArray[Any]:
        estimates = self._estimates(X)
        chosen = choose(self.model_.task, estimates)
        return chosen.astype(self._label_type) if chosen.ndim == 2 else self.classes_[chosen]
