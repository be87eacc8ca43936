"""Cross-validation of a trial, one fold at a time, beside a test set that chooses nothing.

Of `tune`, only this module knows how an ensemble's members are made and trained.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bouton.compute.memory import as_contiguous
from bouton.core.arrays import Floats32, Ints, Ints32
from bouton.core.errors import InputError, counted
from bouton.ensemble.folds import NEVER_HELD_OUT, Split, assign_folds
from bouton.ensemble.members.network import NetworkMember
from bouton.ensemble.options import FOLDS, NetworkOptions
from bouton.ensemble.recipes.table import TableRecipe
from bouton.ensemble.training import raise_if_interrupted, train_members
from bouton.network.run import Run
from bouton.objectives.calibration import calibrate
from bouton.objectives.head import OutputHead, Predictions
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.encoding import Encoding
from bouton.tuning.hyperparameters.space import ROW_OVERHEAD, Defaults

_MIN_ROWS = 50
_MAX_TEST_ROWS = 20_000
_TEST_FOLD = NEVER_HELD_OUT - 1


class FoldJob(NamedTuple):
    options: NetworkOptions
    fold: int


class FoldResult(NamedTuple):
    error: float
    """The root of the mean squared error or of the Brier score. Infinite if the training failed."""
    work: float = 0.0
    """Weights times epochs: what this fold took."""
    model_work: float = 0.0
    """What `train` would take, to judge by this fold."""
    validation_logits: Floats32 = np.empty(0, np.float32)
    test_logits: Floats32 = np.empty(0, np.float32)
    """Calibrated on the validation rows."""
    runs: Sequence[Run] = ()


@dataclass(frozen=True)
class CrossValidation:
    """The data of all trials. A fifth is the test set: trials predict it, but never see its y."""

    dataset: Dataset
    encoding: Encoding
    head: OutputHead
    folds: Ints
    """Each row's fold."""
    test_indices: Ints32
    """The test set, or a sample of a large one."""
    seed: int

    @classmethod
    def of(cls, dataset: Dataset, encoding: Encoding, rng: np.random.Generator) -> Self:
        y, groups = dataset.y, dataset.groups
        is_test = assign_folds(y, groups, FOLDS, rng) == 0
        folds, rest = np.full(len(y), _TEST_FOLD), np.flatnonzero(~is_test)
        folds[rest] = assign_folds(y[rest], None if groups is None else groups[rest], FOLDS, rng)
        if len(y) < _MIN_ROWS or not np.isin([_TEST_FOLD, *range(FOLDS)], folds).all():
            size = counted(len(y), "row")
            size += "" if groups is None else f" in {counted(len(np.unique(groups)), 'group')}"
            raise InputError(
                f"tune needs {_MIN_ROWS} rows, in 7 groups or more if they are grouped, to compare "
                f"hyperparameters, and this table has {size}. Use train."
            )
        head = dataset.fit_head(rest)
        test = np.sort(rng.permutation(np.flatnonzero(is_test))[:_MAX_TEST_ROWS])
        seed = int(rng.integers(2**62))
        return cls(dataset, encoding, head, folds, as_contiguous(test, np.int32), seed)

    @property
    def rows(self) -> int:
        return int(np.sum(self.folds >= 0))

    def defaults(self, options: NetworkOptions) -> Defaults:
        member = self._cv_members(options)[0]
        own, widths = member.settings, member.network.architecture.widths
        assert own.learning_rate is not None
        return Defaults(widths, own.epochs, own.learning_rate, own.weight_decay)

    def members_per_fold(self, options: NetworkOptions) -> int:
        return len(self._cv_members(options)[::FOLDS])

    def ensemble_size(self, options: NetworkOptions) -> int:
        return self._recipe(options).options.member_count

    def train_folds(self, jobs: Sequence[FoldJob], threads: int = 1) -> list[FoldResult]:
        """Train the members that `train` would for each job's fold, all in parallel."""
        try:
            members = [self._cv_members(options)[fold::FOLDS] for options, fold in jobs]
            pairs = list(zip(jobs, members, strict=True))
            splits = [self._split(job.fold) for job, own in pairs for _ in own]
            runs = iter(self._train(list(chain(*members)), splits, threads))
        except InputError:  # Some configuration diverged, or needs more memory than there is.
            if len(jobs) == 1:
                return [FoldResult(math.inf)]
            return [self.train_folds([job], threads)[0] for job in jobs]
        return [self._score(job, own, [next(runs) for _ in own]) for job, own in pairs]

    def refit_error(
        self, options: NetworkOptions, results: Sequence[FoldResult], threads: int = 1
    ) -> float:
        """The error of a finished trial as a whole ensemble. `results` are in the folds' order.

        Much of an ensemble is fixed-epoch members, and a configuration that does well with early
        stopping may do badly without. So one such member is refitted on each fold too.
        """
        splits = [self._split(fold) for fold in range(FOLDS)]
        rows = np.concatenate([split.validation for split in splits])
        logits = np.concatenate([result.validation_logits for result in results]).astype(float)
        y, weights = self.dataset.y[rows], self.dataset.training_weights[rows]
        head, options = calibrate(self.head, logits, y, weights), self._recipe(options).options
        runs = [run for result in results for run in result.runs]
        members = self._fixed_epoch_members(options, head, runs)[:FOLDS]
        if len(members) == FOLDS:
            try:
                self._train(members, [split.without_validation() for split in splits], threads)
            except InputError:
                return math.inf
            refitted = [
                self._logits([m], s.validation) for m, s in zip(members, splits, strict=True)
            ]
            logits += (
                options.later_members / options.member_count * (np.concatenate(refitted) - logits)
            )
        return math.sqrt(head.mean_squared_error(logits, y, weights))

    def test_predictions(self, results: Sequence[FoldResult]) -> Predictions:
        """Those of a trial's members together."""
        logits, test = np.mean([r.test_logits for r in results], axis=0), self.test_indices
        return self.head.predictions(logits, self.dataset.y[test], self.dataset.weights[test])

    @property
    def _train_rows(self) -> int:
        return len(self._split(0).train)

    def _split(self, fold: int) -> Split:
        masks = (self.folds != fold) & (self.folds != _TEST_FOLD), self.folds == fold
        return Split.of(*map(np.flatnonzero, masks))

    def _recipe(self, options: NetworkOptions) -> TableRecipe:
        """With common random numbers, so that chance separates trials less."""
        options = replace(options, members=options.members and max(options.members, FOLDS))
        return TableRecipe(self.encoding, options, np.random.default_rng(self.seed))

    def _cv_members(self, options: NetworkOptions) -> list[NetworkMember]:
        return self._recipe(options).first_round(self.head, self._train_rows)

    def _fixed_epoch_members(
        self, options: NetworkOptions, head: OutputHead, runs: Sequence[Run]
    ) -> list[NetworkMember]:
        context = self._recipe(options).later_context(head, self._train_rows, runs)
        return list(chain(*NetworkMember.propose(context)))

    def _train(
        self, members: Sequence[NetworkMember], splits: Sequence[Split], threads: int
    ) -> list[Run]:
        runs = train_members(members, splits, self.dataset.training_data(self.head), threads)
        raise_if_interrupted(runs)
        return runs

    def _logits(self, members: Sequence[NetworkMember], rows: Ints32) -> NDArray[Any]:
        inputs = self.dataset.inputs[rows]
        each = [member.logits(inputs) for member in members]
        return np.asarray(np.mean(each, axis=0))

    def _score(
        self, job: FoldJob, members: Sequence[NetworkMember], runs: Sequence[Run]
    ) -> FoldResult:
        rows = self._split(job.fold).validation
        logits, test = self._logits(members, rows), self._logits(members, self.test_indices)
        y, weights = self.dataset.y[rows], self.dataset.training_weights[rows]
        head = calibrate(self.head, logits, y, weights)
        work = sum(_work(member, run.epochs) for member, run in zip(members, runs, strict=True))
        fixed_epoch = self._fixed_epoch_members(job.options, head, runs)
        model_work = FOLDS * work + sum(_work(m, m.settings.epochs) for m in fixed_epoch)
        error = math.sqrt(head.mean_squared_error(logits, y, weights))
        return FoldResult(error, work, model_work, logits, as_contiguous(head.tempered(test)), runs)


def _work(member: NetworkMember, epochs: int) -> int:
    return (member.parameter_count + ROW_OVERHEAD) * epochs
