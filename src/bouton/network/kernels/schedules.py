"""How the settings change as a run goes from progress 0 to progress 1."""

import math

from bouton.compute.jit import inline

SCHEDULES = ("constant", "linear", "cosine")
CONSTANT, LINEAR, COSINE = range(len(SCHEDULES))


@inline
def rate_share(schedule: int, warmup: float, progress: float) -> float:
    """The share of the learning rate: a straight climb, then the schedule's fall."""
    if progress < warmup:
        return progress / warmup
    if schedule == CONSTANT:
        return 1.0
    past = min((progress - warmup) / (1.0 - warmup), 1.0)
    return 1.0 - past if schedule == LINEAR else 0.5 + 0.5 * math.cos(math.pi * past)


@inline
def flat_cosine(progress: float) -> float:
    """The share of dropout and weight decay: whole for half the run, then down to nothing."""
    return 1.0 if progress < 0.5 else rate_share(COSINE, 0.5, progress)
