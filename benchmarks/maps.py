"""Self-organising maps, against MiniSom and against a batch map in NumPy on BLAS.

Usage: ./dev bench maps [--threads N] [tables] [million]

One thread is timed by the processor's clock, and more by the wall's. bouton's time is that of the
whole `fit`: its checks, initialisation, training, and one more pass that counts hits and errors.
"""

import argparse
import time
import tracemalloc

import numpy as np
import polars as pl
import scipy.sparse
from minisom import MiniSom
from threadpoolctl import threadpool_limits

from benchmarks.common import SHARED, print_row
from bouton import SelfOrganizingMap

TABLES = "segment abalone spambase phoneme satimage wine_quality cpu_act pendigits"
EPOCHS = 12
# No power of two from 2**14 to 2**19 is clearly faster.
SCORES_PER_BLOCK = 2**18


def standardised(name):
    folder = SHARED / "data" / "tables"
    target = pl.read_csv(folder / "index.csv").filter(name=name)["target"][0]
    table = pl.read_csv(folder / f"{name}.csv.gz", infer_schema_length=None).drop(target)
    x = table.select(pl.selectors.numeric()).to_numpy(order="c").astype(float)
    x = x[:, x.std(axis=0) > 0]
    return (x - x.mean(axis=0)) / x.std(axis=0)


def by_minisom(x):
    som = MiniSom(20, 20, x.shape[1], sigma=5, topology="hexagonal", random_seed=0)
    som.pca_weights_init(x)
    som.train(x, 10 * len(x), random_order=True)
    return som


def by_numpy(x, side, sampled=False):
    """bouton's initialisation and schedule, in blocked float32, with a separable neighbourhood."""
    rows = np.ones((len(x), x.shape[1] + 1), np.float32)
    rows[:, :-1] = x
    sample = x[:: max(1, len(x) // 1000)]
    variances, vectors = np.linalg.eigh(np.cov(sample, rowvar=False))
    plane = np.stack(np.meshgrid(*[np.linspace(-1, 1, side)] * 2), axis=-1).reshape(-1, 2)
    codebook = sample.mean(axis=0) + plane @ (vectors * np.sqrt(abs(variances))).T[:-3:-1]
    steps, block = np.subtract.outer(*[np.arange(side)] * 2), SCORES_PER_BLOCK // side**2
    best, scores = np.empty(len(x), np.intp), np.empty((block, side**2), np.float32)
    ones, starts = np.ones(len(x), np.float32), np.arange(len(x) + 1)
    every_row, rng = rows, np.random.default_rng(0)
    for radius in np.geomspace(side / 4, 1, EPOCHS):
        rows, size = every_row, max(int(len(x) / radius**2), side**2)
        if sampled and size < len(x) / 2:  # The short cut that bouton takes in early epochs.
            rows = every_row.take(rng.integers(len(x), size=size), axis=0)
        terms = np.vstack([codebook.T, -0.5 * (codebook**2).sum(axis=1)]).astype(np.float32, "C")
        for start in range(0, len(rows), block):
            part = rows[start : start + block]
            np.matmul(part, terms, out=scores[: len(part)]).argmax(1, best[start:][: len(part)])
        members = ones[: len(rows)], best[: len(rows)], starts[: len(rows) + 1]
        totals = scipy.sparse.csc_array(members, (side**2, len(rows))) @ rows
        totals, smoothed = totals.reshape(side, -1), np.zeros((side, side, rows.shape[1]))
        down = np.exp(-0.75 * steps**2 / (2 * radius**2))
        for source in 0, 1:
            columns = (down[:, source::2] @ totals[source::2]).reshape(smoothed.shape)
            for odd in 0, 1:
                across = np.exp(-((steps + (odd - source) / 2) ** 2) / (2 * radius**2))
                smoothed[odd::2] += across @ columns[odd::2]
        codebook = (smoothed[..., :-1] / smoothed[..., -1:]).reshape(side**2, -1)
    return codebook


def errors(x, codebook, positions):
    """Quantisation and topographic error, by one measure for all three."""
    squares = (x**2).sum(axis=1)[:, None] - 2 * x @ codebook.T + (codebook**2).sum(axis=1)
    best, second = np.argpartition(squares, (0, 1), axis=1)[:, :2].T
    apart = np.linalg.norm(positions[best] - positions[second], axis=1)
    return f"{np.linalg.norm(x - codebook[best], axis=1).mean():.3f}, {np.mean(apart > 1.01):.3f}"


def timed(threads, repeats, work, *arguments):
    clock, times = time.process_time if threads == 1 else time.perf_counter, []
    for _ in range(repeats):
        start = clock()
        result = work(*arguments)
        times.append(clock() - start)
    return result, min(times)


def tables(threads):
    print("Quantisation and topographic error, and time, on 20 × 20 hexagons.\n")
    speedups = "Faster than MiniSom", "than NumPy", "than NumPy with samples"
    print_row("Table", "Size", "MiniSom", "NumPy", "bouton", "Time", *speedups, header=True)
    for name in TABLES.split():
        x, som = standardised(name), SelfOrganizingMap((20, 20), epochs=EPOCHS, n_jobs=threads)
        _, ours = timed(threads, 5, som.fit, x)
        batch, batch_time = timed(threads, 5, by_numpy, x, 20)
        _, sampled_time = timed(threads, 5, by_numpy, x, 20, True)
        mini, mini_time = timed(threads, 1, by_minisom, x)
        mini_positions = np.stack(mini.get_euclidean_coordinates(), axis=-1).reshape(400, 2)
        print_row(
            name,
            f"{len(x):,} × {x.shape[1]}",
            errors(x, mini.get_weights().reshape(400, -1), mini_positions),
            errors(x, batch, som.map_.grid.positions),
            errors(x, som.weights_.reshape(400, -1), som.map_.grid.positions),
            f"{1000 * ours:.1f} ms",
            f"{mini_time / ours:.0f}×",
            f"{batch_time / ours:.1f}×",
            f"{sampled_time / ours:.1f}×",
        )


def million(threads):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((1_000_000, 16), np.float32)
    x += rng.normal(0, 3, (30, 16)).astype(np.float32)[rng.integers(30, size=len(x))]
    som = SelfOrganizingMap((40, 40), epochs=EPOCHS, n_jobs=threads).fit(x[:1000])
    tracemalloc.start()
    _, ours = timed(threads, 1, som.fit, x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    _, theirs = timed(threads, 1, by_numpy, x, 40)
    print(
        f"\nA million rows of 16 ({x.nbytes / 1e6:.0f} MB) on 40 × 40 units: {ours:.1f} s and "
        f"{peak / 1e6:.0f} MB more at the peak. NumPy takes {theirs:.1f} s ({theirs / ours:.2f}×)."
    )


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["tables", "million"])
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args(arguments)
    with threadpool_limits(options.threads):
        for part in options.parts:
            {"tables": tables, "million": million}[part](options.threads)
