"""Run one method on a problem, and give its tour a bound."""

from copy import copy

import numpy as np

from bouton.core.arrays import Ints
from bouton.routes import auto, classic
from bouton.routes.bounds import Bounds
from bouton.routes.candidates import add_candidates, is_searched_by_rows
from bouton.routes.exact import MOST_FOR_SUBSETS, solve_by_subsets
from bouton.routes.kernels.candidates import offer, search_rows, sort_candidates
from bouton.routes.local_search import BUILDERS, first_tour
from bouton.routes.options import MethodOptions
from bouton.routes.run import Run, Stop

_TRIANGULATED_A_SECOND, _MOST_SECONDS = 20_000, 5
# Up to this size set-up takes a moment, and is finished however little time was given.
_ALWAYS_SET_UP = 5_000


def solve(run: Run, method: str, options: MethodOptions, initial: Ints | None) -> str:
    """Leave the best tour and bound in `run`, and return why the search ended."""
    problem = run.problem
    try:
        if len(problem) <= 2 or (len(problem) <= MOST_FOR_SUBSETS and method == "auto"):
            nodes, cost = solve_by_subsets(run)
            run.offer(nodes, cost)
            run.raise_bound(cost)
            return "proof"
        if method != "auto":
            _add_candidates(run, may_stop=False)
            _bound_ahead(run)
            classic.solve(run, method, options, initial)
            return "convergence"
        order = np.arange(len(problem)) if initial is None else initial
        order = problem.with_ends(order)
        if (initial is not None or len(problem) > _ALWAYS_SET_UP) and problem.allows(order):
            run.offer(problem.nodes_of(order))
        _add_candidates(run, may_stop=run.nodes is not None and len(problem) > _ALWAYS_SET_UP)
        auto.solve(run)
    except Stop as stop:
        return str(stop)
    return "convergence"


def _add_candidates(run: Run, may_stop: bool) -> None:
    by_rows = is_searched_by_rows(run.problem.distances)
    run.clock.prepare(offer, sort_candidates, *[search_rows] * by_rows)
    seconds = min(run.planned_seconds or _MOST_SECONDS, _MOST_SECONDS)
    triangulated = max(int(_TRIANGULATED_A_SECOND * seconds), _ALWAYS_SET_UP)
    watch = run.check_clock if may_stop else lambda: None
    add_candidates(run.graph, run.problem, run.threads, triangulated, watch)


def _bound_ahead(run: Run) -> None:
    """Bound first, since a classic method takes all the time it has. Its tour is its own."""
    if len(run.problem) <= MOST_FOR_SUBSETS:
        run.raise_bound(solve_by_subsets(run)[1])
        return
    run.clock.prepare(*BUILDERS)
    scout = copy(run)
    scout.history = []
    scout.offer(first_tour(run.graph, run.problem.distances, np.random.default_rng(0)))
    for _ in Bounds(scout).first():
        if run.share > 0.5:
            break
    run.raise_bound(scout.bound)
