"""`auto`: a portfolio that picks a method, or a sequence of them, by the space and the budget."""

import math
from typing import NoReturn

from bouton.search.methods.anneal import anneal, anneal_once
from bouton.search.methods.bayesian import MAX_VARIABLES, run_bayesian
from bouton.search.methods.cma import (
    WIDE_STEP,
    default_population,
    restart_with_larger_populations,
    run_cma,
)
from bouton.search.methods.coordinate_search import coordinate_search
from bouton.search.options import SearchOptions
from bouton.search.run import Attempt, SearchRun
from bouton.search.spaces import GeneSpace

_FEW_EVALUATIONS = 200
_FEW_POSITIONS = 8
_POLISHING_STEP = 0.002
_ANNEALED_PORTION = 0.4


def auto(run: SearchRun, options: SearchOptions) -> NoReturn:
    space = run.space
    if not isinstance(space, GeneSpace):
        anneal(run, options)
    attempt, size = Attempt(run), default_population(run)
    positions = sum(dimension.count for dimension in space.permutations)
    if space.width <= MAX_VARIABLES and positions <= _FEW_POSITIONS and _has_small_budget(run):
        # This returns where the budget turns out larger, as after a slow first evaluation.
        run_bayesian(attempt, limit=2 * _FEW_EVALUATIONS)
        attempt = Attempt(run, run.tracker.best.point)
    if space.numeric.all():
        run_cma(attempt, size, options.step or WIDE_STEP)
        while coordinate_search(run):
            run_cma(Attempt(run, run.tracker.best.point), size, _POLISHING_STEP)
        restart_with_larger_populations(run, size)
    if not space.numeric.any():
        anneal_once(attempt, options)
        anneal(run, options)
    # Annealing settles the choices and orders, and CMA-ES then the numbers.
    origin = attempt.origin
    while True:
        annealed = anneal_once(Attempt(run, origin, _ANNEALED_PORTION), options)
        run_cma(Attempt(run, annealed), size, _POLISHING_STEP, space.numeric)
        origin = run.new_point()


def _has_small_budget(run: SearchRun) -> bool:
    """Whether few evaluations fit the budget, judged by the first where only time is limited."""
    if run.rules.steps is not None:
        return run.rules.steps <= _FEW_EVALUATIONS
    return (run.rules.seconds or math.inf) / run.seconds <= _FEW_EVALUATIONS
