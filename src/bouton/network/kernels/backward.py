"""The backward pass: deltas go down through the layers, and each layer is updated as they pass.

A batch that is too long for the cache comes in several pieces. Its gradient then adds up in
memory until the last piece. Otherwise no whole gradient is ever stored: each strip of it is used
while it is still in the nearest cache.
"""

from bouton.compute.jit import inline, routine
from bouton.compute.memory import clear, load, round_up, store
from bouton.compute.processor import LANES
from bouton.compute.tiles import PANEL, STRIP, multiply, transpose_square
from bouton.network.kernels.optimizers import Update, descend
from bouton.network.kernels.records import Record, neuron_weights, panel_rows

# The transposed weights for this many neurons stay in the nearest cache.
_TURNED_ROWS = 128
SCRATCH_CELLS = _TURNED_ROWS * PANEL


@inline
def _pass_down(job: Record, below: Record, layer: Record, rows: int) -> None:
    """deltas below = this layer's deltas, times its transposed weights."""
    inputs, neurons = round_up(below.width, LANES), round_up(layer.width, LANES)
    height, turned = panel_rows(below.width), job.scratch
    for first_input in range(0, inputs, PANEL):
        columns = min(PANEL, inputs - first_input)
        for first_neuron in range(0, layer.width, _TURNED_ROWS):
            depth = min(_TURNED_ROWS, layer.width - first_neuron)
            for neuron in range(first_neuron, first_neuron + depth, LANES):
                weights, panel_width = neuron_weights(layer.weights, height, neurons, neuron)
                for column in range(0, columns, LANES):
                    transpose_square(
                        turned + (neuron - first_neuron) * columns + column, columns,
                        weights + (1 + first_input + column) * panel_width, panel_width,
                    )  # fmt: skip
            multiply(
                below.deltas + first_input, below.stride,
                layer.deltas + first_neuron, layer.stride, 1,
                turned, columns,
                rows, columns, depth, first_neuron > 0,
            )  # fmt: skip


@inline
def _learn_weights(
    job: Record, update: Update, below: Record, layer: Record, rows: int, opens: bool, closes: bool
) -> None:
    """gradient = the transposed outputs below, times this layer's deltas."""
    padded, height = round_up(layer.width, LANES), panel_rows(below.width)
    for neuron in range(0, padded, PANEL):
        columns, panel = min(PANEL, padded - neuron), layer.weights + neuron * height
        for first in range(0, below.width + 1, STRIP):
            strip, count = panel + first * columns, min(STRIP, below.width + 1 - first)
            gradient = job.scratch if opens and closes else strip + job.to_gradient
            multiply(
                gradient, columns,
                below.outputs - 1 + first, 1, below.stride,
                layer.deltas + neuron, layer.stride,
                count, columns, rows, not opens,
            )  # fmt: skip
            if not closes:
                continue
            biases = 0 if first else columns
            if biases:
                descend(job, update, strip, gradient, biases, layer.bias_pace, False)
            weights = count * columns - biases
            descend(
                job, update, strip + biases, gradient + biases, weights, layer.weight_pace, True
            )


@inline
def _through_activation(job: Record, layer: Record, rows: int) -> None:
    """Turn deltas at the outputs into deltas at the sums, and add to the gains' gradient."""
    width, stride, deltas, slopes = layer.width, layer.stride, layer.deltas, layer.sums
    gains, gradient, gain_slopes = layer.gains, layer.gains + job.to_gradient, layer.gain_slopes
    for row in range(0, rows * stride, stride):
        for neuron in range(0, width, LANES):
            delta = load(deltas + row + neuron)
            store(deltas + row + neuron, delta * load(slopes + row + neuron))
            if gains:
                pull = delta * load(gain_slopes + row + neuron)
                store(gradient + neuron, load(gradient + neuron) + pull)


@routine
def backward(
    job: Record, layers: Record, update: Update, rows: int, opens: bool, closes: bool
) -> None:
    """Learn from a piece of rows, which `opens` its batch, `closes` it, both or neither."""
    for number in range(len(layers) - 1, 0, -1):
        layer, below = layers[number], layers[number - 1]
        if number > 1 or below.gains:
            _pass_down(job, below, layer, rows)
            gradient = below.gains + job.to_gradient
            if below.gains and opens:
                clear(gradient, below.width)
            _through_activation(job, below, rows)
            if below.gains and closes:
                descend(job, update, below.gains, gradient, below.width, below.gain_pace, True)
        _learn_weights(job, update, below, layer, rows, opens, closes)
