"""Tell sentences from labels. A model may hold a label as it is written, but never a sentence."""

import re
from collections.abc import Iterable

import polars as pl

_SAMPLE = 300
# The words of a sentence wherever it stands, and the mean over a column of few or of many values.
_SENTENCE, _FEW_PHRASES, _MANY_PHRASES = 7, 5, 4
_FEW = 16
# Fewer words are a name or a term.
PHRASE = 3
# The full stops of several scripts. A quote or an emoji may follow.
_FULL_STOP = re.compile(r"[.!?\u061f\u06d4\u0964\u3002\uff01\uff1f][^\w)]{0,8}$")
# Without spaces, a word is about two characters of Chinese or Japanese, and five of Thai, Lao,
# Burmese or Khmer.
_SHORT, _LONG = r"\u3040-\u30ff\u3400-\u9fff", r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
WORD = rf"[{_SHORT}]{{1,2}}|[{_LONG}]{{1,5}}|\w[^\s{_SHORT}{_LONG}]*"


def count_words(text: str) -> int:
    return len(re.findall(r"\w\S*" if text.isascii() else WORD, text[:200]))


def is_sentence(text: str | None) -> bool:
    least = _MANY_PHRASES if _FULL_STOP.search((text := text or "")[-9:]) else _SENTENCE
    return count_words(text) >= least


def is_prose(distinct: pl.Series) -> bool:
    """Of a column, by its different values."""
    sample = distinct.gather_every(1 + len(distinct) // _SAMPLE).drop_nulls()
    least = _MANY_PHRASES if len(sample) > _FEW else _FEW_PHRASES
    return sum(map(count_words, sample)) >= least * max(len(sample), 1)


def holds_sentences(values: pl.Series, labels: Iterable[str | None]) -> bool:
    """Whether a model that kept these labels of the column would hold sentences."""
    phrases = [label for label in labels if label and count_words(label) >= PHRASE]
    if any(map(is_sentence, phrases)):
        return True
    return bool(phrases) and is_prose(values.unique(maintain_order=True))
