"""Reading tables and training on them with the defaults, beside pandas and the boosters."""

from functools import partial

import lightgbm
import numpy as np
import pandas as pd
from sklearn import linear_model

import bouton
from benchmarks.interfaces.race import Race, command, python
from benchmarks.interfaces.tables import (
    ESTIMATORS,
    LARGE,
    MANY,
    READ,
    SMALL,
    booster,
    graded,
    parted,
    saved,
)

TRAIN = READ + "model.fit(x, y).save_model(sys.argv[2])"
REPORT = f"""{READ}
import matplotlib.pyplot as plt
from sklearn import calibration, inspection, metrics, model_selection
x, held, y, actual = model_selection.train_test_split(x, y, random_state=0)
model.fit(x, y).save_model(sys.argv[2])
chances = model.predict_proba(held)[:, 1]
_, axes = plt.subplots(3, layout="constrained")
metrics.ConfusionMatrixDisplay.from_predictions(actual, model.predict(held), ax=axes[0])
calibration.CalibrationDisplay.from_predictions(actual, chances, pos_label="yes", ax=axes[1])
axes[2].barh(x.columns, inspection.permutation_importance(model, held, actual).importances_mean)
plt.savefig("theirs.svg")
"""


def reading(folder):
    for rows in SMALL, MANY:
        path = saved(folder, "labels", rows, seed=1)
        ours, theirs = partial(bouton.read_table, path), partial(pd.read_csv, path)
        yield Race("read_table", "Python", f"{rows:,} rows", ours, "pandas", theirs)


def training(folder, kind, rows, interfaces):
    path, test = saved(folder, kind, rows), parted(saved(folder, kind, 20_000, seed=1))
    x, y = parted(path)
    estimator = ESTIMATORS[kind]

    def our_command():
        command(folder, "train", path, "--target", "y", "-o", "new.bouton")
        return partial(bouton.load, folder / "new.bouton")

    def their_script():
        python(folder, "-c", TRAIN, path, "new.cbm")
        return partial(booster(kind).load_model, folder / "new.cbm")

    jobs = {
        "Python": (lambda: bouton.train(path, "y"), lambda: booster(kind).fit(*parted(path))),
        "estimator": (lambda: estimator(random_state=0).fit(x, y), lambda: booster(kind).fit(x, y)),
        "command": (our_command, their_script),
    }
    size = f"{rows:,} rows, {kind}"
    for interface in interfaces:
        ours, theirs = (graded(job, test) for job in jobs[interface])
        yield Race("train", interface, size, ours, "CatBoost", theirs)
    if kind == "numbers":
        low = graded(lambda: estimator(effort="low", random_state=0).fit(x, y), test)
        theirs = graded(partial(lightgbm.LGBMRegressor(verbose=-1).fit, x, y), test)
        yield Race("train, low effort", "estimator", size, low, "LightGBM", theirs)
    elif rows == SMALL:
        ours = graded(lambda: bouton.train(path, "y", compact=True), test)
        theirs = graded(jobs["Python"][1], test)
        yield Race("train, compact", "Python", size, ours, "CatBoost", theirs)


def report(folder):
    size, path = f"{SMALL:,} rows, labels", saved(folder, "labels", SMALL)
    words = "train", path, "--target", "y", "-o", "new.bouton", "--report", "ours.html"
    theirs = partial(python, folder, "-c", REPORT, path, "new.cbm")
    yield Race("report", "command", size, partial(command, folder, *words), "CatBoost", theirs)


def perceptrons():
    for rows in SMALL, LARGE["numbers"]:
        rng = np.random.default_rng(rows)
        x = rng.normal(size=(rows + 20_000, 30))
        y = x @ rng.normal(size=30) + rng.normal(size=len(x)) > 1

        def job(estimator, x=x, y=y, rows=rows):
            model = estimator(random_state=0).fit(x[:rows], y[:rows])
            return lambda: f"accuracy {model.score(x[rows:], y[rows:]):.3f}"

        ours, theirs = partial(job, bouton.Perceptron), partial(job, linear_model.Perceptron)
        yield Race("Perceptron", "estimator", f"{rows:,} rows", ours, "scikit-learn", theirs)


def races(folder):
    yield from reading(folder)
    for kind, interface in ("labels", "command"), ("numbers", "estimator"):
        yield from training(folder, kind, SMALL, ("Python", "estimator", "command"))
        yield from training(folder, kind, LARGE[kind], [interface])
    yield from report(folder)
    yield from perceptrons()
