"""TF-IDF of the n-grams that several rows share, as a sparse matrix and by its projections."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bouton.compute.memory import address, aligned_zeros, round_up
from bouton.compute.processor import LANES
from bouton.core.arrays import Floats, Floats32, Ints, Ints8, Ints32, distinct
from bouton.core.blas import one_thread
from bouton.preprocessing.kernels.text import BUCKET_SHIFT, PRIME, add_to_rows, look_up, sum_rows
from bouton.preprocessing.privacy import FEWEST_ROWS
from bouton.preprocessing.text.ngrams import fold_texts, in_batches

_MOST_NGRAMS = 50_000
# Weights are whole numbers up to this. Their sums are then exact, in any order and any runtime.
_LARGEST = 127
_SKETCH, _POWER_ITERATIONS = 32, 2


def _padded(values: NDArray[Any]) -> Floats32:
    """A copy as the kernels take it, with zeros up to whole SIMD vectors in each row."""
    rows, width = len(values), round_up(values.shape[1], LANES)
    padded = aligned_zeros(rows * width).reshape(rows, width)
    padded[:, : values.shape[1]] = values
    return padded


class BinaryMatrix(NamedTuple):
    """The sparse matrix[text, n-gram] of ones. Its products take and give `_padded` arrays."""

    ids: NDArray[np.uint16]
    starts: Ints
    ngrams: int

    def times(self, table: Floats32) -> Floats32:
        texts, width = len(self.starts) - 1, table.shape[1]
        sums = np.empty((texts, width), np.float32)
        sum_rows(self.ids, self.starts, width, address(table), address(sums))
        return sums

    def transposed_times(self, values: Floats32) -> Floats32:
        width = values.shape[1]
        table = aligned_zeros(self.ngrams * width).reshape(-1, width)
        add_to_rows(self.ids, self.starts, width, address(values), address(table))
        return table


class TfidfMatrix:
    """matrix[text, n-gram]: the n-gram's IDF if the text holds it, with rows of length 1."""

    def __init__(self, presence: BinaryMatrix, squared_idf: Ints8) -> None:
        self._presence, self.idf = presence, np.sqrt(squared_idf, dtype=np.float32)[:, None]
        self._norms = np.sqrt(np.maximum(presence.times(_padded(squared_idf[:, None]))[:, :1], 1))

    def head(self, count: int) -> Self:
        head = copy(self)
        head._presence = self._presence._replace(starts=self._presence.starts[: count + 1])
        head._norms = self._norms[:count]
        return head

    def times(self, vectors: Floats32) -> Floats32:
        sums = self._presence.times(_padded(vectors * self.idf))
        return np.asarray(sums[:, : vectors.shape[1]] / self._norms)

    def transposed_times(self, values: Floats32) -> Floats32:
        products = self._presence.transposed_times(_padded(values / self._norms))
        return np.asarray(products[:, : values.shape[1]] * self.idf)

    def singular_vectors(self, count: int) -> Floats32:
        """The leading right ones, or as many as there are, by Halko et al.'s (2011) method."""
        vectors = np.random.default_rng(0).random((len(self.idf), _SKETCH), np.float32) - 0.5
        with one_thread():
            for _ in range(_POWER_ITERATIONS):
                vectors = self.transposed_times(self.times(vectors))
                axes, lengths = _principal_axes(vectors)
                vectors = vectors @ (axes / lengths)
            return np.asarray(vectors @ _principal_axes(self.times(vectors))[0][:, :count])


