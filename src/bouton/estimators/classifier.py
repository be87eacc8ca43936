"""`bouton.Classifier`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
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


@dataclass(eq=False, repr=False, kw_only=True)
class Classifier(ClassifierMixin, TableEstimator):
    """The default model for multiclass or multilabel (0/1) targets, as a scikit-learn estimator.

    It takes the model options of `bouton.train`, with `random_state` for `seed` and `n_jobs` for
    `threads`. `class_weight` is "balanced" or a dict. The trained `bouton.Model` is `model_`.
    Of two classes, `cutoff` and `costs` say when to predict the positive one, and need no new fit.
    """

    class_weight: str | Mapping[Any, float] | None = None
    cutoff: float | None = None
    costs: Mapping[str, float] | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("cutoff", "costs") and hasattr(self, "model_"):
            self._decide_by(**{"cutoff": self.cutoff, "costs": self.costs, name: value})
        super().__setattr__(name, value)

    def _decide_by(self, cutoff: float | None, costs: Mapping[str, float] | None) -> None:
        """As a new fit would: given both, the cut-off stands and the costs score it."""
        model = replace(self.model_)  # A wrong value then changes nothing.
        model.costs = costs
        if cutoff is not None or costs is None:
            model.cutoff = cutoff
        self.model_ = model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Make one pass over these rows. The first call fixes the classes and the encoding."""
        return self._fit(X, y, sample_weight, Splitting(), partial=True, declared=classes)

    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        splitting: Splitting,
        partial: bool,
        declared: Any = None,
    ) -> Self:
        splitting, y = splitting.checked(self, None), checked_target(self, y, None)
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
        if partial and self.costs and self.cutoff is None and not hasattr(self, "model_"):
            raise InputError("partial_fit does not calibrate, so its costs need a cutoff.")
        target = target.with_positive(cutoff=self.cutoff, costs=self.costs)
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
