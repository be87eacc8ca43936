"""Reading, training on, prediction and looking into tables, beside pandas and CatBoost."""

import pickle
from functools import partial

import catboost
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
from sklearn import linear_model
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score

import bouton
from benchmarks.interfaces.race import Race, command, python

SMALL, MANY = 2000, 1_000_000
# With categories, CatBoost's defaults need minutes for as many rows.
LARGE = {"labels": 50_000, "numbers": 200_000}
CALLS = 200

READ = """
import sys, catboost, pandas as pd
x = pd.read_csv(sys.argv[1])
y, text = x.pop("y"), list(x.select_dtypes(exclude="number"))
model = (catboost.CatBoostClassifier if text else catboost.CatBoostRegressor)(
    cat_features=text, verbose=0, allow_writing_files=False
)
"""
TRAIN = READ + "model.fit(x, y).save_model(sys.argv[2])"
LOAD = READ + "model.load_model(sys.argv[2])\n"
PREDICT = f"""{LOAD}
if text:
    chances = model.predict_proba(x)
    predictions = dict(zip(model.classes_, chances.T), predicted=model.classes_[chances.argmax(1)])
else:
    predictions = dict(predicted=model.predict(x))
x.assign(y=y, **predictions).to_csv("theirs.csv", index=False)
"""
EVALUATE = f"""{LOAD}
from sklearn import metrics
chances = model.predict_proba(x)
print(metrics.classification_report(y, model.classes_[chances.argmax(1)]))
print(metrics.log_loss(y, chances), metrics.roc_auc_score(y, chances[:, 1]))
"""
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
# CatBoost exports no model that has categories, so these two get plain numbers.
OPEN = "import catboost\nmodel = catboost.CatBoostRegressor().load_model('numbers.cbm')\n"
EXPORT = f"""{OPEN}
import numpy, onnxruntime
model.save_model("theirs.onnx", format="onnx")
rows = numpy.ones((8, len(model.feature_names_)), "float32")
(predictions,) = onnxruntime.InferenceSession("theirs.onnx").run(None, dict(features=rows))
assert numpy.allclose(predictions.ravel(), model.predict(rows), rtol=1e-3)
"""
INSPECT = OPEN + "print(model.get_all_params(), model.get_feature_importance(prettified=True))"


def table(kind, rows, seed=0):
    """14 columns and `y`: classes, from some columns of labels too, or a number from numbers."""
    rng = np.random.default_rng([rows, seed])
    x = rng.normal(size=(14, rows))
    x[3:6] = np.exp(x[3:6])
    y = x[0] * x[1] + np.sin(2 * x[2]) + np.log1p(x[3]) * (x[6] > 0.3) + abs(x[7] - x[8])
    y += 0.3 * rng.normal(size=rows)
    columns = {f"x{number}": values.round(3) for number, values in enumerate(x)}
    if kind == "numbers":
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
    quiet = {"verbose": 0, "allow_writing_files": False}
    if kind == "labels":
        return catboost.CatBoostClassifier(cat_features=["x11", "x12", "x13"], **quiet)
    return catboost.CatBoostRegressor(**quiet)


def grade(model, x, y):
    if y.dtype == float:
        return f"RMSE {np.sqrt(np.mean((model.predict(x) - y) ** 2)):.3f}"
    return f"log loss {log_loss(y, model.predict_proba(x)):.3f}"


def graded(learn, test):
    def job():
        model = learn()
        return lambda: grade(model() if callable(model) else model, *test)

    return job


def reading(folder):
    for rows in SMALL, MANY:
        path = saved(folder, "labels", rows, seed=1)
        ours, theirs = partial(bouton.read_table, path), partial(pd.read_csv, path)
        yield Race("read_table", "Python", f"{rows:,} rows", ours, "pandas", theirs)


def training(folder, kind, rows, interfaces):
    path, test = saved(folder, kind, rows), parted(saved(folder, kind, 20_000, seed=1))
    x, y = parted(path)
    estimator = bouton.Classifier if kind == "labels" else bouton.Regressor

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
        peers = {"LightGBM": lightgbm.LGBMRegressor(verbose=-1)}
        peers["HistGradientBoosting"] = HistGradientBoostingRegressor(random_state=0)
        for name, peer in peers.items():
            theirs = graded(partial(peer.fit, x, y), test)
            yield Race("train, low effort", "estimator", size, low, name, theirs)


