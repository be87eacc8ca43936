"""Bring a piece of rows into the input layer, through the embedding.

The embedding gives a column a learned curve: a list of points of QUAD values each. The column's
cell is a position on that curve. A whole position picks one point, as for a category; a
fraction mixes two neighbours, as for a number.
"""

from bouton.compute.jit import inline, routine
from bouton.compute.memory import (
    QUAD,
    copy,
    load_quad,
    prefetch,
    read,
    read_integer,
    store,
    write,
)
from bouton.compute.processor import LANES
from bouton.compute.vector import lane_numbers, where
from bouton.network.kernels.records import Record

# Shuffled rows miss the cache, so they are asked for this many rows early.
_ROWS_AHEAD = 8


@inline
def _row_index(job: Record, position: int) -> int:
    return read_integer(job.order + position) if job.order else position


@inline
def _point(job: Record, positions: int, lookup: int) -> tuple[int, float]:
    """The point at or before a cell's position, and how far it is to the next one."""
    position = read(positions + lookup)
    whole = int(position)
    return job.curves + (read_integer(job.curve_starts + lookup) + whole) * QUAD, position - whole


@inline
def gather(
    job: Record, first: Record, last: Record, start: int, first_row: int, last_row: int
) -> None:
    """Fetch inputs, targets and weights into these rows of the piece that begins at `start`."""
    width, lookups = job.input_width, job.lookups
    plain = width - lookups
    sheet = first.sums if first.gains else first.outputs
    for row in range(first_row, last_row):
        if job.order and start + row + _ROWS_AHEAD < job.block_rows:
            coming = _row_index(job, start + row + _ROWS_AHEAD)
            prefetch(job.inputs + coming * width, width + LANES - 1)
            prefetch(job.targets + coming * job.target_width, 1)
        index = _row_index(job, start + row)
        source, values = job.inputs + index * width, sheet + row * first.stride
        copy(values, source, plain)
        for lookup in range(lookups):
            point, share = _point(job, source + plain, lookup)
            here = load_quad(point)
            store(values + plain + lookup * QUAD, here + (load_quad(point + QUAD) - here) * share)
        if not job.targets:
            continue
        wanted = job.wanted + row * last.stride
        if job.by_class:
            true = int(read(job.targets + index))
            for cell in range(0, last.width, LANES):
                store(wanted + cell, where(lane_numbers() == true - cell, 1.0, 0.0))
        else:
            copy(wanted, job.targets + index * last.width, last.width)
        write(job.piece_weights + row, read(job.row_weights + index) if job.row_weights else 1.0)


@routine
def add_curve_gradients(job: Record, first: Record, start: int, rows: int) -> None:
    """Hand the input layer's deltas back to the points that each row was mixed from."""
    plain, to_gradient = job.input_width - job.lookups, job.to_gradient
    for row in range(rows):
        positions = job.inputs + _row_index(job, start + row) * job.input_width + plain
        deltas = first.deltas + row * first.stride + plain
        for lookup in range(job.lookups):
            point, share = _point(job, positions, lookup)
            here, delta = point + to_gradient, load_quad(deltas + lookup * QUAD)
            store(here, load_quad(here) + delta * (1.0 - share))
            store(here + QUAD, load_quad(here + QUAD) + delta * share)
