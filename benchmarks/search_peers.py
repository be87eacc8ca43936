"""Each peer as `search(function, dimensions, evaluations, seed)` on the box from -5 to 5.

A peer that ends early starts again, until the function raises `BudgetSpent`.
"""

import contextlib
import math
import tempfile

import numpy as np


class BudgetSpent(Exception):
    """The budget is used up, or the last target is reached."""


class CountedFunction:
    """Counts the evaluations and keeps the lowest cost, the same way for every searcher."""

    def __init__(self, function, evaluations, enough=-math.inf):
        self.function, self.left, self.enough, self.lowest = function, evaluations, enough, math.inf

    def __call__(self, x):
        if x.ndim == 1:
            lowest = cost = self.function(x)
            self.left -= 1
        else:
            cost = self.function(x)
            lowest = cost[: self.left].min()
            self.left -= len(x)
        if lowest < self.lowest:
            self.lowest = lowest
        if self.left <= 0 or lowest <= self.enough:
            raise BudgetSpent
        return cost

    def run(self, search, dimensions, seed):
        with contextlib.suppress(BudgetSpent):
            search(self, dimensions, self.left, seed)


def pycma(function, dimensions, evaluations, seed):
    import cma

    generator = np.random.default_rng(seed)
    options = {"bounds": [-5, 5], "seed": seed + 1, "verbose": -9, "verb_log": 0}
    while True:
        cma.fmin2(function, lambda: generator.uniform(-4, 4, dimensions), 2, options, restarts=9)


def differential_evolution(function, dimensions, evaluations, seed):
    from scipy import optimize

    generator, bounds = np.random.default_rng(seed), [(-5, 5)] * dimensions
    while True:
        optimize.differential_evolution(function, bounds, rng=generator)


def dual_annealing(function, dimensions, evaluations, seed):
    from scipy import optimize

    generator, bounds = np.random.default_rng(seed), [(-5, 5)] * dimensions
    while True:
        optimize.dual_annealing(
            function, bounds, maxiter=evaluations, no_local_search=True, rng=generator
        )


def pyswarms(function, dimensions, evaluations, seed):
    """Takes a vectorised function, as pyswarms knows no other kind."""
    # It writes report.log into the working folder, even on import.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        from pyswarms.single import GlobalBestPSO

        np.random.seed(seed)  # noqa: NPY002 - it draws from the global generator
        bounds = np.full(dimensions, -5.0), np.full(dimensions, 5.0)
        options = {"w": 0.7298, "c1": 1.4962, "c2": 1.4962}
        while True:
            # Of five rules for the walls, this reaches the most targets: twice the default's.
            swarm = GlobalBestPSO(40, dimensions, options, bounds, bh_strategy="intermediate")
            swarm.optimize(function, evaluations // 40, verbose=False)


def powell(function, dimensions, evaluations, seed):
    from scipy import optimize

    generator, bounds = np.random.default_rng(seed), [(-5, 5)] * dimensions
    while True:
        start = generator.uniform(-5, 5, dimensions)
        optimize.minimize(function, start, method="Powell", bounds=bounds)


def random_samples(function, dimensions, evaluations, seed):
    min(np.random.default_rng(seed).uniform(-5, 5, (evaluations, dimensions)), key=function)


def optuna(function, dimensions, evaluations, seed):
    import optuna

    def objective(trial):
        return function(np.array([trial.suggest_float(str(n), -5, 5) for n in range(dimensions)]))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed)
    optuna.create_study(sampler=sampler).optimize(objective, evaluations)
