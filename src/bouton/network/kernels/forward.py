"""The forward pass: each layer's sums, then its outputs, a panel of neurons at a time."""

from bouton.compute.bfloat16 import stack_rows, store_paired
from bouton.compute.gemm import PANEL, Matrix, Prefetch, matmul
from bouton.compute.jit import inline, routine
from bouton.compute.memory import load, read, round_up, store, write
from bouton.compute.processor import LANES
from bouton.compute.random import splitmix64, uniform_lanes
from bouton.compute.vector import lane_sum, magnitude, splat, where
from bouton.network.kernels.activations import SIGN, SOFTMAX, STEP, activation, softmax
from bouton.network.kernels.records import SCRATCH_CELLS, SCRATCH_ROWS, Record, panel_rows
from bouton.network.kernels.sharing import GRAIN, end_stage, own_rows, owns_next


@inline
def _weigh(
    job: Record, below: Record, layer: Record, first: int, last: int, neuron: int, columns: int
) -> None:
    """sums = the constant 1 and the outputs below, times a panel of biases and weights."""
    panel = layer.weights + neuron * panel_rows(below.width)
    sums = Matrix(layer.sums + first * layer.stride + neuron, layer.stride)
    halves = layer.halves
    inputs = below.outputs + first * below.stride - 1
    # In halves the biases take a row of cells to themselves, as the constant takes a cell.
    depth = 1 + ((below.width + 1) >> halves if halves else below.width)
    # Equal blocks, which may reach into the spare square: 256 inputs and a bias are still one.
    most = (SCRATCH_ROWS + LANES) * (2 - halves)
    block = (depth - 1) // ((depth - 1) // most + 1) + 1
    for start in range(0, depth, block):
        count, weights = min(block, depth - start), panel + start * columns
        if halves:
            biases, weights = int(start == 0), job.scratch
            stack_rows(weights, columns, panel, columns, biases, columns)
            source = panel + (2 * (start + biases) - 1) * columns
            stack_rows(
                weights + biases * columns, columns, source, columns, 2 * (count - biases), columns
            )
        fetches = job.prefetches and (start + count < depth or owns_next(job, neuron, layer.width))
        coming = panel + ((start + count) << halves) * columns
        ahead = Prefetch(coming, (block << halves) * columns if fetches else 0, 1, 0)
        left, right = Matrix(inputs + start, below.stride), Matrix(weights, columns)
        matmul(sums, left, 1, right, last - first, columns, count, start > 0, halves, ahead)


@inline
def _weigh_narrow(job: Record, below: Record, layer: Record, first: int, last: int) -> None:
    """The same sums for a few neurons, which would leave most of a tile's lanes idle. Here the
    lanes run along the inputs.
    """
    inputs, column = round_up(below.width, LANES), job.scratch
    for neuron in range(layer.width):
        weights, sums = layer.weights + neuron, layer.sums + neuron
        for k in range(inputs):
            write(column + k, read(weights + (k + 1) * LANES))
        for row in range(first, last):
            outputs, total = below.outputs + row * below.stride, splat(0.0)
            for k in range(0, inputs, LANES):
                total += load(outputs + k) * load(column + k)
            write(sums + row * layer.stride, read(weights) + lane_sum(total))


@inline
def _settle_ties(
    below: Record, layer: Record, first: int, last: int, neuron: int, columns: int
) -> None:
    """A sum that misses its threshold by no more than rounding reaches it: 0.7 + 0.2 is 0.9."""
    panel = layer.weights + neuron * panel_rows(below.width)
    for row in range(first, last):
        inputs = below.outputs + row * below.stride - 1
        for column in range(0, columns, LANES):
            size = splat(0.0)
            for k in range(below.width + 1):
                size += magnitude(load(panel + k * columns + column) * read(inputs + k))
            at = layer.sums + row * layer.stride + neuron + column
            store(at, where(magnitude(load(at)) <= size * 2.0**-22, 0.0, load(at)))


@routine
def _activate(
    layer: Record,
    first: int,
    last: int,
    start: int,
    columns: int,
    learns: bool,
    dropout: float,
    key: int,
) -> None:
    """Turn sums into outputs. If the layer `learns`, keep the slopes for the way back.

    A gain g makes a hidden neuron's output x + g (f(x) - x), and an input's g x.
    """
    width, stride, kind, gains = layer.width, layer.stride, layer.activation, layer.gains
    sums, outputs, gain_slopes = layer.sums, layer.outputs, layer.gain_slopes
    straight, boost = 1.0 if layer.weights else 0.0, 1.0 / (1.0 - dropout)
    pairs = layer.stacked_outputs
    for neuron in range(start, start + columns, LANES):
        gain = load(gains + neuron) if gains else splat(1.0)
        for row in range(first, last):
            cell = row * stride + neuron
            x = load(sums + cell)
            y, slope = activation(kind, x)
            gain_slope = y - straight * x
            if gains:
                y, slope = straight * x + gain * gain_slope, straight + gain * (slope - straight)
            if dropout:
                kept = where(uniform_lanes(key, row * width + neuron) < dropout, 0.0, boost)
                y, slope, gain_slope = y * kept, slope * kept, gain_slope * kept
            if pairs:
                store_paired(outputs + row * stride, neuron, y)
            else:
                store(outputs + cell, y)
            if learns:
                store(sums + cell, slope)
                if gains:
                    store(gain_slopes + cell, gain_slope)


@inline
def forward(job: Record, layers: Record, rows: int, learns: bool, fade: float, key: int) -> None:
    final = len(layers) - 1
    for number in range(final + 1):
        layer, below = layers[number], layers[max(number - 1, 0)]
        padded, kind = round_up(layer.width, LANES), layer.activation
        dropout = layer.dropout * fade
        mask = splitmix64(key, number) if dropout else 0
        for neuron in range(0, padded, PANEL if number else padded):
            first, last, columns = 0, rows, padded
            if number:
                first, last = own_rows(job, neuron, padded, rows, GRAIN)
                columns = min(PANEL, padded - neuron)
                if first == last:
                    continue
                is_narrow = 4 * layer.width <= LANES and 3 * LANES <= below.width <= SCRATCH_CELLS
                if is_narrow and number == final:
                    _weigh_narrow(job, below, layer, first, last)
                else:
                    _weigh(job, below, layer, first, last, neuron, columns)
            if kind in (STEP, SIGN):
                _settle_ties(below, layer, first, last, neuron, columns)
            if kind != SOFTMAX and (number or layer.gains):
                _activate(
                    layer, first, last, neuron, columns, learns and number < final, dropout, mask
                )
        if number:  # Each thread has an input layer of its own.
            end_stage(job)
    top = layers[final]
    if top.activation == SOFTMAX and job.thread == 0:
        softmax(top.outputs, top.sums, top.stride, rows, top.width)
