"""Cross-validation bagging: each fold's model is kept as a member of the ensemble.

A round is one member for each fold. The out-of-fold predictions weigh the rounds, and then
calibrate and score the ensemble.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from bouton.compute.memory import as_contiguous
from bouton.core.arrays import Floats, Ints32
from bouton.core.progress import Progress
from bouton.ensemble.ensemble import Ensemble
from bouton.ensemble.folds import Split, latest_fifth_start
from bouton.ensemble.members.base import Member
from bouton.ensemble.selection import select_weights
from bouton.ensemble.training import is_interrupted, train_members
from bouton.network.run import Run
from bouton.objectives.calibration import calibrate
from bouton.objectives.head import OutputHead, Predictions
from bouton.preprocessing.dataset import Dataset

# After Ctrl-C the wait must be short, so a member is scored on no more rows than this.
_ROWS_AFTER_INTERRUPT = 2000
# Rows times outputs. With thousands of classes, a sample of the held-out rows is scored.
_MOST_LOGITS = 10_000_000
# On more rows, fitting a few weights and a temperature flatters the score by under a thousandth.
_MOST_NESTED_ROWS = 5000

Round = Sequence[Member]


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
    y, weights = dataset.y[latest], dataset.weights[latest]
    predictions = result.ensemble.head.predictions(logits, y, weights)
    return result._replace(time_split=TimeSplit(predictions, earlier, result.out_of_fold))


def in_rounds(members: Sequence[Member], folds: int) -> list[Round]:
    return [members[start : start + folds] for start in range(0, len(members), folds)]


def combine(
    dataset: Dataset,
    head: OutputHead,
    rounds: Sequence[Round],
    folds: list[Split],
    runs: list[Run],
    select: bool = False,
) -> CrossValidated:
    """The calibrated ensemble of trained rounds, with equal weights unless it is to `select`.

    An incomplete round is then in the ensemble, but not in the score.
    """
    rows = np.sort(np.concatenate([split.validation for split in folds]))
    if len(rows) > (most := _MOST_LOGITS // head.outputs // len(rounds)):
        rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
    held_out = [np.isin(rows, split.validation) for split in folds]
    whole = [own for own in rounds if len(own) == len(folds)]
    logits = np.empty((len(whole), len(rows), head.outputs))
    for own, members in zip(logits, whole, strict=True):
        for member, mask in zip(members, held_out, strict=True):
            own[mask] = member.logits(dataset.inputs[rows[mask]])
    y, weights = dataset.y[rows], dataset.training_weights[rows]
    names = np.array([own[0].family for own in whole])
    prior = np.array([own[0].prior_weight / np.sum(names == own[0].family) for own in whole])

    def fit(seen: slice | np.ndarray) -> tuple[Floats, OutputHead]:
        shares = np.full(len(whole), 1 / len(whole))
        if not weights[seen].any():
            return shares, head
        if select:
            shares = select_weights(head, logits[:, seen], y[seen], weights[seen], prior)
        mixed = np.einsum("c,cro->ro", shares, logits[:, seen])
        return shares, calibrate(head, mixed, y[seen], weights[seen])

    shares, calibrated = fit(slice(None))
    mixed = np.einsum("c,cro->ro", shares, logits)
    if len(rows) <= _MOST_NESTED_ROWS and len(folds) > 1:
        # Nested cross-validation: each fold is scored by what the others would have chosen.
        for mask in held_out:
            own_shares, own_head = fit(~mask)
            tempered = own_head.tempered(np.einsum("c,cro->ro", own_shares, logits[:, mask]))
            mixed[mask] = head.prior + (tempered - head.prior) * calibrated.temperature

    scored = slice(None) if dataset.scored is None else dataset.scored[rows]

    def predictions(own_head: OutputHead, own: Floats) -> Predictions:
        return own_head.predictions(own[scored], y[scored], dataset.weights[rows][scored])

    families = {}
    for name in dict.fromkeys(names.tolist()) if select else ():
        own = np.average(logits[names == name], axis=0, weights=shares[names == name] + 1e-9)
        alone = predictions(calibrate(head, own, y, weights), own)
        families[name] = float(shares[names == name].sum()), alone
    kept = [(own, share) for own, share in zip(whole, shares.tolist(), strict=True) if share]
    by_fold = [
        Ensemble.weighted([(own[fold], share) for own, share in kept], calibrated)
        for fold in range(len(folds))
    ]
    ensemble = Ensemble(tuple(member for own in rounds for member in own), calibrated)
    if select:
        ensemble = Ensemble.weighted([(m, share) for own, share in kept for m in own], calibrated)
    out_of_fold = predictions(calibrated, mixed)
    return CrossValidated(
        ensemble, runs, folds, by_fold, rows[scored], mixed[scored], out_of_fold, families
    )
