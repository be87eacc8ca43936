"""Budgets, seeds, threads, awkward geometry, and the faults that users of other solvers met."""

import itertools
import math
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from routes.route_oracles import holds, length_of, matrix_of

import bouton
from bouton.routes import run
from bouton.routes.options import METHODS, MOVES
from bouton.routes.solvers import metaheuristics

pytestmark = pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")


def scattered(count, seed=0):
    return np.random.default_rng(seed).random((count, 2))


def is_permutation(order):
    return np.array_equal(np.sort(order), np.arange(len(order)))


@pytest.mark.parametrize("method", METHODS)
class TestFaultsOfOtherSolvers:
    def test_one_to_three_places(self, method):
        assert bouton.route([(1, 2)], method).length == 0
        assert bouton.route(distances=[[0, 7], [7, 0]], method=method).length == 14
        assert bouton.route(distances=np.full((3, 3), 1.5), method=method).length == 4.5

    def test_tied_real_distances_do_not_make_a_search_cycle(self, method):
        grid = [(0.1 * x, 0.1 * y) for x in range(4) for y in range(2)]
        length = bouton.route(grid, method, seed=0).length
        assert length == pytest.approx(0.8) or method == "nearest"

    def test_small_coordinates_are_not_rounded(self, method):
        corners = [(0, 0), (0.3, 0.4), (0.3, 0), (0, 0.4)]
        assert bouton.route(corners, method, seed=0).length == pytest.approx(1.4)

    def test_an_open_path_from_a_fixed_start(self, method):
        tour = bouton.route([(5, 0), (0, 0), (9, 0)], method, open=True, start=0, seed=0)
        assert (tour.length, tour.order.tolist()) == (13, [0, 2, 1])

    def test_it_works_in_a_thread_and_leaves_signals_alone(self, method):
        before = signal.getsignal(signal.SIGINT)
        with ThreadPoolExecutor(1) as pool:
            tour = pool.submit(bouton.route, scattered(30), method, iterations=500).result()
        assert is_permutation(tour.order)
        assert signal.getsignal(signal.SIGINT) is before

    def test_seed_zero_repeats(self, method):
        one, other = (bouton.route(scattered(300), method, iterations=3000, seed=0) for _ in "ab")
        assert np.array_equal(one.order, other.order)
        assert one.iterations == other.iterations <= 3000

    def test_the_answer_is_the_best_tour_seen(self, method):
        tour = bouton.route(scattered(40), method, iterations=2000, seed=0)
        assert tour.length == pytest.approx(tour.history.length.min())


def test_a_free_path_chooses_its_own_ends():
    assert bouton.route([(5, 0), (0, 0), (9, 0)], open=True).length == 9


def test_an_initial_tour_with_a_repeat_is_refused():
    with pytest.raises(bouton.InputError, match="repeats row 0"):
        bouton.route(scattered(4), initial=[0, 0, 2, 1])


def test_a_required_leg_is_kept():
    tour = bouton.route([0, 1, 2, 3], required=[(0, 2)])
    assert tour.length == 6
    assert holds(tour.order, True, [(0, 2)], one_way=False)


@pytest.mark.parametrize("method", ["genetic", "swarm"])
def test_every_candidate_is_a_permutation(method, monkeypatch):
    seen, evaluate = [], metaheuristics.Permutations.evaluate

    def watched(tours, orders):
        seen.extend(orders.tolist())
        return evaluate(tours, orders)

    monkeypatch.setattr(metaheuristics.Permutations, "evaluate", watched)
    bouton.route(scattered(30), method, population=20, generations=20, seed=0)
    assert len(seen) >= 400
    assert all(map(is_permutation, seen))


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("shape", [{}, {"open": True}, {"start": 2, "end": 7}])
@pytest.mark.parametrize("one_way", [False, True])
def test_move_deltas_add_up_to_the_measured_length(move, shape, one_way, monkeypatch):
    chains, cool = [], metaheuristics.cool
    monkeypatch.setattr(metaheuristics, "cool", lambda *a: (chains.append(a[0]), cool(*a)))
    matrix = np.random.default_rng(0).integers(1, 99, (25, 25))
    matrix = matrix if one_way else matrix + matrix.T
    tour = bouton.route(distances=matrix, method="anneal", move=move, iterations=3000, **shape)
    chain = chains[-1].state
    places = [place for place in chain.order if place < 25]
    assert chain.length / chain.space.graph.scale == length_of(matrix, places, tour.round_trip)


def test_nearest_goes_to_the_nearest_place_each_time():
    points = scattered(200)
    matrix, order = matrix_of(points), [17]
    while len(order) < len(points):
        order.append(min(set(range(200)) - set(order), key=matrix[order[-1]].__getitem__))
    assert bouton.route(points, "nearest", start=17).order.tolist() == order


def test_the_textbook_cooling_sets_the_number_of_moves():
    slow, fast = (
        bouton.route(scattered(30), "anneal", temperature=100, cooling_rate=rate, seed=0).iterations
        for rate in (0.0003, 0.003)
    )
    assert slow / fast == pytest.approx(10, rel=0.05)


