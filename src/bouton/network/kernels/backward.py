"""Backpropagation (Rumelhart, Hinton and Williams, 1986), fused with the optimiser's update.

A batch that is too long for the cache comes in several micro-batches, and its gradient accumulates
in memory until the last. Otherwise no whole gradient is ever stored: each strip of it is applied
while it is still in the L1 cache.

An argument `int16` is True or None, as Numba compiles no branch that a None rules out.
"""

from bouton.compute.bfloat16 import repack_vnni, store_bf16
from bouton.compute.gemm import PANEL, STRIP, Matrix, Prefetch, matmul, transpose_panel
from bouton.compute.jit import call_kernel, inline, kernel, routine
from bouton.compute.memory import clear, load, round_up, store
from bouton.compute.processor import HAS_BF16, HAS_INT16, LANES
from bouton.compute.vector import splat
from bouton.network.kernels.embeddings import add_embedding_gradients
from bouton.network.kernels.gather import prefetch_next_row, row_index
from bouton.network.kernels.optimizers import Update, apply_gradients
from bouton.network.kernels.partition import GRAIN, Slab, own_slab, owns_next, synchronize
from bouton.network.kernels.quantized import (
    left_strip,
    multiply_block,
    quantize_blocks,
    quantize_panel,
    quantize_strips,
)
from bouton.network.kernels.records import SCRATCH_ROWS, SCRATCH_SIZE, Job, Layer, panel_rows


@inline
def _transpose_weights(job: Job, layer: Layer, height: int, slab: Slab, start: int) -> int:
    """Into the scratch go the weights from the slab's columns to a block of neurons from `start`.

    Returns the length of the block.
    """
    padded, bf16, inputs = round_up(layer.width, LANES), layer.bf16, slab.columns
    count = min(SCRATCH_ROWS << bf16, layer.width - start)
    spare = job.scratch + SCRATCH_ROWS * PANEL
    for neuron in range(start, start + count, PANEL):
        columns = min(PANEL, padded - neuron)
        weights = layer.weights + neuron * height + (1 + slab.column) * columns
        out = job.scratch + ((neuron - start) >> bf16) * inputs
        transpose_panel(out, weights, inputs, columns, bf16, spare)
    return int(count)


