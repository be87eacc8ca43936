"""CMA-ES (Hansen and Ostermeier, 2001), restarted with larger populations as in IPOP-CMA-ES."""

import math
from typing import NoReturn

import numpy as np

from bouton.core.arrays import Bools, Floats
from bouton.search.kernels.boundary import box_transform, inverse_box_transform
from bouton.search.kernels.genes import REAL
from bouton.search.methods.cma_distribution import SearchDistribution
from bouton.search.methods.populations import RestartCriterion
from bouton.search.options import SearchOptions
from bouton.search.run import Attempt, SearchRun
from bouton.search.spaces import GeneSpace

WIDE_STEP = 0.2
_MAX_STEP = 0.5  # Beyond this, the box transform makes all steps alike.
_MIN_STEP = 1e-14
_MAX_AXIS_RATIO = 1e7
_MIN_CELL_SHARE = 0.2
_MAX_CORRELATED = 500
# Each restart's population as a multiple of the first, and whether it starts from the best point.
_RESTARTS = (3, True), (1, False), (6, True), (2, False), (16, True), (4, False), (48, False)


def cma(run: SearchRun, options: SearchOptions) -> NoReturn:
    size = options.population or default_population(run)
    run_cma(Attempt(run), size, options.step or WIDE_STEP)
    restart_with_larger_populations(run, size)


def default_population(run: SearchRun) -> int:
    size = 4 + int(3 * math.log(run.space.width))
    if (run.rules.steps or math.inf) >= 1_000 * run.space.width:
        size += size // 2  # A little slower on smooth costs, and much surer on rugged ones.
    return size + -size % run.workers


def restart_with_larger_populations(run: SearchRun, size: int) -> NoReturn:
    """A larger population sees past more local optima, and takes longer."""
    while True:
        for growth, from_best in _RESTARTS:
            origin = run.tracker.best.point if from_best else None
            run_cma(Attempt(run, origin), size * growth, WIDE_STEP)


def run_cma(attempt: Attempt, size: int, step: float, free: Bools | None = None) -> None:
    """Evolve from the attempt's origin until converged. Genes that are not `free` stay put."""
    run, space = attempt.run, attempt.run.gene_space
    columns = slice(None) if free is None else free
    origin = space.to_keys(attempt.origin)
    mean = inverse_box_transform(origin[0, columns])
    width = len(mean)
    # A correlation takes some width² evaluations to learn.
    correlated = 1 < width <= _MAX_CORRELATED and attempt.budget >= width**2
    distribution = SearchDistribution(mean, step, size, correlated)
    floor = _min_deviations(space)[columns]
    restart = RestartCriterion(attempt, 10 + 15 * width // size, 50 + 50 * width**1.5 / size)
    while True:
        noise = run.generator.standard_normal((size, width))
        points = distribution.transform(noise)
        box_transform(points, points)
        if free is not None:
            moved, points = points, origin.repeat(size, axis=0)
            points[:, free] = moved
        scores = run.evaluate(space.from_keys(points))
        order = scores.argsort(kind="stable")
        best = scores.item(order[0])
        run.tracker.set_status(best)
        distribution.update(noise.take(order, axis=0))
        if best == scores[order[-1 - size // 4]]:
            distribution.step *= 1.4  # Look further, for the edge of this plateau.
        distribution.clip_deviations(floor, _MAX_STEP)
        collapsed = distribution.step < _MIN_STEP or distribution.axis_ratio > _MAX_AXIS_RATIO
        if collapsed or restart.is_met(best, best):
            return


def _min_deviations(space: GeneSpace) -> Floats:
    """An integer whose deviation fell far below its cell's width would never change again."""
    genes = space.genes
    whole = genes["kind"] != REAL
    floor = np.full(space.width, _MIN_STEP / 100)
    cells = genes["high"][whole] - genes["low"][whole] + 1
    floor[whole] = _MIN_CELL_SHARE / cells
    return floor
