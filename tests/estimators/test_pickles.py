"""A pickle names no module of bouton but the one that restores it, so modules are free to move."""

import pickle

import numpy as np
import polars as pl
import pytest
from oracles import RESTORE, pickled_names
from sklearn.base import clone
from sklearn.datasets import load_iris

from bouton import Classifier, Perceptron, Regressor, SelfOrganizingMap

pytestmark = pytest.mark.filterwarnings("ignore:No line separates")

X, Y = load_iris(return_X_y=True)
QUICK = {"hidden": (4,), "members": 2, "epochs": 2, "n_jobs": 1}
ESTIMATORS = [
    Classifier(**QUICK, random_state=0),
    Regressor(**QUICK, random_state=0),
    Perceptron(epochs=3, random_state=0),
    SelfOrganizingMap((3, 4), clusters=2, random_state=0),
]
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)


class OwnPerceptron(Perceptron):
    pass


def round_trip(value):
    return pickle.loads(pickle.dumps(value)), pickled_names(value)


@each_estimator
def test_an_unfitted_estimator_keeps_its_parameters(estimator):
    copy, names = round_trip(estimator)
    assert names == RESTORE
    assert (type(copy), copy.get_params()) == (type(estimator), estimator.get_params())


@each_estimator
def test_a_fitted_estimator_names_no_module_that_may_move(estimator):
    assert pickled_names(clone(estimator).fit(X, Y)) == RESTORE


@each_estimator
def test_training_goes_on_alike(estimator):
    live = clone(estimator).fit(X, Y)
    copy, _ = round_trip(live)
    assert vars(copy).keys() == vars(live).keys()
    assert np.array_equal(copy.partial_fit(X, Y).predict(X), live.partial_fit(X, Y).predict(X))


def test_a_map_resumes_in_the_middle_of_its_schedule():
    live = SelfOrganizingMap((6, 6), random_state=0).partial_fit(X)
    copy, _ = round_trip(live)
    assert np.array_equal(copy.partial_fit(X).weights_, live.partial_fit(X).weights_)


def test_a_map_of_a_table_keeps_what_its_file_does_not():
    frame = pl.DataFrame(X).with_columns(kind=Y, size=np.where(X[:, 0] > 6, "long", "short"))
    som = SelfOrganizingMap(clusters=4, label="kind", n_jobs=1).fit(frame).map_
    copy, names = round_trip(som)
    assert names == RESTORE
    assert (copy.wanted_clusters, copy.threads, copy.labels) == (4, 1, som.labels)
    assert copy.place(frame).equals(som.place(frame))


def test_a_perceptron_keeps_its_run_and_its_subclass():
    live = OwnPerceptron(epochs=3).fit(X, Y)
    copy, _ = round_trip(live)
    assert (type(copy), copy.run_) == (OwnPerceptron, live.run_)
