"""Tours and bounds against brute force, an integer programme and published optima."""

import csv
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from routes.route_oracles import brute_force, holds, integer_programme, length_of, matrix_of

import bouton
from bouton.routes.options import METHODS
from bouton.routes.solvers import dispatch

pytestmark = pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")


@st.composite
def small_problems(draw):
    count = draw(st.integers(1, 9))
    kind = draw(st.sampled_from(["points", "symmetric", "one-way"]))
    cell = draw(st.sampled_from([st.integers(0, 4), st.integers(0, 10**6).map(lambda x: x / 997)]))
    width = 2 if kind == "points" else count
    row = st.lists(cell, min_size=width, max_size=width)
    cells = np.array(draw(st.lists(row, min_size=count, max_size=count)), float)
    matrix = matrix_of(cells) if kind == "points" else cells
    if kind == "symmetric":
        matrix = np.minimum(cells, cells.T)
    ends = draw(st.permutations(range(count)))
    start, end = (draw(st.sampled_from([None, at])) for at in (ends[0], ends[-1]))
    shape = draw(st.sampled_from([{}, {"open": True, "start": start, "end": end}]))
    return {"places": cells} if kind == "points" else {"distances": matrix}, matrix, shape


def check_against(tour, matrix, shape, best):
    round_trip = not shape.get("open")
    assert sorted(tour.order) == list(range(len(matrix)))
    assert tour.length == pytest.approx(length_of(matrix, tour.order, round_trip))
    assert shape.get("start", 0 if round_trip else None) in (None, tour.order[0])
    assert shape.get("end") in (None, tour.order[-1])
    assert tour.bound <= best * (1 + 1e-9)
    assert not tour.optimal or tour.length == pytest.approx(best)


@settings(max_examples=100)
@given(small_problems(), st.sampled_from(METHODS))
def test_small_tours_and_bounds_agree_with_brute_force(problem, method):
    source, matrix, shape = problem
    best = brute_force(matrix, not shape, shape.get("start"), shape.get("end"))
    tour = bouton.route(**source, **shape, method=method, iterations=300, seed=0, threads=1)
    check_against(tour, matrix, shape, best)
    assert tour.optimal or method != "auto"


