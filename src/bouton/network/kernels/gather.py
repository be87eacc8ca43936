"""Gather a micro-batch of rows into the input layer, and prefetch the next one."""

from bouton.compute.bfloat16 import store_bf16
from bouton.compute.jit import inline
from bouton.compute.memory import copy, load, prefetch, read, read_integer, store, write
from bouton.compute.processor import HAS_BF16, LANES
from bouton.compute.vector import lane_numbers, where
from bouton.network.kernels.embeddings import embed
from bouton.network.kernels.records import Job, Layer

# Shuffled rows miss the cache, so they are prefetched this many rows early.
_PREFETCH_DISTANCE = 8


@inline
def row_index(job: Job, position: int) -> int:
    return read_integer(job.order + position) if job.order else position


@inline
def _prefetch_row(job: Job, position: int) -> None:
    index = row_index(job, position)
    prefetch(job.inputs + index * job.input_width, job.input_width + LANES - 1)
    prefetch(job.targets + index * job.target_width, 1)


@inline
def prefetch_next_row(job: Job) -> None:
    """Called between products, so that the next micro-batch arrives while they calculate."""
    if job.prefetch_row < job.prefetch_end:
        _prefetch_row(job, job.prefetch_row)
        # A prefetch is dropped on a TLB miss, so a later row's pages are touched earlier still.
        if job.prefetch_row + 2 < job.block_rows:
            later = job.inputs + row_index(job, job.prefetch_row + 2) * job.input_width
            prefetch(later, 1)
            prefetch(later + job.input_width - 1, 1)
        job.prefetch_row += 1


@inline
def gather(job: Job, first: Layer, last: Layer, start: int, rows: int) -> None:
    """Fetch the inputs, targets and weights of the micro-batch that begins at `start`."""
    width, plain = job.input_width, job.input_width - job.embedded_columns
    if job.stack:  # The convolutions fetch the images.
        plain = 0
    buffer = first.preactivations if first.scales else first.outputs
    for row in range(rows):
        if job.order and job.prefetch_row <= start + row + _PREFETCH_DISTANCE < job.block_rows:
            _prefetch_row(job, start + row + _PREFETCH_DISTANCE)
        index = row_index(job, start + row)
        source, values = job.inputs + index * width, buffer + row * first.stride
        if HAS_BF16 and first.vnni_outputs and not first.scales:
            for column in range(0, plain, LANES):
                within = min(column, plain - LANES)
                store_bf16(values, within, load(source + within))
        else:
            copy(values, source, plain)
        embed(job, source + plain, values + plain)
        if not job.targets:
            continue
        targets = job.batch_targets + row * last.stride
        if job.has_class_indices:
            true = int(read(job.targets + index))
            for column in range(0, last.width, LANES):
                store(targets + column, where(lane_numbers() == true - column, 1.0, 0.0))
        else:
            copy(targets, job.targets + index * last.width, last.width)
        write(job.batch_weights + row, read(job.row_weights + index) if job.row_weights else 1.0)
    job.prefetch_row, job.prefetch_end = start + rows, min(start + 2 * rows, job.block_rows)
