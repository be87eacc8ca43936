"""An encoding: the columns that a model reads, and the steps that turn them into its inputs."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bouton.core.arrays import Floats, Floats32
from bouton.core.checks import require_memory
from bouton.core.errors import InputError, listed, suggestion
from bouton.core.notices import Notice
from bouton.network.architecture import EMBEDDING_DIM
from bouton.preprocessing.encoders.base import Column
from bouton.preprocessing.kernels.encode import encode
from bouton.preprocessing.steps import LOOKUPS, Step, step_table

_CELLS_A_SLICE = 2_000_000


class Encoding:
    def __init__(self, columns: Sequence[Column], steps: Sequence[Step]) -> None:
        self.columns = tuple(columns)
        # A network takes its look-ups last.
        self.steps = tuple(sorted(steps, key=lambda step: step.kind in LOOKUPS))
        self._records, self._knots = step_table(self.steps, len(self.columns))
        for step in self.steps:
            if step.kind == "level" and step.value != len(self.columns[step.column].levels):
                raise InputError(f"The encoding has a faulty step: {step}.")

    @property
    def width(self) -> int:
        return len(self.steps)

    @property
    def plain_width(self) -> int:
        """The number of inputs before the look-ups."""
        return self.width - len(self.curves)

    @property
    def sources(self) -> NDArray[np.intp]:
        """The column that each input is made from."""
        return np.array([step.column for step in self.steps])

    @property
    def curves(self) -> tuple[int, ...]:
        return tuple(step.points for step in self.steps if step.kind in LOOKUPS)

    def unread(self, columns: NDArray[np.intp]) -> NDArray[np.bool]:
        """Which of a network's inputs, with the look-ups made, come from none of these columns."""
        widths = [EMBEDDING_DIM if step.kind in LOOKUPS else 1 for step in self.steps]
        return np.isin(np.repeat(self.sources, widths), columns, invert=True)

    def cells(self, frame: pl.DataFrame, name: str = "the table") -> Floats:
        """cells[column, row], with the columns found by name."""
        present = set(frame.columns)
        if absent := [column.name for column in self.columns if column.name not in present]:
            spare = present - {column.name for column in self.columns}
            hint = suggestion(absent[0], sorted(spare), otherwise="")
            noun = "column" if len(absent) == 1 else "columns"
            raise InputError(
                f"The model needs the {noun} {listed(absent)}, which {name} lacks. {hint}".strip()
            )
        cells = np.empty((len(self.columns), frame.height))
        for row, column in zip(cells, self.columns, strict=True):
            row[:] = column.cells(frame[column.name])
        return cells

    def familiar_inputs(self, row: Mapping[str, Any]) -> Floats32 | None:
        """The short way for one row whose cells need neither reading nor a warning; else None."""
        cells = [column.familiar_cell(row.get(column.name, ...)) for column in self.columns]
        if None in cells:
            return None
        inputs = np.empty((1, self.width), np.float32)
        encode(self._records, self._knots, np.array(cells, np.float64)[:, None], inputs)
        return inputs

    def inputs(self, cells: Floats) -> Floats32:
        """inputs[row, step]."""
        rows = cells.shape[1]
        what = f"A table of {rows:,} rows and {len(cells):,} columns"
        require_memory(4 * rows * self.width, what, "Use fewer rows or columns.")
        inputs = np.empty((rows, self.width), np.float32)
        stretch = max(1, _CELLS_A_SLICE // self.width)
        for start in range(0, rows, stretch):
            part = np.require(cells[:, start : start + stretch], np.float64, ["C", "A", "W"])
            encode(self._records, self._knots, part, inputs[start : start + stretch])
        return inputs

    def surprises(self, frame: pl.DataFrame, cells: Floats) -> list[Notice]:
        """Count the cells that are unlike anything in training."""
        found: list[Notice] = []
        for column, values in zip(self.columns, cells, strict=True):
            blank, written = np.isnan(values), frame[column.name]
            kinds = []
            if not column.missing and (gaps := written.null_count()):
                kinds.append((gaps, "missing cell", ", where training had none"))
            if column.kind == "category":
                if len(unseen := written.filter(blank).drop_nulls()):
                    examples = listed(unseen.unique(maintain_order=True), most=3)
                    kinds.append(
                        (len(unseen), "cell", f" with a new or very rare label ({examples})")
                    )
            else:
                low, high = column.near
                far = (values < low) | (values > high)
                if count := int(far.sum() + blank.sum()) - written.null_count():
                    kinds.append((count, "value", " far outside the range of training"))
            found += [_surprise(column.name, *kind) for kind in kinds]
        return found

    def to_json(self) -> dict[str, Any]:
        columns = [column.to_json() for column in self.columns]
        return {"columns": columns, "steps": [step._asdict() for step in self.steps]}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        steps = [Step(**{**step, "knots": tuple(step["knots"])}) for step in saved["steps"]]
        return cls([Column.from_json(column) for column in saved["columns"]], steps)


def _surprise(column: str, count: int, noun: str, rest: str) -> Notice:
    facts = {"column": column, "count": count, "first": rest}
    return Notice("Column {column!r} has {count:#" + noun + "}{first}.", facts, is_warning=True)
