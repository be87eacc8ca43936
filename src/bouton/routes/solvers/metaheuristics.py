"""The textbook methods on tours. One iteration is one tour tried.

Hill climbing, simulated annealing and the genetic algorithm use the drivers of `bouton.search`,
with compiled moves and operators. Nearest neighbour and the ant colony exist only for tours.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from bouton.core.arrays import Floats, Ints, Ints32
from bouton.core.checks import require_memory
from bouton.core.errors import InputError
from bouton.core.recording import Recorder
from bouton.core.stopping import Stopped
from bouton.routes.kernels import metaheuristics as kernels
from bouton.routes.kernels.costs import NO_NODE
from bouton.routes.options import MOVES, MethodOptions
from bouton.routes.problem import costs_between, tour_cost
from bouton.routes.run import RouteRun, thread_stream
from bouton.routes.solvers.candidates import KEPT_NEAREST
from bouton.search.methods.anneal import cool
from bouton.search.methods.climb import stochastic_climb
from bouton.search.methods.genetic import Population, generations
from bouton.search.options import check_elitism
from bouton.search.temperature import calibrate

MAX_PLACES = 20_000
# Caps on the default work, for large problems.
_MAX_MOVES, _MAX_CELLS = 50_000_000, 100_000_000
_CELLS_PER_GENERATION, _SWAPS_PER_CHILD = 40_000, 0.2
_CELLS_PER_SLICE, _COOLING_ROWS = 1_000_000, 500


class Permutations:
    """Tours as permutations of places: the dummy and the start first, and the end last."""

    def __init__(self, run: RouteRun, initial: Ints | None) -> None:
        problem = run.problem
        self.run, self.size = run, len(problem) + (not problem.closed)
        graph = replace(problem, start=None, end=None).graph()
        graph.size, graph.one_way, graph.fixed = self.size, 0, np.full_like(graph.fixed, NO_NODE)
        self.space = kernels.TourSpace(
            graph=graph,
            low=(not problem.closed) + (problem.start is not None),
            high=self.size - (problem.end is not None),
            directed=problem.distances.one_way,
            random=thread_stream(run.generator),
        )
        self._has_initial = initial is not None
        order = problem.with_ends(np.arange(len(problem)) if initial is None else initial)
        self.first = (order if problem.closed else np.append(len(problem), order)).astype(np.int32)

    def sample(self, count: int) -> Ints32:
        """Random tours. The first is the user's, if one was given."""
        require_memory(12 * count * self.size, f"A population of {count:,}", "Make it smaller.")
        orders = np.tile(self.first, (count, 1))
        free = orders[self._has_initial :, self.space.low : self.space.high]
        self.run.generator.permuted(free, axis=1, out=free)
        return orders

    def evaluate(self, orders: Ints32) -> Floats:
        """Their costs. The best is submitted to the run."""
        costs, self.run.trying = np.empty(len(orders)), orders
        kernels.tour_costs(self.space, orders.ravel(), costs)
        if costs.min() < self.run.cost:
            self.submit(orders[costs.argmin()])
        return costs

    def submit(self, order: Ints32) -> None:
        problem = self.run.problem
        self.run.submit(problem.nodes_of(order[not problem.closed :]))

    def slices(self, orders: Ints32, weight: int = 1) -> Iterator[Ints32]:
        """A few tours at a time, for a kernel to write in place. Each counts as an iteration."""
        rows = max(_CELLS_PER_SLICE // (self.size * weight), 1)
        for first in range(0, len(orders), rows):
            yield orders[first : first + rows].ravel()
            self.run.check_clock()
        self.run.iterations += len(orders)


class TourChain:
    """A compiled Metropolis chain, run in slices of up to `slice_moves` moves."""

    def __init__(self, tours: Permutations, move: str | None) -> None:
        tours.run.clock.compile(kernels.metropolis, kernels.sample_deltas)
        order = tours.sample(1)[0]
        tours.submit(order)
        self._tours, self.slice_moves = tours, min(20_000, 10 * _CELLS_PER_SLICE // tours.size)
        kind = MOVES.index(move or "mixed")
        self.state = kernels.Chain(space=tours.space, move=kind, best=order, cooling=1.0)
        self.state.best_length = tour_cost(tours.space.graph, order)
        self.cooling: Recorder[tuple[int, float, float]] = Recorder(_COOLING_ROWS)
        self.return_to_best()

    def return_to_best(self) -> None:
        self.state.order, self.state.length = self.state.best.copy(), self.state.best_length
        self._tours.run.trying = [self.state.order]

    def advance(self, temperature: float) -> int:
        run = self._tours.run
        run.temperature, self.state.temperature = temperature, temperature * run.graph.scale
        self.cooling.offer(self.reading)
        return self.try_moves(self.slice_moves)[0]

    def reading(self) -> tuple[int, float, float]:
        run = self._tours.run
        temperature = self.state.temperature / run.graph.scale
        return run.iterations, temperature, run.length_of(self.state.length)

    def try_moves(self, limit: int) -> tuple[int, bool]:
        """Returns how many were tried, and whether the best tour improved."""
        run, before = self._tours.run, self.state.best_length
        run.check()
        moves = run.allowed(max(min(limit, self.slice_moves), 1))
        kernels.metropolis(self.state, moves)
        run.iterations += moves
        if improved := self.state.best_length < before:
            self._tours.submit(self.state.best)
        return moves, improved


def climb(tours: Permutations, options: MethodOptions) -> None:
    run, chain = tours.run, TourChain(tours, options.move)
    patience = run.rules.patience or min(max(10 * tours.size**2, 1_000), _MAX_MOVES // 10)

    def try_moves(limit: int) -> tuple[int, bool]:
        if run.iterations >= _MAX_MOVES and not run.has_budget:
            raise Stopped("convergence")
        # Slices start short, so that a watcher sees the first moves, which gain the most.
        return chain.try_moves(min(limit, patience // 20, 10 + run.iterations // 8))

    stochastic_climb(try_moves, patience)
    run.check()


def anneal(tours: Permutations, options: MethodOptions) -> None:
    run, chain, graph = tours.run, TourChain(tours, options.move), tours.run.graph
    deltas = np.empty(500, np.int64)
    kernels.sample_deltas(chain.state, deltas)
    changes = deltas[abs(deltas) < (graph.missing_cost / 2 or math.inf)] / graph.scale
    schedule = calibrate(changes, options.temperature, options.cooling_rate, hot_acceptance=0.3)
    # Moves on a random tour are long, but the last that matter are between near neighbours.
    cold = calibrate(graph.candidate_costs[:, :2] / graph.scale / 4).cold
    schedule = replace(schedule, cold=min(schedule.cold, cold))
    moves = min(max(100 * tours.size**2, 400_000), _MAX_MOVES)
    if schedule.factor:
        chain.state.cooling = schedule.factor
        moves = max(math.ceil(math.log(schedule.cold / schedule.hot, schedule.factor)), 1)
    chain.slice_moves = min(chain.slice_moves, min(run.rules.steps or moves, moves) // 200)

    def progress() -> Iterator[float]:
        while run.has_budget or run.iterations < moves:
            yield run.budget_used if run.has_budget else run.iterations / moves

    try:
        cool(chain, schedule, progress())
    finally:
        run.cooling = chain.cooling.finish(chain.reading())


def genetic(tours: Permutations, options: MethodOptions) -> None:
    """With order crossover (Davis, 1985) and swap mutation."""
    run, taken = tours.run, np.zeros(tours.size, np.int8)
    run.clock.compile(kernels.make_offspring)
    size = options.population or min(max(_CELLS_PER_GENERATION // tours.size, 100), 2_000)
    check_elitism(elite := 1 if options.elitism is None else options.elitism, size)
    if (options.tournament or 0) > size:
        raise InputError(f"tournament={options.tournament} is more than the population, {size}.")
    breeder = kernels.Breeder(
        space=tours.space,
        # On longer tours, crossover undoes the work of mild selection, and nothing converges.
        tournament=options.tournament or (3 if size > 200 and tours.size <= 40 else 5),
        mutation_rate=_or(options.mutation_rate, _SWAPS_PER_CHILD / tours.size),
    )

    def evaluated(orders: Ints32) -> Population:
        return Population(orders, tours.evaluate(orders), np.zeros(len(orders)))

    def offspring(parents: Population, wanted: int) -> Population:
        # Copies, so that the fixed ends are in place.
        children, breeder.lengths = parents.members[: run.allowed(wanted)].copy(), parents.scores
        for some in tours.slices(children):
            kernels.make_offspring(breeder, parents.members.ravel(), some, taken)
        return evaluated(children)

    populations = generations(evaluated(tours.sample(size)), offspring, elite)
    next(populations)  # The first is the random one.
    default = min(max(15 * tours.size, 300), _MAX_CELLS // (size * tours.size))
    for _ in _each_generation(run, options, default):
        next(populations)


def nearest(tours: Permutations, _: MethodOptions) -> None:
    """The nearest-neighbour heuristic, as one greedy ant."""
    kernels.construct_tours(_colony(tours, greedy=True), tours.first)
    tours.run.iterations += 1
    tours.submit(tours.first)


def swarm(tours: Permutations, options: MethodOptions) -> None:
    """Ant colony optimisation, by the MAX-MIN ant system (Stützle and Hoos, 2000)."""
    run, colony = tours.run, _colony(tours, greedy=False)
    ants = tours.sample(options.population or 25)
    tours.evaluate(ants[:1])
    places = np.arange(tours.size)[:, None]
    costs = costs_between(tours.space.graph, places, colony.candidates)
    floor = 0.1 * np.median(costs) + 1
    visibility = (floor / (costs + floor)) ** _or(options.beta, 3.0)
    pheromone, evaporation = np.ones(costs.shape), _or(options.evaporation, 0.1)
    successor = np.empty(tours.size, np.int32)
    for _ in _each_generation(run, options, min(500, _MAX_CELLS // 5 // ants.size)):
        colony.weights = pheromone ** _or(options.alpha, 1.0) * visibility
        sent = ants[: run.allowed(len(ants))]
        for some in tours.slices(sent, weight=5 + tours.size // 50):
            kernels.construct_tours(colony, some)
        best = sent[tours.evaluate(sent).argmin()]
        successor[best] = np.roll(best, -1)
        used = colony.candidates == successor[:, None]
        if not tours.space.directed:
            used |= successor[colony.candidates] == places
        pheromone = np.maximum(pheromone + evaporation * (used - pheromone), 1 / (2 * tours.size))


def _colony(tours: Permutations, greedy: bool) -> kernels.Colony:
    graph = tours.run.graph
    tours.run.clock.compile(kernels.construct_tours)
    return kernels.Colony(
        space=tours.space,
        width=graph.width,
        candidates=graph.candidates[1::2] >> 1 if graph.one_way else graph.candidates,
        nearest_count=min(KEPT_NEAREST, graph.width),
        greedy=greedy,
        position_of=np.empty(tours.size, np.int32),
    )


def _each_generation(run: RouteRun, options: MethodOptions, default: int) -> Iterator[None]:
    wanted = options.generations or (None if run.has_budget else max(default, 1))
    for _ in count() if wanted is None else range(wanted):
        run.check()
        yield
    run.check()
    raise Stopped("generations")


def _or(value: float | None, default: float) -> float:
    return default if value is None else value


_METHODS = {method.__name__: method for method in (nearest, climb, anneal, genetic, swarm)}


def solve(run: RouteRun, method: str, options: MethodOptions, initial: Ints | None) -> None:
    run.clock.compile(kernels.tour_costs)
    tours = Permutations(run, initial)
    if tours.space.high - tours.space.low < 2:
        tours.submit(tours.first)
    else:
        _METHODS[method](tours, options)
