"""Several threads on one network, for as long as that is faster than one.

The bits are the same either way, so the choice can be left to the clock. That also covers a
machine that is busy, or that has fewer cores to give than it shows.
"""

from concurrent.futures import ThreadPoolExecutor, wait
from time import perf_counter

import numpy as np

from bouton.compute.barrier import CALLED_OFF, MEETING_CELLS
from bouton.compute.memory import address, aligned_zeros
from bouton.network.kernels.passes import learn
from bouton.network.workspace import Workspace

# Weights times rows in one stage, below which a thread's share is not worth a meeting.
_LEAST_SHARE = 150_000
_LONGEST_WAIT = 64


class Team:
    def __init__(self, workspace: Workspace, threads: int) -> None:
        self._workspace = workspace
        self.size = max(
            1, min(threads, workspace.piece_work // len(workspace.layers) // _LEAST_SHARE)
        )
        self._pool = ThreadPoolExecutor(self.size, thread_name_prefix="bouton")
        self._meeting = aligned_zeros(MEETING_CELLS).view(np.int32)
        self._seats = [workspace.seat(thread) for thread in range(1, self.size)]
        # Rows a second, by the number of threads.
        self._pace = {1: 0.0, self.size: 0.0}
        self._favoured, self._slices_to_trial, self._wait = self.size, 1, 4
        # On a busy machine each meeting may cost milliseconds, so a team starts with short slices.
        self._pieces_together = 1

    def learn(self) -> None:
        """Train for one slice."""
        workspace, job = self._workspace, self._workspace.job
        row = int(job["row"])
        if self.size == 1:
            learn(workspace.jobs, workspace.layers, row + workspace.slice_rows)
            return
        is_trial = self._slices_to_trial == 0
        threads = 1 + self.size - self._favoured if is_trial else self._favoured
        most, started = workspace.slice_rows * threads, perf_counter()
        if threads > 1:
            rows = min(most, self._pieces_together * workspace.piece_rows)
            self._learn_together(row + rows)
        else:
            rows = most // 2 + 1 if is_trial else most
            learn(workspace.jobs, workspace.layers, row + rows)
        seconds = perf_counter() - started
        if threads > 1:
            self._pieces_together = max(
                1, int(rows / workspace.piece_rows * min(4, 0.03 / seconds))
            )
            if seconds < 0.002 and rows < most and job["row"] == row + rows:
                return  # Too short to judge by.
        self._judge(threads, (int(job["row"]) - row) / seconds, is_trial)

    def _judge(self, threads: int, pace: float, was_trial: bool) -> None:
        # A trial replaces what was known, which is old. Otherwise one noisy slice counts half.
        known = 0.0 if was_trial else self._pace[threads]
        self._pace[threads] = (known + pace) / 2 if known else pace
        slower, faster = sorted(self._pace, key=self._pace.__getitem__)
        if faster != self._favoured:
            self._favoured, self._wait, self._slices_to_trial = faster, 4, 2
        elif was_trial:
            # A trial that lost by far is dear, and the next is likely to lose too.
            lead = self._pace[faster] / self._pace[slower] if self._pace[slower] else 1
            self._wait = min(self._wait * (8 if lead > 1.4 else 2), _LONGEST_WAIT)
            self._slices_to_trial = self._wait
        else:
            self._slices_to_trial -= 1

    def _learn_together(self, pause: int) -> None:
        jobs, layers = self._workspace.jobs, self._workspace.layers
        self._meeting[:] = 0
        jobs["threads"], jobs["meeting"] = self.size, address(self._meeting)
        others = []
        try:
            for thread, (scratch, own_layers) in enumerate(self._seats, start=1):
                # The first thread alone compares outputs with targets.
                own = jobs.copy()
                own["thread"], own["scratch"], own["targets"] = thread, scratch, 0
                others.append(self._pool.submit(learn, own, own_layers, pause))
            learn(jobs, layers, pause)
        finally:
            # After Ctrl-C this thread may never have come to the first meeting.
            self._meeting[CALLED_OFF] = 1
            jobs["threads"] = 1
            wait(others)

    def disband(self) -> None:
        self._pool.shutdown()
