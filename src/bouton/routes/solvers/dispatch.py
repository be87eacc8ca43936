"""Choose the solver for a method and a problem's size, and run it."""

from copy import copy

import numpy as np

from bouton.core.arrays import Ints
from bouton.core.errors import InputError
from bouton.core.stopping import Stopped
from bouton.routes.bounds.schedule import BoundSchedule
from bouton.routes.options import MethodOptions
from bouton.routes.problem import RouteProblem
from bouton.routes.run import RouteRun
from bouton.routes.solvers import auto, metaheuristics
from bouton.routes.solvers.candidates import ALWAYS_COMPLETED, build_candidates
from bouton.routes.solvers.construction import CONSTRUCTION_KERNELS, quick_boruvka
from bouton.routes.solvers.dynamic_programming import MAX_EXACT_PLACES, solve_exactly


def check_method(method: str, problem: RouteProblem, initial: Ints | None) -> None:
    if method != "auto" and problem.required:
        raise InputError(f"The method {method!r} cannot keep required legs. Use 'auto'.")
    if method != "auto" and len(problem) > metaheuristics.MAX_PLACES:
        sizes = f"up to {metaheuristics.MAX_PLACES:,} places, not {len(problem):,}"
        raise InputError(f"The method {method!r} takes {sizes}. Use 'auto'.")
    if method == "nearest" and initial is not None:
        raise InputError("The method 'nearest' has no use for initial. Leave it out.")


def solve(run: RouteRun, method: str, options: MethodOptions, initial: Ints | None) -> str:
    """Leave the best tour and bound in `run`, and return why the search ended."""
    problem = run.problem
    if len(problem) <= (MAX_EXACT_PLACES if method == "auto" else 2):
        nodes, cost = solve_exactly(run)
        run.submit(nodes, cost)
        run.raise_bound(cost)
        return "proof"
    try:
        if method == "auto":
            # A large problem needs some tour to return if time runs out during set-up.
            is_large = len(problem) > ALWAYS_COMPLETED
            order = problem.with_ends(np.arange(len(problem)) if initial is None else initial)
            if (initial is not None or is_large) and problem.allows(order):
                run.submit(problem.nodes_of(order))
            build_candidates(run, may_stop=is_large and run.nodes is not None)
            auto.solve(run)
        else:
            build_candidates(run, may_stop=False)
            run.raise_bound(_bound_in_advance(run))
            metaheuristics.solve(run, method, options, initial)
    except Stopped as stop:
        return stop.reason
    return "convergence"


def _bound_in_advance(run: RouteRun) -> int:
    """A metaheuristic uses its whole budget, so its lower bound is computed first."""
    if len(run.problem) <= MAX_EXACT_PLACES:
        return solve_exactly(run)[1]
    run.clock.compile(*CONSTRUCTION_KERNELS)
    # The ascent needs a tour as an upper bound, and that must not pass for the method's own.
    aside = copy(run)
    aside.history = []
    aside.submit(quick_boruvka(run, np.random.default_rng(0)))
    for _ in BoundSchedule(aside).ascend():
        if run.budget_used > 0.5:
            break
    return aside.bound
