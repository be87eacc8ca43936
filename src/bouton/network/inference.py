"""Forward passes, from any number of threads at once. Each call borrows a workspace from a pool."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bouton.compute.threads import run_round_robin
from bouton.core.arrays import Floats32
from bouton.network.kernels.loops import infer
from bouton.network.kernels.records import JobList
from bouton.network.sources import Block
from bouton.network.state import TrainState
from bouton.network.workspace import Workspace

_MICRO_BATCH_ROWS = 192
# Weights times rows, below which starting a thread costs more than it saves.
_MIN_WORK_PER_THREAD = 10**8


class _RowWorkspaces:
    """One for each network. They stay bound to one row, so that a call has nothing to set up."""

    def __init__(self, states: Sequence[TrainState], logits: bool) -> None:
        sizes = states[0].architecture.sizes
        self.row = np.zeros(sizes[0], np.float32)
        self.results = np.zeros((len(states), sizes[-1]), np.float32)
        self._workspaces = [Workspace(s.architecture, s.parameters, 1) for s in states]
        for workspace, results in zip(self._workspaces, self.results, strict=True):
            workspace.bind(Block(self.row[None]), results, logits)
        self.jobs = JobList(jobs=[workspace.job for workspace in self._workspaces])


class RowInference:
    """The low-latency path: one row through several networks of one interface, in one call."""

    def __init__(self, states: Sequence[TrainState], logits: bool) -> None:
        self._states, self._logits, self._pool = states, logits, list[_RowWorkspaces]()

    def forward(self, row: Any) -> Floats32 | None:
        """results[network, output], or None if an input is not finite."""
        try:
            own = self._pool.pop()
        except IndexError:
            own = _RowWorkspaces(self._states, self._logits)
        own.row[:] = row
        results = own.results.copy() if infer(own.jobs, 0, 1) else None
        self._pool.append(own)
        return results

    def __reduce__(self) -> tuple[Any, ...]:
        # The pool holds addresses, which mean nothing in a copy.
        return RowInference, (self._states, self._logits)


class BatchInference:
    def __init__(self, state: TrainState) -> None:
        self._state, self._pool = state, list[Workspace]()

    def forward(self, inputs: Floats32, logits: bool, threads: int) -> Floats32 | None:
        """results[row, output], or None if an input is not finite."""
        architecture, rows = self._state.architecture, len(inputs)
        results, finite = np.empty((rows, architecture.sizes[-1]), np.float32), list[bool]()

        def fill(start: int, end: int) -> Iterator[None]:
            try:
                workspace = self._pool.pop()
            except IndexError:
                most = architecture.micro_batch_rows(_MICRO_BATCH_ROWS)
                workspace = Workspace(architecture, self._state.parameters, most, in_place=True)
            workspace.bind(Block(inputs), results, logits)
            yield from map(finite.append, workspace.forward_slices(start, end))
            workspace.release()
            self._pool.append(workspace)

        work = rows * (architecture.buffer_size + architecture.map_work)
        parts = max(1, min(threads, work // _MIN_WORK_PER_THREAD))
        jobs = [fill(rows * part // parts, rows * (part + 1) // parts) for part in range(parts)]
        if parts > 1:
            run_round_robin(jobs, parts)
        else:
            list(jobs[0])
        return results if all(finite) else None
