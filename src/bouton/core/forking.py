"""Whether Polars can run. Its threads do not survive a fork, and it would wait for them forever."""

import contextlib
import os
import re
import sys

_had_threads = _lost_threads = False


def polars_is_usable() -> bool:
    return not _lost_threads


def require_polars(what: str) -> None:
    if _lost_threads:
        from bouton.core.errors import InputError

        raise InputError(
            f"{what} needs Polars, which would hang here: this process was forked from one that "
            "had used it. Start workers with 'spawn' or 'forkserver', or under gunicorn --preload "
            "only load the model before the fork. A model of a table still predicts dicts, lists "
            "and NumPy arrays."
        )


def _polars_has_threads() -> bool:
    """Polars starts them at first use, and does not say when. Only Linux lists them by name."""
    if "polars" not in sys.modules or sys.platform != "linux":
        return "polars" in sys.modules
    for task in os.scandir("/proc/self/task"):
        with contextlib.suppress(OSError), open(f"{task.path}/comm", "rb") as name:  # noqa: PTH123
            if re.match(rb"polars-\d|async-executor|tokio", name.read()):
                return True
    return False


def _before() -> None:
    global _had_threads
    _had_threads = _had_threads or _polars_has_threads()


def _in_child() -> None:
    global _lost_threads
    _lost_threads = _had_threads


def watch_forks() -> None:
    if sys.platform != "win32":
        os.register_at_fork(before=_before, after_in_child=_in_child)
