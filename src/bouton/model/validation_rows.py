"""The rows of a table that validate its model: those of `validation`, or the latest by `time`."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bouton.core.arrays import Bools, Floats
from bouton.core.errors import InputError, counted
from bouton.core.notices import Notice, emit, notify, warning
from bouton.ensemble.duplicates import count_copies
from bouton.ensemble.folds import FEWEST_ROWS, latest_fifth_start
from bouton.files.image_paths import with_image_files
from bouton.files.inference.names import match_names
from bouton.files.options import ReadOptions
from bouton.files.table import read
from bouton.preprocessing.arrays import is_bare_rows, name_columns, read_labels
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.held_out import HeldOutRows, validation_parts
from bouton.preprocessing.image_columns import embedded
from bouton.preprocessing.images.near_copies import MOST_COPIES_SHARE
from bouton.preprocessing.labelled_rows import scored_rows
from bouton.preprocessing.labelled_table import LabelledTable
from bouton.preprocessing.weights import sample_weights


def read_validation(
    table: LabelledTable,
    validation: Any,
    weight_column: object,
    reading: ReadOptions,
    threads: int | None = None,
) -> HeldOutRows:
    """By the training table's schema. Rows without a target, or of no weight, are left out."""
    data, labels, weights = validation_parts(validation)
    is_file, names = isinstance(data, str | os.PathLike), table.target.names
    data = name_columns(data, table.positions) if is_bare_rows(data) else data
    given = read(data, reading if is_file else table.markers, table.schema, key=table.group)
    emit(*given.notices)
    given = with_image_files(given, table.image_paths.columns, reading.image_root)
    holder = given = given if is_file else replace(given, name="the validation table")
    if labels is not None:
        beside = read_labels(labels, given, {name: table.schema[name] for name in names})
        holder = replace(beside, name=given.name)
    if weights is None and isinstance(column := weight_column, str):
        if found := match_names([column], given.frame.columns):
            weights = given.frame[found[column]]
        else:
            text = "There is no column {column!r} in {name}, so its rows count alike."
            notify(text, name=given.name, column=column)
    kept, y, weights = scored_rows(table.target, holder, sample_weights(given, weights))
    frame = given.frame.filter(kept)
    paths = pl.DataFrame([own for own in frame if own.name in table.image_paths.columns])
    return HeldOutRows(given.name, embedded(table, frame, threads), y, weights, paths)


def split_by_time(times: pl.Series) -> tuple[Bools, Bools]:
    """The earlier rows, and about the latest fifth. A row without a time may be either: neither."""
    ranks = times.rank("dense").fill_null(0).to_numpy()
    up_to = np.cumsum(np.bincount(ranks[ranks > 0]))
    cuts = np.flatnonzero((up_to >= FEWEST_ROWS) & (up_to < times.count()))
    if not len(cuts):
        raise InputError(
            f"To split by {times.name!r}, {FEWEST_ROWS} rows or more must come before its last "
            f"value. It has {counted(times.drop_nulls().n_unique(), 'different value')} in "
            f"{counted(times.count(), 'row')}. Name another column, or leave out --time."
        )
    cut = cuts[np.abs(up_to[cuts] - latest_fifth_start(times.count())).argmin()]
    if count := times.null_count():
        text = "Left {count:#row} without {column!r} out of the split. The final model has them."
        notify(text, count=count, column=times.name)
    return (ranks > 0) & (ranks <= cut), ranks > cut


def copy_warnings(
    trained: Floats, trained_y: Floats, cells: Floats, y: Floats, unit: str = "row", near: int = 0
) -> Iterator[Notice]:
    """`near` is the number of near copies, where those are known."""
    if count := max(count_copies(trained, trained_y, cells, y), near):
        yield warning(
            "The training data holds copies of {count:,} of the {rows:,} validation {unit}s. "
            "Unless new {unit}s will repeat old ones as often, that flatters the scores.",
            count=count,
            rows=len(y),
            unit=unit,
        )


def shared_image_warnings(encoding: Encoding, trained: Floats, cells: Floats) -> Iterator[Notice]:
    """Rows that share an image share a fold, so the scores are meant to be for new images."""
    pairs = zip(encoding.identities(trained), encoding.identities(cells), strict=True)
    for index, (known, own) in enumerate(pairs):
        if (column := encoding.columns[index]).kind != "image":
            continue
        images, counts = np.unique_counts(known[trained[index] == 0])
        # A stock picture, such as "no photo", recurs in new rows too.
        is_stock = counts > max(MOST_COPIES_SHARE * counts.sum(), 1)
        if count := int(np.isin(own, images[~is_stock]).sum()):
            yield warning(
                "In {count:,} of the {rows:,} validation rows, {column!r} has an image that "
                "training saw too, so the scores are not for new images.",
                count=count,
                rows=len(own),
                column=column.name,
            )


def group_warnings(
    table: LabelledTable, trained: Bools | slice, rows: HeldOutRows
) -> Iterator[Notice]:
    """Where groups set the folds, the scores are meant to be for new ones."""
    frame, group = rows.features, table.group
    if not (group and table.entities and isinstance(frame, pl.DataFrame)):
        return
    if not (found := match_names([group], frame.columns)):
        return
    known, given = table.entities.values[np.arange(len(table.y))[trained]], frame[found[group]]
    if known.dtype != given.dtype:
        common = pl.Float64 if known.dtype.is_numeric() and given.dtype.is_numeric() else pl.String
        known, given = known.cast(common), given.cast(common)
    if count := int(given.is_in(known.drop_nulls().implode()).sum()):
        yield warning(
            "In {count:,} of the {rows:,} validation rows, {column!r} has a value that training "
            "saw too, so the scores are not for new values of it.",
            count=count,
            rows=len(given),
            column=group,
        )
