"""The default method: EAX with restarts of growing size, or else chained Lin-Kernighan.

A larger population takes longer to converge, and converges to a shorter tour. So populations grow
until they agree, or until one takes all the time that is left. Where even a small one does not fit
the budget, the time goes to chained Lin-Kernighan.
"""

import math
from concurrent.futures import Executor
from itertools import count

from bouton.core.arrays import Ints32
from bouton.core.executor import ThreadPool
from bouton.routes.bounds.assignment import assignment_bound
from bouton.routes.bounds.schedule import BoundSchedule
from bouton.routes.kernels.edge_assembly import count_edges, evolve
from bouton.routes.kernels.lin_kernighan import chained_lin_kernighan
from bouton.routes.run import RouteRun
from bouton.routes.solvers.construction import CONSTRUCTION_KERNELS, quick_boruvka
from bouton.routes.solvers.edge_assembly import MIN_POPULATION, EaxPopulation
from bouton.routes.solvers.lin_kernighan import SegmentedSearch

_FIRST_POPULATION, _MAX_POPULATION = 40, 2_560
# Limits on members times nodes: for memory, and to end soon where no budget is given.
_MAX_CELLS, _MAX_CELLS_WITHOUT_BUDGET = 20_000_000, 400_000
_PASSES_WITHOUT_BUDGET = 4
# From this share of the budget on, a population shrinks, so as to converge by the end.
_SHRINK_FROM = 0.75
# Single AB-cycles, then blocks. A stage ends after so many generations in which at most this
# share of the matings improved a member.
_STAGES = (False, 1, 0.1), (True, 6, 0.01)


def solve(run: RouteRun) -> None:
    run.clock.compile(*CONSTRUCTION_KERNELS, chained_lin_kernighan)
    bounds, local_search = BoundSchedule(run), SegmentedSearch(run)
    started = run.clock()
    run.submit(quick_boruvka(run, run.generator))
    run.show()
    local_search.descend()
    sizer = _PopulationSizer(run, descent_seconds=run.clock() - started)
    if run.graph.one_way:
        assignment_bound(run)
    run.check()
    if sizer.next_size():
        run.clock.compile(evolve, count_edges)
        with ThreadPool(run.threads) as pool:
            if _restarts(run, sizer, bounds, pool):
                return
    else:
        run.run_jobs(bounds.ascend())
    for _ in count() if run.has_budget else range(_PASSES_WITHOUT_BUDGET):
        run.check()
        local_search.kick()


class _PopulationSizer:
    """How large the next population can be."""

    def __init__(self, run: RouteRun, descent_seconds: float) -> None:
        self._run, self._size, nodes = run, 0, run.graph.size
        self._limit = (_MAX_CELLS if run.has_budget else _MAX_CELLS_WITHOUT_BUDGET) // nodes
        # The cost of one member: estimates from trials, until a population has run.
        self._init_seconds = descent_seconds / run.threads
        self._evolve_seconds = self._init_seconds * (0.8 + nodes / 6_000)
        self._matings = 60 + nodes / 50

    def next_size(self) -> int:
        """0 if no further population should run."""
        run, wanted = self._run, 2 * self._size or _FIRST_POPULATION
        fits = float(self._limit)
        if run.rules.steps is not None:
            fits = min(fits, (run.rules.steps - run.iterations) / self._matings)
        elif run.is_timed:
            fits = min(fits, run.seconds_left / (self._init_seconds + self._evolve_seconds))
        was_largest = self._size >= min(self._limit, _MAX_POPULATION)
        if was_largest or fits < max(MIN_POPULATION, self._size / 3):
            return 0
        # Take all that fits, unless there is room for this population and a larger one after it.
        return min(wanted if fits >= 4 * wanted else int(fits), _MAX_POPULATION)

    def update(self, size: int, seconds: float, matings: int) -> None:
        self._size, self._evolve_seconds, self._matings = size, seconds / size, matings / size


def _restarts(
    run: RouteRun, sizer: _PopulationSizer, bounds: BoundSchedule, pool: Executor
) -> bool:
    """Run populations, and merge their best tours. True if more search is unlikely to help."""
    winners: list[Ints32] = []
    agreeing, size = 0, _FIRST_POPULATION
    while next_size := sizer.next_size():
        population, incumbent = EaxPopulation(run, next_size), run.cost
        population.initialize(other_jobs=[] if winners else [bounds.ascend()])
        size, started, matings = len(population), run.clock(), run.iterations
        _converge(run, population, size, pool)
        winner, cost = population.best
        winners.append(winner.copy())
        if len(winners) > 1 and cost != incumbent:
            population.inject([run.best, *winners[-2::-1]])
            _converge(run, population, size, pool)
        sizer.update(size, run.clock() - started, run.iterations - matings)
        # Count the populations that reached the incumbent's cost independently.
        agreeing = agreeing * (run.cost == incumbent) + (cost == run.cost)
        if len(winners) == 1:
            run.run_jobs(bounds.prove())
        run.check()
        if agreeing >= 2 + run.has_budget:
            return True
    return not run.has_budget or size >= _MAX_POPULATION


def _converge(run: RouteRun, population: EaxPopulation, size: int, pool: Executor) -> None:
    """Evolve by the local version of EAX until it stalls, and then by the global one."""
    for in_blocks, idle_generations, idle_share in _STAGES:
        idle = 0
        while idle < idle_generations * len(population):
            run.check()
            spent = run.iterations / run.rules.steps if run.rules.steps else run.budget_used
            left = (1 - spent) / (1 - _SHRINK_FROM)
            population.shrink(max(math.ceil(size * left), MIN_POPULATION))
            matings, improvements = population.evolve(in_blocks, pool)
            idle = idle + matings if improvements <= idle_share * matings else 0
