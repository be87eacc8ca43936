"""`Encoding`: an encoder for each column of a table, and the steps that make the inputs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, chain, compress, pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Bools, Floats, Floats32, Ints, Ints32
from bouton.core.checks import require_memory
from bouton.core.errors import InputError, listed, suggestion
from bouton.core.executor import mapped
from bouton.core.notices import Notice
from bouton.network.architecture import EMBEDDING_DIM
from bouton.preprocessing.base import Encoded
from bouton.preprocessing.encoders.base import ColumnEncoder, EncodingOptions, TrainingColumn
from bouton.preprocessing.encoders.dates import DateEncoder
from bouton.preprocessing.encoders.exposure import ExposureEncoder
from bouton.preprocessing.encoders.registry import encoder_from_json, fit_encoder
from bouton.preprocessing.kernels.encode import encode
from bouton.preprocessing.steps import Step, component_steps, step_table

_CELLS_A_SLICE, _ROWS_A_BLOCK = 2_000_000, 128


class Encoding:
    """A frame becomes cells[cell, row] by the encoders, and those inputs[row, step].

    There is a cell for each column, in their order. The components of texts and images follow.
    """

    def __init__(self, columns: Sequence[ColumnEncoder], steps: Sequence[Step]) -> None:
        self.columns = tuple(columns)
        # A network takes the inputs of its embeddings last.
        self.steps = tuple(sorted(steps, key=lambda step: step.is_embedded))
        # Any exposure is the last column. The others are the features.
        is_exposed = bool(columns) and isinstance(columns[-1], ExposureEncoder)
        self.features = len(columns) - is_exposed
        self.exposure = self.features if is_exposed else None
        counts, levels = [c.component_count for c in columns], [len(c.levels) for c in columns]
        ends = list(accumulate(counts, initial=len(counts)))
        self.cells_of = [[index, *range(*pair)] for index, pair in enumerate(pairwise(ends))]
        """For each column: its own cell, and then its components'."""
        self.projected = [index for index, count in enumerate(counts) if count]
        """The columns that have components."""
        self._records, self._knots = step_table(self.steps, levels, self.cells_of)

    @classmethod
    def fit(
        cls, columns: Sequence[TrainingColumn], options: EncodingOptions, y: Floats | None = None
    ) -> tuple[Self, Floats]:
        """The encoding, and the columns' cells. `y` only tells copies of a row from other rows."""
        row_hashes = cache(lambda: hash_rows([column.values for column in columns], y))
        encoders, steps, components = [], list[Step](), {}
        cells = np.empty((len(columns), len(columns[0].values) if columns else 0))
        for index, column in enumerate(columns):
            encoder, cells[index] = fit_encoder(column._replace(row_hashes=row_hashes), options)
            steps += encoder.steps(index, cells[index], options)
            if encoder.component_count:
                encoder, components[index] = encoder.fit_components(column.values)
            encoders.append(encoder)
        for index, own in components.items():
            steps += component_steps(index, own)
        cells = np.vstack([cells, *components.values()]) if components else cells
        return cls(encoders, steps), cells

    @property
    def width(self) -> int:
        return len(self.steps)

    @property
    def embeddings(self) -> tuple[int, ...]:
        """The number of points in each."""
        return tuple(step.points for step in self.steps if step.is_embedded)

    @property
    def image_columns(self) -> list[str]:
        return [column.name for column in self.columns if column.kind == "image"]

    @property
    def sources(self) -> Ints:
        """The column that each input is made from."""
        return np.array([step.column for step in self.steps])

    def exposure_of(self, cells: Floats) -> Floats | None:
        return None if self.exposure is None else cells[self.exposure]

    @property
    def cell_sources(self) -> Ints:
        """The column that each cell belongs to."""
        columns, counts = np.arange(len(self.columns)), [c.component_count for c in self.columns]
        return np.append(columns, columns.repeat(counts))

    @property
    def step_cells(self) -> Ints:
        """The cell that each input is made from."""
        return np.array(self._records["column"])

    def clamped(self, hold: bool = True) -> Self:
        """With each number and date held to its range in training, or else set free again."""
        ends = [(column.low, column.high) if hold else () for column in self.columns]
        steps = [
            s._replace(knots=ends[s.column]) if s.kind == "scale" and not s.component else s
            for s in self.steps
        ]
        return type(self)(self.columns, steps)

    def columns_read(self, inputs: Bools) -> list[int]:
        """Those that these inputs are made from, and any exposure."""
        features = np.unique(self.sources[inputs]).tolist()
        return [*features, *range(self.features, len(self.columns))]

    def cells_read(self, inputs: Bools) -> Ints:
        """The cells of those columns."""
        return np.flatnonzero(np.isin(self.cell_sources, self.columns_read(inputs)))

    def with_inputs(self, kept: Bools) -> Self:
        """Without the other inputs, and so without the columns that only those are made from."""
        place = {column: number for number, column in enumerate(self.columns_read(kept))}
        steps = [step._replace(column=place[step.column]) for step in compress(self.steps, kept)]
        return type(self)([self.columns[column] for column in place], steps)

    def mask(self, columns: Ints) -> Bools:
        """Which of a first layer's inputs, embeddings expanded, come from these columns."""
        widths = [EMBEDDING_DIM if step.is_embedded else 1 for step in self.steps]
        return np.isin(np.repeat(self.sources, widths), columns)

    def time_column(self, rows: int) -> int | None:
        """The column that dates the rows: of a birth date and an order date, the later one."""
        latest = {
            index: column.high
            for index, column in enumerate(self.columns)
            if isinstance(column, DateEncoder)
            and column.missing < 0.1 * rows
            and column.high > column.low
        }
        return max(latest, key=latest.__getitem__, default=None)

    def trend_inputs(self, rows: int) -> list[int]:
        """Those that rise with that column."""
        column, steps = self.time_column(rows), enumerate(self.steps)
        return [n for n, s in steps if s.column == column and not s.period and s.kind != "missing"]

    def cells(self, frame: pl.DataFrame, name: str = "the table", threads: int = 1) -> Floats:
        """The columns are found by name."""
        present = set(frame.columns)
        if absent := [column.name for column in self.columns if column.name not in present]:
            spare = present - {column.name for column in self.columns}
            hint = suggestion(absent[0], sorted(spare), otherwise="")
            noun = "column" if len(absent) == 1 else "columns"
            raise InputError(
                f"The model needs the {noun} {listed(absent)}, which {name} lacks. {hint}".strip()
            )
        cells = np.empty((len(self.columns), frame.height))

        def fill(row: Floats, column: ColumnEncoder) -> None:
            row[:] = column.transform(frame[column.name])

        mapped(threads, fill, cells, self.columns)
        return self.with_components(cells, frame, threads)

    def with_components(
        self, cells: Floats, values: Mapping[str, Any] | pl.DataFrame, threads: int = 1
    ) -> Floats:
        """From the columns' own cells, and the values of those that have components."""
        if not self.projected:
            return cells
        columns = (self.columns[index] for index in self.projected)
        return np.vstack([cells, *(own.components(values[own.name], threads) for own in columns)])

    def assign(self, cells: Floats, index: int, own: Floats) -> None:
        """Give a column these cells. A text's must be named levels, and its components follow."""
        cells[index], column = own, self.columns[index]
        if column.component_count:
            cells[self.cells_of[index][1:]] = column.components(column.inverse_transform(own))

    def identities(self, cells: Floats) -> Floats:
        """A number for each column and row, which is the same where the values are."""
        if not self.projected:
            return cells
        pairs = zip(self.columns, self.cells_of, strict=True)
        return np.array([column.identity(cells[own]) for column, own in pairs])

    def inputs(self, cells: Floats) -> Floats32:
        rows = cells.shape[1]
        what = f"A table of {rows:,} rows and {len(cells):,} columns"
        require_memory(4 * rows * self.width, what, "Use fewer rows or columns.")
        inputs = np.empty((rows, self.width), np.float32)
        length = max(1, _CELLS_A_SLICE // self.width)
        scratch = np.empty(_ROWS_A_BLOCK), np.empty(_ROWS_A_BLOCK, np.uint64)
        for start in range(0, rows, length):
            part = np.require(cells[:, start : start + length], np.float64, ["C", "A", "W"])
            encode(self._records, self._knots, part, inputs[start : start + length], *scratch)
        return inputs

    def transform_row(self, row: Mapping[str, Any]) -> Encoded | None:
        """The fast path. None if a value needs the reader, or a warning."""
        cells = [column.transform_value(row.get(column.name, ...)) for column in self.columns]
        if None in cells:
            return None
        inputs, own = np.empty((1, self.width), np.float32), np.array(cells, np.float64)[:, None]
        if self.projected:
            own = self.with_components(own, {name: [value] for name, value in row.items()})
            own = np.ascontiguousarray(own)
        encode(self._records, self._knots, own, inputs, np.empty(1), np.empty(1, np.uint64))
        return inputs, own

    def out_of_distribution(
        self, frame: pl.DataFrame, cells: Floats, threads: int = 1
    ) -> Iterator[Notice]:
        def check(row: Floats, column: ColumnEncoder) -> list[Notice]:
            return list(column.out_of_distribution(frame[column.name], row))

        return chain(*mapped(threads, check, cells, self.columns))

    def to_json(self) -> dict[str, Any]:
        columns = [column.to_json() for column in self.columns]
        return {"columns": columns, "steps": [step._asdict() for step in self.steps]}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        steps = [Step(**{**step, "knots": tuple(step["knots"])}) for step in saved["steps"]]
        return cls(list(map(encoder_from_json, saved["columns"])), steps)


@dataclass(frozen=True)
class LazyInputs:
    """Made a slice at a time, by the thread that predicts it, and so never far from its cache."""

    encoding: Encoding
    cells: Floats

    def __len__(self) -> int:
        return int(self.cells.shape[1])

    def __getitem__(self, rows: slice | Ints32, /) -> Floats32:
        return self.encoding.inputs(self.cells[:, rows])


def hash_rows(columns: Sequence[pl.Series], y: Floats | None) -> pl.Series:
    targets = [] if y is None else list(y.reshape(len(y), -1).T)
    return pl.DataFrame({str(n): own for n, own in enumerate([*columns, *targets])}).hash_rows()
