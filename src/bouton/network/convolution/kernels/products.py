"""A convolution's three matrix products, by indirect addressing (Dukhan, 2019).

Let P have a row for each patch of the inputs. Then the sums are P W, the weights' gradient is P' D
for the deltas D, and D W' adds to the deltas of the patches. P is never written out: a value's
address is its patch's corner plus its place in a patch, and the tile reads both from tables.
"""

from bouton.compute.bfloat16 import repack_vnni, to_vnni
from bouton.compute.gemm import PANEL, Axis, Matrix, indexed_matmul, transpose_panel
from bouton.compute.jit import inline, routine
from bouton.compute.memory import read_integer, round_up
from bouton.compute.processor import LANES
from bouton.network.convolution.kernels.records import Stage, sums_at, weights_at
from bouton.network.kernels.optimizers import Update, apply_gradients
from bouton.network.kernels.partition import GRAIN, own_slab
from bouton.network.kernels.records import Job


@inline
def _transposed_at(stage: Stage, tap: int, channel: int) -> int:
    """The panel of weights from all filters, at one tap, to the input channels from this one on."""
    height = round_up(stage.outputs.channels, 2 * LANES) >> stage.inputs.bf16
    return stage.transposed_weights + (tap * stage.inputs.pixel_stride + channel) * height


@routine
def pack_weights(job: Job, stage: Stage) -> None:
    """Copy this thread's share of the weights into the forms that the products read."""
    inputs, padded = stage.inputs, stage.outputs.pixel_stride
    bf16, channels = inputs.bf16, inputs.channels
    for tap in range(job.thread, stage.taps, job.threads):
        for column in range(0, padded, PANEL):
            columns = min(PANEL, padded - column)
            weights = weights_at(stage, column) + (1 + tap * channels) * columns
            if bf16:
                start = (column * stage.taps + tap * columns) * channels >> 1
                to_vnni(stage.vnni_weights + start, weights, channels, columns)
            for channel in range(0, channels if inputs.deltas else 0, PANEL):
                rows = min(PANEL, inputs.pixel_stride - channel)
                out = _transposed_at(stage, tap, channel) + (column >> bf16) * rows
                transpose_panel(out, weights + channel * columns, rows, columns, bf16, job.scratch)


@routine
def convolve(stage: Stage, first: int, last: int) -> None:
    """The sums of a chunk of images, without the biases."""
    inputs, padded, bf16 = stage.inputs, stage.outputs.pixel_stride, stage.inputs.bf16
    rows, depth = (last - first) * stage.pixels, stage.taps * inputs.channels >> bf16
    start = inputs.values + (first * inputs.image_stride >> bf16)
    patches = start, Axis(stage.corners, inputs.pixel_stride >> bf16), Axis(stage.patch_words, 1)
    for column in range(0, padded, PANEL):
        columns = min(PANEL, padded - column)
        at = stage.vnni_weights + column * depth if bf16 else weights_at(stage, column) + columns
        sums = sums_at(stage, first, column), Axis(stage.counting, stage.sums_stride)
        indexed_matmul(sums, patches, Matrix(at, columns), rows, columns, depth, False, bf16)


@routine
def propagate(stage: Stage, first: int, last: int) -> None:
    """Add to the inputs' deltas, a tap at a time: at one tap no two patches share a pixel."""
    inputs, padded, bf16 = stage.inputs, stage.inputs.pixel_stride, stage.inputs.bf16
    rows, depth = (last - first) * stage.pixels, (stage.outputs.channels + bf16) >> bf16
    pixels = Axis(stage.counting, stage.sums_stride)
    deltas = sums_at(stage, first, 0), pixels, Axis(stage.delta_words, 1)
    for column in range(0, padded, PANEL):
        columns = min(PANEL, padded - column)
        start = inputs.deltas + first * inputs.image_stride + column
        for tap in range(stage.taps):
            place = read_integer(stage.patch_values + tap * inputs.channels)
            out = start + place, Axis(stage.corners, padded)
            weights = Matrix(_transposed_at(stage, tap, column), columns)
            indexed_matmul(out, deltas, weights, rows, columns, depth, True, bf16)


@routine
def update_weights(job: Job, update: Update, stage: Stage, rows: int) -> None:
    """This thread's slabs of the gradient, each a sum over all the images.

    In bfloat16 a word holds the same value of two images, so one table serves every tap.
    """
    inputs, padded, pixels = stage.inputs, stage.outputs.pixel_stride, stage.pixels
    bf16, size, stride = inputs.bf16, inputs.image_stride, stage.sums_stride
    corners, spare = Axis(stage.corners, inputs.pixel_stride), job.scratch + stage.chunk * size
    for image in range(0, rows, stage.chunk << bf16):
        images, values = min(stage.chunk << bf16, rows - image), inputs.values + image * size
        if bf16:
            values = job.scratch
            repack_vnni(values, size, inputs.values + (image * size >> 1), size >> 1, images, size)
        depth, adds = ((images + bf16) >> bf16) * pixels, image > 0 or not update.is_first
        for column in range(0, padded, PANEL):
            slab = own_slab(job, column, padded, stage.taps * inputs.channels, GRAIN)
            count, columns = slab.last - slab.first, slab.columns
            deltas = Matrix(sums_at(stage, image, column), stride)
            if bf16 and count:
                for at in range(0, pixels * stride, stride):
                    step = pixels * stride
                    repack_vnni(spare + at, step, deltas.at + at, step, images, columns)
                deltas = Matrix(spare, stride)
            weights = weights_at(stage, column) + (1 + slab.first) * columns
            gradient = weights + job.gradient_offset
            out = gradient, Axis(stage.counting, columns)
            patches = values, Axis(stage.patch_values + slab.first, 1), corners
            indexed_matmul(out, patches, deltas, count, columns, depth, adds, bf16)
            if update.is_last and image + images == rows:
                rate = stage.weight_rate
                apply_gradients(job, update, weights, gradient, count * columns, rate, True)
