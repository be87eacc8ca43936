"""Checkpoints: a snapshot of each member, from which the same job resumes after a kill.

A job is a series of stages, one for each call of `train_members`. Run again, it makes the same
members for the same rows, and each then jumps to its snapshot.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from bouton.core.errors import InputError
from bouton.core.notices import notify
from bouton.ensemble.members.base import FitJob
from bouton.files.atomic import PathLike, check_output
from bouton.files.model_file import Saved, nest, read_model_file, unnest, write_model_file

SAVE_SECONDS = 10.0
_OTHER_NAME = "Give --checkpoint another name."
_active: ContextVar["Checkpoint | None"] = ContextVar("checkpoint", default=None)


@dataclass
class _Stage:
    fingerprint: str
    snapshots: list[Saved | None]


class Checkpoint:
    def __init__(self, path: PathLike) -> None:
        self._path, self._stages, self._begun = path, _read(path), 0
        self._due, self._is_dirty = perf_counter() + SAVE_SECONDS, False
        self._snapshots_due: dict[int, float] = {}

    def resume(self, fingerprint: str, jobs: Sequence[FitJob]) -> None:
        """Begin the next stage, with each member as far as it had come."""
        stages, number = self._stages, self._begun
        if number < len(stages) and stages[number].fingerprint != fingerprint:
            if not number:
                raise InputError(
                    f"{self._path} is the checkpoint of another job: its rows, options, seed or "
                    "version of bouton differ. Finish it as it was begun, or give --checkpoint "
                    "another name."
                )
            del stages[number:]
        if number == len(stages):
            stages.append(_Stage(fingerprint, [None] * len(jobs)))
        elif not number:
            notify("Resuming from {path}.", path=self._path)
        self._begun += 1
        self._snapshots_due.clear()
        for job, snapshot in zip(jobs, stages[number].snapshots, strict=True):
            if snapshot:
                job.resume(snapshot)

    def record(self, member: int, job: FitJob) -> None:
        """What a member's job calls between epochs, on any thread."""
        if job.is_over or perf_counter() >= self._snapshots_due.get(member, 0):
            self._stages[self._begun - 1].snapshots[member] = job.snapshot()
            self._snapshots_due[member], self._is_dirty = perf_counter() + SAVE_SECONDS / 10, True

    def save_if_due(self) -> None:
        if perf_counter() >= self._due:
            self.save()

    def save(self) -> None:
        if not self._is_dirty:
            return
        started, self._is_dirty = perf_counter(), False
        stages = []
        arrays: dict[str, Any] = {}
        for number, stage in enumerate(self._stages):
            snapshots = list(stage.snapshots)
            members = [snapshot and snapshot.facts for snapshot in snapshots]
            stages.append({"fingerprint": stage.fingerprint, "members": members})
            for member, snapshot in enumerate(snapshots):
                arrays |= nest(f"{number}.{member}", snapshot.arrays if snapshot else {})
        write_model_file(self._path, Saved("checkpoint", {"stages": stages}, arrays))
        # However slow the disk, saving takes a tenth of the time at most.
        self._due = perf_counter() + max(SAVE_SECONDS, 9 * (perf_counter() - started))


def _read(path: PathLike) -> list[_Stage]:
    check_output(path)
    if not Path(path).expanduser().exists():
        return []
    try:
        saved = read_model_file(path)
    except InputError as error:
        raise InputError(f"{path} is no checkpoint, or a damaged one. {_OTHER_NAME}") from error
    if saved.kind != "checkpoint":
        raise InputError(f"{path} holds a {saved.kind}, not a checkpoint. {_OTHER_NAME}")
    return [
        _Stage(
            stage["fingerprint"],
            [
                facts and Saved("snapshot", facts, unnest(f"{number}.{member}", saved.arrays))
                for member, facts in enumerate(stage["members"])
            ],
        )
        for number, stage in enumerate(saved.facts["stages"])
    ]


@contextmanager
def checkpointing(path: PathLike | None, seed: int | None) -> Iterator[None]:
    """All training within this block, on this thread, is one job."""
    if path is not None and seed is None:
        raise InputError("A job without a seed never repeats, so it cannot resume. Give a seed.")
    token = _active.set(None if path is None else Checkpoint(path))
    try:
        yield
    finally:
        _active.reset(token)


def active_checkpoint() -> Checkpoint | None:
    return _active.get()


def fingerprint(parts: Iterable[Any]) -> str:
    """Of arrays, and of whatever else its `repr` tells apart."""
    digest = sha256()
    for part in parts:
        is_array = isinstance(part, np.ndarray)
        digest.update(repr(part.shape if is_array else part).encode())
        digest.update(np.ascontiguousarray(part).data if is_array else b"")
    return digest.hexdigest()
