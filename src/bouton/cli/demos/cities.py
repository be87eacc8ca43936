"""The travelling salesman problem on twenty cities, by every method."""

import numpy as np
import polars as pl

import bouton
from bouton.cli.demos.context import DemoContext
from bouton.display.terminal import show, show_table
from bouton.files.output import write_table
from bouton.routes.options import METHODS

_NAMES = list("ABCDEFGHIJKLMNOPQRST")


def run_demo(context: DemoContext) -> None:
    show("Which method finds the shortest way round twenty cities?", "bold")
    show("They lie at random on a map of 200 by 200. There are 6 × 10^16 round trips.")
    table = context.folder / "cities.csv"
    x, y = np.random.default_rng(context.seed).integers(0, 201, (2, len(_NAMES)))
    write_table(pl.DataFrame({"name": _NAMES, "x": x, "y": y}), table)
    bouton.route(table, "nearest")  # So that no method is timed with loading the libraries.
    routes = {
        method: bouton.route(table, method, seed=context.seed, threads=context.threads)
        for method in METHODS
    }
    shortest = min(route.length for route in routes.values())
    rows = [
        (
            method,
            f"{route.length:,.1f}",
            f"{route.length / shortest - 1:.1%}",
            f"{route.iterations:,}",
            f"{route.seconds:.3f}",
        )
        for method, route in routes.items()
    ]
    show()
    show_table(("Method", "Length", "Above the best", "Iterations", "Seconds"), rows, "lrrrr")
    picture, report = context.folder / "cities.png", context.folder / "cities.html"
    context.run("route", table, "-o", picture, "--report", report, seeded=True)
