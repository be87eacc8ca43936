"""`fit` with groups or a validation set, directly and by metadata routing."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.metrics import accuracy_score, root_mean_squared_error
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import bouton

QUICK = {"members": 5, "epochs": 10, "hidden": [16], "n_jobs": 1, "random_state": 0}


def rows(count, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(50, 10, (count, 2))
    return X, X[:, 0] + rng.normal(0, 5, count)


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.mark.parametrize("form", [np.asarray, list, pd.Series, lambda g: [f"p{n}" for n in g]])
def test_groups_keep_a_memorised_target_from_the_score(form):
    rng, groups = np.random.default_rng(0), np.arange(400) // 10
    X = rng.normal(size=(40, 8))[groups] + rng.normal(0, 0.01, (400, 8))
    y, estimator = rng.normal(size=40)[groups], bouton.Regressor(**QUICK | {"epochs": 40})
    assert estimator.fit(X, y).model_.scores["r2"] > 0.6
    weights = np.arange(400) % 7 > 0
    assert estimator.fit(X, y, weights, groups=form(groups)).model_.scores["r2"] < 0.25


def test_a_classifier_is_scored_on_the_validation_set_and_heeds_its_cutoff():
    (X, y), (X_val, y_val), weights = rows(300, 0), rows(100, 1), np.arange(100) % 3
    X, X_val = (pd.DataFrame(own, columns=["a", "b"]) for own in (X, X_val))
    y, y_val = (np.where(own > 50, "A", "a") for own in (y, y_val))
    fitted = bouton.Classifier(**QUICK).fit(
        X, y, X_val=X_val, y_val=y_val, sample_weight_val=weights
    )
    for cutoff in 0.5, 0.2:
        fitted.model_.cutoff = cutoff
        predicted = fitted.predict(X_val)
        assert np.array_equal(predicted == "a", fitted.predict_proba(X_val)[:, 1] >= cutoff)
        expected = accuracy_score(y_val, predicted, sample_weight=weights)
        assert fitted.model_.scores["accuracy"] == pytest.approx(expected)


def test_several_labels_are_validated_too():
    (X, _), (X_val, _) = rows(300, 0), rows(100, 1)
    fitted = bouton.Classifier(**QUICK).fit(X, X > 50, X_val=X_val, y_val=X_val > 50)
    expected = np.mean(fitted.predict(X_val) == (X_val > 50))
    assert fitted.model_.scores["accuracy"] == pytest.approx(expected)


@pytest.mark.usefixtures("routing")
def test_a_search_routes_both_through_a_pipeline():
    (X, y), (X_val, y_val) = rows(200, 0), rows(70, 1)
    regressor = bouton.Regressor(**QUICK).set_fit_request(X_val=True, y_val=True)
    pipeline = Pipeline(
        [("scale", StandardScaler()), ("fit", regressor)], transform_input=["X_val"]
    )
    search = GridSearchCV(pipeline, {"fit__epochs": [3, 6]}, cv=GroupKFold(2), error_score="raise")
    search.fit(X, y, groups=np.arange(200) // 5, X_val=X_val, y_val=y_val)
    model = search.best_estimator_[-1].model_
    assert model.summary.group == "groups"
    expected = root_mean_squared_error(y_val, search.predict(X_val))
    assert model.scores["rmse"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"groups": np.arange(5)}, r"shape \(50,\)"),
        ({"X_val": np.ones((5, 2))}, "both X_val and y_val"),
        ({"sample_weight_val": np.ones(5)}, "both X_val and y_val"),
        ({"X_val": np.ones((5, 3)), "y_val": np.ones(5)}, "3 features"),
        ({"X_val": np.ones((5, 2)), "y_val": np.ones(4)}, "5 rows but 4 labels"),
        ({"X_val": np.ones((5, 2)), "y_val": np.full(5, 7)}, "y_val holds 7"),
    ],
)
def test_wrong_metadata_is_refused(given, message):
    with pytest.raises(ValueError, match=message):
        bouton.Classifier(**QUICK).fit(rows(50, 0)[0], np.arange(50) % 2, **given)
