"""The forward pass: each layer's pre-activations, then its outputs, a panel at a time."""

from bouton.compute.bfloat16 import store_either, to_vnni
from bouton.compute.gemm import PANEL, Matrix, Prefetch, matmul
from bouton.compute.jit import call_kernel, inline, routine
from bouton.compute.memory import load, read, round_up, store, write
from bouton.compute.processor import HAS_BF16, HAS_INT16, LANES
from bouton.compute.random import splitmix64, uniform_lanes
from bouton.compute.vector import Vec, lane_sum, magnitude, splat, where
from bouton.network.kernels.activations import (
    LINEAR,
    RELU,
    SILU,
    SOFTMAX,
    TIE_TOLERANCE,
    activate,
    softmax,
)
from bouton.network.kernels.partition import GRAIN, Slab, own_slab, owns_next, synchronize
from bouton.network.kernels.records import SCRATCH_SIZE, Job, Layer, panel_rows


@inline
def _affine(job: Job, below: Layer, layer: Layer, slab: Slab) -> None:
    """Multiply the constant 1 and the outputs below by a panel of biases and weights."""
    first, last, neuron, columns = slab
    panel, bf16 = layer.weights + neuron * panel_rows(below.width), layer.bf16
    out = Matrix(layer.preactivations + first * layer.stride + neuron, layer.stride)
    inputs = below.outputs + first * below.stride - 1
    # In bfloat16 the biases take a row of words to themselves, as the constant takes a word.
    depth = 1 + ((below.width + bf16) >> bf16)
    # Equal blocks, which may reach into the spare square: 256 inputs and a bias are still one.
    most = (256 + 2 * LANES) >> bf16
    start, block = 0, depth if depth <= most else (depth - 1) // ((depth - 1) // most + 1) + 1
    while start < depth:
        count, weights = min(block, depth - start), panel + start * columns
        if HAS_BF16 and bf16:
            biases, weights = int(start == 0), job.scratch
            to_vnni(weights, panel, biases, columns)
            source = panel + (2 * (start + biases) - 1) * columns
            to_vnni(weights + biases * columns, source, 2 * (count - biases), columns)
        fetches = job.prefetches and (start + count < depth or owns_next(job, neuron, layer.width))
        following = panel + ((start + count) << bf16) * columns
        prefetch = Prefetch(following, (block << bf16) * columns if fetches else 0, 1, 0)
        left, right = Matrix(inputs + start, below.stride), Matrix(weights, columns)
        matmul(out, left, 1, right, last - first, columns, count, start > 0, bf16, prefetch)
        start += block


@inline
def _affine_narrow(job: Job, below: Layer, layer: Layer, first: int, last: int) -> None:
    """The same by dot products, for a few neurons that would leave most of a tile's lanes idle."""
    inputs, column = round_up(below.width, LANES), job.scratch
    for neuron in range(layer.width):
        weights, out = layer.weights + neuron, layer.preactivations + neuron
        for k in range(inputs):
            write(column + k, read(weights + (k + 1) * LANES))
        for row in range(first, last):
            outputs, total = below.outputs + row * below.stride, splat(0.0)
            for k in range(0, inputs, LANES):
                total += load(outputs + k) * load(column + k)
            write(out + row * layer.stride, read(weights) + lane_sum(total))


@inline
def _round_ties(below: Layer, layer: Layer, slab: Slab) -> None:
    """A sum that misses its threshold by no more than rounding reaches it: 0.7 + 0.2 is 0.9."""
    first, last, neuron, columns = slab
    panel = layer.weights + neuron * panel_rows(below.width)
    for row in range(first, last):
        inputs = below.outputs + row * below.stride - 1
        for column in range(0, columns, LANES):
            size = splat(0.0)
            for k in range(below.width + 1):
                size += magnitude(load(panel + k * columns + column) * read(inputs + k))
            at = layer.preactivations + row * layer.stride + neuron + column
            store(at, where(magnitude(load(at)) <= size * TIE_TOLERANCE, 0.0, load(at)))


@inline
def _scaled(x: Vec, y: Vec, scale: Vec, skip: float) -> Vec:
    return skip * x + scale * (y - skip * x)


