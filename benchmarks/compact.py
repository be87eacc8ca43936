"""The compact model: its error over the ensemble's, its file, and its speed over CatBoost's.

./dev bench compact [error|speed] [TABLE ...] [--split 42]

`error` takes the tables, splits and metrics of `arena`, on one thread. `speed` trains both models
with their defaults on the first 3,000 rows of each table. They then predict the same pandas frame
of 300,000 rows, which is drawn from the whole table, in turns; the best of three times counts.
"""

import argparse
import logging
import os
import tempfile
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path
from time import perf_counter, process_time

import numpy as np

from benchmarks import arena
from benchmarks.common import geometric_mean, print_row

ROWS, TRAINING_ROWS = 300_000, 3000


def error(tables, asked):
    import bouton

    def run(compact, task, x, y, new_x):
        kind = "regression" if task == "regression" else "classification"
        model = bouton.train(x, labels=y, task=kind, compact=compact, threads=1)
        model.save(file)
        sizes[compact] = max(sizes[compact], file.stat().st_size / 1000)
        return arena.predict(model, task, new_x)

    print_row("Table", "Error", "kB", "The ensemble's kB", "Seconds", "Its seconds", header=True)
    models, ratios = {compact: partial(run, compact) for compact in (False, True)}, []
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "model.bouton"
        for table in tables:
            sizes = dict.fromkeys(models, 0)
            (theirs, their_time), (ours, time) = arena.measure(table, asked.split, models).values()
            ratios.append(ours / theirs)
            costs = f"{sizes[True]:.0f}", f"{sizes[False]:,.0f}", f"{time:.0f}", f"{their_time:.0f}"
            print_row(table["name"], f"{ratios[-1]:.3f}", *costs)
    print_row("Geometric mean", f"{geometric_mean(ratios):.3f}", *[""] * 4)


def speed(tables, _):
    import catboost
    import pandas

    import bouton

    # Polars keeps its threads whatever the model's are, so one thread is timed by the processor.
    clocks, ratios = {1: process_time, 2: perf_counter}, defaultdict(list)
    titles = "ms, 1 thread", "Ratio", "ms, 2 threads", "Ratio"
    print_row("Table", "Numbers, labels", *titles, header=True)
    for table in tables:
        x = pandas.read_csv(arena.FOLDER / f"{table['name']}.csv.gz").sample(frac=1, random_state=0)
        y, labels = x.pop(table["target"]), list(x.select_dtypes(exclude="number"))
        x[labels], is_numeric = x[labels].fillna("none").astype(str), table["task"] == "regression"
        train = x[:TRAINING_ROWS], y[:TRAINING_ROWS]
        task = "regression" if is_numeric else "classification"
        model = bouton.train(train[0], labels=train[1], task=task, compact=True)
        kind = catboost.CatBoostRegressor if is_numeric else catboost.CatBoostClassifier
        peer = kind(cat_features=labels, verbose=0, allow_writing_files=False).fit(*train)
        rows, cells = x.sample(ROWS, replace=True, random_state=0), []
        for threads, clock in clocks.items():
            model.threads = threads
            calls = partial(model.predict, rows), partial(peer.predict, rows, thread_count=threads)
            ours, theirs = np.min([[seconds(c, clock) for c in calls] for _ in range(3)], axis=0)
            ratios[threads].append(theirs / ours)
            cells += f"{1000 * ours:.0f}", f"{theirs / ours:.2f}"
        print_row(table["name"], f"{x.shape[1] - len(labels)}, {len(labels)}", *cells)
    means = (cell for own in ratios.values() for cell in ("", f"{geometric_mean(own):.2f}"))
    print_row("Geometric mean", "", *means)


def seconds(call, clock):
    started = clock()
    call()
    return clock() - started


def main(arguments):
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("part", choices=["error", "speed"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--split", type=int, default=42)
    asked = parser.parse_args(arguments)
    os.environ.update(
        POLARS_MAX_THREADS="1" if asked.part == "error" else "2", OPENBLAS_NUM_THREADS="1"
    )
    warnings.simplefilter("ignore")
    logging.disable()
    import polars as pl

    tables = pl.read_csv(arena.FOLDER / "index.csv").to_dicts()
    tables = [table for table in tables if not asked.names or table["name"] in asked.names]
    (error if asked.part == "error" else speed)(tables, asked)
