"""Open a file that may be gzipped, and name the file when reading fails."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from bouton.core.errors import InputError
from bouton.files.locks import open_with_retries

GZIP_MAGIC = b"\x1f\x8b"
ByteStream = IO[bytes] | gzip.GzipFile


def is_gzipped(path: Path) -> bool:
    with open_with_retries(path) as stream:
        return stream.read(2) == GZIP_MAGIC


def open_decompressed(path: Path) -> ByteStream:
    return gzip.open(path) if is_gzipped(path) else open_with_retries(path)


def peek(path: Path, size: int) -> bytes | None:
    """A file's first bytes, decompressed. None if it is unreadable, or a pipe, which stays full."""
    try:
        if not path.is_file():
            return None
        with open_decompressed(path) as stream:
            return stream.read(size)
    except (OSError, EOFError, zlib.error):
        return None


@contextmanager
def read_errors(name: object) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged or cut gzip file. Copy it again.") from error
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from error
