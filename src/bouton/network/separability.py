"""A test of linear separability, for a perceptron that has not converged."""

from dataclasses import replace

import numpy as np

from bouton.core.notices import warn
from bouton.network.run import Run
from bouton.network.sources import Block

# A linear programme of this many entries is solved in a fraction of a second.
_MAX_ENTRIES = 50_000
_SOLVED, _INFEASIBLE = 0, 2


def with_separability(run: Run, rows: Block) -> Run:
    """Fill in a perceptron's `run.separable`, and warn if it has not converged."""
    separable: bool | None = run.stopped_by == "converged" or None
    if run.stopped_by == "epochs" and run.epochs > 1:
        separable = is_separable(rows)
        why = {
            False: "No line separates these classes, so a perceptron cannot learn them",
            True: "A line separates these classes, but the perceptron needs more epochs to find it",
            None: "The perceptron has not converged: perhaps no line separates these classes",
        }
        kept = ". It keeps the weights of epoch {epoch}."
        warn(why[separable] + kept, epoch=run.kept_epoch)
    return replace(run, separable=separable)


def is_separable(rows: Block) -> bool | None:
    """Whether a line (or plane) separates the rows on which each neuron should fire from the rest.

    Of a large table only a sample is tried, which can prove "no" but leaves "yes" open: None.
    """
    from scipy.optimize import linprog

    assert rows.targets is not None
    weighted = np.arange(rows.rows) if rows.weights is None else np.flatnonzero(rows.weights)
    limit = _MAX_ENTRIES // (rows.inputs.shape[1] + 1)
    sample = np.random.default_rng(0).permutation(weighted)[: max(limit, 1)]
    inputs = rows.inputs[sample] - rows.inputs[sample].mean(axis=0, dtype=float)
    inputs /= np.maximum(np.abs(inputs).max(axis=0), 1e-300)
    points = np.column_stack([inputs, np.ones(len(sample))])
    proved = len(sample) == len(weighted)
    for fires in rows.targets[sample].T > 0:
        # Weights that put every row on its own side, by a margin of at least 1.
        sides = np.where(fires, -1.0, 1.0)[:, None] * points
        found = linprog(
            np.zeros(points.shape[1]), sides, -np.ones(len(sample)), bounds=(None, None)
        )
        if found.status == _INFEASIBLE:
            return False
        proved &= found.status == _SOLVED
    return True if proved else None
