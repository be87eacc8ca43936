"""The words that mattered in a text, by occlusion: how the logit moves as each is taken out."""

import re
import string

import numpy as np

from bouton.core.arrays import Floats
from bouton.files.inference.prose import WORD
from bouton.model.base import BaseModel
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.text.ngrams import MOST_CHARACTERS

_MOST_TRIED, _MOST_SHOWN = 40, 3
# A word is shown if it has this share of the strongest one's effect.
_NOTABLE = 0.3
_EMOJI = "[\u2600-\u27bf\U0001f300-\U0001faff]"
_PUNCTUATION = string.punctuation + "\u2026\u3001\u3002\uff01\uff0c\uff1f"


def words_that_matter(
    model: BaseModel, encoding: Encoding, column: int, text: str, cells: Floats, direction: Floats
) -> tuple[str, ...]:
    """Those that most move one row's logits in this direction, the strongest first.

    Logits, because a probability near 1 hardly moves as one of several cues goes.
    """
    text, encoder = text[:MOST_CHARACTERS], encoding.columns[column]
    spellings: dict[str, list[re.Match[str]]] = {}
    for word in re.finditer(f"{WORD}|{_EMOJI}", text):
        spellings.setdefault(word[0].rstrip(_PUNCTUATION).lower(), []).append(word)
    if len(words := list(spellings)) < 2:
        return ()

    def logits(texts: list[str]) -> Floats:
        own = cells[:, None].repeat(len(texts), axis=1)
        own[encoding.cells_of[column][1:]] = encoder.components(texts)
        return np.asarray(model.ensemble.logits(encoding.inputs(own)) @ direction)

    if len(words) > _MOST_TRIED:  # To try them all would take the square of the text's length.
        words = [words[n] for n in np.argsort(-logits(words), kind="stable")[:_MOST_TRIED]]
    whole, *occluded = logits([text, *(_without(text, spellings[word]) for word in words)])
    effects = whole - np.array(occluded)
    leading = np.argsort(-effects, kind="stable")[:_MOST_SHOWN]
    shown = (words[n] for n in leading if effects[n] > _NOTABLE * max(effects.max(), 0))
    return tuple(spellings[word][0][0][: len(word)] for word in shown)


def _without(text: str, words: list[re.Match[str]]) -> str:
    ends = [0, *(end for word in words for end in word.span()), len(text)]
    return " ".join(text[start:end] for start, end in zip(ends[::2], ends[1::2], strict=True))
