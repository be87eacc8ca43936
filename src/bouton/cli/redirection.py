"""Make output that goes to a file or a pipe behave alike on every system."""

import errno
import io
import os
import stat
from typing import Any, TextIO


class _RedirectedFile(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            # Windows calls a closed pipe an invalid argument.
            if error.errno == errno.EINVAL and stat.S_ISFIFO(os.fstat(self.fileno()).st_mode):
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from error
            raise


def portable(stream: TextIO) -> TextIO:
    """A redirected stream in UTF-8, as tables are, where Windows would choose its code page."""
    if not isinstance(stream, io.TextIOWrapper) or stream.isatty():
        return stream
    buffer = io.BufferedWriter(_RedirectedFile(stream.fileno(), "w", closefd=False))
    flushes_lines = stream.line_buffering or stream.write_through
    return io.TextIOWrapper(buffer, "utf-8", "backslashreplace", line_buffering=flushes_lines)
