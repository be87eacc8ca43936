"""The one rule by which a text becomes hashes. `onnx.py` follows it in a graph, bit for bit.

A text is folded: to lower case, without accents, with single spaces inside and around it. Its
n-grams are then all runs of one to four characters, which serve scripts without spaces too, its
words, and each word with the one before it. In a word, all digits are alike.
"""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from bouton.core.arrays import Ints, Ints32
from bouton.preprocessing.kernels.text import LONGEST_NGRAM, SPACE, fold, hash_ngrams

MOST_CHARACTERS = 10_000
# Python's frozen copy of Unicode 3.2, so that a model folds alike under every version.
_UNICODE = unicodedata.ucd_3_2_0
# The alphabets, punctuation and kana, and the wide forms. All else stands for itself.
_FOLDED = (*range(0x3100), *range(0xFE00, 0xFFF0))
_ACCENTS, _ZERO_WIDTH_SPACE = range(0x300, 0x370), 0x200B
_CHARACTERS_A_BATCH = 200_000


class Folded(NamedTuple):
    codes: Ints32
    starts: Ints
    digests: Ints32
    """The hash of each whole text."""

    def ngrams(self) -> tuple[Ints32, Ints]:
        """Their hashes, and where each text's start."""
        starts = self.starts.copy()
        hashes = np.empty((LONGEST_NGRAM + 1) * starts[-1], np.int32)
        hash_ngrams(self.codes, starts, word_table(), hashes)
        return hashes[: starts[-1]], starts


def fold_texts(texts: Iterable[str | None], keep_case: bool) -> Folded:
    """A missing text is an empty one."""
    cut = [unicodedata.normalize("NFC", text or "")[:MOST_CHARACTERS] for text in texts]
    codes = np.frombuffer("".join(cut).encode("utf-32-le", "surrogatepass"), np.int32)
    starts = np.array([0, *map(len, cut)], np.int64).cumsum()
    folded, digests = np.empty(len(codes) + 2 * len(cut), np.int32), np.empty(len(cut), np.int32)
    fold(codes, starts, fold_table(keep_case), folded, digests)
    return Folded(folded, starts, digests)


def digests_of(texts: Sequence[str | None], keep_case: bool) -> Ints32:
    return np.concatenate([fold_texts(batch, keep_case).digests for batch in in_batches(texts)])


def in_batches(texts: Sequence[str | None]) -> Iterator[Sequence[str | None]]:
    """Small enough for their hashes to stay in the processor's cache. There is at least one."""
    start = size = 0
    for end, text in enumerate(texts):
        if (size := size + len(text or "") + 2) > _CHARACTERS_A_BATCH:
            yield texts[start:end]
            start, size = end, 0
    yield texts[start:]


@cache
def fold_table(keep_case: bool) -> Ints32:
    """What each code point becomes. With 0, it is dropped."""
    table = np.arange(2**16, dtype=np.int32)
    table[list(_FOLDED)] = [_fold(chr(code), keep_case) for code in _FOLDED]
    return table


def _fold(character: str, keep_case: bool) -> int:
    code, category = ord(character), _UNICODE.category(character)
    if character.isspace():
        return SPACE
    if category in ("Cc", "Cf") or code in _ACCENTS or code == _ZERO_WIDTH_SPACE:
        return 0
    if category == "Cn":
        return code
    if character == "\u2019":  # As autocorrect curls it.
        return ord("'")
    parts = _UNICODE.normalize("NFKD", character)
    if parts[0] != " " and all(ord(mark) in _ACCENTS for mark in parts[1:]):
        character = parts[0]
    # By way of upper case, a final sigma is any other.
    lower = character.lower() if len(character.upper()) > 1 else character.upper().lower()
    is_usable = not keep_case and len(lower) == 1 and _UNICODE.category(lower) != "Cn"
    return ord(lower if is_usable else character)


@cache
def word_table() -> Ints32:
    """What each folded code point counts as in a word. With 0, it ends the word."""
    table = np.arange(0x3040, dtype=np.int32)
    classes = np.array([_UNICODE.category(chr(code)) for code in range(len(table))])
    table[np.isin(classes.astype("U1"), ["P", "S", "Z"])] = 0
    table[classes == "Nd"] = ord("0")
    return table
