"""A network's forward pass as ONNX nodes."""

from collections.abc import Sequence

import numpy as np

from bouton.core.arrays import Floats32
from bouton.export.graph import TOLERANCE, Graph, Output, Value, joined
from bouton.network.architecture import EMBEDDINGS, INPUT_SCALE
from bouton.network.base import BaseNetwork
from bouton.network.convolution.folding import folded
from bouton.network.convolution.onnx import flat_maps
from bouton.network.kernels.activations import ACTIVATIONS, TIE_TOLERANCE

_EXAMPLE_ROWS = 8


def network_graph(network: BaseNetwork) -> Graph:
    graph, architecture, rng = Graph(["x"]), network.architecture, np.random.default_rng(0)
    # Quarters are short to write, and often land a step neuron's sum on its threshold.
    rows = rng.integers(-4, 5, (_EXAMPLE_ROWS, architecture.sizes[0])).astype(np.float32) / 4
    if lengths := architecture.embeddings:
        rows[:, -len(lengths) :] = np.abs(rows[:, -len(lengths) :]) * np.subtract(lengths, 1)
    rows = rows.reshape(-1, *architecture.image or architecture.sizes[:1])
    x = graph.input("x", rows, rows.shape[1:], meaning="The network's inputs")
    outputs = ACTIVATIONS[architecture.output].onnx(network_logits(network, x))
    expected = network.predict(rows)
    if expected.ndim > 2:
        outputs = outputs.apply_indexed("Reshape", [0, *architecture.output_shape])
    tolerance = TOLERANCE * max(1.0, float(np.abs(expected).max()))
    facts = {"meaning": "The output layer's values", "tolerance": [tolerance]}
    graph.output(Output("prediction", outputs, expected, facts))
    return graph


def network_logits(network: BaseNetwork, inputs: Value) -> Value:
    """logits[row, output], for float32 inputs[row, input], or for images."""
    (architecture, parameters), x = folded(network.architecture, network.parameters), inputs
    if architecture.image:
        x = flat_maps(architecture, parameters, x)
    if lengths := architecture.embeddings:
        x = _embed(x, architecture.sizes[0] - len(lengths), lengths, parameters[EMBEDDINGS])
    if architecture.learned_scales:
        x = x * parameters[INPUT_SCALE]
    z, first = x, len(architecture.maps)
    for layer, name in enumerate(architecture.activations[first:], start=first + 1):
        weights, biases = parameters[f"weights.{layer}"], parameters[f"biases.{layer}"]
        activation = ACTIVATIONS[name]
        z = _round_ties(x, weights, biases) if activation.is_threshold else x @ weights + biases
        if layer < len(architecture.activations):
            x = activation.onnx(z)
            if architecture.learned_scales:
                x = z + (x - z) * parameters[f"gains.{layer}"]
    return z


def _embed(inputs: Value, plain: int, lengths: Sequence[int], vectors: Floats32) -> Value:
    """The plain inputs, then for each other one the vector at that position in its table."""
    positions = inputs.take(plain + np.arange(len(lengths)), axis=1)
    floor, ends = positions.apply("Floor"), np.cumsum(lengths)
    index = floor.astype(np.int64) + (ends - lengths)
    table = inputs.graph.constant(vectors)
    lower, upper = table.take(index), table.take((index + 1).apply("Min", ends - 1))
    interpolated = lower + (upper - lower) * (positions - floor).apply_indexed("Unsqueeze", [2])
    before = [inputs.take(np.arange(plain), axis=1)] if plain else []
    return joined([*before, interpolated.apply("Flatten", axis=1)])


def _round_ties(x: Value, weights: Floats32, biases: Floats32) -> Value:
    """A sum that misses its threshold by no more than rounding reaches it, as in the kernel.

    In 64 bits, so that the order in which a runtime adds does not decide a tie.
    """
    x = x.astype(np.float64)
    z, size = x @ weights + biases, x.apply("Abs") @ np.abs(weights) + np.abs(biases)
    return z.replace_where(z.apply("Abs") <= size * TIE_TOLERANCE, 0).astype(np.float32)
