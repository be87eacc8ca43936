"""Schedules of the learning rate and of regularisation, over a run's progress from 0 to 1."""

import math

from bouton.compute.jit import inline

SCHEDULES = ("constant", "linear", "cosine")
_CONSTANT, _LINEAR, _COSINE = range(len(SCHEDULES))


@inline
def rate_factor(schedule: int, warmup: float, progress: float) -> float:
    """Linear warm-up, then linear decay or cosine annealing (Loshchilov and Hutter, 2017)."""
    if progress < warmup:
        return progress / warmup
    if schedule == _CONSTANT:
        return 1.0
    past = min((progress - warmup) / (1.0 - warmup), 1.0)
    return 1.0 - past if schedule == _LINEAR else 0.5 + 0.5 * math.cos(math.pi * past)


@inline
def flat_cosine(progress: float) -> float:
    """1 for half the run, then a cosine down to 0, as in RealMLP (Holzmüller et al., 2024)."""
    return 1.0 if progress < 0.5 else rate_factor(_COSINE, 0.5, progress)
