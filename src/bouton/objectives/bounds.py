"""The bounds that a numeric target evidently has: of an amount, a share, a rating or a cap."""

import math
import re

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.files.inference.names import as_words
from bouton.objectives.target import Target

_SHARE = "percent(age)?|pct|perc|share|fraction|frac|proportion|prop|probability|prob"
# For the words of a name: the tops of the scales that it may be on.
_SCALES = {
    _SHARE: (1, 100),
    "rate": (1,),
    "rating|stars?|score|grade|quality|satisfaction": (1, 5, 10, 100),
}
_RATING_TOPS, _MOST_GRADES = (5, 7, 10), 21
# A pile has this many rows, this share of all, and this many times the rows of its neighbours.
_PILE_ROWS, _PILE_SHARE, _PILE_HEIGHT = 5, 0.005, 4


def evident_bounds(target: Target, y: Floats) -> tuple[Floats, Floats]:
    """The least and the most that each target can be. An end that shows no bound is infinite."""
    pairs = zip(target.names, y.T, strict=True)
    low, high = np.array([_bounds(name, own[~np.isnan(own)]) for name, own in pairs], float).T
    return low, high


def _bounds(name: str, y: Floats) -> tuple[float, float]:
    values, counts = np.unique(y, return_counts=True)
    least, most = values[0], values[-1]
    if len(values) == 1 or _is_rating(values, counts):
        return min(least, 1) if least < most else least, most
    low, high = 0 if least >= 0 else -math.inf, 0 if most <= 0 else math.inf
    if least >= 0:
        high = min((top for top in _tops(name, y) if most <= top), default=high)
    return least if _piles_up(counts) else low, most if _piles_up(counts[::-1]) else high


def _is_rating(values: Floats, counts: Ints) -> bool:
    """Whole or half points on a usual scale. A count that happens to end there thins out."""
    least, most = values[0], values[-1]
    is_scale = (least >= 0 and most in _RATING_TOPS) or -5 <= least == -most
    is_graded = len(values) <= min(_MOST_GRADES, counts.sum() / 3) and not (values % 0.5).any()
    return bool(is_scale and is_graded and counts[-1] >= 0.02 * counts.sum())


def _tops(name: str, y: Floats) -> list[int]:
    """Those that the name suggests, and 1 or 100 if many values come close."""
    words = as_words(name.replace("%", " pct "))
    named = [
        top
        for pattern, tops in _SCALES.items()
        if re.search(rf"(?<![a-z])({pattern})(?![a-z])", words)
        for top in tops
        if pattern == _SHARE or y.max() > top / 2
    ]
    return named + [top for top in (1, 100) if np.quantile(y, 0.99) >= 0.95 * top]


def _piles_up(counts: Ints) -> bool:
    """Whether the first value has far more rows than the next few."""
    usual = _PILE_HEIGHT * counts[1:6].max()
    return bool(counts[0] >= max(_PILE_ROWS, _PILE_SHARE * counts.sum(), usual))
