"""The encoder of text: a category of the texts that recur, and components for every text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Floats32, Ints8, Ints32
from bouton.core.errors import counted
from bouton.core.notices import Notice, notice
from bouton.export.graph import Graph, looked_up
from bouton.files.inference.missing_values import NA_AMONG_LABELS
from bouton.preprocessing.encoders.base import (
    ColumnEncoder,
    EncodingOptions,
    OnnxColumn,
    TrainingColumn,
    as_python,
)
from bouton.preprocessing.encoders.categories import MOST_LEVELS, CategoryEncoder
from bouton.preprocessing.encoders.projected import ProjectedEncoder
from bouton.preprocessing.encoders.reader import ColumnReader
from bouton.preprocessing.privacy import FEWEST_ROWS, are_withheld
from bouton.preprocessing.steps import Step
from bouton.preprocessing.text.corpus import Corpus
from bouton.preprocessing.text.ngrams import MOST_CHARACTERS, digests_of
from bouton.preprocessing.text.onnx import OnnxText, raw_digest
from bouton.preprocessing.text.ridge import CrossFittedRidge, RidgeData
from bouton.preprocessing.text.tfidf import Tfidf

_SVD_CHARACTERS = 1_000_000
# The reader may respell these: 7.0 as 7, 501 as 00501, or a cell of padding alone as missing.
_DOUBTFUL = re.compile(r"\W*(\d+(\.0+)?)?\W*")
_MARKERS = frozenset(re.sub(r"\W", "", marker) for marker in (*NA_AMONG_LABELS, "NA"))
_EXAMPLES = (
    *("Text of any length", "  SPACES,\tand case. ", "Crème brûlée, 2024", "Привет, мир"),
    *("東京の天気", "ภาษาไทย", "e-mail 🙂", " N/A\t"),
)


@dataclass(frozen=True)
class TextEncoder(ProjectedEncoder):
    """A level is found by its text's hash, or digest, so a sentence needs only a stand-in name."""

    kind = "text"
    digests: tuple[int, ...] = ()
    hidden: tuple[int, ...] = ()
    """The levels that have stand-in names."""
    hashes: Ints32 | None = field(default=None, compare=False, repr=False)
    weights: Ints8 | None = field(default=None, compare=False, repr=False)
    """Those of the `Tfidf`, unless the column is only a category of sentences."""

    @classmethod
    def fit(cls, column: TrainingColumn, options: EncodingOptions) -> tuple[Self, Floats]:
        values = column.values
        row_hashes = values.hash() if column.row_hashes is None else column.row_hashes()
        corpus = Corpus.of(values, row_hashes, column.keep_case)
        empty = int(digests_of([None], column.keep_case)[0])
        levels, hidden = dict[int, str | None](), []
        for digest, text, is_private in _recurring(corpus, values, options):
            if is_private and digest != empty:
                hidden.append(len(levels))
                text = f"(text {len(levels) + 1})"
            levels[digest] = text
        levels[empty] = None
        encoder = cls(
            values.name,
            values.null_count(),
            levels=tuple(levels.values()),
            keep_case=column.keep_case,
            digests=tuple(levels),
            hidden=tuple(hidden),
        )
        if column.as_text:
            tfidf = corpus.vocabulary()
            matrix = tfidf.matrix(corpus.texts.head(corpus.sample_size(_SVD_CHARACTERS)).to_list())
            tfidf, _ = tfidf.with_directions(matrix.singular_vectors(options.singular_vectors))
            encoder = encoder.with_tfidf(tfidf)
        return encoder, encoder._cells_of(corpus.digests)[corpus.codes]

    def including(self, values: Iterable[Any]) -> Self:
        given = [text for text in values if isinstance(text, str) and text.strip()]
        digests = digests_of(given, self.keep_case).tolist()
        return replace(self, levels=(*self.levels, *given), digests=(*self.digests, *digests))

    def with_tfidf(self, tfidf: Tfidf) -> Self:
        return replace(self, hashes=tfidf.hashes, weights=tfidf.weights)

    def with_directions(self, directions: Floats32) -> tuple[Self, float]:
        tfidf, factor = self.tfidf.with_directions(directions)
        return self.with_tfidf(tfidf), factor

    def to_json(self) -> dict[str, Any]:
        saved = super().to_json()
        saved["centroids"] = saved.pop("centroids")  # A file numbers its arrays in this order.
        return saved

    def ridge(self, values: pl.Series, data: RidgeData) -> CrossFittedRidge:
        corpus = Corpus.of(values, values.hash(), self.keep_case)
        return CrossFittedRidge.of_texts(corpus, self.tfidf, data)

    @cached_property
    def tfidf(self) -> Tfidf:
        return Tfidf(np.asarray(self.hashes), np.asarray(self.weights), self.keep_case)

    @property
    def component_count(self) -> int:
        return 0 if self.weights is None else self.tfidf.weights.shape[1]

    def components(self, values: Iterable[Any], threads: int = 1) -> Floats:
        texts = [text if isinstance(text, str) else "" for text in values]
        index = {text: number for number, text in enumerate(dict.fromkeys(texts))}
        return self.tfidf.project(list(index))[list(map(index.__getitem__, texts))].T

    def steps(self, index: int, cells: Floats, options: EncodingOptions) -> Iterator[Step]:
        # The missing level is always there, but only rows that have it can train its one-hot.
        steps = super().steps(index, cells, options)
        is_alone = len(self.levels) == 1 and not self.component_count
        return (step for step in steps if step.kind != "equals" or step.center or is_alone)

    def transform(self, values: pl.Series) -> Floats:
        return self._cells_of(digests_of(values.cast(pl.String).to_list(), self.keep_case))

    def _cells_of(self, digests: Ints32) -> Floats:
        return np.array([self._index_of_digest.get(own, np.nan) for own in digests.tolist()], float)

    @cached_property
    def _index_of_digest(self) -> dict[int, int]:
        return dict(zip(self.digests, range(len(self.levels)), strict=True))

    def transform_value(self, value: Any) -> float | None:
        cells = self.transform_values([value])
        return None if cells is None else float(cells[0])

    def transform_values(self, values: Iterable[object]) -> Floats | None:
        texts: list[Any] = list(map(as_python, values))
        if not all(self.missing if text is None else _is_plain(text) for text in texts):
            return None
        cells = self._cells_of(digests_of(texts, self.keep_case))
        return cells if self.component_count or not np.isnan(cells).any() else None

    @property
    def named_levels(self) -> list[int]:
        hidden = set(self.hidden)
        return [level for level in super().named_levels if level not in hidden]

    def grid(self, cells: Floats, size: int) -> Floats:
        return np.array(self.named_levels[:size], float)

    def out_of_distribution(self, values: pl.Series, cells: Floats) -> Iterator[Notice]:
        # New texts are the rule, and their n-grams speak for them.
        kind = ColumnEncoder if self.component_count else CategoryEncoder
        yield from kind.out_of_distribution(self, values, cells)
        yield from cut_notices(self.name, values)

    def _describe_values(self) -> str:
        labels = counted(len(self.levels) - 1, "label")
        if self.hashes is None:
            return f"category: {labels}, kept as hashes"
        ngrams = f"text: {counted(len(self.hashes), 'n-gram')}"
        return ngrams + f" and {labels}" * (len(self.levels) > 1)

    def to_onnx(
        self, graph: Graph, steps: Sequence[Step], reader: ColumnReader, rng: np.random.Generator
    ) -> OnnxColumn:
        declared = reader.options.missing
        markers = list(dict.fromkeys(["", *NA_AMONG_LABELS, *declared]))
        labels = [self._labels[n] for n in (0, -1)] if self._labels else ["first", "last"]
        examples = [*_EXAMPLES, *labels, labels[0].upper(), markers[-1], ""]
        utf8 = np.array([text.encode() for text in examples])
        given = graph.input(
            self.name,
            utf8.view(np.uint8).reshape(len(utf8), -1),
            [f"bytes of {self.name}"],
            meaning="Text as UTF-8 bytes, with zeros after it up to any length; none if missing",
            encoding="utf-8",
            most_characters=MOST_CHARACTERS,
            missing=markers,
            missing_in_training=self.missing,
        )
        written = OnnxText.decode(given)
        text = written.folded(self.keep_case)
        is_missing = written.trimmed().is_among(map(raw_digest, NA_AMONG_LABELS))
        if declared:  # These match in upper or lower case.
            is_missing = is_missing.apply(
                "Or", written.folded(False).is_among(digests_of(declared, False))
            )
        levels = looked_up(text.digests(), self.digests, range(len(self.levels)), -1)
        levels = levels.replace_where(is_missing, self.levels.index(None))
        cells = levels.astype(np.float64).replace_where(levels < 0, np.nan)
        series = pl.Series(self.name, examples, pl.String)
        if not self.component_count:
            unseen = np.isnan(self.transform(reader.read(series))).tolist()
            return OnnxColumn(cells, series, (levels < 0, unseen))
        components = text.project(self.tfidf).replace_where(
            is_missing.apply_indexed("Unsqueeze", [1]), self.components([None]).T
        )
        return OnnxColumn(cells, series, components=components)


