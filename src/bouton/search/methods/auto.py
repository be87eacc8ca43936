"""`auto`: the strongest method, or sequence of methods, for the space and the budget."""

import math
from typing import NoReturn

from bouton.search.methods.anneal import anneal, cool_down
from bouton.search.methods.bayesian import MOST_VARIABLES, follow_model
from bouton.search.methods.cma import WIDE_STEP, evolve, restart_growing, usual_size
from bouton.search.methods.scan import scan_improves
from bouton.search.options import Options
from bouton.search.run import Round, Run
from bouton.search.spaces import GeneSpace

_FEW_EVALUATIONS = 200
_FEW_POSITIONS = 8
_POLISHING_STEP = 0.002
_ANNEALED_PORTION = 0.4


def auto(run: Run, options: Options) -> NoReturn:
    space = run.space
    if not isinstance(space, GeneSpace):
        anneal(run, options)
    attempt, size = Round(run), usual_size(run)
    positions = sum(slot.count for slot in space.permutations)
    if space.width <= MOST_VARIABLES and positions <= _FEW_POSITIONS and _is_short(run):
        # This returns where the budget turns out larger, as after a slow first evaluation.
        follow_model(attempt, most=2 * _FEW_EVALUATIONS)
        attempt = Round(run, run.ledger.leader[0])
    if space.numeric.all():
        evolve(attempt, size, options.step or WIDE_STEP)
        while scan_improves(run):
            evolve(Round(run, run.ledger.leader[0]), size, _POLISHING_STEP)
        restart_growing(run, size)
    if not space.numeric.any():
        cool_down(attempt, options)
        anneal(run, options)
    # Annealing settles the choices and orders, and the evolution strategy then the numbers.
    origin = attempt.origin
    while True:
        annealed = cool_down(Round(run, origin, _ANNEALED_PORTION), options)
        evolve(Round(run, annealed), size, _POLISHING_STEP, space.numeric)
        origin = run.new_point()


def _is_short(run: Run) -> bool:
    """Whether few evaluations fit the budget, judged by the first where only time is limited."""
    if run.rules.steps is not None:
        return run.rules.steps <= _FEW_EVALUATIONS
    return (run.rules.seconds or math.inf) / run.seconds <= _FEW_EVALUATIONS