@inline
def _scaled_outputs(activation: int, layer: Layer, slab: Slab, skip: float) -> None:
    first, last, start, columns = slab
    stride, preactivations, outputs = layer.stride, layer.preactivations, layer.outputs
    for neuron in range(start, start + columns, LANES):
        scale, at = load(layer.scales + neuron), first * stride + neuron
        for _ in range(first, last):
            x = load(preactivations + at)
            store(outputs + at, _scaled(x, activate(activation, (x,))[0], scale, skip))
            at += stride


@routine
def _activate(layer: Layer, slab: Slab, keeps_slopes: bool, dropout: float, key: int) -> None:
    """Apply the activation, the learned scales and inverted dropout (Srivastava et al., 2014).

    A scale s makes an input s x, and a hidden neuron's output x + s (f(x) - x): the scaling layer
    and the parametric activation of RealMLP (Holzmüller et al., 2024).
    """
    first, last, start, columns = slab
    width, stride, activation, scales = layer.width, layer.stride, layer.activation, layer.scales
    preactivations, outputs, scale_slopes = layer.preactivations, layer.outputs, layer.scale_slopes
    skip, boost = 1.0 if layer.weights else 0.0, 1.0 / (1.0 - dropout)
    feeds_bf16 = layer.vnni_outputs
    is_usual = activation in (SILU, RELU, LINEAR)
    if is_usual and scales and not (keeps_slopes or dropout or feeds_bf16):
        # Tables are predicted by these. As constants, they leave their loops without a branch.
        if activation == SILU:
            _scaled_outputs(SILU, layer, slab, skip)
        elif activation == RELU:
            _scaled_outputs(RELU, layer, slab, skip)
        else:
            _scaled_outputs(LINEAR, layer, slab, skip)
        return
    for neuron in range(start, start + columns, LANES):
        scale = load(scales + neuron) if scales else splat(1.0)
        if activation == RELU and keeps_slopes and not (scales or dropout or feeds_bf16):
            # This does so little that the branches below would take most of its time.
            for row in range(first, last):
                at = row * stride + neuron
                y, slope = activate(RELU, (load(preactivations + at),))
                store(outputs + at, y)
                store(preactivations + at, slope)
            continue
        for row in range(first, last):
            at = row * stride + neuron
            x = load(preactivations + at)
            y, slope = activate(activation, (x,))
            scale_slope = y - skip * x
            if scales:
                y, slope = _scaled(x, y, scale, skip), skip + scale * (slope - skip)
            if dropout:
                mask = where(uniform_lanes(key, row * width + neuron) < dropout, 0.0, boost)
                y, slope, scale_slope = y * mask, slope * mask, scale_slope * mask
            store_either(outputs + row * stride, neuron, y, feeds_bf16)
            if keeps_slopes:
                store(preactivations + at, slope)
                if scales:
                    store(scale_slopes + at, scale_slope)


@inline
def forward(job: Job, rows: int, training: bool, fade: float, key: int) -> None:
    """`fade` multiplies the dropout rates, and `key` fixes their masks."""
    final = len(job.layers) - 1
    for number in range(final + 1):
        layer, below = job.layers[number], job.layers[max(number - 1, 0)]
        padded, dropout = round_up(layer.width, LANES), layer.dropout * fade
        mask_key = splitmix64(key, number) if dropout else 0
        if HAS_INT16 and layer.int16:
            call_kernel(job.quantize_inputs, (job, below, layer, rows))
        for neuron in range(0, padded if number else 1, PANEL):  # The input is one slab.
            slab = Slab(0, rows, 0, padded)
            if number:
                slab = own_slab(job, neuron, padded, rows, GRAIN)
                if slab.first == slab.last:
                    continue
                is_narrow = 4 * layer.width <= LANES and 3 * LANES <= below.width <= SCRATCH_SIZE
                if is_narrow and number == final:
                    _affine_narrow(job, below, layer, slab.first, slab.last)
                elif HAS_INT16 and layer.is_quantized:
                    call_kernel(job.affine_int16, (job, below, layer, slab))
                else:
                    _affine(job, below, layer, slab)
            if layer.is_threshold:
                _round_ties(below, layer, slab)
            if layer.activation != SOFTMAX and (number or layer.scales or job.stack):
                _activate(layer, slab, training and number < final, dropout, mask_key)
        if number:  # Each thread has an input layer of its own.
            synchronize(job)
    top = job.layers[final]
    if top.activation == SOFTMAX and job.thread == 0:
        softmax(top.outputs, top.preactivations, top.stride, rows, top.width)
