"""The encoder of labels: one-hot for the commonest, and entity embeddings where there are many."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Floats
from bouton.core.errors import listed
from bouton.core.notices import Notice
from bouton.export.graph import Graph
from bouton.files.dtypes import normalize_dtype
from bouton.files.inference.labels import label_key
from bouton.preprocessing.encoders.base import (
    ORDINARY_EXAMPLES,
    ColumnEncoder,
    EncodingOptions,
    OnnxColumn,
    TrainingColumn,
    as_python,
)
from bouton.preprocessing.encoders.reader import ColumnReader
from bouton.preprocessing.privacy import are_withheld
from bouton.preprocessing.steps import Step

# Rarer labels than these count as unknown: each has too few rows to learn from.
MOST_LEVELS = 20_000
_MANY_ROWS = 5000
# In ONNX, the codes beside the indices of the levels.
_MISSING, _UNSEEN = -1, -2


class CategoryEncoder(ColumnEncoder):
    """A cell is the index of a level."""

    kind = "category"

    @classmethod
    def accepts(cls, dtype: pl.DataType) -> bool:
        return dtype == pl.String

    @classmethod
    def fit(cls, column: TrainingColumn, options: EncodingOptions) -> tuple[Self, Floats]:
        values = column.values
        counts = (
            values.alias("label").value_counts().sort("count", "label", descending=[True, False])
        )
        if len(counts) > options.most_one_hot and counts["count"][0] > 1:
            # Labels seen once share the unknown label's embedding, which so gets trained.
            counts = counts.filter(pl.col("count") > 1)
        most = MOST_LEVELS if options.embeddings_per_category else options.most_one_hot
        labels, rows = counts.head(most)
        levels = tuple(labels.filter(~are_withheld(labels, rows.to_numpy(), values))) or (None,)
        encoder = cls(values.name, values.null_count(), levels=levels, keep_case=column.keep_case)
        if (pairs := column.respellings) is not None:
            kept = pairs["written"].filter(pairs["label"].is_in(list(levels)).fill_null(True))
            encoder = replace(encoder, spellings=tuple(kept.drop_nulls().sort()))
        return encoder, encoder.transform(values)

    def steps(self, index: int, cells: Floats, options: EncodingOptions) -> Iterator[Step]:
        if (count := len(self.levels)) > options.most_one_hot:
            yield from [Step("level", index, value=count)] * options.embeddings_per_category
        for level in range(min(count, options.most_one_hot)):
            yield Step("equals", index, value=level, center=float(np.mean(cells == level)))

    def transform(self, values: pl.Series) -> Floats:
        labels = values.cast(pl.String)
        if len(labels) < _MANY_ROWS + len(self.levels) or not isinstance(labels, pl.Series):
            return self._indices_by_key(labels)
        # Most cells are spelled as their level is, and a cast finds those twice as fast.
        ranks = labels.cast(pl.Enum(self._labels), strict=False).to_physical()
        indices = np.array([*map(self._index_of_level.get, self._labels)], float)
        cells = pl.Series(indices).gather(ranks).to_numpy(writable=True)
        if len(others := ranks.is_null().arg_true()):
            cells[others.to_numpy()] = self._indices_by_key(labels.gather(others))
        return cells

    def _indices_by_key(self, labels: pl.Series) -> Floats:
        spellings = labels.unique()  # Keys are made for these, not for each of a million cells.
        index_of_key = self._index_of_key(type(labels))
        found = [index_of_key.get(key) for key in label_key(spellings, self.keep_case)]
        indices = labels.replace_strict(spellings, type(labels)(found, dtype=pl.Float64))
        return indices.cast(pl.Float64).to_numpy()

    def transform_value(self, value: Any) -> float | None:
        if type(value) is str or (value := as_python(value)) is None or type(value) is str:
            return self._index_of_level.get(value)
        return None

    @cached_property
    def _index_of_level(self) -> dict[str | None, int]:
        return {level: index for index, level in enumerate(self.levels)}

    def _index_of_key(self, series: type[pl.Series]) -> dict[str | None, int]:
        """For each class of series, since Polars and Python may differ in their Unicode version."""
        if series not in self._key_indices:
            keys = label_key(series(self.levels, dtype=pl.String), self.keep_case)
            self._key_indices[series] = {key: index for index, key in enumerate(keys)}
        return self._key_indices[series]

    @cached_property
    def _key_indices(self) -> dict[type, dict[str | None, int]]:
        return {}

    def inverse_transform(self, cells: Floats) -> pl.Series:
        indices = pl.Series(cells, nan_to_null=True).cast(pl.Int64)
        return pl.Series(self.name, self.levels, pl.String).gather(indices)

    def format(self, cell: float) -> str:
        return self.levels[int(cell)] or "(missing)"

    def grid(self, cells: Floats, size: int) -> Floats:
        return np.arange(min(len(self.levels), size), dtype=float)

    def quantiles(self, steps: Sequence[Step], levels: Floats) -> Floats:
        # Only the commonest labels' shares are kept. The others follow Zipf's law.
        common = [step.center for step in steps if step.kind == "equals"]
        rare = 1 / np.arange(len(common) + 1, len(self.levels) + 1)
        shares = np.append(common, rare / rare.sum() * max(1 - sum(common), 0))
        return np.searchsorted(np.cumsum(shares)[:-1], levels).astype(float)

    def out_of_distribution(self, values: pl.Series, cells: Floats) -> Iterator[Notice]:
        yield from super().out_of_distribution(values, cells)
        if len(unseen := values.filter(np.isnan(cells)).drop_nulls()):
            first = listed(unseen.unique(maintain_order=True), most=3)
            has = "{count:#cell} with a new or very rare label ({first})"
            yield self._warning(has, count=len(unseen), first=first)

    @property
    def _labels(self) -> list[str]:
        return [str(self.levels[index]) for index in self.named_levels]

    def _describe_values(self) -> str:
        shown = [label if len(label) <= 20 else label[:19] + "…" for label in self._labels]
        return f"category: {listed(shown, most=2 if len(shown) > 3 else 3) or 'no label is kept'}"

    def to_onnx(
        self, graph: Graph, steps: Sequence[Step], reader: ColumnReader, rng: np.random.Generator
    ) -> OnnxColumn:
        known = list(dict.fromkeys([*self._labels, *self.spellings, "", *reader.options.missing]))
        cells = self.transform(reader.read(pl.Series(known)))
        codes = [_MISSING if math.isnan(cell) else int(cell) for cell in cells]
        meanings = dict(zip(known, self.inverse_transform(cells), strict=True))
        examples = self._examples(known, rng)
        labels = graph.input(
            self.name,
            np.array(examples, object),
            meaning='A label, spelled as in training; "" if missing',
            levels=self._labels,
            other_spellings={text: to for text, to in meanings.items() if to not in (text, None)},
            missing=[text for text, to in meanings.items() if to is None],
            missing_in_training=self.missing,
        )
        table = {"keys_strings": known, "values_int64s": codes, "default_int64": _UNSEEN}
        code = graph.node("LabelEncoder", [labels], np.int64, domain="ai.onnx.ml", **table)
        return OnnxColumn(
            code.astype(np.float64).replace_where(code < 0, np.nan),
            pl.Series(self.name, examples, pl.String),
            (code.compare("Equal", _UNSEEN), [label not in meanings for label in examples]),
        )

    def _examples(self, known: Sequence[str], rng: np.random.Generator) -> list[str]:
        """After the ordinary rows: the commonest, the rarest, another spelling, missing, unseen."""
        levels, new = [level or "" for level in self.levels], "a new label"
        ordinary = [levels[index] for index in rng.integers(len(levels), size=ORDINARY_EXAMPLES)]
        while any(new in spelling.lower() for spelling in known):
            new += "!"
        return [*ordinary, levels[0], levels[-1], (*self.spellings, levels[0])[0], "", new]


def respellings(written: pl.Series, labels: pl.Series) -> pl.DataFrame:
    """The spellings that the reader folded into a label, which an ONNX graph cannot do."""
    pairs = pl.DataFrame({"written": normalize_dtype(written, "text"), "label": labels})
    return pairs.filter(pl.col("written").ne_missing(pl.col("label"))).unique()