def _principal_axes(points: Floats32) -> tuple[Floats32, Floats32]:
    """The longest first, and none that is only rounding error."""
    exact = points.astype(float)
    squares, axes = np.linalg.eigh(exact.T @ exact)
    kept = np.flatnonzero(squares > 1e-10 * squares.max(initial=0))[::-1]
    return axes[:, kept].astype(np.float32), np.sqrt(squares[kept], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Tfidf:
    """A vocabulary of hashes, and some directions onto which a text's TF-IDF is projected."""

    hashes: Ints32
    """Sorted."""
    weights: Ints8
    """weights[n-gram]: the square of its IDF, and then its IDF times each direction."""
    keep_case: bool

    def __post_init__(self) -> None:
        """Kernels check no bounds, and the arrays may come from a file."""
        hashes, weights = self.hashes, self.weights
        if not (
            (hashes.dtype.name, weights.dtype.name) == ("int32", "int8")
            and (hashes.ndim, weights.ndim) == (1, 2)
            and len(hashes) == len(weights) <= _MOST_NGRAMS
            and weights.shape[1]
            and (np.diff(hashes, prepend=-1, append=PRIME) > 0).all()
        ):
            raise ValueError("the vocabulary of a text is faulty")

    @classmethod
    def fit(cls, texts: Sequence[str], rows: Ints, keep_case: bool) -> Self:
        """From different texts, each of which counts as so many rows. It has no directions yet."""
        parts, first = [], 0
        for batch in in_batches(texts):
            hashes, starts = fold_texts(batch, keep_case).ngrams()
            owners = np.arange(first, first := first + len(batch)).repeat(np.diff(starts))
            pairs = distinct(hashes.astype(np.int64) << 32 | owners)
            parts.append(_totals(pairs >> 32, rows[pairs & 0xFFFFFFFF]))
        found, counts = np.concatenate(parts, axis=1)
        order = np.argsort(found, kind="stable")
        found, counts = _totals(found[order], counts[order])
        commonest = np.argsort(-counts, kind="stable")[:_MOST_NGRAMS]
        kept = np.sort(commonest[counts[commonest] >= FEWEST_ROWS])
        squares = (1 + np.log(rows.sum() / counts[kept])) ** 2
        weights = np.ceil(squares / squares.max(initial=1) * _LARGEST).astype(np.int8)
        return cls(found[kept].astype(np.int32), weights[:, None], keep_case)

    def with_directions(self, directions: Floats32) -> tuple[Self, float]:
        """Also the factor by which `project` enlarges the projections onto these."""
        weights = directions * np.sqrt(self.weights[:, :1], dtype=np.float32)
        factor = _LARGEST / (float(np.abs(weights).max(initial=0)) or 1)
        whole = np.round(weights * factor).astype(np.int8)
        return replace(self, weights=np.hstack([self.weights, whole])), factor

    def matrix(self, texts: Sequence[str | None]) -> TfidfMatrix:
        ids, starts, _ = zip(*map(self._presence, in_batches(texts)), strict=True)
        sizes = np.concatenate([[0], *map(np.diff, starts)])
        presence = BinaryMatrix(np.concatenate(ids), sizes.cumsum(), len(self.hashes))
        return TfidfMatrix(presence, self.weights[:, 0])

    def project(self, texts: Sequence[str | None]) -> Floats:
        """For each text: the norm that its TF-IDF is divided by, and then the projections."""
        parts = [self._presence(batch).times(self._table) for batch in in_batches(texts)]
        sums = np.concatenate(parts)[:, : self.weights.shape[1]].astype(float)
        return np.asarray(sums / np.sqrt(np.maximum(sums[:, :1], 1)))

    def _presence(self, texts: Sequence[str | None]) -> BinaryMatrix:
        hashes, starts = fold_texts(texts, self.keep_case).ngrams()
        (known, buckets), ids = self._index, np.empty(len(hashes), np.uint16)
        look_up(hashes, starts, known, buckets, np.zeros(len(known), np.int32), ids)
        return BinaryMatrix(ids[: starts[-1]], starts, len(self.hashes))

    @cached_property
    def _index(self) -> tuple[Ints32, Ints32]:
        """The hashes up to a sentinel, and the first of each bucket."""
        sizes = np.bincount(self.hashes >> BUCKET_SHIFT, minlength=1 + (PRIME >> BUCKET_SHIFT))
        return np.append(self.hashes, np.int32(PRIME)), (sizes.cumsum() - sizes).astype(np.int32)

    @cached_property
    def _table(self) -> Floats32:
        return _padded(self.weights)


def _totals(keys: Ints, counts: Ints) -> Ints:
    """Two rows: the different keys, which come sorted, and the total count of each."""
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    return np.array([keys[firsts], np.add.reduceat(counts, firsts)])
