"""Parquet, whole or in batches of rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from bouton.core.errors import InputError
from bouton.files.formats.frames import read_frame
from bouton.files.limits import check_shape
from bouton.files.raw import RawTable, locate


def is_parquet(start: bytes) -> bool:
    return start.startswith(b"PAR1") and b"\0" in start


def read_parquet(data: bytes, name: str) -> RawTable:
    with _scan(data, name) as (scan, rows, columns):
        check_shape(name, rows, columns)
        frame = scan.collect()
    return read_frame(frame, name)


def read_parquet_batches(path: Path, name: str, cells: int) -> Iterator[RawTable]:
    with _scan(path, name) as (scan, rows, columns):
        size = 1 + cells // max(columns, 1)
        for start in range(0, rows, size):
            batch = read_frame(scan.slice(start, size).collect(), name)
            numbers = pl.int_range(batch.frame.height, eager=True) + start + 1
            yield replace(batch, locations=locate("row", numbers))


def count_cells(path: Path) -> int:
    with _scan(path, str(path)) as (_, rows, columns):
        return rows * columns


@contextmanager
def _scan(source: Path | bytes, name: str) -> Iterator[tuple[pl.LazyFrame, int, int]]:
    """The lazy frame and its shape. Damage may show only when the caller collects it."""
    try:
        scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        yield scan, scan.select(pl.len()).collect().item(), len(scan.collect_schema())
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{name} is a damaged or cut Parquet file. Copy it again.") from error
