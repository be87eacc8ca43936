"""Bayesian optimisation with expected improvement (Jones, Schonlau and Welch, 1998)."""

import math
from itertools import islice
from typing import NoReturn

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.blas import one_thread
from bouton.core.errors import InputError
from bouton.search.gaussian_process import log_expected_improvement
from bouton.search.kernels.genes import CHOICE
from bouton.search.kernels.tracking import UNUSABLE
from bouton.search.methods.surrogate import MaternSurrogate
from bouton.search.options import SearchOptions
from bouton.search.run import Attempt, SearchRun
from bouton.search.spaces import Points

MAX_VARIABLES = 40
_MAX_POINTS = 150
_CANDIDATES = 128
_STARTS = 4
_REFINEMENTS = 3


def bayesian(run: SearchRun, options: SearchOptions) -> NoReturn:
    if run.space.width > MAX_VARIABLES:
        raise InputError(
            f"The method 'bayesian' takes up to {MAX_VARIABLES} variables, and this space has "
            f"{run.space.width:,}. Use 'auto'."
        )
    while True:
        run_bayesian(Attempt(run))


def run_bayesian(attempt: Attempt, limit: float = math.inf) -> None:
    """Search until `limit` points have been proposed."""
    run, space = attempt.run, attempt.run.gene_space
    count = max(min(space.width + 2, attempt.budget // 4, 10), 3)
    first = _latin_hypercube(run, int(count + -count % run.workers))
    points = space.canonical(np.concatenate([attempt.origin, first]))
    scores = np.append(attempt.origin_score, run.evaluate(first))
    surrogate, proposed, refitted_at = MaternSurrogate(~space.numeric), len(points), 0
    while proposed < limit and not attempt.is_stalled:
        order = scores.argsort(kind="stable")[:_MAX_POINTS]
        points, scores = points[order], scores[order]
        # The length scales change slowly, and fitting them is the costly part.
        if refit := proposed > 1.15 * refitted_at:
            refitted_at = proposed
        with one_thread():
            chosen = _next_points(run, surrogate, points, _warped(scores), refit)
        points, scores = np.concatenate([points, chosen]), np.append(scores, run.evaluate(chosen))
        proposed += len(chosen)


def _next_points(
    run: SearchRun, surrogate: MaternSurrogate, known: Points, targets: Floats, refit: bool
) -> Points:
    """A point for each worker."""
    for worker in range(run.workers):
        surrogate.fit(known, targets, refit and worker == 0)
        chosen = _maximize_acquisition(run, surrogate, known)
        # Kriging believer: assume the predicted cost, so that the next worker goes elsewhere.
        believed = np.maximum(surrogate.predict(chosen)[0], targets[0])
        known, targets = np.concatenate([known, chosen]), np.append(targets, believed)
    return known[-run.workers :]


def _latin_hypercube(run: SearchRun, count: int) -> Points:
    """Each gene visits each of `count` equal parts of its range once."""
    shape = count, run.space.width
    parts = run.generator.random(shape).argsort(axis=0)
    return run.gene_space.repaired((parts + run.generator.random(shape)) / count)


def _warped(ranked: Floats) -> Floats:
    """Log-warped scores without units, so that a few very bad scores do not drown the good ones."""
    usable = np.abs(ranked) < UNUSABLE
    if not usable.any():
        return np.unique(ranked, return_inverse=True)[1] / len(ranked)
    gaps = ranked[usable] - ranked[usable][0]
    scale = np.quantile(gaps[gaps > 0], 0.15) if gaps.any() else 1.0
    targets = np.zeros(len(ranked))
    targets[usable] = np.log1p(gaps / scale)
    targets[ranked >= UNUSABLE] = max(targets.max(), 1.0)
    return targets


def _maximize_acquisition(run: SearchRun, surrogate: MaternSurrogate, known: Points) -> Points:
    """The best of random points and of points near the best known, refined a few times."""
    space = run.gene_space
    seen = {row.tobytes() for row in known}
    lowest = surrogate.predict(known[:10])[0].min()
    anywhere = space.sample(_CANDIDATES, run.generator)
    candidates = np.concatenate([anywhere, _perturbed(run, known[:_STARTS], _CANDIDATES)])
    for _ in range(_REFINEMENTS + 1):
        candidates = space.canonical(space.repaired(candidates))
        order = np.argsort(-log_expected_improvement(*surrogate.predict(candidates), lowest))
        fresh = (row for row in order.tolist() if candidates[row].tobytes() not in seen)
        starts = candidates[list(islice(fresh, _STARTS))]
        if not len(starts):
            return space.canonical(run.new_point())
        candidates = np.concatenate([starts, _perturbed(run, starts, _CANDIDATES // 2)])
    return starts[:1]


def _perturbed(run: SearchRun, centers: Points, count: int) -> Points:
    """Points with some genes changed, by steps of all sizes."""
    space, generator = run.gene_space, run.generator
    points = centers[generator.integers(len(centers), size=count)]
    steps = 0.3 * 10 ** (-2.5 * generator.random((count, 1)) ** 2)
    moved = np.clip(points + steps * generator.standard_normal(points.shape), 0, 1)
    unordered = space.genes["kind"] == CHOICE
    moved = np.where(unordered, generator.random(points.shape), moved)
    shares = np.maximum(generator.random((count, 1)), 1 / space.width) * np.where(unordered, 0.4, 1)
    return np.where(generator.random(points.shape) < shares, moved, points)
