"""Turn stored images into a network's inputs, each seen through a random warp of its own.

A warp says where in the stored image each input is taken from. That place is a weighted sum of a
few fixed fields over the inputs (a constant, two ramps and some waves), so shifts, turns, zooms
and bends differ only in their weights, and enlarging an image costs nothing more.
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
# A warp's weights: those of the fields for the column, then those for the row.
WEIGHTS = 2 * FIELDS
_IMAGES_AHEAD = 2


class WarpJob(Record):
    """A field that is said to hold an array holds its address."""

    levels: int  # uint16 [image, channel, row, column], and a spare row and vector
    height: int
    width: int
    channels: int
    cells: int  # the inputs of one image
    fields: int  # [vector of inputs, field, lane], the last being the channel's start
    still: int  # the weights that leave an image as it is
    moves: int  # [move, weight]: what each move adds to them, at its strongest
    move_count: int
    weights: int  # room for one warp's weights, and one vector after them
    grey_share: np.float32  # of the warped images, which show one channel in all three
    gain: np.float32
    offset: np.float32


@emitted(INTEGERS, FLOATS)
def _whole(builder: Any, vector: Any) -> Any:
    return builder.fptosi(vector, INTEGERS.llvm)


@emitted(INTEGERS, types.intp, types.intp, INTEGERS)
def _pairs(builder: Any, at: Any, first: Any, places: Any) -> Any:
    """For each lane, the 16-bit value at its place and, in the upper half, the one after it."""
    levels = builder.gep(pointer(builder, at, ir.IntType(16)), [first])
    pairs = INTEGERS.llvm(ir.Undefined)
    for lane in map(ir.IntType(32), range(LANES)):
        place = builder.gep(levels, [builder.extract_element(places, lane)])
        pair = builder.load(builder.bitcast(place, ir.IntType(32).as_pointer()), align=2)
        pairs = builder.insert_element(pairs, pair, lane)
    return pairs


@emitted(FLOATS, types.intp, types.intp)
def _run(builder: Any, at: Any, first: Any) -> Any:
    """The 16-bit values from this place on, one a lane."""
    levels = builder.gep(pointer(builder, at, ir.IntType(16)), [first])
    run = builder.bitcast(levels, ir.VectorType(ir.IntType(16), LANES).as_pointer())
    return builder.uitofp(builder.load(run, align=2), FLOATS.llvm)


@inline
def _between(pairs: Vec, share: Vec) -> Vec:
    left, right = to_floats(pairs & 0xFFFF), to_floats(pairs >> 16)
    return left + (right - left) * share


@inline
def _draw_weights(job: WarpJob, key: int, strength: float) -> None:
    copy(job.weights, job.still, WEIGHTS)
    for move in range(job.move_count if strength else 0):
        amount = np.float32(strength * (splitmix64(key, move) * 2.0**-62 - 1.0))
        for weight in range(WEIGHTS):
            most = read(job.moves + move * WEIGHTS + weight)
            write(job.weights + weight, read(job.weights + weight) + amount * most)


@inline
def _sample(job: WarpJob, first: int, fields: int, colourful: int) -> Vec:
    """One vector of inputs, each mixed from its four nearest pixels. Edges go on for ever."""
    x, y = splat(0.0), splat(0.0)
    for number in range(FIELDS):
        field = load(fields + number * LANES)
        x += field * read(job.weights + number)
        y += field * read(job.weights + FIELDS + number)
    x, y = min(max(x, 0.0), job.width - 1), min(max(y, 0.0), job.height - 1)
    column, row = _whole(x), _whole(y)
    places = bits_of(load(fields + FIELDS * LANES)) * colourful + row * job.width + column
    across = x - to_floats(column)
    upper = _between(_pairs(job.levels, first, places), across)
    lower = _between(_pairs(job.levels, first + job.width, places), across)
    return upper + (lower - upper) * (y - to_floats(row))


@kernel
def warp(job: WarpJob, chosen: int, count: int, inputs: int, key: int, strength: float) -> None:
    """Write a row of `inputs` for each of `count` images, whose numbers lie at `chosen`."""
    size, cells, spare = job.height * job.width * job.channels, job.cells, job.weights + WEIGHTS
    is_plain_copy = not strength and job.channels == 1 and size == cells
    for turn in range(count):
        coming = read_integer(chosen + min(turn + _IMAGES_AHEAD, count - 1))
        prefetch(job.levels + coming * size // 2, size // 2)
        own_key = splitmix64(key, turn)
        _draw_weights(job, own_key, strength)
        first, row = read_integer(chosen + turn) * size, inputs + turn * cells
        draw = splitmix64(own_key, job.move_count)
        colourful = int(not strength or draw * 2.0**-63 >= job.grey_share)
        first += (1 - colourful) * (draw % job.channels) * job.height * job.width
        for cell in range(0, cells, LANES):
            if is_plain_copy:
                levels = _run(job.levels, first + cell)
            else:
                levels = _sample(job, first, job.fields + cell * (FIELDS + 1), colourful)
            values = levels * job.gain + job.offset
            store(row + cell if cell + LANES <= cells else spare, values)
        copy(row + cells - cells % LANES, spare, cells % LANES)
