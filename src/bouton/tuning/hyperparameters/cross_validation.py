"""One fold of a trial: a plain function of arrays and options, which can run anywhere."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from bouton.compute.memory import as_contiguous
from bouton.core.arrays import Floats32, Ints, Ints32
from bouton.core.errors import InputError, counted
from bouton.ensemble.cross_validation import Dataset
from bouton.ensemble.ensemble import Member, Split, raise_if_interrupted, train_members
from bouton.ensemble.folds import FOLDS, NEVER_HELD_OUT, assign_folds
from bouton.ensemble.options import NetworkOptions
from bouton.ensemble.recipe import TableRecipe
from bouton.evaluation.records import Predictions
from bouton.network.run import Run
from bouton.objectives.head import OutputHead
from bouton.preprocessing.encoding import Encoding
from bouton.tuning.hyperparameters.space import OVERHEAD

_FEWEST_ROWS = 50
_MOST_SCORED = 20_000
_SET_ASIDE = NEVER_HELD_OUT - 1


@dataclass(frozen=True)
class Practice:
    """The rows of all trials. A fifth is set aside: trials answer it, but never see its truth."""

    dataset: Dataset
    encoding: Encoding
    readout: OutputHead
    fold: Ints
    exam: Ints32
    """The rows that are set aside, or a sample of many."""
    seed: int

    @classmethod
    def of(cls, dataset: Dataset, encoding: Encoding, rng: np.random.Generator) -> Self:
        truth, groups = dataset.truth, dataset.groups
        aside = assign_folds(truth, groups, FOLDS, rng) == 0
        fold, rest = np.full(len(truth), _SET_ASIDE), np.flatnonzero(~aside)
        fold[rest] = assign_folds(truth[rest], None if groups is None else groups[rest], FOLDS, rng)
        if len(truth) < _FEWEST_ROWS or not np.isin([_SET_ASIDE, *range(FOLDS)], fold).all():
            size = counted(len(truth), "row")
            size += "" if groups is None else f" in {counted(len(np.unique(groups)), 'group')}"
            raise InputError(
                f"tune needs {_FEWEST_ROWS} rows, in 7 groups or more if they are grouped, to tell "
                f"settings apart, and this table has {size}. Use train."
            )
        weights = dataset.training_weights
        readout = OutputHead.for_truth(dataset.target, truth[rest], weights[rest])
        exam = as_contiguous(
            np.sort(rng.permutation(np.flatnonzero(aside))[:_MOST_SCORED]), np.int32
        )
        return cls(dataset, encoding, readout, fold, exam, int(rng.integers(2**62)))

    def split(self, fold: int) -> Split:
        learned, judged = (self.fold != fold) & (self.fold != _SET_ASIDE), self.fold == fold
        return Split(*(as_contiguous(np.flatnonzero(rows), np.int32) for rows in (learned, judged)))

    def recipe(self, options: NetworkOptions) -> TableRecipe:
        """With the same random numbers for every trial, so that luck parts them less."""
        options = replace(options, members=options.members and max(options.members, FOLDS))
        return TableRecipe(self.encoding, options, np.random.default_rng(self.seed))

    def members(self, options: NetworkOptions) -> list[Member]:
        return self.recipe(options).scouts(self.readout, len(self.split(0).learned))

    def answers(self, outcomes: Sequence["Outcome"]) -> Predictions:
        """What a trial's networks together make of the rows that were set aside."""
        sums, dataset = np.mean([outcome.exam for outcome in outcomes], axis=0), self.dataset
        return self.readout.answers(sums, dataset.truth[self.exam], dataset.weights[self.exam])


class Job(NamedTuple):
    options: NetworkOptions
    fold: int


class Outcome(NamedTuple):
    error: float
    """The root of the mean squared error or of the Brier score. Infinite if the training failed."""
    exam: Floats32
    """The calibrated sums for the rows that were set aside."""
    work: float
    """Weights times epochs: what this fold took."""
    model_work: float
    """What `train` would take, on this fold's showing."""
    sums: Floats32
    """Those for the fold's own rows."""
    runs: Sequence[Run]


