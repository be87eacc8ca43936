"""How spaces are read and sampled, and what a wrong request is told."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bouton import InputError, minimize
from bouton.search import Choice, Integer, Permutation, Real, State
from bouton.search.spaces import GeneSpace

finite = st.floats(allow_nan=False, allow_infinity=False)


def drawn(variable, count=6000):
    space = GeneSpace(variable)
    return np.array(space.arguments(space.sample(count, np.random.default_rng(0))))


@given(finite, finite, st.floats(0, 1), st.booleans())
def test_any_gene_stands_for_a_value_in_bounds(one, other, unit, log):
    low, high = sorted([one, other])
    space = GeneSpace(Real(low, high, log=log and low > 0))
    lowest, value, highest = space.arguments(np.array([[0.0], [unit], [1.0]]))
    assert low == lowest <= value <= highest == high


@given(st.lists(st.integers(1, 10**12), min_size=3, max_size=3), st.booleans())
def test_a_whole_number_survives_canonicalization(numbers, log):
    low, value, high = sorted(numbers)
    point = GeneSpace(Integer(low, high, log), start=value).start
    space = GeneSpace(Integer(low, high, log))
    assert space.arguments(space.canonical(point)) == [value]


def test_whole_numbers_and_orders_are_equally_likely():
    assert np.bincount(drawn(Integer(-2, 3)) + 2) == pytest.approx([1000] * 6, rel=0.1)
    counts = np.unique(drawn(Permutation(3)), axis=0, return_counts=True)[1]
    assert counts == pytest.approx([1000] * 6, rel=0.1)


def test_a_log_scale_gives_each_decade_the_same_share():
    decades = np.log10(drawn(Real(1, 1e6, log=True))).astype(int)
    assert np.bincount(decades) == pytest.approx([1000] * 6, rel=0.1)


@pytest.mark.parametrize(
    ("space", "best"),
    [
        (np.array([[1, 1], [2, 2]]), "array([1., 2.])"),
        (zip([1, 2], [1, 2], strict=True), "array([1., 2.])"),
        ([Integer(1, 1), Integer(2, 2)], "array([1, 2])"),
        ([(1, 1), Integer(2, 2), Choice({"x"})], "[1.0, 2, 'x']"),
        ({"a": (1, 1), "b": Permutation(1)}, "{'a': 1.0, 'b': array([0])}"),
        (Permutation(["x"]), "['x']"),
    ],
)
def test_the_function_gets_the_spaces_own_form(space, best):
    assert repr(minimize(lambda point: 0, space).best) == best


@pytest.mark.parametrize(
    ("space", "options", "message"),
    [
        ([], {}, "Give a list of"),
        (5, {}, "Give a list of"),
        ([(1, 0)], {}, "variable 0 are 1 and 0. Give the lower one first"),
        ({"rate": Real(0, 1, log=True)}, {}, "'rate' .* log scale needs both above 0"),
        ({"n": Integer(0.5, 3)}, {}, "needs whole numbers"),
        ({"n": [16, 32]}, {}, r"Write \(16, 32\) or Choice\(\[16, 32\]\)"),
        ({"n": ["a", "b"]}, {}, "for 'n'. Give .* Choice"),
        (Choice([]), {}, "one item or more"),
        (Permutation(0), {}, "length of the variable"),
        (Permutation(3), {"start": [0, 1]}, "each of 0, 1, 2 once"),
        (Permutation("ab"), {"start": "ac"}, "unknown item c"),
        (Choice("ab"), {"start": "c"}, "one of 'a', 'b'"),
        (Integer(0, 5), {"start": 1.5}, "whole number from 0 to 5"),
        ({"rate": (0, 1)}, {"start": {"rat": 0}}, "Did you mean 'rate'"),
        ({"rate": (0, 1)}, {"start": {}}, "no value for 'rate'"),
        ([(0, 1)], {"start": [0, 1]}, "list of 1 value"),
        ([(0, 1)], {"method": "aneal"}, "Did you mean 'anneal'"),
        ([(0, 1)], {"evaluation": 5}, "Did you mean 'evaluations'"),
        ([(0, 1)], {"evaluations": 0}, "evaluations must be a whole number"),
        ([(0, 1)], {"stop_cost": float("nan")}, "stop_cost must be a number"),
        ([(0, 1)], {"temperature": 5}, "'auto' has no use for temperature"),
        ([(0, 1)], {"method": "anneal", "cooling_rate": 1}, "between 1e-16 and 1"),
        ([(0, 1)], {"method": "genetic", "population": 4, "elitism": 4}, "no room for children"),
        ([(0, 1)], {"method": "genetic", "mutation_rate": 5}, "at most 1"),
        ([(0, 1)], {"method": "genetic", "population": 10**13}, "GB of memory"),
        ([(0, 1)], {"method": "genetic", "tournament": 10**30}, "at most 10,000"),
        ([(0, 1)], {"method": "cma", "population": 3}, "4 or more"),
        ([(0, 1)], {"callback": 5}, "must be a function"),
        ([(0, 1)], {"constraints": {"type": "ineq"}}, "is not a function"),
        ([(0, 1)], {"vectorized": True, "workers": 2}, "Leave workers out"),
        ([(0, 1)] * 41, {"method": "bayesian"}, "up to 40 variables"),
        (State(0, max), {"method": "swarm"}, "needs variables"),
        (State(0, max), {"method": "genetic"}, "needs a crossover"),
    ],
)
def test_a_wrong_request_is_refused_before_any_call(space, options, message):
    with pytest.raises(InputError, match=message):
        minimize(pytest.fail, space, **options)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda x: None, {}, "returned None"),
        (lambda x: x[0] + 1j, {}, "real number"),
        (lambda x: x, {}, "returned 2 numbers for one point"),
        (np.sum, {"vectorized": True}, r"shape \(\) for 1 point"),
        (lambda x: x, {"vectorized": True}, r"shape \(1, 2\) for 1 point"),
        (sum, {"constraints": lambda x: None}, "constraint returned None"),
    ],
)
def test_a_wrong_return_value_is_named(function, options, message):
    with pytest.raises(InputError, match=message):
        minimize(function, [(0, 1)] * 2, **options)


def test_a_neighbor_that_forgets_to_return_is_named():
    with pytest.raises(InputError, match="neighbor returned None"):
        minimize(sum, State([1, 2], lambda state, generator: generator.shuffle(state)))


def test_vectorized_constraints_may_return_a_column_each():
    options = {"constraints": lambda x: 0.5 - x, "vectorized": True, "evaluations": 3000, "seed": 0}
    found = minimize(lambda x: x.sum(axis=1), [(0, 1)] * 2, **options)
    assert found.best == pytest.approx([0.5, 0.5], abs=1e-4)
