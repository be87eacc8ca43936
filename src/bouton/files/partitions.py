"""Which tables are read a batch at a time: large files, and folders of parts."""

import gzip
import os
import re
import zlib
from pathlib import Path
from typing import Any, Literal

import polars as pl

from bouton.core.errors import InputError, counted, listed

# Fixed, so that a model never depends on how much memory happened to be free.
LARGE_BYTES = 500_000_000
# About what a cell takes as text, and how much gzip shrinks that text.
BYTES_PER_CELL, _GZIP_GAIN = 8, 4
_PART_NAME = re.compile(r"(?i)\.(csv|tsv|parquet)(\.gz)?$")
_IMAGE_NAME = re.compile(r"(?i)\.(png|jpe?g)$")
_NOT_DELIMITED = re.compile(rb'(\xef\xbb\xbf)?\s*([\[{]\s*["{]|<[!?hH])|PK\x03\x04|\xd0\xcf')


def is_streamed(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike) or source == "-":
        return False
    path = Path(source).expanduser()
    try:
        if not path.is_file():
            return bool(parts_of(path))
        if (form := form_of(path)) == "parquet":
            scan = pl.scan_parquet(path, glob=False)
            cells = scan.select(pl.len()).collect().item() * len(scan.collect_schema())
            return bool(cells * BYTES_PER_CELL > LARGE_BYTES)
        size = path.stat().st_size * (_GZIP_GAIN if form == "gzip" else 1)
    except (OSError, ValueError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return False  # The reader will say what is wrong.
    return form is not None and size > LARGE_BYTES


def parts_of(source: Any) -> list[Path]:
    """A folder's tables, with part-2 before part-10. Empty, if it may be a folder of images."""
    try:
        found = _visible(source)
        if source == "-" or any(p.is_dir() or _IMAGE_NAME.search(p.name) for p in found):
            return []
    except OSError:
        return []
    parts = sorted(filter(is_part, found))
    return sorted(parts, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path.name))


def check_parts(folder: str, parts: list[Path]) -> list[str]:
    """Refuse a part that is there twice, and give a notice of the files that are not read."""
    by_stem: dict[str, str] = {}
    for part in parts:
        if (twin := by_stem.setdefault(_PART_NAME.sub("", part.name), part.name)) != part.name:
            raise InputError(
                f"{folder} holds both {twin} and {part.name}, which look like one part twice. "
                "Remove one, or rename it if its rows are others."
            )
    if not (others := sorted(path.name for path in set(_visible(folder)) - set(parts))):
        return []
    return [
        f"Passed over {counted(len(others), 'file')} of {folder}, not named .csv, .tsv or "
        f".parquet: {listed(others, most=3)}."
    ]


def is_part(path: Path) -> bool:
    return bool(_PART_NAME.search(path.name))


def _visible(folder: Any) -> list[Path]:
    return [path for path in Path(folder).expanduser().iterdir() if path.name[0] not in "._"]


def form_of(path: Path) -> Literal["text", "gzip", "parquet"] | None:
    """None for a file that cannot be cut into batches: a workbook, JSON, UTF-16."""
    try:
        with path.open("rb") as stream:
            start = stream.read(2**16)
        if is_zipped := start.startswith(b"\x1f\x8b"):
            with gzip.open(path) as unzipped:
                start = unzipped.read(2**16)
    except (OSError, EOFError, zlib.error):
        return None
    if b"\0" in start:
        return "parquet" if start.startswith(b"PAR1") and not is_zipped else None
    if _NOT_DELIMITED.match(start) or (b"\r" in start and b"\n" not in start):
        return None
    return "gzip" if is_zipped else "text"
