"""Round-robin scheduling on threads. Kernels release the GIL, so plain threads use every core."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import wait
from functools import cache
from time import perf_counter

from bouton.core.checks import whole
from bouton.core.executor import ThreadPool

# Long enough to fill a core's cache many times over, short enough for threads to finish together.
_QUANTUM_SECONDS = 0.03


def thread_count(threads: int | None) -> int:
    """The number asked for, or else the cores that this process may use."""
    return _cores() if threads is None else whole("threads", threads)


@cache
def _cores() -> int:
    import joblib

    return int(joblib.cpu_count())


def run_round_robin(
    jobs: Iterable[Iterator[object]],
    threads: int,
    poll: Callable[[], None] = lambda: None,
    gil_bound: Iterable[Iterator[object]] = (),
) -> None:
    """Run each job, an iterator of short slices of work, to its end.

    Jobs are interleaved, so five of them keep two threads busy to the end, and all have come
    equally far when time runs out. The calling thread calls `poll` now and then. An error or
    Ctrl-C there or in a job ends all of them after their present slice.

    The `gil_bound` jobs share one thread, which then joins the others. Two of them at once would
    spend more time handing over the GIL than the second thread saves.
    """
    shared, serial = deque(jobs), deque[Iterator[object]]()
    (serial if threads > 1 else shared).extend(gil_bound)
    stopping = threading.Event()

    def work(waiting: deque[Iterator[object]]) -> None:
        try:
            while not stopping.is_set():
                try:
                    job = waiting.popleft()
                except IndexError:
                    return
                deadline = perf_counter() + _QUANTUM_SECONDS
                for _ in job:
                    if stopping.is_set() or perf_counter() > deadline:
                        waiting.append(job)
                        break
        except BaseException:
            stopping.set()
            raise

    with ThreadPool(threads) as pool:
        try:
            # The last of these waits for a thread, if the serial jobs have taken one.
            queues = [serial] * bool(serial) + [shared] * min(threads, len(shared))
            workers = [pool.submit(work, queue) for queue in queues]
            while wait(workers, timeout=0.1).not_done:
                poll()
        finally:
            stopping.set()
    for worker in workers:
        worker.result()
