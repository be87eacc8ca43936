"""Construct a starting tour by randomised Quick-Borůvka."""

import numpy as np

from bouton.core.arrays import Ints32
from bouton.routes.kernels.costs import NO_NODE
from bouton.routes.kernels.quick_boruvka import Fragments, join_candidates, join_remaining
from bouton.routes.run import RouteRun, thread_stream
from bouton.routes.solvers.candidates import nearest_neighbors

CONSTRUCTION_KERNELS = join_candidates, join_remaining
# Up to this many path ends, it is quick to compare each with all.
_FEW_ENDS = 3_000


def quick_boruvka(run: RouteRun, generator: np.random.Generator, skip_chance: float = 0) -> Ints32:
    """A tour some 20% longer than the optimum, and a different one each time."""
    graph, distances = run.graph, run.problem.distances
    fragments = Fragments(
        graph=graph,
        links=graph.fixed.copy(),
        far_end=graph.far_ends.copy(),
        skip_chance=skip_chance,
        order=np.empty(graph.size, np.int32),
        random=thread_stream(generator),
    )
    ends = generator.permutation(graph.size).astype(np.int32)
    candidates = graph.candidates.take(ends, axis=0)
    while True:
        fragments.ends, fragments.candidates = ends, candidates
        fragments.width = candidates.shape[1]
        join_candidates(fragments)
        before, ends = len(ends), np.flatnonzero(fragments.links[:, 1] == NO_NODE).astype(np.int32)
        if len(ends) <= _FEW_ENDS or len(ends) == before or distances.is_matrix:
            break
        ends = ends[ends != graph.dummy]
        candidates = ends[nearest_neighbors(distances.subset(ends), 5, threads=1)]
        shuffled = generator.permutation(len(ends))
        ends, candidates = ends[shuffled], candidates[shuffled]
    fragments.ends = ends
    join_remaining(fragments)
    return fragments.order
