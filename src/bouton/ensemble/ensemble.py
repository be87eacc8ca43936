"""Train a model's networks side by side, each judged by rows that it does not train on."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from bouton.compute.memory import as_contiguous
from bouton.compute.threads import run_round_robin
from bouton.core.arrays import Floats, Floats32, Ints32
from bouton.core.cluster import cluster_threads, sent
from bouton.core.errors import InputError
from bouton.core.notices import notify
from bouton.core.progress import Progress
from bouton.ensemble.checkpoints import active_checkpoint, fingerprint
from bouton.ensemble.distributed import train_remotely
from bouton.files.model_file import Saved, nest, unnest
from bouton.network.inference import RowInference
from bouton.network.network import Network
from bouton.network.run import Run
from bouton.network.settings import Settings
from bouton.network.sources import Block, DataSource, InMemorySource
from bouton.network.trainer import Trainer
from bouton.objectives.head import OutputHead

_ROWS_A_SLICE = 4096


class Member(NamedTuple):
    network: Network
    settings: Settings


@dataclass(frozen=True)
class Ensemble:
    networks: tuple[Network, ...]
    readout: OutputHead

    def sums(self, inputs: Floats32) -> Floats32:
        """The last layers' sums[member, row, output]."""
        if len(inputs) == 1 and (sums := self._by_row.forward(inputs)) is not None:
            return sums[:, None]
        return np.array([network.forward(inputs, logits=True) for network in self.networks])

    def mean(self, sums: Floats32) -> Floats:
        # In the members' order, so that a row gets the same bits alone as among others.
        return np.asarray(np.add.accumulate(sums, dtype=np.float64)[-1] / len(sums))

    @cached_property
    def _by_row(self) -> RowInference:
        return RowInference([network.state for network in self.networks], logits=True)

    def mean_sums(self, inputs: Floats32, threads: int = 1) -> Floats:
        """sums[row, output], which the readout turns into estimates."""
        means = np.empty((len(inputs), len(self.readout.neutral)))

        def fill(starts: range) -> Iterator[None]:
            for start in starts:
                rows = slice(start, start + _ROWS_A_SLICE)
                means[rows] = self.mean(self.sums(inputs[rows]))
                yield

        starts = range(0, len(inputs), _ROWS_A_SLICE)
        if len(starts) > 1 and threads > 1:
            run_round_robin((fill(starts[thread::threads]) for thread in range(threads)), threads)
        else:
            list(fill(starts))
        return means

    def to_saved(self) -> Saved:
        members = [network.to_saved() for network in self.networks]
        facts = {"readout": self.readout.to_json(), "members": [m.facts for m in members]}
        arrays = (nest(f"member{n}", member.arrays) for n, member in enumerate(members))
        return Saved("ensemble", facts, dict(ChainMap(*arrays)))

    @classmethod
    def from_saved(cls, saved: Saved, inputs: int, curves: tuple[int, ...]) -> Self:
        readout = OutputHead.from_json(saved.facts["readout"])
        networks = tuple(
            Network.from_saved(Saved("network", facts, unnest(f"member{number}", saved.arrays)))
            for number, facts in enumerate(saved.facts["members"])
        )
        # The kernels trust these shapes, so a file must not be able to lie about them.
        shapes = {
            (a.sizes[0], a.embeddings, a.sizes[-1]) for a in (n.architecture for n in networks)
        }
        if shapes != {(inputs, curves, len(readout.neutral))}:
            raise ValueError("the networks do not fit the encoding")
        return cls(networks, readout)


class Split(NamedTuple):
    """The rows that a member trains on, and those that it holds out."""

    learned: Ints32
    judged: Ints32


Serving = Callable[[Block, bool], DataSource]
"""Makes a source of the rows in a block's `order`, given whether they are to be learned from."""


def train_members(
    members: Sequence[Member],
    splits: Sequence[Split],
    rows: Block,
    threads: int,
    progress: Progress | None = None,
    serve: Serving = InMemorySource,
) -> list[Run]:
    """Ctrl-C leaves each member its best weights so far, and shows in its run's `stopped_by`."""
    trainings = [
        _training(member, split, rows, serve, threads // len(members) or 1)
        for member, split in zip(members, splits, strict=True)
    ]
    keepers: list[Callable[[], None]] = [lambda: None] * len(members)
    if checkpoint := active_checkpoint():
        checkpoint.resume(fingerprint(_makings(members, splits, rows, serve)), trainings)
        keepers = [checkpoint.keeper(*numbered) for numbered in enumerate(trainings)]

    def watch() -> None:
        if checkpoint:
            checkpoint.save_if_due()
        if progress:
            progress(sum(training.progress for training in trainings) / len(trainings))

    with suppress(KeyboardInterrupt):
        if (slots := cluster_threads()) and serve is InMemorySource:
            share = min(slots / len(members), 1.0)
            makers = [partial(_twin, m, s, share) for m, s in zip(members, splits, strict=True)]
            train_remotely(
                trainings, makers, [a if a is None else sent(a) for a in rows[:3]], keepers, watch
            )
        else:
            if slots:
                notify("Images and streamed tables train on this machine, not on the cluster.")
            run_round_robin(map(Trainer.slices, trainings, keepers), threads, watch)
    if checkpoint:
        checkpoint.save()
    runs = [training.finish() for training in trainings]
    if any(run.stopped_by == "diverged" for run in runs):
        raise InputError(
            "Training diverged: the weights grew without bound. Lower the learning rate, which "
            f"was {members[0].settings.learning_rate:g}."
        )
    return runs


def is_interrupted(runs: Sequence[Run]) -> bool:
    return any(run.stopped_by == "interrupted" for run in runs)


def raise_if_interrupted(runs: Sequence[Run]) -> None:
    """For a caller of `train_members` that has no use for half-trained networks."""
    if is_interrupted(runs):
        raise KeyboardInterrupt


def _training(member: Member, split: Split, rows: Block, serve: Serving, threads: int) -> Trainer:
    network, settings = member
    validation = serve(rows._replace(order=split.judged), False) if len(split.judged) else None
    if not validation:
        settings = replace(settings, keep_best=False, patience=None)
    source = serve(rows._replace(order=split.learned), True)
    return Trainer(network.state, source, settings, validation, threads)


def _twin(member: Member, split: Split, share: float, *arrays: Floats32 | None) -> Trainer:
    """On a worker. Members that wait their turn get only a `share` of any time limit."""
    if seconds := member.settings.seconds:
        member = member._replace(settings=replace(member.settings, seconds=seconds * share))
    # Arrays may arrive at any address.
    inputs, targets, weights = (None if array is None else as_contiguous(array) for array in arrays)
    aligned = Split(*(as_contiguous(order, np.int32) for order in split))
    return _training(
        member, aligned, Block(as_contiguous(inputs), targets, weights), InMemorySource, 1
    )


def _makings(
    members: Sequence[Member], splits: Sequence[Split], rows: Block, serve: Serving
) -> Iterator[object]:
    """All that decides how these members turn out."""
    starts = range(0, len(rows.inputs), _ROWS_A_SLICE)
    yield from (rows.inputs[start : start + _ROWS_A_SLICE] for start in starts)
    yield from (rows.targets, rows.weights)
    for (network, settings), split in zip(members, splits, strict=True):
        yield from (network.architecture, network.state.key, settings, *split)
        yield from network.parameters.values()
    # A source may hold more rows than the block does, or change them.
    source = serve(rows._replace(order=splits[0].learned), True)
    yield from (getattr(source, "digest", None), source.block(1, 0).inputs[:8])
