"""The drivers, stop rules and operators that `minimize` and `route` share."""

import math
from itertools import islice
from unittest.mock import Mock, call

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bouton.core.stopping import StopRules
from bouton.search.kernels.boundary import box_transform, inverse_box_transform
from bouton.search.kernels.permutations import ordered_crossover, swap_mutation
from bouton.search.kernels.random import normal, random_state, uniform
from bouton.search.kernels.selection import accepts, compiled_accepts, compiled_tournament
from bouton.search.methods.anneal import cool
from bouton.search.methods.climb import stochastic_climb
from bouton.search.methods.genetic import Population, generations
from bouton.search.temperature import CoolingSchedule, calibrate


def stream(seed=0):
    return random_state(np.random.default_rng(seed))


@pytest.mark.parametrize(("draw", "law"), [(uniform, "uniform"), (normal, "norm")])
def test_draws_follow_their_law(draw, law):
    state = stream()
    assert stats.kstest([draw(state) for _ in range(5000)], law).pvalue > 0.01


def test_a_rise_is_accepted_with_boltzmann_probability_in_python_and_compiled():
    plain, compiled = stream(), stream()
    taken = [compiled_accepts(3.0, 2.0, compiled) for _ in range(10_000)]
    assert taken == [accepts(3.0, 2.0, plain) for _ in range(10_000)]
    assert np.mean(taken) == pytest.approx(math.exp(-1.5), abs=0.015)
    assert accepts(0.0, 0.0, plain)
    assert not accepts(1e-300, 0.0, plain)


def test_a_tournament_favours_each_rank_as_theory_says():
    state, costs = stream(), np.array([0.0, 1.0, 2.0, 3.0])
    wins = np.bincount([compiled_tournament(costs, 2, state) for _ in range(16_000)])
    assert wins == pytest.approx([7000, 5000, 3000, 1000], rel=0.07)


@given(st.integers(1, 9), st.integers(0, 999))
def test_ordered_crossover_matches_the_textbook_for_some_segment(count, seed):
    generator = np.random.default_rng(seed)
    mother, father, child = (generator.permutation(count) for _ in range(3))
    ordered_crossover(mother, father, child, np.ones(count, bool), stream(seed))

    def textbook(first, end):
        kept = list(mother[first:end])
        rest = [item for item in np.roll(father, -end) if item not in kept]
        return list(np.roll(kept + rest, first))

    assert list(child) in [textbook(a, b) for b in range(count + 1) for a in range(b)]


def test_swap_mutation_moves_two_items_for_each_hit():
    order = np.arange(20_000)
    swap_mutation(order, 0.01, stream())
    assert np.array_equal(np.sort(order), np.arange(20_000))
    assert (order != np.arange(20_000)).sum() == pytest.approx(400, rel=0.2)


def test_calibration_runs_from_accepting_nearly_all_to_nearly_none():
    rises = np.random.default_rng(0).lognormal(size=500) * 1e7
    cooling = calibrate([*rises, 0, math.nan, math.inf])
    assert np.exp(-rises / cooling.temperature(0)).mean() >= 0.95
    assert np.exp(-rises / cooling.temperature(1)).mean() < 0.005


def test_the_inverse_undoes_the_box_transform():
    point = np.linspace(0, 1, 201)[None]
    bounded = np.empty_like(point)
    box_transform(inverse_box_transform(point), bounded)
    assert bounded == pytest.approx(point, abs=1e-15)


def test_cooling_counts_a_chains_moves_and_returns_to_the_best_once():
    chain = Mock(**{"advance.return_value": 2})
    cool(chain, CoolingSchedule(64.0, 1.0, factor=0.5), [0.0, 0.5, 0.8, 0.9])
    before, after = [call.advance(64), call.advance(16)], [call.advance(4), call.advance(1)]
    assert chain.mock_calls == [*before, call.return_to_best(), *after]


def test_an_improvement_resets_a_climbs_patience():
    try_moves = Mock(side_effect=[(4, False), (4, True), (4, False), (4, False), (2, False)])
    stochastic_climb(try_moves, patience=10)
    assert try_moves.mock_calls == [call(limit) for limit in (10, 6, 10, 6, 2)]


@pytest.mark.parametrize(("budget", "survivors"), [(9, [1, 7, 7, 7]), (1, [1, 2, 3, 7])])
def test_children_replace_the_worst_also_where_the_budget_cuts_them_short(budget, survivors):
    def population(scores):
        return Population(-np.array(scores), np.array(scores), np.zeros(len(scores)))

    def offspring(parents, count):
        return population([7] * min(count, budget))

    first, second = islice(generations(population([3, 1, 4, 2]), offspring, elite=1), 2)
    assert first.scores.tolist() == [1, 2, 3, 4]
    assert second.scores.tolist() == (-second.members).tolist() == survivors


def test_stop_rules_name_the_limit_that_is_met():
    rules = StopRules(100, 10.0, stop_cost=0.0, patience=5, unit="iterations")
    assert rules.reason(99, 9.9, 0.1, idle=4) is None
    assert rules.reason(99, 9.9, math.nan) is None
    assert rules.reason(100, 0, 1) == "iterations"
    assert rules.reason(1, 10, 1) == "seconds"
    assert rules.reason(1, 0, 1, idle=5) == "patience"
    assert rules.reason(100, 10, 0) == "stop_cost"


def test_the_clock_moves_the_schedule_only_when_time_is_short():
    rules = StopRules(100, 10.0)
    assert [rules.share(10, seconds) for seconds in (0, 5, 7.5, 12)] == [0.1, 0.1, 0.5, 1]
    assert StopRules(seconds=10.0).share(10, 2.5) == 0.25
