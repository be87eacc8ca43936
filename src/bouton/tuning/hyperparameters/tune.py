"""`bouton.tune`: search for better hyperparameters than the default, and train on all the rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from time import perf_counter
from typing import Any

import numpy as np

from bouton.compute.threads import thread_count
from bouton.core.checks import seeded, whole
from bouton.core.cluster import cluster_threads
from bouton.core.errors import InputError, Interrupted
from bouton.core.notices import Notice, emit, warning
from bouton.core.options import split_options
from bouton.core.progress import Progress
from bouton.ensemble.members.network import NetworkMember
from bouton.ensemble.members.registry import chosen_families
from bouton.ensemble.options import FOLDS, NetworkOptions
from bouton.files.options import ReadOptions
from bouton.model.aggregates import add_breakdown
from bouton.model.model import Model
from bouton.model.table_encoding import encode_table
from bouton.model.table_plan import plan_table
from bouton.preprocessing.image_columns import with_image_features
from bouton.preprocessing.labelled_table import LabelledTable, read_labelled_table
from bouton.preprocessing.options import DataOptions
from bouton.preprocessing.table import table_preprocessor
from bouton.tuning.hyperparameters.command import train_command
from bouton.tuning.hyperparameters.cross_validation import (
    CrossValidation,
    FoldJob,
    FoldResult,
    Measured,
)
from bouton.tuning.hyperparameters.racing import race
from bouton.tuning.hyperparameters.result import Tuned
from bouton.tuning.hyperparameters.space import DEFAULT, HyperparameterSpace
from bouton.tuning.hyperparameters.study import Study

_DEFAULT_SECONDS = 60.0
# In times the default model's training: it and the winner are each trained and measured, and the
# trials need about as long as one more.
_MIN_BUDGET = 5


def tune(
    data: Any,
    target: str | Sequence[str] | None = None,
    *,
    labels: Any = None,
    seconds: float | None = None,
    trials: int | None = None,
    seed: int | None = 0,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Tuned:
    """Search the hyperparameters of a table's networks, and train the best ensemble.

    Args:
        data: A table, as for `train`.
        target: The column to predict, or a list of them.
        labels: In place of a target, its values as an array beside the data.
        seconds: The time for the search and the final training. The default is 60.
        trials: The most configurations to try. Without `seconds`, a seed then repeats the search.
        seed: Fixes the folds, the trials and the final model.
        threads: By default, one for each core.
        progress: Called with the share of the work that is done.
        **options: Those of `train`, but for the classic ones, `validation` and `time`. What is
            given is not searched.

    Raises:
        InputError: The data or an option is wrong.
        Interrupted: On Ctrl-C. Its `result` has the trials so far, and the default model.
    """
    seconds = _DEFAULT_SECONDS if seconds is None and trials is None else seconds
    kinds = DataOptions, NetworkOptions, ReadOptions
    roles, networks, reading = split_options(options | {"seconds": seconds}, *kinds)
    if roles.validation is not None or roles.time is not None:
        raise InputError(
            "tune chooses by shuffled folds and keeps a test set of its own, so it takes neither "
            "--validation nor --time. Tune on the training rows alone, and give train the options "
            "that it finds."
        )
    if NetworkMember not in chosen_families(networks):
        raise InputError(
            "tune searches the networks' hyperparameters, and families leaves the networks out, "
            "so there is nothing to tune. Add network to it, or use train."
        )
    max_trials = math.inf if trials is None else whole("trials", trials)
    seed = int(seeded(None).integers(2**31)) if seed is None else whole("seed", seed, least=0)
    table = read_labelled_table(data, target, labels, roles, reading)
    table = with_image_features(table, networks.effort, threads)
    tuned = Tuner(table, roles, networks, seed, threads, progress, max_trials).run()
    given = _keywords(roles) | _keywords(reading) | ({} if labels is None else {"labels": labels})
    keywords = given | tuned.options | ({"seed": seed} if seed else {})
    command = train_command(data, table.target.names, keywords)
    tuned = replace(tuned, options=keywords, command=command)
    if tuned.stopped_by == "interrupted":
        raise Interrupted(tuned)
    emit(*tuned.model.notices)
    emit(*tuned.notices)
    return tuned


@dataclass
class Tuner:
    table: LabelledTable
    roles: DataOptions
    networks: NetworkOptions
    """Its `seconds` are those of the whole job."""
    seed: int
    threads: int | None
    progress: Progress | None = None
    max_trials: float = math.inf
    clock: Callable[[], float] = perf_counter
    search: Callable[[Study, np.random.Generator], None] = race
    notices: list[Notice] = field(default_factory=list, init=False)

    def run(self) -> Tuned:
        # A stream of its own, so that the test set is no fold of the final model.
        rng, given = seeded(self.seed).spawn(1)[0], replace(self.networks, seconds=None)
        preprocessor, cells, dataset = encode_table(self.table, self.roles, rng)
        cv = CrossValidation.of(dataset, preprocessor.encoding, rng)
        cv = replace(cv, cells=cells) if self.roles.compact else cv
        threads = thread_count(self.threads)
        space = HyperparameterSpace(given, cv.defaults(given))
        cv.warm_up(given, threads)
        self._started, self._seconds = self.clock(), self.networks.seconds or math.inf
        self._trial_count = 0
        try:
            default = self._train(self.networks)
        except Interrupted as interruption:
            return self._untuned(interruption.result, "interrupted")
        if (training := self._spent()) * _MIN_BUDGET > self._seconds:
            return self._untuned(default, "seconds")

        def train_folds(jobs: Sequence[FoldJob]) -> list[FoldResult]:
            self._trial_count = len(study.errors)
            self._report_progress()
            return cv.train_folds(jobs, threads)

        try:
            before = cv.measure(given, threads, self._report_progress)
        except KeyboardInterrupt:
            return self._untuned(default, "interrupted")
        workers = thread_count(self.threads or cluster_threads())
        limits = self._seconds, self._spent(), self.max_trials
        study: Study = Study(space, train_folds, cv.rows, self._spent, *limits, workers)
        try:
            study.advance([DEFAULT] * FOLDS)
            self.search(study, rng)
            chosen = space.options(study.incumbent)
            best = _final_options(given.for_rows(len(dataset.y)), chosen, study.growth())
            pace = training / (study.default_seconds - training)
            if best != given and (after := self._challenge(cv, best, before, pace)):
                model = self._train(best)
            else:
                model, best, after, study.incumbent = default, given, before, DEFAULT
        except KeyboardInterrupt:
            return replace(self._untuned(default, "interrupted"), trials=study.trials(DEFAULT))
        # The final model's folds helped to choose it, so it is scored on the test set instead.
        model.answers, held_out = after.on_test_set, model.score_predictions(after.on_test_set)
        model.summary = replace(model.summary, held_out=held_out, teacher=None)
        frame, encoding = self.table.features, table_preprocessor(model.intake).encoding
        add_breakdown(model, frame, encoding.cells(frame, self.table.source), cv.test_indices)
        return Tuned(
            model,
            _keywords(best),
            default=model.score_predictions(before.on_test_set),
            trials=study.trials(study.incumbent),
            seconds=self._spent(),
            stopped_by="seconds" if len(study.errors) < self.max_trials else "trials",
            notices=self.notices,
        )

    def _challenge(
        self, cv: CrossValidation, options: NetworkOptions, default: Measured, pace: float
    ) -> Measured | None:
        """Their ensemble, if it beats the default's and there is still time to train it.

        A trial has only early-stopped networks. What suits those may harm the fixed-epoch ones,
        or add nothing to the other families. Training takes `pace` times as long as measuring.
        """
        started = self._spent()
        try:
            measured = cv.measure(options, thread_count(self.threads), self._report_progress)
        except InputError:  # It diverged, or needs more memory than there is.
            return None
        if not measured.error < default.error:
            return None
        if (now := self._spent()) + pace * (now - started) > self._seconds:
            text = "No time was left to train the winner, so the default stands. Raise --seconds."
            self.notices.append(warning(text))
            return None
        return measured

    def _spent(self) -> float:
        return self.clock() - self._started

    def _report_progress(self, _: float = 0.0) -> None:
        if self.progress:
            by_trials = 0.7 * self._trial_count / self.max_trials  # The rest is for the winner.
            self.progress(min(max(self._spent() / self._seconds, by_trials), 1.0))

    def _train(self, options: NetworkOptions) -> Model:
        plan = plan_table(self.table, self.roles, options, self.seed)
        return plan.train(self.threads, self._report_progress)

    def _untuned(self, default: Model, reason: str) -> Tuned:
        """Nothing was selected, so the default model's own score is unbiased."""
        spent, warnings, options = self._spent(), [], replace(self.networks, seconds=None)
        if reason == "seconds":
            text = (
                "The default model took {spent:.1f} s, which left no time for trials. Give "
                "--seconds {needed} or more."
            )
            warnings.append(warning(text, spent=spent, needed=math.ceil(20 * spent)))
            if spent > self._seconds / 2:
                options = self.networks
                text = "The time limit may have shortened it, so a repeat may differ."
                warnings.append(warning(text))
        held_out = default.summary.held_out
        return Tuned(default, _keywords(options), held_out, [], spent, reason, notices=warnings)


def _final_options(given: NetworkOptions, chosen: NetworkOptions, growth: float) -> NetworkOptions:
    """With more networks, in whole rounds of the folds, and with the families that were given."""
    count = int(growth * given.member_count) // given.folds * given.folds
    if given.members is None and count > given.member_count:
        chosen = replace(chosen, members=count)
    if chosen_families(chosen) != chosen_families(given):  # `hidden` or `members` hid the default.
        chosen = replace(chosen, families="all")
    return chosen


def _keywords(options: Any) -> dict[str, Any]:
    """The fields that differ from their defaults. Types are compared first, as arrays may occur."""
    values = ((f.name, getattr(options, f.name), f.default) for f in fields(options))
    given = {name: x for name, x, usual in values if type(x) is not type(usual) or x != usual}
    if "hidden" in given:
        given["hidden"] = ",".join(map(str, options.hidden_sizes(()))) or "none"
    return given
