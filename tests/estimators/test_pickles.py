"""A pickle names no module of bouton but the one that restores it, so modules are free to move."""

import io
import pickle

import numpy as np
import polars as pl
import pytest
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
    """A copy, and the globals of bouton that its pickle names."""
    names = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    copy = Recorder(io.BytesIO(pickle.dumps(value))).load()
    return copy, {name for name in names if name.startswith("bouton")}


@each_estimator
def test_an_unfitted_estimator_keeps_its_parameters(estimator):
    copy, names = round_trip(estimator)
    assert names == {"bouton.core.pickling.restore"}
    assert (type(copy), copy.get_params()) == (type(estimator), estimator.get_params())


@each_estimator
def test_a_fitted_estimator_names_nothing_beyond_its_model(estimator):
    fitted = clone(estimator).fit(X, Y)
    model = getattr(fitted, "model_", None) or getattr(fitted, "network_", None)
    assert round_trip(fitted)[1] == {"bouton.core.pickling.restore"} | round_trip(model)[1]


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
    assert names == {"bouton.core.pickling.restore"}
    assert (copy.wanted_clusters, copy.threads, copy.labels) == (4, 1, som.labels)
    assert copy.place(frame).equals(som.place(frame))


def test_a_perceptron_keeps_its_run_and_its_subclass():
    live = OwnPerceptron(epochs=3).fit(X, Y)
    copy, _ = round_trip(live)
    assert (type(copy), copy.run_) == (OwnPerceptron, live.run_)
