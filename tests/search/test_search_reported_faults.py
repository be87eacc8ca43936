"""Faults that users of other optimisers reported, each with the right behaviour."""

import math
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from bouton import InputError, minimize
from bouton.core.notices import BoutonWarning
from bouton.search import Choice, Permutation

CLASSIC = ["auto", "climb", "anneal", "genetic", "swarm"]
each_method = pytest.mark.parametrize("method", CLASSIC)


def test_works_in_a_thread_and_sets_no_signal_handler():
    handlers = set()

    def cost(x):
        handlers.add(signal.getsignal(signal.SIGINT))
        return x[0] ** 2

    before = signal.getsignal(signal.SIGINT)
    minimize(cost, [(-1, 1)], "anneal", evaluations=50)
    with ThreadPoolExecutor(1) as pool:
        found = pool.submit(minimize, cost, [(-1, 1)], "anneal", evaluations=500, seed=0).result()
    assert found.cost < 1e-6
    assert handlers == {before}


def test_a_start_out_of_bounds_is_refused_before_any_call():
    with pytest.raises(InputError, match=r"start of variable 0 is 3\. Give a number from 0 to 1"):
        minimize(pytest.fail, [(0, 1)], "genetic", start=[3])


def test_a_start_that_repeats_an_item_is_refused_by_name():
    with pytest.raises(InputError, match="has 0 too often"):
        minimize(pytest.fail, Permutation(4), start=[0, 0, 2, 1])


@each_method
def test_every_candidate_is_a_permutation(method):
    def cost(order):
        assert sorted(order) == list(range(8))
        return np.abs(order - np.arange(8)).sum()

    assert minimize(cost, Permutation(8), method, evaluations=3000, stop_cost=0, seed=0).cost == 0


@each_method
def test_the_answer_is_the_lowest_that_was_logged(method):
    log = []

    def cost(x):
        log.append((x - 2) ** 2)
        return log[-1]

    assert minimize(cost, (-10, 10), method, evaluations=500, seed=0).cost == min(log)


@each_method
def test_an_impossible_constraint_gives_the_nearest_point_flagged(method):
    with pytest.warns(BoutonWarning, match="No point met the constraints"):
        found = minimize(
            lambda x: x, (0, 1), method, constraints=lambda x: 2 - x, evaluations=1000, seed=0
        )
    assert not found.feasible
    assert (found.best, found.violation) == pytest.approx((1, 1), abs=1e-4)


@each_method
def test_nan_on_half_the_range_is_never_the_best(method):
    def root(x):
        return math.sqrt(x) if x >= 0 else math.nan

    options = {"restarts": 5} if method == "climb" else {}
    assert 0 <= minimize(root, (-1, 1), method, evaluations=2000, seed=0, **options).cost < 0.01


@each_method
def test_neither_function_nor_constraint_is_called_out_of_bounds(method):
    def strict(x):
        assert ((x >= 0) & (x <= 1)).all()
        return x[0] - x[1]

    found = minimize(strict, [(0, 1)] * 2, method, constraints=strict, evaluations=2000, seed=0)
    assert found.cost == pytest.approx(-1, abs=1e-4)


@pytest.mark.parametrize("high", [math.inf, math.nan, None])
def test_an_endless_bound_is_refused_by_name(high):
    with pytest.raises(InputError, match="'depth'"):
        minimize(pytest.fail, {"width": (0, 1), "depth": (0, high)})


@each_method
def test_the_position_reproduces_its_cost(method):
    found = minimize(lambda x: x @ x, [(-5, 5)] * 3, method, evaluations=700, seed=0)
    assert found.best @ found.best == found.cost


def test_seed_zero_is_a_seed():
    first, again = (minimize(sum, [(0, 1)] * 3, evaluations=300, seed=0) for _ in range(2))
    assert np.array_equal(first.history.cost, again.history.cost)


@each_method
def test_one_variable_is_enough(method):
    found = minimize(lambda x: (x - 3) ** 2, [(-10, 10)], method, evaluations=2000, seed=0)
    assert found.best == pytest.approx([3], abs=1e-3)


@each_method
def test_the_best_choice_seen_is_the_answer(method):
    seen = []
    found = minimize(lambda n: seen.append(n) or n, Choice(range(50)), method, evaluations=30)
    assert found.best == min(seen)


@pytest.mark.parametrize(("noisy", "calls"), [(False, 3), (True, 20)])
def test_three_choices_take_three_calls_unless_noisy(noisy, calls):
    found = minimize(len, Choice(["aa", "b", "ccc"]), evaluations=20, noisy=noisy, seed=0)
    assert (found.best, found.evaluations) == ("b", calls)


@pytest.mark.parametrize("several", [list, tuple, lambda parts: np.array(parts, object)])
def test_a_constraint_may_return_truths_beside_numbers(several):
    found = minimize(
        lambda x: x @ x,
        [(-4, 4)] * 2,
        constraints=lambda x: several([1 - x[0], x[1] <= -1.5]),
        evaluations=2000,
        seed=1,
    )
    assert found.best == pytest.approx([1, -1.5], abs=0.1)
