"""A stage's matrix products, direct or in Winograd's form: their tables and their buffers."""

import math

import numpy as np

from bouton.compute.gemm import PANEL
from bouton.compute.memory import round_up
from bouton.compute.processor import LANES
from bouton.core.arrays import Ints
from bouton.network.convolution.arena import Arena
from bouton.network.convolution.geometry import Patches, Reads, tile_patches
from bouton.network.convolution.kernels.records import Maps, Product, Stage, Sweep
from bouton.network.convolution.kernels.winograd import BLOCK, POINTS, row_length
from bouton.network.convolution.layers import Conv, MapShape
from bouton.network.kernels.records import panel_rows

# Images go through a product several at a time, until their maps have this many values.
_CHUNK_SIZE = 2**16
# With fewer channels, one tap alone fills few tiles. Such maps get a border for all taps to read.
_WIDE = 32
# A partial gradient pays for its memory when it is a sum over this many pixels.
_MIN_GROUP_PIXELS, MAX_GROUPS = 512, 4
# Winograd's transforms pay from so many channels and filters, if they save this factor of products.
_MIN_CHANNELS, _MIN_SAVING = 24, 1.3


def suits_winograd(conv: Conv, below: MapShape) -> bool:
    if (conv.size, conv.stride) != (3, 1) or min(conv.filters, below.channels) < _MIN_CHANNELS:
        return False
    axes = Reads.of(conv, below, has_border=False)[:2]
    direct = math.prod(np.count_nonzero(axis >= 0) for axis in axes)
    tiles = math.prod(math.ceil(len(axis) / 2) for axis in axes)
    return bool(direct > _MIN_SAVING * POINTS * tiles)


def needs_border(below: MapShape) -> bool:
    return below.channels < _WIDE


def set_products(arena: Arena, stage: Stage, conv: Conv, rows: int, is_tiled: bool) -> int:
    """For a micro-batch of so many `rows`. Returns the size of the scratch that they need."""
    inputs, sums, taps = stage.inputs, stage.sums, POINTS if is_tiled else stage.taps
    stage.chunk = min(rows, math.ceil(_CHUNK_SIZE / max(inputs.image_stride, sums.image_stride)))
    # A transpose writes whole squares, and a transform whole vectors of channels.
    forward_rows = inputs.pixel_stride >> inputs.bf16 if is_tiled else _words(inputs)
    stage.forward = Sweep(out=sums, tap_rows=forward_rows)
    deltas = inputs.copy_with(values=inputs.deltas, bf16=0)
    stage.backward = Sweep(out=deltas, tap_rows=round_up(_words(sums), LANES))
    for sweep in stage.forward, stage.backward:
        sweep.panel_rows = taps * sweep.tap_rows
        sweep.weights = arena.zeros(sweep.panel_rows, sweep.out.pixel_stride)
    most = min(MAX_GROUPS, rows // 2, rows * sums.height * sums.width // _MIN_GROUP_PIXELS)
    stage.groups = 2 ** int(math.log2(max(most, 1)))
    stage.partial_size = taps * inputs.channels * sums.pixel_stride
    stage.partials = arena.zeros(stage.groups, stage.partial_size)
    return (_set_tiles if is_tiled else _set_patches)(arena, stage, conv)


def _words(maps: Maps) -> int:
    """In a pixel. An odd last channel of bfloat16 shares its word with a zero."""
    return (maps.channels + maps.bf16) >> maps.bf16


def _set_tiles(arena: Arena, stage: Stage, conv: Conv) -> int:
    def places(maps: Maps, out: Maps, side: int, before: int) -> Ints:
        pixels = tile_patches((out.height, out.width), side, before, (maps.height, maps.width))
        return np.append(np.sort(arena[maps.places]), maps.image_stride - maps.pixel_stride)[pixels]

    # Backward the filters are flipped, which is the same as to reverse each patch and each tile.
    for sweep, source, before, direction in (
        (stage.forward, stage.inputs, conv.border[0], 1),
        (stage.backward, stage.sums, 2 - conv.border[0], -1),
    ):
        patches, results = places(source, sweep.out, 4, before), places(sweep.out, sweep.out, 2, 0)
        sweep.tiles, sweep.patches = len(patches), arena.table(patches[:, ::direction])
        sweep.results = arena.table(results[:, ::direction])
    widest = max(stage.inputs.pixel_stride, stage.sums.pixel_stride, PANEL)
    return (BLOCK + 2) * (row_length(widest) + row_length(PANEL))


def _set_patches(arena: Arena, stage: Stage, conv: Conv) -> int:
    inputs, forward = stage.inputs, stage.forward
    below = MapShape(inputs.height, inputs.width, inputs.channels)
    reads = Reads.of(conv, below, needs_border(below))
    if not inputs.bf16:  # The parameters themselves serve, past their row of biases.
        forward.weights, forward.panel_rows = stage.weights, panel_rows(forward.panel_rows)
    _set_sweep(arena, stage, forward, reads, inputs, first_row=1 - inputs.bf16)
    stage.gradient = [_gradient_product(arena, stage, patches) for patches in reads.by_taps()]
    if inputs.deltas:
        back = Reads.of(conv, below, has_border=False).transposed()
        _set_sweep(arena, stage, stage.backward, back, stage.sums, first_row=0)
    # For a chunk's sums, or for its pairs of images and their deltas.
    return stage.chunk * (inputs.image_stride + stage.sums.image_stride)


def _through_chunk(stage: Stage, maps: Maps, pixels: Ints) -> Ints:
    """The same pixels in each image of a chunk."""
    return np.arange(stage.chunk)[:, None] * (maps.image_stride // maps.pixel_stride) + pixels


def _steps(along: Ints, rows: Ints) -> Ints:
    return np.stack([along.ravel(), rows.ravel()], axis=1)


def _set_sweep(
    arena: Arena, stage: Stage, sweep: Sweep, reads: Reads, source: Maps, first_row: int
) -> None:
    out, words = sweep.out, np.arange(_words(source))
    pixels, products = np.sort(arena[out.places]) // out.pixel_stride, []
    for results, taps, corners, offsets in reads.by_pixels():
        product = Product(rows=len(results), depth=len(taps) * len(words))
        product.out = arena.table(_through_chunk(stage, out, pixels[results]))
        product.left = arena.table(_through_chunk(stage, source, corners))
        along = np.add.outer(offsets * source.pixel_stride >> source.bf16, words)
        rows = np.add.outer(first_row + taps * sweep.tap_rows, words)
        product.steps = arena.table(_steps(along, rows))
        products.append(product)
    sweep.products = products


def _gradient_product(arena: Arena, stage: Stage, patches: Patches) -> Product:
    inputs, channels = stage.inputs, np.arange(stage.inputs.channels)
    product = Product(rows=len(patches.taps) * len(channels), depth=len(patches.results))
    product.out = arena.table(np.add.outer(patches.taps * len(channels), channels))
    product.left = arena.table(np.add.outer(patches.offsets * inputs.pixel_stride, channels))
    along = _through_chunk(stage, inputs, patches.corners) * inputs.pixel_stride
    product.steps = arena.table(_steps(along, _through_chunk(stage, stage.sums, patches.results)))
    return product
