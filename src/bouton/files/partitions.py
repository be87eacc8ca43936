"""Which tables are streamed in batches: large files, and folders of parts."""

import os
import re
from pathlib import Path
from typing import Any, Literal

from bouton.core.errors import InputError
from bouton.core.notices import Notice, notice
from bouton.files.formats import parquet
from bouton.files.streams import is_gzipped, peek

# Fixed, so that a model never depends on how much memory happened to be free.
LARGE_BYTES = 500_000_000
# About what a cell takes as text, and how much gzip shrinks that text.
BYTES_PER_CELL, _GZIP_RATIO = 8, 4
_PART_SUFFIX = re.compile(r"(?i)\.(csv|tsv|parquet)(\.gz)?$")
_IMAGE_SUFFIX = re.compile(r"(?i)\.(png|jpe?g)$")
_NOT_DELIMITED = re.compile(rb'(\xef\xbb\xbf)?\s*([\[{]\s*["{]|<[!?hH])|PK\x03\x04|\xd0\xcf')


def is_streamed(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike) or source == "-":
        return False
    path = Path(source).expanduser()
    try:
        match streamable_format(path):
            case "parquet":
                return parquet.count_cells(path) * BYTES_PER_CELL > LARGE_BYTES
            case "text":
                return path.stat().st_size * (_GZIP_RATIO if is_gzipped(path) else 1) > LARGE_BYTES
        return bool(parts_of(path))
    except (OSError, ValueError):
        return False  # The reader will say what is wrong.


def streamable_format(path: Path) -> Literal["text", "parquet"] | None:
    """None for a file that cannot be cut into batches: a workbook, JSON, UTF-16."""
    if (start := peek(path, 2**16)) is None:
        return None
    if b"\0" in start:
        return "parquet" if parquet.is_parquet(start) and not is_gzipped(path) else None
    if _NOT_DELIMITED.match(start) or (b"\r" in start and b"\n" not in start):
        return None
    return "text"


def parts_of(source: Any) -> list[Path]:
    """A folder's tables, with part-2 before part-10. Empty, if it may be a folder of images."""
    try:
        found = _visible_files(source)
        if source == "-" or any(p.is_dir() or _IMAGE_SUFFIX.search(p.name) for p in found):
            return []
    except OSError:
        return []
    parts = sorted(filter(is_part, found))
    return sorted(parts, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path.name))


def check_parts(folder: str, parts: list[Path]) -> list[Notice]:
    """Refuse a part that is there twice, and give a notice of the files that are not read."""
    by_stem: dict[str, str] = {}
    for part in parts:
        if (twin := by_stem.setdefault(_PART_SUFFIX.sub("", part.name), part.name)) != part.name:
            raise InputError(
                f"{folder} holds both {twin} and {part.name}, which look like one part twice. "
                "Remove one, or rename it if its rows are others."
            )
    others = sorted(path.name for path in set(_visible_files(folder)) - set(parts))
    template = "Skipped {total:#file} of {table}, not named .csv, .tsv or .parquet: {files:list3}."
    return [notice(template, table=folder, total=len(others), files=others)] if others else []


def is_part(path: Path) -> bool:
    return bool(_PART_SUFFIX.search(path.name))


def _visible_files(folder: Any) -> list[Path]:
    return [path for path in Path(folder).expanduser().iterdir() if path.name[0] not in "._"]
