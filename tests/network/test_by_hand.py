"""The textbook's worked examples."""

import naive_network as naive
import numpy as np
import pytest

import bouton
from bouton import InputError, Network
from bouton.core.notices import BoutonWarning

CORNERS, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


def neuron(weights, threshold, output="step"):
    return Network.from_weights([np.c_[weights]], thresholds=[[threshold]], output=output)


@pytest.mark.parametrize(
    ("inputs", "weights", "threshold", "total"),
    [([0.8, 0.1, 0.3], [0.35, 0.52, 0.02], 1.5, 0.338), ([0, 1, 1], [0.71, 0.27, 0.95], 2, 1.22)],
)
def test_a_neuron_below_its_threshold_stays_silent(inputs, weights, threshold, total):
    (layer,) = neuron(weights, threshold).trace(inputs).layers
    assert (layer.sums[0], layer.thresholds[0]) == pytest.approx((total, threshold), abs=1e-6)
    assert layer.outputs[0] == 0
    assert neuron(weights, threshold, "sign").predict(inputs) == -1


def test_a_neuron_fires_when_its_decimal_sum_just_reaches_its_threshold():
    rng = np.random.default_rng(0)
    hundredths, x = rng.integers(-99, 100, (5, 300)), rng.integers(0, 11, 5)
    exact = x @ hundredths / 1000
    for above, fires in (0, 1), (0.0001, 0):
        network = Network.from_weights([hundredths / 100], [exact + above])
        assert set(network.predict(x / 10)) == {fires}


def test_xor_by_hand_survives_saving(tmp_path):
    network = Network.from_weights([[[1, 1], [1, 1]], [[-2], [1]]], thresholds=[[1.5, 0.5], [0.5]])
    network.save(tmp_path / "xor.bouton")
    assert bouton.load(tmp_path / "xor.bouton").predict(CORNERS).ravel().tolist() == XOR


def test_a_trace_shows_the_step_that_training_takes():
    network = Network([3, 4, 2], "sigmoid", "sigmoid", seed=0, weight_range=1)
    x, y, before = np.array([[0.2, -1, 0.7]]), np.array([[0, 1]]), network.parameters
    trace = network.trace(x[0], y[0], learning_rate=0.5)
    np.testing.assert_equal(network.parameters, before)
    slopes = naive.gradients(before, ["sigmoid"] * 2, "squared", x, y, np.ones(1))
    network.train(x, y, learning_rate=0.5, epochs=1)
    for n, layer in enumerate(trace.layers, start=1):
        np.testing.assert_allclose(layer.gradients, -slopes[f"biases.{n}"], rtol=1e-5)
        moved = before[f"weights.{n}"] + layer.weight_changes
        np.testing.assert_allclose(network.weights[n - 1], moved, atol=1e-6)
        moved = layer.thresholds + layer.threshold_changes
        np.testing.assert_allclose(network.thresholds[n - 1], moved, atol=1e-6)
    assert f"{trace.layers[0].weight_changes[2, 3]:.4g}" in str(trace)


def test_backpropagation_learns_xor_on_nearly_every_seed():
    def learns(seed):
        network = Network([2, 4, 1], "sigmoid", "sigmoid", seed=seed)
        network.train(
            CORNERS,
            XOR,
            learning_rate=0.7,
            momentum=0.9,
            batch_size=1,
            epochs=2000,
            stop_error=0.01,
        )
        return network.predict(CORNERS).round().ravel().tolist() == XOR

    assert sum(map(learns, range(20))) >= 18


def test_a_perceptron_says_when_no_line_will_do_and_keeps_its_best():
    network = Network([2, 1], output="step", seed=0)
    with pytest.warns(BoutonWarning, match="No line separates"):
        run = network.train(CORNERS, XOR)
    assert run.separable is False
    assert np.mean(network.predict(CORNERS).ravel() == XOR) == 0.75


def test_a_perceptron_says_when_it_only_needs_longer():
    x = np.linspace(100, 101, 20)
    with pytest.warns(BoutonWarning, match="needs more epochs"):
        assert Network([1, 1], output="step", seed=0).train(x, x > 100.5, epochs=2).separable


@pytest.mark.parametrize(
    ("weights", "thresholds", "words"),
    [
        ([[1, 2]], None, r"weights\[0\] needs a row for each input"),
        ([[[1, 2]], [[1]]], None, r"shape \(2, neurons\)"),
        ([[[1, 2]]], [[1]], "2 neurons"),
        ([[[1]]], [[1], [2]], "1 layer of weights but 2"),
        ([[[np.inf]]], None, "finite"),
    ],
)
def test_weights_that_do_not_fit_are_named(weights, thresholds, words):
    with pytest.raises(InputError, match=words):
        Network.from_weights(weights, thresholds)
