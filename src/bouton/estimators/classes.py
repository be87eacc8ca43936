"""Between a caller's labels and the indices of classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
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
