"""`bouton.tune`: search for better hyperparameters than the default, and train on all the rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from time import perf_counter
from typing import Any

import numpy as np

from bouton.compute.threads import thread_count
from bouton.core.checks import seeded, whole
from bouton.core.cluster import cluster_threads
from bouton.core.errors import Interrupted
from bouton.core.notices import emit, warning
from bouton.core.options import split_options
from bouton.core.progress import Progress
from bouton.ensemble.options import FOLDS, NetworkOptions
from bouton.files.options import ReadOptions
from bouton.model.model import Model
from bouton.model.table_plan import encode_table, plan_table
from bouton.preprocessing.labelled_table import LabelledTable, read_labelled_table
from bouton.preprocessing.options import DataOptions
from bouton.tuning.hyperparameters.command import train_command
from bouton.tuning.hyperparameters.cross_validation import CrossValidation, FoldJob, FoldResult
from bouton.tuning.hyperparameters.racing import race
from bouton.tuning.hyperparameters.result import Tuned
from bouton.tuning.hyperparameters.space import DEFAULT, Config, HyperparameterSpace
from bouton.tuning.hyperparameters.study import Study

_DEFAULT_SECONDS = 60.0
# In times the default model's training: that model, its trial, another trial, and the final model.
_MIN_BUDGET = 4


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
    """Search the hyperparameters of a table's networks, and train the best.

    Args:
        data: A table, as for `train`.
        target: The column to predict, or a list of them.
        labels: In place of a target, its values as an array beside the data.
        seconds: The time for the search and the final training. The default is 60.
        trials: The most configurations to try. Without `seconds`, a seed then repeats the search.
        seed: Fixes the folds, the trials and the final model.
        threads: By default, one for each core.
        progress: Called with the share of the work that is done.
        **options: Those of `train`, but for the classic ones. What is given is not searched.

    Raises:
        InputError: The data or an option is wrong.
        Interrupted: On Ctrl-C. Its `result` has the trials so far, and the default model.
    """
    seconds = _DEFAULT_SECONDS if seconds is None and trials is None else seconds
    kinds = DataOptions, NetworkOptions, ReadOptions
    roles, networks, reading = split_options(options | {"seconds": seconds}, *kinds)
    max_trials = math.inf if trials is None else whole("trials", trials)
    seed = int(seeded(None).integers(2**31)) if seed is None else whole("seed", seed, least=0)
    table = read_labelled_table(data, target, labels, roles, reading)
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

    def run(self) -> Tuned:
        # A stream of its own, so that the test set is no fold of the final model.
        rng, given = seeded(self.seed).spawn(1)[0], replace(self.networks, seconds=None)
        preprocessor, _, dataset = encode_table(self.table, self.roles, rng)
        cv, threads = (
            CrossValidation.of(dataset, preprocessor.encoding, rng),
            thread_count(self.threads),
        )
        space = HyperparameterSpace(given, cv.defaults(given))
        cv.train_folds([FoldJob(replace(given, epochs=1), 0)], threads)  # Compiling is not timed.
        self._started, self._seconds = self.clock(), self.networks.seconds or math.inf
        try:
            default = self._train(self.networks)
        except Interrupted as interruption:
            return self._untuned(interruption.result, "interrupted")
        if self._spent() * _MIN_BUDGET > self._seconds:
            return self._untuned(default, "seconds")

        def train_folds(jobs: Sequence[FoldJob]) -> list[FoldResult]:
            self._report_progress(len(study.errors))
            return cv.train_folds(jobs, threads)

        def refit_error(config: Config) -> float:
            results = [study.results[config][fold] for fold in range(FOLDS)]
            return cv.refit_error(space.options(config), results, threads)

        workers = thread_count(self.threads or cluster_threads())
        limits = self._seconds, self._spent(), self.max_trials
        batch_size = math.ceil(workers / cv.members_per_fold(given))
        study: Study = Study(space, train_folds, cv.rows, self._spent, *limits, batch_size)
        try:
            study.advance([DEFAULT] * FOLDS)
            self.search(study, rng)
            if study.incumbent != DEFAULT:  # It must also win as a whole ensemble.
                study.incumbent = min(DEFAULT, study.incumbent, key=refit_error)
            members = given.members or _grown(cv.ensemble_size(given), study.growth())
            best = replace(space.options(study.incumbent), members=members)
            model = default if best == given else self._train(best, len(study.errors))
        except KeyboardInterrupt:
            return replace(self._untuned(default, "interrupted"), trials=study.trials(DEFAULT))
        # The final model's folds helped to choose it, so it is scored on the test set instead. A
        # model of fewer members than folds must not get the score of a larger ensemble.
        before, after = (
            cv.test_predictions(list(study.results[config].values())[: given.members])
            for config in (DEFAULT, study.incumbent)
        )
        model.answers = after
        model.summary = replace(model.summary, held_out=model.score_predictions(after))
        return Tuned(
            model,
            _keywords(best),
            default=model.score_predictions(before),
            trials=study.trials(study.incumbent),
            seconds=self._spent(),
            stopped_by="seconds" if len(study.errors) < self.max_trials else "trials",
        )

    def _spent(self) -> float:
        return self.clock() - self._started

    def _report_progress(self, trials: int) -> None:
        if self.progress:
            by_trials = 0.7 * trials / self.max_trials  # The rest is for the final training.
            self.progress(min(max(self._spent() / self._seconds, by_trials), 1.0))

    def _train(self, options: NetworkOptions, trials: int = 0) -> Model:
        def progress(_: float) -> None:
            self._report_progress(trials)

        return plan_table(self.table, self.roles, options, self.seed).train(self.threads, progress)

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


def _grown(size: int, growth: float) -> int | None:
    """A larger count of members, in whole rounds of the folds. None keeps the default."""
    count = int(growth * size) // FOLDS * FOLDS
    return count if count > size else None


def _keywords(options: Any) -> dict[str, Any]:
    """The fields that differ from their defaults. Types are compared first, as arrays may occur."""
    values = ((f.name, getattr(options, f.name), f.default) for f in fields(options))
    given = {name: x for name, x, usual in values if type(x) is not type(usual) or x != usual}
    if "hidden" in given:
        given["hidden"] = ",".join(map(str, options.hidden_sizes(()))) or "none"
    return given
