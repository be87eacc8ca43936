"""The two kernels that Python calls: the loops over micro-batches, to train and to infer."""

from bouton.compute.barrier import CANCELLED, atomic_load
from bouton.compute.jit import call_kernel, kernel, routine
from bouton.compute.memory import copy, flush_denormals, is_finite, restore_denormals
from bouton.compute.random import splitmix64
from bouton.network.kernels.backward import backward
from bouton.network.kernels.forward import forward
from bouton.network.kernels.gather import gather
from bouton.network.kernels.losses import compute_loss, count_correct
from bouton.network.kernels.optimizers import begin_update
from bouton.network.kernels.partition import synchronize
from bouton.network.kernels.records import Job, JobList
from bouton.network.kernels.schedules import flat_cosine, rate_factor


@routine
def _forward_and_loss(job: Job, start: int, rows: int, training: bool, fade: float) -> None:
    last = job.layers[len(job.layers) - 1]
    gather(job, job.layers[0], last, start, rows)
    if job.stack:
        call_kernel(job.forward_maps, (job, job.stack, start, rows, training))
    forward(job, rows, training, fade, splitmix64(job.random_key, job.block_start + start))
    if job.targets:
        compute_loss(job, last, rows)


@kernel
def train(job: Job, pause: int) -> None:
    """Train from the job's row to the block's end, or until a micro-batch ends past `pause`.

    Each of the job's threads makes this call, with a job record of its own.
    """
    synchronize(job)
    if job.threads > 1 and atomic_load(job.barrier + CANCELLED):
        return
    mode = flush_denormals()
    block_end = job.block_start + job.block_rows
    batch_start = job.row - job.row % job.batch_size
    while job.row < min(pause, block_end):
        batch_end = min(batch_start + job.batch_size, job.epoch_rows)
        start = job.row - job.block_start
        rows = min(job.micro_batch_rows, min(batch_end, block_end) - job.row)
        progress = job.progress + job.progress_per_row * 0.5 * (batch_start + batch_end)
        fade = flat_cosine(progress) if job.fade else 1.0
        rate = job.learning_rate * rate_factor(job.schedule, job.warmup, progress)
        is_first, is_last = job.row == batch_start, job.row + rows == batch_end
        decay = job.weight_decay * fade
        update = begin_update(job, rate, decay, batch_end - batch_start, is_first, is_last)

        _forward_and_loss(job, start, rows, True, fade)
        synchronize(job)
        backward(job, update, start, rows)
        synchronize(job)
        job.row += rows
        if is_last:
            batch_start = batch_end
    restore_denormals(mode)


@kernel
def infer(networks: JobList, start: int, end: int) -> bool:
    """Run rows forward through each job's network. Write their outputs, or score them.

    Returns whether all their inputs were finite.
    """
    mode, finite = flush_denormals(), True
    for number in range(len(networks.jobs)):
        job = networks.jobs[number]
        last = job.layers[len(job.layers) - 1]
        for first in range(start, end, job.micro_batch_rows):
            rows = min(job.micro_batch_rows, end - first)
            if not job.order:
                finite &= is_finite(job.inputs + first * job.input_width, rows * job.input_width)
            _forward_and_loss(job, first, rows, False, 0.0)
            if job.targets:
                count_correct(job, last, rows)
            if job.results:
                results = job.results + first * last.width
                buffer = last.preactivations if job.wants_logits else last.outputs
                for row in range(rows):
                    copy(results + row * last.width, buffer + row * last.stride, last.width)
    restore_denormals(mode)
    return finite
