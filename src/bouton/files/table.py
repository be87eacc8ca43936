"""The one reader: from any source to a raw table, and from that to a typed table."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from bouton.core.errors import InputError, counted, suggestion
from bouton.core.forking import require_polars
from bouton.core.notices import Notice, emit
from bouton.core.options import split_options
from bouton.files.batches import read_folder
from bouton.files.formats.frames import read_frame
from bouton.files.inference.column_types import infer_types
from bouton.files.inference.names import match_names, numbered
from bouton.files.options import ReadOptions
from bouton.files.partitions import parts_of
from bouton.files.raw import RawTable
from bouton.files.schema import ColumnSchema, Schema
from bouton.files.sources import read_file

_DEFAULTS = ReadOptions()


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    """The typed cells, with null for missing."""
    raw: pl.DataFrame
    """The same rows and names, with the cells as the source had them."""
    name: str
    schema: dict[str, ColumnSchema]
    notices: list[Notice]
    row_name: Callable[[int], str]
    """A row of the frame as a message should name it: "line 171", or "row 3" if it has no line."""
    short_rows: Sequence[int] = ()
    """The rows of the frame whose lines ended early."""
    source_names: Mapping[str, str] = field(default_factory=dict)
    """The source's spelling of the names that were matched to the training's."""
    parsed: Collection[str] = ()
    """The columns of numbers, dates or booleans that a file held as text."""
    categorical: Collection[str] = ()
    """The columns of numbers that their source declares to be labels."""

    def as_given(self, typed: bool) -> pl.DataFrame:
        """The input under its own names: raw, or `typed` where it declared no types."""
        parsed, columns = set(self.parsed if typed else ()), []
        for name in self.raw.columns:
            column = (self.frame if name in parsed else self.raw)[name]
            # A batch without a value must not decide the type of the others.
            if name in parsed and not column.count():
                column = column.cast(pl.Null)
            columns.append(column.alias(self.source_names.get(name, name)))
        return pl.DataFrame(columns)


def find_column(table: Table, name: object, option: str) -> str:
    """The column that a user means. Case and outer spaces do not matter, if only one fits."""
    columns = table.frame.columns
    if found := match_names([str(name)], columns):
        return found[str(name)]
    raise InputError(
        f"{table.name} has no column {name!r} for {option}. {suggestion(name, columns)}"
    )


def read_table(source: Any, **options: Any) -> pl.DataFrame:
    """A file, folder, frame or dict as a typed Polars frame. docs/files.md lists the options."""
    table = read(source, *split_options(options, ReadOptions))
    emit(*table.notices)
    # Labels that would parse as numbers or dates become categorical, to survive a second reading.
    labels = [name for name, column in table.schema.items() if column.kind == "text"]
    may_be_forced = options.get("as_text") or not isinstance(source, str | os.PathLike)
    if not (may_be_forced and labels):
        return table.frame
    again = read(table.frame[labels]).schema
    return table.frame.cast({name: pl.Categorical for name in labels if again[name].kind != "text"})


def read(
    source: Any,
    options: ReadOptions = _DEFAULTS,
    expected: Schema | None = None,
    may_lack: str | None = None,
    ignored: Collection[str] = (),
    key: object = None,
) -> Table:
    """Read a path, "-" for standard input, a frame, a dict, a list of dicts or a batch.

    `expected` is the training schema. Its columns that are present get the same names and kinds,
    and other columns cause no error. `may_lack` names the target, which a later file without a
    header may have left out. `ignored` columns stay text, and cause no error or notice.
    A `key` column says whose each row is, so a 207a among its numbers makes it labels.
    """
    expected = expected or {}
    given = _read_raw(source, options, expected)
    raw = _with_training_names(given, expected, may_lack) if expected else given
    frame, schema, notices = infer_types(raw, options, expected, ignored, key)
    source_names = dict(zip(schema, given.frame.columns, strict=True)) if raw.has_header else {}
    # A column that only passes through stays text if parsing would silently lose a word.
    parsed = [
        name
        for name, column in schema.items()
        if (raw.separator or raw.is_sheet)
        and column.kind != "text"
        and (name in expected or not expected or not column.ambiguous_markers)
    ]
    notices = raw.notices + notices
    return Table(
        frame,
        raw.frame,
        raw.name,
        schema,
        notices,
        raw.row_name,
        raw.short_rows,
        source_names,
        parsed,
        raw.categorical,
    )


def _read_raw(source: Any, options: ReadOptions, expected: Schema) -> RawTable:
    if isinstance(source, RawTable):
        return source
    if isinstance(source, str | os.PathLike):
        require_polars(f"Reading {os.fspath(source)}")
        return (read_folder if parts_of(source) else read_file)(source, options, expected)
    return read_frame(source, needed=expected)


def _with_training_names(raw: RawTable, expected: Schema, may_lack: str | None) -> RawTable:
    frame = raw.frame
    if raw.has_header:
        found = match_names(expected, frame.columns)
        return raw.renamed({old: new for new, old in found.items()})
    width = next(iter(expected.values())).headerless_width
    if width is None:
        raise InputError(
            f"{raw.name} has no header, and columns are matched by name. "
            f"Add a first row with names such as {next(iter(expected))!r}."
        )
    names = [numbered(position) for position in range(width)]
    if frame.width == width - 1:
        names = [name for name in names if name != may_lack]
    if frame.width != len(names):
        raise InputError(
            f"{raw.name} has {counted(frame.width, 'column')} and no header, and the training "
            f"data had {width}. Give it the same columns, or a header of names like {names[0]}."
        )
    return raw.renamed(dict(zip(frame.columns, names, strict=True)))
