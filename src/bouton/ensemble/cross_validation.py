"""From encoded rows to a calibrated ensemble, with the answers that score it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bouton.compute.memory import as_contiguous
from bouton.core.arrays import Floats, Floats32, Ints, Ints32
from bouton.core.progress import Progress
from bouton.ensemble.ensemble import Ensemble, Member, Serving, Split, is_interrupted, train_members
from bouton.ensemble.folds import FOLDS, assign_folds
from bouton.evaluation.records import Predictions
from bouton.network.network import Network
from bouton.network.run import Run
from bouton.network.sources import Block, InMemorySource
from bouton.objectives.head import OutputHead
from bouton.objectives.target import Target

# After Ctrl-C the wait must be short, so a member is scored on no more rows than this.
_HURRIED_ROWS = 2000


class Dataset(NamedTuple):
    """What there is to learn."""

    inputs: Floats32
    target: Target
    truth: Floats
    weights: Floats
    """How much each row counts, in the scores too."""
    emphasis: Floats | float = 1.0
    """A further factor on the weights, for training alone."""
    groups: Ints | None = None
    time_order: Ints | None = None

    @property
    def training_weights(self) -> Floats:
        return self.weights * self.emphasis

    def block(self, readout: OutputHead) -> Block:
        weights = self.training_weights
        scaled = None if weights.min() == weights.max() else as_contiguous(weights / weights.mean())
        return Block(self.inputs, readout.wanted(self.truth), scaled)

    def splits(self, folds: int, rng: np.random.Generator) -> list[Split]:
        """For one round of members, which between them hold out each row once."""
        fold, rows = assign_folds(self.truth, self.groups, folds, rng), np.arange(len(self.truth))
        return [_split(rows, fold == number) for number in range(folds)]


class Latest(NamedTuple):
    """The test of a table whose rows have an order in time."""

    answers: Predictions
    """One more network's, to the latest fifth."""
    earlier: Ints32
    """The rows that it learned from."""
    shuffled: Predictions
    """What networks like it said of held-out rows from all times."""


class Fitted(NamedTuple):
    ensemble: Ensemble
    runs: list[Run]
    """Those of the members that held-out rows judged as they trained."""
    splits: list[Split]
    """Those of the first round."""
    rows: Ints32
    """The rows of `held_out`."""
    held_out: Predictions
    rounds: Floats
    """sums[round, row, output], whose mean is behind `held_out`."""
    latest: Latest | None = None
    unread: Sequence[int] = ()
    """The columns that no member reads."""


Recipe = Callable[[OutputHead, int], Sequence[Member]]
"""Makes fresh members, given how many rows each will train on."""


def fit(
    dataset: Dataset,
    recipe: Recipe,
    rng: np.random.Generator,
    threads: int,
    progress: Progress | None,
    folds: int = FOLDS,
    serve: Serving = InMemorySource,
    one_round: list[Split] | None = None,
) -> Fitted:
    truth, weights = dataset.truth, dataset.training_weights
    readout = OutputHead.for_truth(dataset.target, truth, weights)
    one_round = one_round or dataset.splits(folds, rng)
    members = list(recipe(readout, len(one_round[0].learned)))
    count = len(members)
    splits = [one_round[number % folds] for number in range(count)]
    if dataset.time_order is not None:  # One more network, which never sees the latest fifth.
        earlier, latest = np.split(
            as_contiguous(dataset.time_order, np.int32), [len(truth) * 4 // 5]
        )
        splits.append(_split(earlier, np.isin(earlier, one_round[0].judged)))
        early_readout = OutputHead.for_truth(dataset.target, truth[earlier], weights[earlier])
        start = early_readout if readout.task != "regression" else readout
        members.append(recipe(start, len(splits[-1].learned))[0])

    runs = train_members(members, splits, dataset.block(readout), threads, progress, serve)
    if hurried := is_interrupted(runs):
        splits = [Split(own, rows[:: 1 + len(rows) // _HURRIED_ROWS]) for own, rows in splits]
    networks = [member.network for member in members]
    fitted = scored(dataset, readout, networks[:count], splits[:count], runs[:count], folds)
    if dataset.time_order is None or hurried:
        return fitted
    if runs[-1].stopped_by == "seconds" and runs[-1].epochs <= runs[0].epochs / 2:
        return fitted  # It had too little of the time to be compared with the others.
    sums = networks[-1].forward(dataset.inputs[latest], logits=True).astype(float)
    answers = fitted.ensemble.readout.answers(sums, truth[latest], dataset.weights[latest])
    return fitted._replace(latest=Latest(answers, earlier, fitted.held_out))


def scored(
    dataset: Dataset,
    readout: OutputHead,
    networks: Sequence[Network],
    splits: list[Split],
    runs: list[Run],
    folds: int = FOLDS,
) -> Fitted:
    """Answer each held-out row once in each round of the folds, and calibrate on the mean.

    A last, short round has a say in the ensemble but none in the score.
    """
    first = splits[:folds]
    rows = np.sort(np.concatenate([split.judged for split in first]))
    rounds = np.empty((len(networks) // len(first), len(rows), dataset.target.outputs))
    for number in range(len(rounds) * len(first)):
        own = splits[number].judged
        sums = networks[number].forward(dataset.inputs[own], logits=True)
        rounds[number // folds, np.searchsorted(rows, own)] = sums
    mean, truth = rounds.mean(axis=0), dataset.truth[rows]
    if len(rows):
        readout = readout.calibrated(mean, truth, dataset.training_weights[rows])
    answers = readout.answers(mean, truth, dataset.weights[rows])
    return Fitted(Ensemble(tuple(networks), readout), runs, first, rows, answers, rounds)


def _split(rows: Ints | Ints32, held_out: np.ndarray) -> Split:
    if held_out.all():
        held_out = ~held_out
    return Split(as_contiguous(rows[~held_out], np.int32), as_contiguous(rows[held_out], np.int32))
