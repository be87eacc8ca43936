"""Knowledge distillation (Hinton et al., 2015): one small network learns an ensemble's predictions.

It learns them on the training rows and on synthetic ones (Buciluă et al., 2006). For its score,
a fold gets a student of its own, whose teachers, rows and columns owe nothing to that fold.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from bouton.core.arrays import Bools, Floats, Ints32
from bouton.core.progress import Progress, subrange
from bouton.ensemble.cross_validation import CrossValidated, combine
from bouton.ensemble.ensemble import Ensemble
from bouton.ensemble.members.base import MemberContext
from bouton.ensemble.members.network import NetworkMember
from bouton.ensemble.members.network_defaults import student_network
from bouton.ensemble.options import NetworkOptions
from bouton.ensemble.pruning import affordable_inputs, needed_columns, sensitivities
from bouton.ensemble.recipes.table import TableRecipe
from bouton.ensemble.training import is_interrupted, raise_if_interrupted, train_members
from bouton.ensemble.transfer_set import BLOCK, TransferSet, joined
from bouton.objectives.metrics import residuals_of
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.encoded_table import EncodedTable
from bouton.preprocessing.synthetic import perturbed_rows

# Shares of the time: for the ensemble, for labelling rows, and for the students.
_TEACHING, _LABELLING, _LEARNING = 0.6, 0.1, 0.3
# No more folds get a student once they hold so many rows.
_SCORED_ROWS = 10_000


@dataclass(frozen=True)
class DistilledRecipe:
    teacher: TableRecipe
    cells: Floats

    def fit(self, dataset: Dataset, threads: int, progress: Progress | None) -> CrossValidated:
        teacher = replace(self.teacher, options=self.teacher.options.with_time_share(_TEACHING))
        taught = teacher.fit(dataset, threads, subrange(progress, 0, _TEACHING))
        if not is_interrupted(taught.runs):
            with suppress(KeyboardInterrupt):
                table = EncodedTable(teacher.encoding, self.cells, dataset)
                read, options = table.with_inputs(taught.kept_inputs), self.teacher.options
                distillation = _Distillation(taught, read, options, teacher.rng, threads)
                return distillation.run(subrange(progress, _TEACHING, 1))
        return taught.stopped_by("interrupted")


@dataclass(frozen=True)
class _Distillation:
    taught: CrossValidated
    table: EncodedTable
    """With the inputs that feature selection has left to the teacher."""
    options: NetworkOptions
    rng: np.random.Generator
    threads: int

    def run(self, progress: Progress | None) -> CrossValidated:
        taught, dataset, encoding = self.taught, self.table.dataset, self.table.encoding
        head, every_row = taught.ensemble.head, len(dataset.y)
        folds = taught.splits[: math.ceil(_SCORED_ROWS * len(taught.splits) / every_row)]
        teachers = [(own, s.train) for own, s in zip(taught.by_fold, taught.splits, strict=True)]
        residuals = residuals_of(head.predict(taught.logits), dataset.y[taught.rows])
        errors = np.mean(residuals**2, axis=0) if len(residuals) else np.array(np.inf)
        shares = [self._sensitivities(*own, errors) for own in teachers]
        selected = [needed_columns(own) for own in shares]
        columns = np.unique(np.hstack(selected))
        kept = affordable_inputs(encoding, columns, np.mean(shares, axis=0))

        # The whole ensemble teaches the final student, in place of the folds that are not scored.
        teachers[len(folds) :] = [(taught.ensemble, np.arange(every_row, dtype=np.int32))]
        selected[len(folds) :] = [columns]
        sets = [self._transfer_set(*own, kept, len(teachers)) for own in teachers]
        options = self.options.with_time_share(_LEARNING)
        context = MemberContext(encoding.with_inputs(kept), head, 0, options, self.rng)
        students = [
            NetworkMember(*student_network(context, np.searchsorted(columns, own)))
            for own in selected
        ]
        data, splits = joined(sets)
        raise_if_interrupted(runs := train_members(students, splits, data, self.threads, progress))

        is_scored = np.isin(np.arange(every_row), taught.rows)
        narrow = dataset.with_inputs(kept)._replace(scored=is_scored)
        result = combine(narrow, head, [students[:-1]], folds, taught.runs)
        shared = np.isin(taught.rows, result.rows)
        teacher = dataset.predictions(head, taught.logits[shared], taught.rows[shared])
        return result._replace(
            ensemble=Ensemble((students[-1],), result.ensemble.head),
            runs=runs[-1:],
            time_split=taught.time_split,
            kept_inputs=_among(taught.kept_inputs, kept),
            teacher=teacher if shared.any() else None,
        )

    def _sensitivities(self, teacher: Ensemble, rows: Ints32, errors: Floats) -> Floats:
        inputs = self.table.dataset.inputs_for(rows)[self.rng.permutation(rows)]
        return sensitivities(teacher, self.table.encoding, inputs, errors)

    def _transfer_set(
        self, teacher: Ensemble, rows: Ints32, kept: Bools, students: int
    ) -> TransferSet:
        real, cells = self.table.dataset.inputs_for(rows)[rows], self.table.cells[:, rows]
        synthetic = perturbed_rows(self.table.encoding, cells, real, BLOCK, self.rng)
        seconds = self.options.with_time_share(_LABELLING / students).seconds
        return TransferSet.of(teacher, real, synthetic, kept, self.threads, seconds)


def _among(outer: Bools | None, inner: Bools) -> Bools:
    """A choice among the `outer` inputs, as one among all."""
    if outer is None:
        return inner
    chosen = outer.copy()
    chosen[outer] = inner
    return chosen
