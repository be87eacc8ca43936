"""The search of `tune`: trials train one fold at a time, and go on only while they may win."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from bouton.ensemble.folds import FOLDS
from bouton.search.gaussian_process import log_expected_improvement
from bouton.tuning.hyperparameters.space import Rungs
from bouton.tuning.hyperparameters.study import Study
from bouton.tuning.hyperparameters.surrogate import Beliefs

_CANDIDATES, _LEADERS = 300, 3
# The winner is judged by its mean plus this many deviations.
_CAUTION = 0.5
# A trial goes on while its mean, less this many deviations, is the lowest.
_HOPE = 0.5
# Over the root of the rows: what a choice gains on these very rows, and on no others.
_FLATTERY = 0.25


def race(study: Study, rng: np.random.Generator) -> None:
    """Run trials while there is time, and keep `study.leader` at the best that is finished."""
    while True:
        beliefs = Beliefs(study.errors, study.ladders.default)
        study.leader = _leader(study, beliefs)
        if not (turn := list(islice(_next_trials(study, beliefs, rng), study.at_once))):
            return
        study.advance(turn)


def _leader(study: Study, beliefs: Beliefs) -> Rungs:
    finished = list(filter(study.can_lead, study.errors))
    means, deviations = beliefs.about(finished)
    handicaps = np.any(finished, axis=1) * _FLATTERY / np.sqrt(study.rows)
    return finished[int(np.argmin(means + _CAUTION * deviations + handicaps))]


def _next_trials(study: Study, beliefs: Beliefs, rng: np.random.Generator) -> Iterator[Rungs]:
    """Unfinished trials that may yet beat every finished one, and then new ones."""
    tried = list(study.errors)
    guesses, deviations = beliefs.about(tried)
    means = dict(zip(tried, guesses, strict=True))
    hopes = dict(zip(tried, guesses - _HOPE * deviations, strict=True))
    ranked = sorted(filter(study.is_sound, tried), key=means.__getitem__)
    best = min(ranked, key=lambda r: hopes[r] if len(study.errors[r]) == FOLDS else np.inf)
    for rungs in sorted(ranked, key=hopes.__getitem__):
        if hopes[rungs] < hopes[best] and study.can_finish(rungs):
            yield rungs
    taken = set(tried)
    while study.has_room(len(taken)):
        near = _neighbors(study, ranked[:_LEADERS], rng)
        if not (fresh := [rungs for rungs in near if rungs not in taken]):
            return
        # Costly settings must promise more, as they take the time of several others.
        gains = log_expected_improvement(*beliefs.about(fresh), means[ranked[0]])
        worth = gains - np.log([max(study.ladders.work(rungs), 1) for rungs in fresh]) / 2
        by_worth = (fresh[place] for place in np.argsort(-worth).tolist())
        if (chosen := next(filter(study.can_finish, by_worth), None)) is None:
            return
        taken.add(chosen)
        yield chosen


def _neighbors(study: Study, leaders: list[Rungs], rng: np.random.Generator) -> list[Rungs]:
    """Settings up to a rung from a leader's on each ladder, and now and then two."""
    centers = np.array(leaders)[rng.integers(len(leaders), size=_CANDIDATES)]
    steps = rng.choice([-2, -1, 0, 1, 2], centers.shape, p=[0.02, 0.18, 0.6, 0.18, 0.02])
    low, high = np.transpose(list(study.ladders.ends.values()))
    return list(dict.fromkeys(map(tuple, np.clip(centers + steps, low, high).tolist())))
