"""From encoded rows to a calibrated ensemble, with the answers that score it."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bouton.compute.memory import Floats, packed
from bouton.core.progress import Progress
from bouton.models.blending import shares_of_kinds
from bouton.models.ensemble import Ensemble, Member, Serving, Split, train_members
from bouton.models.folds import FOLDS, Codes, assign_folds
from bouton.models.readout import Readout
from bouton.models.records import Answers
from bouton.models.target import Reals, Target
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

    def block(self, readout: Readout) -> Block:
        weights = self.weights * self.emphasis
        scaled = None if weights.min() == weights.max() else packed(weights / weights.mean())
        return Block(self.inputs, readout.wanted(self.truth), scaled)


class Fitted(NamedTuple):
    ensemble: Ensemble
    runs: list[Run]
    held_out: Answers
    latest: tuple[Answers, Indices] | None
    """The answers to the latest rows, and the earlier rows that they were learned from."""
    judged: list[Indices]
    """The rows that each of the first members did not train on. Sorted, they are `held_out`'s."""
    sums: Reals
    """The sums behind `held_out`."""
    scatter: Reals | float = 0.0
    """For each output, the variance of those sums that comes from the members' own chance."""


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
) -> Fitted:
    truth, weights = lesson.truth, lesson.weights * lesson.emphasis
    readout = Readout.for_truth(lesson.target, truth, weights)
    fold = assign_folds(truth, lesson.groups, folds, rng)
    members = list(recipe(readout, int(np.sum(fold != 0))))
    splits = [_split(fold, number % folds, np.arange(len(truth))) for number in range(len(members))]
    count = len(members)
    if lesson.time_order is not None:  # One more network, which never sees the latest fifth.
        earlier, latest = np.split(packed(lesson.time_order, np.int32), [len(truth) * 4 // 5])
        splits.append(_split(fold, 0, earlier))
        early_readout = Readout.for_truth(lesson.target, truth[earlier], weights[earlier])
        start = early_readout if readout.task != "regression" else readout
        members.append(recipe(start, len(splits[-1].learned))[0])

    runs = train_members(members, splits, lesson.block(readout), threads, progress, serve)
    hurried = any(run.stopped_by == "interrupted" for run in runs)

    def sums(member: Member, rows: Indices) -> Floats:
        return member.network.answer(lesson.inputs[rows], sums=True)

    judged = [split.judged for split in splits[: min(count, folds)]]
    if hurried:
        judged = [rows[:: 1 + len(rows) // _HURRIED_ROWS] for rows in judged]
    rows = np.sort(np.concatenate(judged))
    # Each round of the folds is one kind of member. A last, short round has no answer of its own
    # to some rows, and so follows the first there.
    by_kind = np.zeros((math.ceil(count / folds), len(rows), lesson.target.outputs))
    for number, member in enumerate(members[:count]):
        own = judged[number % folds]
        kinds = slice(None) if number < folds else number // folds
        by_kind[kinds, np.searchsorted(rows, own)] = sums(member, own)
    shares = np.full(len(by_kind), 1 / len(by_kind))
    if len(rows) and len(by_kind) > 1 and not hurried:
        shares = shares_of_kinds(by_kind, readout, truth[rows], weights[rows])
    held_out = np.einsum("k,kro->ro", shares, by_kind)
    if len(rows):
        readout = readout.calibrated(held_out, truth[rows], weights[rows])
    late = None
    if lesson.time_order is not None and not hurried:
        foreseen = sums(members[-1], latest).astype(float)
        late = readout.answers(foreseen, truth[latest], lesson.weights[latest]), earlier
    says = shares.repeat(folds)[:count]
    networks = tuple(member.network for member in members[:count])
    ensemble = Ensemble(networks, readout, tuple((says / says.sum()).tolist()))
    answers = readout.answers(held_out, truth[rows], lesson.weights[rows])
    scatter: Reals | float = 0.0
    if len(rows) and count >= 2 * folds:
        scatter = by_kind.var(axis=0, ddof=1).mean(axis=0) * np.sum(shares**2)
    return Fitted(ensemble, runs[:count], answers, late, judged, held_out, scatter)


def _split(fold: Codes, held_out: int, among: Codes | Indices) -> Split:
    out = fold[among] == held_out
    if out.all():
        out = ~out
    return Split(packed(among[~out], np.int32), packed(among[out], np.int32))
