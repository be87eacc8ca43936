"""Tables with text: the error beside two peers', and the encoder's speed beside skrub's.

./dev bench text [accuracy] [speed] [--split 0] [--rows 5000,500000]

A table's first 7,000 rows, shuffled by the seed `--split`, are used, and the first quarter of them
is the test set. The error is the RMSE, or the root of the Brier score. The peers' errors are those
published with the tables, for seed 0, on whose test rows no setting was chosen. The speed is the
processor time to fit on a column and encode it, on one thread.
"""

import argparse
import logging
import os
import warnings
from time import process_time

import numpy as np

from benchmarks.common import SHARED, geometric_mean, print_row

FOLDER = SHARED / "data" / "text"
# The target, and the errors of skrub with LightGBM and of a linear model on TF-IDF.
TABLES = {
    "sms_spam": ("type", 0.1796, 0.1360),
    "employee_salaries": ("current_annual_salary", 7423, 8902),
    "midwest_survey": ("Census_Region", 0.5704, 0.3700),
    "wine_pl": ("price", 0.1995, 0.1726),
    "wine_dot_com_prices": ("Prices", 0.5162, 0.4741),
}
COLUMNS = {"Messages": ("sms_spam", "text"), "Names": ("wine_dot_com_prices", "Names")}


def read(name):
    import bouton

    return bouton.read_table(FOLDER / f"{name}.csv.gz").drop_nulls(TABLES[name][0])


def measure(name, seed):
    """The error and the seconds."""
    import bouton

    frame, target = read(name), TABLES[name][0]
    frame = frame[np.random.RandomState(seed).permutation(len(frame))[:7000]]
    test, train = frame[: len(frame) // 4], frame[len(frame) // 4 :]
    started, model = process_time(), bouton.train(train, target, threads=1)
    seconds, truth = process_time() - started, test[target].to_numpy()[:, None]
    truth = truth == np.array(model.classes) if model.classes else truth
    squares = (model.predict_outputs(test) - truth) ** 2
    return np.sqrt(squares.sum(axis=1).mean()), seconds


def accuracy(seed):
    import bouton

    bouton.train(read("wine_pl")[:300], "price", effort="low", threads=1)
    titles = "skrub, LightGBM", "TF-IDF, linear", "bouton", "Over the better", "Seconds"
    print_row("Table", *titles, header=True)
    ratios = []
    for name, (_, *peers) in TABLES.items():
        error, seconds = measure(name, seed)
        ratios.append(error / min(peers))
        errors = (f"{own:,.4g}" for own in (*peers, error))
        print_row(name, *errors, f"{ratios[-1]:.3f}", f"{seconds:.1f}")
    print_row("Geometric mean", "", "", "", f"{geometric_mean(ratios):.3f}", "")


def column_of(name, column, rows):
    """Beyond the table's own, a text is the first half of one and the second half of another."""
    import polars as pl

    frame = read(name).drop_nulls(column)
    texts, y = frame[column].to_list(), frame[TABLES[name][0]].rank().to_numpy()
    pairs = np.random.default_rng(0).integers(len(texts), size=(max(rows - len(texts), 0), 2))
    halves = [
        (" ".join(w[: len(w) // 2]), " ".join(w[len(w) // 2 :])) for w in map(str.split, texts)
    ]
    texts += [f"{halves[first][0]} {halves[second][1]}" for first, second in pairs]
    return pl.DataFrame({"text": texts, "y": np.append(y, y[pairs].mean(axis=1))})[:rows]


def by_skrub(frame):
    from skrub import StringEncoder

    StringEncoder().fit_transform(frame["text"])


def by_bouton(frame):
    """As StringEncoder: the TF-IDF and its SVD."""
    from bouton.preprocessing.encoders.base import EncodingOptions, TrainingColumn
    from bouton.preprocessing.encoding import Encoding

    encoding, cells = Encoding.fit([TrainingColumn(frame["text"], as_text=True)], EncodingOptions())
    encoding.inputs(cells)


def with_the_target(frame):
    """All from the raw table on: reading, the trial of the column, and the ridge regression too."""
    from bouton.files.options import ReadOptions
    from bouton.model.table_encoding import encode_table
    from bouton.preprocessing.labelled_table import read_labelled_table
    from bouton.preprocessing.options import DataOptions

    table = read_labelled_table(frame, "y", None, DataOptions(), ReadOptions())
    assert table.texts
    encode_table(table, DataOptions(), np.random.default_rng(0))


def speed(sizes):
    encoders = by_skrub, by_bouton, with_the_target
    print_row("Column", "Rows", "skrub", "bouton", "With reading and the target", header=True)
    for title, source in COLUMNS.items():
        for rows in sizes:
            frame, seconds = column_of(*source, rows), []
            for encode in encoders:
                encode(frame[:300])
                started = process_time()
                encode(frame)
                seconds.append(process_time() - started)
            cells = (f"{own:.2f} s ({seconds[0] / own:.1f} times)" for own in seconds[1:])
            print_row(title, f"{rows:,}", f"{seconds[0]:.2f} s", *cells)


def main(arguments):
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=["accuracy", "speed"])
    parser.add_argument("--split", type=int, default=0)
    parser.add_argument("--rows", default="5000,500000")
    asked = parser.parse_args(arguments)
    os.environ.update(POLARS_MAX_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    warnings.simplefilter("ignore")
    logging.disable()
    if "accuracy" in asked.parts:
        accuracy(asked.split)
    if "speed" in asked.parts:
        speed([int(rows) for rows in asked.rows.split(",")])
