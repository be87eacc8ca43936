"""Every row of the tables of activations and losses. A new row joins these tests by itself.

tests/export checks the same activations against ONNX Runtime.
"""

import inspect
import re

import numpy as np
import pytest

from bouton import Network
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


def test_the_help_names_every_activation():
    assert set(re.findall(r'"(\w+)"', Network.__doc__)) == set(ACTIVATIONS)
    listed = re.search(r"neurons' activation: (.*)\.", inspect.getsource(NetworkOptions))[1]
    assert set(re.split(r", | or ", listed)) == set(HIDDEN_ACTIVATIONS)
