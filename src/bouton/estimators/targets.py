"""Validate y, and encode its classes as indices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_array, column_or_1d

from bouton.core.arrays import Ints
from bouton.core.errors import InputError, listed
from bouton.core.masks import with_nan_for_masked
from bouton.estimators.base import dense


def known_classes(estimator: Any, y: Any, declared: Any, partial: bool) -> NDArray[Any]:
    """Those of y; for `partial_fit`, those that its first call declared."""
    check_classification_targets(y)
    earlier = getattr(estimator, "classes_", None) if partial else None
    if partial and declared is None and earlier is None:
        raise InputError("classes must be passed on the first call to partial_fit.")
    if partial and declared is None:
        return np.asarray(earlier)
    classes = np.asarray(unique_labels(declared) if partial else np.unique(y))
    if earlier is not None and not np.array_equal(classes, earlier):
        raise InputError(f"classes={declared!r} is not the same as on the first call: {earlier!r}.")
    if len(classes) < 2:
        raise InputError(
            f"y has only one class, {listed(classes.tolist())}: nothing to tell apart."
        )
    return classes


def class_indices(y: Any, classes: NDArray[Any], name: str = "y") -> Ints:
    y = column_or_1d(y, warn=True)
    if not (known := np.isin(y, classes)).all():
        raise InputError(
            f"{name} holds {listed(np.unique(y[~known]).tolist())}, not among the classes that "
            f"were declared, or seen in training: {listed(classes.tolist())}."
        )
    return np.asarray(np.searchsorted(classes, y))


def class_weights(class_weight: Any, classes: NDArray[Any], y: Any, partial: bool) -> Any:
    """By scikit-learn's rules, which allow a weight for a class that a fold happens to lack."""
    if not (class_weight is None or isinstance(class_weight, dict) or class_weight == "balanced"):
        raise InputError(f"class_weight must be 'balanced' or a dict, not {class_weight!r}.")
    if partial and class_weight == "balanced":
        raise InputError(
            "partial_fit sees one batch at a time, and cannot balance the classes from that. "
            "Give class_weight as a dict."
        )
    return compute_class_weight(class_weight, classes=classes, y=y)


def checked_target(estimator: Any, y: Any, dtype: Any) -> Any:
    if y is None:
        name = type(estimator).__name__
        raise InputError(f"{name} requires y to be passed, but the target y is None.")
    y = with_nan_for_masked(y)
    # NumPy would turn a NaN in a list of words into the word "nan".
    values = np.asarray(dense(y), object if isinstance(y, list | tuple) else None)
    if values.dtype == object and any(map(_is_missing, values.flat)):
        raise InputError("y has missing values. Leave those rows out, as bouton.train does.")
    y = np.asarray(dense(y))  # scikit-learn would make floats of pandas' Int64 and boolean.
    return check_array(y, ensure_2d=False, dtype=dtype, input_name="y", estimator=estimator)


def _is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def target_names(y: Any) -> tuple[str, ...]:
    """Names that no frame's column is likely to have."""
    return ("(y)",) if y.ndim == 1 else tuple(f"(y{column})" for column in range(y.shape[1]))
