"""Particle swarm optimisation (Kennedy and Eberhart, 1995), with inertia and restarts."""

from itertools import count

import numpy as np

from bouton.search.kernels.swarm import move_particles
from bouton.search.methods.populations import RestartCriterion, first_population, population_size
from bouton.search.options import SearchOptions
from bouton.search.run import Attempt, SearchRun

_POPULATION = 40
_INFORMANTS = 40  # Drawn anew each step, so most particles follow the global best.


def swarm(run: SearchRun, options: SearchOptions) -> str:
    space, size = run.gene_space, options.population or population_size(run, _POPULATION)
    while True:
        attempt = Attempt(run)
        points, scores = first_population(attempt, size)
        positions = space.to_keys(points)
        velocities = (run.generator.random(positions.shape) - positions) / 2
        bests, best_scores = positions.copy(), scores.copy()
        settings = _INFORMANTS, options.inertia, options.pull, run.random_state
        restart = RestartCriterion(attempt)
        for generation in count(1):
            move_particles(positions, velocities, scores, bests, best_scores, *settings)
            ranked = np.sort(best_scores)
            best, median = ranked.item(0), ranked.item(size // 2)
            if options.generations is None and restart.is_met(best, median):
                break
            run.tracker.set_status(best)
            scores = run.evaluate(space.from_keys(positions))
            if generation == options.generations:
                return "generations"
