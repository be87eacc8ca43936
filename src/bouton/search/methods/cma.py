"""An evolution strategy that adapts its covariance, restarted with other sizes of population."""

import math
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from bouton.core.arrays import Floats
from bouton.search.kernels.folding import fold, unfolded
from bouton.search.kernels.genes import REAL
from bouton.search.methods.distribution import Distribution
from bouton.search.methods.populations import Convergence
from bouton.search.options import Options
from bouton.search.run import Round, Run
from bouton.search.spaces import GeneSpace

WIDE_STEP = 0.2
_WIDEST_STEP = 0.5  # Beyond this, the fold makes all steps alike.
_FINEST_STEP = 1e-14
_MOST_ELONGATION = 1e7
_LEAST_CELL_SHARE = 0.2
_MOST_CORRELATED = 500
# Each restart's population as a multiple of the first, and whether it starts from the best point.
_RESTARTS = (3, True), (1, False), (6, True), (2, False), (16, True), (4, False), (48, False)


def cma(run: Run, options: Options) -> NoReturn:
    size = options.population or usual_size(run)
    evolve(Round(run), size, options.step or WIDE_STEP)
    restart_growing(run, size)


def usual_size(run: Run) -> int:
    size = 4 + int(3 * math.log(run.space.width))
    if (run.rules.steps or math.inf) >= 1_000 * run.space.width:
        size += size // 2  # A little slower on smooth costs, and much surer on rugged ones.
    return size + -size % run.workers


def restart_growing(run: Run, size: int) -> NoReturn:
    """A larger population sees past more local optima, and takes longer."""
    while True:
        for growth, from_best in _RESTARTS:
            origin = run.ledger.leader[0] if from_best else None
            evolve(Round(run, origin), size * growth, WIDE_STEP)


def evolve(attempt: Round, size: int, step: float, free: NDArray[np.bool_] | None = None) -> None:
    """Evolve from the round's origin until converged. Genes that are not `free` stay put."""
    run, space = attempt.run, attempt.run.gene_space
    columns = slice(None) if free is None else free
    origin = space.inverted(attempt.origin)
    mean = unfolded(origin[0, columns])
    width = len(mean)
    # A correlation takes some width² evaluations to learn.
    correlated = 1 < width <= _MOST_CORRELATED and attempt.budget >= width**2
    distribution = Distribution(mean, step, size, correlated)
    least = _least_deviations(space)[columns]
    convergence = Convergence(attempt, 10 + 15 * width // size, 50 + 50 * width**1.5 / size)
    while True:
        noise = run.generator.standard_normal((size, width))
        points = distribution.place(noise)
        fold(points, points)
        if free is not None:
            moved, points = points, origin.repeat(size, axis=0)
            points[:, free] = moved
        scores = run.evaluate(space.inverted(points))
        order = scores.argsort(kind="stable")
        best = scores.item(order[0])
        run.ledger.note(best)
        distribution.learn(noise.take(order, axis=0))
        if best == scores[order[-1 - size // 4]]:
            distribution.step *= 1.4  # Look further, for the edge of this plateau.
        distribution.confine(least, _WIDEST_STEP)
        collapsed = distribution.step < _FINEST_STEP or distribution.elongation > _MOST_ELONGATION
        if collapsed or convergence.reached(best, best):
            return


def _least_deviations(space: GeneSpace) -> Floats:
    """A whole number whose deviation fell far below its cell's width would never change again."""
    genes = space.genes
    whole = genes["kind"] != REAL
    least = np.full(space.width, _FINEST_STEP / 100)
    cells = genes["high"][whole] - genes["low"][whole] + 1
    least[whole] = _LEAST_CELL_SHARE / cells
    return least
