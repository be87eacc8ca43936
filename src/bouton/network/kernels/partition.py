"""How a job's threads partition each stage of a step. No sum is ever split between threads, so the
bits are the same on any number of them.
"""

from typing import NamedTuple

from bouton.compute.barrier import barrier_wait
from bouton.compute.gemm import PANEL
from bouton.compute.jit import inline, routine
from bouton.network.kernels.records import Job

# Rows are assigned in multiples of this: whole tiles, and whole pairs for bfloat16.
GRAIN = 12


class Slab(NamedTuple):
    """A thread's part of a matrix: the rows from `first` up to `last`, in one panel."""

    first: int
    last: int
    column: int
    columns: int


@routine
def _boundary(thread: int, threads: int, column: int, width: int, rows: int, grain: int) -> int:
    words_before = width * rows * thread // threads - column * rows
    row = max(words_before, 0) // min(PANEL, width - column)
    return rows if row >= rows else min((row + grain // 2) // grain * grain, rows)


@inline
def own_slab(job: Job, column: int, width: int, rows: int, grain: int) -> Slab:
    """This thread's slab of the panel that starts at `column`.

    Threads take equal ranges of the panels laid end to end, so a thread finds the same weights in
    its cache at every step.
    """
    first, last = 0, rows
    if job.threads > 1:
        first = _boundary(job.thread, job.threads, column, width, rows, grain)
        last = _boundary(job.thread + 1, job.threads, column, width, rows, grain)
    return Slab(first, last, column, min(PANEL, width - column))


class Share(NamedTuple):
    """A thread's part of a matrix, from `start` up to `end` out of so many equal `parts`."""

    start: int
    end: int
    parts: int


@inline
def own_share(job: Job, number: int, matrices: int) -> Share:
    """Of one of several equal matrices, which the threads divide as if laid end to end."""
    start, parts = job.thread * matrices - number * job.threads, job.threads
    return Share(min(max(start, 0), parts), min(max(start + matrices, 0), parts), parts)


@inline
def shared_slab(share: Share, column: int, width: int, rows: int, grain: int) -> Slab:
    first = _boundary(share.start, share.parts, column, width, rows, grain)
    last = _boundary(share.end, share.parts, column, width, rows, grain)
    return Slab(first, last, column, min(PANEL, width - column))


@inline
def owns_next(job: Job, column: int, width: int) -> bool:
    """Whether the next panel is this thread's too. To prefetch another's would slow both."""
    return bool(job.threads == 1 or (column + PANEL) * job.threads < width * (job.thread + 1))


@inline
def synchronize(job: Job) -> None:
    if job.threads > 1:
        barrier_wait(job.barrier, job.threads)
