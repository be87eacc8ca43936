"""From encoded rows to a calibrated ensemble, with the answers that score it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bouton.compute.memory import Floats, packed
from bouton.core.progress import Progress
from bouton.models.ensemble import Ensemble, Member, Serving, Split, is_interrupted, train_members
from bouton.models.folds import FOLDS, Codes, assign_folds
from bouton.models.readout import Readout
from bouton.models.records import Answers
from bouton.models.target import Reals, Target
from bouton.network.network import Network
from bouton.network.run import Run
from bouton.network.sources import Block, Indices, Memory

# After Ctrl-C the wait must be short, so a member is scored on no more rows than this.
_HURRIED_ROWS = 2000


class Lesson(NamedTuple):
    """What there is to learn."""

    inputs: Floats
    target: Target
    truth: Reals
    weights: Reals
    """How much each row counts, in the scores too."""
    emphasis: Reals | float = 1.0
    """A further factor on the weights, for training alone."""
    groups: Codes | None = None
    time_order: Codes | None = None

    @property
    def training_weights(self) -> Reals:
        return self.weights * self.emphasis

    def block(self, readout: Readout) -> Block:
        weights = self.training_weights
        scaled = None if weights.min() == weights.max() else packed(weights / weights.mean())
        return Block(self.inputs, readout.wanted(self.truth), scaled)

    def splits(self, folds: int, rng: np.random.Generator) -> list[Split]:
        """For one round of members, which between them hold out each row once."""
        fold, rows = assign_folds(self.truth, self.groups, folds, rng), np.arange(len(self.truth))
        return [_split(rows, fold == number) for number in range(folds)]


class Latest(NamedTuple):
    """The test of a table whose rows have an order in time."""

    answers: Answers
    """One more network's, to the latest fifth."""
    earlier: Indices
    """The rows that it learned from."""
    shuffled: Answers
    """What networks like it said of held-out rows from all times."""


class Fitted(NamedTuple):
    ensemble: Ensemble
    runs: list[Run]
    """Those of the members that held-out rows judged as they trained."""
    splits: list[Split]
    """Those of the first round."""
    rows: Indices
    """The rows of `held_out`."""
    held_out: Answers
    rounds: Reals
    """sums[round, row, output], whose mean is behind `held_out`."""
    latest: Latest | None = None
    unread: Sequence[int] = ()
    """The columns that no member reads."""


Recipe = Callable[[Readout, int], Sequence[Member]]
"""Makes fresh members, given how many rows each will train on."""


def fit(
    lesson: Lesson,
    recipe: Recipe,
    rng: np.random.Generator,
    threads: int,
    progress: Progress | None,
    folds: int = FOLDS,
    serve: Serving = Memory,
    one_round: list[Split] | None = None,
) -> Fitted:
    truth, weights = lesson.truth, lesson.training_weights
    readout = Readout.for_truth(lesson.target, truth, weights)
    one_round = one_round or lesson.splits(folds, rng)
    members = list(recipe(readout, len(one_round[0].learned)))
    count = len(members)
    splits = [one_round[number % folds] for number in range(count)]
    if lesson.time_order is not None:  # One more network, which never sees the latest fifth.
        earlier, latest = np.split(packed(lesson.time_order, np.int32), [len(truth) * 4 // 5])
        splits.append(_split(earlier, np.isin(earlier, one_round[0].judged)))
        early_readout = Readout.for_truth(lesson.target, truth[earlier], weights[earlier])
        start = early_readout if readout.task != "regression" else readout
        members.append(recipe(start, len(splits[-1].learned))[0])

    runs = train_members(members, splits, lesson.block(readout), threads, progress, serve)
    if hurried := is_interrupted(runs):
        splits = [Split(own, rows[:: 1 + len(rows) // _HURRIED_ROWS]) for own, rows in splits]
    networks = [member.network for member in members]
    fitted = scored(lesson, readout, networks[:count], splits[:count], runs[:count], folds)
    if lesson.time_order is None or hurried:
        return fitted
    if runs[-1].stopped_by == "seconds" and runs[-1].epochs <= runs[0].epochs / 2:
        return fitted  # It had too little of the time to be compared with the others.
    sums = networks[-1].answer(lesson.inputs[latest], sums=True).astype(float)
    answers = fitted.ensemble.readout.answers(sums, truth[latest], lesson.weights[latest])
    return fitted._replace(latest=Latest(answers, earlier, fitted.held_out))


def scored(
    lesson: Lesson,
    readout: Readout,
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
    rounds = np.empty((len(networks) // len(first), len(rows), lesson.target.outputs))
    for number in range(len(rounds) * len(first)):
        own = splits[number].judged
        sums = networks[number].answer(lesson.inputs[own], sums=True)
        rounds[number // folds, np.searchsorted(rows, own)] = sums
    mean, truth = rounds.mean(axis=0), lesson.truth[rows]
    if len(rows):
        readout = readout.calibrated(mean, truth, lesson.training_weights[rows])
    answers = readout.answers(mean, truth, lesson.weights[rows])
    return Fitted(Ensemble(tuple(networks), readout), runs, first, rows, answers, rounds)


def _split(rows: Codes | Indices, held_out: np.ndarray) -> Split:
    if held_out.all():
        held_out = ~held_out
    return Split(packed(rows[~held_out], np.int32), packed(rows[held_out], np.int32))
