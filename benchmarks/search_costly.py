"""Few evaluations in mixed spaces: `auto` against Optuna's TPE, both with their defaults."""

import math
from time import perf_counter

import numpy as np

import bouton
from benchmarks.common import geometric_mean, print_row
from bouton.search import Choice, Integer, Real

BUDGETS = 20, 50, 100


def mixed_bbob(number, instance):
    """A BBOB function of three reals, two integers and two choices, whose least cost is 0."""
    import cocoex

    problem = cocoex.BareProblem("bbob", number, 7, instance)
    optimum, generator = problem.best_parameter(), np.random.default_rng([number, instance])
    levels = [generator.permutation([x, *generator.uniform(-5, 5, 3)]) for x in optimum[5:]]
    space = {"a": Real(-5, 5), "b": Real(-5, 5), "c": Real(1e-5, 1e5, log=True)}
    space |= {
        "d": Integer(-5, 4),
        "e": Integer(-5, 4),
        "f": Choice(range(4)),
        "g": Choice(range(4)),
    }

    def cost(p):
        whole = np.array([p["d"], p["e"]]) + optimum[3:5] - np.clip(optimum[3:5] // 1, -5, 4)
        x = [p["a"], p["b"], math.log10(p["c"]), *whole, levels[0][p["f"]], levels[1][p["g"]]]
        return problem(np.array(x)) - problem.best_value()

    return cost, space


def support_vectors(split):
    """The held-out error of a support vector machine on scikit-learn's diabetes data."""
    from sklearn.datasets import load_diabetes
    from sklearn.preprocessing import scale
    from sklearn.svm import SVR

    order = np.random.default_rng(split).permutation(442)
    x, y = (scale(part)[order] for part in load_diabetes(return_X_y=True))
    space = {
        "kernel": Choice(["rbf", "poly", "sigmoid"]),
        "C": Real(1e-3, 1e2, log=True),
        "gamma": Real(1e-4, 1, log=True),
        "epsilon": Real(0, 2),
        "degree": Integer(1, 4),
    }

    def cost(settings):
        model = SVR(**settings, max_iter=2_000).fit(x[:150], y[:150])
        return np.mean((model.predict(x[150:]) - y[150:]) ** 2)

    return cost, space


def tpe(cost, space, seed):
    """The lowest cost within each budget. TPE ignores the budget, so one run serves all."""
    import optuna

    def suggest(trial, name, variable):
        if isinstance(variable, Choice):
            return trial.suggest_categorical(name, list(variable.options))
        ask = trial.suggest_int if isinstance(variable, Integer) else trial.suggest_float
        return ask(name, variable.low, variable.high, log=variable.log)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(
        lambda trial: cost({name: suggest(trial, name, each) for name, each in space.items()}),
        n_trials=BUDGETS[-1],
    )
    return [min(trial.value for trial in study.trials[:budget]) for budget in BUDGETS]


def auto(cost, space, seed):
    return [bouton.minimize(cost, space, evaluations=n, seed=seed).cost for n in BUDGETS]


def compare(instances=2):
    import warnings

    warnings.filterwarnings("ignore", "Solver terminated early")
    suites = {
        "Mixed BBOB": [mixed_bbob(f, i) for f in range(1, 25) for i in range(1, instances + 1)],
        "Support vectors": [support_vectors(split) for split in range(6 * instances)],
    }
    print_row("Problems", "Evaluations", "Won", "Lost", "Cost over TPE's", header=True)
    for name, problems in suites.items():
        own, theirs = (
            np.array([search(*problem, seed) for seed, problem in enumerate(problems)]).T + 1e-8
            for search in (auto, tpe)
        )
        for budget, ratios in zip(BUDGETS, own / theirs, strict=True):
            won, lost = (ratios < 1).sum(), (ratios > 1).sum()
            print_row(name, budget, won, lost, f"{geometric_mean(ratios):.3f}")
    cost, space = suites["Mixed BBOB"][0]
    began = perf_counter()
    bouton.minimize(cost, space, evaluations=BUDGETS[-1], seed=0)
    between = perf_counter()
    tpe(cost, space, 0)
    print(f"\n100 evaluations: auto {between - began:.2f} s, TPE {perf_counter() - between:.2f} s")
