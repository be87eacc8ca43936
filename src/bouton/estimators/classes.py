"""Between a caller's labels and the indices of classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import column_or_1d

from bouton.core.errors import InputError, listed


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


def class_indices(y: Any, classes: NDArray[Any]) -> NDArray[np.intp]:
    y = column_or_1d(y, warn=True)
    if not (known := np.isin(y, classes)).all():
        raise InputError(
            f"y holds {listed(np.unique(y[~known]).tolist())}, not among the classes that were "
            f"declared: {listed(classes.tolist())}."
        )
    return np.asarray(np.searchsorted(classes, y))


def weight_of_each(class_weight: Any, classes: NDArray[Any], y: Any, partial: bool) -> Any:
    """By scikit-learn's rules, which allow a weight for a class that a fold happens to lack."""
    if not (class_weight is None or isinstance(class_weight, dict) or class_weight == "balanced"):
        raise InputError(f"class_weight must be 'balanced' or a dict, not {class_weight!r}.")
    if partial and class_weight == "balanced":
        raise InputError(
            "partial_fit sees one batch at a time, and cannot balance the classes from that. "
            "Give class_weight as a dict."
        )
    return compute_class_weight(class_weight, classes=classes, y=y)
