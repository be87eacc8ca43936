"""The search of `tune`, on synthetic errors with a known optimum, and a fake clock."""

import math

import numpy as np
import pytest

from bouton.ensemble.options import NetworkOptions
from bouton.tuning.hyperparameters.cross_validation import FoldResult
from bouton.tuning.hyperparameters.racing import race
from bouton.tuning.hyperparameters.space import DEFAULT, Defaults, HyperparameterSpace
from bouton.tuning.hyperparameters.study import Study

DEFAULT_SECONDS, SECONDS = 9, 180


def run(log_error, noise, seed=0, batch_size=1):
    """`log_error` is a function of the options. A fold takes a second for 75 epochs."""
    rng, now = np.random.default_rng(seed), [DEFAULT_SECONDS]
    space = HyperparameterSpace(NetworkOptions(), Defaults((60, 128, 128, 1), 75, 0.04, 0.02))

    def train(jobs):
        works = [(options.epochs or 75) / 75 for options, _ in jobs]
        now[0] += sum(works)
        errors = (
            math.exp(log_error(options) + fold + rng.normal(0, noise)) for options, fold in jobs
        )
        return list(map(FoldResult, errors, works, works))

    study = Study(
        space, train, 1000, lambda: now[0], SECONDS, DEFAULT_SECONDS, batch_size=batch_size
    )
    study.advance([DEFAULT] * 5)
    race(study, rng)
    return study, space.options(study.incumbent)


def bowl(options):
    rate, dropout = options.learning_rate or 0.04, options.dropout
    return 0.03 * math.log2(rate / 0.01) ** 2 + ((0.1 if dropout is None else dropout) - 0.35) ** 2


@pytest.mark.parametrize(("seed", "batch_size"), [(0, 1), (1, 1), (2, 1), (3, 4)])
def test_it_finds_most_of_the_gain_and_drops_poor_trials_early(seed, batch_size):
    study, best = run(bowl, 0.02, seed, batch_size)
    assert bowl(best) < 0.2 * bowl(NetworkOptions())
    clearly_worse = bowl(NetworkOptions()) + 0.04
    poor = [r for r in study.errors if bowl(study.space.options(r)) > clearly_worse]
    assert all(len(study.errors[config]) == 1 for config in poor)
    assert sum(len(errors) < 5 for errors in study.errors.values()) >= len(study.errors) / 2
    assert len(study.errors[study.incumbent]) == 5


def test_noise_alone_seldom_unseats_the_default():
    kept = [run(lambda _: 0, 0.01, seed)[1] == NetworkOptions() for seed in range(4)]
    assert sum(kept) >= 3


def test_time_is_kept_for_the_final_model_where_longer_is_always_better():
    study, best = run(lambda options: -0.1 * math.log2((options.epochs or 75) / 75), 0.005)
    assert best.epochs > 75
    assert study.growth() >= 1
    assert study.clock() + study.growth() * DEFAULT_SECONDS * best.epochs / 75 <= SECONDS


def test_configurations_that_fail_are_tried_once_and_never_chosen():
    def cliff(options):
        rate = options.learning_rate or 0.04
        return math.inf if rate > 0.1 else -0.1 * math.log2(rate / 0.04)

    study, best = run(cliff, 0.01)
    assert best.learning_rate == 0.08
    assert {len(study.errors[r]) for r in study.errors if not study.has_succeeded(r)} == {1}
