"""What is done without bouton's searches. As a script: `evolve MODEL` or `tune TABLE SECONDS`."""

import sys

import numpy as np


def evolve(model):
    """The highest prediction that differential evolution finds, asking for many rows at once."""
    from scipy.optimize import differential_evolution

    bounds = [(column.low, column.high) for column in model.intake.encoding.columns]
    many = {"vectorized": True, "updating": "deferred", "rng": 0}
    return -differential_evolution(lambda x: -model.predict(x.T), bounds, **many).fun


def tune(table, seconds):
    """Optuna's TPE over CatBoost's usual settings, and then the best on all the rows."""
    import optuna
    from catboost import CatBoostRegressor

    def fit(rows, **settings):
        model = CatBoostRegressor(**settings, verbose=False, allow_writing_files=False)
        return model.fit(rows.drop(columns="y"), rows["y"])

    def error(trial):
        model = fit(
            table[: (cut := len(table) * 4 // 5)],
            depth=trial.suggest_int("depth", 4, 8),
            learning_rate=trial.suggest_float("learning_rate", 0.02, 0.3, log=True),
            l2_leaf_reg=trial.suggest_float("l2_leaf_reg", 1, 10, log=True),
        )
        return np.mean((model.predict(table[cut:]) - table["y"][cut:]) ** 2)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(error, timeout=seconds)
    return fit(table, **study.best_params)


def search(x, y, hidden, evaluations):
    """CMA-ES on a network in NumPy. Gives the mean squared error."""
    import cma

    inputs = x.shape[1]

    def cost(flat):
        weights, rest = flat[: inputs * hidden].reshape(inputs, hidden), flat[inputs * hidden :]
        predictions = np.tanh(x @ weights + rest[:hidden]) @ rest[hidden:-1] + rest[-1]
        return np.mean((predictions - y) ** 2)

    options = {"maxfevals": evaluations, "seed": 1, "verbose": -9}
    return cma.fmin2(cost, np.zeros((inputs + 2) * hidden + 1), 0.5, options)[1].result.fbest


if __name__ == "__main__":
    if sys.argv[1] == "evolve":
        import bouton

        print(evolve(bouton.load(sys.argv[2])))
    else:
        import pandas as pd

        tune(pd.read_csv(sys.argv[2]), float(sys.argv[3])).save_model("t.cbm")
