"""The weights' gradients, and their update.

A micro-batch is cut into fixed groups of images, and each has a partial gradient. So a thread can
keep to the images in its own cache, and yet the sums are in one order on any number of threads.
"""

from bouton.compute.gemm import PANEL, Matrix
from bouton.compute.jit import inline, routine
from bouton.compute.memory import clear, load, store
from bouton.compute.processor import LANES
from bouton.network.convolution.kernels.products import add_patches_gradient
from bouton.network.convolution.kernels.records import Stage, weights_at
from bouton.network.convolution.kernels.winograd import POINTS, add_tiles_gradient, restore_gradient
from bouton.network.kernels.optimizers import Update, apply_gradients
from bouton.network.kernels.partition import GRAIN, own_share, own_slab
from bouton.network.kernels.records import Job


@inline
def add_gradient(job: Job, update: Update, stage: Stage, rows: int) -> None:
    """This thread's share of the partial gradients."""
    for group in range(stage.groups):
        share = own_share(job, group, stage.groups)
        if share.start == share.end:
            continue
        first, last = rows * group // stage.groups, rows * (group + 1) // stage.groups
        out, adds = stage.partials + group * stage.partial_size, not update.is_first
        if first == last:
            clear(out, 0 if adds or share.start else stage.partial_size)
        elif stage.forward.tiles:
            add_tiles_gradient(stage, out, share, first, last, adds, job.scratch)
        else:
            add_patches_gradient(stage, out, share, first, last, adds, job.scratch)


@inline
def _add_up(out: int, stage: Stage, at: int, count: int) -> None:
    size = stage.partial_size
    for word in range(0, count, LANES):
        total = load(at + word)
        for group in range(1, stage.groups):
            total += load(at + group * size + word)
        store(out + word, total)


@routine
def update_weights(job: Job, update: Update, stage: Stage) -> None:
    """This thread's slabs, from all the partial gradients."""
    padded, channels = stage.sums.pixel_stride, stage.inputs.channels
    # In Winograd's form a channel's taps come all together, from its points.
    points, taps = (POINTS, stage.taps) if stage.forward.tiles else (1, 1)
    rows = channels * stage.taps // taps
    for column in range(0, padded, PANEL):
        first, last, _, columns = own_slab(job, column, padded, rows, GRAIN)
        for row in range(first, last, GRAIN):
            size, count = rows * columns, min(GRAIN, last - row) * columns
            weights = weights_at(stage, column) + (1 + row) * columns
            gradient = weights + job.gradient_offset
            partials = stage.partials + column * points * rows + row * columns
            if stage.forward.tiles:
                for point in range(POINTS):
                    _add_up(job.scratch + point * count, stage, partials + point * size, count)
                restore_gradient(Matrix(gradient, size), Matrix(job.scratch, count), count)
            else:
                _add_up(gradient, stage, partials, count)
            for at in range(0, taps * size, size):
                rate = stage.weight_rate
                apply_gradients(job, update, weights + at, gradient + at, count, rate, True)
