"""A population of locally optimal tours, evolved in parallel by edge assembly crossover (EAX).

For a few generations each thread evolves its own subpopulation, against its own copy of the edge
counts. Then the counts are added up, and the members are dealt out anew.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor

import numpy as np

from bouton.core.arrays import Ints32
from bouton.routes.kernels.ab_cycles import ABCycles
from bouton.routes.kernels.costs import NO_NODE
from bouton.routes.kernels.e_sets import ESetSearch
from bouton.routes.kernels.edge_assembly import SLOTS, Subpopulation, count_edges, evolve
from bouton.routes.kernels.offspring import Offspring
from bouton.routes.problem import tour_cost
from bouton.routes.run import RouteRun, drain, thread_stream
from bouton.routes.solvers.construction import quick_boruvka
from bouton.routes.solvers.lin_kernighan import local_search, new_tour

MIN_POPULATION = 12
_OFFSPRING_PER_MATING = 20
_SKIP_CHANCE = 0.1
# If initialisation falls behind, as on a busy machine, it ends with this share of the time left.
_RESERVED_FOR_EVOLUTION = 0.35
_GENERATIONS_APART = 3
_WORK_PER_SLICE = 1_000_000
# A thread needs this many members to mate, and this many nodes in them to be worth waking.
_MIN_GROUP_MEMBERS, _MIN_GROUP_NODES = 6, 10_000
_MAX_UNTIMED_GROUPS = 4


class EaxPopulation:
    def __init__(self, run: RouteRun, size: int) -> None:
        self._run = run
        nodes = run.graph.size
        self._orders, self._positions = np.empty((2, size, nodes), np.int32)
        self._lengths = np.zeros(size, np.int64)
        self._alive = np.arange(size, dtype=np.int32)
        self._counts = np.zeros(nodes * SLOTS, np.int16)
        self._groups = [self._new_group() for _ in range(self._group_count())]

    def __len__(self) -> int:
        return len(self._alive)

    @property
    def best(self) -> tuple[Ints32, int]:
        member = self._alive[self._lengths[self._alive].argmin()]
        return self._orders[member], int(self._lengths[member])

    def initialize(self, other_jobs: Iterable[Iterator[None]] = ()) -> None:
        """Fill it with local optima, while the other jobs run in parallel."""
        run = self._run
        waiting, made = deque(enumerate(run.generator.spawn(len(self)))), list[int]()
        reserved = _RESERVED_FOR_EVOLUTION * run.seconds_left if run.is_timed else -math.inf

        def job() -> Iterator[None]:
            tour = new_tour(run.graph)
            for member, generator in drain(waiting):
                order = quick_boruvka(run, generator, _SKIP_CHANCE)
                yield from local_search(tour, order)
                self._orders[member], self._positions[member] = order, tour.position
                self._lengths[member] = tour_cost(run.graph, order)
                made.append(member)
                if len(made) >= MIN_POPULATION and run.seconds_left < reserved:
                    return
                yield

        try:
            run.run_jobs(*other_jobs, *(job() for _ in self._groups))
        finally:
            self._alive = np.array(sorted(made), np.int32)
            if made:
                run.submit(*self.best)
        self._count_edges(self._alive, 1)

    def evolve(self, in_blocks: bool, pool: Executor) -> tuple[int, int]:
        """A few generations. Returns the numbers of matings and of improvements."""
        run = self._run
        groups = self._groups[: self._group_count()]
        members = np.array_split(run.generator.permutation(self._alive), len(groups))
        matings = run.allowed(_GENERATIONS_APART * len(self))

        def work(thread: int) -> None:
            for index in range(thread, len(groups), run.threads):
                group = groups[index]
                group.members, group.turn, group.in_blocks = members[index], 0, in_blocks
                group.matings = group.improvements = 0
                group.counts[:] = self._counts
                evolve(group, (matings + index) // len(groups), _WORK_PER_SLICE)
                group.counts[:] -= self._counts

        others = pool.map(work, range(1, min(run.threads, len(groups))))
        work(0)
        list(others)
        for group in groups:
            self._counts += group.counts
        made = sum(group.matings for group in groups)
        run.iterations += made
        run.submit(*self.best)
        return made, sum(group.improvements for group in groups)

    def shrink(self, size: int) -> None:
        """Drop the longest tours."""
        if size < len(self):
            ranked = self._alive[np.argsort(self._lengths[self._alive], kind="stable")]
            self._count_edges(ranked[size:], -1)
            self._alive = ranked[:size]

    def inject(self, tours: list[Ints32]) -> None:
        """Replace the longest tours with these."""
        ranked = self._alive[np.argsort(-self._lengths[self._alive], kind="stable")]
        for member, order in zip(ranked[:-1], tours, strict=False):
            self._count_edges([member], -1)
            self._orders[member], self._positions[member, order] = order, np.arange(len(order))
            self._lengths[member] = tour_cost(self._run.graph, order)
            self._count_edges([member], 1)

    def _count_edges(self, members: Iterable[int], change: int) -> None:
        group = self._groups[0]
        group.counts[:] = self._counts
        for member in members:
            count_edges(group, int(member), change)
        self._counts[:] = group.counts

    def _group_count(self) -> int:
        """In an untimed run it ignores the thread count, so that the result does too."""
        run = self._run
        limit = min(len(self) // _MIN_GROUP_MEMBERS, len(self) * run.graph.size // _MIN_GROUP_NODES)
        if run.is_timed:
            return max(min(limit, run.threads), 1)
        return min(1 << max(limit // 2, 1).bit_length() - 1, _MAX_UNTIMED_GROUPS)

    def _new_group(self) -> Subpopulation:
        size = self._run.graph.size

        def cells(per_node: int, value: int = 0) -> Ints32:
            return np.full(per_node * size + 2, value, np.int32)

        ends = np.arange(2 * size, dtype=np.int32)
        child = Offspring(
            graph=self._run.graph,
            size=size,
            orders=self._orders,
            positions=self._positions,
            partner=(ends + 2 * (ends & 1) - 1) % (2 * size),
            is_cut=np.zeros(size, np.int8),
            segment_at=cells(2),
            **{name: cells(1) for name in ("cuts", "subtour_of", "subtour_sizes", "marks")},
        )
        cycles = ABCycles(
            ends=cells(2),
            gains=np.zeros(size, np.int64),
            a_unused=np.zeros(size, np.int8),
            path=cells(2),
            seen=cells(2, NO_NODE),
            random=thread_stream(self._run.generator),
            **{name: cells(1) for name in ("starts", "unshared", "b_used")},
        )
        e_set = ESetSearch(
            cycle_at=cells(2, NO_NODE),
            chosen=np.zeros(size, np.int8),
            **{name: cells(1) for name in ("touches", "contacts", "tabu_until", "members")},
        )
        # Two edges of a node may share a counter, and an offspring is counted beside its parent.
        shares = np.arange(1, 2 * len(self) + 8) / len(self)
        return Subpopulation(
            child=child,
            cycles=cycles,
            e_set=e_set,
            lengths=self._lengths,
            counts=self._counts.copy(),
            entropy=np.append(0, -shares * np.log(shares)),
            max_offspring=_OFFSPRING_PER_MATING,
            best=cells(4),
            scratch=cells(1),
        )
