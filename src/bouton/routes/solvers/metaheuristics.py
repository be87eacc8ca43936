"""The classic methods. Each tries tours, one iteration a tour, until its own rule or the run's."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import TypeVar

import numpy as np

from bouton.core.arrays import Floats, Ints, Ints32
from bouton.core.checks import require_memory
from bouton.core.errors import InputError
from bouton.routes.kernels import metaheuristics as kernels
from bouton.routes.kernels.costs import NO_NODE
from bouton.routes.options import MOVES, MethodOptions
from bouton.routes.problem import costs_between
from bouton.routes.run import RouteRun, Stop, thread_stream
from bouton.routes.solvers.candidates import KEPT_NEAREST
from bouton.search.temperature import calibrate

MAX_PLACES = 20_000
_LONGEST_WALK, _MOST_CELLS_BRED = 50_000_000, 100_000_000
_CELLS_A_GENERATION, _SWAPS_A_CHILD = 40_000, 0.2
_CELLS_A_SLICE = 1_000_000
Value = TypeVar("Value")


class Board:
    """Orders of places, with the hub and the start at the front and the end at the back."""

    def __init__(self, run: RouteRun, initial: Ints | None) -> None:
        problem = run.problem
        self.run, self._initial = run, initial
        loose = replace(problem, start=None, end=None).graph()
        self.size = len(problem) + (not problem.closed)
        loose.size, loose.one_way, loose.fixed = self.size, 0, np.full_like(loose.fixed, NO_NODE)
        self.frame = kernels.TourSpace(
            graph=loose,
            low=(not problem.closed) + (problem.start is not None),
            high=self.size - (problem.end is not None),
            directed=problem.distances.one_way,
            random=thread_stream(run.generator),
        )
        self.free = slice(self.frame.low, self.frame.high)
        self.span = self.frame.high - self.frame.low

    def in_rows(self) -> Ints32:
        """The user's order, or else the places as they are numbered."""
        problem = self.run.problem
        places = problem.with_ends(_given(self._initial, np.arange(len(problem))))
        return (places if problem.closed else np.append(len(problem), places)).astype(np.int32)

    def shuffled(self, count: int) -> Ints32:
        """Random orders, but for the first if the user gave one."""
        require_memory(8 * count * self.size, f"A population of {count:,}", "Make it smaller.")
        orders = np.tile(self.in_rows(), (count, 1))
        free = orders[self._initial is not None :, self.free]
        self.run.generator.permuted(free, axis=1, out=free)
        return orders

    def measure(self, orders: Ints32) -> Floats:
        """Their costs. The best is offered to the run."""
        lengths = np.empty(len(orders))
        kernels.tour_costs(self.frame, orders.ravel(), lengths)
        if lengths.min() < self.run.cost:
            self.submit(orders[lengths.argmin()])
        return lengths

    def submit(self, order: Ints32) -> None:
        problem = self.run.problem
        self.run.submit(problem.nodes_of(order[not problem.closed :]))

    def slices(self, orders: Ints32, weight: int = 1) -> Iterator[Ints32]:
        """A few orders at a time, for a kernel to change in place."""
        rows = max(_CELLS_A_SLICE // (self.size * weight), 1)
        for first in range(0, len(orders), rows):
            yield orders[first : first + rows].ravel()
            self.run.check_clock()


def _given(value: Value | None, default: Value) -> Value:
    return default if value is None else value


def nearest(board: Board, _: MethodOptions) -> None:
    colony, orders = _colony(board), board.in_rows()[None]
    colony.greedy = 1
    kernels.construct_tours(colony, orders.ravel())
    board.run.iterations += 1
    board.measure(orders)


def climb(board: Board, options: MethodOptions) -> None:
    run, walk = board.run, _walk(board, options)
    patience = run.rules.patience or min(max(10 * board.size**2, 1_000), _LONGEST_WALK // 10)
    while run.idle < patience and (run.has_budget or run.iterations < _LONGEST_WALK):
        _wander(board, walk, patience // 20)
    run.check()


def anneal(board: Board, options: MethodOptions) -> None:
    run, walk, scale = board.run, _walk(board, options), board.run.graph.scale
    changes = np.empty(500, np.int64)
    kernels.sample_deltas(walk, changes)
    changes = changes[abs(changes) < (run.graph.missing_cost / 2 or math.inf)]
    cooling = calibrate(changes / scale, options.temperature, options.cooling_rate, 0.3)
    # Moves of a random tour are long ones, but the last that matter are between neighbours.
    between_neighbours = calibrate(run.graph.candidate_costs[:, :2] / scale / 4).cold
    cooling = replace(cooling, cold=min(cooling.cold, between_neighbours))
    steps = min(max(100 * board.size**2, 400_000), _LONGEST_WALK)
    if cooling.factor:
        walk.cooling = cooling.factor
        steps = max(math.ceil(math.log(cooling.cold / cooling.hot, cooling.factor)), 1)
    while run.has_budget or run.iterations < steps:
        budget_used = run.budget_used if run.has_budget else run.iterations / steps
        walk.temperature = scale * cooling.temperature(budget_used, run.iterations)
        _wander(board, walk, min(run.rules.steps or steps, steps) // 200)


def _walk(board: Board, options: MethodOptions) -> kernels.Chain:
    board.run.clock.compile(kernels.metropolis, kernels.sample_deltas)
    order = board.shuffled(1)[0]
    length = int(costs_between(board.frame.graph, order, np.roll(order, -1)).sum())
    board.submit(order)
    return kernels.Chain(
        space=board.frame,
        move=MOVES.index(options.move or "mixed"),
        order=order,
        length=length,
        best=order.copy(),
        best_length=length,
        cooling=1.0,
    )


def _wander(board: Board, walk: kernels.Chain, steps: int) -> None:
    run, before = board.run, walk.best_length
    run.check()
    steps = run.allowed(min(max(steps, 1), 20_000, 10 * _CELLS_A_SLICE // board.size))
    kernels.metropolis(walk, steps)
    run.iterations += steps
    if walk.best_length < before:
        board.submit(walk.best)


def genetic(board: Board, options: MethodOptions) -> None:
    run = board.run
    run.clock.compile(kernels.make_offspring)
    size = options.population or min(max(_CELLS_A_GENERATION // board.size, 100), 2_000)
    elite = _given(options.elitism, 1)
    if elite >= size:
        cure = f"Keep it below the population, {size}."
        raise InputError(f"elitism={elite} leaves no room for children. {cure}")
    if (options.tournament or 0) > size:
        raise InputError(f"tournament={options.tournament} is more than the population, {size}.")
    brood = kernels.Breeder(
        space=board.frame,
        tournament=options.tournament or (3 if size > 200 else 5),
        mutation_rate=_given(options.mutation_rate, _SWAPS_A_CHILD / board.size),
    )
    parents, taken = board.shuffled(size), np.zeros(board.size, np.int8)
    brood.lengths = board.measure(parents)
    default = min(max(15 * board.size, 300), _MOST_CELLS_BRED // parents.size)
    for _ in _generations(run, options, default):
        children = parents[np.argsort(brood.lengths, kind="stable")]
        young = children[size - run.allowed(size - elite) :]
        for some in board.slices(young):
            kernels.make_offspring(brood, parents.ravel(), some, taken)
        run.iterations += len(young)
        parents, brood.lengths = children, board.measure(children)


def swarm(board: Board, options: MethodOptions) -> None:
    """Stützle and Hoos' max-min ant system: the round's best ant lays a trail, within limits."""
    run, colony = board.run, _colony(board)
    ants = board.shuffled(options.population or 25)
    board.measure(ants[:1])
    places = np.arange(board.size)[:, None]
    costs = costs_between(board.frame.graph, places, colony.candidates)
    floor = 0.1 * np.median(costs) + 1
    nearness = (floor / (costs + floor)) ** _given(options.beta, 3.0)
    trails, fading = np.ones(costs.shape), _given(options.evaporation, 0.1)
    after = np.empty(board.size, np.int32)
    for _ in _generations(run, options, min(500, _MOST_CELLS_BRED // 5 // ants.size)):
        colony.weights = trails ** _given(options.alpha, 1.0) * nearness
        sent = ants[: run.allowed(len(ants))]
        for some in board.slices(sent, weight=5 + board.size // 50):
            kernels.construct_tours(colony, some)
        run.iterations += len(sent)
        best = sent[board.measure(sent).argmin()]
        after[best] = np.roll(best, -1)
        used = colony.candidates == after[:, None]
        if not board.frame.directed:
            used |= after[colony.candidates] == places
        trails = np.maximum(trails + fading * (used - trails), 1 / (2 * board.size))


def _colony(board: Board) -> kernels.Colony:
    graph = board.run.graph
    board.run.clock.compile(kernels.construct_tours)
    return kernels.Colony(
        space=board.frame,
        width=graph.width,
        candidates=graph.candidates[1::2] >> 1 if graph.one_way else graph.candidates,
        nearest_count=min(KEPT_NEAREST, graph.width),
        position_of=np.empty(board.size, np.int32),
    )


def _generations(run: RouteRun, options: MethodOptions, default: int) -> Iterator[None]:
    wanted = options.generations or (None if run.has_budget else max(default, 1))
    for _ in count() if wanted is None else range(wanted):
        run.check()
        yield
    run.check()
    raise Stop("generations")


METHODS = {method.__name__: method for method in (nearest, climb, anneal, genetic, swarm)}


def solve(run: RouteRun, method: str, options: MethodOptions, initial: Ints | None) -> None:
    run.clock.compile(kernels.tour_costs)
    board = Board(run, initial)
    if board.span < 2:
        board.submit(board.in_rows())
    else:
        METHODS[method](board, options)
