"""Record a network as it trains: between any two updates, and with no change to the loop."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from bouton.core.checks import names_given
from bouton.core.recording import Recorder
from bouton.display.animation import Animation
from bouton.network.architecture import Architecture
from bouton.network.base import BaseNetwork
from bouton.network.inspection.names import NamedNetwork
from bouton.network.run import Run
from bouton.network.sources import Block, InMemorySource
from bouton.network.state import TrainState, WeightsSnapshot
from bouton.network.trainer import Trainer

_MOST_ROWS = 1000


@dataclass(frozen=True)
class TrainingRecording:
    architecture: Architecture
    snapshots: list[WeightsSnapshot]
    rows: dict[str, Block]
    """A sample of the training rows, and of any validation rows."""
    ending: str
    input_names: Sequence[str] = ()
    output_names: Sequence[str] = ()
    """For pictures, where `animate` is given none."""

    def animation(
        self,
        inputs: Sequence[str] = (),
        outputs: Sequence[str] = (),
        shape: Sequence[int] | None = None,
    ) -> Animation:
        from bouton.network.plots.learning import LearningFrames

        last = BaseNetwork.from_parameters(self.architecture, self.snapshots[-1].parameters, 0)
        names = names_given(inputs) or self.input_names, names_given(outputs) or self.output_names
        named = NamedNetwork(last, *names, shape)
        return LearningFrames(named, self.snapshots, self.rows).animation(self.ending)


class RecordingSource:
    """Rows in memory, in blocks that end wherever a snapshot may be due."""

    def __init__(
        self, rows: Block, shuffled: bool, state: TrainState, recorder: Recorder[WeightsSnapshot]
    ) -> None:
        self.rows, self._state, self._recorder = rows.rows, state, recorder
        self._whole = rows._replace(order=np.arange(self.rows, dtype=np.int32))
        self._source, self._key = InMemorySource(self._whole, shuffled), -1
        self._first_epoch, self._rows_to_due = state.epoch, self.rows

    def block(self, key: int, row: int, progress: float = 0.0) -> Block:
        if not key:  # The rows are being scored, and the sums must add up as they do unwatched.
            return self._source.block(key, row)
        if key != self._key:
            self._key, self._order = key, np.asarray(self._source.block(key, row).order)
        return self._whole._replace(order=self._order[row : row + self._rows_to_due], start=row)

    def slices(self, trainer: Trainer) -> Iterator[None]:
        """The trainer's, with a snapshot after those where one is due."""
        batch_size = trainer.workspace.job.batch_size
        for _ in chain([None], trainer.slices()):
            self._recorder.offer(lambda: self._snapshot(trainer.steps), trainer.steps)
            self._rows_to_due = max(self._recorder.due - trainer.steps, 1) * batch_size
            yield

    def _snapshot(self, step: int) -> WeightsSnapshot:
        state = self._state
        epoch = state.epoch - self._first_epoch + state.row / self.rows
        row = self._whole.inputs[self._order[state.row - 1]].copy() if step else None
        return WeightsSnapshot(step, epoch, state.architecture.unpack(state.parameters), row)

    def recording(self, run: Run, validation: Block | None) -> TrainingRecording:
        last, ending = self._snapshot(run.steps)._replace(row=None), ""
        if run.kept_epoch < run.epochs or run.stopped_by == "diverged":
            last, ending = last._replace(epoch=run.kept_epoch), "the weights that are kept"
        blocks = {"training": self._whole, "validation": validation}
        rows = {name: _sample(block) for name, block in blocks.items() if block}
        return TrainingRecording(
            self._state.architecture, self._recorder.finish(last), rows, ending
        )


def _sample(rows: Block) -> Block:
    chosen = np.random.default_rng(0).choice(rows.rows, min(rows.rows, _MOST_ROWS), replace=False)
    weights = None if rows.weights is None else rows.weights[chosen]
    return Block(rows.inputs[chosen], np.asarray(rows.targets)[chosen], weights)
