"""Make a network's inputs from stored images, each through a random warp, by bilinear sampling.

A warp says where in the stored image each input is sampled. That place is a linear combination of
a few fixed displacement fields (a constant, two ramps and some sine waves), so affine and elastic
distortions differ only in their coefficients, and enlarging an image costs nothing more.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from bouton.compute.jit import emitted, inline, kernel
from bouton.compute.memory import copy, load, pointer, prefetch, read, read_integer, store, write
from bouton.compute.processor import LANES
from bouton.compute.random import splitmix64
from bouton.compute.records import Record
from bouton.compute.vector import FLOATS, INTEGERS, Vec, bits_of, splat, to_floats

FIELDS = 12
# A warp's coefficients: those of the fields for the column, then those for the row.
COEFFICIENTS = 2 * FIELDS
_IMAGES_AHEAD = 2


class WarpJob(Record):
    """A field that is said to hold an array holds its address."""

    pixels: int  # uint16 [image, channel, row, column], and a spare row and vector
    height: int
    width: int
    channels: int
    cells: int  # the inputs of one image
    fields: int  # [vector of inputs, field, lane], the last being the channel's start
    identity: int  # the coefficients that leave an image as it is
    distortions: int  # [distortion, coefficient]: the most that each adds
    distortion_count: int
    coefficients: int  # room for one warp's, and one vector after them
    grey_share: np.float32  # of the warped images, which show one channel in all three
    scale: np.float32
    offset: np.float32


@emitted(INTEGERS, FLOATS)
def _truncate(builder: Any, vector: Any) -> Any:
    return builder.fptosi(vector, INTEGERS.llvm)


@emitted(INTEGERS, types.intp, types.intp, INTEGERS)
def _gather_pairs(builder: Any, at: Any, first: Any, places: Any) -> Any:
    """For each lane, the 16-bit value at its place and, in the upper half, the one after it."""
    pixels = builder.gep(pointer(builder, at, ir.IntType(16)), [first])
    pairs = INTEGERS.llvm(ir.Undefined)
    for lane in map(ir.IntType(32), range(LANES)):
        place = builder.gep(pixels, [builder.extract_element(places, lane)])
        pair = builder.load(builder.bitcast(place, ir.IntType(32).as_pointer()), align=2)
        pairs = builder.insert_element(pairs, pair, lane)
    return pairs


@emitted(FLOATS, types.intp, types.intp)
def _load_pixels(builder: Any, at: Any, first: Any) -> Any:
    """The 16-bit values from this place on, one a lane."""
    pixels = builder.gep(pointer(builder, at, ir.IntType(16)), [first])
    run = builder.bitcast(pixels, ir.VectorType(ir.IntType(16), LANES).as_pointer())
    return builder.uitofp(builder.load(run, align=2), FLOATS.llvm)


@inline
def _interpolate(pairs: Vec, share: Vec) -> Vec:
    left, right = to_floats(pairs & 0xFFFF), to_floats(pairs >> 16)
    return left + (right - left) * share


@inline
def _draw_coefficients(job: WarpJob, key: int, strength: float) -> None:
    copy(job.coefficients, job.identity, COEFFICIENTS)
    for distortion in range(job.distortion_count if strength else 0):
        amount = np.float32(strength * (splitmix64(key, distortion) * 2.0**-62 - 1.0))
        for coefficient in range(COEFFICIENTS):
            most = read(job.distortions + distortion * COEFFICIENTS + coefficient)
            write(
                job.coefficients + coefficient, read(job.coefficients + coefficient) + amount * most
            )


@inline
def _sample(job: WarpJob, first: int, fields: int, in_colour: int) -> Vec:
    """One vector of inputs, each mixed from its four nearest pixels. The edges are replicated."""
    x, y = splat(0.0), splat(0.0)
    for number in range(FIELDS):
        field = load(fields + number * LANES)
        x += field * read(job.coefficients + number)
        y += field * read(job.coefficients + FIELDS + number)
    x, y = min(max(x, 0.0), job.width - 1), min(max(y, 0.0), job.height - 1)
    column, row = _truncate(x), _truncate(y)
    places = bits_of(load(fields + FIELDS * LANES)) * in_colour + row * job.width + column
    across = x - to_floats(column)
    upper = _interpolate(_gather_pairs(job.pixels, first, places), across)
    lower = _interpolate(_gather_pairs(job.pixels, first + job.width, places), across)
    return upper + (lower - upper) * (y - to_floats(row))


@kernel
def warp(job: WarpJob, chosen: int, count: int, inputs: int, key: int, strength: float) -> None:
    """Write a row of `inputs` for each of `count` images, whose numbers lie at `chosen`."""
    size = job.height * job.width * job.channels
    cells = job.cells
    spare = job.coefficients + COEFFICIENTS
    is_plain_copy = not strength and job.channels == 1 and size == cells
    for index in range(count):
        ahead = read_integer(chosen + min(index + _IMAGES_AHEAD, count - 1))
        prefetch(job.pixels + ahead * size // 2, size // 2)
        own_key = splitmix64(key, index)
        _draw_coefficients(job, own_key, strength)
        first, row = read_integer(chosen + index) * size, inputs + index * cells
        draw = splitmix64(own_key, job.distortion_count)
        in_colour = int(not strength or draw * 2.0**-63 >= job.grey_share)
        first += (1 - in_colour) * (draw % job.channels) * job.height * job.width
        for cell in range(0, cells, LANES):
            if is_plain_copy:
                pixels = _load_pixels(job.pixels, first + cell)
            else:
                pixels = _sample(job, first, job.fields + cell * (FIELDS + 1), in_colour)
            values = pixels * job.scale + job.offset
            store(row + cell if cell + LANES <= cells else spare, values)
        copy(row + cells - cells % LANES, spare, cells % LANES)
