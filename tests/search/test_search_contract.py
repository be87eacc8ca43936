"""What every method promises. A new method joins by its entry in METHODS."""

import math
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

import bouton
from bouton.core.notices import BoutonWarning
from bouton.search import Choice, Integer, Permutation, Real
from bouton.search.minimize import METHODS

pytestmark = pytest.mark.parametrize("method", METHODS)

BOX = [(-2.0, 3.0), (0.0, 1.0), (1e-3, 40.0)]
MIXED = {
    "rate": Real(1e-5, 1.0, log=True),
    "width": Integer(2, 90, log=True),
    "kind": Choice(["a", None, [3, 4]]),
    "order": Permutation("wxyz"),
}


def sphere(x):
    return ((x - 0.7) ** 2).sum(axis=-1)


def mixed_cost(p):
    misplaced = sum(a != b for a, b in zip(p["order"], "zwyx", strict=True))
    return abs(math.log10(p["rate"]) + 2) + abs(p["width"] - 30) + bool(p["kind"]) + misplaced


class Logged:
    def __init__(self, function=sphere, fails_at=None, error=None):
        self.function, self.fails_at, self.error = function, fails_at, error
        self.points, self.costs = [], []

    def __call__(self, point):
        if len(self.costs) == self.fails_at:
            raise self.error
        self.points.append(point.copy())
        self.costs.append(self.function(point))
        return self.costs[-1]


def search(function, space, method, evaluations=333, seed=0, **options):
    """A budget that is no multiple of a population, and a climber that uses all of it."""
    if method == "bayesian" and evaluations:
        evaluations = min(evaluations, 37)
    options |= {"restarts": 10**6} if method == "climb" else {}
    return bouton.minimize(function, space, method, evaluations=evaluations, seed=seed, **options)


@pytest.mark.parametrize("budget", [1, 2, 7, 31, 333])
def test_spends_the_budget_exactly_and_returns_the_best_call(method, budget):
    logged = Logged()
    found = search(logged, BOX, method, budget)
    assert len(logged.costs) == found.evaluations
    assert found.evaluations == (min(budget, 37) if method == "bayesian" else budget)
    assert found.stopped_by == "evaluations"
    assert found.cost == min(logged.costs)
    assert np.array_equal(found.best, logged.points[np.argmin(logged.costs)])
    assert found.history.cost.tolist() == logged.costs
    assert np.array_equal(found.history.best, np.minimum.accumulate(logged.costs))


@pytest.mark.parametrize("direction", [-1, 1])
def test_stays_in_bounds_when_the_slope_leads_out(method, direction):
    logged = Logged(lambda x: direction * x.sum())
    search(logged, BOX, method, 1000)
    low, high = np.transpose(BOX)
    assert ((low <= logged.points) & (logged.points <= high)).all()


def test_mixed_values_are_legal_and_plain(method):
    logged = Logged(mixed_cost)
    found = search(logged, MIXED, method)
    for point in logged.points:
        assert (type(point["rate"]), type(point["width"])) == (float, int)
        assert 1e-5 <= point["rate"] <= 1
        assert 2 <= point["width"] <= 90
        assert point["kind"] in ("a", None, [3, 4])
        assert sorted(point["order"]) == list("wxyz")
    assert mixed_cost(found.best) == found.cost == min(logged.costs)


def test_the_start_is_evaluated_first_and_exactly(method):
    start = {"rate": 0.003, "width": 17, "kind": [3, 4], "order": list("ywzx")}
    logged = Logged(mixed_cost)
    search(logged, MIXED, method, 20, start=start)
    assert logged.points[0] == start


def test_stops_at_the_first_cost_that_is_good_enough(method):
    logged = Logged()
    found = search(logged, BOX, method, 20_000, stop_cost=3.0)
    assert found.stopped_by == "stop_cost"
    assert logged.costs[-1] <= 3.0 < min(logged.costs[:-1])


def test_stops_after_exactly_its_patience(method):
    costs = iter([5, 6, 4, 9, 9, 3] + [7] * 100)
    found = search(lambda x: next(costs), BOX, method, patience=4)
    assert (found.stopped_by, found.evaluations, found.cost) == ("patience", 10, 3)


def test_starts_no_call_after_its_seconds(method):
    def slow_at_the_fifth(x):
        time.sleep(0.06 if len(logged.costs) == 4 else 0)
        return sphere(x)

    logged = Logged(slow_at_the_fifth)
    found = search(logged, BOX, method, None, seconds=0.05)
    assert found.stopped_by == "seconds"
    assert 1 <= found.evaluations <= 5


