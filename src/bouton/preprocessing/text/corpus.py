"""`Corpus`: a training column's different texts, and what a model may keep of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from bouton.core.arrays import Bools, Ints, Ints32
from bouton.files.inference.prose import count_words, is_prose, is_sentence
from bouton.preprocessing.contacts import without_contacts
from bouton.preprocessing.text.ngrams import MOST_CHARACTERS, digests_of
from bouton.preprocessing.text.tfidf import Tfidf

# A row with its copies counts once for every so many: a stacked table tells no more than one
# of its parts, but a table of few columns repeats its rows by nature.
_COPIES = 5
_VOCABULARY_CHARACTERS = 8_000_000
# In a sample's size a text counts up to so many characters, or long texts would be too few.
PAGE = 800
# So many words may be a message. A text's digests can hide it at no cost, as a category cannot.
_MESSAGE_WORDS = 5


@dataclass(frozen=True)
class Corpus:
    """Texts that differ only in case, accents or spacing are one. The commonest come first."""

    texts: pl.Series
    digests: Ints32
    rows: Ints
    """How many rows hold each, with copies of a row discounted."""
    codes: Ints
    """The index of each row's text."""
    keep_case: bool

    @classmethod
    def of(cls, values: pl.Series, row_hashes: pl.Series, keep_case: bool) -> Self:
        # Equally common texts stay in their digests' order, so the first are a random sample.
        digests, firsts, codes = np.unique(
            digests_of(values.to_list(), keep_case), return_index=True, return_inverse=True
        )
        _, first, copies = np.unique(row_hashes, return_index=True, return_counts=True)
        rows = np.bincount(codes[first], -(-copies // _COPIES), len(digests)).astype(np.int64)
        order = np.argsort(-rows, kind="stable")
        texts = values.gather(firsts[order])
        return cls(texts, digests[order], rows[order], np.argsort(order)[codes], keep_case)

    def sample_size(self, characters: int) -> int:
        """How many of the first texts have this length together, each counted up to a page."""
        lengths = self.texts.str.len_chars().fill_null(0).to_numpy().clip(max=PAGE)
        return int(np.searchsorted(np.cumsum(lengths + 2), characters))

    def are_private(self, count: int) -> Bools:
        """Which of the first texts a model must not hold as they are written."""
        texts = self.texts.head(count)
        if self._is_personal:
            return np.ones(len(texts), bool)
        have_contacts = texts.ne_missing(without_contacts(texts)).to_numpy()
        messages = [is_sentence(own) or count_words(own or "") >= _MESSAGE_WORDS for own in texts]
        return np.asarray(have_contacts | np.array(messages, bool))

    @cached_property
    def _is_personal(self) -> bool:
        """Prose, or else names, of which most rows have their own."""
        return len(self.texts) > 0.75 * len(self.codes) or is_prose(self.texts)

    def vocabulary(self) -> Tfidf:
        """A sentence counts once however often it comes, or its n-grams would spell it out."""
        texts = self.texts.head(self.sample_size(_VOCABULARY_CHARACTERS)).fill_null("")
        rows = self.rows[: len(texts)].copy()
        repeated = int(np.sum(rows > 1))
        rows[:repeated][self.are_private(repeated)] = 1
        safe = without_contacts(texts.str.head(MOST_CHARACTERS))
        return Tfidf.fit(safe.to_list(), rows, self.keep_case)