@pytest.mark.parametrize("method", ["auto", "climb", "anneal", "genetic", "swarm"])
def test_the_answer_is_no_longer_than_the_initial_tour(method):
    good = bouton.route(scattered(100), seed=0)
    tour = bouton.route(scattered(100), method, initial=good.order, iterations=1, seed=0)
    assert tour.length <= good.length + 1e-12


@pytest.mark.parametrize(("count", "iterations"), [(1500, 5000), (10_500, 2000)])
def test_the_number_of_threads_does_not_change_a_seeded_run(count, iterations):
    one, three = (
        bouton.route(scattered(count), iterations=iterations, seed=1, threads=threads)
        for threads in (1, 3)
    )
    assert np.array_equal(one.order, three.order)
    assert is_permutation(one.order)
    expected = 0.7124 * math.sqrt(count) * (1 + 0.5 / math.sqrt(count))
    assert 0.85 * expected < one.bound < one.length < 1.035 * expected


@pytest.mark.parametrize("method", ["auto", "anneal", "genetic", "swarm"])
@pytest.mark.parametrize("count", [800, 8000])
def test_the_clock_ends_a_run_at_the_first_look_past_its_limit(method, count, monkeypatch):
    monkeypatch.setattr(run, "perf_counter", itertools.count(step=0.02).__next__)
    tour = bouton.route(scattered(count), method, seconds=1, seed=0, threads=1)
    assert tour.stopped_by == "seconds"
    assert tour.seconds < 1.15
    assert is_permutation(tour.order)


def test_too_little_time_for_set_up_still_gives_a_route():
    tour = bouton.route(scattered(30_000), seconds=1e-6, start=5, end=6)
    assert (tour.order[0], tour.order[-1]) == (5, 6)
    assert is_permutation(tour.order)
    assert "no bound" in tour.verdict


def test_stop_cost_and_patience_end_a_run():
    assert bouton.route(scattered(500), stop_cost=30).stopped_by == "stop_cost"
    assert bouton.route(scattered(500), "climb", patience=50).stopped_by == "patience"


@pytest.mark.parametrize("method", ["auto", "anneal", "genetic"])
def test_ctrl_c_gives_the_best_tour_so_far(method):
    def interrupt(share):
        if share > 0.1:
            raise KeyboardInterrupt

    with pytest.raises(bouton.Interrupted) as caught:
        bouton.route(scattered(1000), method, iterations=10_000, progress=interrupt, seed=0)
    tour = caught.value.result
    assert tour.stopped_by == "interrupted"
    assert is_permutation(tour.order)


@pytest.mark.parametrize(
    ("points", "best"),
    [
        (np.zeros((50, 2)), 0),
        (np.repeat([(0, 0), (3, 0), (3, 4)], 400, axis=0), 12),
        (np.random.default_rng(0).permutation(300), 598),
        (list(itertools.product(range(12), repeat=2)), 144),
        (1e-100 * np.array(list(itertools.product(range(6), repeat=2))), 36e-100),
        (1e12 + np.array(list(itertools.product(range(6), repeat=2))), 36),
        (list(itertools.product(range(4), repeat=3)), 64),
    ],
)
def test_repeats_lines_and_grids(points, best):
    tour = bouton.route(points, seed=0)
    assert is_permutation(tour.order)
    assert tour.length == pytest.approx(best, abs=0)
    assert tour.bound <= best * (1 + 1e-9)


@pytest.mark.parametrize("as_matrix", [False, True])
def test_far_clusters_are_joined_well_and_bounded_closely(as_matrix):
    points = np.repeat(1000 * scattered(12), 40, axis=0) + scattered(480, seed=1)
    source = {"distances": matrix_of(points)} if as_matrix else {"places": points}
    assert bouton.route(**source, seed=0).gap < 0.01


@pytest.mark.parametrize("one_way", [False, True])
@pytest.mark.parametrize("count", [2, 3, 20])
def test_required_legs_may_make_up_the_whole_route(count, one_way):
    matrix = scattered(count * count)[:, 0].reshape(count, count)
    matrix = matrix if one_way else matrix + matrix.T
    order = [0, *np.random.default_rng(0).permutation(range(1, count)).tolist()]
    legs = list(itertools.pairwise(order))
    path = bouton.route(distances=matrix, start=0, end=order[-1], required=legs)
    assert path.order.tolist() == order
    cycle = bouton.route(distances=matrix, required=[*legs, (order[-1], 0)])
    assert cycle.length == pytest.approx(length_of(matrix, order, True))
    assert path.optimal
    assert cycle.optimal


@pytest.mark.parametrize("given", [{"places": scattered(20)}, {"distances": np.tri(20) + 1}])
def test_an_endless_budget_is_no_fault(given):
    assert bouton.route(**given, seconds=1e308, seed=0).optimal


def test_a_few_hundred_places_do_not_wait_for_scipy():
    bouton.route(scattered(200))  # Compiling does import it.
    code = (
        "import sys, numpy, bouton; bouton.route(numpy.random.default_rng(0).random((200, 2))); "
        "assert not {'scipy.spatial', 'scipy.sparse', 'scipy.linalg'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
