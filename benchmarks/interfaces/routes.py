"""Routes, against fast-tsp, LKH (elkai) and, where it is installed, OR-Tools.

Each side starts from the same input, so a peer's matrix counts, and stops by its own rule. fast-tsp
gets all cores and may end before its 2 seconds. LKH makes one run, a tenth of elkai's default.
Every tour is measured here.
"""

import inspect
from functools import partial
from importlib.util import find_spec

import numpy as np
import polars as pl
from scipy.spatial.distance import cdist

import bouton
from benchmarks.interfaces.race import Race, command, python


def rounded_matrix(points):
    import numpy as np
    from scipy.spatial.distance import cdist

    matrix = np.empty((len(points), len(points)), np.int32)
    for row in range(0, len(points), 100):
        matrix[row : row + 100] = cdist(points[row : row + 100], points) + 0.5
    return matrix


def by_fast_tsp(matrix):
    import os

    import fast_tsp

    return fast_tsp.find_tour(matrix, max_threads=os.cpu_count(), stop_when_converged=True)


def by_lkh(matrix):
    import elkai

    return elkai.DistanceMatrix(matrix.tolist()).solve_tsp(runs=1)[:-1]


def by_or_tools(matrix):
    from ortools.constraint_solver import pywrapcp, routing_enums_pb2

    places = pywrapcp.RoutingIndexManager(len(matrix), 1, 0)
    model = pywrapcp.RoutingModel(places)
    model.SetArcCostEvaluatorOfAllVehicles(model.RegisterTransitMatrix(matrix.tolist()))
    settings = pywrapcp.DefaultRoutingSearchParameters()
    settings.first_solution_strategy = routing_enums_pb2.FirstSolutionStrategy.PATH_CHEAPEST_ARC
    solution, order, index = model.SolveWithParameters(settings), [], model.Start(0)
    while not model.IsEnd(index):
        order.append(places.IndexToNode(index))
        index = solution.Value(model.NextVar(index))
    return order


PEERS = {"fast-tsp": by_fast_tsp, "LKH": by_lkh, "OR-Tools": by_or_tools}
SCRIPT = """
import pandas as pd
places = pd.read_csv("places.csv")
places.iloc[{solver}(rounded_matrix(places[["x", "y"]].to_numpy()))].to_csv("route.csv")
"""


def towns(count):
    """Most places lie in towns of unequal size, and the rest between them."""
    generator = np.random.default_rng(count)
    centres = generator.random((1 + count // 150, 3))
    town = generator.choice(centres, count)
    points = town[:, :2] + 0.08 * town[:, 2:] * generator.standard_normal((count, 2))
    return 20_000 * np.where(
        generator.random((count, 1)) < 0.7, points, generator.random((count, 2))
    )


def roads(count, one_way):
    """Whole costs, up to 30% above the straight line."""
    detours = 1 + 0.3 * np.random.default_rng(0).random((count, count))
    detours = detours if one_way else np.minimum(detours, detours.T)
    return (cdist(*[towns(count)] * 2) * detours).astype(np.int32)


def measured(given, order):
    """The check, from points or from a matrix."""

    def length():
        stops = np.asarray(order() if callable(order) else order)
        assert np.array_equal(np.sort(stops), np.arange(len(given)))
        following = np.roll(stops, -1)
        if given.shape[1] == 2:
            return f"{np.linalg.norm(given[stops] - given[following], axis=1).sum():,.0f}"
        return f"{given[stops, following].sum():,}"

    return length


def installed(*names):
    return [name for name in names if name != "OR-Tools" or find_spec("ortools")]


def from_points(folder, count, peers):
    points, size = towns(count), f"{count:,} places"
    places = pl.DataFrame(points, ["x", "y"], orient="row").with_row_index("id")
    places.write_csv(folder / "places.csv")

    def from_python(solver=None):
        order = solver(rounded_matrix(points)) if solver else bouton.route(points, seed=0).order
        return measured(points, order)

    def from_shell(solver=None):
        if solver:
            helpers = inspect.getsource(rounded_matrix) + inspect.getsource(solver)
            python(folder, "-c", helpers + SCRIPT.format(solver=solver.__name__))
        else:
            command(folder, "route", "places.csv", "-o", "route.csv")
        return measured(points, lambda: pl.read_csv(folder / "route.csv")["id"])

    for interface, job in ("Python", from_python), ("command", from_shell):
        for peer in peers:
            yield Race("route", interface, size, job, peer, partial(job, PEERS[peer]))


def from_matrix(count, one_way, peers):
    matrix = roads(count, one_way)

    def job(solver=None):
        order = solver(matrix) if solver else bouton.route(distances=matrix, seed=0).order
        return measured(matrix, order)

    size = f"{'one-way ' * one_way}matrix of {count:,}"
    for peer in peers:
        yield Race("route", "Python", size, job, peer, partial(job, PEERS[peer]))


def races(folder):
    yield from from_points(folder, 12, installed(*PEERS))
    yield from from_points(folder, 200, installed(*PEERS))
    yield from from_points(folder, 20_000, ["fast-tsp"])
    yield from from_matrix(600, False, ["fast-tsp", "LKH"])
    yield from from_matrix(150, True, installed("LKH", "OR-Tools"))
