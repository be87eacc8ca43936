"""Cross-validation bagging: each fold's model is kept as a member of the ensemble.

A round is one member for each fold. The out-of-fold predictions calibrate and score the ensemble.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from bouton.compute.memory import as_contiguous
from bouton.core.arrays import Floats, Ints32
from bouton.core.progress import Progress
from bouton.ensemble.ensemble import Ensemble
from bouton.ensemble.folds import Split, latest_fifth_start
from bouton.ensemble.members.base import Member
from bouton.ensemble.training import is_interrupted, train_members
from bouton.network.run import Run
from bouton.objectives.calibration import calibrate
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
    splits: list[Split]
    """The runs and the splits of the first round."""
    rows: Ints32
    """Those that were held out."""
    out_of_fold: Predictions
    rounds: Floats
    """logits[round, row, output], whose mean is behind `out_of_fold`."""
    time_split: TimeSplit | None = None
    dropped: Sequence[int] = ()
    """The columns that feature selection took from every member."""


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
    count = len(members)
    splits = [folds[number % len(folds)] for number in range(count)]
    if (order := dataset.time_order) is not None:
        earlier, latest = np.split(as_contiguous(order, np.int32), [latest_fifth_start(len(order))])
        splits.append(Split.holding_out(earlier, np.isin(earlier, folds[0].validation)))
        # The classes' prior must not know the future. Amounts share the others' standardisation.
        start = head if head.objective.numeric else dataset.fit_head(earlier)
        members.append(make_members(start, len(splits[-1].train))[0])

    runs = train_members(members, splits, dataset.training_data(head), threads, progress)
    if interrupted := is_interrupted(runs):
        splits = [Split(own, v[:: 1 + len(v) // _ROWS_AFTER_INTERRUPT]) for own, v in splits]
    result = out_of_fold(dataset, head, members[:count], splits[:count], runs[:count], len(folds))
    # With too little of the time, the last member cannot be compared with the others.
    ran_short = runs[-1].stopped_by == "seconds" and runs[-1].epochs <= runs[0].epochs / 2
    if order is None or interrupted or ran_short:
        return result
    logits = members[-1].logits(dataset.inputs_after(latest, earlier)).astype(float)
    predictions = result.ensemble.head.predictions(
        logits, dataset.y[latest], dataset.weights[latest]
    )
    return result._replace(time_split=TimeSplit(predictions, earlier, result.out_of_fold))


def out_of_fold(
    dataset: Dataset,
    head: OutputHead,
    members: Sequence[Member],
    splits: list[Split],
    runs: list[Run],
    folds: int,
) -> CrossValidated:
    """Predict each held-out row once in each round, and calibrate on the mean.

    A last, incomplete round is in the ensemble but not in the score.
    """
    first = splits[:folds]
    rows = np.sort(np.concatenate([split.validation for split in first]))
    if len(rows) > (most := _MOST_LOGITS // head.outputs):
        rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
    rounds = np.empty((len(members) // len(first), len(rows), head.outputs))
    for number in range(len(rounds) * len(first)):
        own = splits[number].validation
        own = own[np.isin(own, rows)]
        logits = members[number].logits(dataset.inputs[own])
        rounds[number // folds, np.searchsorted(rows, own)] = logits
    mean, y = rounds.mean(axis=0), dataset.y[rows]
    if len(rows):
        head = calibrate(head, mean, y, dataset.training_weights[rows])
    predictions = head.predictions(mean, y, dataset.weights[rows])
    return CrossValidated(Ensemble(tuple(members), head), runs, first, rows, predictions, rounds)
