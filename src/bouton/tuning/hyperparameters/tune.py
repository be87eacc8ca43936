"""`tune`: search for better settings than the default's, then train them on all the rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from bouton.compute.threads import thread_count
from bouton.core.checks import seeded, whole
from bouton.core.cluster import cluster_threads
from bouton.core.errors import Interrupted
from bouton.core.notices import warn
from bouton.core.progress import Progress
from bouton.ensemble.folds import FOLDS
from bouton.ensemble.options import DataOptions, NetworkOptions, sort_options
from bouton.files.options import ReadOptions
from bouton.model.model import Model
from bouton.model.table_training import encode_dataset, train_on
from bouton.preprocessing.dataset import LabelledTable, read_labelled_table
from bouton.tuning.hyperparameters.cross_validation import Job, Practice, rehearse, train_folds
from bouton.tuning.hyperparameters.racing import race
from bouton.tuning.hyperparameters.result import Trial, Tuned, train_command
from bouton.tuning.hyperparameters.space import Ladders, Rungs
from bouton.tuning.hyperparameters.study import Study
from bouton.tuning.hyperparameters.surrogate import log_ratio

USUAL_SECONDS = 60.0
# In default trainings: the model itself, its trial, another trial, and the winner's model.
_LEAST_TIME = 4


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
    """Search layers, widths, rates and regularisation for a table, and train the best.

    Args:
        data: A table, as for `train`.
        target: The column to predict, or a list of them.
        labels: In place of a target, the answers as an array beside the data.
        seconds: The time for the search and the final training. The default is 60.
        trials: The most settings to try. Without `seconds`, a seed then repeats the search.
        seed: Fixes the folds, the trials and the final model.
        threads: By default, one for each core.
        progress: Called with the share of the work that is done.
        **options: Those of `train`, but for the classic ones. What is given is not searched.

    Raises:
        InputError: The data or an option is wrong.
        Interrupted: On Ctrl-C. Its `result` has the trials so far, and the default model.
    """
    seconds = USUAL_SECONDS if seconds is None and trials is None else seconds
    kinds = DataOptions, NetworkOptions, ReadOptions
    parts, networks, reading = sort_options(options | {"seconds": seconds}, *kinds)
    most_trials = math.inf if trials is None else whole("trials", trials)
    seed = int(seeded(None).integers(2**31)) if seed is None else whole("seed", seed, least=0)
    examples = read_labelled_table(data, target, labels, parts, reading)
    tuned = Tuner(examples, parts, networks, seed, threads, progress, most_trials).run()
    given = _given(parts) | _given(reading) | ({} if labels is None else {"labels": labels})
    repeating = given | tuned.options | ({"seed": seed} if seed else {})
    command = train_command(data, examples.target.names, repeating)
    tuned = replace(tuned, options=repeating, command=command)
    if tuned.stopped_by == "interrupted":
        raise Interrupted(tuned)
    for warning in *tuned.model.summary.warnings, *tuned.warnings:
        warn(warning)
    return tuned


@dataclass
class Tuner:
    examples: LabelledTable
    parts: DataOptions
    networks: NetworkOptions
    """Its `seconds` are those of the whole job."""
    seed: int
    threads: int | None
    progress: Progress | None = None
    most_trials: float = math.inf
    clock: Callable[[], float] = perf_counter
    search: Callable[[Study, np.random.Generator], None] = race

    def run(self) -> Tuned:
        # A stream of its own, so that the rows set aside are no fold of the final model.
        rng, given = seeded(self.seed).spawn(1)[0], replace(self.networks, seconds=None)
        encoding, _, dataset = encode_dataset(self.examples, self.parts, rng)
        practice = Practice.of(dataset, encoding, rng)
        usual = practice.members(given)
        train = partial(train_folds, practice, threads=thread_count(self.threads))
        train([Job(replace(given, epochs=1), 0)])  # Compiling is no part of the time.
        self._began, self._seconds = self.clock(), self.networks.seconds or math.inf
        try:
            default = self._train(self.networks)
        except Interrupted as interruption:
            return self._untuned(interruption.result, "interrupted")
        if self._spent() * _LEAST_TIME > self._seconds:
            return self._untuned(default, "seconds")

        def train_and_tell(jobs: Sequence[Job]) -> Any:
            self._tell(study)
            return train(jobs)

        study: Study = Study(
            Ladders(given, usual[0]),
            train_and_tell,
            rows=int(np.sum(practice.fold >= 0)),
            clock=self._spent,
            seconds=self._seconds,
            default_seconds=self._spent(),
            most_trials=self.most_trials,
            at_once=math.ceil(
                thread_count(self.threads or cluster_threads()) / len(usual[::FOLDS])
            ),
        )
        try:
            study.advance([study.ladders.default] * FOLDS)
            self.search(study, rng)
            _confirm_leader(study, practice, thread_count(self.threads))
            members = _members(study, practice)
            best = replace(study.ladders.options(study.leader), members=members)
            model = default if best == given else self._train(best, study)
        except KeyboardInterrupt:
            stopped = self._untuned(default, "interrupted")
            return replace(stopped, trials=_trials(study, study.ladders.default))
        # The model's own folds helped to choose its settings, so their score would flatter it.
        # A model of fewer networks than folds must not have the score of a larger team.
        before, after = (
            practice.answers(list(study.outcomes[rungs].values())[: given.members])
            for rungs in (study.ladders.default, study.leader)
        )
        model.answers = after
        model.summary = replace(model.summary, held_out=model.score_answers(after))
        return Tuned(
            model,
            _given(best),
            default=model.score_answers(before),
            trials=_trials(study, study.leader),
            seconds=self._spent(),
            stopped_by="seconds" if study.has_room(len(study.errors)) else "trials",
        )

    def _spent(self) -> float:
        return self.clock() - self._began

    def _tell(self, study: Study | None) -> None:
        if self.progress:
            by_trials = 0.7 * len(study.errors) / self.most_trials if study else 0.0
            self.progress(min(max(self._spent() / self._seconds, by_trials), 1.0))

    def _train(self, options: NetworkOptions, study: Study | None = None) -> Model:
        examples, parts = self.examples, self.parts
        return train_on(
            examples, parts, options, self.seed, self.threads, lambda _: self._tell(study)
        )

    def _untuned(self, default: Model, reason: str) -> Tuned:
        """Nothing was chosen, so the default model's own score stands."""
        spent, warnings, options = self._spent(), [], replace(self.networks, seconds=None)
        if reason == "seconds":
            warnings.append(
                f"The default model took {spent:.1f} s, which left no time for trials. Give "
                f"--seconds {math.ceil(20 * spent)} or more."
            )
            if spent > self._seconds / 2:
                options = self.networks
                warnings.append("The time limit may have shortened it, so a repeat may differ.")
        held_out = default.summary.held_out
        return Tuned(default, _given(options), held_out, [], spent, reason, warnings=warnings)


