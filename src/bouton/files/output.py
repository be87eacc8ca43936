"""Write a table in the format that its name asks for."""

import gzip
import io
import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import polars as pl

from bouton.core.errors import InputError
from bouton.core.forking import require_polars
from bouton.files.atomic import PathLike, atomic_write, check_output, is_stream
from bouton.files.dtypes import flatten
from bouton.files.formats.formulas import escape_formulas

_FORMATS = {
    "": "csv",
    ".csv": "csv",
    ".txt": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
}
_CHUNK_CELLS = 2_000_000


def write_table(frame: pl.DataFrame, path: PathLike | None) -> None:
    """Write the whole table or nothing. No path, or "-", means CSV on standard output."""
    write_batches([frame], path)


def write_batches(batches: Iterable[pl.DataFrame], path: PathLike | None) -> None:
    """As `write_table`, for a table that comes in parts with the same columns."""
    require_polars("Writing a table")
    if path is None or path == "-":
        _print(_chunks(batches, "csv"))
        return
    form, zipped = _format(path)
    with atomic_write(path) as stream:
        for chunk in _chunks(batches, form):
            stream.write(gzip.compress(chunk, compresslevel=6, mtime=0) if zipped else chunk)


def check_table_output(path: PathLike | None, inputs: Iterable[object] = ()) -> None:
    """`check_output`, and that the name asks for a format that can be written."""
    if path is not None and path != "-":
        check_output(path, inputs)
        _format(path)


def is_table_name(path: PathLike) -> bool:
    suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix
    return bool(suffix) and suffix in _FORMATS


def keeps_types(path: PathLike | None) -> bool:
    """Whether the format tells a number from its text."""
    return path is not None and _format(path)[0] in ("parquet", "jsonl")


def _format(path: PathLike) -> tuple[str, bool]:
    name = Path(path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix not in _FORMATS and not is_stream(path):
        cure = "End the name in .csv, which spreadsheets open, .tsv, .parquet or .jsonl."
        raise InputError(f"Cannot write {path}: bouton does not write {suffix} tables. {cure}")
    return _FORMATS.get(suffix, "csv"), name.endswith(".gz")


def _chunks(batches: Iterable[pl.DataFrame], form: str) -> Iterator[bytes]:
    """The file's bytes, in pieces. Python writes them, so a full disk is a plain OSError."""
    if form == "parquet":
        first_two = list(islice(rest := iter(batches), 2))
        if len(first_two) == 1:
            yield _serialize(first_two[0], form)
        else:
            yield from _as_one_parquet(chain(first_two, rest))
        return
    for number, batch in enumerate(batches):
        rows = max(_CHUNK_CELLS // max(batch.width, 1), 1)
        for start in range(0, max(batch.height, 1), rows):
            yield _serialize(batch.slice(start, rows), form, header=number == start == 0)


def _as_one_parquet(batches: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    """Polars cannot add to a Parquet file, but it joins several in little memory."""
    with tempfile.TemporaryDirectory(prefix="bouton-", ignore_cleanup_errors=True) as folder:
        scans, whole = [], Path(folder, "whole")
        for number, batch in enumerate(batches):
            (part := Path(folder, str(number))).write_bytes(_serialize(batch, "parquet"))
            scans.append(pl.scan_parquet(part, glob=False))
        try:
            pl.concat(scans, how="vertical_relaxed").sink_parquet(whole)
        except pl.exceptions.PolarsError as error:
            raise OSError(str(error)) from error
        with whole.open("rb") as stream:
            yield from iter(lambda: stream.read(2**24), b"")


def _serialize(frame: pl.DataFrame, form: str, header: bool = True) -> bytes:
    buffer = io.BytesIO()
    if form == "parquet":
        frame.write_parquet(buffer)
    elif form == "jsonl":
        columns = [c if c.dtype.is_nested() else _as_writable(c) for c in frame]
        pl.DataFrame(columns).write_ndjson(buffer)
    else:
        separator = "\t" if form == "tsv" else ","
        frame = _for_spreadsheets(frame)
        # Among bare cells, one whose lines look like rows could be taken for a stray quote.
        texts = (column for column in frame if column.dtype == pl.String)
        has_rows = any(text.str.contains(rf"[\r\n].*{separator}").any() for text in texts)
        frame.write_csv(
            buffer,
            separator=separator,
            include_header=header,
            quote_style="always" if has_rows else "necessary",
        )
    return buffer.getvalue()


def _for_spreadsheets(frame: pl.DataFrame) -> pl.DataFrame:
    names = escape_formulas(pl.Series(frame.columns, dtype=pl.String))
    columns = map(_as_writable, frame)
    return pl.DataFrame(
        [
            (escape_formulas(column) if column.dtype == pl.String else column).alias(name)
            for name, column in zip(names, columns, strict=True)
        ]
    )


def _as_writable(column: pl.Series) -> pl.Series:
    """A column that passed through from Parquet or a frame, as a type that text can hold."""
    if column.dtype in (pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    if column.dtype == pl.Duration:
        return column.dt.to_string("iso")
    return flatten(column)


def _print(chunks: Iterable[bytes]) -> None:
    sys.stdout.flush()
    for chunk in chunks:
        # Notebooks replace standard output by a stream that takes only text.
        if hasattr(sys.stdout, "buffer"):
            sys.stdout.buffer.write(chunk)
        else:
            sys.stdout.write(chunk.decode())
    sys.stdout.flush()
