"""`bouton.Perceptron`."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from bouton.core.arrays import Floats32
from bouton.core.checks import positive
from bouton.core.masks import with_nan_for_masked
from bouton.core.recording import Callback
from bouton.estimators.base import Estimator, dense
from bouton.estimators.targets import class_indices, class_weights, known_classes
from bouton.network.checks import checked_inputs, checked_weights, require_no_labels
from bouton.network.network import Network
from bouton.network.recording import TrainingRecording
from bouton.network.run import Epoch, Run

_PATIENCE_ROWS = 10_000


@dataclass(eq=False, repr=False, kw_only=True)
class Perceptron(ClassifierMixin, Estimator):
    """The perceptron (Rosenblatt, 1958): one step neuron, or one-vs-rest for over two classes.

    It does not scale its inputs, and keeps its best epoch, as the pocket algorithm does. It stops
    early after `patience` epochs without improvement: by default, as many as make 10,000 rows.
    The trained `bouton.Network` is `network_`, and the record of its training `run_`.
    """

    learning_rate: float = 0.1
    epochs: int = 100
    patience: int | None = None
    shuffle: bool = True
    class_weight: Any = None
    random_state: Any = None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        callback: Callback[Epoch] | None = None,
        record: bool | int = False,
    ) -> Self:
        """`callback` and `record` are those of `Network.train`. `run_.animate` replays the run."""
        return self._fit(X, y, None, sample_weight, False, callback=callback, record=record)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Make one pass over these rows. The first call declares the classes."""
        return self._fit(X, y, classes, sample_weight, partial=True)

    def _fit(
        self, X: Any, y: Any, declared: Any, sample_weight: Any, partial: bool, **watch: Any
    ) -> Self:
        is_new = not (partial and hasattr(self, "network_"))
        if is_new:
            self._reset()
        require_no_labels(X)
        X, y = with_nan_for_masked(X), with_nan_for_masked(y)
        X, y = validate_data(self, X, y, reset=is_new, accept_sparse="csr")
        classes = known_classes(self, y, declared, partial)
        indices = class_indices(y, classes)
        one_vs_rest = indices[:, None] == np.arange(len(classes) == 2, len(classes))
        weights = class_weights(self.class_weight, classes, y, partial)[indices]
        if sample_weight is not None:
            weights = weights * checked_weights(sample_weight, len(y))
            weights *= np.asarray(sample_weight, float).mean()
        sizes = X.shape[1], one_vs_rest.shape[1]
        network = Network(sizes, output="step", seed=self._seed()) if is_new else self.network_
        # A small data set may be separated only after many epochs without improvement.
        patience = math.ceil(_PATIENCE_ROWS / len(y)) if self.patience is None else self.patience
        self.run_: Run = network.train(
            dense(X),
            one_vs_rest,
            sample_weight=weights,
            shuffle=self.shuffle,
            # The network scales weights to a mean of 1, which would undo those of a lone row.
            learning_rate=positive("learning_rate", self.learning_rate) * weights.mean(),
            epochs=1 if partial else self.epochs,
            patience=patience,
            **watch,
        )
        if isinstance(recording := self.run_.recording, TrainingRecording):
            inputs, outputs = list(getattr(self, "feature_names_in_", ())), list(map(str, classes))
            named = replace(recording, input_names=inputs, output_names=outputs)
            self.run_ = replace(self.run_, recording=named)
        self.network_: Network = network
        self.classes_ = classes
        self.n_iter_ = self.run_.epochs
        self.coef_, self.intercept_ = network.weights[0].T, -network.thresholds[0]
        return self

    def decision_function(self, X: Any) -> Floats32:
        """Each neuron's weighted sum, less its threshold."""
        check_is_fitted(self, "network_")
        require_no_labels(X)
        rows = dense(validate_data(self, with_nan_for_masked(X), reset=False, accept_sparse="csr"))
        logits = self.network_.forward(
            checked_inputs(self.network_.architecture, rows), logits=True
        )
        return logits[:, 0] if len(self.classes_) == 2 else logits

    def predict(self, X: Any) -> NDArray[Any]:
        logits = self.decision_function(X)
        chosen = (logits >= 0).astype(int) if logits.ndim == 1 else logits.argmax(axis=1)
        return np.asarray(self.classes_[chosen])

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if run := state.get("run_"):
            state["run_"] = run.to_json()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if run := state.get("run_"):
            self.run_ = Run.from_json(run)
