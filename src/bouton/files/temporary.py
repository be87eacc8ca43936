"""Keep on disk what does not fit in memory. The files have no names, so they always vanish."""

import mmap
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from bouton.core.errors import InputError

_BYTES_A_WRITE = 2**23


def mapped_zeros(size: int, what: str) -> mmap.mmap:
    """So many bytes in a temporary file, which are to be read in any order."""
    with temporary_file_errors(what), tempfile.TemporaryFile() as file:
        # Plain writes take the room now, as a full disk under a memory map ends the process.
        for start in range(0, size, _BYTES_A_WRITE):
            file.write(bytes(min(_BYTES_A_WRITE, size - start)))
        file.flush()
        mapped = mmap.mmap(file.fileno(), size)
    if sys.platform != "win32":
        mapped.madvise(mmap.MADV_RANDOM)  # Or each read would bring its neighbours along.
    return mapped


@contextmanager
def temporary_file_errors(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot keep {what} in {tempfile.gettempdir()}: {error.strerror or error}. "
            "Make room there, or name another folder in the environment variable TMPDIR."
        ) from error
