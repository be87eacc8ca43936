import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.datasets import load_iris, make_multilabel_classification
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from bouton import Classifier, InputError, Perceptron, Regressor, load

QUICK = {"hidden": (16,), "members": 2, "epochs": 30, "random_state": 0, "n_jobs": 1}
X, Y = load_iris(return_X_y=True)


def excused(_estimator):
    why = "a weighted row and a repeated row fall into different batches and folds"
    return {f"check_sample_weight_equivalence_on_{kind}_data": why for kind in ("dense", "sparse")}


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [Classifier(**QUICK), Regressor(**QUICK), Perceptron()], expected_failed_checks=excused
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_arrays_sparse_matrices_and_frames_give_the_same_model():
    names = ["a", "b", "c", "d"]
    forms = [
        scipy.sparse.csr_array(X),
        pd.DataFrame(X, columns=names),
        pd.DataFrame(X),
        pl.DataFrame(X, names),
    ]
    expected = Regressor(**QUICK).fit(X, Y + 100).predict(X)
    for form in forms:
        np.testing.assert_array_equal(Regressor(**QUICK).fit(form, Y + 100).predict(form), expected)


def test_a_pandas_frame_may_hold_text_and_missing_values():
    rng = np.random.default_rng(0)
    wood = rng.choice(["oak", "elm", None], 300)
    frame = pd.DataFrame(
        {
            "wood": pd.Categorical(wood),
            "size": pd.array([None, *rng.integers(9, size=299)], "Int64"),
        }
    )
    labels = np.where(wood == "oak", "hard", "soft")
    assert Classifier(**QUICK).fit(frame, labels).predict(frame).tolist() == labels.tolist()


def test_no_column_of_an_array_is_dropped():
    x = np.column_stack([np.arange(100), np.full(100, 7)])
    fitted = Regressor(**QUICK).fit(x, 2 * x[:, 0])
    assert len(fitted.model_.intake.encoding.columns) == 2
    assert fitted.score(x, 2 * x[:, 0]) > 0.98


def test_several_labels_are_independent():
    x, y = make_multilabel_classification(400, n_classes=4, random_state=0)
    predicted = Classifier(**QUICK).fit(x, y).predict(x)
    assert predicted.shape == y.shape
    assert np.mean(predicted == y) > 0.8
    assert predicted.sum(axis=1).max() > 1


def test_pipelines_and_grid_search():
    pipeline = make_pipeline(StandardScaler(), Classifier(**QUICK))
    search = GridSearchCV(pipeline, {"classifier__learning_rate": [1e-9, 0.05]}, cv=2).fit(X, Y)
    assert search.best_params_ == {"classifier__learning_rate": 0.05}
    assert search.best_score_ > 0.9


@pytest.mark.parametrize("estimator", [Classifier(**QUICK), Perceptron(random_state=0)])
def test_partial_fit_learns_a_late_class_and_refuses_an_undeclared_one(estimator):
    names = np.array(["x", "y", "z"])[Y]
    x = np.eye(3)[Y] + X[:, :3] / 10
    estimator.partial_fit(x[:100], names[:100], classes=["x", "y", "z"])
    for _ in range(30):
        estimator.partial_fit(x, names)
    assert estimator.score(x, names) > 0.95
    with pytest.raises(InputError, match="'w', not among"):
        estimator.partial_fit(x[:1], ["w"])


def test_partial_fit_goes_on_alike_after_a_pickle_and_the_model_does_not_grow():
    live = Regressor(**QUICK).fit(X, Y)
    frozen = pickle.dumps(live)
    revived = pickle.loads(frozen)
    for _ in range(60):
        live.partial_fit(X, -Y)
        revived.partial_fit(X, -Y)
    np.testing.assert_array_equal(live.predict(X), revived.predict(X))
    assert live.score(X, -Y) > 0.8
    assert len(pickle.dumps(live)) <= len(frozen)


def test_partial_fit_says_once_that_it_drops_the_other_families(caplog):
    fitted = Regressor(families="linear", effort="low", random_state=0, n_jobs=1).fit(X, Y)
    with caplog.at_level("INFO"):
        fitted.partial_fit(X, Y).partial_fit(X, Y)
    assert caplog.text.count("loses its 5 other members") == 1


