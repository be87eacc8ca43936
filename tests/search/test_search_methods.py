"""What each method is good for, on problems whose optimum is known."""

import math
import os
from itertools import pairwise

import joblib
import numpy as np
import pytest

from bouton import minimize
from bouton.search import Choice, Integer, Permutation, Real, State
from bouton.search.methods.surrogate import MaternSurrogate

CIRCLE = np.exp(2j * np.pi * np.arange(12) / 12)


def rastrigin(x):
    return (x * x + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=-1)


def round_trip(order):
    return np.abs(CIRCLE[order] - CIRCLE[np.roll(order, 1)]).sum()


def flip(bits, generator):
    bits[generator.integers(len(bits))] ^= 1
    return bits


def splice(mother, father, generator):
    cut = generator.integers(len(mother))
    return mother[:cut] + father[cut:]


def test_a_climber_sticks_where_annealing_and_restarts_escape():
    problem = rastrigin, [(-5, 5)] * 2
    stuck = minimize(*problem, "climb", start=[3.1, -2.1], seed=0)
    assert stuck.stopped_by == "local_optimum"
    assert stuck.best == pytest.approx([2.985, -1.990], abs=1e-3)
    assert minimize(*problem, "anneal", start=[3.1, -2.1], seed=0).cost < 1e-6
    assert minimize(*problem, "climb", start=[3.1, -2.1], restarts=30, seed=0).cost < stuck.cost / 3


def test_a_climbers_optimum_has_no_better_neighbour():
    table = np.random.default_rng(0).random((9, 4, 9))
    space = [Integer(0, 8), Choice(range(4)), Integer(0, 8)]
    for seed in range(10):
        found = minimize(lambda p: table[tuple(p)], space, "climb", seed=seed)
        a, b, c = found.best
        lines = (
            table[max(a - 1, 0) : a + 2, b, c],
            table[a, :, c],
            table[a, b, max(c - 1, 0) : c + 2],
        )
        assert found.cost == np.concatenate(lines).min()


@pytest.mark.parametrize("unit", [2.0**-40, 2.0**40])
@pytest.mark.parametrize("method", ["auto", "anneal", "genetic", "swarm", "bayesian"])
def test_the_costs_units_do_not_matter(method, unit):
    options = {"evaluations": 25 if method == "bayesian" else 1500, "seed": 0}
    plain = minimize(rastrigin, [(-5, 5)] * 3, method, **options)
    scaled = minimize(lambda x: unit * rastrigin(x), [(-5, 5)] * 3, method, **options)
    assert np.array_equal(plain.best, scaled.best)


def test_annealing_starts_hot_and_ends_cold():
    found = minimize(sum, State([1] * 60, flip, copy=list), "anneal", evaluations=4000, seed=0)
    walk = found.history[~np.isnan(found.history.temperature)]
    moved = np.diff(walk.current) != 0
    assert moved[:100].mean() > 0.9
    assert moved[-300:].mean() < 0.02
    assert walk.acceptance[100] == pytest.approx(moved[:100].mean())
    assert (np.diff(walk.temperature) < 0).all()
    assert found.cost == 0


@pytest.mark.parametrize("rate", [0.01, 0.99])
def test_temperature_and_cooling_rate_are_obeyed(rate):
    found = minimize(sum, [(0, 1)], "anneal", temperature=50, cooling_rate=rate, evaluations=101)
    assert found.history.temperature[1:] == pytest.approx(50 * 0.99 ** np.arange(100))


def test_generations_population_and_elitism_set_the_count():
    options = {"population": 20, "generations": 7, "elitism": 3, "tournament": 4}
    found = minimize(rastrigin, [(-5, 5)] * 4, "genetic", seed=0, **options)
    assert (found.stopped_by, found.evaluations) == ("generations", 20 + 7 * 17)
    assert (np.diff(found.history.current[20:]) <= 0).all()


def test_only_mutation_brings_an_option_that_no_member_has():
    def options_seen(rate):
        seen = set()
        options = {"population": 4, "generations": 50, "mutation_rate": rate, "seed": 0}
        minimize(lambda n: seen.add(n) or 0, Choice(range(99)), "genetic", **options)
        return len(seen)

    assert options_seen(0) <= 4 < 20 < options_seen(0.5)


@pytest.mark.parametrize("method", ["auto", "climb", "anneal", "genetic"])
def test_finds_the_round_trip_of_a_circle(method):
    shortest = 24 * math.sin(math.pi / 12)
    found = minimize(round_trip, Permutation(12), method, stop_cost=shortest + 1e-9, seed=0)
    assert found.cost == pytest.approx(shortest)


@pytest.mark.parametrize("method", ["auto", "climb", "anneal", "genetic"])
def test_own_states_may_be_changed_in_place(method):
    start = [1] * 20
    found = minimize(sum, State(start, flip, splice), method, stop_cost=0, seed=0)
    assert (found.best, start) == ([0] * 20, [1] * 20)


