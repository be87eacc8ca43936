"""One call of `Network.train`: check the rows, run the loop, and watch it."""

from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from bouton.compute.threads import thread_count
from bouton.core.errors import InputError
from bouton.core.notices import warn
from bouton.core.options import split_options
from bouton.core.progress import Progress
from bouton.core.recording import Callback, checked_callback, recorder_for
from bouton.network.base import BaseNetwork
from bouton.network.checks import checked_rows
from bouton.network.recording import RecordingSource
from bouton.network.run import Epoch, Run
from bouton.network.separability import with_separability
from bouton.network.settings import Settings
from bouton.network.sources import InMemorySource
from bouton.network.trainer import Trainer

_KEYWORDS = "sample_weight", "validation", "shuffle", "threads", "progress", "callback", "record"


def train_network(
    network: BaseNetwork,
    x: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    validation: tuple[ArrayLike, ...] | None = None,
    shuffle: bool = True,
    threads: int | None = None,
    progress: Progress | None = None,
    callback: Callback[Epoch] | None = None,
    record: bool | int = False,
    **settings: Any,
) -> Run:
    (chosen,) = split_options(settings, Settings, also=_KEYWORDS)
    architecture, state = network.architecture, network.state
    rows, held_out = checked_rows(architecture, x, y, sample_weight, chosen.loss), None
    if validation is not None:
        if not isinstance(validation, tuple | list) or len(validation) not in (2, 3):
            raise InputError("validation must be (x, y) or (x, y, sample_weight).")
        weights = validation[2] if len(validation) == 3 else None
        held_out = checked_rows(architecture, validation[0], validation[1], weights, chosen.loss)
    recorder = recorder_for(record, state.parameters.nbytes)
    watched = recorder and RecordingSource(rows, shuffle, state, recorder)
    source = watched or InMemorySource(rows, shuffle)
    scored = held_out and InMemorySource(held_out, shuffled=False)
    trainer = Trainer(
        state, source, chosen, scored, thread_count(threads), checked_callback(callback)
    )
    try:
        for _ in watched.slices(trainer) if watched else trainer.slices():
            if progress:
                progress(trainer.progress)
    finally:
        run = trainer.finish()
    if run.stopped_by == "diverged":
        warn(
            "Training diverged in epoch {epoch}: the numbers grew without bound. The network "
            "has the weights of epoch {kept}. Lower the learning rate, or scale the inputs and "
            "targets.",
            epoch=run.epochs + 1,
            kept=run.kept_epoch,
        )
    if watched:
        run = replace(run, recording=watched.recording(run, held_out))
    return with_separability(run, rows) if architecture.has_threshold_units else run
