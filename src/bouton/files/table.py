"""The one reader: any source of a table in, typed columns out."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import polars as pl

from bouton.core.errors import InputError, counted, suggestion
from bouton.core.notices import Notice, emit
from bouton.core.options import split_options
from bouton.files.formats.frames import read_frame
from bouton.files.inference import missing_values as marks
from bouton.files.inference.column_types import Column, Finished
from bouton.files.inference.labels import label_key as label_key
from bouton.files.inference.names import match_names, numbered
from bouton.files.options import ColumnOptions, ReadOptions
from bouton.files.partitions import parts_of
from bouton.files.raw import RawTable
from bouton.files.schema import ColumnSchema as ColumnSchema
from bouton.files.schema import Schema
from bouton.files.sources import read_file

_DEFAULTS = ReadOptions()
_UNCLEAR_SHARE = 0.05
_ROWS_WORTH_THREADS = 50_000
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Table:
    frame: pl.DataFrame
    """The typed cells, with null for missing."""
    raw: pl.DataFrame
    """The same rows and names, with the cells as they were written."""
    name: str
    schema: dict[str, ColumnSchema]
    notices: list[Notice]
    row_name: Callable[[int], str]
    """A row of the frame as a message should name it: "line 171", or "row 3" if it has no line."""
    short_rows: Sequence[int] = ()
    """The rows of the frame whose lines ended early."""
    own_names: Mapping[str, str] = field(default_factory=dict)
    """The source's spelling of the names that were matched to the training's."""
    parsed: Collection[str] = ()
    """The columns of numbers, dates or booleans that a file held as text."""

    def as_given(self, typed: bool) -> pl.DataFrame:
        """The input under its own names: as it was written, or `typed` where it had no types."""
        parsed = set(self.parsed if typed else ())

        def cells(name: str) -> pl.Series:
            column = (self.frame if name in parsed else self.raw)[name]
            # A batch without a value must not decide the type of the others.
            is_blank = name in parsed and not column.count()
            return (column.cast(pl.Null) if is_blank else column).alias(
                self.own_names.get(name, name)
            )

        return pl.DataFrame(list(map(cells, self.raw.columns)))


def read_table(source: Any, **options: Any) -> pl.DataFrame:
    """A file, folder, frame or dict as a typed Polars frame. docs/files.md lists the options."""
    table = read(source, split_options(options, ReadOptions)[0])
    emit(*table.notices)
    # Labels that would read as numbers or dates keep their kind when the frame is read in turn.
    labels = [name for name, reading in table.schema.items() if reading.kind == "text"]
    forced = options.get("as_text") or not isinstance(source, str | os.PathLike)
    if not (forced and labels):
        return table.frame
    again = read(table.frame[labels]).schema
    return table.frame.cast({name: pl.Categorical for name in labels if again[name].kind != "text"})


def read(
    source: Any,
    options: ReadOptions = _DEFAULTS,
    expected: Schema | None = None,
    may_lack: str | None = None,
    ignored: Collection[str] = (),
) -> Table:
    """Read a path, "-" for standard input, a frame, a dict, a list of dicts or a batch.

    `expected` is how the columns were read at training. Those that are present get the same names
    and kinds, and the others cause no error. `may_lack` names the target, which a later file
    without a header may have left out.
    """
    expected = expected or {}
    if isinstance(source, str | os.PathLike):
        from bouton.files.joining import read_parts  # Which reads each part by this function.

        source = (read_parts if parts_of(source) else read_file)(source, options, expected)
    written = source if isinstance(source, RawTable) else read_frame(source)
    given = written.frame.columns
    if expected:
        written = _named_as_trained(written, expected, may_lack)
    own_options = _options_by_column(written, options, ignored, are_all_present=not expected)
    done = _finish_columns(written, own_options, expected)
    # Judged by the names, so that a frame from `read_table` counts as its file does.
    is_numbered = all(name == numbered(position) for position, name in enumerate(done))
    width = len(done) if is_numbered else None
    readings = {name: replace(done[name].reading, headerless_width=width) for name in done}
    used = {name: readings[name] for name in readings if name in expected or not expected}
    notices = [f"column {name!r} {notice}" for name in used for notice in done[name].notices]
    if not expected:
        notices += _doubts_about_na(done)
    notices = [f"{written.name}: {notice}" for notice in notices]
    notices += marks.summary(written.name, used)
    frame = pl.DataFrame([column.values.alias(name) for name, column in done.items()])
    notices, short = written.notices + notices, written.short_rows
    own_names = dict(zip(done, given, strict=True)) if written.has_header else {}
    # Stray text would be lost without a word from a column that only passes through.
    parsed = [
        name
        for name, reading in readings.items()
        if (written.separator or written.is_sheet)
        and reading.kind != "text"
        and (name in used or not reading.ambiguous_markers)
    ]
    return Table(
        frame,
        written.frame,
        written.name,
        readings,
        [n if isinstance(n, Notice) else Notice(n) for n in notices],  # TEMPORARY
        written.row_name,
        short,
        own_names,
        parsed,
    )


def require_clear_target(table: Table, column: str) -> None:
    """Stop where over 5% of a target is a mark that may be a value as well as a gap."""
    reading = table.schema[column]
    unclear = {mark: reading.markers.get(mark, 0) for mark in reading.ambiguous_markers}
    if sum(unclear.values()) > _UNCLEAR_SHARE * table.frame.height:
        mark = next(iter(unclear))
        raise InputError(
            f"{table.name}: the target {column!r} has {marks.describe(unclear)} in "
            f"{sum(unclear.values()) / table.frame.height:.0%} of its rows. If that means missing, "
            f"use --missing '{column}={mark}'; if it stands for a number, such as 0, "
            f"--mark-value '{column}={mark}=0'; if it is a class, --as-text '{column}'."
        )


def _named_as_trained(written: RawTable, expected: Schema, may_lack: str | None) -> RawTable:
    frame = written.frame
    if written.has_header:
        found = match_names(expected, frame.columns)
        return replace(written, frame=frame.rename({old: new for new, old in found.items()}))
    width = next(iter(expected.values())).headerless_width
    if width is None:
        raise InputError(
            f"{written.name} has no header, and columns are matched by name. "
            f"Add a first row with names such as {next(iter(expected))!r}."
        )
    names = [numbered(position) for position in range(width)]
    if frame.width == width - 1:
        names = [name for name in names if name != may_lack]
    if frame.width != len(names):
        raise InputError(
            f"{written.name} has {counted(frame.width, 'column')} and no header, and the training "
            f"data had {width}. Give it the same columns, or a header of names like {names[0]}."
        )
    return replace(written, frame=frame.rename(dict(zip(frame.columns, names, strict=True))))


def _options_by_column(
    written: RawTable, options: ReadOptions, ignored: Collection[str], are_all_present: bool
) -> dict[str, ColumnOptions]:
    names = written.frame.columns
    spellings: dict[str, list[str]] = {}
    named = [*(("--ignore", column) for column in ignored), *options.named_columns()]
    options = replace(options, as_text=(*options.as_text, *ignored))
    for flag, column in named:
        if found := match_names([column], names):
            spellings.setdefault(found[column], []).append(column)
        elif are_all_present:
            hint = suggestion(column, names)
            raise InputError(f"{written.name} has no column {column!r}, which {flag} names. {hint}")
    general = options.for_column([])
    return {
        name: options.for_column(spellings[name]) if name in spellings else general
        for name in names
    }


def _finish_columns(
    written: RawTable, options: dict[str, ColumnOptions], expected: Schema
) -> dict[str, Finished]:
    def each(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        if written.frame.height < _ROWS_WORTH_THREADS:
            return list(map(work, items))
        with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
            return list(threads.map(work, items))

    def start(cells: pl.Series) -> Column:
        return Column(cells, written, options[cells.name], expected.get(cells.name))

    def finish(column: Column) -> Finished:
        name = column.column.name
        try:
            return column.finish(decimals, orders)
        except InputError as error:
            if name in expected or not expected:
                raise InputError(f"{written.name}: column {name!r} {error}") from None
        as_text = options[name]._replace(kind="text")
        return Column(written.frame[name], written, as_text, None).finish((), ())

    columns = each(start, written.frame)
    if any(column.suggests_commas() for column in columns):
        each(Column.doubt_points, columns)
    decimals = _shown(columns, Column.shown_decimal, "decimal")
    orders = _shown(columns, Column.shown_order, "date_order")
    return dict(zip(written.frame.columns, each(finish, columns), strict=True))


def _shown(columns: list[Column], show: Callable[[Column], str | None], style: str) -> set[str]:
    """The conventions that the columns show, unless they only show the training's style again."""
    shown = [(found, column.trained) for column in columns if (found := show(column))]
    styles = {getattr(column.trained, style, None) for column in columns} - {None}
    if len(styles) > 1 and all(found == getattr(trained, style, found) for found, trained in shown):
        return set()
    return {found for found, _ in shown}


def _doubts_about_na(done: dict[str, Finished]) -> list[str]:
    """NA stays a label, though beside numbers with NA for a gap it may well be one too."""
    if not any("NA" in column.reading.markers for column in done.values()):
        return []
    texts = (name for name, column in done.items() if column.reading.kind == "text")
    counts = {name: count for name in texts if (count := int((done[name].values == "NA").sum()))}
    cure = "If it means missing there too, use --missing NA."
    return [f"'NA' was kept as a label in {marks.describe(counts)}. {cure}"] if counts else []
