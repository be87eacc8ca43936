"""`TablePreprocessor`: read a later table as the training table was read, then encode it."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self, TypeVar

import numpy as np
import polars as pl

from bouton.compute.threads import thread_count
from bouton.core.arrays import Bools
from bouton.core.errors import InputError
from bouton.core.forking import require_polars
from bouton.core.notices import NoticeCollector, emit
from bouton.core.options import split_options
from bouton.export.graph import Graph, Output, count_in_rows, joined, side_by_side
from bouton.files.batches import read_batches
from bouton.files.formats.frames import read_frame
from bouton.files.image_paths import with_image_files
from bouton.files.inference.column_types import pays_for_threads
from bouton.files.options import ReadOptions
from bouton.files.partitions import is_streamed
from bouton.files.raw import RawTable
from bouton.files.schema import Schema
from bouton.files.table import Table, read
from bouton.network.architecture import EMBEDDING_DIM
from bouton.preprocessing.arrays import is_bare_rows, name_columns, with_labels
from bouton.preprocessing.base import Encoded, OnnxInputs, Preprocessor, Transformed
from bouton.preprocessing.encoders.base import ColumnEncoder
from bouton.preprocessing.encoders.reader import ColumnReader
from bouton.preprocessing.encoding import Encoding, LazyInputs
from bouton.preprocessing.fast_path import fast_transform
from bouton.preprocessing.steps import Step
from bouton.preprocessing.steps_onnx import steps_onnx

Result = TypeVar("Result")


@dataclass(frozen=True)
class TablePreprocessor(Preprocessor):
    model_kind, unit = "table model", "row"

    encoding: Encoding
    schema: Annotated[Schema, "readings"]
    """How the columns that the model needs, and its targets, were read in training."""
    markers: Annotated[ReadOptions, "marks"]
    """The missing-value markers that were declared in training."""
    positions: tuple[str, ...]
    """The names that the columns of a bare array have."""

    @property
    def width(self) -> int:
        return self.encoding.width

    @property
    def embeddings(self) -> tuple[int, ...]:
        return self.encoding.embeddings

    @property
    def exposure(self) -> int | None:
        return self.encoding.exposure

    @property
    def encoders(self) -> Sequence[ColumnEncoder]:
        return self.encoding.columns

    @property
    def missing_shares(self) -> dict[str, float]:
        """A step has the share. The encoder's count may be of a sample, or of a first batch."""
        columns, shares = self.encoding.columns, {}
        for step in self.encoding.steps:
            if step.flags_missing(columns[step.column].levels):
                shares[columns[step.column].name] = step.center
        return shares

    def input_names(self) -> list[str]:
        names = []
        for step in self.encoding.steps:
            column = self.encoding.columns[step.column]
            if step.is_embedded:
                names += [f"{column.name} #{number + 1}" for number in range(EMBEDDING_DIM)]
            else:
                names.append(column.name + _qualifier(step, column.levels))
        return names

    def describe(self) -> dict[str, str]:
        return {c.name: c.describe(self.schema[c.name]) for c in self.encoding.columns}

    def read(
        self, data: Any, options: ReadOptions, targets: Sequence[str] = (), labelled: bool = False
    ) -> Table:
        """The data may lack the `targets`. Unless it is `labelled`, they are passed over."""
        if is_bare_rows(data):
            data = name_columns(data, self.positions)
        options, may_lack = options.including(self.markers), next(iter(targets), None)
        table = read(data, options, self._schema_without(() if labelled else targets), may_lack)
        emit(*table.notices)
        return with_image_files(table, self.encoding.image_columns, options.image_root)

    def open(
        self, data: Any, options: Mapping[str, Any], targets: Sequence[str], labelled: bool
    ) -> Table:
        """As `read`, from a user's keywords, and with any `labels` as its target columns."""
        (reading,) = split_options(options, ReadOptions, also=["labels"] * labelled)
        table = self.read(data, reading, targets, labelled)
        if (labels := options.get("labels")) is None:
            return table
        return with_labels(table, labels, {name: self.schema[name] for name in targets})

    def with_inputs(self, kept: Bools) -> Self:
        """It then needs only the columns that these inputs are made from."""
        encoding = self.encoding.with_inputs(kept)
        unread = {c.name for c in self.encoding.columns} - {c.name for c in encoding.columns}
        return replace(self, encoding=encoding, schema=self._schema_without(unread))

    def _schema_without(self, names: Collection[str]) -> Schema:
        return {name: column for name, column in self.schema.items() if name not in names}

    def transform(
        self,
        data: Any,
        options: Mapping[str, Any],
        targets: Sequence[str],
        labelled: bool = False,
        threads: int | None = None,
    ) -> Transformed:
        table = self.open(data, options, targets, labelled)
        is_slow = self.encoding.image_columns or pays_for_threads(table.frame)
        threads = thread_count(threads) if is_slow else 1
        cells = self.encoding.cells(table.frame, table.name, threads)
        emit(*self.encoding.out_of_distribution(table.frame, cells, threads))
        return Transformed(table, LazyInputs(self.encoding, cells), cells)

    def transform_batches(
        self,
        data: Any,
        options: Mapping[str, Any],
        targets: Sequence[str],
        labelled: bool = False,
        threads: int | None = None,
    ) -> Iterator[Transformed]:
        def transform(batch: Any) -> Transformed:
            return self.transform(batch, options, targets, labelled, threads)

        return self.map_batches(transform, data, options, () if labelled else targets)

    def input_batches(
        self,
        data: Any,
        options: Mapping[str, Any],
        targets: Sequence[str],
        threads: int | None = None,
    ) -> Iterator[Encoded]:
        if not isinstance(data, str | os.PathLike | RawTable):
            named = name_columns(data, self.positions) if is_bare_rows(data) else data
            data = read_frame(named, prefer_lists=True, needed=self.schema)
        return super().input_batches(data, options, targets, threads)

    def map_batches(
        self,
        work: Callable[[Any], Result],
        data: Any,
        options: Mapping[str, Any],
        unread: Sequence[str] = (),
    ) -> Iterator[Result]:
        """Work on each batch of a large file or a folder of parts, or else once on all the data.

        The batches' notices are merged, and come at the end.
        """
        if not is_streamed(data) or options.get("labels") is not None:
            yield work(data)
            return
        (reading,) = split_options(options, ReadOptions, also=["labels"])
        notices = NoticeCollector()
        for batch in read_batches(data, reading, self._schema_without(unread)):
            with notices.collecting():
                result = work(batch)
            yield result
        emit(*notices)

    def transform_fast(self, data: Any) -> Encoded | None:
        has_markers = self.markers.missing or self.markers.mark_value
        return None if has_markers else fast_transform(self.encoding, data, self.positions)

    def to_onnx(self) -> OnnxInputs:
        require_polars("Exporting a model")
        encoders, rng = self.encoding.columns, np.random.default_rng(0)
        graph, steps = Graph([c.name for c in encoders]), [list[Step]() for _ in encoders]
        for step in self.encoding.steps:
            steps[step.column].append(step)
        columns = [
            encoder.to_onnx(graph, own, ColumnReader(encoder.name, self.schema, self.markers), rng)
            for encoder, own in zip(encoders, steps, strict=True)
        ]
        cells = side_by_side([column.cells for column in columns])
        cells = joined([cells, *(column.components for column in columns if column.components)])
        examples = pl.DataFrame([column.examples for column in columns])
        # Without a column of labels, the flag still needs a value a row: nothing is below itself.
        never = columns[0].cells < columns[0].cells, [False] * examples.height
        flags, expected = zip(*[c.unseen for c in columns if c.unseen] or [never], strict=True)
        meaning = {"meaning": "Whether the row has a label that was new or very rare in training"}
        unseen = count_in_rows(side_by_side(flags)) > 0
        cells = cells.replace_where(cells.compare("IsInf"), np.nan)
        return OnnxInputs(
            steps_onnx(cells, self.encoding.steps, self.encoding.step_cells),
            examples,
            [Output("unseen", unseen, np.any(expected, axis=0), meaning)],
            cells,
        )


def table_preprocessor(preprocessor: Preprocessor) -> TablePreprocessor:
    """For the tools that work on columns."""
    if not isinstance(preprocessor, TablePreprocessor):
        raise InputError(f"That needs a model of a table, not of {preprocessor.unit}s.")
    return preprocessor


def _qualifier(step: Step, levels: Sequence[str | None]) -> str:
    if step.component:
        return f" component {step.component}"
    if step.flags_missing(levels):
        return " missing"
    if step.is_one_hot(levels):
        return f" = {levels[int(step.value)]}"
    if step.kind == "lookup":
        return " rank"
    return " cycle" if step.period or step.kind == "wave" else ""
