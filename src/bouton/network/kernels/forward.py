"""The forward pass: each layer's sums, then its outputs."""

from bouton.compute.jit import inline, routine
from bouton.compute.memory import load, read, round_up, store
from bouton.compute.processor import LANES
from bouton.compute.random import mix, uniform_lanes
from bouton.compute.tiles import PANEL, multiply
from bouton.compute.vector import magnitude, splat, where
from bouton.network.kernels.activations import SIGN, SOFTMAX, STEP, activation, softmax
from bouton.network.kernels.records import Record, neuron_weights, panel_rows


@inline
def _weigh(below: Record, layer: Record, rows: int) -> None:
    """sums = the constant 1 and the outputs below, times the biases and weights."""
    padded, height = round_up(layer.width, LANES), panel_rows(below.width)
    for neuron in range(0, padded, PANEL):
        columns, panel = min(PANEL, padded - neuron), layer.weights + neuron * height
        multiply(
            layer.sums + neuron, layer.stride,
            below.outputs - 1, below.stride, 1,
            panel, columns,
            rows, columns, below.width + 1, False,
        )  # fmt: skip


@inline
def _settle_ties(below: Record, layer: Record, rows: int) -> None:
    """A sum that misses its threshold by no more than rounding reaches it: 0.7 + 0.2 is 0.9."""
    padded, height = round_up(layer.width, LANES), panel_rows(below.width)
    for row in range(rows):
        inputs = below.outputs + row * below.stride - 1
        for neuron in range(0, padded, LANES):
            weights, columns = neuron_weights(layer.weights, height, padded, neuron)
            size = splat(0.0)
            for k in range(below.width + 1):
                size += magnitude(load(weights + k * columns) * read(inputs + k))
            at = layer.sums + row * layer.stride + neuron
            store(at, where(magnitude(load(at)) <= size * 2.0**-22, 0.0, load(at)))


@routine
def activate(
    layer: Record, rows: int, is_input: bool, learns: bool, dropout: float, key: int
) -> None:
    """Turn sums into outputs. If the layer `learns`, keep the slopes for the way back.

    A gain g makes a hidden neuron's output x + g (f(x) - x), and an input's g x.
    """
    width, stride, kind, gains = layer.width, layer.stride, layer.activation, layer.gains
    sums, outputs, gain_slopes = layer.sums, layer.outputs, layer.gain_slopes
    straight, boost = 0.0 if is_input else 1.0, 1.0 / (1.0 - dropout)
    for row in range(rows):
        for neuron in range(0, width, LANES):
            cell = row * stride + neuron
            x = load(sums + cell)
            y, slope = activation(kind, x)
            gain_slope = y - straight * x
            if gains:
                gain = load(gains + neuron)
                y, slope = straight * x + gain * gain_slope, straight + gain * (slope - straight)
            if dropout:
                kept = where(uniform_lanes(key, row * width + neuron) < dropout, 0.0, boost)
                y, slope, gain_slope = y * kept, slope * kept, gain_slope * kept
            store(outputs + cell, y)
            if learns:
                store(sums + cell, slope)
                if gains:
                    store(gain_slopes + cell, gain_slope)


@routine
def forward(layers: Record, rows: int, learns: bool, dropout: float, key: int) -> None:
    last = len(layers) - 1
    for number in range(last + 1):
        layer = layers[number]
        if number:
            _weigh(layers[number - 1], layer, rows)
            if layer.activation in (STEP, SIGN):
                _settle_ties(layers[number - 1], layer, rows)
        if layer.activation == SOFTMAX:
            softmax(layer.outputs, layer.sums, layer.stride, rows, layer.width)
        elif number or layer.gains:
            share = dropout if 0 < number < last else 0.0
            activate(layer, rows, number == 0, learns and number < last, share, mix(key, number))
