"""What `evaluate` and its page cost beyond the prediction, in seconds of one core."""

import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import bouton
from benchmarks.common import print_row


def loans(rows, seed):
    """Fifteen columns of numbers, five of up to 500 labels, and a rare class."""
    rng = np.random.default_rng(seed)
    numbers = {f"x{n}": rng.normal(size=rows) for n in range(15)}
    labels = {f"c{n}": "k" + pl.Series(rng.zipf(1.5, rows) % 500).cast(pl.String) for n in range(5)}
    risk = 1 / (1 + np.exp(3 - numbers["x0"] - numbers["x1"]))
    return pl.DataFrame(numbers | labels | {"defaulted": rng.random(rows) < risk})


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return f"{time.process_time() - start:.1f} s"


def main(arguments):
    model = bouton.train(loans(20_000, 0), "defaulted", hidden=8, epochs=3, members=1, threads=1)
    print_row("Rows", "predict", "evaluate", "report", "Page", header=True)
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "page.html"
        model.report(page, loans(100, 1))  # Imports are not timed.
        for count in [int(word) for word in arguments] or [1000, 1_000_000]:
            rows = loans(count, 1)
            times = [seconds(work, rows) for work in (model.predict, model.evaluate)]
            times.append(seconds(model.report, page, rows))
            print_row(f"{count:,}", *times, f"{page.stat().st_size / 1000:.0f} kB")
