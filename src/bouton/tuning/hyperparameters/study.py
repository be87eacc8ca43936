"""The books of `tune`: what each trial scored and took, and what there is still time for."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median

from bouton.ensemble.folds import FOLDS
from bouton.tuning.hyperparameters.cross_validation import Job, Outcome
from bouton.tuning.hyperparameters.space import Ladders, Rungs

# Past three times the default's members, more gain too little for the slower predictions.
MOST_GROWTH = 3.0
_FINAL_SHARE = 0.3
_REHEARSAL = 0.3  # Of the time that the same settings' model takes.
# The final training is never cut short, so its estimated time is given this much room.
_SAFETY = 1.2


@dataclass
class Study:
    ladders: Ladders
    train: Callable[[Sequence[Job]], Sequence[Outcome]]
    rows: int
    """How many rows the trials are scored on."""
    clock: Callable[[], float]
    """The seconds spent so far."""
    seconds: float
    default_seconds: float
    """What the default model took."""
    most_trials: float = math.inf
    at_once: int = 1
    """How many folds it takes to keep all threads busy."""
    outcomes: dict[Rungs, dict[int, Outcome]] = field(default_factory=dict)
    errors: dict[Rungs, dict[int, float]] = field(default_factory=dict)
    spent: dict[Rungs, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.leader = self.ladders.default

    def advance(self, trials: Sequence[Rungs]) -> None:
        """Train the next fold of each. Trials start on different folds, so as to use all rows."""
        order, folds = list(dict.fromkeys([*self.errors, *trials])), []
        for place, rungs in enumerate(trials):
            done = len(self.errors.get(rungs, ())) + trials[:place].count(rungs)
            folds.append((order.index(rungs) + done) % FOLDS)
        jobs = [Job(self.ladders.options(r), f) for r, f in zip(trials, folds, strict=True)]
        started = self.clock()
        outcomes = self.train(jobs)
        pace = (self.clock() - started) / (sum(outcome.work for outcome in outcomes) or 1)
        for rungs, fold, outcome in zip(trials, folds, outcomes, strict=True):
            self.outcomes.setdefault(rungs, {})[fold] = outcome
            self.errors.setdefault(rungs, {})[fold] = outcome.error
            self.spent[rungs] = self.spent.get(rungs, 0.0) + pace * outcome.work

    def is_sound(self, rungs: Rungs) -> bool:
        """Whether no fold has failed."""
        return all(map(math.isfinite, self.errors[rungs].values()))

    def has_room(self, trials: int) -> bool:
        return trials < self.most_trials

    def can_finish(self, rungs: Rungs) -> bool:
        """Whether there is time for a trial's other folds, and then for the winner's model."""
        folds = (FOLDS - len(self.errors.get(rungs, ()))) * self._fold_seconds(rungs)
        own, leaders = self._final_seconds(rungs), self._final_seconds(self.leader)
        growth = 1 if self.ladders.given.members else MOST_GROWTH
        final = max(own, leaders, min(growth * leaders, _FINAL_SHARE * self.seconds))
        rehearsals = _REHEARSAL * (self.default_seconds + max(own, leaders))
        return self.clock() + folds + rehearsals + final <= self.seconds

    def can_lead(self, rungs: Rungs) -> bool:
        """Whether a trial is finished, and there is still time for its model."""
        if len(self.errors[rungs]) < FOLDS or not self.is_sound(rungs):
            return False
        needed = (1 + _REHEARSAL) * self._final_seconds(rungs)
        return rungs in (self.leader, self.ladders.default) or self.clock() + needed <= self.seconds

    def growth(self) -> float:
        """How many times the default's members the leader has time for."""
        return min((self.seconds - self.clock()) / self._final_seconds(self.leader), MOST_GROWTH)

    def _fold_seconds(self, rungs: Rungs) -> float:
        if rungs in self.errors:
            return self.spent[rungs] / len(self.errors[rungs])
        # The default may stop early, where set epochs do not: other trials are the better guide.
        recent = list(self.errors)[-9:]
        pace = median(self._fold_seconds(tried) / self.ladders.work(tried) for tried in recent)
        return pace * self.ladders.work(rungs)

    def _final_seconds(self, rungs: Rungs) -> float:
        def work(tried: Rungs) -> float:
            return fmean(outcome.model_work for outcome in self.outcomes[tried].values())

        is_tried, default = rungs in self.outcomes, self.ladders.default
        slowness = work(rungs) / work(default) if is_tried else self.ladders.work(rungs)
        return _SAFETY * self.default_seconds * slowness
