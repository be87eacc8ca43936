"""Simulated annealing: take some moves uphill, and ever fewer as the temperature falls."""

import math
from dataclasses import replace
from typing import NoReturn

import numpy as np

from bouton.core.arrays import Floats
from bouton.search.kernels.scores import UNFIT
from bouton.search.kernels.selection import compiled_accepts
from bouton.search.methods.walkers import FIRST_STEP, walker_for
from bouton.search.options import Options
from bouton.search.run import Round, Run
from bouton.search.spaces import GeneSpace, Points
from bouton.search.temperature import Cooling, calibrate

_TRIAL_MOVES = 60
_FINEST_STEP = 1e-7
_RETURN_TO_BEST = 0.7  # By this share of the cooling, a walk no longer leaves its valley.
_RECENT = 100  # The acceptance rate is a fading mean over about this many moves.


def anneal(run: Run, options: Options) -> NoReturn:
    # Points that are known cost no evaluation, so a round may leave enough for another.
    while True:
        cool_down(Round(run), options)


def cool_down(attempt: Round, options: Options) -> Points:
    """Anneal once, across the round's budget, and return the best point of the walk."""
    run = attempt.run
    cooling, walker = _calibrated(attempt, options), walker_for(run)
    count = options.population or run.workers
    best, best_score = current, score = attempt.origin, attempt.origin_score
    moves, acceptance, returned = 0, 1.0, False
    first_share = attempt.share
    while (share := attempt.share) < 1 and not attempt.stale:
        share = (share - first_share) / (1 - first_share)
        if share > _RETURN_TO_BEST and not returned:
            current, score, returned = best, best_score, True
        temperature = cooling.temperature(share, moves)
        run.ledger.note(score, temperature, acceptance)
        points = walker.neighbors(current, count)
        scores = run.evaluate(points).tolist()
        before, moved = score, False
        for row, offered in enumerate(scores):
            taken = offered <= before or compiled_accepts(offered - before, temperature, run.state)
            # Of several moves at once, the best that passes is made.
            if taken and (not moved or offered < score):
                current, score, moved = points[row : row + 1], offered, True
            walker.learn(row, taken, current)
            moves += 1
            acceptance += (taken - acceptance) / (moves if moves < _RECENT else _RECENT)
        if score < best_score:
            best, best_score = current, score
    return best


def _calibrated(attempt: Round, options: Options) -> Cooling:
    """The hot end suits the moves at the start, and the cold end the finest at the finish."""
    if options.temperature is not None and options.cooling_rate is not None:
        return calibrate([], options.temperature, options.cooling_rate)
    run, count = attempt.run, int(min(max(attempt.budget / 20, 3), _TRIAL_MOVES))
    if attempt.budget == math.inf:
        count = 10  # Only the clock limits this run, and an evaluation may be slow.
    changes, end = _walk(run, attempt.origin, count)
    # Walk on across a plateau, as annealing would at any temperature.
    while len(changes) < _TRIAL_MOVES / 3 and attempt.share < 0.05 and not attempt.stale:
        more, end = _walk(run, end, count)
        changes = np.concatenate([changes, more])
    cooling = calibrate(changes, options.temperature, options.cooling_rate)
    if isinstance(run.space, GeneSpace) and not run.space.discrete:
        fine, _ = _walk(run, end, count // 2 + 2, _FINEST_STEP)
        if len(fine):
            return replace(cooling, cold=min(cooling.cold, calibrate(fine).cold))
    return cooling


def _walk(run: Run, point: Points, count: int, step: float = FIRST_STEP) -> tuple[Floats, Points]:
    """The changes of cost along a walk that takes every move, and its end."""
    walker, points = walker_for(run, step), []
    for _ in range(count):
        points.append(point := walker.neighbors(point, 1))
    costs, _ = run.measure(np.concatenate(points))
    changes = np.diff(costs[np.abs(costs) < UNFIT])
    return changes[changes != 0], point
