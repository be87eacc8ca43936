"""The rule of `ngrams.py`, and a `Tfidf`'s projections, in ONNX's standard operators.

These cannot split a string, so the text comes as bytes. The rows' characters are laid end to end,
and all is in whole numbers until the last division.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bouton.core.arrays import Ints, Ints32
from bouton.export.graph import Value, joined, looked_up
from bouton.files.inference.raw_column import PADDING
from bouton.preprocessing.kernels.text import (
    LONGEST_NGRAM,
    PAIR_FACTOR,
    POWERS,
    PRIME,
    SPACE,
    WORD_SALT,
)
from bouton.preprocessing.text.ngrams import MOST_CHARACTERS, fold_table, word_table
from bouton.preprocessing.text.tfidf import Tfidf

_END = 2**62


class OnnxText(NamedTuple):
    """Characters, with the row of each. Every row has one or more."""

    codes: Value
    rows: Value

    @classmethod
    def decode(cls, utf8: Value) -> "OnnxText":
        """From bytes[row, byte], which are padded with zeros. Each text is put between spaces."""
        # The zeros go first, as one long row would make every other as costly.
        padded = utf8.apply("Pad", utf8.graph.constant([0, 1, 0, 1], np.int64), SPACE)
        is_byte = padded.astype(bool)
        rows = utf8.graph.node("NonZero", [is_byte], np.int64).take(0)
        first = _compress(_flat(padded), _flat(is_byte)).astype(np.int64)
        code = codes = first
        for more, lowest in enumerate((0xC0, 0xE0, 0xF0), 1):
            code = code * 64 + _shifted(first, more).apply("Mod", 64)
            codes = codes.replace_where(first >= lowest, code.apply("Mod", 2 ** (6 + 5 * more)))
        text = cls(codes, rows)._filter(_truth(first < 0x80) + _truth(first >= 0xC0) > 0)
        is_last = _truth(text._same_row(1) < 1)
        is_within = _offsets(text._same_row(-1) < 1) <= MOST_CHARACTERS
        return text._filter(_truth(is_within) + is_last > 0)

    def folded(self, keep_case: bool) -> "OnnxText":
        return self._through(fold_table(keep_case))

    def trimmed(self) -> "OnnxText":
        """As the reader looks for a mark of a missing value: in its own case, without padding."""
        table = np.arange(2**16, dtype=np.int32)
        table[list(map(ord, PADDING))] = SPACE
        return self._through(table)

    def _through(self, table: Ints32) -> "OnnxText":
        codes = _translated(self.codes, table)
        text = self._replace(codes=codes)._filter(codes > 0)
        is_space = _truth(text.codes.compare("Equal", SPACE))
        return text._filter(is_space * _shifted(is_space, -1) * text._same_row(-1) < 1)

    def digests(self) -> Value:
        return _hash_runs(self.codes, self._same_row(-1) < 1)

    def is_among(self, digests: Iterable[int]) -> Value:
        known = sorted(set(digests))
        return looked_up(self.digests(), known, [1] * len(known), 0) > 0

    def project(self, tfidf: Tfidf) -> Value:
        """As `Tfidf.project`."""
        unknown, keys = len(tfidf.hashes), []
        for hashes, rows in self._ngrams():
            ids = looked_up(hashes, tfidf.hashes, range(unknown), unknown)
            keys.append(rows * (unknown + 1) + ids)
        # Sorted, each row's n-grams end with the unknown one, which has no weight.
        ids = joined(keys, axis=0).apply("Unique").apply("Mod", unknown + 1)
        table = self.codes.graph.constant(np.pad(tfidf.weights, ((0, 1), (0, 0))))
        weights = table.take(ids).astype(np.int32)
        sums = _sum_runs(weights, ids.compare("Equal", unknown)).astype(np.float64)
        return sums / sums.take([0], axis=1).apply("Max", 1).apply("Sqrt")

    def _ngrams(self) -> list[tuple[Value, Value]]:
        """Hashes and their rows. One that would run on into the next row is -1."""
        total, found = self.codes * 0, []
        for n in range(LONGEST_NGRAM):
            total = total + _shifted(self.codes, n) * POWERS[n]
            found.append(((total.apply("Mod", PRIME) + 1) * self._same_row(n) - 1, self.rows))
        # A run is a word with what follows it. A row's first has no letters, and so the hash 0.
        letters = _translated(self.codes, word_table())
        is_letter = _truth(letters > 0)
        starts_word = is_letter * (_shifted(is_letter, -1) * -1 + 1)
        is_first = starts_word >= self._same_row(-1)
        words, is_word = _hash_runs(letters, is_first), _compress(starts_word, is_first)
        pairs = _shifted(words, -1) * PAIR_FACTOR + words + 1
        for own in words, pairs:
            hashes = ((own + WORD_SALT).apply("Mod", PRIME) + 1) * is_word - 1
            found.append((hashes, _compress(self.rows, is_first)))
        return found

    def _same_row(self, offset: int) -> Value:
        return _truth(_shifted(self.rows + 1, offset).compare("Equal", self.rows + 1))

    def _filter(self, mask: Value) -> "OnnxText":
        return OnnxText(_compress(self.codes, mask), _compress(self.rows, mask))


def raw_digest(text: str) -> int:
    """What `OnnxText.digests` gives for this text if it is trimmed, and not folded."""
    codes = np.array(list(map(ord, f" {text} ")))
    return int(np.sum(codes * np.resize(POWERS, len(codes)) % PRIME) % PRIME)


def _offsets(is_first: Value) -> Value:
    """Each one's place in its run."""
    places = _cumsum((marks := _truth(is_first)) * 0 + 1)
    return places - _compress(places, is_first).take(_cumsum(marks) - 1)


def _hash_runs(codes: Value, is_first: Value) -> Value:
    offsets = _offsets(is_first)
    terms = codes * codes.graph.constant(POWERS).take(offsets.apply("Mod", len(POWERS)))
    is_last = _shifted(_truth(is_first) - 1, 1) > -1
    return _sum_runs(terms.apply("Mod", PRIME), is_last).apply("Mod", PRIME)


def _sum_runs(terms: Value, is_last: Value) -> Value:
    totals = _compress(_cumsum(terms), is_last)
    before = joined([_sliced(totals, 0, 1) * 0, _sliced(totals, 0, -1)], axis=0)
    return totals - before


def _translated(codes: Value, table: Ints32) -> Value:
    changed: Ints = np.flatnonzero(table != np.arange(len(table)))
    return codes + looked_up(codes, changed, table[changed] - changed, 0)


def _shifted(values: Value, offset: int) -> Value:
    """values[i + offset], with zeros beyond the ends."""
    if not offset:
        return values
    zeros = values.graph.constant(np.zeros(abs(offset)), values.dtype)
    if offset > 0:
        return _sliced(joined([values, zeros], axis=0), offset, _END)
    return _sliced(joined([zeros, values], axis=0), 0, offset)


def _sliced(values: Value, start: int, end: int) -> Value:
    ends = (values.graph.constant([index], np.int64) for index in (start, end))
    return values.apply("Slice", *ends)


def _cumsum(values: Value) -> Value:
    return values.apply_indexed("CumSum", 0)


def _compress(values: Value, mask: Value) -> Value:
    return values.apply("Compress", mask, axis=0)


def _flat(values: Value) -> Value:
    return values.apply_indexed("Reshape", [-1])


def _truth(mask: Value) -> Value:
    return mask.astype(np.int64)
