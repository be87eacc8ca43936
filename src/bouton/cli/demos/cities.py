"""The travelling salesman problem, by every method, on enough cities that they differ."""

from functools import partial

import numpy as np
import polars as pl

import bouton
from bouton.cli.demos.context import DemoContext
from bouton.display.page import Block, Page, PageTable, Picture, Section
from bouton.files.output import write_table
from bouton.report import plots

_CITIES = 60
_METHODS = {
    "nearest": "Always go to the nearest city that is left. The last ones lie far apart.",
    "climb": "Hill climbing keeps only changes for the better, and ends in a local minimum.",
    "anneal": "Simulated annealing also takes changes for the worse, ever more rarely.",
    "genetic": "The textbook genetic algorithm splices routes, and breaks good legs as it does.",
    "swarm": "Ants prefer short legs, and those that the best routes have used.",
    "auto": "The default: a genetic algorithm that keeps good legs, and a proof.",
}


def run_demo(context: DemoContext) -> None:
    table = context.folder / "cities.csv"
    x, y = np.random.default_rng(context.seed).integers(0, 201, (2, _CITIES))
    names = [f"city {number + 1}" for number in range(_CITIES)]
    write_table(pl.DataFrame({"name": names, "x": x, "y": y}), table)
    bouton.route(table, "nearest")  # So that no method is timed with loading the libraries.
    solve = partial(bouton.route, table, seed=context.seed, threads=context.threads, record=True)
    routes = {method: solve(method) for method in _METHODS}
    shortest = min(route.length for route in routes.values())
    rows, pictures = [], list[Block]()
    for method, route in routes.items():
        excess, work = f"{route.length / shortest - 1:.1%}", f"{route.iterations:,}"
        rows.append((method, f"{route.length:,.1f}", excess, work, f"{route.seconds:.3f}"))
        pictures.append(Picture(f"{method}: {excess} above the best", _METHODS[method], route.plot))
    cooling = "As the temperature falls, the route's length settles."
    pictures.append(Picture("Annealing", cooling, partial(plots.cooling, routes["anneal"])))
    header = "Method", "Length", "Above the best", "Iterations", "Seconds"
    page = Page(
        f"Which method finds the shortest way round {_CITIES} cities?",
        "They lie at random on a map of 200 by 200. There are 7 × 10^79 round trips.",
        [Section("", [PageTable(header, rows, "lrrrr"), *pictures])],
    )
    context.show_page(page, "cities-methods.html")
    for method, route in routes.items():
        context.save_animation(route.animate(), f"cities-{method}", f"The method {method}")
    picture, report = context.folder / "cities.png", context.folder / "cities.html"
    context.run("route", table, "-o", picture, "--report", report, seeded=True)
