"""Intra-op parallelism: several threads in each step, for as long as that is faster than one.

The bits are the same either way, so the choice can be made by timing both. That also covers a
machine that is busy, or that has fewer cores to give than it shows.
"""

from concurrent.futures import wait
from time import perf_counter

import numpy as np

from bouton.compute.barrier import BARRIER_SIZE, CANCELLED
from bouton.compute.memory import address, aligned_zeros
from bouton.core.executor import ThreadPool
from bouton.network.kernels.loops import train
from bouton.network.workspace import Workspace

# Weights times rows in one stage, below which a thread's share is not worth a barrier.
_MIN_WORK_PER_THREAD = 150_000
# Slices between trials of the thread count that is not in use.
_MIN_BACKOFF, _MAX_BACKOFF = 4, 64
# A parallel slice should take the first. One below the second is too short to time.
_SLICE_SECONDS, _MIN_TIMED_SECONDS = 0.03, 0.002


class AdaptiveThreads:
    def __init__(self, workspace: Workspace, threads: int) -> None:
        self._workspace, stage_work = workspace, workspace.micro_batch_work // len(workspace.layers)
        self._size = max(1, min(threads, stage_work // _MIN_WORK_PER_THREAD))
        self._pool = ThreadPool(self._size)
        self._barrier = aligned_zeros(BARRIER_SIZE).view(np.int32)
        self._buffers = [workspace.thread_buffers(thread) for thread in range(1, self._size)]
        # Rows a second, by the number of threads.
        self._throughput = {1: 0.0, self._size: 0.0}
        self._chosen, self._slices_to_trial, self._backoff = self._size, 1, _MIN_BACKOFF
        # On a busy machine each barrier may cost milliseconds, so parallel slices start short.
        self._parallel_micro_batches = 1

    def train_slice(self) -> None:
        workspace, job = self._workspace, self._workspace.job
        row = job.row
        if self._size == 1:
            train(job, row + workspace.slice_rows)
            return
        is_trial = self._slices_to_trial == 0
        threads = 1 + self._size - self._chosen if is_trial else self._chosen
        most, started = workspace.slice_rows * threads, perf_counter()
        if threads == 1:
            train(job, row + (most // 2 + 1 if is_trial else most))
        else:
            rows = min(most, self._parallel_micro_batches * workspace.micro_batch_rows)
            self._train_in_parallel(row + rows)
            seconds = perf_counter() - started
            wanted = rows / workspace.micro_batch_rows * min(4, _SLICE_SECONDS / seconds)
            self._parallel_micro_batches = max(1, int(wanted))
            if seconds < _MIN_TIMED_SECONDS and rows < most and job.row == row + rows:
                return
        self._choose(threads, (job.row - row) / (perf_counter() - started), is_trial)

    def _choose(self, threads: int, measured: float, was_trial: bool) -> None:
        # A trial replaces the old estimate. Otherwise one noisy slice counts half.
        throughput = self._throughput
        known = 0.0 if was_trial else throughput[threads]
        throughput[threads] = (known + measured) / 2 if known else measured
        slower, faster = sorted(throughput, key=throughput.__getitem__)
        if faster != self._chosen:
            self._chosen, self._backoff, self._slices_to_trial = faster, _MIN_BACKOFF, 2
        elif was_trial:
            # Exponential backoff, and steeper where the trial lost by far and so cost much.
            lead = throughput[faster] / throughput[slower] if throughput[slower] else 1
            self._backoff = min(self._backoff * (8 if lead > 1.4 else 2), _MAX_BACKOFF)
            self._slices_to_trial = self._backoff
        else:
            self._slices_to_trial -= 1

    def _train_in_parallel(self, pause: int) -> None:
        job = self._workspace.job
        self._barrier[:] = 0
        job.threads, job.barrier = self._size, address(self._barrier)
        others = []
        try:
            for thread, (scratch, layers) in enumerate(self._buffers, start=1):
                # The first thread alone has the targets, and computes the loss.
                own = job.copy_with(thread=thread, scratch=scratch, layers=layers, targets=0)
                others.append(self._pool.submit(train, own, pause))
            train(job, pause)
        finally:
            # After Ctrl-C this thread may never have reached the first barrier.
            self._barrier[CANCELLED] = 1
            job.threads = 1
            wait(others)

    def shutdown(self) -> None:
        self._pool.shutdown()
