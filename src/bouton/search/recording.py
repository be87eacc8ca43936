"""Record a search: the points that it is trying, and the best so far."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.recording import Recorder
from bouton.display.animation import Animation
from bouton.search.evaluation import Function
from bouton.search.result import SearchSnapshot
from bouton.search.spaces import GeneSpace, Points, Space
from bouton.search.tracker import Tracker

# A method that tries one point at a time is shown by a trail of so many.
_TRAIL, _MOST_POINTS, _MOST_GENES = 12, 200, 40


@dataclass(frozen=True)
class SearchRecording:
    space: GeneSpace | None
    """None for a user's states, which have no picture."""
    snapshots: list[SearchSnapshot]
    history: np.recarray[Any, Any]
    method: str
    vectorized: bool

    def animation(self, landscape: Function | None = None) -> Animation:
        from bouton.search.animation import searching

        return searching(
            self.space, self.snapshots, self.history, self.method, landscape, self.vectorized
        )


class SearchWatcher:
    def __init__(self, recorder: Recorder[SearchSnapshot], space: Space, tracker: Tracker) -> None:
        self._recorder, self._tracker = recorder, tracker
        self._space = space if isinstance(space, GeneSpace) else None
        self._latest: deque[tuple[Floats, Floats]] = deque(maxlen=_TRAIL)

    def add(self, points: Points, costs: Floats) -> None:
        if len(costs) > 1 or (self._latest and len(self._latest[-1][1]) > 1):
            self._latest.clear()
        count = min(len(costs), _MOST_POINTS)
        self._latest.append((self._genes(points[:count]), costs[:count].copy()))
        if self._tracker.evaluations > 1:  # Every method first tries its origin alone.
            self._recorder.offer(self._snapshot)

    def _genes(self, points: Points) -> Floats:
        return points[:, :_MOST_GENES].copy() if self._space else np.empty((len(points), 0))

    def _snapshot(self) -> SearchSnapshot:
        best, cost, _ = self._tracker.best
        assert best is not None
        points, costs = map(np.concatenate, zip(*self._latest, strict=True))
        return SearchSnapshot(self._tracker.evaluations, points, costs, self._genes(best), cost)

    def recording(
        self, history: np.recarray[Any, Any], method: str, vectorized: bool
    ) -> SearchRecording | None:
        if not self._latest:
            return None
        snapshots = self._recorder.finish(self._snapshot())
        return SearchRecording(self._space, snapshots, history, method, vectorized)
