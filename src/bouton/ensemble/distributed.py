"""Train members on a Dask cluster, in tasks of a few seconds.

Each task starts from a snapshot and returns one. So a killed worker costs one task, and progress,
Ctrl-C and checkpoints work as they do on one machine.
"""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

from bouton.compute.memory import as_contiguous
from bouton.core.cluster import active_client, broadcast, cluster_error
from bouton.ensemble.folds import Split
from bouton.ensemble.members.base import FitJob, Member
from bouton.files.model_file import Saved
from bouton.preprocessing.dataset import TrainingData

TASK_SECONDS = 5.0


def train_remotely(
    jobs: Sequence[FitJob],
    pairs: Sequence[tuple[Member, Split]],
    views: Sequence[TrainingData],
    time_share: float,
    callbacks: Sequence[Callable[[], None]],
    watch: Callable[[], None],
) -> None:
    """Each of the local jobs follows its replica on a worker."""
    from distributed import KilledWorker

    client, futures = active_client(), {}
    arrays = [(data.inputs, data.targets, data.weights) for data in views]
    different = {id(array): array for own in arrays for array in own if array is not None}
    sent = {key: broadcast(array) for key, array in different.items()}

    def submit(number: int) -> None:
        if not (job := jobs[number]).is_over:
            start = job.snapshot() if job.history else None
            task = partial(_train_for, TASK_SECONDS, *pairs[number], time_share, start)
            futures[number] = client.submit(
                task, *map(sent.get, map(id, arrays[number])), pure=False
            )

    try:
        for number in range(len(jobs)):
            submit(number)
        while futures:
            time.sleep(0.005)
            for number in [number for number, future in futures.items() if future.done()]:
                jobs[number].resume(futures.pop(number).result())
                callbacks[number]()
                submit(number)
            watch()
    except (CancelledError, KilledWorker, ConnectionError) as error:
        raise cluster_error(error) from error
    finally:
        futures.clear()  # Dask drops the tasks that nobody holds.


def _train_for(
    seconds: float, member: Member, split: Split, share: float, start: Saved | None, *arrays: Any
) -> Saved:
    # Arrays may arrive at any address, and kernels need them aligned.
    aligned: list[Any] = [array if array is None else as_contiguous(array) for array in arrays]
    job, snapshots = member.fit(TrainingData(*aligned), Split.of(*split), 1, share), []
    if start:
        job.resume(start)
    deadline = time.perf_counter() + seconds

    def after_epoch() -> None:
        if job.is_over or time.perf_counter() >= deadline:
            snapshots.append(job.snapshot())

    for _ in job.slices(after_epoch):
        if snapshots:
            break
    return snapshots[0]
