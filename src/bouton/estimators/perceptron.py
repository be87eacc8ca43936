"""`bouton.Perceptron`."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from bouton.core.arrays import Floats32
from bouton.core.checks import positive
from bouton.estimators.classes import class_indices, known_classes, weight_of_each
from bouton.estimators.table_estimator import dense, forget, seed_of
from bouton.network.checks import checked_inputs, checked_weights
from bouton.network.network import Network

_PATIENT_ROWS = 10_000


class Perceptron(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Rosenblatt's perceptron: one step neuron or, for more than two classes, one for each.

    It takes the numbers as they are, and keeps the weights of its best epoch. It stops when
    `patience` epochs in a row were no better: by default, as many as show it 10,000 rows. The
    trained `bouton.Network` is `network_`, and the record of its training `run_`.
    """

    def __init__(
        self,
        *,
        learning_rate: float = 0.1,
        epochs: int = 100,
        patience: int | None = None,
        shuffle: bool = True,
        class_weight: Any = None,
        random_state: Any = None,
    ) -> None:
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.patience = patience
        self.shuffle = shuffle
        self.class_weight = class_weight
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, y, None, sample_weight, partial=False)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Make one pass over these rows. The first call declares the classes."""
        return self._fit(X, y, classes, sample_weight, partial=True)

    def _fit(self, X: Any, y: Any, declared: Any, sample_weight: Any, partial: bool) -> Self:
        is_new = not (partial and hasattr(self, "network_"))
        if is_new:
            forget(self)
        X, y = validate_data(self, X, y, reset=is_new, accept_sparse="csr")
        classes = known_classes(self, y, declared, partial)
        indices = class_indices(y, classes)
        fires = indices[:, None] == np.arange(len(classes) == 2, len(classes))
        weights = weight_of_each(self.class_weight, classes, y, partial)[indices]
        if sample_weight is not None:
            weights = weights * checked_weights(sample_weight, len(y))
            weights *= np.asarray(sample_weight, float).mean()
        sizes = X.shape[1], fires.shape[1]
        network = (
            Network(sizes, output="step", seed=seed_of(self.random_state))
            if is_new
            else self.network_
        )
        # A few rows may be parted only after many epochs that bring no gain.
        patience = math.ceil(_PATIENT_ROWS / len(y)) if self.patience is None else self.patience
        self.run_ = network.train(
            dense(X),
            fires,
            sample_weight=weights,
            shuffle=self.shuffle,
            # The network scales weights to a mean of 1, which would undo those of a lone row.
            learning_rate=positive("learning_rate", self.learning_rate) * weights.mean(),
            epochs=1 if partial else self.epochs,
            patience=patience,
        )
        self.network_: Network = network
        self.classes_ = classes
        self.n_iter_ = self.run_.epochs
        self.coef_, self.intercept_ = self.network_.weights[0].T, -self.network_.thresholds[0]
        return self

    def decision_function(self, X: Any) -> Floats32:
        """Each neuron's weighted sum, less its threshold."""
        check_is_fitted(self, "network_")
        rows = dense(validate_data(self, X, reset=False, accept_sparse="csr"))
        sums = self.network_.forward(checked_inputs(self.network_.architecture, rows), logits=True)
        return sums[:, 0] if len(self.classes_) == 2 else sums

    def predict(self, X: Any) -> NDArray[Any]:
        sums = self.decision_function(X)
        chosen = (sums >= 0).astype(int) if sums.ndim == 1 else sums.argmax(axis=1)
        return np.asarray(self.classes_[chosen])
