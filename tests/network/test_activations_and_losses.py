"""Every row of the tables of activations and losses. A new row joins these tests by itself.

tests/export checks the same activations against ONNX Runtime.
"""

import inspect
import re

import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error, mean_pinball_loss, mean_tweedie_deviance

from bouton import InputError, Network
from bouton.ensemble.options import NetworkOptions
from bouton.network.kernels.activations import ACTIVATIONS, HIDDEN_ACTIVATIONS
from bouton.network.kernels.losses import LOSSES

# Away from 0, where a rectifier has its kink, by more than the step of the differences.
POINTS, STEP = np.linspace(-4, 4, 40), 0.01
OUTPUTS = [*HIDDEN_ACTIVATIONS, "softmax"]


def layer(activation, preactivations):
    """For the input 0, its neurons have these pre-activations."""
    weights = np.zeros((1, len(preactivations)))
    return Network.from_weights([weights], [-preactivations], output=activation)


def outputs(activation, preactivations):
    return layer(activation, preactivations).predict([0]).astype(float)


def bias_gradients(network, x, targets, **settings):
    before = network.parameters["biases.1"]
    network.train(x, targets, learning_rate=1, epochs=1, **settings)
    return before - network.parameters["biases.1"]


@pytest.mark.parametrize("name", HIDDEN_ACTIVATIONS)
def test_an_activations_derivative_agrees_with_finite_differences(name):
    # The output is the sum of the hidden layer's, and it lies 1 above its target.
    weights = np.zeros((1, len(POINTS))), np.ones((len(POINTS), 1))
    network = Network.from_weights(weights, [-POINTS, [0]], name, "linear")
    derivatives = bias_gradients(network, [[0]], network.predict([[0]]) - 1)
    differences = (outputs(name, POINTS + STEP) - outputs(name, POINTS - STEP)) / (2 * STEP)
    np.testing.assert_allclose(derivatives, differences, atol=1e-4)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_an_activation_has_the_bounds_that_it_declares(name):
    activation, found = ACTIVATIONS[name], outputs(name, np.array([-1e6, *POINTS, 1e6]))
    if activation.bounds is None:
        assert np.abs(found).max() > 1e5
    else:
        assert (found.min(), found.max()) == pytest.approx(activation.bounds, abs=1e-5)
    if name != "softmax":
        assert activation.is_threshold == (len(set(found)) == 2)


def test_no_two_activations_are_the_same_function():
    assert len({outputs(name, POINTS).tobytes() for name in ACTIVATIONS}) == len(ACTIVATIONS)


@pytest.mark.parametrize(
    ("loss", "output"),
    [(name, output) for name, row in LOSSES.items() for output in row.fused_with or OUTPUTS],
)
def test_the_gradient_of_a_loss_agrees_with_finite_differences(loss, output):
    logits, x, targets = np.array([-1.7, -0.4, 0.6, 2.2]), [[0]], [[0.1, 0.5, 0.15, 0.25]]

    def value(logits):
        # An epoch of one batch reports the loss from before its only update.
        return layer(output, logits).train(x, targets, loss=loss, epochs=1).history[0].loss

    differences = [(value(logits + d) - value(logits - d)) / (2 * STEP) for d in STEP * np.eye(4)]
    gradients = bias_gradients(layer(output, logits), x, targets, loss=loss)
    assert np.abs(gradients).max() > 0.01
    np.testing.assert_allclose(gradients, differences, atol=2e-4)


@pytest.mark.parametrize(
    ("settings", "oracle"),
    [
        ({"loss": "absolute"}, mean_absolute_error),
        ({"loss": "quantile", "quantile": 0.9}, lambda t, y: mean_pinball_loss(t, y, alpha=0.9)),
        ({"loss": "poisson"}, lambda t, y: mean_tweedie_deviance(t, np.exp(y), power=1) / 2),
        ({"loss": "gamma"}, lambda t, y: mean_tweedie_deviance(t, np.exp(y), power=2) / 2),
        (
            {"loss": "tweedie", "power": 1.3},
            lambda t, y: mean_tweedie_deviance(t, np.exp(y), power=1.3) / 2,
        ),
    ],
)
def test_a_loss_has_the_value_that_scikit_learn_gives(settings, oracle):
    targets = np.random.default_rng(0).poisson(2, len(POINTS)) + (settings["loss"] == "gamma")
    rows = [[0]], [targets]
    network = layer("linear", POINTS)
    run = network.train(*rows, validation=rows, epochs=1, learning_rate=1e-9, **settings)
    found = run.history[0].loss, run.history[0].validation_loss
    assert found == pytest.approx([oracle(targets, POINTS) * len(POINTS)] * 2, rel=1e-5)


def test_each_output_learns_its_own_quantile():
    levels, y = np.linspace(0.05, 0.95, 19), np.random.default_rng(0).random((2000, 1))
    network = Network([1, len(levels)], seed=0)
    network.train(0 * y, y.repeat(19, 1), loss="quantile", quantile=levels, schedule="linear")
    np.testing.assert_allclose(network.predict([0]), np.quantile(y, levels), atol=0.01)


@pytest.mark.parametrize(
    ("settings", "target", "message"),
    [
        ({"loss": "poisson"}, -1, "0 or more"),
        ({"loss": "gamma"}, 0, "above 0"),
        ({"loss": "tweedie", "power": 2}, 1, "below 2"),
        ({"loss": "quantile", "quantile": [0.1, 0.9]}, 1, "one for each"),
        ({"quantile": 0.9}, 1, 'is for loss="quantile"'),
    ],
)
def test_what_does_not_suit_a_loss_is_refused(settings, target, message):
    with pytest.raises(InputError, match=message):
        Network([1, 1]).train([[0]], [target], **settings)


def test_the_help_names_every_activation():
    assert set(re.findall(r'"(\w+)"', Network.__doc__)) == set(ACTIVATIONS)
    listed = re.search(r"neurons' activation: (.*)\.", inspect.getsource(NetworkOptions))[1]
    assert set(re.split(r", | or ", listed)) == set(HIDDEN_ACTIVATIONS)
