"""The genetic algorithm: the elite survive, and children of tournament winners replace the rest."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from bouton.core.arrays import Floats
from bouton.search.kernels.breeding import breed
from bouton.search.kernels.genes import REAL
from bouton.search.kernels.selection import compiled_tournament
from bouton.search.methods.populations import Convergence, first_population, population_size
from bouton.search.options import Options
from bouton.search.run import Round, Run
from bouton.search.spaces import GeneSpace, Points, StateSpace

_ELITE_SHARE = 0.6
_TOURNAMENT = 2
_SIZE = 100


@dataclass(frozen=True)
class _Population:
    members: Points
    scores: Floats
    habits: Floats
    """How each member crosses its numbers: see `breed`."""


def genetic(run: Run, options: Options) -> str:
    size = options.population or max(population_size(run, _SIZE), 2 * (options.elitism or 0))
    elite = int(_ELITE_SHARE * size) if options.elitism is None else options.elitism
    while True:
        attempt = Round(run)
        members, scores = first_population(attempt, size)
        old = _sorted(members, scores, run.generator.random(size))
        convergence = Convergence(attempt)
        for generation in count(1):
            run.ledger.note(old.scores[0])
            children, habits = _children(run, old, size - elite, options)
            # Children go first, so that they win ties and the population drifts across plateaus.
            old = _sorted(
                np.concatenate([children, old.members[:elite]]),
                np.concatenate([run.evaluate(children), old.scores[:elite]]),
                np.concatenate([habits, old.habits[:elite]]),
            )
            if generation == options.generations:
                return "generations"
            best, typical = old.scores.item(0), old.scores.item(size // 2)
            if options.generations is None and convergence.reached(best, typical):
                break


def _sorted(members: Points, scores: Floats, habits: Floats) -> _Population:
    order = scores.argsort(kind="stable")
    return _Population(members.take(order, axis=0), scores[order], habits[order])


def _children(run: Run, old: _Population, count: int, options: Options) -> tuple[Points, Floats]:
    space, size, habits = run.space, options.tournament or _TOURNAMENT, np.zeros(count)
    if isinstance(space, StateSpace):
        rate = 0.5 if options.mutation_rate is None else options.mutation_rate
        states = []
        for _ in range(count):
            mother, father = (compiled_tournament(old.scores, size, run.state) for _ in range(2))
            child = space.child(old.members[mother], old.members[father], run.generator)
            mutates = run.generator.random() < rate
            states.append(space.neighbor(child, run.generator) if mutates else child)
        return space.pack(states), habits
    children, rates = np.empty((count, space.width)), _mutation_rates(space, options)
    scratch = np.empty((3, space.width), np.int64), np.empty(space.width, np.bool_)
    parents = old.members, old.scores, old.habits
    breed(space.genes, *parents, children, habits, size, rates, *scratch, run.state)
    return children, habits


def _mutation_rates(space: GeneSpace, options: Options) -> Floats:
    if options.mutation_rate is not None:
        return np.full(space.width, options.mutation_rate)
    # Crossover alone keeps real numbers varied; other genes need mutation for that.
    return np.where(space.genes["kind"] == REAL, 0.1, 0.5) / space.width
