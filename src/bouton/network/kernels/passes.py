"""The entries from Python: learn from rows, or only answer them."""

from bouton.compute.jit import kernel
from bouton.compute.memory import clear, copy, flush_denormals, restore_denormals
from bouton.compute.random import mix
from bouton.network.kernels.backward import backward
from bouton.network.kernels.forward import forward
from bouton.network.kernels.inputs import add_curve_gradients, gather
from bouton.network.kernels.losses import compare, count_right
from bouton.network.kernels.optimizers import Update, begin_update, descend
from bouton.network.kernels.records import Record
from bouton.network.kernels.schedules import fading_share, rate_share


@kernel
def learn(jobs: Record, layers: Record, pause: int) -> None:
    """Train on from the job's row to the block's end, or until a piece ends past `pause`."""
    job, first, last = jobs[0], layers[0], layers[-1]
    mode = flush_denormals()
    block_end = job.block_start + job.block_rows
    batch_start = job.row - job.row % job.batch_size
    while job.row < min(pause, block_end):
        batch_end = min(batch_start + job.batch_size, job.epoch_rows)
        start, rows = job.row, min(job.piece_rows, min(batch_end, block_end) - job.row)
        opens, closes = start == batch_start, start + rows == batch_end
        progress = job.progress + job.progress_per_row * 0.5 * (batch_start + batch_end)
        fade = fading_share(progress) if job.fades else 1.0
        update = Update(0.0, 0.0, 0.0, 0.0)
        if closes:
            rate = job.learning_rate * rate_share(job.schedule, job.warmup, progress)
            update = begin_update(job, rate, job.weight_decay * fade, batch_end - batch_start)
            batch_start = batch_end

        gather(job, first, last, start - job.block_start, rows)
        forward(layers, rows, True, job.dropout * fade, mix(job.random_key, start))
        compare(job, last, rows)
        backward(job, layers, update, rows, opens, closes)
        if job.lookups:
            gradient = job.curves + job.to_gradient
            if opens:
                clear(gradient, job.curve_cells)
            add_curve_gradients(job, first, start - job.block_start, rows)
            if closes:
                descend(job, update, job.curves, gradient, job.curve_cells, job.curve_pace, True)
        job.row = start + rows
    restore_denormals(mode)


@kernel
def answer(jobs: Record, layers: Record, start: int, end: int) -> None:
    """Run rows of the block forward. Write their outputs, or score them against the targets."""
    job, first, last = jobs[0], layers[0], layers[-1]
    mode = flush_denormals()
    for piece in range(start, end, job.piece_rows):
        rows = min(job.piece_rows, end - piece)
        gather(job, first, last, piece, rows)
        forward(layers, rows, False, 0.0, 0)
        if job.targets:
            compare(job, last, rows)
            count_right(job, last, rows)
        if job.answers:
            sheet = last.sums if job.answers_are_sums else last.outputs
            for row in range(rows):
                copy(
                    job.answers + (piece + row) * last.width, sheet + row * last.stride, last.width
                )
    restore_denormals(mode)
