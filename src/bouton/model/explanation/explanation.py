"""`Explanation`: each column's contribution to the predictions of some rows."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bouton.core.arrays import Floats, Ints

_LONGEST_VALUE = 40
_LONG_DECIMAL = re.compile(r"[-+]?\d+[.,]\d{7,}")


class Explanation(NamedTuple):
    written: pl.DataFrame
    """The model's columns, as the rows had them."""
    cells: Floats
    """cells[row, column]: the same as numbers."""
    of: NDArray[Any]
    """For each row, the class or the target that is explained."""
    base: Floats
    contributions: Floats
    """contributions[row, column]."""
    words: NDArray[Any]
    """words[row, column]: None, or those of a text that did most for its contribution."""

    def frame(self, inputs: Sequence[str]) -> pl.DataFrame:
        """`base`, then these columns. One that is itself named so is called `base_column`."""
        read = dict(zip(self.written.columns, self.contributions.T, strict=True))
        amounts = [read.get(name, np.zeros(len(self.base))) for name in inputs]
        spare = "base_column"
        while spare in inputs:
            spare += "_"
        names = ["base", *(spare if name == "base" else name for name in inputs)]
        return pl.DataFrame(dict(zip(names, [self.base, *amounts], strict=True)))

    def take(self, rows: Ints) -> "Explanation":
        return Explanation(self.written[rows], *(array[rows] for array in self[1:]))

    def followed_by(self, other: "Explanation") -> "Explanation":
        written = pl.concat([self.written, other.written], how="vertical_relaxed")
        return Explanation(written, *map(np.concatenate, zip(self[1:], other[1:], strict=True)))

    def sizes(self) -> Floats:
        """Each column's mean contribution, whatever its sign."""
        return np.asarray(np.abs(self.contributions).mean(axis=0))

    def ranked(self) -> Ints:
        """Each row's columns, from the largest contribution of either sign."""
        return np.argsort(-np.abs(self.contributions), axis=1, kind="stable")

    def value(self, row: int, column: int) -> str:
        value, words = _in_words(self.written.item(row, column)), self.words[row, column]
        quoted = ", ".join(f"'{_in_words(word)}'" for word in words or ())
        return f"{quoted} in {value}" if quoted else value

    def reasons(self, count: int) -> Iterator[pl.Series]:
        """`reason_1` and `contribution_1`, and so on. A column that adds nothing is no reason."""
        names = self.written.columns
        for place, columns in enumerate(self.ranked().T[:count], 1):
            amounts = self.contributions[np.arange(len(columns)), columns]
            facts = [
                f"{names[column]} = {self.value(row, column)}" if amounts[row] else None
                for row, column in enumerate(columns.tolist())
            ]
            yield pl.Series(f"reason_{place}", facts, pl.String)
            yield pl.Series(f"contribution_{place}", amounts.astype(np.float32))


def _in_words(value: object) -> str:
    if isinstance(value, dt.datetime):
        value = f"{value:%Y-%m-%d %H:%M:%S}".removesuffix(":00").removesuffix(" 00:00")
    if isinstance(value, str) and _LONG_DECIMAL.fullmatch(value):  # As a program wrote it.
        value = float(value.replace(",", "."))
    if isinstance(value, float):
        value = (
            None if value != value else format(value, ".0f" if 1e5 < abs(value) < 1e15 else ".6g")
        )
    text = " ".join(str("" if value is None else value).split()) or "(missing)"
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"
