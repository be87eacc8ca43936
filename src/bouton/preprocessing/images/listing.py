"""`Listing`: the table of paths and targets that a model of images was trained from."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bouton.core.arrays import Bools, Floats32, Ints32
from bouton.core.errors import InputError
from bouton.core.json_record import JsonRecord
from bouton.core.notices import emit
from bouton.core.options import split_options
from bouton.files.formats.idx import idx_axes
from bouton.files.formats.image_names import SUFFIXES
from bouton.files.image_paths import with_image_files
from bouton.files.options import ReadOptions
from bouton.files.partitions import parts_of
from bouton.files.schema import Schema
from bouton.files.table import Table, read
from bouton.preprocessing.arrays import with_labels
from bouton.preprocessing.base import Inputs


@dataclass(frozen=True)
class Listing(JsonRecord):
    """Only how to read such a table. It holds none of its cells."""

    column: str
    schema: Schema
    markers: ReadOptions

    def read(
        self, data: Any, options: Mapping[str, Any], targets: Sequence[str], labelled: bool
    ) -> Table:
        """The arguments are those of `Preprocessor.transform`."""
        (reading,) = split_options(options, ReadOptions, also=["labels"] * labelled)
        expected = self.schema if labelled else {self.column: self.schema[self.column]}
        table = read(data, reading.including(self.markers), expected, targets[0])
        emit(*table.notices)
        if self.column not in table.frame.columns:
            raise InputError(
                f"The model needs the column {self.column!r}, which {table.name} lacks."
            )
        table = with_image_files(table, [self.column], reading.image_root)
        if (labels := options.get("labels")) is None:
            return table
        return with_labels(table, labels, {name: self.schema[name] for name in targets})


def is_table(data: Any) -> bool:
    """As against images, in any form that `open_images` takes."""
    if isinstance(data, str | os.PathLike):
        if (path := Path(data).expanduser()).is_dir():
            return bool(parts_of(path))
        return path.suffix.lower() not in SUFFIXES and not idx_axes(path)
    first = data[0] if isinstance(data, list | tuple) and data else data
    return isinstance(first, Mapping) or hasattr(data, "columns")


@dataclass(frozen=True)
class InputsWithGaps:
    """A row without an image has the inputs 0, which are the mean."""

    inputs: Inputs
    is_known: Bools

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, rows: slice | Ints32, /) -> Floats32:
        return self.inputs[rows] * self.is_known[rows, None]
