"""Routes against fast-tsp and LKH, and on the largest inputs.

Usage: ./dev bench routes race|optima|lkh|places|large [NAME ...] [--seconds S] [--seeds N]
"""

import argparse
import csv
import logging
import resource
import sys
import time
import warnings

import numpy as np
from scipy.spatial.distance import cdist

import bouton
from benchmarks.common import SHARED, print_row
from bouton.routes.io import tsplib
from bouton.routes.options import METHODS

TSPLIB = SHARED / "data" / "tsplib"
LARGE_TSPLIB = [
    "pr1002",
    "d1291",
    "rl1323",
    "fl1400",
    "fl1577",
    "vm1748",
    "d2103",
    "u2152",
    "pr2392",
    "pcb3038",
    "fl3795",
    "fnl4461",
]
# The Beardwood-Halton-Hammersley constant: the optimal tour of n uniform points tends to this
# times the root of n times the area.
BHH_CONSTANT = 0.7124


def optima():
    with (TSPLIB / "optima.csv").open() as stream:
        rows = sorted(csv.DictReader(stream), key=lambda row: int(row["cities"]))
    for row in rows:
        row["path"] = TSPLIB / row["kind"] / f"{row['name']}.{row['kind']}"
    return {row["name"]: row for row in rows}


def read(path):
    return tsplib.read_places(path.name, path.read_text())


