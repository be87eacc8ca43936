"""What all the estimators share."""

from numbers import Integral
from typing import Any, TypeVar

import joblib
import scipy.sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from bouton.core.checks import require_memory
from bouton.core.options import option_names
from bouton.core.pickling import PickledByName

_Record = TypeVar("_Record")


class Estimator(PickledByName, BaseEstimator):
    """Each is a dataclass, whose fields are its parameters. scikit-learn gives it its `repr`."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _reset(self) -> None:
        """Drop the fitted attributes, so that a failed fit leaves no mixture of old and new."""
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)

    def _options(self, kind: type[_Record]) -> _Record:
        return kind(**{name: getattr(self, name) for name in option_names(kind)})

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _threads(self) -> int | None:
        return None if self.n_jobs is None else int(joblib.effective_n_jobs(self.n_jobs))


def dense(X: Any) -> Any:
    if not scipy.sparse.issparse(X):
        return X
    what = f"A sparse matrix of the shape {X.shape}, once expanded,"
    require_memory(32 * X.shape[0] * X.shape[1], what, "Reduce it first, as TruncatedSVD does.")
    return X.toarray()
