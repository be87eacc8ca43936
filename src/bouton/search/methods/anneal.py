"""Simulated annealing (Kirkpatrick, Gelatt and Vecchi, 1983).

`cool` is the driver, and works with any `MarkovChain`. The rest is the chain of `minimize`.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NoReturn, Protocol

import numpy as np

from bouton.core.arrays import Floats
from bouton.search.kernels.selection import compiled_accepts
from bouton.search.kernels.tracking import UNUSABLE
from bouton.search.methods.proposals import FIRST_STEP, proposal_for
from bouton.search.options import SearchOptions
from bouton.search.run import Attempt, SearchRun
from bouton.search.spaces import GeneSpace, Points
from bouton.search.temperature import CoolingSchedule, calibrate

_CALIBRATION_MOVES = 60
_MIN_STEP = 1e-7
_RETURN_TO_BEST = 0.7  # By this share of the cooling, a chain no longer leaves its basin.
_ACCEPTANCE_WINDOW = 100  # The acceptance rate is a moving average over about this many moves.


class MarkovChain(Protocol):
    def advance(self, temperature: float) -> int:
        """Make some Metropolis steps, and return how many. A compiled chain makes thousands."""

    def return_to_best(self) -> None:
        """Go on from the best state so far."""


def cool(chain: MarkovChain, schedule: CoolingSchedule, progress: Iterable[float]) -> None:
    """Advance the chain once for each item of `progress`, the share of the budget that is spent."""
    moves, returned = 0, False
    for share in progress:
        if share > _RETURN_TO_BEST and not returned:
            chain.return_to_best()
            returned = True
        moves += chain.advance(schedule.temperature(share, moves))


def anneal(run: SearchRun, options: SearchOptions) -> NoReturn:
    # Cache hits cost no evaluation, so an attempt may leave enough for another.
    while True:
        anneal_once(Attempt(run), options)


def anneal_once(attempt: Attempt, options: SearchOptions) -> Points:
    """Cool across the attempt's budget, and return the chain's best point."""
    schedule = _calibrated_schedule(attempt, options)
    chain = _PointChain(attempt, options.population or attempt.run.workers)
    cool(chain, schedule, _progress(attempt))
    return chain.best[0]


def _progress(attempt: Attempt) -> Iterator[float]:
    first = attempt.share
    while (share := attempt.share) < 1 and not attempt.is_stalled:
        yield (share - first) / (1 - first)


class _PointChain:
    """Proposes a batch of moves at a time, and makes the best one that is accepted."""

    def __init__(self, attempt: Attempt, batch_size: int) -> None:
        self._run, self._batch_size = attempt.run, batch_size
        self._draw, self._adapt = proposal_for(attempt.run)
        self.best = self._current = attempt.origin, attempt.origin_score
        self._moves, self._acceptance = 0, 1.0

    def advance(self, temperature: float) -> int:
        run, adapt, (point, score) = self._run, self._adapt, self._current
        moves, rate = self._moves, self._acceptance
        run.tracker.set_status(score, temperature, rate)
        points, before, moved = self._draw(point, self._batch_size), score, False
        for row, new in enumerate(run.evaluate(points).tolist()):
            passed = new <= before or compiled_accepts(new - before, temperature, run.random_state)
            if passed and (not moved or new < score):
                point, score, moved = points[row : row + 1], new, True
            if adapt:
                adapt(row, passed, point)
            moves += 1
            rate += (passed - rate) / (moves if moves < _ACCEPTANCE_WINDOW else _ACCEPTANCE_WINDOW)
        self._moves, self._acceptance = moves, rate
        self._current = point, score
        if score < self.best[1]:
            self.best = self._current
        return self._batch_size

    def return_to_best(self) -> None:
        self._current = self.best


def _calibrated_schedule(attempt: Attempt, options: SearchOptions) -> CoolingSchedule:
    """The hot end suits the first moves, and the cold end the finest."""
    if options.temperature is not None and options.cooling_rate is not None:
        return calibrate([], options.temperature, options.cooling_rate)
    run, count = attempt.run, int(min(max(attempt.budget / 20, 3), _CALIBRATION_MOVES))
    if attempt.budget == math.inf:
        count = 10  # Only the clock limits this run, and an evaluation may be slow.
    changes, end = _random_walk(run, attempt.origin, count)
    # Walk on across a plateau, as annealing would at any temperature.
    while len(changes) < _CALIBRATION_MOVES / 3 and attempt.share < 0.05 and not attempt.is_stalled:
        more, end = _random_walk(run, end, count)
        changes = np.concatenate([changes, more])
    schedule = calibrate(changes, options.temperature, options.cooling_rate)
    if isinstance(run.space, GeneSpace) and not run.space.discrete:
        fine, _ = _random_walk(run, end, count // 2 + 2, _MIN_STEP)
        if len(fine):
            return replace(schedule, cold=min(schedule.cold, calibrate(fine).cold))
    return schedule


def _random_walk(
    run: SearchRun, point: Points, count: int, step: float = FIRST_STEP
) -> tuple[Floats, Points]:
    """The non-zero changes of cost along the walk, and its last point."""
    draw = proposal_for(run, step).draw
    costs, _ = run.costs_and_scores(np.concatenate([point := draw(point, 1) for _ in range(count)]))
    changes = np.diff(costs[np.abs(costs) < UNUSABLE])
    return changes[changes != 0], point
