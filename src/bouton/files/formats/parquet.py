"""Parquet, whole or in batches of rows."""

import io
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from bouton.core.errors import InputError
from bouton.files.formats.arrow import offsets_allowed, with_declared_types
from bouton.files.formats.frames import read_frame
from bouton.files.limits import check_shape
from bouton.files.raw import RawTable, locate


def is_parquet(start: bytes) -> bool:
    return start.startswith(b"PAR1") and b"\0" in start


def read_parquet(data: bytes, name: str, needed: Collection[str]) -> RawTable:
    read_rows, rows, columns = _open(data, name, needed)
    check_shape(name, rows, columns)
    return read_rows(0, rows)


def read_parquet_batches(
    path: Path, name: str, needed: Collection[str], cells: int
) -> Iterator[RawTable]:
    read_rows, rows, columns = _open(path, name, needed)
    size = 1 + cells // max(columns, 1)
    for start in range(0, rows, size):
        batch = read_rows(start, size)
        numbers = pl.int_range(batch.frame.height, eager=True) + start + 1
        yield replace(batch, locations=locate("row", numbers))


def count_cells(path: Path) -> int:
    _, rows, columns = _open(path, str(path), ())
    return rows * columns


def _open(
    source: Path | bytes, name: str, needed: Collection[str]
) -> tuple[Callable[[int, int], RawTable], int, int]:
    """A reader of so many rows from a given one, and the file's shape."""

    def read_rows(start: int, count: int) -> RawTable:
        with _reading(name):
            rows = scan.slice(start, count).collect()
            frame, categorical = with_declared_types(rows, metadata.get("pandas"), needed)
        return read_frame(frame, name, categorical=categorical)

    with _reading(name):
        scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        shape = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
        with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as stream:
            metadata = pl.read_parquet_metadata(stream)
    return read_rows, *shape


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        with offsets_allowed():
            yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{name} is a damaged or cut Parquet file. Copy it again.") from error
