"""Training throughput in rows a second, against scikit-learn, PyTorch and JAX.

./dev bench training [NAME ...] [--one-core] [--beside] [--random COUNT] [--avx2] [--compile]

A name may also be any widths and batch, as 333-600-300-26:200.
"""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from multiprocessing import get_context
from time import perf_counter

import numpy as np

from benchmarks.avx2 import hold_to_avx2, is_held
from benchmarks.common import geometric_mean, print_row
from benchmarks.peers import Workload, jax_scan, pytorch, scikit_learn

WORKLOADS = {
    "online": Workload((16, 32, 4), 1, "sgd", 100_000),
    "small": Workload((20, 64, 64, 2), 32, "adam", 128_000),
    "image": Workload((784, 128, 10), 64, "adam", 51_200),
    "table": Workload((50, 256, 256, 256, 2), 256, "adam", 51_200),
    "large": Workload((2500, 1700, 1700, 1700, 10), 128, "adam", 3840),
}
EPOCHS = 4


def random_workloads(count, seed):
    rng = np.random.default_rng(seed)

    def between(low, high):
        return int(np.exp(rng.uniform(np.log(low), np.log(high))))

    for number in range(count):
        sizes = (*(between(5, 2000) | 1 for _ in range(rng.integers(2, 5))), between(2, 30))
        batch, weights = between(1, 1000), sum(a * b for a, b in pairwise(sizes))
        steps = max(8, min(50_000 // batch, 10**9 // (weights * (batch + 16))))
        activation = ("relu", "silu", "tanh", "sigmoid")[number % 4]
        work = Workload(
            sizes, batch, ("adam", "sgd")[number // 4 % 2], steps * batch, activation, 0.1
        )
        yield f"{'-'.join(map(str, sizes))}, batch {batch}, {activation}, {work.optimizer}", work


def named(name):
    if name in WORKLOADS:
        return WORKLOADS[name]
    sizes, batch = name.split(":")
    return Workload(tuple(map(int, sizes.split("-"))), int(batch), "adam", 100 * int(batch))


def off_by_one(work):
    """One more input, neuron and row than the tuned shape has, so that no tile comes out even."""
    sizes, batch = tuple(size + 1 for size in work.sizes), work.batch + 1
    return work._replace(sizes=sizes, batch=batch, rows=work.rows // work.batch * batch)


def ours(work, x, y, weights, threads, precision):
    import bouton

    network = bouton.Network.from_weights(weights, None, work.activation, "softmax", seed=0)
    options = {"optimizer": work.optimizer, "learning_rate": work.rate, "batch_size": work.batch}
    options |= {"dropout": work.dropout, "threads": threads, "precision": precision}
    return lambda epochs=1: network.train(x, y, epochs=epochs, **options), network.predict


def synthetic_data(work):
    """Rows, their classes by a hidden linear rule, and initial weights."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((work.rows, work.sizes[0]), np.float32)
    y = (x @ rng.standard_normal((work.sizes[0], work.sizes[-1]), np.float32)).argmax(axis=1)
    weights = [rng.random(shape, np.float32) for shape in pairwise(work.sizes)]
    for matrix in weights:  # In place, as copies would count in everyone's peak memory.
        matrix -= 0.5
        matrix *= 2 * (6 / sum(matrix.shape)) ** 0.5
    return x, y, weights


def measure(library, work, threads):
    """Rows a second, after an epoch that may compile, and the log loss at the end."""
    x, y, weights = synthetic_data(work)
    entry = library(work, x, y, weights, threads)
    if entry is None:
        return None
    epoch, probabilities = entry
    epoch()
    started = perf_counter()
    if getattr(library, "func", None) is ours:
        epoch(EPOCHS - 1)
    else:
        for _ in range(EPOCHS - 1):
            epoch()
    return (EPOCHS - 1) * len(x) / (perf_counter() - started), log_loss(probabilities, x, y)


def log_loss(probabilities, x, y):
    given = probabilities(x[:5000])[np.arange(len(y[:5000])), y[:5000]]
    return float(-np.log(np.maximum(given, 1e-9)).mean())


def untrained_loss(work):
    x, y, weights = synthetic_data(work)
    return log_loss(ours(work, x, y, weights, 1, "auto")[1], x, y)


def keep_to_one_core():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def start_single_core():
    keep_to_one_core()
    if is_held():
        hold_to_avx2()


def shortened(work):
    """Fewer steps, for the peers that spend 100 microseconds of Python on each."""
    return work._replace(rows=min(work.rows, 1000 * work.batch))


def draw(ratios, path):
    from matplotlib.figure import Figure

    from bouton.display.style import BLUE, MUTED, canvas

    figure = Figure(figsize=(7, 2.4), layout="constrained")
    names = [f"{'-'.join(map(str, w.sizes))}, batch {w.batch}" for w in ratios]
    with canvas(figure.subplots(), x="Training speed over the fastest peer's") as ax:
        ax.bar_label(ax.barh(names, list(ratios.values()), color=BLUE, height=0.6), fmt=" %.1f×")
        ax.axvline(1, color=MUTED, linestyle="--", linewidth=1)
        ax.margins(x=0.1)
        ax.invert_yaxis()
    figure.savefig(path, dpi=130)


def main(arguments):
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--one-core", action="store_true", help="and float32 for everyone")
    parser.add_argument("--random", type=int, default=0, help="run this many random shapes")
    parser.add_argument("--beside", action="store_true", help="add one to each width and batch")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--compile", action="store_true", help="add torch.compile, which is slow to start"
    )
    parser.add_argument("--chart", help="draw the ratios into this file")
    args = parser.parse_args(arguments)
    if args.one_core:
        keep_to_one_core()
    threads, bf16 = len(os.sched_getaffinity(0)), not (args.one_core or is_held())
    bouton = partial(ours, precision="float32" if args.one_core else "auto")
    # Each library counts with its best entry. As bouton may go on with one thread, so may they.
    entries = [
        ("bouton", bouton, threads),
        ("scikit-learn", scikit_learn, threads),
        *(("PyTorch", pytorch, count) for count in {1, threads}),
        *(("JAX", jax_scan, count) for count in {1, threads}),
        ("JAX", partial(jax_scan, unroll=4), 1),
    ]
    if bf16:
        entries.append(("PyTorch", partial(pytorch, bf16=True), threads))
        entries.append(("JAX", partial(jax_scan, bf16=True), threads))
    if args.compile:
        entries.append(("PyTorch", partial(pytorch, bf16=bf16, compiled=True), threads))
    workloads = dict(random_workloads(args.random, args.seed)) or {
        n: off_by_one(named(n)) if args.beside else named(n) for n in args.names or WORKLOADS
    }

    from threadpoolctl import threadpool_limits

    threadpool_limits(threads)
    # JAX counts its cores once, as it starts.
    single_core = ProcessPoolExecutor(1, get_context("spawn"), start_single_core)

    def run(who, library, count, work):
        if who == "JAX" and count < threads:
            return single_core.submit(measure, library, work, count).result()
        return measure(library, work, count)

    peers = "scikit-learn", "PyTorch", "JAX"
    print_row(
        "Workload", "bouton", *peers, "Ratio", "GFLOP/s", "Loss: first, ours, peers'", header=True
    )
    ratios, unequal = [], []
    for name, work in workloads.items():
        # All are compared by loss on the same rows. The fast ones are timed on more, if need be.
        short, speeds, losses = shortened(work), {}, []
        for who, library, count in entries:
            if result := run(who, library, count, short):
                losses.append(result[1])
                if short != work and who in ("bouton", "JAX"):
                    result = run(who, library, count, work)
                speeds[who] = max(speeds.get(who, 0), result[0])
        speed, (loss, *losses), first = speeds.pop("bouton"), losses, untrained_loss(short)
        ratios.append(speed / max(speeds.values()))
        # Shuffles and dropout masks differ, so equal learning is equal within that noise.
        worst = max(losses)
        if loss > min(worst * 1.25 + 0.02, worst + abs(first - worst) / 4):
            unequal.append(name)
        print_row(
            name,
            f"{speed:,.0f}",
            *(f"{speeds[peer]:,.0f}" if peer in speeds else "–" for peer in peers),
            f"{ratios[-1]:.2f}",
            f"{speed * work.flops_per_row / 1e9:.0f}",
            f"{first:.3f}, {loss:.3f}, {min(losses):.3f} to {worst:.3f}",
        )
    single_core.shutdown()
    print(
        f"\nCores {threads}, geometric mean {geometric_mean(ratios):.2f}, least {min(ratios):.2f}"
    )
    if args.chart:
        draw(dict(zip(workloads.values(), ratios, strict=True)), args.chart)
    if unequal:
        sys.exit(f"bouton learned less than the peers on: {'; '.join(unequal)}")