def _confirm_leader(study: Study, practice: Practice, threads: int) -> None:
    """Go back to the default, unless the leader also beats it as a whole model."""

    def error(rungs: Rungs) -> float:
        outcomes = [study.outcomes[rungs][fold] for fold in range(FOLDS)]
        return rehearse(practice, study.ladders.options(rungs), outcomes, threads)

    if study.leader != study.ladders.default:
        study.leader = min(study.ladders.default, study.leader, key=error)


def _members(study: Study, practice: Practice) -> int | None:
    """As many as there is time for, in whole rounds of the folds."""
    if (given := study.ladders.given).members:
        return given.members
    usual = practice.recipe(given).count
    count = int(study.growth() * usual) // FOLDS * FOLDS
    return count if count > usual else None


def _trials(study: Study, chosen: Rungs) -> list[Trial]:
    trials = []
    for number, (rungs, errors) in enumerate(study.errors.items(), start=1):
        error, status = None, "failed"
        if study.is_sound(rungs):
            error = math.exp(log_ratio(errors, study.errors[study.ladders.default]))
            ended = "finished" if len(errors) == FOLDS else "dropped"
            status = "chosen" if rungs == chosen else ended
        changes = study.ladders.changes(rungs)
        trials.append(Trial(number, changes, len(errors), error, study.spent[rungs], status))
    return trials


def _given(options: Any) -> dict[str, Any]:
    """The fields that are not at their defaults, as keywords of `train`."""
    values = ((field, getattr(options, field.name)) for field in fields(options))
    given = {
        field.name: value
        for field, value in values
        if type(value) is not type(field.default) or value != field.default
    }
    if "hidden" in given:
        given["hidden"] = ",".join(map(str, options.hidden_sizes(()))) or "none"
    return given
