"""Using a default or compact model of a table, beside CatBoost's."""

from functools import partial

import catboost
import polars as pl
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score

import bouton
from benchmarks.interfaces.race import Race, command, python
from benchmarks.interfaces.tables import (
    LARGE,
    LOAD,
    MANY,
    SMALL,
    booster,
    grade,
    parted,
    saved,
    trained,
)

CALLS = 200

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


# CatBoost explains its trees by TreeSHAP.
EXPLAIN = f"""{LOAD}
values = model.get_feature_importance(catboost.Pool(x, cat_features=text), type="ShapValues")
pd.DataFrame(values).to_csv("theirs.csv")
"""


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


def explanations(folder):
    model, _, peer = trained(folder, "labels")
    for rows in 10, 300:
        path, size = saved(folder, "labels", rows, seed=1), f"{rows} rows, labels"
        x, _ = parted(path)
        pool = catboost.Pool(x, cat_features=peer.get_cat_feature_indices())
        theirs = partial(peer.get_feature_importance, pool, type="ShapValues")
        yield Race("explain", "Python", size, partial(model.explain, x), "CatBoost", theirs)
        theirs = partial(python, folder, "-c", EXPLAIN, path, "labels.cbm")
        for job, *more in ["explain"], ["predict", "--reasons", "3"]:
            ours = partial(command, folder, job, "labels.bouton", path, *more, "-o", "ours.csv")
            yield Race(" ".join([job, *more]), "command", size, ours, "CatBoost", theirs)


def compact(folder, kind):
    path = saved(folder, kind, SMALL)
    models = bouton.train(path, "y", compact=True), booster(kind).fit(*parted(path))
    for rows in SMALL, MANY // 2:
        x, y = parted(saved(folder, kind, rows, seed=1))

        def job(model, x=x, y=y):
            model.predict(x)
            return partial(grade, model, x[:20_000], y[:20_000])

        ours, theirs = (partial(job, model) for model in models)
        yield Race("predict, compact", "Python", f"{rows:,} rows, {kind}", ours, "CatBoost", theirs)


def the_rest(folder):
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


def races(folder):
    for kind in LARGE:
        yield from prediction(folder, kind)
    yield from the_rest(folder)
    yield from explanations(folder)
    for kind in "labels", "wide":
        yield from compact(folder, kind)
