"""The default model's error and processor time on real tables, beside its peers, on one thread.

./dev bench tables [NAME ...] [--against catboost,lightgbm,mlp,realmlp] [--effort E] [--folder F]

The first fifth of a fixed shuffle is the test set. The error is the root mean squared error or,
for classes, the root Brier score. A folder holds NAME.csv.gz files and an index.csv with the
columns name, task and target.
"""

import argparse
import os
import warnings
from pathlib import Path
from time import process_time

import numpy as np

from benchmarks.common import SHARED, geometric_mean, print_row


def split(path, seed):
    import polars as pl

    table = pl.read_csv(path, infer_schema_length=None)
    order = np.random.RandomState(seed).permutation(table.height)
    return table[order[table.height // 5 :]], table[order[: table.height // 5]]


def peer_model(peer, is_numeric, text, numbers):
    if peer == "catboost":
        import catboost

        kind = catboost.CatBoostRegressor if is_numeric else catboost.CatBoostClassifier
        return kind(cat_features=text, thread_count=1, verbose=0, allow_writing_files=False)
    if peer == "lightgbm":
        import lightgbm

        return (lightgbm.LGBMRegressor if is_numeric else lightgbm.LGBMClassifier)(
            n_jobs=1, verbose=-1
        )
    from sklearn import compose, impute, neural_network, pipeline, preprocessing

    filled = impute.SimpleImputer(strategy="median")
    if peer == "realmlp":
        import pytabkit

        fill = compose.make_column_transformer((filled, numbers), remainder="passthrough")
        kind = pytabkit.RealMLP_TD_Regressor if is_numeric else pytabkit.RealMLP_TD_Classifier
        # Its authors advise these two settings where probabilities are scored.
        options = {} if is_numeric else {"use_ls": False, "val_metric_name": "cross_entropy"}
        model = kind(n_threads=1, random_state=0, device="cpu", **options)
        return pipeline.make_pipeline(fill.set_output(transform="pandas"), model)
    encode = compose.make_column_transformer(
        (pipeline.make_pipeline(filled, preprocessing.StandardScaler()), numbers),
        (preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False), text),
    )
    if not is_numeric:
        return pipeline.make_pipeline(encode, neural_network.MLPClassifier(random_state=0))
    model = pipeline.make_pipeline(encode, neural_network.MLPRegressor(random_state=0))
    return compose.TransformedTargetRegressor(model, transformer=preprocessing.StandardScaler())


def run_peer(peer, train, test, target, is_numeric):
    """The estimates, their classes, and the seconds that fitting and predicting took."""
    import pandas as pd
    import polars as pl

    features = pl.concat([train, test]).drop(target).with_columns(pl.col(pl.String).fill_null("?"))
    features.columns = [f"c{place}" for place in range(features.width)]  # LightGBM refuses some.
    text = features.select(pl.col(pl.String)).columns
    frame = pd.DataFrame({column.name: column.to_numpy() for column in features})
    frame = frame.astype(dict.fromkeys(text, "category"))
    model = peer_model(peer, is_numeric, text, [name for name in frame if name not in text])
    classes, y = np.unique(train[target].to_numpy(), return_inverse=True)
    started = process_time()
    model.fit(frame[: train.height], train[target].to_numpy() if is_numeric else y)
    estimates = (model.predict if is_numeric else model.predict_proba)(frame[train.height :])
    return estimates, classes, process_time() - started


def row_errors(estimates, classes, actual):
    actual = actual.to_numpy()
    if estimates.ndim == 1:
        return (estimates - actual) ** 2
    return ((estimates - (actual[:, None] == np.array(classes, actual.dtype))) ** 2).sum(axis=1)


def score_calibration(model, test, actual, squares):
    """The reported error over the test error, and the ranges' coverage, with standard errors.

    Those count the chance in the held-out rows as well as that in the test rows.
    """
    scores, (known, predicted, *_), is_numeric = (
        model.scores,
        model.answers,
        model.task == "regression",
    )
    reported = (
        scores.get("rmse") or (scores["brier"] * (2 if len(model.classes) == 2 else 1)) ** 0.5
    )
    wanted = known if is_numeric else known[:, None] == np.arange(len(model.classes))
    samples = squares, ((predicted - wanted) ** 2).sum(axis=1)
    noise = np.hypot(*(own.std() / len(own) ** 0.5 / 2 / own.mean() for own in samples))
    covered = "–"
    if is_numeric:
        low, high = model.predict_range(test)
        share = np.mean((low <= actual.to_numpy()) & (actual.to_numpy() <= high))
        doubt = sum(0.9 * 0.1 / len(own) for own in samples) ** 0.5
        covered = f"{100 * share:.1f} ± {100 * doubt:.1f}"
    return f"{reported / squares.mean() ** 0.5:.3f} ± {noise:.3f}", covered


def main(arguments):
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--against", default="catboost", help="errors are given over the first's")
    parser.add_argument("--effort", default="medium", help="one or several, with commas")
    parser.add_argument("--folder", type=Path, default=SHARED / "data" / "tables")
    parser.add_argument("--split", type=int, default=0)
    asked = parser.parse_args(arguments)
    os.environ.update(POLARS_MAX_THREADS="1", OMP_NUM_THREADS="1")
    warnings.simplefilter("ignore")
    import polars as pl
    from threadpoolctl import threadpool_limits

    import bouton

    threadpool_limits(1)
    bouton.train({"x": np.arange(30.0), "y": np.arange(30.0) % 7}, "y", task="regression", epochs=1)
    peers, efforts = asked.against.split(","), asked.effort.split(",")
    results = {name: [] for name in (*peers, *efforts)}
    print_row(
        "Table", *(f"{n}: error, s" for n in results), "Reported / test", "Covered, %", header=True
    )
    for name, task, target in pl.read_csv(asked.folder / "index.csv")[
        "name", "task", "target"
    ].rows():
        if asked.names and name not in asked.names:
            continue
        train, test = split(asked.folder / f"{name}.csv.gz", asked.split)
        for peer in peers:
            estimates, classes, seconds = run_peer(peer, train, test, target, task == "regression")
            results[peer].append(
                (row_errors(estimates, classes, test[target]).mean() ** 0.5, seconds)
            )
        checks = []
        for effort in efforts:
            started = process_time()
            model = bouton.train(train, target, task=task, effort=effort, threads=1)
            estimates = (model.predict if task == "regression" else model.predict_proba)(test)
            seconds, squares = (
                process_time() - started,
                row_errors(estimates, model.classes, test[target]),
            )
            results[effort].append((squares.mean() ** 0.5, seconds))
            checks = checks or score_calibration(model, test, test[target], squares)
        unit = results[peers[0]][-1][0]
        print_row(
            name,
            *(f"{own[-1][0] / unit:.3f}, {own[-1][1]:.1f}" for own in results.values()),
            *checks,
        )
    units, totals = np.array(results[peers[0]])[:, 0], []
    for errors, seconds in (np.array(own).T for own in results.values()):
        totals.append(f"{geometric_mean(errors / units):.3f}, {seconds.sum():.0f}")
    print_row("All", *totals, "", "")
