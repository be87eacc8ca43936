"""Bayesian search, for costly functions: model the cost, and go where most gain is expected."""

import math
from itertools import islice
from typing import NoReturn

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.blas import one_thread
from bouton.core.errors import InputError
from bouton.search.kernels.genes import CHOICE
from bouton.search.kernels.scores import UNFIT
from bouton.search.methods.surrogate import Surrogate
from bouton.search.options import Options
from bouton.search.run import Round, Run
from bouton.search.spaces import Points

MOST_VARIABLES = 40
_MOST_MODELLED = 150
_CANDIDATES = 128
_LEADERS = 4
_REFINEMENTS = 3


def bayesian(run: Run, options: Options) -> NoReturn:
    if run.space.width > MOST_VARIABLES:
        raise InputError(
            f"The method 'bayesian' takes up to {MOST_VARIABLES} variables, and this space has "
            f"{run.space.width:,}. Use 'auto'."
        )
    while True:
        follow_model(Round(run))


def follow_model(attempt: Round, most: float = math.inf) -> None:
    """Search until `most` points have been proposed."""
    run, space = attempt.run, attempt.run.gene_space
    count = max(min(space.width + 2, attempt.budget // 4, 10), 3)
    first = _spread_out(run, int(count + -count % run.workers))
    points = space.centered(np.concatenate([attempt.origin, first]))
    scores = np.append(attempt.origin_score, run.evaluate(first))
    surrogate, proposed, adapted_at = Surrogate(~space.numeric), len(points), 0
    while proposed < most and not attempt.stale:
        order = scores.argsort(kind="stable")[:_MOST_MODELLED]
        points, scores = points[order], scores[order]
        # The lengths change slowly, and finding them is the costly part.
        if adapt := proposed > 1.15 * adapted_at:
            adapted_at = proposed
        with one_thread():
            chosen = _next_points(run, surrogate, points, _warped(scores), adapt)
        points, scores = np.concatenate([points, chosen]), np.append(scores, run.evaluate(chosen))
        proposed += len(chosen)


def _next_points(
    run: Run, surrogate: Surrogate, known: Points, targets: Floats, adapt: bool
) -> Points:
    """A point for each worker."""
    for worker in range(run.workers):
        surrogate.fit(known, targets, adapt and worker == 0)
        chosen = _most_promising(run, surrogate, known)
        # Pretend that it came out no better than guessed, so the next worker goes elsewhere.
        guess = np.maximum(surrogate.predict(chosen)[0], targets[0])
        known, targets = np.concatenate([known, chosen]), np.append(targets, guess)
    return known[-run.workers :]


def _spread_out(run: Run, count: int) -> Points:
    """A Latin hypercube: each gene visits each of `count` equal parts of its range once."""
    shape = count, run.space.width
    parts = run.generator.random(shape).argsort(axis=0)
    return run.gene_space.legal((parts + run.generator.random(shape)) / count)


def _warped(ranked: Floats) -> Floats:
    """Targets without units, in which a few very bad scores do not drown the good ones."""
    fit = np.abs(ranked) < UNFIT
    if not fit.any():
        return np.unique(ranked, return_inverse=True)[1] / len(ranked)
    gaps = ranked[fit] - ranked[fit][0]
    usual = np.quantile(gaps[gaps > 0], 0.15) if gaps.any() else 1.0
    targets = np.zeros(len(ranked))
    targets[fit] = np.log1p(gaps / usual)
    targets[ranked >= UNFIT] = max(targets.max(), 1.0)
    return targets


def _most_promising(run: Run, surrogate: Surrogate, known: Points) -> Points:
    """The best of random points and of points near the best known, refined a few times."""
    space = run.gene_space
    seen = {row.tobytes() for row in known}
    lowest = surrogate.predict(known[:10])[0].min()
    anywhere = space.sample(_CANDIDATES, run.generator)
    candidates = np.concatenate([anywhere, _near(run, known[:_LEADERS], _CANDIDATES)])
    for _ in range(_REFINEMENTS + 1):
        candidates = space.centered(space.legal(candidates))
        order = np.argsort(-_log_expected_gain(*surrogate.predict(candidates), lowest))
        fresh = (row for row in order.tolist() if candidates[row].tobytes() not in seen)
        leaders = candidates[list(islice(fresh, _LEADERS))]
        if not len(leaders):
            return space.centered(run.new_point())
        candidates = np.concatenate([leaders, _near(run, leaders, _CANDIDATES // 2)])
    return leaders[:1]


def _near(run: Run, centers: Points, count: int) -> Points:
    """Points with some genes changed, by steps of all sizes."""
    space, generator = run.gene_space, run.generator
    points = centers[generator.integers(len(centers), size=count)]
    steps = 0.3 * 10 ** (-2.5 * generator.random((count, 1)) ** 2)
    moved = np.clip(points + steps * generator.standard_normal(points.shape), 0, 1)
    unordered = space.genes["kind"] == CHOICE
    moved = np.where(unordered, generator.random(points.shape), moved)
    shares = np.maximum(generator.random((count, 1)), 1 / space.width) * np.where(unordered, 0.4, 1)
    return np.where(generator.random(points.shape) < shares, moved, points)


def _log_expected_gain(mean: Floats, deviation: Floats, lowest: float) -> Floats:
    from scipy.special import erfcx

    # The normal density is factored out, so that far-off candidates still get an order.
    lead = np.clip((lowest - mean) / deviation, -1e3, 25)
    rest = 1 + lead * math.sqrt(math.pi / 2) * erfcx(-lead / math.sqrt(2))
    return np.log(deviation * rest) - lead**2 / 2  # type: ignore[no-any-return]
