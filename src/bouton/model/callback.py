"""The callback of `train`. It ends the members' training by the way that Ctrl-C takes."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import NamedTuple

from bouton.core.progress import Progress
from bouton.core.recording import Callback


class TrainingStep(NamedTuple):
    """What a callback sees. Many members train at once, so there is no one epoch or loss."""

    progress: float
    """The share of the training that is done."""
    seconds: float


class TrainingWatcher:
    """A `Progress` that also asks the callback whether to go on."""

    def __init__(
        self, progress: Progress | None, callback: Callback[TrainingStep] | None, started: float
    ) -> None:
        self._progress, self._callback, self._started = progress, callback, started
        self.has_stopped = False

    def __call__(self, done: float) -> None:
        if self._progress:
            self._progress(done)
        if self.tell(done):
            self.has_stopped = True
            raise KeyboardInterrupt

    def tell(self, done: float) -> object:
        """The callback's answer. Once it has stopped the run, it is not asked again."""
        if self.has_stopped or not self._callback:
            return self.has_stopped
        return self._callback(TrainingStep(done, perf_counter() - self._started))

    @contextmanager
    def stoppable(self) -> Iterator[None]:
        """The callback may end this block. A real Ctrl-C passes through."""
        had_stopped = self.has_stopped
        try:
            yield
        except KeyboardInterrupt:
            if self.has_stopped == had_stopped:
                raise
