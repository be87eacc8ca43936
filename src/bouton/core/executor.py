"""A pool of threads that also serves a thread which has outlived the main one.

The standard library's refuses all work once the main thread has ended.
"""

import threading
import weakref
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

Result = TypeVar("Result")
_Tasks = SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]


class ThreadPool(Executor):
    def __init__(self, size: int) -> None:
        self._size, self._tasks, self._threads = size, _Tasks(), list[threading.Thread]()
        self._close = weakref.finalize(self, self._tasks.put, None)

    def submit(self, work: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        if len(self._threads) < self._size:
            thread = threading.Thread(target=_serve, args=[self._tasks], name="bouton", daemon=True)
            thread.start()
            self._threads.append(thread)
        future = Future[Result]()
        self._tasks.put((future, partial(work, *args, **kwargs)))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._close()
        for thread in self._threads if wait else ():
            thread.join()


def mapped(threads: int, work: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    if threads == 1:
        return list(map(work, *arguments))
    with ThreadPool(threads) as pool:
        return list(pool.map(work, *arguments))


def _serve(tasks: _Tasks) -> None:
    while task := tasks.get():
        future, work = task
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)
        del task, future, work  # An idle thread must not keep their arrays alive.
    tasks.put(None)  # For the next thread.
