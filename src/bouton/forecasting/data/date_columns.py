"""Unpivot a table that has a row for each series and a column for each date."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from bouton.core.errors import InputError, listed
from bouton.core.notices import emit, notify
from bouton.files.formats.frames import read_frame
from bouton.files.inference.names import match_names
from bouton.files.options import ReadOptions
from bouton.files.table import Table, read
from bouton.forecasting.data.roles import is_total, named_columns, unused_name
from bouton.forecasting.data.timestamps import are_times, has_times, parse_timestamps
from bouton.forecasting.options import TimeSeriesOptions

_FEWEST_DATES = 4


def date_columns(table: Table) -> list[str]:
    """Those that are headed by a date, if there are enough and the rows have no times."""
    names = pl.Series(table.frame.columns)
    dates = names.filter(are_times(names)).to_list()
    # Beside a column of dates, 2001 and 2002 are more likely shops than years.
    may_be_labels = all(name.isdigit() for name in dates)
    if len(dates) < _FEWEST_DATES or (may_be_labels and has_times(table.frame.drop(dates))):
        return []
    return dates


def as_long(
    table: Table, targets: Sequence[str], options: TimeSeriesOptions, reading: ReadOptions
) -> tuple[Table, Sequence[str], TimeSeriesOptions]:
    """A training table with the roles of its columns: unpivoted, if its columns are dates."""
    columns = table.frame.columns
    if options.time or targets[1:] or not (dates := date_columns(table)):
        return table, targets, options
    if options.known or match_names(list(map(str, targets)), columns):
        if has_times(table.frame.drop(dates)):
            return table, targets, options
        raise InputError(
            f"{table.name} has a column for each date, such as {dates[0]!r}, and so none for "
            "--target or --known. Leave those out, or name a column of times with --time."
        )
    ignored = named_columns(table, options.ignore, "--ignore")
    table = replace(table, frame=table.frame.drop(ignored))
    series = named_columns(table, options.series, "--series") or _key(table, dates)
    time, target = (unused_name(str(name), columns) for name in ("time", *(targets or ["value"])))
    roles = replace(options, time=(time,), series=series, wide=False, ignore=())
    return unpivoted(table, time, series, target, reading), (target,), roles


def _key(table: Table, dates: Sequence[str]) -> tuple[str, ...]:
    """The first columns of labels that together tell the rows apart."""
    others = table.frame.drop(dates)
    names = [v.name for v in others if not v.has_nulls() and not v.dtype.is_float()]
    for count in range(1, len(names) + 1):
        if others[names[:count]].n_unique() == others.height:
            return tuple(names[:count])
    if table.frame.height > 1:
        raise InputError(
            f"{table.name} has a column for each date. Name those that tell its rows apart with "
            "--series, and give --combine sum if several rows make one series."
        )
    return ()


def unpivoted(
    table: Table, time: str, series: Sequence[str], target: str, reading: ReadOptions
) -> Table:
    """With the `series` columns, the time and the target alone."""
    cells = table.frame[date_columns(table)]
    if labels := [v.name for v in cells if v.count() and not v.dtype.is_numeric()]:
        raise InputError(
            f"{table.name} has more than numbers under {listed(labels)}. Name what stands for an "
            "empty cell with --missing."
        )
    cells, rows = cells.cast(pl.Float64), np.arange(cells.height)
    totals = cells.sum().row(0)
    is_sum = [
        len(rows) > 2 and is_total(pl.Series(own), pl.Series(totals))
        for own in cells.fill_null(0).rows()
    ]
    if sum(is_sum) == 1:
        notify(
            "No series, as the total of the rest: {row}.", row=table.row_name(is_sum.index(True))
        )
        rows = rows[~np.array(is_sum)]
    template = "{source} has a series in each row, and a date in each of {count:#column}."
    notify(template, source=table.name, count=cells.width)
    order = ReadOptions(date_order=reading.date_order, century_start=reading.century_start)
    headings = read(read_frame({time: cells.columns}, f"The header of {table.name}"), order)
    emit(*headings.notices)
    stamps = parse_timestamps(headings, [time]).alias(time)
    values = cells[rows].unpivot()["value"].alias(target)
    added = read(pl.DataFrame([stamps.gather(np.arange(cells.width).repeat(len(rows))), values]))
    rows, kept = np.tile(rows, cells.width), [name for name in series if name in table.schema]
    return Table(
        pl.DataFrame([*(table.frame[name][rows] for name in kept), *added.frame]),
        pl.DataFrame([*(table.raw[name][rows] for name in kept), *added.raw]),
        table.name,
        {name: table.schema[name] for name in kept} | added.schema,
        [],
        lambda row: table.row_name(int(rows[row])),
    )
