"""Particle swarm: points fly with momentum, drawn to their own best place and to others'."""

from itertools import count

import numpy as np

from bouton.search.kernels.flight import fly
from bouton.search.methods.populations import Convergence, first_population, population_size
from bouton.search.options import Options
from bouton.search.run import Round, Run

_SIZE = 40
_INFORMANTS = 40  # Drawn anew each step, so most particles follow the very best.


def swarm(run: Run, options: Options) -> str:
    space, size = run.gene_space, options.population or population_size(run, _SIZE)
    while True:
        attempt = Round(run)
        points, scores = first_population(attempt, size)
        positions = space.inverted(points)
        velocities = (run.generator.random(positions.shape) - positions) / 2
        bests, best_scores = positions.copy(), scores.copy()
        settings = _INFORMANTS, options.inertia, options.pull
        convergence = Convergence(attempt)
        for generation in count(1):
            fly(positions, velocities, scores, bests, best_scores, *settings, run.state)
            ranked = np.sort(best_scores)
            best, typical = ranked.item(0), ranked.item(size // 2)
            if options.generations is None and convergence.reached(best, typical):
                break
            run.ledger.note(best)
            scores = run.evaluate(space.inverted(positions))
            if generation == options.generations:
                return "generations"
