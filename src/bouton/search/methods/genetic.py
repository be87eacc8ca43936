"""A genetic algorithm with tournament selection and elitism.

`generations` is the driver, and works with any operators. The rest is those of `minimize`.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from bouton.core.arrays import Floats
from bouton.search.kernels.genes import REAL
from bouton.search.kernels.genetic import breed
from bouton.search.kernels.selection import compiled_tournament
from bouton.search.methods.populations import RestartCriterion, first_population, population_size
from bouton.search.options import SearchOptions
from bouton.search.run import Attempt, SearchRun
from bouton.search.spaces import Points, StateSpace

_POPULATION, _ELITE_SHARE, _TOURNAMENT = 100, 0.6, 2


class Population(NamedTuple):
    members: Points
    scores: Floats
    crossover_rates: Floats
    """Inherited with each member, for operators that adapt it. Others give zeros."""


def generations(
    population: Population, offspring: Callable[[Population, int], Population], elite: int
) -> Iterator[Population]:
    """The first population and then each generation, ranked best first.

    `offspring(parents, count)` selects, crosses, mutates and scores `count` children, which replace
    all but the `elite` best. It may return fewer where the budget ends.
    """
    size = len(population.scores)
    while True:
        order = population.scores.argsort(kind="stable")
        parents = Population(*(column.take(order, axis=0) for column in population))
        yield parents
        children = offspring(parents, size - elite)
        survivors = size - len(children.scores)
        # Children go first, so that they win ties and the population drifts across plateaus.
        pairs = zip(children, parents, strict=True)
        population = Population(*(np.concatenate([new, old[:survivors]]) for new, old in pairs))


def genetic(run: SearchRun, options: SearchOptions) -> str:
    size = options.population or max(population_size(run, _POPULATION), 2 * (options.elitism or 0))
    elite = int(_ELITE_SHARE * size) if options.elitism is None else options.elitism
    offspring = partial(_offspring, run, options)
    while True:
        attempt = Attempt(run)
        first = Population(*first_population(attempt, size), run.generator.random(size))
        restart = RestartCriterion(attempt)
        for number, population in enumerate(generations(first, offspring, elite)):
            if number == options.generations:
                return "generations"
            best, median = population.scores.item(0), population.scores.item(size // 2)
            if number and options.generations is None and restart.is_met(best, median):
                break
            run.tracker.set_status(best)


def _offspring(
    run: SearchRun, options: SearchOptions, parents: Population, count: int
) -> Population:
    space, generator, random = run.space, run.generator, run.random_state
    tournament, rate = options.tournament or _TOURNAMENT, options.mutation_rate
    crossover_rates = np.zeros(count)
    if isinstance(space, StateSpace):
        states = []
        for _ in range(count):
            pair = (compiled_tournament(parents.scores, tournament, random) for _ in range(2))
            mother, father = (parents.members[index] for index in pair)
            child = space.crossover(mother, father, generator)
            mutates = generator.random() < (0.5 if rate is None else rate)
            states.append(space.neighbor(child, generator) if mutates else child)
        children = space.pack(states)
    else:
        if rate is None:  # Crossover alone keeps reals diverse, so they need less mutation.
            rates = np.where(space.genes["kind"] == REAL, 0.1, 0.5) / space.width
        else:
            rates = np.full(space.width, rate)
        children = np.empty((count, space.width))
        scratch = np.empty((3, space.width), np.int64), np.empty(space.width, np.bool)
        breed(space.genes, *parents, children, crossover_rates, tournament, rates, *scratch, random)
    return Population(children, run.evaluate(children), crossover_rates)
