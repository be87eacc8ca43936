"""The entries from Python: learn from rows, or only answer them."""

from bouton.compute.barrier import CALLED_OFF, shared_integer
from bouton.compute.jit import kernel, routine
from bouton.compute.memory import are_finite, clear, copy, flush_denormals, restore_denormals
from bouton.compute.random import splitmix64
from bouton.network.kernels.backward import backward
from bouton.network.kernels.forward import forward
from bouton.network.kernels.inputs import add_curve_gradients, gather
from bouton.network.kernels.losses import compare, count_right
from bouton.network.kernels.optimizers import begin_update, descend
from bouton.network.kernels.records import Record
from bouton.network.kernels.schedules import flat_cosine, rate_share
from bouton.network.kernels.sharing import end_stage


@routine
def _answer_piece(
    job: Record, layers: Record, start: int, rows: int, learns: bool, fade: float
) -> None:
    """Run rows of the block forward, and compare the outputs with any targets."""
    gather(job, layers[0], layers[-1], start, rows)
    forward(job, layers, rows, learns, fade, splitmix64(job.random_key, job.block_start + start))
    if job.targets:
        compare(job, layers[-1], rows)


@kernel
def learn(jobs: Record, layers: Record, pause: int) -> None:
    """Train on from the job's row to the block's end, or until a piece ends past `pause`.

    Each of the job's threads makes this call, with a job record of its own.
    """
    job = jobs[0]
    end_stage(job)
    if job.threads > 1 and shared_integer(job.meeting + CALLED_OFF):
        return
    mode = flush_denormals()
    block_end = job.block_start + job.block_rows
    batch_start = job.row - job.row % job.batch_size
    while job.row < min(pause, block_end):
        batch_end = min(batch_start + job.batch_size, job.epoch_rows)
        start, rows = (
            job.row - job.block_start,
            min(job.piece_rows, min(batch_end, block_end) - job.row),
        )
        progress = job.progress + job.progress_per_row * 0.5 * (batch_start + batch_end)
        fade = flat_cosine(progress) if job.fades else 1.0
        rate = job.learning_rate * rate_share(job.schedule, job.warmup, progress)
        opens, closes = job.row == batch_start, job.row + rows == batch_end
        update = begin_update(
            job, rate, job.weight_decay * fade, batch_end - batch_start, opens, closes
        )

        _answer_piece(job, layers, start, rows, True, fade)
        end_stage(job)
        backward(job, layers, update, rows)
        if job.lookups and job.thread == 0:
            gradient = job.curves + job.to_gradient
            if opens:
                clear(gradient, job.curve_cells)
            add_curve_gradients(job, layers[0], start, rows)
            if closes:
                descend(job, update, job.curves, gradient, job.curve_cells, job.curve_pace, 0.0)
        end_stage(job)
        job.row += rows
        if closes:
            batch_start = batch_end
    restore_denormals(mode)


@kernel
def answer(jobs: Record, layers: Record, start: int, end: int) -> bool:
    """Run rows forward through each job's network. Write their outputs, or score them.

    Returns whether all their inputs were finite.
    """
    mode, finite = flush_denormals(), True
    for number in range(len(jobs)):
        job = jobs[number]
        own = layers[job.first_layer : job.first_layer + job.layer_count]
        last = own[-1]
        for piece in range(start, end, job.piece_rows):
            rows = min(job.piece_rows, end - piece)
            if not job.order:
                finite &= are_finite(job.inputs + piece * job.input_width, rows * job.input_width)
            _answer_piece(job, own, piece, rows, False, 0.0)
            if job.targets:
                count_right(job, last, rows)
            if job.answers:
                answers = job.answers + piece * last.width
                sheet = last.sums if job.answers_are_sums else last.outputs
                for row in range(rows):
                    copy(answers + row * last.width, sheet + row * last.stride, last.width)
    restore_denormals(mode)
    return finite
