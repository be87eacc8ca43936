"""How a job's threads divide a stage of the work. No sum is ever divided, so the bits are the
same on any number of threads.
"""

from bouton.compute.halves import pair_rows, stack_rows
from bouton.compute.jit import inline, routine
from bouton.compute.meeting import meet
from bouton.compute.tiles import PANEL
from bouton.network.kernels.records import Record

# Rows are shared out in multiples of this: whole tiles, and whole pairs for bfloat16.
GRAIN = 12


@routine
def _border(thread: int, threads: int, column: int, width: int, rows: int, grain: int) -> int:
    cells_before = width * rows * thread // threads - column * rows
    row = max(cells_before, 0) // min(PANEL, width - column)
    return rows if row >= rows else min((row + grain // 2) // grain * grain, rows)


@inline
def own_rows(job: Record, column: int, width: int, rows: int, grain: int) -> tuple[int, int]:
    """This thread's rows in the panel of a matrix that starts at `column`.

    Threads take equal stretches of the panels laid end to end, so a thread finds the same weights
    in its cache at every step.
    """
    if job.threads == 1:
        return 0, rows
    first = _border(job.thread, job.threads, column, width, rows, grain)
    return first, _border(job.thread + 1, job.threads, column, width, rows, grain)


@inline
def end_stage(job: Record) -> None:
    if job.threads > 1:
        meet(job.meeting, job.threads)


@routine
def halve(
    sheet: int,
    paired: int,
    stacked: int,
    stride: int,
    first: int,
    last: int,
    column: int,
    columns: int,
) -> None:
    """Copy a part of a sheet into whichever of its bfloat16 forms it has."""
    source = sheet + first * stride + column
    if paired:
        pair_rows(
            paired + first * stride + (column >> 1), stride, source, stride, last - first, columns
        )
    stack_rows(
        stacked + (first >> 1) * stride + column, stride, source, stride, last - first, columns
    )
