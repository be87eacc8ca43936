"""Model-based search with racing (Maron and Moore, 1994), much as in SMAC (Hutter et al., 2011).

A trial trains one fold at a time, and goes on only while it may beat every finished trial.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

# The surrogate needs these. Imported on first use, they would take from the user's seconds.
import scipy.linalg
import scipy.special  # noqa: F401

from bouton.ensemble.options import FOLDS
from bouton.search.gaussian_process import log_expected_improvement
from bouton.tuning.hyperparameters.space import Config, HyperparameterSpace
from bouton.tuning.hyperparameters.study import Study
from bouton.tuning.hyperparameters.surrogate import TrialSurrogate

_CANDIDATES, _STARTS = 300, 3
# Confidence bounds lie this many standard deviations from the surrogate's mean.
_CONFIDENCE = 0.5
# Over the root of the rows: the gain that selection alone brings, and new rows would not show.
_SELECTION_BIAS = 0.25


def race(study: Study, rng: np.random.Generator) -> None:
    """Run trials while there is time, and keep `study.incumbent` at the best that is finished."""
    while True:
        surrogate = TrialSurrogate(study.errors)
        study.incumbent = _incumbent(study, surrogate)
        if not (batch := list(islice(_next_trials(study, surrogate, rng), study.batch_size))):
            return
        study.advance(batch)


def _incumbent(study: Study, surrogate: TrialSurrogate) -> Config:
    """The lowest upper confidence bound. All but the default pay for the selection bias."""
    eligible = list(filter(study.can_win, study.errors))
    means, deviations = surrogate.predict(eligible)
    bias = np.any(eligible, axis=1) * _SELECTION_BIAS / np.sqrt(study.rows)
    return eligible[int(np.argmin(means + _CONFIDENCE * deviations + bias))]


def _next_trials(
    study: Study, surrogate: TrialSurrogate, rng: np.random.Generator
) -> Iterator[Config]:
    """Unfinished trials whose lower confidence bound beats every finished one's, then new ones."""
    tried = list(study.errors)
    mean, deviation = surrogate.predict(tried)
    means = dict(zip(tried, mean, strict=True))
    lower = dict(zip(tried, mean - _CONFIDENCE * deviation, strict=True))
    ranked = sorted(filter(study.has_succeeded, tried), key=means.__getitem__)
    threshold = min(lower[config] for config in ranked if len(study.errors[config]) == FOLDS)
    for config in sorted(ranked, key=lower.__getitem__):
        if lower[config] < threshold and study.can_finish(config):
            yield config
    taken = set(tried)
    while len(taken) < study.max_trials:
        near = _neighbors(study.space, ranked[:_STARTS], rng)
        if not (new := [config for config in near if config not in taken]):
            return
        # Expected improvement over the root of the cost: a slow trial displaces several others.
        costs = [max(study.space.relative_cost(config), 1) for config in new]
        gains = log_expected_improvement(*surrogate.predict(new), means[ranked[0]])
        best_first = (new[index] for index in np.argsort(np.log(costs) / 2 - gains).tolist())
        if (chosen := next(filter(study.can_finish, best_first), None)) is None:
            return
        taken.add(chosen)
        yield chosen


def _neighbors(
    space: HyperparameterSpace, starts: list[Config], rng: np.random.Generator
) -> list[Config]:
    """Configurations up to a step from one of `starts` on each grid, and now and then two."""
    centers = np.array(starts)[rng.integers(len(starts), size=_CANDIDATES)]
    steps = rng.choice([-2, -1, 0, 1, 2], centers.shape, p=[0.02, 0.18, 0.6, 0.18, 0.02])
    low, high = np.transpose(space.bounds)
    return list(dict.fromkeys(map(tuple, np.clip(centers + steps, low, high).tolist())))
