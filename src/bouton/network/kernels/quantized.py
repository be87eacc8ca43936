"""Layers that multiply in int16. Each thread quantises the operands into its own scratch.

A left operand is quantised once for all panels, and packed in the order that the tiles read it.
The loop calls these kernels by address, so other networks never compile them.
"""

from bouton.compute.gemm import PANEL, STRIP, Matrix, Prefetch, Quantized, matmul
from bouton.compute.int16 import quantize_columns, quantize_rows
from bouton.compute.jit import inline, kernel, routine
from bouton.compute.memory import load, store
from bouton.compute.processor import LANES
from bouton.network.kernels.partition import Slab, owns_next
from bouton.network.kernels.records import SCRATCH_ROWS, SCRATCH_SIZE, Job, Layer, panel_rows


def quantized_size(rows: int, width: int) -> int:
    """The words that a scratch needs past SCRATCH_SIZE, for a micro-batch through such a layer."""
    return (SCRATCH_ROWS + rows) * PANEL + (rows + 3) * (width + STRIP)


@inline
def _left(job: Job) -> int:
    return job.scratch + SCRATCH_SIZE + (SCRATCH_ROWS + job.micro_batch_rows) * PANEL


@inline
def _left_block(job: Job, start: int, columns: int, row: int) -> Matrix:
    """Where `quantize_blocks` leaves so many columns from `start`, from this row on."""
    stride = (columns // LANES + 2) * (LANES // 2)
    return Matrix(_left(job) + start * job.micro_batch_rows + row * stride + LANES // 2, stride)


@routine
def quantize_blocks(job: Job, layer: Layer, buffer: int, rows: int) -> bool:
    """A layer's outputs or deltas, to multiply by weights. Returns as `quantize_rows`."""
    is_fine = True
    for start in range(0, layer.width, SCRATCH_ROWS):
        columns = min(SCRATCH_ROWS, layer.width - start)
        at, stride = _left_block(job, start, columns, 0)
        is_fine &= quantize_rows(at, stride, buffer + start, layer.stride, rows, columns)
    return is_fine


@inline
def left_strip(job: Job, rows: int, start: int) -> Matrix:
    """Where `quantize_strips` leaves the STRIP columns from `start`, as the rows of a transpose."""
    return Matrix(_left(job) + start * ((rows + 3) >> 1) + STRIP, 1)


@inline
def quantize_strips(job: Job, layer: Layer, rows: int) -> None:
    """The constant 1 and a layer's outputs, to multiply their transpose by deltas."""
    for start in range(0, layer.width + 1, STRIP):
        at, columns = left_strip(job, rows, start).at, min(STRIP, layer.width + 1 - start)
        quantize_columns(at, STRIP, layer.outputs - 1 + start, layer.stride, rows, columns)


@inline
def quantize_panel(job: Job, panel: Matrix, rows: int, columns: int) -> Quantized:
    scales = job.scratch + SCRATCH_SIZE
    quantize_columns(scales + columns, columns, panel.at, panel.stride, rows, columns)
    return Quantized(scales + columns, columns, scales)


@inline
def multiply_block(
    job: Job,
    out: Matrix,
    slab: Slab,
    start: int,
    weights: int,
    count: int,
    adds: bool,
    prefetch: Prefetch,
) -> None:
    """The slab's rows of the block from `start`, times `count` rows of float32 weights."""
    first, last, _, columns = slab
    left = _left_block(job, start, count, first)
    right = quantize_panel(job, Matrix(weights, columns), count, columns)
    matmul(out, left, 1, right, last - first, columns, (count + 1) >> 1, adds, 0, prefetch)


@kernel
def quantize_inputs(job: Job, below: Layer, layer: Layer, rows: int) -> None:
    """Beside a huge value the others would round to zero, so its micro-batch stays in float32."""
    layer.is_quantized = quantize_blocks(job, below, below.outputs, rows)


@kernel
def affine_int16(job: Job, below: Layer, layer: Layer, slab: Slab) -> None:
    """The biases stay out of the product, as the constant 1 would set the scale of a small row."""
    first, last, neuron, columns = slab
    panel = layer.weights + neuron * panel_rows(below.width)
    out = Matrix(layer.preactivations + first * layer.stride + neuron, layer.stride)
    for column in range(0, columns, LANES):
        biases = load(panel + column)
        for row in range(last - first):
            store(out.at + row * out.stride + column, biases)
    for start in range(0, below.width, SCRATCH_ROWS):
        count, weights = min(SCRATCH_ROWS, below.width - start), panel + (1 + start) * columns
        goes_on = start + count < below.width or owns_next(job, neuron, layer.width)
        size = job.prefetches * goes_on * min(SCRATCH_ROWS, below.width) * columns
        prefetch = Prefetch(weights + count * columns, size, 1, 0)
        multiply_block(job, out, slab, start, weights, count, True, prefetch)
