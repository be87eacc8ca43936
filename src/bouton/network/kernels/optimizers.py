"""SGD with momentum, and AdamW: Adam (Kingma and Ba, 2015) with decoupled weight decay
(Loshchilov and Hutter, 2019). SGD's weight decay is decoupled too.
"""

import math
from typing import NamedTuple

from bouton.compute.jit import inline, routine
from bouton.compute.memory import load, store
from bouton.compute.processor import LANES
from bouton.compute.vector import Vec, bits_of, from_bits, sqrt
from bouton.network.kernels.records import Job

OPTIMIZERS = ("sgd", "adam")
_ADAM = OPTIMIZERS.index("adam")
_ADAM_EPSILON = 1e-8


class Update(NamedTuple):
    """What all parameters share in one micro-batch."""

    is_first: bool
    is_last: bool  # only a batch's last micro-batch moves the parameters
    rate: float
    decay: float  # the share of each weight that is taken away
    per_row: float  # turns the batch's sum of gradients into its mean
    epsilon: float


@inline
def begin_update(
    job: Job, rate: float, weight_decay: float, rows: int, is_first: bool, is_last: bool
) -> Update:
    job.step += is_last
    decay, epsilon = rate * weight_decay, 0.0
    if job.optimizer == _ADAM and is_last:
        # Bias correction, applied to the rate and not to the moments: that saves work per weight.
        job.momentum_power *= job.momentum
        job.variance_power *= job.variance_momentum
        root = math.sqrt(1.0 - job.variance_power)
        rate, epsilon = rate * root / (1.0 - job.momentum_power), _ADAM_EPSILON * root
    return Update(is_first, is_last, rate, decay, 1.0 / max(rows, job.least_divisor), epsilon)


@routine
def apply_gradients(
    job: Job, update: Update, at: int, gradients: int, count: int, factor: float, decays: bool
) -> None:
    """Update `count` parameters, at the learning rate times `factor`."""
    rate, kept = update.rate * factor, 1.0 - update.decay * decays
    if job.optimizer == _ADAM:
        if job.packs_moments:  # A copy of the loop for each layout, so that neither branches.
            _adamw(job, update, at, gradients, count, rate, kept, True)
        else:
            _adamw(job, update, at, gradients, count, rate, kept, False)
        return
    momentum, velocities = job.momentum, at + job.moment_offset
    if not momentum:
        for i in range(0, count, LANES):
            store(at + i, kept * load(at + i) - (rate * update.per_row) * load(gradients + i))
        return
    # Heavy-ball momentum (Polyak, 1964): a share of the last change is repeated.
    for i in range(0, count, LANES):
        change = (rate * update.per_row) * load(gradients + i) + momentum * load(velocities + i)
        store(velocities + i, change)
        store(at + i, kept * load(at + i) - change)


@inline
def _adamw(
    job: Job,
    update: Update,
    at: int,
    gradients: int,
    count: int,
    rate: float,
    kept: float,
    is_packed: bool,
) -> None:
    momentum, variance_momentum = job.momentum, job.variance_momentum
    means, variances = at + job.moment_offset, at + 2 * job.moment_offset
    to_mean = (1.0 - momentum) * update.per_row
    to_variance = (1.0 - variance_momentum) * update.per_row * update.per_row
    # Steps of the golden ratio spread the dither evenly over its range.
    dither = job.step * 40503 & 0xFFFF
    for i in range(0, count, LANES):
        gradient, mean = load(gradients + i), load(means + i)
        mean, variance = _unpack_moments(mean) if is_packed else (mean, load(variances + i))
        mean = to_mean * gradient + momentum * mean
        variance = to_variance * gradient * gradient + variance_momentum * variance
        if is_packed:
            store(means + i, _pack_moments(mean, variance, dither))
        else:
            store(means + i, mean)
            store(variances + i, variance)
        # An infinite variance would freeze its weight for good. As a NaN it is noticed.
        weight = kept * load(at + i) + 0.0 * variance
        store(at + i, weight - rate * (mean / (sqrt(variance) + update.epsilon)))


@inline
def _pack_moments(mean: Vec, variance: Vec, dither: int) -> Vec:
    """Both in one word, in 16 bits each. The variance has no sign, and so keeps one more bit.

    Stochastic rounding by the 16-bit `dither` lets changes below the last bit add up.
    """
    upper, lower = bits_of(mean) + dither, bits_of(variance) + (dither >> 1)
    return from_bits(upper & -0x10000 | lower >> 15)


@inline
def _unpack_moments(words: Vec) -> tuple[Vec, Vec]:
    return from_bits(bits_of(words) & -0x10000), from_bits((bits_of(words) & 0xFFFF) << 15)
