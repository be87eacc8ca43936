"""From a file to a raw table: tell its format from its bytes, and call that format's reader."""

import gzip
import io
import os
import re
import sys
from pathlib import Path

from bouton.core.errors import InputError, suggestion
from bouton.files import limits
from bouton.files.atomic import PathLike
from bouton.files.formats import delimited, encodings, excel, json_records, parquet
from bouton.files.inference.layout import extract_table
from bouton.files.locks import retry_if_locked
from bouton.files.options import ReadOptions
from bouton.files.raw import WHOLE_FILE, LineWindow, RawTable
from bouton.files.schema import Schema
from bouton.files.streams import GZIP_MAGIC, ByteStream, read_errors

_MARKUP_START = re.compile(rb"(?i)\s*<(!doctype|html|\?xml)")
_BLOCK_BYTES = 2**24


def read_file(path: PathLike, options: ReadOptions, expected: Schema) -> RawTable:
    name = "standard input" if path == "-" else os.fspath(path)
    data = read_bytes(path, name)
    if data.startswith(excel.MAGIC):
        grid, name, notices = excel.read_sheet(data, name, options)
        return extract_table(grid, name, options, expected).after(notices)
    if options.sheet is not None:
        raise InputError(f"{name} is not a workbook, so it has no sheets. Leave out --sheet.")
    if parquet.is_parquet(data):
        return parquet.read_parquet(data, name, expected)
    return read_text(data, name, options, expected)


def read_text(
    data: bytes, name: str, options: ReadOptions, expected: Schema, window: LineWindow = WHOLE_FILE
) -> RawTable:
    data, notices = encodings.to_utf8(data, name, options.encoding, window)
    if _MARKUP_START.match(data):
        raise InputError(f"{name} is a web page or XML, not a table. Save it as CSV or xlsx.")
    if json_records.is_json(data, name):
        return json_records.read_json(data, name).after(notices)
    with encodings.decoding_errors(name, "UTF-8", window):
        grid = delimited.split(data, name, options, window)
    return extract_table(grid, name, options, expected).after(notices)


def read_bytes(path: PathLike, name: str) -> bytes:
    """All of a file or of standard input, decompressed."""
    with read_errors(name):
        try:
            data = _read_stored_bytes(path, name)
        except FileNotFoundError as error:
            hint = _similar_file(Path(path))
            raise InputError(f"There is no file {name}. {hint}".strip()) from error
        if data.startswith(GZIP_MAGIC):
            data = _read_stream(gzip.GzipFile(fileobj=io.BytesIO(data)), name)
    if not data or data.isspace():
        raise InputError(f"{name} is empty. Save or export it again.")
    return data


def _read_stored_bytes(path: PathLike, name: str) -> bytes:
    if path == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Nothing is piped to standard input. Give the name of a file.")
        return _read_stream(sys.stdin.buffer, name)
    if (file := Path(path).expanduser()).is_file():
        limits.check_bytes(name, file.stat().st_size)
        return retry_if_locked(file.read_bytes)
    with file.open("rb") as stream:
        return _read_stream(stream, name)


def _read_stream(stream: ByteStream, name: str) -> bytes:
    """Its size is not known in advance, so the limit is checked block by block."""
    buffer = io.BytesIO()
    while block := stream.read(_BLOCK_BYTES):
        buffer.write(block)
        limits.check_bytes(name, buffer.tell())
    return buffer.getvalue()


def _similar_file(path: Path) -> str:
    try:
        return suggestion(path.name, (other.name for other in path.parent.iterdir()), otherwise="")
    except OSError:
        return ""
