"""Shapley values against shap's permutation explainer: the error, and the processor time.

./dev bench explanations [TABLE ...] [--rows 8] [--background 16]

Each model is the default one, of up to 3,000 rows. Both sides get the same real background rows
and one thread. shap calls the model's fastest batch path, on cells that are already numbers, and
gets about ten times the time that `explain` took. Its squared error falls in proportion to its
time, which gives the time that it would need to draw level.

An error is the root mean square of the differences from the true values, over that of those
values. They come from shap's exact explainer where that is affordable. Elsewhere they are estimated
with at least eight times the walks, on other coalitions. What noise is left counts against both
sides, and so makes the ratio too low. The method was developed on other tables.
"""

import argparse
import logging
import os
import warnings
from itertools import islice
from time import process_time

import numpy as np

from benchmarks.arena import FOLDER, read
from benchmarks.common import print_row

TABLES = (
    *("houses", "HR_Analytics_Job_Change_of_Data_Scientists", "bank-marketing"),
    *("credit-g", "qsar-biodeg", "coil2000_insurance_policies"),
)
TRAINING_ROWS, MOST_ENUMERATED, HANDICAP = 3000, 140_000, 10


def timed(work):
    started = process_time()
    return work(), process_time() - started


def compare(model, rows, background):
    import shap

    encoding = model.intake.encoding
    output = 0 if model.target.positive is None else model.target.positive_index
    cells, other_cells = (
        np.ascontiguousarray(model.intake.transform(own, {}, model.target.names).cells.T)
        for own in (rows, background)
    )

    def predict(mixed):
        return model.outputs(encoding.inputs(mixed.T), mixed.T)[:, output]

    def ours(effort, background=background):
        return model.explain(rows, background=background, effort=effort).to_numpy()[:, 1:]

    masker = shap.maskers.Independent(other_cells, max_samples=len(other_cells))
    permutation, walk = shap.PermutationExplainer(predict, masker, seed=0), 2 * cells.shape[1] + 1

    def theirs(walks, cells=cells):
        return permutation(cells, max_evals=walks * walk, silent=True).values

    if is_exact := 2 ** cells.shape[1] * len(background) <= MOST_ENUMERATED:
        truth = shap.ExactExplainer(predict, masker)(cells, silent=True).values
    else:  # A background row's place chooses its coalitions.
        others = (background.sample(fraction=1, shuffle=True, seed=seed) for seed in range(2))
        truth = np.mean(
            [ours("high", own) for own in islice(others, 1 + (len(background) > 16))], 0
        )

    def error(found):
        return np.linalg.norm(found - truth) / np.linalg.norm(truth)

    theirs(1, cells[:1]), model.explain(rows[:1], background=background)  # To compile and warm up.
    (low, low_time), (medium, time) = (timed(lambda e=e: ours(e)) for e in ("low", "medium"))
    walks = int(np.ceil(HANDICAP * time / (timed(lambda: theirs(4))[1] / 4)))
    peer, peer_time = timed(lambda: theirs(walks))
    level = peer_time / time * (error(peer) / error(medium)) ** 2
    runs = (low, low_time), (medium, time), (peer, peer_time)
    return (
        "exact" if is_exact else "estimated",
        *(f"{error(own):.2%} in {1000 * spent / len(rows):,.0f} ms" for own, spent in runs),
        "never" if error(medium) < 1e-6 else f"{level:.0f} ×",
    )


def main(arguments):
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*", default=TABLES)
    parser.add_argument("--rows", type=int, default=8)
    parser.add_argument("--background", type=int, default=16)
    asked = parser.parse_args(arguments)
    os.environ.update(POLARS_MAX_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    warnings.simplefilter("ignore")
    logging.disable()
    import polars as pl
    from threadpoolctl import threadpool_limits

    import bouton

    threadpool_limits(1)
    tables = {own["name"]: own for own in pl.read_csv(FOLDER / "index.csv").iter_rows(named=True)}
    titles = "Table", "Columns", "True values", "`low`", "`medium`", "shap"
    print_row(*titles, "shap's time for `medium`'s error", header=True)
    for name in asked.names:
        frame = read(tables[name]).sample(fraction=1, shuffle=True, seed=0)
        rows, training = frame[: asked.rows], frame[asked.rows :][:TRAINING_ROWS]
        model = bouton.train(training, tables[name]["target"], threads=1)
        columns, background = len(model.intake.encoding.columns), training[: asked.background]
        print_row(name[:14], columns, *compare(model, rows, background))
