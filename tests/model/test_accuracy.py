"""The default model against scikit-learn's gradient boosting, on tables that need no download."""

import numpy as np
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import brier_score_loss, mean_squared_error
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

import bouton

REGRESSION = (
    datasets.load_diabetes(return_X_y=True),
    datasets.make_friedman1(1500, noise=1, random_state=0),
    datasets.make_friedman3(1500, noise=0.1, random_state=0),
)
CLASSIFICATION = (
    datasets.load_breast_cancer(return_X_y=True),
    datasets.make_hastie_10_2(1500, random_state=0),
    datasets.make_classification(1500, n_informative=6, n_classes=3, flip_y=0.05, random_state=0),
)


def error_ratio(x, y, task):
    x, new_x, y, new_y = train_test_split(x, y, test_size=0.5, random_state=0)
    peer, method, error = HistGradientBoostingRegressor, "predict", mean_squared_error
    if task == "classification":
        peer, method, error = HistGradientBoostingClassifier, "predict_proba", brier_score_loss
    with threadpool_limits(1):
        models = bouton.train(x, labels=y, task=task, threads=1), peer(random_state=0).fit(x, y)
        ours, theirs = (error(new_y, getattr(model, method)(new_x)) for model in models)
    return (ours / theirs) ** 0.5


def test_the_default_model_beats_gradient_boosting():
    ratios = [error_ratio(*table, "regression") for table in REGRESSION]
    ratios += [error_ratio(*table, "classification") for table in CLASSIFICATION]
    assert max(ratios) < 1
    assert np.exp(np.mean(np.log(ratios))) < 0.85
