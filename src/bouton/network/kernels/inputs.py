"""Bring a piece of rows into the input layer, through the embedding.

The embedding gives a column a learned curve: a list of points of QUAD values each. The column's
cell is a position on that curve. A whole position picks one point, as for a category; a
fraction mixes two neighbours, as for a number.
"""

from bouton.compute.bfloat16 import store_paired
from bouton.compute.jit import inline, routine
from bouton.compute.memory import (
    QUAD,
    copy,
    load,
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
def _ask_for_row(job: Record, position: int) -> None:
    index = _row_index(job, position)
    prefetch(job.inputs + index * job.input_width, job.input_width + LANES - 1)
    prefetch(job.targets + index * job.target_width, 1)


@inline
def ask_for_coming_row(job: Record) -> None:
    """Called between products, this has the next piece's rows arrive while those calculate."""
    if job.coming < job.coming_end:
        _ask_for_row(job, job.coming)
        # A fetch is dropped while its page is being looked up, so that is begun earlier still.
        if job.coming + 2 < job.block_rows:
            later = job.inputs + _row_index(job, job.coming + 2) * job.input_width
            prefetch(later, 1)
            prefetch(later + job.input_width - 1, 1)
        job.coming += 1


@inline
def gather(job: Record, first: Record, last: Record, start: int, rows: int) -> None:
    """Fetch the inputs, targets and weights of the piece that begins at `start`."""
    width, lookups = job.input_width, job.lookups
    plain = width - lookups
    sheet = first.sums if first.gains else first.outputs
    for row in range(rows):
        if job.order and job.coming <= start + row + _ROWS_AHEAD < job.block_rows:
            _ask_for_row(job, start + row + _ROWS_AHEAD)
        index = _row_index(job, start + row)
        source, values = job.inputs + index * width, sheet + row * first.stride
        if first.stacked_outputs and not first.gains:
            for column in range(0, plain, LANES):
                within = min(column, plain - LANES)
                store_paired(values, within, load(source + within))
        else:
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
    job.coming, job.coming_end = start + rows, min(start + 2 * rows, job.block_rows)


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