def trained(folder, kind):
    """Neither side's model grows with the rows that it learns from."""
    x, y = parted(saved(folder, kind, SMALL))
    if not (kept := folder / f"{kind}.pickle").exists():
        bouton.train(saved(folder, kind, SMALL), "y").save(folder / f"{kind}.bouton")
        booster(kind).fit(x, y).save_model(folder / f"{kind}.cbm")
        estimator = bouton.Classifier if kind == "labels" else bouton.Regressor
        rows = x if kind == "labels" else x.to_numpy()
        kept.write_bytes(pickle.dumps(estimator(random_state=0).fit(rows, y)))
    peer = booster(kind).load_model(folder / f"{kind}.cbm")
    return bouton.load(folder / f"{kind}.bouton"), pickle.loads(kept.read_bytes()), peer


def prediction(folder, kind):
    model, estimator, peer = trained(folder, kind)
    for rows in SMALL, MANY:
        path, size = saved(folder, kind, rows, seed=1), f"{rows:,} rows, {kind}"
        x, _ = parted(path)
        for interface, own, given in (
            ("Python", model, x),
            ("estimator", estimator, x if kind == "labels" else x.to_numpy()),
        ):
            ours, theirs = partial(own.predict, given), partial(peer.predict, given)
            yield Race("predict", interface, size, ours, "CatBoost", theirs)
        if rows == MANY:
            lone_network = bouton.train(saved(folder, kind, SMALL), "y", members=1)
            ours, theirs = partial(lone_network.predict, x), partial(peer.predict, x)
            yield Race("predict, members=1", "Python", size, ours, "CatBoost", theirs)
        ours = partial(command, folder, "predict", f"{kind}.bouton", path, "-o", "ours.csv")
        theirs = partial(python, folder, "-c", PREDICT, path, f"{kind}.cbm")
        yield Race("predict", "command", size, ours, "CatBoost", theirs)
        if kind == "labels":
            ours, theirs = partial(model.evaluate, path), partial(scores, peer, path)
            yield Race("evaluate", "Python", size, ours, "CatBoost", theirs)
            ours = partial(command, folder, "evaluate", f"{kind}.bouton", path)
            theirs = partial(python, folder, "-c", EVALUATE, path, f"{kind}.cbm")
            yield Race("evaluate", "command", size, ours, "CatBoost", theirs)
    one = x[:1]
    if kind == "labels":
        listed = one.to_numpy()[0].tolist()
        yield lone("Python", "dict", model, one.to_dict("records")[0], peer, listed)
        yield lone("Python", "pandas frame", model, one, peer, one)
        row = pl.DataFrame(one.to_dict("list"))
        yield lone("Python", "Polars frame", model, row, peer, row)
        yield lone("estimator", "pandas frame", estimator, one, peer, one)
    else:
        yield lone("estimator", "array", estimator, one.to_numpy(), peer, one.to_numpy())


def scores(peer, path):
    x, y = parted(path)
    chances = peer.predict_proba(x)
    predictions = peer.classes_[chances.argmax(axis=1)]
    return accuracy_score(y, predictions), log_loss(y, chances), roc_auc_score(y, chances[:, 1])


def lone(interface, form, model, row, peer, their_row):
    def often(model, row):
        return lambda: [model.predict(row) for _ in range(CALLS)]

    size = f"{CALLS} times one row, {form}"
    return Race("predict", interface, size, often(model, row), "CatBoost", often(peer, their_row))


def the_rest(folder):
    size, path = f"{SMALL:,} rows, labels", saved(folder, "labels", SMALL)
    words = "train", path, "--target", "y", "-o", "new.bouton", "--report", "ours.html"
    theirs = partial(python, folder, "-c", REPORT, path, "new.cbm")
    yield Race("report", "command", size, partial(command, folder, *words), "CatBoost", theirs)
    for kind in LARGE:
        ours = partial(bouton.load, folder / f"{kind}.bouton")
        theirs = partial(booster(kind).load_model, folder / f"{kind}.cbm")
        yield Race("load", "Python", kind, ours, "CatBoost", theirs)
    for job, script, more in ("export", EXPORT, ["-o", "ours.onnx"]), ("inspect", INSPECT, []):
        ours = partial(command, folder, job, "numbers.bouton", *more)
        theirs = partial(python, folder, "-c", script)
        yield Race(job, "command", "numbers", ours, "CatBoost", theirs)
    for words in ["--help"], ["train", "--help"]:
        ours = partial(python, folder, "-m", "bouton", *words)
        theirs = partial(python, folder, "-c", "import catboost; print(catboost.CatBoost.__doc__)")
        yield Race(" ".join(words), "command", "none", ours, "import catboost", theirs)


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
    for kind in LARGE:
        yield from prediction(folder, kind)
    yield from the_rest(folder)
    yield from perceptrons()
