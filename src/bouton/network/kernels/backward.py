"""The backward pass: deltas go down through the layers, and each layer is updated as they pass.

A batch that is too long for the cache comes in several pieces. Its gradient then adds up in
memory until the last piece. Otherwise no whole gradient is ever stored: each strip of it is used
while it is still in the nearest cache.
"""

from bouton.compute.bfloat16 import pair_rows, restack, store_paired
from bouton.compute.gemm import PANEL, STRIP, Matrix, Prefetch, matmul, transpose_square
from bouton.compute.jit import inline
from bouton.compute.memory import clear, load, round_up, store
from bouton.compute.processor import LANES
from bouton.compute.vector import splat
from bouton.network.kernels.inputs import ask_for_coming_row
from bouton.network.kernels.optimizers import Update, descend
from bouton.network.kernels.records import SCRATCH_CELLS, SCRATCH_ROWS, Record, panel_rows
from bouton.network.kernels.sharing import GRAIN, end_stage, own_rows, owns_next


@inline
def _turn_weights(
    job: Record, layer: Record, height: int, first_input: int, inputs: int, start: int, count: int
) -> None:
    """Transpose the weights from some inputs to some neurons into the scratch."""
    padded, halves = round_up(layer.width, LANES), layer.halves
    spare = job.scratch + SCRATCH_ROWS * PANEL
    for neuron in range(start, start + count, PANEL):
        stride = columns = min(PANEL, padded - neuron)
        weights = layer.weights + neuron * height + (1 + first_input) * columns
        if halves:
            pair_rows(spare, PANEL // 2, weights, stride, inputs, columns)
            weights, stride, columns = spare, PANEL // 2, columns >> 1
        turned = job.scratch + ((neuron - start) >> halves) * inputs
        for row in range(0, inputs, LANES):
            for column in range(0, columns, LANES):
                transpose_square(
                    turned + column * inputs + row, inputs, weights + row * stride + column, stride
                )


@inline
def _pass_down(
    job: Record, below: Record, layer: Record, first: int, last: int, column: int, columns: int
) -> None:
    """A panel of the deltas below = this layer's deltas, times its transposed weights."""
    height, halves = panel_rows(below.width), layer.halves
    out = Matrix(below.deltas + first * below.stride + column, below.stride)
    deltas = (layer.paired_deltas if halves else layer.deltas) + first * layer.stride
    block = SCRATCH_ROWS << halves
    for start in range(0, layer.width, block):
        count = min(block, layer.width - start)
        _turn_weights(job, layer, height, column, columns, start, count)
        coming = (start + block) * height if start + block < layer.width else PANEL * PANEL
        ahead = Prefetch(
            layer.weights + coming + column * PANEL,
            job.prefetches * PANEL * PANEL,
            block // PANEL,
            height * PANEL,
        )
        left, right = Matrix(deltas + (start >> halves), layer.stride), Matrix(job.scratch, columns)
        matmul(
            out,
            left,
            1,
            right,
            last - first,
            columns,
            (count + halves) >> halves,
            start > 0,
            halves,
            ahead,
        )


@inline
def _through_activation(
    job: Record, layer: Record, first: int, last: int, start: int, columns: int
) -> None:
    """Turn deltas at the outputs into deltas at the sums, and add to the gains' gradient."""
    stride, deltas, paired, slopes = layer.stride, layer.deltas, layer.paired_deltas, layer.sums
    gains, gradient, gain_slopes = layer.gains, layer.gains + job.to_gradient, layer.gain_slopes
    for neuron in range(start, start + columns, LANES):
        pull = splat(0.0)
        for row in range(first * stride, last * stride, stride):
            delta = load(deltas + row + neuron)
            at_sum = delta * load(slopes + row + neuron)
            if paired:
                store_paired(paired + row, neuron, at_sum)
            else:
                store(deltas + row + neuron, at_sum)
            if gains:
                pull += delta * load(gain_slopes + row + neuron)
        if gains:
            store(gradient + neuron, load(gradient + neuron) + pull)


@inline
def _find_deltas(job: Record, update: Update, below: Record, layer: Record, rows: int) -> None:
    """The deltas below, from this layer's. The gains below learn on the way."""
    padded, gains = round_up(below.width, LANES), below.gains
    for column in range(0, padded, PANEL):
        # A gain's gradient is a sum over all the rows, so those are not shared out.
        first, last = own_rows(job, column, padded, rows, rows if gains else GRAIN)
        if first == last:
            continue
        columns, gradient = min(PANEL, padded - column), gains + column + job.to_gradient
        _pass_down(job, below, layer, first, last, column, columns)
        if gains and update.opens:
            clear(gradient, columns)
        _through_activation(job, below, first, last, column, columns)
        if gains and update.closes:
            descend(
                job, update, gains + column, gradient, columns, below.gain_pace, below.gain_decay
            )


@inline
def _learn_weights(job: Record, update: Update, below: Record, layer: Record, rows: int) -> None:
    """gradient = the transposed outputs below, times this layer's deltas."""
    padded, height, halves = round_up(layer.width, LANES), panel_rows(below.width), layer.halves
    inputs, depth = below.outputs, (rows + halves) >> halves
    if halves:
        inputs = below.stacked_outputs
        restack(inputs, below.stride, below.outputs, below.stride, rows, below.width)
    is_whole, adds = update.opens and update.closes, not update.opens
    # The parameters and their moments lie equally far apart.
    arrays = job.moments + 1 if update.closes else 0
    for neuron in range(0, padded, PANEL):
        columns, panel = min(PANEL, padded - neuron), layer.weights + neuron * height
        first, last = own_rows(job, neuron, padded, below.width + 1, GRAIN)
        deltas = Matrix(layer.deltas + neuron, layer.stride)
        if halves and first < last:
            deltas = Matrix(job.scratch + SCRATCH_CELLS, columns)
            paired = layer.paired_deltas + (neuron >> 1)
            restack(deltas.at, columns, paired, layer.stride, rows, columns)
        for start in range(first, last, STRIP):
            strip, count = panel + start * columns, min(STRIP, last - start)
            gradient = job.scratch if is_whole else strip + job.to_gradient
            fetches = job.prefetches and (start + STRIP < last or owns_next(job, neuron, padded))
            ahead = Prefetch(
                strip + STRIP * columns, STRIP * columns if fetches else 0, arrays, job.to_moment
            )
            ask_for_coming_row(job)
            out, left = Matrix(gradient, columns), Matrix(inputs - 1 + start, 1)
            matmul(out, left, below.stride, deltas, count, columns, depth, adds, halves, ahead)
            if not update.closes:
                continue
            biases = 0 if start else columns
            if biases:
                descend(job, update, strip, gradient, biases, layer.bias_pace, 0.0)
            weights = count * columns - biases
            descend(job, update, strip + biases, gradient + biases, weights, layer.weight_pace, 1.0)


@inline
def backward(job: Record, layers: Record, update: Update, rows: int) -> None:
    """A layer learns in the stage after its weights have carried the deltas down."""
    for number in range(len(layers) - 1, 0, -1):
        layer, below = layers[number], layers[number - 1]
        if number > 1 or below.gains:
            _find_deltas(job, update, below, layer, rows)
            end_stage(job)
        _learn_weights(job, update, below, layer, rows)
