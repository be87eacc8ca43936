"""The default method: what to run, and for how long, given the size and the budget.

A population needs a certain time to converge, and a larger one converges to a shorter tour. So
populations grow until they agree, or until one takes all the time that is left. Where even a
small one does not fit, the time goes to chained Lin-Kernighan.
"""

import math
from concurrent.futures import Executor, ThreadPoolExecutor
from itertools import count

from bouton.core.arrays import Ints32
from bouton.routes.assignment import offer_assignments
from bouton.routes.bounds import Bounds
from bouton.routes.kernels.edge_assembly import breed, count_edges
from bouton.routes.kernels.lin_kernighan import search
from bouton.routes.local_search import BUILDERS, first_tour
from bouton.routes.population import SMALLEST, Population
from bouton.routes.run import Run
from bouton.routes.stretches import Stretches

_FIRST, _LARGEST = 40, 2_560
# Limits on members times nodes: for memory, and to end soon where no budget is given.
_MOST_CELLS, _MOST_CELLS_WITHOUT_BUDGET = 20_000_000, 400_000
_PASSES_WITHOUT_BUDGET = 4
# From this share of the budget on, a population shrinks, so as to converge by the end.
_CLOSING_SHARE = 0.75
# A stage ends after so many rounds in which at most this share of the matings did good.
_STAGES = (False, 1, 0.1), (True, 6, 0.01)


def solve(run: Run) -> None:
    run.clock.prepare(*BUILDERS, search)
    bounds, stretches = Bounds(run), Stretches(run)
    started = run.clock()
    run.offer(first_tour(run.graph, run.problem.distances, run.generator))
    stretches.descend()
    plan = _Plan(run, seconds_a_descent=run.clock() - started)
    if run.graph.one_way:
        offer_assignments(run)
    run.check()
    if plan.next_size():
        run.clock.prepare(breed, count_edges)
        with ThreadPoolExecutor(run.threads, thread_name_prefix="bouton") as pool:
            if _evolve(run, plan, bounds, pool):
                return
    else:
        run.work(bounds.first())
    for _ in count() if run.has_budget else range(_PASSES_WITHOUT_BUDGET):
        run.check()
        stretches.kick()


class _Plan:
    """How large the next population can be."""

    def __init__(self, run: Run, seconds_a_descent: float) -> None:
        self._run, self._size, nodes = run, 0, run.graph.size
        self._most = (_MOST_CELLS if run.has_budget else _MOST_CELLS_WITHOUT_BUDGET) // nodes
        # What one member takes: estimates from trials, until a population has run.
        self._seeding = seconds_a_descent / run.threads
        self._breeding = self._seeding * (0.8 + nodes / 6_000)
        self._matings = 60 + nodes / 50

    def next_size(self) -> int:
        """0 if there should be none."""
        run, wanted = self._run, 2 * self._size or _FIRST
        fits = float(self._most)
        if run.rules.steps is not None:
            fits = min(fits, (run.rules.steps - run.iterations) / self._matings)
        elif run.is_timed:
            fits = min(fits, run.seconds_left / (self._seeding + self._breeding))
        if fits < max(SMALLEST, self._size / 3) or self._size >= min(self._most, _LARGEST):
            return 0
        # Take all that fits, unless there is room for this population and a larger one after it.
        return min(wanted if fits >= 4 * wanted else int(fits), _LARGEST)

    def learn(self, size: int, seconds_breeding: float, matings: int) -> None:
        self._size, self._breeding, self._matings = size, seconds_breeding / size, matings / size


def _evolve(run: Run, plan: _Plan, bounds: Bounds, pool: Executor) -> bool:
    """Run populations, and merge their best tours. True if more search is unlikely to help."""
    champions: list[Ints32] = []
    agreeing, size = 0, _FIRST
    while next_size := plan.next_size():
        population, record = Population(run, next_size), run.cost
        population.seed(beside=[] if champions else [bounds.first()])
        size, started, matings = len(population), run.clock(), run.iterations
        _converge(run, population, size, pool)
        champion, cost = population.best
        champions.append(champion.copy())
        if len(champions) > 1 and cost != record:
            population.adopt([run.best, *champions[-2::-1]])
            _converge(run, population, size, pool)
        plan.learn(size, run.clock() - started, run.iterations - matings)
        # Count the populations that came to the best tour on their own.
        agreeing = agreeing * (run.cost == record) + (cost == run.cost)
        if len(champions) == 1:
            run.work(bounds.prove())
        run.check()
        if agreeing >= 2 + run.has_budget:
            return True
    return not run.has_budget or size >= _LARGEST


def _converge(run: Run, population: Population, size: int, pool: Executor) -> None:
    """Trade single cycles while that pays, and then blocks of them."""
    for in_blocks, idle_rounds, idle_share in _STAGES:
        idle = 0
        while idle < idle_rounds * len(population):
            run.check()
            spent = run.iterations / run.rules.steps if run.rules.steps else run.share
            left = (1 - spent) / (1 - _CLOSING_SHARE)
            population.shrink(max(math.ceil(size * left), SMALLEST))
            matings, improvements = population.breed(in_blocks, pool)
            idle = idle + matings if improvements <= idle_share * matings else 0
