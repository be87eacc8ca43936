"""Read a table that need not fit in memory, a batch at a time, through the one reader."""

import gzip
import math
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from bouton.core.errors import InputError
from bouton.core.notices import Notice
from bouton.files import limits
from bouton.files.atomic import PathLike
from bouton.files.consistency import Agreement
from bouton.files.formats.frames import read_frame
from bouton.files.inference.header import is_value
from bouton.files.options import ReadOptions
from bouton.files.partitions import BYTES_PER_CELL, check_parts, form_of, parts_of
from bouton.files.raw import Gap, RawTable
from bouton.files.schema import Schema
from bouton.files.sources import read_file, read_text

BATCH_BYTES = 2**24
# More than the reader looks at to find the separator and the header.
_TOP_LINES = 256


@dataclass(frozen=True)
class Batch(RawTable):
    """Some of a table's rows, which know where they stood."""

    unit: str = "line"
    part: str | None = None
    """The file's name, if it is one of a folder's."""

    def row_name(self, index: int) -> str:
        return str(self.row_names([index])[0])

    def row_names(self, indices: list[int] | pl.Series) -> pl.Series:
        assert self.lines is not None
        of_part = f" of {self.part}" if self.part else ""
        return f"{self.unit} " + self.lines.gather(indices).cast(pl.String) + of_part


def read_batches(source: PathLike, options: ReadOptions, expected: Schema) -> Iterator[Batch]:
    """The rows of a file or of a folder's parts, in order, under the first batch's names."""
    name, parts = os.fspath(source), parts_of(source)
    agreement: Agreement | None = None
    notices = check_parts(name, parts) if parts else []
    for path in parts or [Path(source).expanduser()]:
        own = str(Path(source) / path.name) if parts else name
        for batch in _of_file(path, own, options, expected):
            if batch.frame.is_empty():
                continue
            agreement = agreement or Agreement(batch, options, is_training=not expected)
            part, said = path.name if parts else None, notices + batch.notices
            yield replace(
                agreement.conformed(batch), name=name, part=part, notices=[*map(Notice, said)]
            )  # TEMPORARY
    if agreement is None:
        raise InputError(f"{name} has no rows of data. Save or export it again.")


def _of_file(path: Path, name: str, options: ReadOptions, expected: Schema) -> Iterator[Batch]:
    form = None if options.sheet else form_of(path)
    try:
        if form == "parquet":
            yield from _of_parquet(path, name)
        elif form is None:
            yield _numbered(read_file(name, options, expected), 0)
        elif not _has_only_names(path):
            yield from _of_text(_whole_rows(path, form == "gzip"), name, options, expected)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged or cut gzip file. Copy it again.") from error
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from error


def _numbered(written: RawTable, rows_before: int) -> Batch:
    if written.lines is not None:
        return Batch(**vars(written), unit="row" if written.is_sheet else "line")
    rows = pl.int_range(1, written.frame.height + 1, eager=True) + rows_before
    return Batch(**vars(replace(written, lines=rows)), unit="row")


def _of_parquet(path: Path, name: str) -> Iterator[Batch]:
    try:
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        rows = 1 + BATCH_BYTES // BYTES_PER_CELL // max(len(scan.collect_schema()), 1)
        for start in range(0, scan.select(pl.len()).collect().item(), rows):
            yield _numbered(read_frame(scan.slice(start, rows).collect(), name), start)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{name} is a damaged or cut Parquet file. Copy it again.") from error


def _of_text(
    blocks: Iterator[tuple[bytes, bool]], name: str, options: ReadOptions, expected: Schema
) -> Iterator[Batch]:
    """Each block is read below the file's first lines, and so by the same guesses.

    One of those rows is put below it too, so that only the file's end is searched for notes.
    """
    top, lines_before = b"", 0
    for block, is_last in blocks:
        above, gap = top, Gap(top.count(b"\n"), lines_before - top.count(b"\n"))
        if not top:
            *lines, _ = block.split(b"\n", _TOP_LINES + (options.skip_lines or 0))
            top = block[: _last_row_end(block[: sum(map(len, lines)) + len(lines)])]
        below = b"" if is_last else _full_row(top)
        written = read_text(b"".join([above, block, below]), name, options, expected, gap)
        lines_before += block.count(b"\n")
        yield _between(_numbered(written, 0), gap.after, math.inf if is_last else lines_before)


def _full_row(top: bytes) -> bytes:
    """The longest of the last rows, which is the least like a note."""
    rows: list[bytes] = []
    end = len(top)
    while end > len(top) // 2 and len(rows) < 20:
        start = _last_row_end(top[: end - 1])
        rows.append(top[start:end])
        end = start
    return max(rows, key=len, default=b"")


def _between(batch: Batch, after: int, last: float) -> Batch:
    assert batch.lines is not None
    start, end = (int((batch.lines <= line).sum()) for line in (after, last))
    short = [row - start for row in batch.short_rows if start <= row < end]
    return replace(
        batch, frame=batch.frame[start:end], lines=batch.lines[start:end], short_rows=short
    )


def _whole_rows(path: Path, is_zipped: bool) -> Iterator[tuple[bytes, bool]]:
    """Each block, and whether it is the last."""
    with gzip.open(path) if is_zipped else path.open("rb") as stream:
        held = stream.read(BATCH_BYTES)
        while more := stream.read(BATCH_BYTES):
            if end := _last_row_end(held):
                yield held[:end], False
            limits.check_bytes(f"A line of {path}", len(held) - end)
            held = held[end:] + more
        yield held, True


def _has_only_names(path: Path) -> bool:
    """Programs that write a table in parts may leave some without rows."""
    with path.open("rb") as stream:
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
        if last - before > limits.LONGEST_CELL:
            return last  # No cell is that long, so the quote is one as in 5" nail.
        quotes, end = quotes - data.count(b'"', before, end), before
    return end
