"""A column of text as its different cells, so that each is judged once however often it occurs."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from bouton.files.options import ColumnOptions

# Whitespace, and the invisible marks that come with text pasted from pages.
_PADDING = " \t\r\n\v\f\u00a0\u2007\u2009\u202f\u3000\u200b\u200e\u200f\ufeff"
_MOST_MARKS = 100
OTHER_MARKS = "(other text)"


@dataclass(frozen=True)
class Spellings:
    """The cells of a column that are neither blank nor declared missing, in order of appearance."""

    column: pl.Series
    written: pl.Series
    text: pl.Series
    counts: pl.Series
    declared: dict[str, int]
    row_name: Callable[[int], str]

    @classmethod
    def of(
        cls, column: pl.Series, options: ColumnOptions, row_name: Callable[[int], str]
    ) -> "Spellings":
        frame = column.to_frame("written")
        # Grouping identifiers costs far more than showing that no two are alike.
        if column.head(1000).is_unique().all() and column.hash().n_unique() == len(column):
            frame = frame.with_columns(len=1)
        else:
            frame = frame.group_by("written", maintain_order=True).len()
        frame = frame.with_columns(text=pl.col("written").str.strip_chars(_PADDING))
        frame = frame.filter(pl.col("text") != "")
        declared = {}
        if options.missing:
            is_declared = (
                frame["text"].str.to_lowercase().is_in([m.lower() for m in options.missing])
            )
            declared = _tally(frame["text"].filter(is_declared), frame["len"].filter(is_declared))
            frame = frame.filter(~is_declared)
        return cls(column, frame["written"], frame["text"], frame["len"], declared, row_name)

    def rows(self, chosen: pl.Series) -> int:
        return int(self.counts.filter(chosen).sum())

    def tally(self, chosen: pl.Series) -> dict[str, int]:
        return _tally(self.text.filter(chosen), self.counts.filter(chosen))

    def example(self, chosen: pl.Series) -> str:
        """The first of the chosen cells and its place: '1,234' (line 7)."""
        first = chosen.arg_true()[0]
        row = (self.column == self.written[first]).arg_true()[0]
        return f"{self.text[first][:40]!r} ({self.row_name(row)})"

    def spread(self, values: pl.Series) -> pl.Series:
        """The whole column, given the value of each different cell."""
        if len(values) == len(self.column):
            return values.alias(self.column.name)
        if values.is_empty():
            return values.extend_constant(None, len(self.column)).alias(self.column.name)
        return self.column.replace_strict(
            self.written, values, default=None, return_dtype=values.dtype
        )


def _tally(text: pl.Series, counts: pl.Series) -> dict[str, int]:
    """The commonest first. The readings are saved with a model, so the rarest are lumped."""
    if text.is_empty():
        return {}
    frame = pl.DataFrame({"text": text.str.head(60), "count": counts})
    totals = frame.group_by("text").sum().sort("count", "text", descending=[True, False])
    tally = dict(totals.head(_MOST_MARKS).iter_rows())
    if totals.height > _MOST_MARKS:
        tally[OTHER_MARKS] = int(totals["count"][_MOST_MARKS:].sum())
    return tally
