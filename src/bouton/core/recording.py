"""Watch a run: by a callback as it goes, or by snapshots that are kept for later."""

from collections.abc import Callable
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from bouton.core.checks import require_memory, whole
from bouton.core.errors import InputError

Snapshot = TypeVar("Snapshot")
Event = TypeVar("Event")
# Called on the caller's thread. A true result ends the run.
Callback: TypeAlias = Callable[[Event], object]

# Frames are held in memory, and more than the second seldom fit in a file.
DEFAULT_SNAPSHOTS, _MAX_SNAPSHOTS = 80, 300


def checked_callback(callback: Callback[Event] | None) -> Callback[Event] | None:
    if not (callback is None or callable(callback)):
        raise InputError(f"callback must be a function, not {callback!r}.")
    return callback


class Recorder(Generic[Snapshot]):
    """Keeps at most so many snapshots of a run whose length is not known in advance.

    When it is full it drops every other one. The gaps also widen along a long run, since a
    learner changes most at the start.
    """

    def __init__(self, most: int) -> None:
        self._most, self._stride, self._step = most, 1, -1
        self._snapshots: list[Snapshot] = []

    @property
    def due(self) -> int:
        """The step of the next snapshot."""
        even = len(self._snapshots) * self._stride
        return even + max(even - self._most, 0) ** 2 // self._most

    def offer(self, take: Callable[[], Snapshot], step: int | None = None) -> None:
        """Call `take` if a snapshot is due. Steps count from 0; by default, one an offer."""
        self._step = self._step + 1 if step is None else step
        while self._step >= self.due:
            if len(self._snapshots) < self._most - 1:  # One place is kept for `finish`.
                self._snapshots.append(take())
                return
            self._snapshots, self._stride = self._snapshots[::2], 2 * self._stride

    def finish(self, last: Snapshot) -> list[Snapshot]:
        return [*self._snapshots, last]


def snapshot_limit(record: bool | int) -> int:
    if isinstance(record, bool | np.bool_):
        return DEFAULT_SNAPSHOTS
    return whole("record, unless it is True or False,", record, 2, _MAX_SNAPSHOTS)


def recorder_for(record: bool | int, snapshot_bytes: int = 0) -> Recorder[Any] | None:
    """From the option `record`: False, True, or the most snapshots to keep."""
    if not record:
        return None
    most, cure = snapshot_limit(record), "Keep fewer, as record=10 does."
    require_memory(most * snapshot_bytes, f"A recording of {most} snapshots", cure)
    return Recorder(most)


def thinned(count: int, record: bool | int = True) -> list[int]:
    """Of a run that is over and had so many states, those that a recorder would have kept."""
    recorder = Recorder[int](snapshot_limit(record))
    while recorder.due < count - 1:
        recorder.offer(lambda: recorder.due, recorder.due)
    return recorder.finish(count - 1)