_FAILURE = Outcome(math.inf, np.empty(0, np.float32), 0.0, 0.0, np.empty(0, np.float32), ())


def train_folds(practice: Practice, jobs: Sequence[Job], threads: int = 1) -> list[Outcome]:
    """Train the networks that `train` would for each job's fold, all side by side."""
    try:
        teams = [practice.members(options)[fold::FOLDS] for options, fold in jobs]
        members = [member for team in teams for member in team]
        splits = [practice.split(job.fold) for job, t in zip(jobs, teams, strict=True) for _ in t]
        runs = iter(_train(practice, members, splits, threads))
    except InputError:  # Some settings diverged, or need more memory than there is.
        if len(jobs) == 1:
            return [_FAILURE]
        return [train_folds(practice, [job], threads)[0] for job in jobs]
    return [
        _outcome(practice, job, team, [next(runs) for _ in team])
        for job, team in zip(jobs, teams, strict=True)
    ]


def _outcome(practice: Practice, job: Job, team: Sequence[Member], runs: Sequence[Run]) -> Outcome:
    dataset, judged = practice.dataset, practice.split(job.fold).judged
    sums, exam = (
        np.mean([member.network.forward(inputs, logits=True) for member in team], axis=0)
        for inputs in (dataset.inputs[judged], dataset.inputs[practice.exam])
    )
    truth, weights = dataset.truth[judged], dataset.training_weights[judged]
    readout = practice.readout.calibrated(sums, truth, weights)
    exam = readout.neutral + (exam - readout.neutral) / readout.temperature
    work = sum(_size(member) * run.epochs for member, run in zip(team, runs, strict=True))
    encores = practice.recipe(job.options).encores(readout, len(practice.split(0).learned), runs)
    model_work = FOLDS * work + sum(_size(member) * member.settings.epochs for member in encores)
    error = math.sqrt(readout.error(sums, truth, weights))
    return Outcome(error, as_contiguous(exam), work, model_work, sums, runs)


def rehearse(
    practice: Practice, options: NetworkOptions, outcomes: Sequence[Outcome], threads: int = 1
) -> float:
    """The error of a finished trial, from its outcomes in the folds' order, as a whole model.

    Much of a model's say goes to members that have no fold to stop them in time, and settings
    that do well with one may do badly without. So each fold gets one such member too.
    """
    dataset, splits = practice.dataset, [practice.split(fold) for fold in range(FOLDS)]
    rows = np.concatenate([split.judged for split in splits])
    sums = np.concatenate([outcome.sums for outcome in outcomes]).astype(float)
    truth, weights = dataset.truth[rows], dataset.training_weights[rows]
    readout = practice.readout.calibrated(sums, truth, weights)
    runs = [run for outcome in outcomes for run in outcome.runs]
    recipe = practice.recipe(options)
    members = recipe.encores(readout, len(splits[0].learned), runs)[:FOLDS]
    if len(members) == FOLDS:
        try:
            _train(practice, members, [Split(split.learned, rows[:0]) for split in splits], threads)
        except InputError:
            return math.inf
        own = [
            member.network.forward(dataset.inputs[split.judged], logits=True)
            for member, split in zip(members, splits, strict=True)
        ]
        sums += recipe.encore_count / recipe.count * (np.concatenate(own) - sums)
    return math.sqrt(readout.error(sums, truth, weights))


def _train(
    practice: Practice, members: Sequence[Member], splits: Sequence[Split], threads: int
) -> list[Run]:
    runs = train_members(members, splits, practice.dataset.block(practice.readout), threads)
    raise_if_interrupted(runs)
    return runs


def _size(member: Member) -> int:
    return member.network.architecture.parameter_count + OVERHEAD
