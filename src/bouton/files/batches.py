"""Read a large file, or a folder of parts, as a sequence of raw tables."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from bouton.core.errors import InputError
from bouton.core.forking import require_polars
from bouton.files import limits
from bouton.files.atomic import PathLike
from bouton.files.consistency import BatchChecker
from bouton.files.formats.parquet import read_parquet_batches
from bouton.files.inference.header import is_value
from bouton.files.locks import open_with_retries
from bouton.files.options import ReadOptions
from bouton.files.partitions import BYTES_PER_CELL, check_parts, parts_of, streamable_format
from bouton.files.raw import LineWindow, RawTable, RowList, concat
from bouton.files.schema import Schema
from bouton.files.sources import read_file, read_text
from bouton.files.streams import open_decompressed, read_errors

BATCH_BYTES = 2**24
# More than are looked at to find the separator and the header.
_CONTEXT_LINES = 256


def read_batches(source: PathLike, options: ReadOptions, expected: Schema) -> Iterator[RawTable]:
    """The rows of a file or of a folder's parts, in order, under the first batch's names."""
    name, parts = os.fspath(source), parts_of(source)
    require_polars(f"Reading {name}")
    checker: BatchChecker | None = None
    notices = check_parts(name, parts) if parts else []
    for path in parts or [Path(source).expanduser()]:
        file_name = str(Path(source) / path.name) if parts else name
        for batch in _file_batches(path, file_name, options, expected):
            if batch.frame.is_empty():
                continue
            checker = checker or BatchChecker(batch, options, is_training=not expected)
            batch = checker.conform(batch)
            yield (_as_part(batch, name, path.name) if parts else batch).after(notices)
            notices = []
    if checker is None:
        raise InputError(f"{name} has no rows of data. Save or export it again.")


def read_folder(folder: PathLike, options: ReadOptions, expected: Schema) -> RawTable:
    """A folder of parts as one table in memory."""
    batches, rows = [], 0
    for batch in read_batches(folder, options, expected):
        batches.append(batch)
        rows += batch.frame.height
        limits.check_shape(batch.name, rows, batch.frame.width)
    return concat(batches)


def _as_part(batch: RawTable, folder: str, part: str) -> RawTable:
    """Name the table after the folder and rows after their file, so that parts' notices merge."""
    notices = [
        replace(record, facts={**record.facts, "table": folder, "count": rows.in_part(part)})
        if isinstance(rows := record.facts.get("count"), RowList)
        else record
        for record in batch.notices
    ]
    locations = batch.row_locations().with_columns(part=pl.lit(part))
    return replace(batch, name=folder, locations=locations, notices=notices)


def _file_batches(
    path: Path, name: str, options: ReadOptions, expected: Schema
) -> Iterator[RawTable]:
    file_format = None if options.sheet else streamable_format(path)
    with read_errors(name):
        if file_format == "parquet":
            yield from read_parquet_batches(path, name, expected, BATCH_BYTES // BYTES_PER_CELL)
        elif file_format is None:
            yield read_file(name, options, expected)
        elif not _has_only_header(path):
            yield from _text_batches(path, name, options, expected)


def _text_batches(
    path: Path, name: str, options: ReadOptions, expected: Schema
) -> Iterator[RawTable]:
    """Each block is parsed below the file's first lines, so that all get the same layout.

    One of those rows is put below it too, so that only the file's end is searched for footnotes.
    """
    top, lines_read = b"", 0
    for block, is_last in _blocks(path):
        above, context = top, top.count(b"\n")
        if not top:
            *lines, _ = block.split(b"\n", _CONTEXT_LINES + (options.skip_lines or 0))
            top = block[: _last_row_end(block[: sum(map(len, lines)) + len(lines)])]
        below = b"" if is_last else _typical_row(top)
        skipped, lines_read = lines_read - context, lines_read + block.count(b"\n")
        window = LineWindow(context, skipped, None if is_last else lines_read)
        yield read_text(b"".join([above, block, below]), name, options, expected, window)


def _typical_row(top: bytes) -> bytes:
    """The longest of the last rows, which is the least like a footnote."""
    rows: list[bytes] = []
    end = len(top)
    while end > len(top) // 2 and len(rows) < 20:
        start = _last_row_end(top[: end - 1])
        rows.append(top[start:end])
        end = start
    return max(rows, key=len, default=b"")


def _blocks(path: Path) -> Iterator[tuple[bytes, bool]]:
    """Each block of whole rows, and whether it is the last."""
    with open_decompressed(path) as stream:
        pending = stream.read(BATCH_BYTES)
        while more := stream.read(BATCH_BYTES):
            if end := _last_row_end(pending):
                yield pending[:end], False
            limits.check_bytes(f"A line of {path}", len(pending) - end)
            pending = pending[end:] + more
        yield pending, True


def _has_only_header(path: Path) -> bool:
    """Programs that write a table in parts may leave some without rows."""
    with open_with_retries(path) as stream:
        start = stream.read(2**16)
    line = start.decode(errors="replace").strip()
    return (
        not re.search(r"[\r\n\0]", line)
        and len(start) < 2**16
        and not any(map(is_value, re.split(r"[,;|\t]", line)))
    )


def _last_row_end(data: bytes) -> int:
    """Just past the last line end that stands outside quotes."""
    last = end = data.rfind(b"\n") + 1
    quotes = data.count(b'"', 0, end) if b'"' in data else 0
    while quotes % 2:
        before = data.rfind(b"\n", 0, end - 1) + 1
        if last - before > limits.MAX_CELL_BYTES:
            return last  # No cell is that long, so the quote is a literal one, as in 5" nail.
        quotes, end = quotes - data.count(b'"', before, end), before
    return end
