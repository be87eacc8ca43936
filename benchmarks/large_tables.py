"""Time and private memory of `bouton train --effort low --threads 1`, as a table grows.

Arguments: the numbers of rows. The file is sorted by its target, which is the hardest order.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from benchmarks.common import print_row


def write_sorted(path, rows):
    """19 numbers, and a class that four of them and some noise decide."""
    with path.open("wb") as stream:
        for wanted in False, True:
            rng = np.random.default_rng(0)
            for start in range(0, rows, 100_000):
                x = rng.standard_normal((min(100_000, rows - start), 19), np.float32)
                y = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + x[:, 3] > rng.normal(0, 0.25, len(x))
                part = pl.DataFrame(x).with_columns(y=y).filter(pl.col("y") == wanted)
                part.write_csv(stream, include_header=not stream.tell(), float_precision=4)


def measured(*arguments):
    """The command's JSON, its seconds of processor time, and its most private memory in GB."""
    command = [sys.executable, "-m", "bouton", *map(str, arguments), "--threads", "1", "--json"]
    with tempfile.TemporaryFile() as printed:
        before, most = os.times(), 0
        child = psutil.Popen(command, stdout=printed, env=os.environ | {"POLARS_MAX_THREADS": "1"})
        while child.poll() is None:
            with suppress(psutil.Error):
                memory = child.memory_info()
                most = max(most, memory.rss - getattr(memory, "shared", 0))
            time.sleep(0.02)
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, command)
        printed.seek(0)
        return json.load(printed), sum(os.times()[2:4]) - sum(before[2:4]), most / 1e9


def main(arguments):
    print_row("Rows", "CSV", "Processor time", "Private memory", "Accuracy", header=True)
    with tempfile.TemporaryDirectory() as folder:
        table, model = Path(folder, "table.csv"), Path(folder, "model.bouton")
        train = "train", table, "--target", "y", "--effort", "low", "--quiet", "-o", model
        write_sorted(table, 1000)
        measured(*train)  # A first run may have to compile.
        for rows in [int(word) for word in arguments] or [1_000_000, 10_000_000]:
            write_sorted(table, rows)
            summary, seconds, memory = measured(*train)
            size, accuracy = table.stat().st_size / 1e9, summary["scores"]["accuracy"]
            cells = f"{size:.2f} GB", f"{seconds:.0f} s", f"{memory:.2f} GB", f"{accuracy:.1%}"
            print_row(f"{summary['rows']:,}", *cells)