WORDS = np.array(["A", "a", "null"])[Y]
BOTH = [Classifier(**QUICK), Perceptron(random_state=0, epochs=1)]


def test_the_inner_model_predicts_the_callers_classes_and_can_be_saved(tmp_path):
    fitted = Classifier(**QUICK).fit(X, WORDS)
    fitted.model_.save(tmp_path / "iris.bouton")
    model = load(tmp_path / "iris.bouton")
    assert model.classes == ["A", "a", "null"]
    assert model.predict(X).tolist() == fitted.predict(X).tolist()
    table = pl.DataFrame(X[:100], ["x0", "x1", "x2", "x3"]).hstack([pl.Series("(y)", WORDS[:100])])
    assert model.evaluate(table).scores["accuracy"] == fitted.score(X[:100], WORDS[:100])


@pytest.mark.parametrize(("dtype", "kind"), [("Int64", "i"), ("boolean", "b")])
def test_pandas_classes_keep_their_type(dtype, kind):
    assert Classifier(**QUICK).fit(X, pd.Series(Y > 0).astype(dtype)).predict(X).dtype.kind == kind


@pytest.mark.parametrize(
    "y", [[np.nan, *WORDS[1:]], pd.Series([None, *WORDS[1:]], dtype="string"), [None, *Y[1:]]]
)
def test_a_missing_class_is_refused_however_it_is_spelled(y):
    with pytest.raises(InputError, match="missing values"):
        Classifier(**QUICK).fit(X, y)


@pytest.mark.parametrize("estimator", BOTH)
def test_class_weights_name_classes_exactly_and_may_name_an_absent_one(estimator):
    def fitted(class_weight, y):
        return clone(estimator).set_params(class_weight=class_weight).fit(X, y).predict(X).tolist()

    y = np.where(Y == 1, "yes", "no")
    assert fitted({"no": 1, "yes": 9, "yesterday": 1}, y) == fitted({"yes": 9}, y)
    for wrong, classes in ({"yesterday": 9}, y), ({0.5: 9}, Y), ("1=9", Y + 1):
        with pytest.raises(ValueError, match="class_weight"):
            fitted(wrong, classes)


@pytest.mark.parametrize("estimator", BOTH)
def test_a_failed_fit_leaves_no_old_model_under_new_classes(estimator):
    estimator = clone(estimator).fit(X, WORDS)
    with pytest.raises(InputError):
        estimator.partial_fit(X, WORDS, sample_weight=[1])
    assert set(estimator.predict(X)) <= set(WORDS)
    with pytest.raises(InputError):
        estimator.fit(X, Y, sample_weight=[1])
    with pytest.raises(NotFittedError):
        estimator.predict(X)


def test_a_refused_batch_leaves_the_classes_alone():
    estimator = Classifier(**QUICK).partial_fit(X, WORDS, classes=WORDS)
    with pytest.raises(InputError, match="does not fit"):
        estimator.partial_fit(X, np.eye(3, dtype=int)[Y])
    assert estimator.classes_.tolist() == ["A", "a", "null"]


def test_a_lone_rows_weights_scale_the_perceptrons_step():
    estimator = Perceptron(learning_rate=0.5, class_weight={"yes": 3}, random_state=0)
    before = estimator.partial_fit([[0, 0]], ["yes"], classes=["no", "yes"]).coef_.copy()
    row = -100 * before
    estimator.partial_fit(row, ["yes"], sample_weight=[2])
    assert estimator.coef_ - before == pytest.approx(0.5 * 3 * 2 * row)


def test_a_perceptron_stops_early_only_on_many_rows_or_when_told():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 3))
    y = X[:, 0] + rng.normal(size=5000) > 0
    run = Perceptron(random_state=0).fit(X, y).run_
    assert (run.stopped_by, run.epochs - run.kept_epoch) == ("patience", 2)
    run = Perceptron(patience=7, random_state=0).fit(X, y).run_
    assert run.epochs - run.kept_epoch == 7
    # These gain nothing for many epochs, and are separated all the same.
    narrow = Perceptron(epochs=1000, random_state=0).fit([[5], [6], [7], [8]], [0, 0, 1, 1])
    assert narrow.run_.stopped_by == "converged"
    assert narrow.n_iter_ > 10
