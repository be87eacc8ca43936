import numpy as np
import pytest
from examples import QUICK, houses, sales

import bouton
from bouton import InputError, Network

X, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


def xor_by_hand():
    return Network.from_weights([[[1, 1], [1, 1]], [[1], [-1]]], [[0.5, 1.5], [0.5]])


@pytest.mark.parametrize(
    ("names", "answers"),
    [
        ([], XOR),
        (["1:2"], [0, 1, 1, 1]),  # Without AND, it is OR.
        (["1:1"], [0, 0, 0, 0]),
        (["0:1"], [0, 1, 0, 1]),
        (["0:2-1:1"], [0, 0, 1, 0]),
        (["0:2 -> 1:1", "1:2-2:1"], [0, 0, 1, 1]),
    ],
)
def test_named_parts_are_knocked_out_of_a_copy(names, answers):
    network = xor_by_hand()
    assert network.knock_out(*names).predict(X).ravel().tolist() == answers
    assert network.predict(X).ravel().tolist() == XOR


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("2:1", "is an output"),
        ("1:0", "counted from 1"),
        ("1:3", "layer 1 has 2 neurons"),
        ("3:1", "layers are 0 to 2"),
        ("0:1-2:1", "one layer to the next"),
        ("h1", "names no neuron or link"),
    ],
)
def test_a_wrong_name_says_why(name, message):
    with pytest.raises(InputError, match=message):
        xor_by_hand().knock_out(name)


def test_exactly_the_stated_share_of_hidden_neurons_is_lost():
    # Ten hidden neurons each add a tenth of the answer, so the error is the share that is gone.
    adder = Network.from_weights(
        [np.ones((1, 10)), np.full((10, 1), 0.1)], None, "linear", "linear"
    )
    damage = adder.damage([[1.0]], [1.0], parts="neurons", shares=[0, 0.31, 0.5, 1], repeats=3)
    shares, scores = damage.curves["neurons"]
    assert (damage.score, list(damage.curves)) == ("rmse", ["neurons"])
    assert shares.tolist() == [0, 0.3, 0.5, 1]
    assert scores == pytest.approx(np.repeat(shares[:, None], 3, axis=1), abs=1e-6)


def test_links_are_lost_at_random_and_a_larger_share_includes_the_smaller():
    # The weights are powers of two, so the error spells out which links are gone.
    adder = Network.from_weights([2.0 ** np.arange(10)[:, None]], output="linear")
    arguments = np.ones((1, 10)), [1023]
    ((kind, (shares, scores)),) = adder.damage(*arguments).curves.items()
    gone = np.rint(scores).astype(int)
    assert kind == "links"
    assert (np.bitwise_count(gone) == np.rint(10 * shares)[:, None]).all()
    assert (gone[:-1] & gone[1:] == gone[:-1]).all()
    assert len(set(gone[5])) > 1
    assert (adder.damage(*arguments).curves["links"].scores == scores).all()
    assert (adder.damage(*arguments, seed=1).curves["links"].scores != scores).any()


@pytest.mark.parametrize(("table", "target"), [(sales, "dear"), (houses, "price")])
def test_a_models_curve_runs_from_its_own_score_to_the_baseline(table, target):
    model, rows = bouton.train(table(), target, **QUICK), table(200, seed=1)
    evaluation, damage = model.evaluate(rows), model.damage(rows, shares=[0, 1], repeats=2)
    assert damage.baseline == pytest.approx(evaluation.baseline[damage.score])
    for _, (whole, ruined) in damage.curves.values():
        assert whole == pytest.approx(evaluation.scores[damage.score])
        assert ruined == pytest.approx(damage.baseline, rel=0.2)
    assert model.damage(rows, shares=[0], rows=50).rows == 50


def test_a_model_loses_named_parts_in_one_member_and_with_them_its_scores():
    model = bouton.train(sales(), "dear", members=2, **QUICK)
    weaker = model.knock_out("1:3", member=2)
    (first, second), (_, before) = weaker.ensemble.networks, model.ensemble.networks
    assert first is model.ensemble.networks[0]
    assert not second.weights[1][2].any()
    assert before.weights[1][2].any()
    assert (weaker.scores, bool(model.scores)) == ({}, True)
    with pytest.raises(InputError, match="no member 3"):
        model.knock_out("1:3", member=3)


@pytest.mark.parametrize(
    "options", [{"shares": [1.5]}, {"shares": []}, {"repeats": 0}, {"parts": "neurons"}]
)
def test_wrong_options_are_refused(options):
    with pytest.raises(InputError):
        Network([2, 1], output="step").damage(X, XOR, **options)


def test_one_share_will_do_and_a_misspelt_option_is_named():
    assert xor_by_hand().damage(X, XOR, shares=0.5).curves["links"].shares.tolist() == [0.5]
    with pytest.raises(InputError, match="shares must be numbers"):
        xor_by_hand().damage(X, XOR, shares="half")
    with pytest.raises(InputError, match="Did you mean 'repeats'"):
        xor_by_hand().damage(X, XOR, repeat=2)
    with pytest.raises(InputError, match="Did you mean 'repeats'"):
        bouton.train(houses(), "price", members=1, **QUICK).damage(houses(), repeat=2)
