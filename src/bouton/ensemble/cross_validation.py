"""Cross-validation bagging: each fold's model is kept as a member of the ensemble.

A round is one member for each fold. The out-of-fold predictions weigh the rounds, and then
calibrate and score the ensemble.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from bouton.compute.memory import as_contiguous
from bouton.core.arrays import Bools, Floats, Ints32
from bouton.core.progress import Progress
from bouton.ensemble.ensemble import Ensemble
from bouton.ensemble.folds import Split, latest_fifth_start
from bouton.ensemble.members.base import Member, Round, in_rounds
from bouton.ensemble.out_of_fold import OutOfFold
from bouton.ensemble.training import is_interrupted, train_members
from bouton.network.run import Run
from bouton.objectives.head import OutputHead, Predictions
from bouton.preprocessing.dataset import Dataset

# After Ctrl-C the wait must be short, so a member is scored on no more rows than this.
_ROWS_AFTER_INTERRUPT = 2000
# Rows times outputs. With thousands of classes, a sample of the held-out rows is scored.
_MOST_LOGITS = 10_000_000


class TimeSplit(NamedTuple):
    """For rows with an order in time: one more member, which never saw the latest fifth."""

    latest: Predictions
    earlier: Ints32
    """The rows that it trained on."""
    shuffled: Predictions
    """The out-of-fold predictions of members like it."""


class CrossValidated(NamedTuple):
    ensemble: Ensemble
    runs: list[Run]
    """Those of the first round."""
    splits: list[Split]
    by_fold: list[Ensemble]
    """For each split, the members that held out its validation rows."""
    rows: Ints32
    """Those that were scored."""
    logits: Floats
    out_of_fold: Predictions
    families: Mapping[str, tuple[float, Predictions]] = {}
    """Where several competed: each one's weight, and its own out-of-fold predictions."""
    time_split: TimeSplit | None = None
    kept_inputs: Bools | None = None
    """Where its members take only some of the dataset's inputs: which."""
    teacher: Predictions | None = None
    """Where it is distilled: the ensemble's out-of-fold predictions for the same rows."""

    def holding_out(self, row: int) -> Ensemble:
        folds = zip(self.splits, self.by_fold, strict=True)
        return next(members for split, members in folds if row in split.validation)

    def stopped_by(self, reason: str) -> "CrossValidated":
        return self._replace(runs=[replace(run, stopped_by=reason) for run in self.runs])

    def with_inputs(self, kept: Bools) -> "CrossValidated":
        ensemble, *by_fold = (own.with_inputs(kept) for own in (self.ensemble, *self.by_fold))
        return self._replace(ensemble=ensemble, by_fold=by_fold, kept_inputs=kept)


class Recipe(Protocol):
    def fit(self, dataset: Dataset, threads: int, progress: Progress | None) -> CrossValidated: ...


def cross_validate(
    dataset: Dataset,
    make_members: Callable[[OutputHead, int], Sequence[Member]],
    folds: list[Split],
    threads: int,
    progress: Progress | None,
) -> CrossValidated:
    """`make_members` is told how many rows each will train on. They take the folds in turn."""
    head = dataset.fit_head()
    members = list(make_members(head, len(folds[0].train)))
    count, folds = len(members), folds[: len(members)]
    splits = [folds[number % len(folds)] for number in range(count)]
    if (order := dataset.time_order) is not None:
        earlier, latest = np.split(as_contiguous(order, np.int32), [latest_fifth_start(len(order))])
        splits.append(Split.holding_out(earlier, np.isin(earlier, folds[0].validation)))
        # The classes' prior must not know the future. Amounts share the others' standardisation.
        start = head if head.objective.numeric else dataset.fit_head(earlier)
        members.append(make_members(start, len(splits[-1].train))[0])

    runs = train_members(members, splits, dataset.training_data(head), threads, progress)
    if interrupted := is_interrupted(runs):
        folds = [Split(own, v[:: 1 + len(v) // _ROWS_AFTER_INTERRUPT]) for own, v in folds]
    result = combine(dataset, head, in_rounds(members[:count], len(folds)), folds, runs[:count])
    # With too little of the time, the last member cannot be compared with the others.
    ran_short = runs[-1].stopped_by == "seconds" and runs[-1].epochs <= runs[0].epochs / 2
    if order is None or interrupted or ran_short:
        return result
    logits = members[-1].logits(dataset.inputs_after(latest, earlier)).astype(float)
    predictions = dataset.predictions(result.ensemble.head, logits, latest)
    return result._replace(time_split=TimeSplit(predictions, earlier, result.out_of_fold))


def combine(
    dataset: Dataset,
    head: OutputHead,
    rounds: Sequence[Round],
    folds: list[Split],
    runs: list[Run],
    select: bool = False,
) -> CrossValidated:
    """The calibrated ensemble of trained rounds, with equal weights unless it is to `select`.

    A round that lacks some folds has no score, so selection leaves it out. Equal weights keep it.
    """
    whole = [own for own in rounds if len(own) == len(folds)]
    most_rows = _MOST_LOGITS // head.outputs // len(rounds)
    held_out = OutOfFold(dataset, head, whole, folds, most_rows, select)
    shares, calibrated = held_out.fit()
    kept = [(own, share) for own, share in zip(whole, shares.tolist(), strict=True) if share]
    by_fold = [
        Ensemble.weighted([(own[fold], share) for own, share in kept], calibrated)
        for fold in range(len(folds))
    ]

    scored = slice(None) if dataset.scored is None else dataset.scored[held_out.rows]
    rows, logits = held_out.rows[scored], held_out.nested_logits(shares, calibrated)[scored]
    if select:
        ensemble = Ensemble.weighted([(m, share) for own, share in kept for m in own], calibrated)
        families = {
            name: (share, dataset.predictions(own_head, own_logits[scored], rows))
            for name, share, own_head, own_logits in held_out.by_family(shares)
        }
    else:
        ensemble, families = Ensemble(tuple(m for own in rounds for m in own), calibrated), {}
    out_of_fold = dataset.predictions(calibrated, logits, rows)
    return CrossValidated(ensemble, runs, folds, by_fold, rows, logits, out_of_fold, families)
