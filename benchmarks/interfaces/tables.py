"""Generated tables, and the models of them that several groups of races share."""

import pickle

import catboost
import numpy as np
import pandas as pd
import polars as pl
from sklearn.metrics import log_loss

import bouton

SMALL, MANY = 2000, 500_000
# With categories, CatBoost's defaults need minutes for as many rows.
LARGE = {"labels": 30_000, "numbers": 100_000}
ESTIMATORS = {"labels": bouton.Classifier, "numbers": bouton.Regressor}
QUIET = {"verbose": 0, "allow_writing_files": False}

READ = """
import sys, catboost, pandas as pd
x = pd.read_csv(sys.argv[1])
y, text = x.pop("y"), list(x.select_dtypes(exclude="number"))
model = (catboost.CatBoostClassifier if text else catboost.CatBoostRegressor)(
    cat_features=text, verbose=0, allow_writing_files=False
)
"""
LOAD = READ + "model.load_model(sys.argv[2])\n"


def table(kind, rows, seed=0):
    """`y` and 14 columns: classes, from some "labels" too, or a number from "numbers".

    A "wide" table has 80 numbers, each of which counts a little.
    """
    rng = np.random.default_rng([rows, seed])
    x = rng.normal(size=(80 if kind == "wide" else 14, rows))
    x[3:6] = np.exp(x[3:6])
    y = x[0] * x[1] + np.sin(2 * x[2]) + np.log1p(x[3]) * (x[6] > 0.3) + abs(x[7] - x[8])
    y += 0.3 * rng.normal(size=rows) + 0.1 * x[14:].sum(axis=0)
    columns = {f"x{number}": values.round(3) for number, values in enumerate(x)}
    if kind != "labels":
        return pl.DataFrame(columns | {"y": y.round(3)})
    for number, levels in (11, 3), (12, 12), (13, 70):
        codes = rng.integers(levels, size=rows)
        y += 0.7 * np.cos(codes * number)
        columns[f"x{number}"] = "kind " + pl.Series(codes).cast(pl.String)
    return pl.DataFrame(columns | {"y": np.where(y > 1.8, "yes", "no")})


def saved(folder, kind, rows, seed=0):
    if not (path := folder / f"{kind}-{rows}-{seed}.csv").exists():
        table(kind, rows, seed).write_csv(path)
    return path


def parted(path):
    x = pd.read_csv(path)
    return x, x.pop("y")


def booster(kind):
    if kind == "labels":
        return catboost.CatBoostClassifier(cat_features=["x11", "x12", "x13"], **QUIET)
    return catboost.CatBoostRegressor(**QUIET)


def grade(model, x, y):
    if y.dtype == float:
        return f"RMSE {np.sqrt(np.mean((model.predict(x) - y) ** 2)):.3f}"
    return f"log loss {log_loss(y, model.predict_proba(x)):.3f}"


def graded(learn, test):
    def job():
        model = learn()
        return lambda: grade(model() if callable(model) else model, *test)

    return job


def trained(folder, kind):
    """The default model, its estimator and CatBoost's. More rows would hardly enlarge them."""
    x, y = parted(saved(folder, kind, SMALL))
    if not (kept := folder / f"{kind}.pickle").exists():
        booster(kind).fit(x, y).save_model(folder / f"{kind}.cbm")
        bouton.train(saved(folder, kind, SMALL), "y").save(folder / f"{kind}.bouton")
        rows = x if kind == "labels" else x.to_numpy()
        kept.write_bytes(pickle.dumps(ESTIMATORS[kind](random_state=0).fit(rows, y)))
    peer = booster(kind).load_model(folder / f"{kind}.cbm")
    return bouton.load(folder / f"{kind}.bouton"), pickle.loads(kept.read_bytes()), peer
