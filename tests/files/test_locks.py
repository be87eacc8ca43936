"""Files that another program holds. On Windows the locks are real; elsewhere they are imitated."""

import errno
import io
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

import bouton
from bouton.files import locks
from bouton.files.formats.images import upright_shape
from bouton.files.output import write_table

FRAME = pl.DataFrame({"x": [0, 3, 3, 0], "y": [0, 0, 4, 4]})


@contextmanager
def held(path):
    """As by a program that shares the file with no other."""
    if sys.platform == "win32":
        import _winapi

        handle = _winapi.CreateFile(str(path), _winapi.GENERIC_READ, 0, 0, 3, 0, 0)  # Existing.
        yield
        _winapi.CloseHandle(handle)
        return

    def refusing(function):
        def guarded(*arguments, **options):
            if {path, str(path)} & set(arguments):
                raise PermissionError(errno.EACCES, "Access is denied")
            return function(*arguments, **options)

        return guarded

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "replace", refusing(os.replace))
        patch.setattr(io, "open", refusing(io.open))
        patch.setattr("builtins.open", refusing(open))
        yield


@pytest.fixture
def hold_for_a_moment(monkeypatch):
    """The lock is let go in the second pause, and the test fails if there was none."""
    pauses, holds = [], []

    def sleep(seconds):
        pauses.append(seconds)
        if len(pauses) == 2:
            holds.pop().__exit__(None, None, None)

    def hold(path):
        holds.append(held(path))
        holds[-1].__enter__()

    monkeypatch.setattr(locks, "PAUSES", [0.0] * 3)
    monkeypatch.setattr(locks, "sleep", sleep)
    yield hold
    assert len(pauses) == 2


def test_writing_waits_for_a_lock(tmp_path, hold_for_a_moment):
    (path := tmp_path / "t.csv").write_text("old")
    hold_for_a_moment(path)
    write_table(FRAME, path)
    assert pl.read_csv(path).equals(FRAME)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "write", "read", "expected"),
    [
        ("t.csv", FRAME.write_csv, lambda path: bouton.read_table(path).rows(), FRAME.rows()),
        ("t.csv", FRAME.write_csv, lambda path: bouton.route(path).length, 14),
        ("i.png", Image.new("L", (3, 2)).save, upright_shape, (2, 3, 1)),
        (
            "n.bouton",
            lambda path: bouton.Network([2, 3]).save(path),
            lambda path: bouton.load(path).predict(np.ones((1, 2))).shape,
            (1, 3),
        ),
    ],
    ids=["table", "places", "image", "model"],
)
def test_reading_waits_for_a_lock(tmp_path, hold_for_a_moment, name, write, read, expected):
    write(path := tmp_path / name)
    hold_for_a_moment(path)
    assert read(path) == expected


def test_work_whose_target_stays_locked_is_kept_beside_it(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "PAUSES", [0.0])
    (path := tmp_path / "t.csv.gz").write_text("old")
    with held(path), pytest.raises(bouton.InputError, match="open in another program") as refusal:
        write_table(FRAME, path)
    kept = Path(str(refusal.value).partition("kept as ")[2].removesuffix("."))
    assert kept.match("t-*.csv.gz")
    assert bouton.read_table(kept).rows() == FRAME.rows()
    assert path.read_text() == "old"
    assert set(tmp_path.iterdir()) == {path, kept}
