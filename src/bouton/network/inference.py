"""Run rows through a network, from any number of threads at once."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bouton.compute.memory import address
from bouton.compute.threads import run_round_robin
from bouton.core.arrays import Floats32
from bouton.network.kernels.passes import answer
from bouton.network.kernels.records import JOB, LAYER
from bouton.network.sources import Block
from bouton.network.state import TrainState
from bouton.network.workspace import Workspace

_PIECE_ROWS = 192
# Weights times rows, below which starting a thread costs more than it saves.
_WORTH_A_THREAD = 10**8


class _Lane:
    """Workspaces that stay pointed at a row of their own, so that a call has nothing to set up."""

    def __init__(self, states: Sequence[TrainState], logits: bool) -> None:
        sizes = states[0].architecture.sizes
        self.row = np.zeros(sizes[0], np.float32)
        self.answers = np.zeros((len(states), sizes[-1]), np.float32)
        self._workspaces = [Workspace(s.architecture, s.parameters, 1) for s in states]
        for workspace, answers in zip(self._workspaces, self.answers, strict=True):
            workspace.bind(Block(self.row[None]))
            workspace.job["answers"], workspace.job["answers_are_sums"] = address(answers), logits
        # Joining arrays of records must keep their type to the letter: a kernel has one signature.
        jobs = np.concatenate([workspace.jobs for workspace in self._workspaces], dtype=JOB)
        layers = np.concatenate([workspace.layers for workspace in self._workspaces], dtype=LAYER)
        jobs["first_layer"] = np.cumsum(jobs["layer_count"]) - jobs["layer_count"]
        self.arguments = jobs, layers, 0, 1


class RowInference:
    """Answers one row by several networks, of the same inputs and outputs, in one call."""

    def __init__(self, states: Sequence[TrainState], logits: bool) -> None:
        self._states, self._sums, self._idle = states, logits, list[_Lane]()

    def forward(self, row: Any) -> Floats32 | None:
        """answers[network, output], or None if an input is not finite."""
        try:
            lane = self._idle.pop()
        except IndexError:
            lane = _Lane(self._states, self._sums)
        lane.row[:] = row
        answers = lane.answers.copy() if answer(*lane.arguments) else None
        self._idle.append(lane)
        return answers

    def __reduce__(self) -> tuple[Any, ...]:
        # The lanes hold addresses, which mean nothing in a copy.
        return RowInference, (self._states, self._sums)


class BatchInference:
    """Lends a workspace to one call at a time. An input that is not finite gives None."""

    def __init__(self, state: TrainState) -> None:
        self._state, self._idle = state, list[Workspace]()
        self.one = RowInference([state], logits=False).forward

    def many(self, inputs: Floats32, logits: bool, threads: int) -> Floats32 | None:
        architecture, rows = self._state.architecture, len(inputs)
        answers, finite = np.empty((rows, architecture.sizes[-1]), np.float32), list[bool]()

        def fill(first: int, last: int) -> Iterator[None]:
            try:
                workspace = self._idle.pop()
            except IndexError:
                workspace = Workspace(architecture, self._state.parameters, _PIECE_ROWS)
            workspace.bind(Block(inputs))
            workspace.job["answers"], workspace.job["answers_are_sums"] = address(answers), logits
            for start in range(first, last, workspace.slice_rows):
                end = min(start + workspace.slice_rows, last)
                finite.append(answer(workspace.jobs, workspace.layers, start, end))
                yield
            workspace.bind(None)
            self._idle.append(workspace)

        parts = max(1, min(threads, rows * architecture.buffer_size // _WORTH_A_THREAD))
        jobs = [fill(rows * part // parts, rows * (part + 1) // parts) for part in range(parts)]
        if parts > 1:
            run_round_robin(jobs, parts)
        else:
            list(jobs[0])
        return answers if all(finite) else None