@inline
def _affine_backward(job: Job, below: Layer, layer: Layer, slab: Slab, int16: bool | None) -> None:
    """A slab of the deltas below = this layer's deltas, times its transposed weights."""
    first, last, column, columns = slab
    height, bf16 = panel_rows(below.width), layer.bf16
    out = Matrix(below.deltas + first * below.stride + column, below.stride)
    deltas = (layer.bf16_deltas if bf16 else layer.deltas) + first * layer.stride
    block, prefetch_size = SCRATCH_ROWS << bf16, job.prefetches * PANEL * PANEL
    for start in range(0, layer.width, block):
        count = _transpose_weights(job, layer, height, slab, start)
        following = (start + block) * height if start + block < layer.width else PANEL * PANEL
        following += layer.weights + column * PANEL
        prefetch = Prefetch(following, prefetch_size, block // PANEL, height * PANEL)
        if int16 is not None:
            multiply_block(job, out, slab, start, job.scratch, count, start > 0, prefetch)
            continue
        left, right = Matrix(deltas + (start >> bf16), layer.stride), Matrix(job.scratch, columns)
        depth = (count + bf16) >> bf16
        matmul(out, left, 1, right, last - first, columns, depth, start > 0, bf16, prefetch)


@inline
def _activation_backward(job: Job, layer: Layer, slab: Slab) -> None:
    """Take deltas from the outputs to the pre-activations, and add to the scales' gradient."""
    first, last, start, columns = slab
    stride, deltas, bf16_deltas = layer.stride, layer.deltas, layer.bf16_deltas
    slopes, scales, scale_slopes = layer.preactivations, layer.scales, layer.scale_slopes
    gradient = scales + job.gradient_offset
    for neuron in range(start, start + columns, LANES):
        total = splat(0.0)
        for number in range(first, last):
            row = number * stride
            at_output = load(deltas + row + neuron)
            delta = at_output * load(slopes + row + neuron)
            if HAS_BF16 and bf16_deltas:
                store_bf16(bf16_deltas + row, neuron, delta)
            else:
                store(deltas + row + neuron, delta)
            if scales:
                total += at_output * load(scale_slopes + row + neuron)
        if scales:
            store(gradient + neuron, load(gradient + neuron) + total)


@inline
def _propagate(
    job: Job, update: Update, below: Layer, layer: Layer, rows: int, int16: bool | None
) -> None:
    """Find the deltas below from this layer's, and update the scales below on the way."""
    padded, scales, is_input = round_up(below.width, LANES), below.scales, not below.weights
    if int16 is not None:
        quantize_blocks(job, layer, layer.deltas, rows)
    for column in range(0, padded, PANEL):
        # A scale's gradient is a sum over all the rows, so those go to one thread.
        slab = own_slab(job, column, padded, rows, rows if scales else GRAIN)
        if slab.first == slab.last:
            continue
        at, gradient = scales + column, scales + column + job.gradient_offset
        _affine_backward(job, below, layer, slab, int16)
        if scales and update.is_first:
            clear(gradient, slab.columns)
        _activation_backward(job, below, slab)
        if scales and update.is_last:
            apply_gradients(job, update, at, gradient, slab.columns, below.scale_rate, is_input)


@inline
def _update_weights(
    job: Job, update: Update, below: Layer, layer: Layer, rows: int, int16: bool | None
) -> None:
    """The gradient = the transposed outputs below, times this layer's deltas."""
    padded, height, bf16 = round_up(layer.width, LANES), panel_rows(below.width), layer.bf16
    inputs, depth = below.outputs, (rows + bf16) >> bf16
    grain = GRAIN
    if int16 is not None:
        depth, grain = (rows + 1) >> 1, STRIP
        quantize_strips(job, below, rows)
    if HAS_BF16 and bf16:
        inputs = below.vnni_outputs
        repack_vnni(inputs, below.stride, below.outputs, below.stride, rows, below.width)
    is_whole_batch, adds = update.is_first and update.is_last, not update.is_first
    # The parameters and their moments lie equally far apart, so one prefetch covers them all.
    buffers = job.moment_buffers + 1 if update.is_last else 0
    for neuron in range(0, padded, PANEL):
        first, last, _, columns = own_slab(job, neuron, padded, below.width + 1, grain)
        if first == last:
            continue
        panel, deltas = layer.weights + neuron * height, Matrix(layer.deltas + neuron, layer.stride)
        if int16 is not None:
            right = quantize_panel(job, deltas, rows, columns)
        if HAS_BF16 and bf16:
            deltas = Matrix(job.scratch + SCRATCH_SIZE, columns)
            source = layer.bf16_deltas + (neuron >> 1)
            repack_vnni(deltas.at, columns, source, layer.stride, rows, columns)
        for start in range(first, last, STRIP):
            strip, count = panel + start * columns, min(STRIP, last - start)
            gradient = job.scratch if is_whole_batch else strip + job.gradient_offset
            fetches = job.prefetches and (start + STRIP < last or owns_next(job, neuron, padded))
            size = STRIP * columns
            prefetch = Prefetch(strip + size, size if fetches else 0, buffers, job.moment_offset)
            prefetch_next_row(job)
            out, left = Matrix(gradient, columns), Matrix(inputs - 1 + start, 1)
            if int16 is None:
                matmul(out, left, below.stride, deltas, count, columns, depth, adds, bf16, prefetch)
            else:
                left = left_strip(job, rows, start)
                matmul(out, left, STRIP, right, count, columns, depth, adds, 0, prefetch)
            if not update.is_last:
                continue
            biases = 0 if start else columns
            if biases:
                apply_gradients(job, update, strip, gradient, biases, layer.bias_rate, False)
            at, weights = strip + biases, count * columns - biases
            apply_gradients(job, update, at, gradient + biases, weights, layer.weight_rate, True)


@routine
def _update_embeddings(job: Job, update: Update, first: Layer, start: int, rows: int) -> None:
    plain, at, size = job.input_width - job.embedded_columns, job.embeddings, job.embeddings_size
    if update.is_first:
        clear(at + job.gradient_offset, size)
    for row in range(rows):
        inputs = job.inputs + row_index(job, start + row) * job.input_width
        add_embedding_gradients(job, inputs + plain, first.deltas + row * first.stride + plain)
    if update.is_last:
        apply_gradients(job, update, at, at + job.gradient_offset, size, job.embedding_rate, False)


@inline
def _backward_layer(job: Job, update: Update, number: int, rows: int, int16: bool | None) -> None:
    """A layer is updated in the stage after its weights have carried the deltas down."""
    layer, below = job.layers[number], job.layers[number - 1]
    if number > 1 or below.scales or job.stack:
        _propagate(job, update, below, layer, rows, int16)
        synchronize(job)
    _update_weights(job, update, below, layer, rows, int16)


@kernel
def backward_int16(job: Job, update: Update, number: int, rows: int) -> None:
    _backward_layer(job, update, number, rows, True)


@inline
def backward(job: Job, update: Update, start: int, rows: int) -> None:
    for number in range(len(job.layers) - 1, 0, -1):
        if HAS_INT16 and job.layers[number].is_quantized:
            call_kernel(job.backward_int16, (job, update, number, rows))
        else:
            _backward_layer(job, update, number, rows, None)
    if job.embedded_columns and job.thread == 0:
        _update_embeddings(job, update, job.layers[0], start, rows)
    if job.stack:
        call_kernel(job.backward_maps, (job, job.stack, update, rows))
