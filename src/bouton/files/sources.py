"""Find out what format a file has, from its bytes, and hand it to the reader of that format."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from dataclasses import replace
from pathlib import Path
from typing import IO

import polars as pl

from bouton.core.errors import InputError, suggestion
from bouton.files import limits
from bouton.files.atomic import PathLike
from bouton.files.formats import delimited, frames
from bouton.files.formats import excel as workbooks
from bouton.files.inference import layout
from bouton.files.options import ReadOptions
from bouton.files.raw import NO_GAP, Gap, RawTable
from bouton.files.schema import Schema

# With Cyrillic or East Asian encodings in the list, real Western files come out wrong.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(rb'\s*(\[\s*)?\{\s*"')
_JSON_NAME = re.compile(r"(?i)\.(json|jsonl|ndjson)(\.gz)?$")
_MARKUP_START = re.compile(rb"(?i)\s*<(!doctype|html|\?xml)")
_BLOCK = 2**24
# Judging all of a large file would take as long as Polars needs to read it.
_JUDGED_BYTES = 2**23


def read_file(path: PathLike, options: ReadOptions, expected: Schema) -> RawTable:
    name = "standard input" if path == "-" else os.fspath(path)
    data = read_bytes(path, name)
    if data.startswith(_WORKBOOK_STARTS):
        grid, name, notices = workbooks.read_sheet(data, name, options)
        written = layout.arrange(grid, name, options, expected)
        return replace(written, notices=notices + written.notices)
    if options.sheet is not None:
        raise InputError(f"{name} is not a workbook, so it has no sheets. Leave out --sheet.")
    if data.startswith(b"PAR1") and b"\0" in data:
        return frames.read_frame(_parquet(data, name), name)
    return read_text(data, name, options, expected)


def read_bytes(path: PathLike, name: str) -> bytes:
    """All of a file or of standard input, unzipped."""
    try:
        if path == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("Nothing is piped to standard input. Give the name of a file.")
            data = _drain(sys.stdin.buffer, name)
        elif (file := Path(path).expanduser()).is_file():
            limits.check_bytes(name, file.stat().st_size)
            data = file.read_bytes()
        else:
            with file.open("rb") as stream:
                data = _drain(stream, name)
    except FileNotFoundError as error:
        raise InputError(f"There is no file {name}. {_nearest_file(Path(path))}".strip()) from error
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from error
    if data.startswith(b"\x1f\x8b"):
        try:
            data = _drain(gzip.GzipFile(fileobj=io.BytesIO(data)), name)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{name} is a damaged or cut gzip file. Copy it again.") from error
    if not data or data.isspace():
        raise InputError(f"{name} is empty. Save or export it again.")
    return data


def _drain(stream: IO[bytes] | gzip.GzipFile, name: str) -> bytes:
    """All of a stream whose size shows only as it is read."""
    held = io.BytesIO()
    while block := stream.read(_BLOCK):
        held.write(block)
        limits.check_bytes(name, held.tell())
    return held.getvalue()


def _nearest_file(path: Path) -> str:
    try:
        hint = suggestion(path.name, (other.name for other in path.parent.iterdir()))
    except OSError:
        return ""
    return hint if hint.endswith("?") else ""


def read_text(
    data: bytes, name: str, options: ReadOptions, expected: Schema, gap: Gap = NO_GAP
) -> RawTable:
    import chardet

    encoding = (
        options.encoding
        or chardet.detect(data, max_bytes=_JUDGED_BYTES, include_encodings=_ENCODINGS)["encoding"]
    )
    cure = "If it is text, name its encoding with --encoding."
    notices = []
    try:
        codec = codecs.lookup(encoding).name if encoding else ""
        if codec not in ("", "ascii", "utf-8", "utf-8-sig"):
            text = data.decode(codec)
            data = text.encode()
            if codec == "cp1252" and not options.encoding:
                notices.append(_western_notice(name, text))
    except LookupError as error:
        raise InputError(f"--encoding {encoding} is unknown. Try utf-8 or cp1252.") from error
    except UnicodeError as error:
        raise _undecodable(name, encoding, error, gap) from error
    if not codec or b"\0" in data:
        raise InputError(f"{name} is not text, xlsx or Parquet, or it is damaged. {cure}")
    if _MARKUP_START.match(data):
        raise InputError(f"{name} is a web page or XML, not a table. Save it as CSV or xlsx.")
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        if _JSON_START.match(data) or _JSON_NAME.search(name):
            written = frames.read_json(data, name)
        else:
            grid = delimited.split(data, name, options, gap)
            written = layout.arrange(grid, name, options, expected)
    except UnicodeDecodeError as error:
        raise _undecodable(name, "UTF-8", error, gap) from error
    return replace(written, notices=notices + written.notices)


def _undecodable(name: str, encoding: str | None, error: UnicodeError, gap: Gap) -> InputError:
    lines = getattr(error, "object", b"")[: getattr(error, "start", 0) + 1].splitlines()
    place = f"{name}, line {len(lines) + gap.lines},"
    cure = "Name its encoding with --encoding, such as cp1252 for Western European."
    return InputError(f"{place} is not valid {encoding}. {cure}")


def _western_notice(name: str, text: str) -> str:
    found = re.search(r"[^\0-\x7f]", text)
    at = found.start() if found else 0
    before, after = (
        re.split(r'[,;|"\t\r\n]', side) for side in (text[:at][-20:], text[at : at + 20])
    )
    return (
        f"{name} is not UTF-8 and was read as Western European (cp1252), giving "
        f"{before[-1] + after[0]!r}. If that looks wrong, use --encoding."
    )


def _parquet(data: bytes, name: str) -> pl.DataFrame:
    try:
        scan = pl.scan_parquet(data)
        limits.check_shape(name, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        return scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{name} is a damaged or cut Parquet file. Copy it again.") from error