def test_random_search_walks_among_own_states():
    found = minimize(sum, State([1] * 20, flip), "random", evaluations=200, seed=0)
    assert sum(found.best) == found.cost < 8


def test_auto_learns_a_rotated_ellipsoid_of_condition_one_million():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0]
    steepness = np.logspace(0, 6, 8)
    found = minimize(
        lambda x: (x - 1) @ turn @ np.diag(steepness) @ turn.T @ (x - 1),
        [(-5, 5)] * 8,
        evaluations=8000,
        stop_cost=1e-10,
        seed=0,
    )
    assert found.stopped_by == "stop_cost"


def test_auto_handles_hundreds_of_variables_on_plateaus():
    def stairs(x):
        return np.abs(np.round(x - 1)).sum(axis=1)

    found = minimize(stairs, [(-5, 5)] * 200, evaluations=12_000, vectorized=True, seed=0)
    assert (np.round(found.best) == 1).mean() > 0.9  # By chance, a tenth would be.


def test_auto_finds_an_optimum_just_inside_a_bound():
    found = minimize(lambda x: (x - 1) @ (x - 1), [(0, 1e4)] * 4, evaluations=4000, seed=0)
    assert found.best == pytest.approx(1, abs=1e-4)


def test_auto_follows_a_constraint_to_its_optimum():
    found = minimize(sum, [(-2, 2)] * 3, constraints=[lambda x: x @ x - 3], seed=0)
    assert found.best == pytest.approx(-1, abs=1e-3)


@pytest.mark.parametrize(("evaluations", "within"), [(50, 0.03), (3000, 1e-9)])
def test_auto_solves_a_mixed_space(evaluations, within):
    space = {
        "rate": Real(1e-6, 1, log=True),
        "drop": (0, 1),
        "layers": Integer(1, 8),
        "kind": Choice(["tanh", "relu", "step"]),
    }

    def cost(p):
        numbers = (math.log10(p["rate"]) + 2.5) ** 2 + (p["drop"] - 0.2) ** 2
        return numbers + abs(p["layers"] - 3) / 4 + (p["kind"] != "relu")

    assert minimize(cost, space, evaluations=evaluations, seed=0).cost < within


def test_auto_settles_a_short_permutation_and_a_number_in_few_evaluations():
    def cost(p):
        return p["layers"] + p["order"].index("c") + p["order"].index("a") / 2 + p["drop"]

    space = {"layers": Integer(1, 6), "order": Permutation("abcd"), "drop": (0, 1)}
    assert minimize(cost, space, evaluations=40, seed=0).cost < 1.51


@pytest.mark.parametrize("method", ["anneal", "genetic"])
def test_step_neurons_learn_xor(method):
    inputs = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])

    def mistakes(w):
        hidden = inputs @ w[:4].reshape(2, 2) > w[4:6]
        return ((hidden @ w[6:8] > w[8]) != [0, 1, 1, 0]).sum()

    assert minimize(mistakes, [(-2, 2)] * 9, method, stop_cost=0, seed=0).cost == 0


def test_the_surrogates_gradient_matches_finite_differences():
    generator = np.random.default_rng(0)
    points, targets, theta = generator.random((9, 3)), generator.random(9), generator.random(4)
    surrogate, gaps = MaternSurrogate(np.zeros(3, bool)), (points[:, None] - points) ** 2

    def loss(offset):
        return surrogate._loss(theta - 1 + offset, gaps, targets)

    slopes = [(loss(step)[0] - loss(-step)[0]) / 2e-6 for step in 1e-6 * np.eye(4)]
    assert loss(0)[1] == pytest.approx(slopes, rel=1e-5)


def test_workers_are_other_processes():
    found = minimize(lambda x: os.getpid(), [(0, 1)], "genetic", evaluations=12, workers=2)
    assert found.evaluations == 12
    assert os.getpid() not in found.history.cost


def test_a_failing_worker_loses_no_result_of_the_others():
    answers = []

    def fragile(x):
        if x > 0.8:
            raise OSError("too high")
        answers.append(x)
        return x

    with joblib.parallel_config("threading"), pytest.raises(OSError, match="too high") as caught:
        minimize(fragile, (0, 1), "random", start=0.5, workers=3, seed=0)
    costs = caught.value.result.history.cost
    assert sorted(costs[~np.isnan(costs)]) == sorted(answers)


def test_a_long_history_is_thinned_evenly_and_keeps_its_end():
    options = {"evaluations": 600_002, "population": 10_000, "vectorized": True}
    found = minimize(lambda x: x, (0, 1), "random", **options)
    numbers = found.history.evaluation.tolist()
    assert {later - earlier for earlier, later in pairwise(numbers[:-1])} == {8}
    assert (numbers[0], numbers[-1], found.history.best[-1]) == (1, 600_002, found.cost)
