"""The velocity and position update of particle swarm optimisation."""

from bouton.compute.jit import kernel
from bouton.core.arrays import Floats
from bouton.search.kernels.random import RandomState, uniform
from bouton.search.kernels.selection import tournament


@kernel
def move_particles(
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
    """Update each personal best, then pull the particle towards it and its informants' best.

    Half the particles draw the two coefficients once, not for each gene. That is invariant to
    rotation, and follows a slanted valley. The others keep the swarm from collapsing to a line.
    """
    count, width = positions.shape
    for particle in range(count):
        if scores[particle] <= best_scores[particle]:
            best_scores[particle] = scores[particle]
            for column in range(width):
                bests[particle, column] = positions[particle, column]
    for particle in range(count):
        informant, is_linear = tournament(best_scores, informants, state), uniform(state) < 0.5
        cognitive = social = 0.0
        for column in range(width):
            if column == 0 or not is_linear:
                cognitive, social = pull * uniform(state), pull * uniform(state)
            here = positions[particle, column]
            velocity = inertia * velocities[particle, column]
            velocity += cognitive * (bests[particle, column] - here)
            velocity += social * (bests[informant, column] - here)
            inside = 0.0 <= here + velocity <= 1.0
            positions[particle, column] = min(max(here + velocity, 0.0), 1.0)
            velocities[particle, column] = velocity if inside else -0.5 * velocity
