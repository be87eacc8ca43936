"""Winograd's minimal filtering F(2 × 2, 3 × 3), after Lavin and Gray (2016).

A tile of 2 × 2 sums is A' [(G g G') * (B' d B)] A, for a filter g and the patch d of 4 × 4 pixels
around the tile. That takes 16 products in place of 36. Over all tiles and channels, each of the 16
points of the bracket is one matrix product. The transforms only add and halve, so they lose little.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from bouton.compute.bfloat16 import load_either, repack_vnni, store_either
from bouton.compute.gemm import PANEL, Matrix, Prefetch, matmul
from bouton.compute.jit import inline, routine
from bouton.compute.memory import load, read_integer
from bouton.compute.processor import CACHE_LINE, LANES
from bouton.compute.vector import Vec
from bouton.network.convolution.kernels.records import Maps, Stage, Sweep, image_at
from bouton.network.kernels.partition import GRAIN, Share, shared_slab

POINTS = 16
# So many tiles are transformed at a time, or in bfloat16 so many pairs for the gradient.
BLOCK = 72


class _Pixels(NamedTuple):
    """A vector of channels in some pixels of an image, whose places a table gives."""

    image: int
    table: int
    channel: int
    bf16: int


class _Points(NamedTuple):
    """A vector of channels at each point, `stride` values apart."""

    at: int
    stride: int
    channel: int
    bf16: int


@inline
def _read_pixel(pixels: _Pixels, number: int) -> Vec:
    place = read_integer(pixels.table + number) + pixels.channel
    return load_either(pixels.image, place, pixels.bf16)


@inline
def _write_pixel(target: tuple[_Pixels, int, bool], number: int, value: Vec) -> None:
    pixels, outside, adds = target
    place = read_integer(pixels.table + number)
    if place != outside:
        index = place + pixels.channel
        total = value + load(pixels.image + index) if adds else value
        store_either(pixels.image, index, total, pixels.bf16)


@inline
def _read_point(points: Matrix, number: int) -> Vec:
    return load(points.at + number * points.stride)


@inline
def _write_point(points: _Points, number: int, value: Vec) -> None:
    store_either(points.at, number * points.stride + points.channel, value, points.bf16)


def _transform(size: int, read: Any, write: Any) -> Callable[[Any], Callable[[Any, Any], None]]:
    """From a rule for `size` vectors, a function that applies it across a square, and then down.

    The reads that a smaller square's rule ignores are never made.
    """

    def decorate(function: Any) -> Callable[[Any, Any], None]:
        rule = inline(function)

        @inline
        def across(source: Any, row: int) -> Any:
            n = row * size
            a, b = read(source, n), read(source, n + 1)
            return rule(a, b, read(source, n + 2), read(source, n + 3))

        @inline
        def both_ways(source: Any, target: Any) -> None:
            a, b, c, d = across(source, 0), across(source, 1), across(source, 2), across(source, 3)
            for column in range(len(a)):
                results = rule(a[column], b[column], c[column], d[column])
                for row in range(len(a)):
                    write(target, row * len(a) + column, results[row])

        return both_ways

    return decorate


@_transform(4, _read_pixel, _write_point)
def _transform_patch(a: Vec, b: Vec, c: Vec, d: Vec) -> tuple[Vec, ...]:  # B'
    return a - c, b + c, c - b, b - d


@_transform(4, _read_point, _write_pixel)
def _restore_tile(a: Vec, b: Vec, c: Vec, d: Vec) -> tuple[Vec, ...]:  # A'
    return a + b + c, b - c - d


@_transform(2, _read_pixel, _write_point)
def _transform_tile(a: Vec, b: Vec, _c: Vec, _d: Vec) -> tuple[Vec, ...]:  # A
    return a, a + b, a - b, 0.0 - b


@_transform(3, _read_point, _write_point)
def _transform_filter(a: Vec, b: Vec, c: Vec, _d: Vec) -> tuple[Vec, ...]:  # G
    return a, (a + c + b) * 0.5, (a + c - b) * 0.5, c


@_transform(4, _read_point, _write_point)
def _restore_gradient(a: Vec, b: Vec, c: Vec, d: Vec) -> tuple[Vec, ...]:  # G'
    return a + (b + c) * 0.5, (b - c) * 0.5, (b + c) * 0.5 + d


@routine
def transform_filters(out: Matrix, taps: Matrix, count: int) -> None:
    """From rows of `count` weights, one for each tap, to one for each point."""
    for at in range(0, count, LANES):
        _transform_filter(Matrix(taps.at + at, taps.stride), _Points(out.at, out.stride, at, 0))


@routine
def restore_gradient(out: Matrix, points: Matrix, count: int) -> None:
    """From the gradient at the points to that of the taps."""
    for at in range(0, count, LANES):
        _restore_gradient(Matrix(points.at + at, points.stride), _Points(out.at, out.stride, at, 0))


@inline
def row_length(channels: int) -> int:
    """A tile's points lie in one row. An odd number of cache lines spreads rows over the cache."""
    return POINTS * channels + CACHE_LINE


