"""A network's forward pass as nodes, from its architecture and its parameters."""

from collections.abc import Callable, Sequence

import numpy as np

from bouton.core.arrays import Floats32
from bouton.export.graph import Value, joined
from bouton.network.architecture import STEPS
from bouton.network.network import Network

ACTIVATIONS: dict[str, Callable[[Value], Value]] = {
    "linear": lambda x: x,
    "relu": lambda x: x.apply("Relu"),
    "silu": lambda x: x * x.apply("Sigmoid"),
    "sigmoid": lambda x: x.apply("Sigmoid"),
    "tanh": lambda x: x.apply("Tanh"),
    "step": lambda x: (x >= 0).astype(np.float32),
    "sign": lambda x: (x >= 0).astype(np.float32) * 2 - 1,
    "softmax": lambda x: x.apply("Softmax", axis=1),
}


def network_outputs(network: Network, inputs: Value) -> Value:
    return ACTIVATIONS[network.architecture.output](network_logits(network, inputs))


def network_logits(network: Network, inputs: Value) -> Value:
    """The last layer's sums[row, output], for inputs[row, input] of 32 bits."""
    shape, parameters, x = network.architecture, network.parameters, inputs
    if shape.embeddings:
        x = _embedded(
            x, shape.sizes[0] - len(shape.embeddings), shape.embeddings, parameters["curves"]
        )
    if shape.learned_scales:
        x = x * parameters["gains.0"]
    for layer, activation in enumerate(shape.activations, start=1):
        weights, biases = parameters[f"weights.{layer}"], parameters[f"biases.{layer}"]
        sums = _settled_sums(x, weights, biases) if activation in STEPS else x @ weights + biases
        if layer < len(shape.activations):
            x = ACTIVATIONS[activation](sums)
            if shape.learned_scales:
                x = sums + (x - sums) * parameters[f"gains.{layer}"]
    return sums


def _embedded(inputs: Value, plain: int, lengths: Sequence[int], points: Floats32) -> Value:
    """The plain inputs, then for each other one the point at that position on its curve."""
    positions = inputs.take(plain + np.arange(len(lengths)), axis=1)
    whole, ends = positions.apply("Floor"), np.cumsum(lengths)
    index = whole.astype(np.int64) + (ends - lengths)
    curves = inputs.graph.constant(points)
    here, onward = curves.take(index), curves.take((index + 1).apply("Min", ends - 1))
    mixed = here + (onward - here) * (positions - whole).along("Unsqueeze", [2])
    before = [inputs.take(np.arange(plain), axis=1)] if plain else []
    return joined([*before, mixed.apply("Flatten", axis=1)])


def _settled_sums(x: Value, weights: Floats32, biases: Floats32) -> Value:
    """A sum that misses its threshold by no more than rounding reaches it, as in the kernel.

    In 64 bits, so that the order in which a runtime adds does not decide a tie.
    """
    x = x.astype(np.float64)
    sums, size = x @ weights + biases, x.apply("Abs") @ np.abs(weights) + np.abs(biases)
    return sums.unless(sums.apply("Abs") <= size * 2.0**-22, 0).astype(np.float32)
