"""One step of a particle swarm."""

from bouton.compute.jit import kernel
from bouton.core.arrays import Floats
from bouton.search.kernels.random import RandomState, uniform
from bouton.search.kernels.selection import tournament


@kernel
def fly(
    positions: Floats,
    velocities: Floats,
    scores: Floats,
    bests: Floats,
    best_scores: Floats,
    informants: int,
    inertia: float,
    pull: float,
    state: RandomState,
) -> None:
    """Note each particle's best place, then pull it to there and to its informants' best.

    Half the particles draw the strength of the pulls once, not for each gene. They fly straight
    at their targets, and so can follow a slanted valley; the others keep the swarm from a line.
    """
    count, width = positions.shape
    for particle in range(count):
        if scores[particle] <= best_scores[particle]:
            best_scores[particle] = scores[particle]
            for column in range(width):
                bests[particle, column] = positions[particle, column]
    for particle in range(count):
        leader, straight = tournament(best_scores, informants, state), uniform(state) < 0.5
        own = social = 0.0
        for column in range(width):
            if column == 0 or not straight:
                own, social = pull * uniform(state), pull * uniform(state)
            here = positions[particle, column]
            velocity = inertia * velocities[particle, column]
            velocity += own * (bests[particle, column] - here)
            velocity += social * (bests[leader, column] - here)
            inside = 0.0 <= here + velocity <= 1.0
            positions[particle, column] = min(max(here + velocity, 0.0), 1.0)
            velocities[particle, column] = velocity if inside else -0.5 * velocity
