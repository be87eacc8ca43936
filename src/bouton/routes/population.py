"""A population of good tours, bred by edge-assembly crossover on several threads.

For a few rounds each thread breeds its own share of the members, against its own copy of the
edge counts. Then the counts are added up, and the members are dealt out anew.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor

import numpy as np

from bouton.core.arrays import Ints32
from bouton.routes.kernels.blocks import Blocks
from bouton.routes.kernels.children import Child
from bouton.routes.kernels.costs import NOBODY
from bouton.routes.kernels.cycles import Cycles
from bouton.routes.kernels.edge_assembly import SLOTS, Nursery, breed, count_edges
from bouton.routes.local_search import first_tour, improve, load, new_tour, own_stream
from bouton.routes.problem import tour_cost
from bouton.routes.run import Run, drained

SMALLEST = 12
_CHILDREN, _WHIM = 20, 0.1
# Where seeding falls behind the plan, as on a busy machine, it ends with this share of time left.
_SHARE_FOR_BREEDING = 0.35
_ROUNDS_APART = 3
_WORK_A_SLICE = 1_000_000
# A thread needs this many members to mate, and this many nodes in them to be worth waking.
_FEWEST_MEMBERS, _FEWEST_NODES = 6, 10_000
_MOST_GROUPS_WITHOUT_CLOCK = 4


class Population:
    def __init__(self, run: Run, size: int) -> None:
        self._run = run
        nodes = run.graph.size
        self._orders, self._positions = np.empty((2, size, nodes), np.int32)
        self._lengths = np.zeros(size, np.int64)
        self._alive = np.arange(size, dtype=np.int32)
        self._counts = np.zeros(nodes * SLOTS, np.int16)
        self._nurseries = [self._new_nursery() for _ in range(self._groups())]

    def __len__(self) -> int:
        return len(self._alive)

    @property
    def best(self) -> tuple[Ints32, int]:
        member = self._alive[self._lengths[self._alive].argmin()]
        return self._orders[member], int(self._lengths[member])

    def seed(self, beside: Iterable[Iterator[None]] = ()) -> None:
        """Fill it with local optima, while other jobs run beside."""
        run = self._run
        waiting, made = deque(enumerate(run.generator.spawn(len(self)))), list[int]()
        kept_for_breeding = _SHARE_FOR_BREEDING * run.seconds_left if run.is_timed else -math.inf

        def job() -> Iterator[None]:
            tour = new_tour(run.graph)
            for member, generator in drained(waiting):
                order = first_tour(run.graph, run.problem.distances, generator, _WHIM)
                load(tour, order, awake=True)
                yield from improve(tour)
                self._orders[member], self._positions[member] = order, tour.position
                self._lengths[member] = tour_cost(run.graph, order)
                made.append(member)
                if len(made) >= SMALLEST and run.seconds_left < kept_for_breeding:
                    return
                yield

        try:
            run.work(*beside, *(job() for _ in self._nurseries))
        finally:
            self._alive = np.array(sorted(made), np.int32)
            if made:
                run.offer(*self.best)
        self._count(self._alive, 1)

    def breed(self, in_blocks: bool, pool: Executor) -> tuple[int, int]:
        """A few rounds of mating. Returns how many matings there were, and how many did good."""
        run = self._run
        nurseries = self._nurseries[: self._groups()]
        groups = np.array_split(run.generator.permutation(self._alive), len(nurseries))
        matings = run.room(_ROUNDS_APART * len(self))

        def work(index: int) -> None:
            nursery = nurseries[index]
            nursery.members, nursery.turn, nursery.in_blocks = groups[index], 0, in_blocks
            nursery.matings = nursery.improvements = 0
            nursery.counts[:] = self._counts
            breed(nursery, (matings + index) // len(nurseries), _WORK_A_SLICE)
            nursery.counts[:] -= self._counts

        def share(thread: int) -> None:
            for index in range(thread, len(nurseries), run.threads):
                work(index)

        others = pool.map(share, range(1, min(run.threads, len(nurseries))))
        share(0)
        list(others)
        for nursery in nurseries:
            self._counts += nursery.counts
        made = sum(nursery.matings for nursery in nurseries)
        run.iterations += made
        run.offer(*self.best)
        return made, sum(nursery.improvements for nursery in nurseries)

    def shrink(self, size: int) -> None:
        """Let the longest tours go."""
        if size < len(self):
            ranked = self._alive[np.argsort(self._lengths[self._alive], kind="stable")]
            self._count(ranked[size:], -1)
            self._alive = ranked[:size]

    def adopt(self, tours: list[Ints32]) -> None:
        """Put these in the place of the longest."""
        ranked = self._alive[np.argsort(-self._lengths[self._alive], kind="stable")]
        for member, order in zip(ranked[:-1], tours, strict=False):
            self._count([member], -1)
            self._orders[member], self._positions[member, order] = order, np.arange(len(order))
            self._lengths[member] = tour_cost(self._run.graph, order)
            self._count([member], 1)

    def _count(self, members: Iterable[int], change: int) -> None:
        nursery = self._nurseries[0]
        nursery.counts[:] = self._counts
        for member in members:
            count_edges(nursery, int(member), change)
        self._counts[:] = nursery.counts

    def _groups(self) -> int:
        """Without a clock it does not depend on the threads, and so neither does the result."""
        run = self._run
        most = min(len(self) // _FEWEST_MEMBERS, len(self) * run.graph.size // _FEWEST_NODES)
        if run.is_timed:
            return max(min(most, run.threads), 1)
        return min(1 << max(most // 2, 1).bit_length() - 1, _MOST_GROUPS_WITHOUT_CLOCK)

    def _new_nursery(self) -> Nursery:
        size = self._run.graph.size

        def cells(per_node: int, value: int = 0) -> Ints32:
            return np.full(per_node * size + 2, value, np.int32)

        ends = np.arange(2 * size, dtype=np.int32)
        child = Child(
            graph=self._run.graph,
            size=size,
            orders=self._orders,
            positions=self._positions,
            across=(ends + 2 * (ends & 1) - 1) % (2 * size),
            is_cut=np.zeros(size, np.int8),
            stretch_at=cells(2),
            **{name: cells(1) for name in ("cuts", "ring_of", "ring_sizes", "marks")},
        )
        cycles = Cycles(
            ends=cells(2),
            gains=np.zeros(size, np.int64),
            mothers_free=np.zeros(size, np.int8),
            path=cells(2),
            seen=cells(2, NOBODY),
            random=own_stream(self._run.generator),
            **{name: cells(1) for name in ("starts", "unshared", "fathers_used")},
        )
        blocks = Blocks(
            cycle_at=cells(2, NOBODY),
            chosen=np.zeros(size, np.int8),
            **{name: cells(1) for name in ("touches", "contacts", "tabu_until", "members")},
        )
        # Two edges of a node may share a counter, and a child is counted beside its mother.
        shares = np.arange(1, 2 * len(self) + 8) / len(self)
        return Nursery(
            child=child,
            cycles=cycles,
            blocks=blocks,
            lengths=self._lengths,
            counts=self._counts.copy(),
            entropy=np.append(0, -shares * np.log(shares)),
            children=_CHILDREN,
            best=cells(4),
            spare=cells(1),
        )