def _recurring(
    corpus: Corpus, values: pl.Series, options: EncodingOptions
) -> Iterator[tuple[int, str | None, bool]]:
    """The texts that become levels: each one's digest, spelling, and whether that is private."""
    count = len(corpus.texts)
    if count > options.most_one_hot:
        most = MOST_LEVELS if options.embeddings_per_category else options.most_one_hot
        count = min(int(np.sum(corpus.rows >= FEWEST_ROWS)), most)
    private, rows = corpus.are_private(count), np.bincount(corpus.codes)[:count]
    withheld = are_withheld(corpus.texts.head(count), rows, values)
    kept = np.flatnonzero(~withheld & (~private | (rows >= FEWEST_ROWS)))
    return zip(corpus.digests[kept].tolist(), corpus.texts[kept], private[kept], strict=True)


def _is_plain(value: object) -> bool:
    """Whether the reader would pass it as it is, but for case and spacing."""
    if type(value) is not str or len(value) > MOST_CHARACTERS:
        return False
    bare = re.sub(r"\W", "", value) if len(value) < 40 else value
    return bare not in _MARKERS and not _DOUBTFUL.fullmatch(value[:40])


def cut_notices(name: str, values: Iterable[str | None]) -> Iterator[Notice]:
    if count := sum(len(text) > MOST_CHARACTERS for text in values if text):
        text = "Column {column!r} was cut to its first {most:,} characters in {count:#cell}."
        yield notice(text, column=name, most=MOST_CHARACTERS, count=count)
