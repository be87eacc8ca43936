"""Fill the cache from other processes, since Numba compiles on one core and holds the GIL.

They take kernels from a queue, and so does this process whenever it would have to wait. They are a
head start and no more: whatever they fail to leave in the cache is compiled here.
"""

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

# It reads kernels' names, and answers each with a line. Numba would import SciPy for products that
# no kernel makes.
_PROGRAM = """
import gc, pkgutil, sys
gc.disable()
sys.modules["scipy"] = None
from bouton.compute.records import precompile
for name in sys.stdin:
    precompile(pkgutil.resolve_name(name.strip()))
    print(flush=True)
"""
# One kernel takes half of the time, so a third process would only cost its memory.
_MOST_PROCESSES = 2
_MOST_SECONDS = 120


class CompileQueue:
    """Kernels go by their names, as `module:function`."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._lock, self._processes = threading.Lock(), 0
        self._waiting: dict[str, Callable[[], None]] = {}
        self._handed_out: dict[str, threading.Event] = {}

    def add(self, kernels: Mapping[str, Callable[[], None]], processes: int) -> None:
        """Each comes with a way to compile it here."""
        # Under a server that embeds Python, or in a frozen program, the executable is that program.
        is_python = Path(sys.executable or "").name.lower().startswith("python")
        if not is_python or hasattr(sys, "frozen"):
            return
        with self._lock:
            self._waiting |= {k: way for k, way in kernels.items() if k not in self._handed_out}
            while self._waiting and self._processes < min(processes, _MOST_PROCESSES):
                self._processes += 1
                threading.Thread(target=self._serve, args=[self._hand_out()], daemon=True).start()

    def claim(self, kernel: str) -> None:
        """Return once no other process has this kernel, or will take it."""
        with self._lock:
            self._waiting.pop(kernel, None)
            done = self._handed_out.get(kernel)
        while done and not done.is_set():
            with self._lock:
                compile_next = self._waiting.pop(next(iter(self._waiting), ""), None)
            if compile_next:
                compile_next()
            elif not done.wait(_MOST_SECONDS):
                return

    def _hand_out(self) -> str:
        del self._waiting[kernel := next(iter(self._waiting))]
        self._handed_out[kernel] = threading.Event()
        return kernel

    def _serve(self, kernel: str) -> None:
        with suppress(OSError), _start_process() as process:
            atexit.register(process.kill)  # The cache's files appear whole or not at all.
            while _compile_in(process, kernel):
                with self._lock:
                    if not self._waiting:
                        break
                    self._handed_out[kernel].set()
                    kernel = self._hand_out()
            process.kill()
        with self._lock:
            self._processes -= 1
            self._handed_out[kernel].set()


def _start_process() -> subprocess.Popen[bytes]:
    settings = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | settings,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _compile_in(process: subprocess.Popen[bytes], kernel: str) -> bool:
    """Whether the process is still there."""
    assert process.stdin
    assert process.stdout
    process.stdin.write(f"{kernel}\n".encode())
    return bool(process.stdout.readline())


QUEUE = CompileQueue()
if sys.platform != "win32":  # A forked child has none of the threads that serve the queue.
    os.register_at_fork(after_in_child=QUEUE.clear)
