"""How a gradient changes the parameters."""

import math
from typing import NamedTuple

from bouton.compute.bfloat16 import squeeze, unsqueeze
from bouton.compute.jit import inline, routine
from bouton.compute.memory import load, store
from bouton.compute.processor import LANES
from bouton.compute.vector import sqrt
from bouton.network.kernels.records import Record

OPTIMIZERS = ("sgd", "adam")
SGD, ADAM = range(len(OPTIMIZERS))
_ADAM_EPSILON = 1e-8


class Update(NamedTuple):
    """What all parameters share in one piece of a batch."""

    opens: bool
    closes: bool  # only a batch's last piece moves the parameters
    rate: float
    decay: float  # the share of each weight that is taken away
    per_row: float  # turns the batch's sum of gradients into its mean
    epsilon: float


@inline
def begin_update(
    job: Record, rate: float, weight_decay: float, rows: int, opens: bool, closes: bool
) -> Update:
    job.step += closes
    decay, epsilon = rate * weight_decay, 0.0
    if job.optimizer == ADAM and closes:
        # The moments start at zero. Correcting the rate instead of them saves work on each weight.
        job.momentum_power *= job.momentum
        job.variance_power *= job.variance_momentum
        root = math.sqrt(1.0 - job.variance_power)
        rate, epsilon = rate * root / (1.0 - job.momentum_power), _ADAM_EPSILON * root
    return Update(opens, closes, rate, decay, 1.0 / rows, epsilon)


@routine
def descend(
    job: Record, update: Update, at: int, gradients: int, count: int, pace: float, decay: float
) -> None:
    """Move `count` parameters against their gradients, with these shares of rate and decay."""
    rate, kept = update.rate * pace, 1.0 - update.decay * decay
    momentum, variance_momentum = job.momentum, job.variance_momentum
    velocities, variances = at + job.to_moment, at + 2 * job.to_moment
    if job.optimizer == ADAM:
        # Steps of the golden ratio cover all the chances evenly.
        is_squeezed, dither = job.squeezes, job.step * 40503 & 0xFFFF
        for cell in range(0, count, LANES):
            gradient, mean = load(gradients + cell) * update.per_row, load(velocities + cell)
            mean, variance = unsqueeze(mean) if is_squeezed else (mean, load(variances + cell))
            mean = momentum * mean + (1.0 - momentum) * gradient
            variance *= variance_momentum
            variance += (1.0 - variance_momentum) * gradient * gradient
            if is_squeezed:
                store(velocities + cell, squeeze(mean, variance, dither))
            else:
                store(velocities + cell, mean)
                store(variances + cell, variance)
            # An infinite variance would hold its weight still for good. As a NaN it is noticed.
            change = rate * mean / (sqrt(variance) + update.epsilon) + 0.0 * variance
            store(at + cell, kept * load(at + cell) - change)
        return
    for cell in range(0, count, LANES):
        change = (rate * update.per_row) * load(gradients + cell)
        if momentum:  # The textbook's rule: a share of the last change is made again.
            change += momentum * load(velocities + cell)
            store(velocities + cell, change)
        store(at + cell, kept * load(at + cell) - change)
