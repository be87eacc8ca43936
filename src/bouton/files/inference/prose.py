"""Tell sentences from labels. A model may hold a label as it is written, but never a sentence."""

import re
from collections.abc import Iterable

import polars as pl

_SAMPLE = 300
# The words of a sentence wherever it stands, and the mean over a column of few or of many values.
_SENTENCE, _FEW_PHRASES, _MANY_PHRASES = 7, 5, 4
_FEW = 16
_FULL_STOPS = tuple(".!?\u3002\uff01\uff1f")
# Without spaces, a word is about two characters of Chinese or Japanese, and five of Thai, Lao,
# Burmese or Khmer.
_SHORT, _LONG = r"\u3040-\u30ff\u3400-\u9fff", r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
WORD = rf"[{_SHORT}]{{1,2}}|[{_LONG}]{{1,5}}|\w[^\s{_SHORT}{_LONG}]*"


def _count_words(text: str) -> int:
    return len(re.findall(r"\w\S*" if text.isascii() else WORD, text[:200]))


def is_sentence(text: str | None) -> bool:
    least = _MANY_PHRASES if (text := text or "").endswith(_FULL_STOPS) else _SENTENCE
    return _count_words(text) >= least


def is_prose(distinct: pl.Series) -> bool:
    """Of a column, by its different values."""
    sample = distinct.gather_every(1 + len(distinct) // _SAMPLE).drop_nulls()
    least = _MANY_PHRASES if len(sample) > _FEW else _FEW_PHRASES
    return sum(map(_count_words, sample)) >= least * max(len(sample), 1)


def holds_sentences(values: pl.Series, labels: Iterable[str | None]) -> bool:
    """Whether a model that kept these labels of the column would hold sentences."""
    phrases = [label for label in labels if label and _count_words(label) > 2]
    if any(map(is_sentence, phrases)):
        return True
    return bool(phrases) and is_prose(values.unique(maintain_order=True))
