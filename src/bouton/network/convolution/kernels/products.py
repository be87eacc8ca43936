"""A convolution's three matrix products, by indirect addressing (Dukhan, 2019).

With a row of P for each patch of the inputs, the sums are P W, and the weights' gradient is P' D
for the sums' deltas D. The inputs' deltas are a convolution of D with the transposed weights.
P is never written out: the tile finds a value from its patch's corner and its place in a patch.
Each of the three is a list of products, one for each block that geometry.py found. A stage in
Winograd's form has those of winograd.py instead.
"""

from bouton.compute.bfloat16 import repack_vnni, store_bf16, to_vnni
from bouton.compute.gemm import PANEL, Indexed, Matrix, indexed_matmul, transpose_panel
from bouton.compute.jit import inline, routine
from bouton.compute.memory import copy, load
from bouton.compute.processor import LANES
from bouton.network.convolution.kernels.records import Maps, Stage, Sweep, image_at, weights_at
from bouton.network.convolution.kernels.winograd import POINTS, sweep_tiles, transform_filters
from bouton.network.kernels.partition import GRAIN, Share, shared_slab


@inline
def _packed(sweep: Sweep, row: int, column: int, columns: int) -> Matrix:
    """A block of packed weights at the first tap, and the stride to the next tap."""
    at = sweep.weights + column * sweep.panel_rows + row * columns
    return Matrix(at, sweep.tap_rows * columns)


@routine
def pack_weights(stage: Stage, channel: int, column: int, training: bool, scratch: int) -> None:
    """Copy a panel's weights for a panel of channels into the forms that the sweeps read."""
    inputs, bf16, taps = stage.inputs, stage.inputs.bf16, stage.taps
    rows = min(PANEL, inputs.pixel_stride - channel)
    columns = min(PANEL, stage.sums.pixel_stride - column)
    source = Matrix(weights_at(stage, column) + (1 + channel) * columns, inputs.channels * columns)
    forward = _packed(stage.forward, channel >> bf16, column, columns)
    backward = _packed(stage.backward, column >> bf16, channel, rows)
    if stage.forward.tiles:
        points = Matrix(scratch + PANEL * PANEL, rows * columns + LANES) if bf16 else forward
        transform_filters(points, source, rows * columns)
        source, taps = points, POINTS
    for tap in range(taps if training else 0):
        weights = source.at + tap * source.stride
        if bf16:
            real = min(rows, inputs.channels - channel)
            to_vnni(forward.at + tap * forward.stride, weights, real, columns)
        if inputs.deltas:
            out = backward.at + tap * backward.stride
            transpose_panel(out, weights, rows, columns, bf16, scratch)


@routine
def run_sweep(sweep: Sweep, source: Maps, first: int, last: int, scratch: int) -> None:
    """For a chunk of images: the sums without the biases, or the inputs' deltas."""
    if sweep.tiles:
        sweep_tiles(sweep, source, first, last, scratch)
        return
    bf16, out, padded = source.bf16, sweep.out, sweep.out.pixel_stride
    at = scratch if out.bf16 else image_at(out, first)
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
    at = image_at(out, first)
    for value in range(0, (last - first) * out.image_stride * out.bf16, LANES):
        store_bf16(at, value, load(scratch + value))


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
def add_patches_gradient(
    stage: Stage, out: int, share: Share, start: int, end: int, adds: bool, scratch: int
) -> None:
    """Over these images. In bfloat16 a word holds the same value of two, so one table serves every
    tap.
    """
    inputs, padded, bf16 = stage.inputs, stage.sums.pixel_stride, stage.inputs.bf16
    size, spare = inputs.image_stride, scratch + stage.chunk * inputs.image_stride
    height = stage.taps * inputs.channels
    for image in range(start, end, stage.chunk << bf16):
        images, values = min(stage.chunk << bf16, end - image), image_at(inputs, image)
        if bf16:
            repack_vnni(scratch, size, values, size >> 1, images, size)
            values = scratch
        for column in range(0, padded, PANEL):
            slab = shared_slab(share, column, padded, height, GRAIN)
            if slab.first == slab.last:
                continue
            deltas = _pack_panel(spare, stage.sums, image, images, column, slab.columns)
            for number in range(len(stage.gradient)):
                product = stage.gradient[number]
                first = max(slab.first - number * product.rows, 0)
                last = min(slab.last - number * product.rows, product.rows)
                if first < last and product.depth:
                    indexed_matmul(
                        Indexed(out + column * height, product.out + first, slab.columns),
                        Indexed(values, product.left + first, 1),
                        deltas,
                        product.steps,
                        last - first,
                        slab.columns,
                        ((images + bf16) >> bf16) * product.depth,
                        adds or image > start,
                        bf16,
                    )
