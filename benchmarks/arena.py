"""22 tables of TabArena: the error over that of a bagged LightGBM, and the processor time.

./dev bench arena [TABLE ...] [--effort medium,low,high] [--split 42]

Each table is split in three, shuffled by the seed `--split`. One under 2,500 rows is scored by the
mean of all three folds, and a larger one by the first. The error is 1 - AUC for two classes, log
loss for more, and RMSE for numbers. The mean of the ratios is geometric, with each held between
2/3 and 3/2. Everything runs on one thread. The recipe is developed on other seeds than 42.
"""

import argparse
import logging
import os
import warnings
from collections import defaultdict
from functools import partial
from time import process_time

import numpy as np

from benchmarks.common import SHARED, geometric_mean, print_row

FOLDER = SHARED / "data" / "arena"


def read(table):
    import polars as pl

    frame = pl.read_csv(FOLDER / f"{table['name']}.csv.gz", infer_schema_length=None)
    declared = (table["categorical"] or "").split("|")
    labels = [name for name in frame.columns if name in declared or frame[name].dtype == pl.String]
    return frame.with_columns(pl.col(labels).cast(pl.String).cast(pl.Categorical))


def k_fold(task, folds, seed, y):
    from sklearn.model_selection import KFold, StratifiedKFold

    kind = KFold if task == "regression" else StratifiedKFold
    return list(kind(folds, shuffle=True, random_state=seed).split(y, y))


def error(task, y, predictions):
    """`y` holds amounts, or the indices of the predictions' columns."""
    from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

    if task == "multiclass":
        return log_loss(y, predictions, labels=range(predictions.shape[1]))
    if task == "binary":
        return 1 - roc_auc_score(y, predictions)
    return root_mean_squared_error(y, predictions)


def bagged_lightgbm(task, x, y, new_x):
    import lightgbm

    settings = {"objective": task, "learning_rate": 0.05, "num_threads": 1, "verbose": -1}
    settings |= {"num_class": y.max() + 1} if task == "multiclass" else {}
    labels = [n for n, dtype in enumerate(x.dtypes) if not dtype.is_numeric()]
    rows, new_rows = np.split(as_numbers(x.vstack(new_x)), [len(x)])
    predictions = []
    for split in k_fold(task, 8, 0, y):
        train, held = (lightgbm.Dataset(rows[n], y[n], categorical_feature=labels) for n in split)
        stop = lightgbm.early_stopping(50, verbose=False)
        booster = lightgbm.train(settings, train, 10_000, [held], callbacks=[stop])
        predictions.append(booster.predict(new_rows, num_threads=1))
    return np.mean(predictions, axis=0)


def as_numbers(frame):
    codes = (c if c.dtype.is_numeric() else c.cast(str).rank("dense") for c in frame)
    return np.column_stack([column.cast(float).to_numpy() for column in codes])


def run_bouton(effort, task, x, y, new_x):
    import bouton

    kind = "regression" if task == "regression" else "classification"
    model = bouton.train(x, labels=y, task=kind, effort=effort, threads=1)
    return predict(model, task, new_x)


def predict(model, task, new_x):
    if task == "regression":
        return model.predict(new_x)
    return model.predict_proba(new_x)[:, 1 if task == "binary" else slice(None)]


def measure(table, seed, models):
    """Each model's mean error and its summed seconds."""
    frame, task = read(table), table["task"]
    x, y = frame.drop(table["target"]), frame[table["target"]].to_numpy()
    y = y.astype(float) if task == "regression" else np.unique(y, return_inverse=True)[1]
    errors, seconds = defaultdict(list), defaultdict(float)
    for train, test in k_fold(task, 3, seed, y)[: 3 if len(frame) < 2500 else 1]:
        for name, run in models.items():
            started = process_time()
            predictions = run(task, x[train], y[train], x[test])
            seconds[name] += process_time() - started
            errors[name].append(error(task, y[test], predictions))
    return {name: (np.mean(errors[name]), seconds[name]) for name in models}


def main(arguments):
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--effort", default="medium")
    parser.add_argument("--split", type=int, default=42)
    asked = parser.parse_args(arguments)
    os.environ.update(POLARS_MAX_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    warnings.simplefilter("ignore")
    logging.disable()
    import polars as pl

    efforts = asked.effort.split(",")
    models = {"LightGBM": bagged_lightgbm} | {name: partial(run_bouton, name) for name in efforts}
    tables = pl.read_csv(FOLDER / "index.csv").to_dicts()
    measure(tables[0], 0, {"warm-up": partial(run_bouton, "low")})
    titles = (title for effort in efforts for title in (effort, "Seconds"))
    print_row("Table", "LightGBM's seconds", *titles, header=True)
    ratios, seconds = defaultdict(list), defaultdict(float)
    for table in (table for table in tables if not asked.names or table["name"] in asked.names):
        found = measure(table, asked.split, models)
        for name, (own, took) in found.items():
            ratios[name].append(own / found["LightGBM"][0])
            seconds[name] += took
        cells = (c for e in efforts for c in (f"{ratios[e][-1]:.3f}", f"{found[e][1]:.1f}"))
        print_row(table["name"], f"{found['LightGBM'][1]:.1f}", *cells)
    means = {effort: geometric_mean(np.clip(ratios[effort], 2 / 3, 3 / 2)) for effort in efforts}
    cells = (cell for e in efforts for cell in (f"{means[e]:.3f}", f"{seconds[e]:.0f}"))
    print_row("All", f"{seconds['LightGBM']:.0f}", *cells)
