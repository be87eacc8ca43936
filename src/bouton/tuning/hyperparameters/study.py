"""The state of a `tune` run: each trial's results, and what the time budget still allows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import Any

from bouton.ensemble.options import FOLDS
from bouton.tuning.hyperparameters.cross_validation import FoldJob, FoldResult
from bouton.tuning.hyperparameters.space import DEFAULT, Config, HyperparameterSpace
from bouton.tuning.hyperparameters.surrogate import log_ratio

# Past three times the default's members, more gain too little for the slower predictions.
_MAX_GROWTH = 3.0
_FINAL_SHARE = 0.3  # Of the budget: the most that is kept back for a larger ensemble.
# The final training is never cut short, so its estimated time gets this margin.
_SAFETY_FACTOR = 1.2


@dataclass(frozen=True)
class Trial:
    number: int
    """From 1, which is the default."""
    changes: dict[str, Any]
    """The options of `train` that differ from the default's."""
    folds: int
    error: float | None
    """Its error over the default's on the same folds, biased by selection. None if it failed."""
    seconds: float
    status: str
    """"chosen", "finished", "dropped" or "failed"."""


@dataclass
class Study:
    space: HyperparameterSpace
    train: Callable[[Sequence[FoldJob]], Sequence[FoldResult]]
    rows: int
    """How many rows the trials are cross-validated on."""
    clock: Callable[[], float]
    """The seconds spent so far."""
    seconds: float
    default_seconds: float
    """What it took to train the default model, and to measure it on the test set."""
    max_trials: float = math.inf
    batch_size: int = 1
    """How many folds it takes to keep all threads busy."""
    incumbent: Config = DEFAULT
    results: dict[Config, dict[int, FoldResult]] = field(default_factory=dict)
    errors: dict[Config, dict[int, float]] = field(default_factory=dict)
    spent: dict[Config, float] = field(default_factory=dict)

    def advance(self, configs: Sequence[Config]) -> None:
        """Train the next fold of each. Trials start on different folds, so as to use all rows."""
        order, jobs = list(dict.fromkeys([*self.errors, *configs])), []
        for index, config in enumerate(configs):
            done = len(self.errors.get(config, ())) + configs[:index].count(config)
            jobs.append(FoldJob(self.space.options(config), (order.index(config) + done) % FOLDS))
        started = self.clock()
        results = self.train(jobs)
        pace = (self.clock() - started) / (sum(result.work for result in results) or 1)
        for config, job, result in zip(configs, jobs, results, strict=True):
            self.results.setdefault(config, {})[job.fold] = result
            self.errors.setdefault(config, {})[job.fold] = result.error
            self.spent[config] = self.spent.get(config, 0.0) + pace * result.work

    def has_succeeded(self, config: Config) -> bool:
        """On each of its folds so far."""
        return all(map(math.isfinite, self.errors[config].values()))

    def can_finish(self, config: Config) -> bool:
        """Whether there is time for a trial's other folds, and then for the final model."""
        folds = (FOLDS - len(self.errors.get(config, ()))) * self._fold_seconds(config)
        own, incumbent = self._model_seconds(config), self._model_seconds(self.incumbent)
        growth = 1 if self.space.given.members else _MAX_GROWTH
        final = max(own, incumbent, min(growth * incumbent, _FINAL_SHARE * self.seconds))
        return self.clock() + folds + final <= self.seconds

    def can_win(self, config: Config) -> bool:
        """Whether a trial is finished, and there is still time for its model."""
        if len(self.errors[config]) < FOLDS or not self.has_succeeded(config):
            return False
        needed = self._model_seconds(config)
        return config in (self.incumbent, DEFAULT) or self.clock() + needed <= self.seconds

    def growth(self) -> float:
        """How many times the default's members the incumbent has time for."""
        return min((self.seconds - self.clock()) / self._model_seconds(self.incumbent), _MAX_GROWTH)

    def trials(self, chosen: Config) -> list[Trial]:
        trials = []
        for number, (config, errors) in enumerate(self.errors.items(), start=1):
            error, status = None, "failed"
            if self.has_succeeded(config):
                error = math.exp(log_ratio(errors, self.errors[DEFAULT]))
                ended = "finished" if len(errors) == FOLDS else "dropped"
                status = "chosen" if config == chosen else ended
            changes = self.space.changes(config)
            trials.append(Trial(number, changes, len(errors), error, self.spent[config], status))
        return trials

    def _fold_seconds(self, config: Config) -> float:
        if config in self.errors:
            return self.spent[config] / len(self.errors[config])
        # The default may stop early, where set epochs do not: recent trials are the better guide.
        cost, recent = self.space.relative_cost, list(self.errors)[-9:]
        return median(self._fold_seconds(tried) / cost(tried) for tried in recent) * cost(config)

    def _model_seconds(self, config: Config) -> float:
        def work(tried: Config) -> float:
            return fmean(result.model_work for result in self.results[tried].values())

        is_tried = config in self.results
        cost = work(config) / work(DEFAULT) if is_tried else self.space.relative_cost(config)
        # An upper bound, as the other families take no less time beside cheaper networks.
        return _SAFETY_FACTOR * self.default_seconds * max(cost, 1)
