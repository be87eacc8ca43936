"""How a job's threads divide a stage of the work. No sum is ever divided, so the bits are the
same on any number of threads.
"""

from bouton.compute.barrier import meet
from bouton.compute.gemm import PANEL
from bouton.compute.jit import inline, routine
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
def owns_next(job: Record, column: int, width: int) -> bool:
    """Whether the next panel is this thread's too. To fetch another's weights would slow both."""
    return bool(job.threads == 1 or (column + PANEL) * job.threads < width * (job.thread + 1))


@inline
def end_stage(job: Record) -> None:
    if job.threads > 1:
        meet(job.meeting, job.threads)
