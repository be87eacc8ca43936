"""Train members on a Dask cluster, in legs of a few seconds.

Each leg starts from a snapshot and returns one. So a killed worker costs one leg, and progress,
Ctrl-C and checkpoints work as they do on one machine.
"""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

from bouton.core.cluster import active_client, lost
from bouton.files.model_file import Saved
from bouton.network.trainer import Trainer

LEG_SECONDS = 5.0


def train_remotely(
    trainings: Sequence[Trainer],
    makers: Sequence[Callable[..., Trainer]],
    data: Sequence[Any],
    keepers: Sequence[Callable[[], None]],
    watch: Callable[[], None],
) -> None:
    """On a worker, a maker turns the `data` into the twin of its training, which follows it."""
    from distributed import KilledWorker

    client, legs = active_client(), {}

    def send(number: int) -> None:
        if not (training := trainings[number]).is_over:
            start = training.snapshot() if training.history else None
            leg = partial(_leg, makers[number], start, LEG_SECONDS)
            legs[number] = client.submit(leg, *data, pure=False)

    try:
        for number in range(len(trainings)):
            send(number)
        while legs:
            time.sleep(0.005)
            for number in [number for number, leg in legs.items() if leg.done()]:
                trainings[number].resume(legs.pop(number).result())
                keepers[number]()
                send(number)
            watch()
    except (CancelledError, KilledWorker, ConnectionError) as error:
        raise lost(error) from error
    finally:
        legs.clear()  # Dask drops the tasks that nobody holds.


def _leg(make: Callable[..., Trainer], start: Saved | None, seconds: float, *data: Any) -> Saved:
    training, taken = make(*data), []
    if start:
        training.resume(start)
    ends = time.perf_counter() + seconds

    def after_epoch() -> None:
        if training.is_over or time.perf_counter() >= ends:
            taken.append(training.snapshot())

    for _ in training.slices(after_epoch):
        if taken:
            break
    return taken[0]
