"""What `Classifier` and `Regressor` share: scikit-learn's checks, in front of `bouton.train`."""

from collections.abc import Sequence
from dataclasses import fields, replace
from numbers import Integral
from typing import Any

import joblib
import narwhals.dependencies
import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from bouton.core.arrays import Floats
from bouton.core.checks import require_memory
from bouton.core.errors import InputError
from bouton.ensemble.options import DataOptions, NetworkOptions
from bouton.files.options import ReadOptions
from bouton.files.schema import ColumnSchema
from bouton.model.model import Model
from bouton.model.partial_fit import learn_more, untrained_model
from bouton.model.table_training import train_on
from bouton.objectives.target import Target
from bouton.preprocessing.dataset import LabelledTable, read_labelled_table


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


def forget(estimator: BaseEstimator) -> None:
    """Before a new fit, so that one which fails leaves no mixture of the old and the new."""
    for name in [name for name in vars(estimator) if name.endswith("_") and name[0] != "_"]:
        delattr(estimator, name)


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
        self.hidden = hidden
        self.effort = effort
        self.precision = precision
        self.activation = activation
        self.members = members
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.momentum = momentum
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
        if not reset and self._is_as_fitted(X):
            return X
        is_frame = narwhals.dependencies.is_into_dataframe(X)
        if not is_frame:
            X = check_array(
                X, accept_sparse=True, dtype=None, ensure_all_finite="allow-nan", estimator=self
            )
        validate_data(self, X, reset=reset, skip_check_array=True)
        if is_frame and hasattr(self, "feature_names_in_"):
            return X
        return np.asarray(dense(X))

    def _is_as_fitted(self, X: Any) -> bool:
        """Whether X plainly passes scikit-learn's checks, which take longer than a row's answer."""
        if (names := getattr(self, "feature_names_in_", None)) is not None:
            return type(X).__name__ == "DataFrame" and list(X.columns) == names.tolist()
        is_numbers = type(X) is np.ndarray and X.dtype.kind in "fiu" and X.size > 0
        return is_numbers and X.shape[1:] == (self.n_features_in_,) and not np.isinf(X).any()

    def _learn(
        self, X: Any, labels: Floats, target: Target, parts: DataOptions, partial: bool
    ) -> None:
        """`labels` are numbers, or indices of the target's classes."""
        goes_on = partial and hasattr(self, "model_")
        if not goes_on:
            forget(self)
        rows = self._rows(X, reset=not goes_on)
        network = NetworkOptions(**{f.name: getattr(self, f.name) for f in fields(NetworkOptions)})
        if goes_on:
            model = replace(self.model_, threads=self._threads())
        else:
            # A column that is constant in a first small batch may matter later.
            examples = _examples(rows, labels, target, parts, screen=not partial)
            seed, threads = seed_of(self.random_state), self._threads()
            if partial:
                model = untrained_model(examples, network, seed, threads)
            else:
                model = train_on(examples, parts, network, seed, threads, audit=False)
        if partial:
            learn_more(model, rows, labels, parts, network)
        self.model_: Model = model

    def _threads(self) -> int | None:
        return None if self.n_jobs is None else int(joblib.effective_n_jobs(self.n_jobs))

    def _estimates(self, X: Any) -> Floats:
        check_is_fitted(self, "model_")
        return replace(self.model_, threads=self._threads()).estimate(self._rows(X, reset=False))


def _examples(
    rows: Any, labels: Floats, target: Target, parts: DataOptions, screen: bool
) -> LabelledTable:
    """Classes pass the reader as indices: its rules for cells would merge "a" with "A"."""
    answers = dict(zip(target.names, labels.reshape(len(labels), -1).T, strict=True))
    by_index = replace(target, classes=tuple(tuple(range(len(own))) for own in target.classes))
    examples = read_labelled_table(rows, by_index, answers, parts, ReadOptions(), screen)
    readings = dict(examples.readings)
    if target.classes and isinstance(target.classes[0][0], str):
        readings[target.names[0]] = ColumnSchema("text", keep_case=True)
    return replace(examples, target=target, readings=readings)


def checked_target(estimator: BaseEstimator, y: Any, dtype: Any) -> Any:
    if y is None:
        name = type(estimator).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None.")
    # NumPy would turn a NaN in a list of words into the word "nan".
    cells = np.asarray(dense(y), object if isinstance(y, list | tuple) else None)
    if cells.dtype == object and any(map(_is_missing, cells.flat)):
        raise InputError("y has missing values. Leave those rows out, as bouton.train does.")
    y = np.asarray(dense(y))  # scikit-learn would make floats of pandas' Int64 and boolean.
    return check_array(y, ensure_2d=False, dtype=dtype, input_name="y", estimator=estimator)


def _is_missing(cell: Any) -> bool:
    return cell is None or type(cell).__name__ == "NAType" or bool(cell != cell)


def target_names(y: Any) -> tuple[str, ...]:
    """Names that no frame's column is likely to have."""
    return ("(y)",) if y.ndim == 1 else tuple(f"(y{column})" for column in range(y.shape[1]))