@routine
def _transform_patches(out: Matrix, sweep: Sweep, source: Maps, first: int, count: int) -> None:
    """A row for each of these tiles, which are numbered through all the images."""
    padded, bf16 = source.pixel_stride, source.bf16
    for row in range(count):
        image, tile = divmod(first + row, sweep.tiles)
        values, table = image_at(source, image), sweep.patches + POINTS * tile
        at = out.at + row * out.stride
        for n in range(0, padded, LANES):
            if bf16:  # As a constant, it costs no branch for each pixel.
                _transform_patch(_Pixels(values, table, n, 1), _Points(at, padded, n, 1))
            else:
                _transform_patch(_Pixels(values, table, n, 0), _Points(at, padded, n, 0))


@inline
def _equal_block(count: int, most: int) -> int:
    return (count - 1) // ((count - 1) // most + 1) + 1


@routine
def sweep_tiles(sweep: Sweep, source: Maps, first: int, last: int, scratch: int) -> None:
    """For a chunk of images."""
    bf16, padded, out = source.bf16, source.pixel_stride, sweep.out
    patches = Matrix(scratch, row_length(padded >> bf16))
    products, depth = scratch + BLOCK * patches.stride, (source.channels + bf16) >> bf16
    out_bf16, outside, adds = out.bf16, out.image_stride - out.pixel_stride, out.is_residual > 0
    block = _equal_block((last - first) * sweep.tiles, BLOCK)
    for start in range(first * sweep.tiles, last * sweep.tiles, block):
        count = min(block, last * sweep.tiles - start)
        _transform_patches(patches, sweep, source, start, count)
        for column in range(0, out.pixel_stride, PANEL):
            columns = min(PANEL, out.pixel_stride - column)
            stride, size = row_length(columns), sweep.tap_rows * columns
            for point in range(POINTS):
                result = Matrix(products + point * columns, stride)
                left = Matrix(scratch + (point * padded >> bf16), patches.stride)
                right = Matrix(sweep.weights + column * sweep.panel_rows + point * size, columns)
                following = Prefetch(right.at + size, size, 1, 0)
                matmul(result, left, 1, right, count, columns, depth, False, bf16, following)
            for row in range(count):
                image, tile = divmod(start + row, sweep.tiles)
                values, table = image_at(out, image), sweep.results + 4 * tile
                for channel in range(0, columns, LANES):
                    points = Matrix(products + row * stride + channel, columns)
                    pixels = _Pixels(values, table, column + channel, out_bf16)
                    _restore_tile(points, (pixels, outside, adds))


@inline
def _transform_deltas(out: int, stage: Stage, number: int, column: int, columns: int) -> None:
    image, tile = divmod(number, stage.forward.tiles)
    values, table = image_at(stage.sums, image), stage.forward.results + 4 * tile
    bf16 = stage.sums.bf16
    for channel in range(0, columns, LANES):
        pixels = _Pixels(values, table, column + channel, bf16)
        _transform_tile(pixels, _Points(out, columns, channel, bf16))


@routine
def add_tiles_gradient(
    stage: Stage, out: int, share: Share, first: int, last: int, adds: bool, scratch: int
) -> None:
    """At each point, the transposed patches times the transformed deltas, over these images.

    In bfloat16 a word holds the same value of two tiles.
    """
    sweep, inputs, padded = stage.forward, stage.inputs, stage.sums.pixel_stride
    channels, width, bf16 = inputs.channels, inputs.pixel_stride, inputs.bf16
    patches = Matrix(scratch, row_length(width))
    deltas = patches.at + BLOCK * patches.stride
    pair = Matrix(deltas + BLOCK * row_length(PANEL), row_length(max(width, PANEL)))
    block = _equal_block((last - first) * sweep.tiles, BLOCK << bf16)
    for start in range(first * sweep.tiles, last * sweep.tiles, block):
        count = min(block, last * sweep.tiles - start)
        for row in range(0, count, 1 << bf16):
            at, tiles = patches.at + (row >> bf16) * patches.stride, min(1 << bf16, count - row)
            _transform_patches(pair if bf16 else Matrix(at, 0), sweep, inputs, start + row, tiles)
            if bf16:
                repack_vnni(at, 0, pair.at, pair.stride, tiles, POINTS * width)
        for column in range(0, padded, PANEL):
            top, bottom, _, columns = shared_slab(share, column, padded, channels, GRAIN)
            if top == bottom:
                continue
            stride, size = row_length(columns), channels * columns
            for row in range(0, count, 1 << bf16):
                at, tiles = deltas + (row >> bf16) * stride, min(1 << bf16, count - row)
                for n in range(tiles):
                    own = pair.at + n * pair.stride if bf16 else at
                    _transform_deltas(own, stage, start + row + n, column, columns)
                if bf16:
                    repack_vnni(at, 0, pair.at, pair.stride, tiles, POINTS * columns)
            rows, depth = bottom - top, (count + bf16) >> bf16
            for point in range(POINTS):
                at = out + column * POINTS * channels + point * size + top * columns
                result, following = Matrix(at, columns), Prefetch(at + size, rows * columns, 1, 0)
                left, step = Matrix(patches.at + point * width + top, 1), patches.stride
                right = Matrix(deltas + point * columns, stride)
                matmul(result, left, step, right, rows, columns, depth, adds, bf16, following)
        adds = True
