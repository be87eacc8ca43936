"""The two kernels that the loops of `network/kernels/` call around the dense layers.

A thread keeps its images through every stage. Only batch statistics and gradients join them.
"""

from bouton.compute.gemm import PANEL
from bouton.compute.jit import inline, kernel
from bouton.compute.memory import copy, read_integer
from bouton.network.convolution.kernels.gradients import add_gradient, update_weights
from bouton.network.convolution.kernels.normalization import measure, update_statistics
from bouton.network.convolution.kernels.pointwise import (
    activate_and_pool,
    activation_backward,
    normalization_backward,
    update_biases_and_scales,
)
from bouton.network.convolution.kernels.products import pack_weights, run_sweep
from bouton.network.convolution.kernels.records import Maps, Stack
from bouton.network.kernels.gather import row_index
from bouton.network.kernels.optimizers import Update
from bouton.network.kernels.partition import synchronize
from bouton.network.kernels.records import Job


@inline
def _own_images(job: Job, rows: int) -> tuple[int, int]:
    return rows * job.thread // job.threads, rows * (job.thread + 1) // job.threads


@inline
def _transfer(maps: Maps, buffer: int, image: int, flat: int, flattens: bool) -> None:
    """Copy an image between a buffer of the maps and a flat row, which has no padding."""
    run = maps.width if maps.channels == maps.pixel_stride else 1
    for pixel in range(0, maps.height * maps.width, run):
        padded = buffer + image * maps.image_stride + read_integer(maps.places + pixel)
        plain = flat + pixel * maps.channels
        copy(plain if flattens else padded, padded if flattens else plain, run * maps.channels)


@inline
def _pack_stack(job: Job, stack: Stack, training: bool) -> None:
    """The threads take the blocks of weights in turns."""
    turn = 0
    for number in range(len(stack.stages)):
        stage = stack.stages[number]
        for column in range(0, stage.sums.pixel_stride, PANEL):
            for channel in range(0, stage.inputs.pixel_stride, PANEL):
                if (turn := turn + 1) % job.threads == job.thread:
                    pack_weights(stage, channel, column, training, job.scratch)
    synchronize(job)


@kernel
def forward_maps(job: Job, stack: Stack, start: int, rows: int, training: bool) -> None:
    """From the micro-batch's images to the pre-activations of the job's first layer."""
    stages, (first, last) = stack.stages, _own_images(job, rows)
    images, features, dense = stages[0].inputs, stages[len(stages) - 1].outputs, job.layers[0]
    for image in range(first, last):
        source = job.inputs + row_index(job, start + image) * job.input_width
        _transfer(images, images.values, image, source, False)
    if not training or job.row % job.batch_size == 0:
        _pack_stack(job, stack, training)
    for number in range(len(stages)):
        stage = stages[number]
        needs_batch = training and stage.scales > 0
        for image in range(first, last, stage.chunk):
            end = min(image + stage.chunk, last)
            run_sweep(stage.forward, stage.inputs, image, end, job.scratch)
            if needs_batch:
                measure(stage, image, end)
            else:
                activate_and_pool(stage, image, end, 0)
        if needs_batch:
            synchronize(job)
            for image in range(first, last, stage.chunk):
                activate_and_pool(stage, image, min(image + stage.chunk, last), rows)
            if job.thread == 0:
                update_statistics(stage, rows, job.micro_batch_rows, job.step)
    synchronize(job)
    for image in range(rows):
        row = dense.preactivations + image * dense.stride
        _transfer(features, features.values, image, row, True)


@kernel
def backward_maps(job: Job, stack: Stack, update: Update, rows: int) -> None:
    """From the deltas of the job's first layer to the update of every stage."""
    stages, (first, last) = stack.stages, _own_images(job, rows)
    features, dense = stages[len(stages) - 1].outputs, job.layers[0]
    for image in range(first, last):
        _transfer(features, features.deltas, image, dense.deltas + image * dense.stride, False)
    for number in range(len(stages) - 1, -1, -1):
        stage = stages[number]
        if stage.scales:
            for image in range(first, last, stage.chunk):
                activation_backward(stage, image, min(image + stage.chunk, last), rows)
            synchronize(job)
        for image in range(first, last, stage.chunk):
            end = min(image + stage.chunk, last)
            if not stage.scales:
                activation_backward(stage, image, end, rows)
            normalization_backward(stage, image, end, rows)
            if stage.inputs.deltas:
                run_sweep(stage.backward, stage.sums, image, end, job.scratch)
        if stage.learns:
            if stage.groups % job.threads:  # Then a thread needs another's images.
                synchronize(job)
            add_gradient(job, update, stage, rows)
    synchronize(job)
    for number in range(len(stages)):
        stage = stages[number]
        if stage.learns and update.is_last:
            update_weights(job, update, stage)
        if stage.learns and number % job.threads == job.thread:
            update_biases_and_scales(job, update, stage, rows)
