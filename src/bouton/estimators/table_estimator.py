"""What `Classifier` and `Regressor` share: scikit-learn's validation, then `bouton.train`."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

import narwhals.dependencies
import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from bouton.core.arrays import Floats
from bouton.core.errors import InputError
from bouton.core.masks import with_nan_for_masked
from bouton.core.notices import emit
from bouton.ensemble.options import NetworkOptions
from bouton.estimators.base import Estimator, dense
from bouton.estimators.splitting import Splitting
from bouton.files.options import ReadOptions
from bouton.files.schema import ColumnSchema
from bouton.model.finishing import Extras
from bouton.model.model import Model
from bouton.model.partial_fit import partial_fit, untrained_model
from bouton.model.pipeline import HoldOut
from bouton.model.table_plan import plan_table
from bouton.model.validation_rows import read_validation
from bouton.objectives.target import Target
from bouton.preprocessing.image_columns import with_image_features
from bouton.preprocessing.labelled_table import LabelledTable, read_labelled_table
from bouton.preprocessing.options import DataOptions
from bouton.preprocessing.table import table_preprocessor


@dataclass(eq=False, repr=False)
class TableEstimator(Estimator):
    # As for a splitter: groups that are routed to the outer folds are meant for the inner ones too.
    __metadata_request__fit: ClassVar = {"groups": True}

    hidden: Sequence[int] | None = None
    _: KW_ONLY
    effort: str = "medium"
    compact: bool = False
    families: str | Sequence[str] | None = None
    activation: str | None = None
    members: int | None = None
    optimizer: str | None = None
    learning_rate: float | None = None
    momentum: float | None = None
    epochs: int | None = None
    batch_size: int | str | None = None
    dropout: float | None = None
    weight_decay: float | None = None
    precision: str = "auto"
    seconds: float | None = None
    random_state: Any = None
    n_jobs: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Rows of one of the `groups` share a fold. `X_val` scores and calibrates `model_`."""
        return self._fit(
            X, y, sample_weight, Splitting(groups, X_val, y_val, sample_weight_val), False
        )

    @abstractmethod
    def _fit(
        self, X: Any, y: Any, sample_weight: Any, splitting: Splitting, partial: bool
    ) -> Self: ...

    @property
    def feature_importances_(self) -> Floats:
        """`model_.importance` in the order of X's columns. All are 0 if the model has no skill."""
        check_is_fitted(self, "model_")
        if not (shares := self.model_.importance) and not self.model_.scores:
            raise AttributeError("feature_importances_ needs held-out rows, which only fit has.")
        names = table_preprocessor(self.model_.intake).positions
        return np.array([shares.get(name, 0.0) for name in names])

    def _validated(self, X: Any, reset: bool) -> Any:
        """X as `bouton.train` takes it: a frame as it is, anything else as a checked array."""
        if not reset and self._matches_fit(X):
            return X
        is_frame = narwhals.dependencies.is_into_dataframe(X)
        if not is_frame:
            X = with_nan_for_masked(X)
            X = check_array(
                X, accept_sparse=True, dtype=None, ensure_all_finite="allow-nan", estimator=self
            )
        validate_data(self, X, reset=reset, skip_check_array=True)
        if is_frame and hasattr(self, "feature_names_in_"):
            return X
        if hasattr(X, "iloc") and any(dtype.kind not in "biuf" for dtype in X.dtypes):
            # An array would lose the types of these numbered columns.
            return X.set_axis([f"x{column}" for column in range(X.shape[1])], axis=1)
        return np.asarray(dense(X))

    def _matches_fit(self, X: Any) -> bool:
        """The fast path: scikit-learn's validation takes longer than predicting a row."""
        if (names := getattr(self, "feature_names_in_", None)) is not None:
            return type(X).__name__ == "DataFrame" and list(X.columns) == names.tolist()
        is_numbers = type(X) is np.ndarray and X.dtype.kind in "fiu" and X.size > 0
        return is_numbers and X.shape[1:] == (self.n_features_in_,) and not np.isinf(X).any()

    def _train(
        self,
        X: Any,
        y: Floats,
        target: Target,
        data_options: DataOptions,
        partial: bool,
        splitting: Splitting,
    ) -> None:
        """`y` holds numbers, or indices of the target's classes."""
        data_options = replace(data_options, compact=self.compact)
        if partial and self.compact and not hasattr(self, "model_"):
            raise InputError("A compact model is distilled by fit, so call that first.")
        warm_start = partial and hasattr(self, "model_")
        if not warm_start:
            self._reset()
        rows = self._validated(X, reset=not warm_start)
        network = self._options(NetworkOptions)
        if warm_start:
            model = replace(self.model_, threads=self._threads())
        else:
            # A column that is constant in a first small batch may matter later.
            table = splitting.grouped(_table(rows, y, target, data_options, screen=not partial))
            table = with_image_features(table, self.effort, self._threads())
            hold_out = self._hold_out(table, splitting)
            table = _with_classes(table, target)
            seed, threads = self._seed(), self._threads()
            if partial:
                model = untrained_model(table, network, seed, threads)
            else:
                extras = Extras.BEYOND_RANGE | Extras.REPORT
                plan = plan_table(table, data_options, network, seed, extras, hold_out=hold_out)
                model = plan.train(threads)
                emit(*plan.warnings)
        if partial:
            partial_fit(model, rows, y, data_options, network)
        self.model_: Model = model

    def _hold_out(self, table: LabelledTable, splitting: Splitting) -> HoldOut | None:
        if splitting.X_val is None:
            return None
        rows, y = self._validated(splitting.X_val, reset=False), splitting.y_val
        given = rows, _label_columns(y, table.target), splitting.sample_weight_val
        return HoldOut.of(read_validation(table, given, None, ReadOptions(), self._threads()))

    def _predict_raw(self, X: Any) -> Floats:
        check_is_fitted(self, "model_")
        model = replace(self.model_, threads=self._threads())
        return model.predict_outputs(self._validated(X, reset=False))


def _table(
    rows: Any, y: Floats, target: Target, data_options: DataOptions, screen: bool
) -> LabelledTable:
    """Classes go through the reader as indices, since it would merge "a" with "A"."""
    columns = _label_columns(y, target)
    by_index = replace(target, classes=tuple(tuple(range(len(own))) for own in target.classes))
    # In scikit-learn the caller cross-validates, and says what the groups are.
    return read_labelled_table(
        rows, by_index, columns, data_options, ReadOptions(), screen, find_group=False
    )


def _label_columns(y: Floats, target: Target) -> dict[str, Floats]:
    if len(columns := y.reshape(len(y), -1).T) != len(target.names):
        raise InputError(f"y_val has {len(columns)} columns, and y has {len(target.names)}.")
    return dict(zip(target.names, columns, strict=True))


def _with_classes(table: LabelledTable, target: Target) -> LabelledTable:
    schema = dict(table.schema)
    if target.classes and isinstance(target.classes[0][0], str):
        schema[target.names[0]] = ColumnSchema("text", keep_case=True)
    return replace(table, target=replace(table.target, classes=target.classes), schema=schema)
