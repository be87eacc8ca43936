"""Watch a route's search: tell a callback how it stands, and keep snapshots of that."""

from dataclasses import dataclass, replace

import numpy as np

from bouton.core.recording import Callback, Recorder
from bouton.core.stopping import Stopped
from bouton.display.animation import Animation
from bouton.routes.places import Places
from bouton.routes.problem import RouteProblem
from bouton.routes.run import RouteRun
from bouton.routes.solvers.reduction import Reduction
from bouton.routes.step import RouteStep

# A step shows up to so many of a population, and fewer where the routes are long.
_MOST_OTHERS, _MOST_STOPS = 25, 20_000


def step_bytes(places: int) -> int:
    """The most that one step holds: the best route, and those that are being tried."""
    return 8 * places * (1 + _others_shown(places))


def _others_shown(places: int) -> int:
    return min(_MOST_OTHERS, 2 + _MOST_STOPS // places)


@dataclass(frozen=True)
class RouteRecording:
    places: Places
    problem: RouteProblem
    method: str
    steps: list[RouteStep]

    def animation(self) -> Animation:
        from bouton.routes.animation import untangling

        return untangling(self.places, self.problem, self.method, self.steps)


class RouteWatcher:
    def __init__(
        self,
        reduction: Reduction,
        callback: Callback[RouteStep] | None,
        recorder: Recorder[RouteStep] | None,
    ) -> None:
        self._reduction, self._callback, self._recorder = reduction, callback, recorder
        self._seen: tuple[int, int, int] | None = None

    def __call__(self, run: RouteRun) -> None:
        """Does nothing unless the search has moved on since the last call."""
        before, now = self._seen, (run.cost, run.bound, run.iterations)
        if not run.is_feasible or now == before:
            return
        self._seen = now
        if self._recorder and (len(run.trying) or not before or run.cost < before[0]):
            self._recorder.offer(lambda: self._step(run))
        if self._callback and self._callback(self._step(run)):
            raise Stopped("callback")

    def snapshots(self, run: RouteRun) -> list[RouteStep] | None:
        return (
            self._recorder.finish(replace(self._step(run), trying=[])) if self._recorder else None
        )

    def _step(self, run: RouteRun) -> RouteStep:
        expand, problem = self._reduction.expand, run.problem
        most = _others_shown(len(problem))
        trying = [
            expand(order[not problem.closed :].astype(np.int64)) for order in run.trying[:most]
        ]
        with run.lock:  # Other threads may be at work.
            nodes, cost = run.best, run.cost
        length, bound = run.length_of(cost), run.length_of(min(run.bound, cost))
        best = expand(problem.places_of(nodes))
        return RouteStep(best, length, bound, run.iterations, trying, run.temperature)
