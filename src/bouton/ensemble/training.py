"""Train members side by side, on this machine's threads or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from bouton.compute.threads import run_round_robin
from bouton.core.cluster import cluster_threads
from bouton.core.errors import InputError
from bouton.core.notices import notify
from bouton.core.progress import Progress
from bouton.ensemble.checkpoints import active_checkpoint, fingerprint
from bouton.ensemble.distributed import train_remotely
from bouton.ensemble.folds import Split
from bouton.ensemble.members.base import Member
from bouton.network.run import Run
from bouton.preprocessing.dataset import TrainingData, load_from_memory

_HASHED_AT_ONCE = 4096


def train_members(
    members: Sequence[Member],
    splits: Sequence[Split],
    data: TrainingData,
    threads: int,
    progress: Progress | None = None,
) -> list[Run]:
    """Ctrl-C leaves each member in its best state so far, and shows in its run's `stopped_by`."""
    pairs = list(zip(members, splits, strict=True))
    by_rows = {split.train.tobytes(): split.train for split in splits} if data.refit else {}
    refitted = {key: data.for_rows(rows) for key, rows in by_rows.items()}
    views = [refitted[split.train.tobytes()] if refitted else data for split in splits]
    share = threads // len(members) or 1
    jobs = [
        member.fit(own, split, share, data.time_share)
        for (member, split), own in zip(pairs, views, strict=True)
    ]
    callbacks: list[Callable[[], None]] = [lambda: None] * len(jobs)
    if checkpoint := active_checkpoint():
        checkpoint.resume(fingerprint(_determinants(pairs, data)), jobs)
        callbacks = [partial(checkpoint.record, *numbered) for numbered in enumerate(jobs)]

    def watch() -> None:
        if checkpoint:
            checkpoint.save_if_due()
        if progress:
            progress(sum(job.progress for job in jobs) / len(jobs))

    with suppress(KeyboardInterrupt):
        if (slots := cluster_threads()) and data.loader is load_from_memory:
            train_remotely(
                jobs, pairs, views, data.time_share * min(slots / len(jobs), 1.0), callbacks, watch
            )
        else:
            if slots:
                notify("Images and streamed tables train on this machine, not on the cluster.")
            parallel, gil_bound = list[Iterator[None]](), list[Iterator[None]]()
            for (member, split), job, callback in zip(pairs, jobs, callbacks, strict=True):
                is_bound = len(split.train) < member.gil_bound_rows
                (gil_bound if is_bound else parallel).append(job.slices(callback))
            run_round_robin(parallel, threads, watch, gil_bound)
    if checkpoint:
        checkpoint.save()
    runs = [job.finish() for job in jobs]
    for member, run in zip(members, runs, strict=True):
        if run.stopped_by == "diverged":
            raise InputError(
                f"Training diverged in {member}: the weights grew without bound. Lower the rate."
            )
    return runs


def is_interrupted(runs: Sequence[Run]) -> bool:
    return any(run.stopped_by == "interrupted" for run in runs)


def raise_if_interrupted(runs: Sequence[Run]) -> None:
    """For a caller of `train_members` that has no use for half-trained members."""
    if is_interrupted(runs):
        raise KeyboardInterrupt


def _determinants(pairs: Sequence[tuple[Member, Split]], data: TrainingData) -> Iterator[object]:
    """All that decides how these members turn out."""
    for start in range(0, len(data.inputs), _HASHED_AT_ONCE):
        yield data.inputs[start : start + _HASHED_AT_ONCE]
    yield from (data.targets, data.weights, data.digest)
    for member, split in pairs:
        yield from (*member.fingerprint(), *split)
    # A loader may change the rows, as augmentation does.
    yield data.load(pairs[0][1].train, training=True).block(1, 0).inputs[:8]
