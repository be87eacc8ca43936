"""Cross-validation of a trial, one fold at a time, beside a test set that chooses nothing.

Of `tune`, only this module knows how an ensemble's members are made and trained.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from bouton.compute.memory import as_contiguous
from bouton.core.arrays import Floats, Ints, Ints32
from bouton.core.errors import InputError, counted
from bouton.core.notices import NoticeCollector
from bouton.core.progress import Progress
from bouton.ensemble.cross_validation import CrossValidated, Recipe
from bouton.ensemble.folds import NEVER_HELD_OUT, Split, assign_folds
from bouton.ensemble.members.network import NetworkMember
from bouton.ensemble.options import FOLDS, NetworkOptions
from bouton.ensemble.recipes.distilled import DistilledRecipe
from bouton.ensemble.recipes.table import TableRecipe
from bouton.ensemble.training import raise_if_interrupted, train_members
from bouton.network.run import Run
from bouton.objectives.calibration import calibrate
from bouton.objectives.head import OutputHead, Predictions
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.encoding import Encoding
from bouton.tuning.hyperparameters.space import ROW_OVERHEAD, Defaults

_MIN_ROWS, _WARM_UP_ROWS = 50, 200
_MAX_TEST_ROWS = 20_000
_TEST_FOLD = NEVER_HELD_OUT - 1


class FoldJob(NamedTuple):
    options: NetworkOptions
    fold: int


class FoldResult(NamedTuple):
    error: float
    """The root of the mean loss or of the Brier score. Infinite if the training failed."""
    work: float = 0.0
    """Weights times epochs: what this fold took."""
    model_work: float = 0.0
    """What `train` would take for its networks, to judge by this fold."""


class Measured(NamedTuple):
    """A whole ensemble of every family, or its compact network, trained without the test set."""

    error: float
    """Its cross-validated mean loss or Brier score, by which it may be chosen."""
    on_test_set: Predictions


@dataclass(frozen=True)
class CrossValidation:
    """The data of all trials. A fifth is the test set, whose y fits and chooses nothing."""

    dataset: Dataset
    encoding: Encoding
    head: OutputHead
    folds: Ints
    """Each row's fold."""
    test_indices: Ints32
    """The test set, or a sample of a large one."""
    seed: int
    cells: Floats | None = None
    """Where the model is to be compact: the rows' cells, which its distillation needs."""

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
        member = self._network(FoldJob(options, 0))
        own, widths = member.settings, member.network.architecture.widths
        assert own.learning_rate is not None
        return Defaults(widths, own.epochs, own.learning_rate, own.weight_decay)

    def warm_up(self, options: NetworkOptions, threads: int) -> None:
        """Load the libraries and compile the kernels of every family, so that this is not timed."""
        few = np.random.default_rng(0).permutation(len(self.folds)) < _WARM_UP_ROWS
        brief = replace(options, effort="low", epochs=1, members=options.members and 1)
        _fit(self._recipe(brief), self.dataset.subset(few), threads)

    def train_folds(self, jobs: Sequence[FoldJob], threads: int = 1) -> list[FoldResult]:
        """Train a network of `train`'s first round for each job, all in parallel."""
        try:
            members, splits = list(map(self._network, jobs)), [self._split(j.fold) for j in jobs]
            runs = train_members(members, splits, self.dataset.training_data(self.head), threads)
        except InputError:  # Some configuration diverged, or needs more memory than there is.
            if len(jobs) == 1:
                return [FoldResult(math.inf)]
            return [self.train_folds([job], threads)[0] for job in jobs]
        raise_if_interrupted(runs)
        return list(map(self._score, jobs, members, runs))

    def measure(
        self, options: NetworkOptions, threads: int = 1, progress: Progress | None = None
    ) -> Measured:
        """Run all of `train`'s recipe on the trials' rows, in the same folds for any options."""
        is_other, test, hybrid = self.folds != _TEST_FOLD, self.test_indices, self._recipe(options)
        recipe = hybrid if self.cells is None else DistilledRecipe(hybrid, self.cells[:, is_other])
        result = _fit(recipe, dataset := self.dataset.subset(is_other), threads, progress)
        head, rows = result.ensemble.head, result.rows
        error = head.mean_error(result.logits, dataset.y[rows], dataset.training_weights[rows])
        inputs = self.dataset.inputs_for(as_contiguous(np.flatnonzero(is_other), np.int32))[test]
        if result.kept_inputs is not None:
            inputs = inputs.compress(result.kept_inputs, axis=1)
        logits = result.ensemble.logits(inputs, threads)
        return Measured(error, self.dataset.predictions(head, logits, test))

    @property
    def _train_rows(self) -> int:
        return len(self._split(0).train)

    def _split(self, fold: int) -> Split:
        masks = (self.folds != fold) & (self.folds != _TEST_FOLD), self.folds == fold
        return Split.of(*map(np.flatnonzero, masks))

    def _recipe(self, options: NetworkOptions) -> TableRecipe:
        """With common random numbers, so that chance separates trials less."""
        return TableRecipe(self.encoding, options, np.random.default_rng(self.seed))

    def _network(self, job: FoldJob) -> NetworkMember:
        return self._recipe(job.options).first_round(self.head, self._train_rows, FOLDS)[job.fold]

    def _score(self, job: FoldJob, member: NetworkMember, run: Run) -> FoldResult:
        options, (train, rows) = job.options, self._split(job.fold)
        logits = member.logits(self.dataset.inputs_for(train)[rows])
        y, weights = self.dataset.y[rows], self.dataset.training_weights[rows]
        head = calibrate(self.head, logits, y, weights, self.dataset.exposure_of(rows))
        work = _work(member, run.epochs)
        context = self._recipe(options).later_context(head, self._train_rows, [run])
        later = (m for own in NetworkMember.propose(context) for m in own)
        first_round = (options.member_count - options.later_members) * work
        model_work = first_round + sum(_work(m, m.settings.epochs) for m in later)
        return FoldResult(math.sqrt(head.mean_error(logits, y, weights)), work, model_work)


def _fit(
    recipe: Recipe, data: Dataset, threads: int, progress: Progress | None = None
) -> CrossValidated:
    with NoticeCollector().collecting():  # They are not about the model that is returned.
        result = recipe.fit(data, threads, progress)
    raise_if_interrupted(result.runs)
    return result


def _work(member: NetworkMember, epochs: int) -> int:
    return (member.parameter_count + ROW_OVERHEAD) * epochs
