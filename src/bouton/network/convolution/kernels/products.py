"""A convolution's three matrix products, by indirect addressing (Dukhan, 2019).

With a row of P for each patch of the inputs, the sums are P W, and the weights' gradient is P' D
for the sums' deltas D. The inputs' deltas are a convolution of D with the transposed weights.
P is never written out: the tile finds a value from its patch's corner and its place in a patch.
Each of the three is a list of products, one for each block that geometry.py found.
"""

from bouton.compute.bfloat16 import repack_vnni, store_bf16, to_vnni
from bouton.compute.gemm import PANEL, Indexed, indexed_matmul, transpose_panel
from bouton.compute.jit import inline, routine
from bouton.compute.memory import copy, load
from bouton.compute.processor import LANES
from bouton.network.convolution.kernels.records import Maps, Stage, Sweep, image_at, weights_at
from bouton.network.kernels.optimizers import Update, apply_gradients
from bouton.network.kernels.partition import GRAIN, own_slab
from bouton.network.kernels.records import Job


@inline
def _tap_at(sweep: Sweep, source: Maps, tap: int, column: int, columns: int) -> int:
    """In a panel of packed weights. An odd last channel shares its word with zeros."""
    words = (source.channels + source.bf16) >> source.bf16
    return sweep.weights + column * sweep.panel_rows + tap * words * columns


@routine
def pack_weights(job: Job, stage: Stage) -> None:
    """Copy the weights into the forms that the sweeps read.

    A transpose writes whole squares, so each tap's may run into the next one's, which follows it.
    """
    inputs, sums, bf16 = stage.inputs, stage.sums, stage.inputs.bf16
    for tap in range(stage.taps):
        for column in range(0, sums.pixel_stride, PANEL):
            columns = min(PANEL, sums.pixel_stride - column)
            weights = weights_at(stage, column) + (1 + tap * inputs.channels) * columns
            if bf16:
                out = _tap_at(stage.forward, inputs, tap, column, columns)
                to_vnni(out, weights, inputs.channels, columns)
            for channel in range(0, inputs.pixel_stride if inputs.deltas else 0, PANEL):
                rows = min(PANEL, inputs.pixel_stride - channel)
                out = _tap_at(stage.backward, sums, tap, channel, rows) + (column >> bf16) * rows
                transpose_panel(out, weights + channel * columns, rows, columns, bf16, job.scratch)


@routine
def _sweep(sweep: Sweep, source: Maps, out: Maps, at: int, first: int, last: int) -> None:
    """For a chunk of images. The results start `at` a place, in float32 laid out as `out` is."""
    bf16, padded = source.bf16, out.pixel_stride
    for column in range(0, padded, PANEL):
        columns = min(PANEL, padded - column)
        for number in range(len(sweep.products)):
            product = sweep.products[number]
            indexed_matmul(
                Indexed(at + column, product.out, padded),
                Indexed(image_at(source, first), product.left, source.pixel_stride >> bf16),
                sweep.weights + column * sweep.panel_rows,
                product.steps,
                (last - first) * product.rows,
                columns,
                product.depth,
                out.is_residual > 0,
                bf16,
            )


@inline
def convolve(job: Job, stage: Stage, first: int, last: int) -> None:
    """The sums, without the biases."""
    sums, at = stage.sums, image_at(stage.sums, first)
    _sweep(stage.forward, stage.inputs, sums, job.scratch if sums.bf16 else at, first, last)
    for value in range(0, (last - first) * sums.image_stride * sums.bf16, LANES):
        store_bf16(at, value, load(job.scratch + value))


@inline
def propagate(stage: Stage, first: int, last: int) -> None:
    """The inputs' deltas, unless they are the images."""
    inputs = stage.inputs
    if inputs.deltas:
        at = inputs.deltas + first * inputs.image_stride
        _sweep(stage.backward, stage.sums, inputs, at, first, last)


@inline
def _pack_panel(out: int, maps: Maps, first: int, images: int, column: int, columns: int) -> int:
    """Where a panel of some maps is, with a row for each pixel of each image or pair of images."""
    start, pixels, stride = image_at(maps, first), maps.height * maps.width, maps.pixel_stride
    if maps.bf16:
        for pixel in range(pixels):
            at, step = start + ((pixel * stride + column) >> 1), maps.image_stride >> 1
            repack_vnni(out + pixel * columns, pixels * columns, at, step, images, columns)
    elif columns == stride:
        return start
    else:
        for pixel in range(images * pixels):
            copy(out + pixel * columns, start + pixel * stride + column, columns)
    return out


@routine
def update_weights(job: Job, update: Update, stage: Stage, rows: int) -> None:
    """This thread's slabs of the gradient, each a sum over all the images.

    In bfloat16 a word holds the same value of two images, so one table serves every tap.
    """
    inputs, padded, bf16 = stage.inputs, stage.sums.pixel_stride, stage.inputs.bf16
    size, spare = inputs.image_stride, job.scratch + stage.chunk * inputs.image_stride
    for image in range(0, rows, stage.chunk << bf16):
        images, values = min(stage.chunk << bf16, rows - image), image_at(inputs, image)
        if bf16:
            repack_vnni(job.scratch, size, values, size >> 1, images, size)
            values = job.scratch
        for column in range(0, padded, PANEL):
            slab = own_slab(job, column, padded, stage.taps * inputs.channels, GRAIN)
            if slab.first == slab.last:
                continue
            columns, weights = slab.columns, weights_at(stage, column) + slab.columns
            deltas = _pack_panel(spare, stage.sums, image, images, column, columns)
            for number in range(len(stage.gradient)):
                product = stage.gradient[number]
                first = max(slab.first - number * product.rows, 0)
                last = min(slab.last - number * product.rows, product.rows)
                if first < last and product.depth:
                    indexed_matmul(
                        Indexed(weights + job.gradient_offset, product.out + first, columns),
                        Indexed(values, product.left + first, 1),
                        deltas,
                        product.steps,
                        last - first,
                        columns,
                        ((images + bf16) >> bf16) * product.depth,
                        image > 0 or not update.is_first,
                        bf16,
                    )
            if update.is_last and image + images == rows:
                at, count = weights + slab.first * columns, (slab.last - slab.first) * columns
                gradient = at + job.gradient_offset
                apply_gradients(job, update, at, gradient, count, stage.weight_rate, True)