def test_nan_ranks_behind_even_infinity(method):
    found = search(lambda x: math.inf if x[1] > 0.5 else math.nan, BOX, method, start=[0, 0.5, 1])
    assert found.cost == math.inf


def test_nothing_but_nan_gives_a_warning(method):
    with pytest.warns(BoutonWarning, match="NaN in all"):
        assert math.isnan(search(lambda x: math.nan, BOX, method).cost)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cost", [lambda x: 0, lambda x: x[1] > 0.5, lambda x: 1e307 * x[0]])
def test_survives_plateaus_and_huge_costs(method, cost):
    logged = Logged(cost)
    assert search(logged, BOX, method, 1500).cost == min(logged.costs)


def test_a_seed_repeats_and_another_differs(method):
    first, again, other = (search(mixed_cost, MIXED, method, seed=seed) for seed in (0, 0, 1))
    assert first.best == again.best
    assert np.array_equal(first.history.cost, again.history.cost)
    assert not np.array_equal(first.history.cost, other.history.cost)


@pytest.mark.parametrize(
    ("error", "raised", "reason"),
    [(KeyboardInterrupt, bouton.Interrupted, "interrupted"), (OSError, OSError, "error")],
)
def test_an_exception_carries_the_best_so_far(method, error, raised, reason):
    logged = Logged(fails_at=23, error=error)
    with pytest.raises(raised) as caught:
        search(logged, BOX, method)
    found = caught.value.result
    assert (found.cost, found.evaluations, found.stopped_by) == (min(logged.costs), 23, reason)
    assert sphere(found.best) == found.cost


def test_runs_in_threads_side_by_side(method):
    with ThreadPoolExecutor(2) as pool:
        costs = list(pool.map(lambda _: search(sphere, BOX, method).cost, range(2)))
    assert costs == [search(sphere, BOX, method).cost] * 2


def test_vectorizing_changes_no_result(method):
    def columns_cost(columns):
        rows = zip(*columns.values(), strict=True)
        return [mixed_cost(dict(zip(columns, row, strict=True))) for row in rows]

    for one, many, space in (sphere, sphere, BOX), (mixed_cost, columns_cost, MIXED):
        plain, vectorized = search(one, space, method), search(many, space, method, vectorized=True)
        assert np.array_equal(plain.history.cost, vectorized.history.cost)


def test_workers_keep_the_budget(method):
    logged = Logged()
    with joblib.parallel_config("threading"):
        found = search(logged, BOX, method, 13, workers=3)
    assert found.evaluations == len(logged.costs) == 13
    assert found.cost == min(logged.costs) == sphere(found.best)


def test_a_function_that_overwrites_its_argument_harms_nothing(method):
    def overwriting(x):
        cost, x[:] = sphere(x), 99
        return cost

    assert np.array_equal(search(overwriting, BOX, method).best, search(sphere, BOX, method).best)


@pytest.mark.parametrize("rule", [lambda x: 2 - x[0], lambda x: x[0] >= 2])
def test_the_answer_is_the_best_feasible_call(method, rule):
    logged = Logged()
    found = search(logged, BOX, method, constraints=rule, start=[2.5, 0, 9], stop_cost=1)
    assert found.feasible
    assert found.stopped_by == "evaluations"  # Only infeasible points cost as little as 1.
    assert found.cost == min(sphere(x) for x in logged.points if x[0] >= 2)


def test_the_callback_sees_every_call_and_can_stop(method):
    logged, steps, shares = Logged(), [], []

    def callback(step):
        steps.append(step)
        return step.evaluations >= 20

    found = search(logged, BOX, method, callback=callback, progress=shares.append)
    assert found.stopped_by == "callback"
    assert np.array_equal([x for step in steps for x in step.points], logged.points)
    assert [cost for step in steps for cost in step.costs] == logged.costs
    assert steps[-1].cost == sphere(steps[-1].best) == found.cost
    assert shares == sorted(shares)
    assert 0 < shares[0] < shares[-1] == 1


def test_a_small_space_is_exhausted_without_repeats(method):
    logged = Logged(lambda p: p[0] - p[1] + p[2][0])
    found = search(logged, [Integer(-1, 1), Choice([3, 5]), Permutation(3)], method)
    assert (found.stopped_by, found.cost) == ("exhausted", -6)
    assert len(logged.points) == len({repr(point) for point in logged.points}) == 36
