"""A classifier's cut-off and costs are parameters, which also act on a fitted one."""

import numpy as np
import pytest
from sklearn.base import clone

import bouton

QUICK = {"members": 2, "epochs": 5, "random_state": 0, "n_jobs": 1}
COSTS = {"miss": 4, "false_alarm": 1}
_RNG = np.random.default_rng(0)
X = _RNG.normal(size=(300, 2))
Y = np.where(X[:, 0] + _RNG.normal(size=300) > 1, "bad", "good")  # The rare class sorts first.


@pytest.mark.parametrize(
    ("given", "cutoff"),
    [({"cutoff": 0.1}, 0.1), ({"costs": COSTS}, 0.2), ({"cutoff": 0.3, "costs": COSTS}, 0.3)],
)
def test_setting_them_after_fit_equals_fitting_with_them(given, cutoff):
    later = bouton.Classifier(**QUICK).fit(X, Y)
    usual, chances = later.predict(X), later.predict_proba(X)[:, 0]
    for name, value in given.items():
        setattr(later, name, value)
    refitted = clone(later).fit(X, Y)
    for classifier in later, refitted:
        assert np.array_equal(classifier.predict(X) == "bad", chances >= cutoff)
    assert later.model_.scores == pytest.approx(refitted.model_.scores)
    assert not np.array_equal(later.predict(X), usual)
    assert np.array_equal(later.set_params(cutoff=None, costs=None).predict(X), usual)


def test_a_wrong_cutoff_is_refused_and_changes_nothing():
    classifier = bouton.Classifier(cutoff=0.3, costs=COSTS, **QUICK).fit(X, Y)
    with pytest.raises(bouton.InputError, match="below 1"):
        classifier.cutoff = 30
    assert classifier.cutoff == classifier.model_.cutoff == 0.3


def test_they_are_refused_where_they_could_not_act():
    with pytest.raises(bouton.InputError, match="two classes"):
        bouton.Classifier(cutoff=0.3, **QUICK).fit(X, np.arange(300) % 3)
    with pytest.raises(bouton.InputError, match="need a cutoff"):
        bouton.Classifier(costs=COSTS, **QUICK).partial_fit(X, Y, ["bad", "good"])
    online = bouton.Classifier(cutoff=0.3, **QUICK).partial_fit(X, Y, ["bad", "good"])
    assert np.array_equal(online.predict(X) == "bad", online.predict_proba(X)[:, 0] >= 0.3)
