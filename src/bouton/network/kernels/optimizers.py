"""How a gradient changes the parameters."""

import math
from typing import NamedTuple

from bouton.compute.jit import inline, routine
from bouton.compute.memory import load, prefetch, store
from bouton.compute.processor import LANES
from bouton.compute.vector import sqrt
from bouton.network.kernels.records import Record

OPTIMIZERS = ("sgd", "adam")
SGD, ADAM = range(len(OPTIMIZERS))
_ADAM_EPSILON = 1e-8


class Update(NamedTuple):
    """What all parameters share in one step."""

    rate: float
    decay: float  # the share of each weight that is taken away
    per_row: float  # turns the batch's sum of gradients into its mean
    epsilon: float


@inline
def begin_update(job: Record, rate: float, weight_decay: float, rows: int) -> Update:
    job.step += 1
    if job.optimizer == SGD:
        return Update(rate, rate * weight_decay, 1.0 / rows, 0.0)
    # Adam's moments start at zero. Correcting the rate instead of them saves work on each weight.
    job.momentum_power *= job.momentum
    job.variance_power *= job.variance_momentum
    root = math.sqrt(1.0 - job.variance_power)
    corrected = rate * root / (1.0 - job.momentum_power)
    return Update(corrected, rate * weight_decay, 1.0 / rows, _ADAM_EPSILON * root)


@routine
def descend(
    job: Record, update: Update, at: int, gradients: int, count: int, pace: float, decays: bool
) -> None:
    """Move `count` parameters against their gradients, at `pace` times the rate."""
    rate, kept = update.rate * pace, 1.0 - update.decay if decays else 1.0
    momentum, variance_momentum = job.momentum, job.variance_momentum
    velocities, variances = at + job.to_velocity, at + job.to_variance
    if job.optimizer == ADAM:
        for cell in range(0, count, LANES):
            gradient = load(gradients + cell) * update.per_row
            mean = momentum * load(velocities + cell) + (1.0 - momentum) * gradient
            variance = variance_momentum * load(variances + cell)
            variance += (1.0 - variance_momentum) * gradient * gradient
            store(velocities + cell, mean)
            store(variances + cell, variance)
            change = rate * mean / (sqrt(variance) + update.epsilon)
            store(at + cell, kept * load(at + cell) - change)
        return
    for cell in range(0, count, LANES):
        change = (rate * update.per_row) * load(gradients + cell)
        if momentum:  # The textbook's rule: a share of the last change is made again.
            change += momentum * load(velocities + cell)
            store(velocities + cell, change)
        store(at + cell, kept * load(at + cell) - change)


@inline
def prefetch_state(job: Record, at: int, count: int) -> None:
    """Fetch what `descend` will need, while the gradient is being calculated."""
    prefetch(at, count)
    if job.momentum:
        prefetch(at + job.to_velocity, count)
    if job.optimizer == ADAM:
        prefetch(at + job.to_variance, count)