@settings(max_examples=100)
@given(small_problems())
def test_the_search_for_large_problems_agrees_with_brute_force_too(problem):
    source, matrix, shape = problem
    best = brute_force(matrix, not shape, shape.get("start"), shape.get("end"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dispatch, "MAX_EXACT_PLACES", 4)
        tour = bouton.route(**source, **shape, seed=0, threads=1)
    check_against(tour, matrix, shape, best)
    assert tour.length == pytest.approx(best)


SHAPES = [
    {},
    {"open": True},
    {"open": True, "start": 3},
    {"open": True, "end": 5},
    {"open": True, "start": 3, "end": 5},
    {"required": [(0, 7), (7, 2), (9, 4)]},
    {"open": True, "start": 9, "required": [(9, 4), (1, 6)]},
]


@pytest.mark.parametrize("kind", ["points", "whole", "one-way", "sparse", "sparse one-way"])
@pytest.mark.parametrize("number", range(len(SHAPES)))
def test_every_shape_of_route_matches_an_integer_programme(kind, number):
    shape, generator = SHAPES[number], np.random.default_rng(number)
    points = generator.random((19, 2))
    matrix = generator.random((19, 19)) if kind != "points" else matrix_of(points)
    if kind == "whole":
        matrix = np.floor(30 * matrix)
    if "sparse" in kind:
        matrix[generator.random(matrix.shape) < 0.6] = np.inf
        for a, b in shape.get("required", ()):
            matrix[a, b] = 0.5
    if "one-way" not in kind:
        matrix = np.minimum(matrix, matrix.T)
    source = {"places": points} if kind == "points" else {"distances": matrix}
    tour = bouton.route(**source, **shape, seed=0, threads=1)
    ends = {key: value for key, value in shape.items() if key != "open"}
    best = integer_programme(matrix, tour.round_trip, **ends)
    check_against(tour, matrix, shape, best)
    assert holds(tour.order, tour.round_trip, shape.get("required", ()), "one-way" in kind)
    assert tour.optimal


def test_branch_and_bound_finds_the_optimum_that_the_search_missed(monkeypatch):
    monkeypatch.setattr("bouton.routes.solvers.auto._converge", lambda *_: None)
    monkeypatch.setattr(
        "bouton.routes.solvers.lin_kernighan.chained_lin_kernighan", lambda *_: True
    )
    points = np.random.default_rng(3).random((24, 2))
    tour = bouton.route(points, seed=0)
    assert tour.optimal
    assert tour.length == pytest.approx(integer_programme(matrix_of(points)))


@pytest.mark.parametrize("huge", [1e18, 1e18 * np.arange(1, 21)])
def test_a_big_m_penalty_does_not_swamp_the_other_costs(huge):
    generator = np.random.default_rng(0)
    matrix = matrix_of(generator.random((20, 2)))
    penalised = np.triu(generator.random((20, 20)) < 0.2, 1)
    penalised |= penalised.T
    tour = bouton.route(distances=np.where(penalised, huge, matrix), seed=0)
    assert tour.length == pytest.approx(integer_programme(np.where(penalised, np.inf, matrix)))


@pytest.mark.parametrize("count", [6, 20])
def test_a_route_that_cannot_avoid_a_huge_cost_is_still_proved(count):
    matrix = np.round(10 * matrix_of(np.random.default_rng(0).random((count, 2))))
    matrix[0, 1:] = matrix[1:, 0] = 1e6
    tour = bouton.route(distances=matrix, seed=0)
    assert tour.optimal
    assert tour.length == 2e6 + round(integer_programme(matrix[1:, 1:], round_trip=False))


@pytest.mark.parametrize(
    ("file", "options", "best"),
    [
        ("twenty-cities.csv", {}, 871.117),
        ("us-landmarks-roads.csv", {}, 22_014_514),
        ("seattle-roads-directed.csv", {"cost": "seconds"}, 20_804.68),
    ],
)
def test_real_places_get_their_proved_optima(shared, file, options, best):
    tour = bouton.route(shared / "data/places" / file, seed=0, **options)
    assert tour.length == pytest.approx(best, abs=0.005)
    assert tour.optimal or "seattle" in file


def test_the_airports_come_within_one_percent_of_their_bound(shared):
    assert bouton.route(shared / "data/places/airports.csv", seed=0).gap < 0.01


@pytest.mark.parametrize(
    "name", ["gr48", "att48", "gr96", "si175", "brg180", "pcb442", "br17", "p43", "ftv70", "rbg323"]
)
def test_tsplib_instances_get_their_published_optima(shared, name):
    with (shared / "data/tsplib/optima.csv").open() as stream:
        row = next(row for row in csv.DictReader(stream) if row["name"] == name)
    tour = bouton.route(shared / "data/tsplib" / row["kind"] / f"{name}.{row['kind']}", seed=0)
    assert tour.bound <= tour.length == int(row["optimum"])


@pytest.mark.parametrize("method", ["anneal", "genetic", "swarm"])
def test_metaheuristic_defaults_solve_the_twenty_cities_on_most_seeds(shared, method):
    file = shared / "data/places/twenty-cities.csv"
    lengths = [bouton.route(file, method, seed=seed).length for seed in range(5)]
    assert sum(math.isclose(length, 871.117, abs_tol=1e-3) for length in lengths) >= 3


def test_the_textbook_genetic_run_about_halves_a_random_tour(shared):
    file = shared / "data/places/twenty-cities.csv"
    matrix = matrix_of(bouton.read_table(file)["x", "y"].to_numpy())
    random_length = matrix.sum() / 19
    textbook = {"population": 50, "generations": 100, "mutation_rate": 0.015, "tournament": 5}
    lengths = [bouton.route(file, "genetic", seed=seed, **textbook).length for seed in range(10)]
    assert 0.4 < np.mean(lengths) / random_length < 0.55


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("one_way", [False, True])
def test_the_two_neighbour_bound_for_large_problems_is_true_and_of_use(shape, one_way, monkeypatch):
    monkeypatch.setattr("bouton.routes.bounds.schedule._MIN_STEPS", math.inf)
    monkeypatch.setattr("bouton.routes.bounds.assignment._MAX_PLACES", 0)
    generator = np.random.default_rng(0)
    matrix = matrix_of(generator.random((60, 2))) + one_way * generator.random((60, 60)) / 10
    tour = bouton.route(distances=matrix, **shape, seed=0)
    assert 0.6 * tour.length < tour.bound < 0.95 * tour.length
