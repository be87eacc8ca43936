"""`Network.train`: check the rows, run the loop, and watch it."""

from dataclasses import replace
from inspect import getfullargspec
from typing import Any

from numpy.typing import ArrayLike

from bouton.compute.threads import thread_count
from bouton.core.errors import InputError
from bouton.core.notices import warn
from bouton.core.options import split_options
from bouton.core.progress import Progress
from bouton.core.recording import Callback, checked_callback, recorder_for
from bouton.network.base import BaseNetwork
from bouton.network.checks import checked_rows, warn_if_too_few_to_normalize
from bouton.network.recording import RecordingSource
from bouton.network.run import Epoch, Run
from bouton.network.separability import with_separability
from bouton.network.settings import Settings
from bouton.network.sources import Block, InMemorySource
from bouton.network.trainer import Trainer


class TrainableNetwork(BaseNetwork):
    def train(
        self,
        x: ArrayLike,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        validation: tuple[ArrayLike, ...] | None = None,
        shuffle: bool = True,
        threads: int | None = None,
        progress: Progress | None = None,
        callback: Callback[Epoch] | None = None,
        record: bool | int = False,
        **settings: Any,
    ) -> Run:
        """Go on training from where the last call ended.

        Args:
            x: A row of inputs for each example.
            y: A row of target outputs for each; for a softmax, class indices.
            sample_weight: How much each row counts.
            validation: `(x, y)` or `(x, y, sample_weight)`, scored after each epoch.
            shuffle: Whether each epoch takes the rows in a new order.
            threads: At most this many; by default, one for each core. The result is the same.
            progress: Called with the share of the run that is done.
            callback: Called with each epoch's entry of the history. A true result ends the run.
            record: Keep snapshots for the result's `animate`: True, or at most so many.
            **settings: `epochs`, `batch_size`, `optimizer`, `learning_rate`, `momentum`, `loss`,
                `dropout`, `weight_decay`, `schedule`, `warmup`, `calming`, `stop_error`,
                `stop_accuracy`, `patience`, `seconds` and the others in docs/network.md.
        """
        (chosen,) = split_options(settings, Settings, also=_KEYWORDS)
        architecture, state = self.architecture, self.state
        rows = checked_rows(architecture, x, y, sample_weight, chosen.loss)
        held_out = None if validation is None else self._validation_rows(validation, chosen.loss)
        if architecture.has_batch_norm:
            warn_if_too_few_to_normalize(chosen.batch_size)
        recorder = recorder_for(record, state.parameters.nbytes)
        recorded = recorder and RecordingSource(rows, shuffle, state, recorder)
        source = recorded or InMemorySource(rows, shuffle)
        scored = held_out and InMemorySource(held_out, shuffled=False)
        trainer = Trainer(
            state, source, chosen, scored, thread_count(threads), checked_callback(callback)
        )
        try:
            for _ in recorded.slices(trainer) if recorded else trainer.slices():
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
        if recorded:
            run = replace(run, recording=recorded.recording(run, held_out))
        return with_separability(run, rows) if architecture.has_threshold_units else run

    def _validation_rows(self, validation: tuple[ArrayLike, ...], loss: str | None) -> Block:
        if not isinstance(validation, tuple | list) or len(validation) not in (2, 3):
            raise InputError("validation must be (x, y) or (x, y, sample_weight).")
        x, y, *weights = validation
        return checked_rows(self.architecture, x, y, weights[0] if weights else None, loss)


_KEYWORDS = getfullargspec(TrainableNetwork.train).kwonlyargs
