"""Atomic writing, by a temporary file and a rename, and early checks of an output path."""

import os
import secrets
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from bouton.core.errors import InputError
from bouton.files.locks import retry_if_locked

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """A stream whose bytes replace `path` only once they are all on the disk."""
    with _write_errors(path):
        if is_stream(path):
            with Path(path).open("ab") as stream:
                yield stream
            return
        target = _resolve_target(path)
        with _temporary_beside(target) as temporary:
            with temporary.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, temporary)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            _rename_or_keep(temporary, target)


def check_output(path: PathLike | None, inputs: Iterable[object] = ()) -> None:
    """Refuse, before the work, a path that cannot be written or that is one of the inputs.

    Inputs that are not paths, such as frames, are skipped.
    """
    if path is None:
        return
    with _write_errors(path):
        if is_stream(path):
            return
        target = _resolve_target(path)
        for source in inputs:
            if target.exists() and _is_same_file(target, source):
                name = "on standard input" if source == "-" else source
                raise InputError(f"Writing {path} would replace the input {name}. Choose another.")
            if target.exists() and _belongs_to(path, source):
                raise InputError(f"{path} is part of the input {source}. Choose another name.")
        # Permissions do not tell of read-only disks, so try.
        with _temporary_beside(target) as temporary:
            temporary.touch(exist_ok=False)


def is_stream(path: PathLike) -> bool:
    """Whether this is a device, a pipe or an open descriptor, which a rename would destroy."""
    place = Path(path).absolute()
    if place.as_posix().startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(place) and not (place.is_file() or place.is_dir())  # noqa: PTH110


def _resolve_target(path: PathLike) -> Path:
    if path == "-":
        raise InputError("Only a table can be written to -. Give the name of a file.")
    # Resolved, so that a link keeps pointing at the file.
    target = Path(os.path.realpath(Path(path).expanduser()))
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise InputError(f"Cannot write {path}: it is a folder. Give the name of a file.")
    if sys.platform == "win32" and (forbidden := set(target.name) & set('<>:"|?*')):
        raise InputError(f"Cannot write {path}: Windows allows no {min(forbidden)} in a name.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {target.parent}.")
    if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise InputError(f"Cannot write {path}: it is read-only. Choose another name.")
    return target


def _is_same_file(target: Path, source: object) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    try:
        found = os.fstat(0) if source == "-" else Path(source).expanduser().stat()
    except OSError:
        return False
    return stat.S_ISREG(found.st_mode) and os.path.samestat(found, target.stat())


def _belongs_to(path: PathLike, source: object) -> bool:
    """Whether this is a part or an image in the source's folder, or its IDX file's labels."""
    from bouton.files.formats.idx import idx_axes, labels_beside
    from bouton.files.partitions import parts_of

    if not isinstance(source, str | os.PathLike):
        return False
    file, place = Path(path).expanduser().absolute(), Path(source).expanduser()
    if not place.is_dir():
        return idx_axes(place) > 1 and _is_same_file(file, labels_beside(place))
    if any(_is_same_file(file, part) for part in parts_of(place)):
        return True
    from bouton.files.formats.image_names import SUFFIXES

    # A class's folder may be a link, so the path counts both as given and as resolved.
    folders = *Path(os.path.normpath(file)).parents, *file.resolve().parents
    return file.suffix.lower() in SUFFIXES and any(map(place.samefile, folders))


def _rename_or_keep(finished: Path, target: Path) -> None:
    """If the target cannot be replaced, the work is kept under a name like it."""
    try:
        retry_if_locked(lambda: finished.replace(target))
    except OSError as error:
        stem, dot, endings = target.name.partition(".")
        kept = target.with_name(f"{stem}-{secrets.token_hex(3)}{dot}{endings}")
        retry_if_locked(lambda: finished.rename(kept))
        raise InputError(
            f"Cannot replace {target}: {error.strerror}. Is it open in another program? "
            f"The new file is kept as {kept}."
        ) from error


@contextmanager
def _temporary_beside(target: Path) -> Iterator[Path]:
    temporary = target.with_name(f".bouton-{secrets.token_hex(6)}.tmp")
    try:
        yield temporary
    finally:
        with suppress(OSError):
            retry_if_locked(temporary.unlink)


@contextmanager
def _write_errors(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
