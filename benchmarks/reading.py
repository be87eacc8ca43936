"""The reader, with all its detection, against Polars' bare read_csv on clean files."""

import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import print_row
from bouton.files.table import read

REPEATS = 5


def numbers(rows, rng):
    return {f"x{i}": rng.normal(size=rows).round(4) for i in range(20)}


def mixed(rows, rng, word="level"):
    """Ten measurements, one with gaps, five counts, four columns of labels and a date."""
    columns = {f"x{i}": rng.normal(size=rows).round(4) for i in range(10)}
    columns["x0"] = pl.Series(columns["x0"]).scatter(np.arange(0, rows, 50), None)
    columns |= {f"n{i}": rng.integers(0, 10 ** (i + 1), rows) for i in range(5)}
    for i, levels in enumerate((2, 5, 20, 200)):
        names = pl.Series([f"{word} {level}" for level in range(levels)])
        columns[f"label{i}"] = names.gather(rng.integers(0, levels, rows))
    return columns | {"day": np.datetime64("2015-01-01") + rng.integers(0, 3650, rows)}


def accented(rows, rng):
    return mixed(rows, rng, word="élève")


def timestamped(rows, rng):
    """Two columns in which every cell differs: an identifier and a timestamp."""
    columns = mixed(rows, rng)
    columns["label3"] = "order-" + pl.Series(rng.permutation(rows)).cast(pl.String)
    return columns | {"day": np.datetime64("2015-01-01", "us") + 61_000_000 * np.arange(rows)}


def best_seconds(readers, path):
    """The runs are interleaved, so that load on the machine costs both alike."""
    times = np.empty((REPEATS, len(readers)))
    for repeat, index in np.ndindex(times.shape):
        start = time.perf_counter()
        readers[index](path)
        times[repeat, index] = time.perf_counter() - start
    return times.min(axis=0)


def main(arguments):
    print_row("20 columns", "Rows", "Polars", "bouton", "Ratio", header=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "clean.csv"
        for make in numbers, mixed, accented, timestamped:
            for rows in [int(word) for word in arguments] or [100_000, 1_000_000]:
                frame = pl.DataFrame(make(rows, np.random.default_rng(0)))
                frame.write_csv(path)
                assert read(path).frame.equals(frame)
                bare, ours = best_seconds((pl.read_csv, read), path)
                ratio = f"{ours / bare:.1f}"
                print_row(make.__name__, f"{rows:,}", f"{bare:.2f} s", f"{ours:.2f} s", ratio)
