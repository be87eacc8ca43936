"""Run rows through a network, from any number of threads at once."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bouton.compute.memory import Floats, address
from bouton.compute.threads import take_turns
from bouton.network.kernels.passes import answer
from bouton.network.sources import Block
from bouton.network.state import State
from bouton.network.workspace import Workspace

_PIECE_ROWS = 96
# Weights times rows, below which starting a thread costs more than it saves.
_WORTH_A_THREAD = 10**8


class _SingleRow:
    """A workspace that stays pointed at a row of its own, so that a call has nothing to set up."""

    def __init__(self, state: State, sums: bool) -> None:
        sizes = state.architecture.sizes
        self.row, self.answers = np.zeros(sizes[0], np.float32), np.zeros(sizes[-1], np.float32)
        self._workspace = workspace = Workspace(state.architecture, state.parameters, 1)
        workspace.point_at(Block(self.row[None]))
        workspace.job["answers"], workspace.job["answers_are_sums"] = address(self.answers), sums
        self.arguments = workspace.jobs, workspace.layers, 0, 1


class Answerer:
    """Lends a workspace to one call at a time. An input that is not finite gives None."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._idle: list[Workspace] = []
        self._idle_singles: tuple[list[_SingleRow], ...] = ([], [])

    def one(self, row: Any, sums: bool = False) -> Floats | None:
        idle = self._idle_singles[sums]
        try:
            single = idle.pop()
        except IndexError:
            single = _SingleRow(self._state, sums)
        single.row[:] = row
        answers = single.answers.copy() if answer(*single.arguments) else None
        idle.append(single)
        return answers

    def many(self, inputs: Floats, sums: bool, threads: int) -> Floats | None:
        architecture, rows = self._state.architecture, len(inputs)
        answers, finite = np.empty((rows, architecture.sizes[-1]), np.float32), list[bool]()

        def fill(first: int, last: int) -> Iterator[None]:
            try:
                workspace = self._idle.pop()
            except IndexError:
                workspace = Workspace(architecture, self._state.parameters, _PIECE_ROWS)
            workspace.point_at(Block(inputs))
            workspace.job["answers"], workspace.job["answers_are_sums"] = address(answers), sums
            for start in range(first, last, workspace.slice_rows):
                end = min(start + workspace.slice_rows, last)
                finite.append(answer(workspace.jobs, workspace.layers, start, end))
                yield
            workspace.point_at(None)
            self._idle.append(workspace)

        parts = max(1, min(threads, rows * architecture.cells // _WORTH_A_THREAD))
        jobs = [fill(rows * part // parts, rows * (part + 1) // parts) for part in range(parts)]
        if parts > 1:
            take_turns(jobs, parts)
        else:
            list(jobs[0])
        return answers if all(finite) else None