def generated(name):
    """Such as uniform-2000, clustered-2000 or streets-2000, on a square of side 40,000."""
    kind, count = name.split("-")
    count = int(count)
    generator = np.random.default_rng(count)
    points = generator.random((count, 2))
    if kind == "clustered":
        centres = generator.random((count // 100, 2))
        points = generator.choice(centres, count) + generator.normal(0, count**-0.5, (count, 2))
    elif kind == "streets":
        rows, axes = np.arange(count), generator.integers(2, size=count)
        points[rows, axes] = np.round(points[rows, axes] * 25) / 25
    return 40_000 * points


def warm_up():
    """Compiling is not timed, and nor are imports."""
    points = generated("uniform-400")
    bouton.route(points, seed=0)
    bouton.route(distances=cdist(points, points), seed=0)


def race(options):
    """Percent above the optimum, or for generated points above the best tour that anyone found."""
    import fast_tsp

    known, means = optima(), []
    seconds, threads = options.seconds or 1, options.threads
    print_row("Instance", "bouton", "bouton, matrix", "fast-tsp", "Longest runs, s", header=True)
    for name in options.names or LARGE_TSPLIB:
        source = known[name]["path"] if name in known else generated(name)
        points = read(source).coordinates if name in known else source
        matrix = np.floor(cdist(points, points) + 0.5).astype(np.int32)
        lengths, took = np.empty((2, options.seeds, 3))
        for seed, solver in np.ndindex(options.seeds, 3):
            limits = {"seconds": seconds, "seed": seed, "threads": threads}
            started = time.perf_counter()
            if solver == 0:
                order = bouton.route(source, **limits).order
            elif solver == 1:
                order = bouton.route(distances=matrix, **limits).order
            else:
                order = np.array(fast_tsp.find_tour(matrix, seconds, max_threads=threads))
            took[seed, solver] = time.perf_counter() - started
            assert np.array_equal(np.sort(order), np.arange(len(matrix)))
            lengths[seed, solver] = matrix[order, np.roll(order, 1)].sum()
        best = int(known[name]["optimum"]) if name in known else lengths.min()
        means.append(100 * (lengths.mean(axis=0) / best - 1))
        longest = " / ".join(f"{value:.2f}" for value in took.max(axis=0))
        print_row(name, *(f"{gap:.3f}" for gap in means[-1]), longest)
    print_row("Mean", *(f"{gap:.3f}" for gap in np.mean(means, axis=0)), "")


def small_instances(options):
    rows = optima()
    return [rows[name] for name in options.names] or [
        row for row in rows.values() if int(row["cities"]) <= 1000
    ]


def find_optima(options):
    """Each instance of up to 1,000 places, from its file to the end of the call."""
    print_row(
        "Kind", "Optimal", "Proved", "Seconds", "CPU seconds", "Longest", "Missed", header=True
    )
    for kind in "tsp", "atsp":
        rows = [row for row in small_instances(options) if row["kind"] == kind]
        for seed in range(options.seeds if rows else 0):
            cpu, took, missed, proved = time.process_time(), [], [], 0
            for row in rows:
                started = time.perf_counter()
                tour = bouton.route(
                    row["path"], seconds=options.seconds, seed=seed, threads=options.threads
                )
                took.append(time.perf_counter() - started)
                assert tour.bound <= int(row["optimum"]) <= tour.length
                proved += tour.optimal
                missed += [row["name"]] * (tour.length > int(row["optimum"]))
            times = (f"{value:.1f}" for value in (sum(took), time.process_time() - cpu, max(took)))
            print_row(
                kind, f"{len(rows) - len(missed)} of {len(rows)}", proved, *times, " ".join(missed)
            )


def lkh(options):
    """One run of LKH, a tenth of elkai's default, on each symmetric instance. It has one thread."""
    import elkai

    print_row("Instance", "Percent above", "CPU seconds", header=True)
    total = 0
    for row in small_instances(options):
        if row["kind"] == "tsp":
            places = np.arange(int(row["cities"]))
            matrix = read(row["path"]).distances.between(places[:, None], places).astype(int)
            problem, started = elkai.DistanceMatrix(matrix.tolist()), time.process_time()
            order = problem.solve_tsp(runs=1)
            total += (took := time.process_time() - started)
            gap = 100 * (matrix[order[:-1], order[1:]].sum() / int(row["optimum"]) - 1)
            print_row(row["name"], f"{gap:.3f}", f"{took:.2f}")
    print_row("Total", "", f"{total:.1f}")


def places(options):
    """Each method at its defaults on real places."""
    print_row("Places", "Method", "Best", "Seeds at the best", "Mean", "Seconds", header=True)
    cases = [("twenty-cities", method, {}) for method in METHODS]
    cases += [
        ("twenty-cities", "genetic", {"population": 50, "generations": 100}),
        ("airports", "auto", {"seconds": 1}),
        ("us-landmarks-roads", "auto", {}),
        ("seattle-roads-directed", "auto", {"cost": "seconds"}),
    ]
    for name, method, settings in cases:
        path = SHARED / "data" / "places" / f"{name}.csv"
        tours = [
            bouton.route(path, method, seed=seed, threads=options.threads, **settings)
            for seed in range(options.seeds)
        ]
        best, lengths = min(tours, key=lambda tour: tour.length), [t.length for t in tours]
        print_row(
            name,
            f"{method} {settings or ''}",
            f"{best.in_units(best.length)}, {best.verdict}",
            f"{np.isclose(lengths, best.length, rtol=1e-9).sum()} of {len(tours)}",
            best.in_units(np.mean(lengths)),
            f"{np.median([tour.seconds for tour in tours]):.3f}",
        )


def large(options):
    """Peak memory is the whole process's, so the smaller input goes first."""
    print_row("Input", "Seconds", "Percent above", "Verdict", "Peak MB", header=True)
    for name in options.names or ["pla85900", "uniform-1000000"]:
        if row := optima().get(name):
            source, best, seconds = row["path"], int(row["optimum"]), 60
        else:
            source, seconds = generated(name), 120
            best = BHH_CONSTANT * 40_000 * len(source) ** 0.5
        started = time.perf_counter()
        tour = bouton.route(
            source, seconds=options.seconds or seconds, seed=0, threads=options.threads
        )
        took, peak = (
            time.perf_counter() - started,
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        )
        assert np.array_equal(np.sort(tour.order), np.arange(len(tour.places)))
        megabytes = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
        print_row(
            name,
            f"{took:.1f}",
            f"{100 * (tour.length / best - 1):.2f}",
            tour.verdict,
            f"{megabytes:.0f}",
        )


def main(arguments: list[str]):
    parts = {"race": race, "optima": find_optima, "lkh": lkh, "places": places, "large": large}
    parser = argparse.ArgumentParser("./dev bench routes")
    parser.add_argument("part", choices=parts)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seconds", type=float)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args(arguments)
    warnings.simplefilter("ignore")
    logging.getLogger("bouton").setLevel(logging.ERROR)
    if options.part != "lkh":
        warm_up()
    parts[options.part](options)
