"""What `Classifier` and `Regressor` share: scikit-learn's checks, in front of `bouton.train`."""

from collections.abc import Sequence
from dataclasses import fields
from numbers import Integral
from typing import Any, Self

import joblib
import narwhals.dependencies
import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from bouton.core.checks import require_memory
from bouton.core.errors import InputError
from bouton.files.options import ReadOptions
from bouton.models.examples import gather_examples
from bouton.models.increments import learn_more, untrained_model
from bouton.models.options import DataOptions, NetworkOptions
from bouton.models.target import Reals, Target
from bouton.models.training import train_on


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


def dense(X: Any) -> Any:
    if not scipy.sparse.issparse(X):
        return X
    what = f"A sparse matrix of the shape {X.shape}, once expanded,"
    require_memory(32 * X.shape[0] * X.shape[1], what, "Reduce it first, as TruncatedSVD does.")
    return X.toarray()


class TableEstimator(BaseEstimator):  # type: ignore[misc]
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
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.hidden = hidden
        self.effort = effort
        self.precision = precision
        self.activation = activation
        self.members = members
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.batch_size = batch_size
        self.dropout = dropout
        self.weight_decay = weight_decay
        self.seconds = seconds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def _rows(self, X: Any, reset: bool) -> Any:
        """X as `bouton.train` takes it: a frame as it is, anything else as a checked array."""
        is_frame = narwhals.dependencies.is_into_dataframe(X)
        if not is_frame:
            X = check_array(
                X, accept_sparse=True, dtype=None, ensure_all_finite="allow-nan", estimator=self
            )
        validate_data(self, X, reset=reset, skip_check_array=True)
        if is_frame and hasattr(self, "feature_names_in_"):
            return X
        return np.asarray(dense(X))

    def _learn(
        self, X: Any, labels: Reals, target: Target, sample_weight: Any, partial: bool
    ) -> Self:
        """`labels` are numbers, or indices of the target's classes."""
        goes_on = partial and hasattr(self, "model_")
        rows = self._rows(X, reset=not goes_on)
        given = {
            f.name: getattr(self, f.name) for f in fields(NetworkOptions) if hasattr(self, f.name)
        }
        network = NetworkOptions(**given)
        parts = DataOptions(sample_weight=sample_weight, class_weight=self._class_weight(partial))
        threads = None if self.n_jobs is None else joblib.effective_n_jobs(self.n_jobs)
        answers = dict(zip(target.names, labels.reshape(len(labels), -1).T, strict=True))
        if not goes_on:
            # A column that is constant in a first small batch may matter later.
            examples = gather_examples(rows, target, answers, parts, ReadOptions(), not partial)
            seed = seed_of(self.random_state)
            if partial:
                self.model_ = untrained_model(examples, network, seed, threads)
            else:
                self.model_ = train_on(examples, parts, network, seed, threads, audit=False)
        if partial:
            learn_more(self.model_, rows, labels, parts, network)
        return self

    def _class_weight(self, partial: bool) -> Any:
        return None

    def _estimates(self, X: Any) -> Reals:
        check_is_fitted(self, "model_")
        return self.model_.estimate(self._rows(X, reset=False))


def checked_target(estimator: BaseEstimator, y: Any, dtype: Any) -> Any:
    if y is None:
        name = type(estimator).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None.")
    y = check_array(dense(y), ensure_2d=False, dtype=dtype, input_name="y", estimator=estimator)
    if y.dtype == object and any(cell is None for cell in y.flat):
        raise InputError("y has missing values. Leave those rows out, as bouton.train does.")
    return y


def target_names(y: Any) -> tuple[str, ...]:
    """Names that no frame's column is likely to have."""
    return ("(y)",) if y.ndim == 1 else tuple(f"(y{column})" for column in range(y.shape[1]))
