"""How well the predictions rank the rows: the ROC, precision-recall, lift and gain curves."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bouton.core.arrays import Bools, Floats
from bouton.core.json_record import JsonRecord
from bouton.evaluation.binning import pooled
from bouton.evaluation.segments import Comparison
from bouton.objectives.metrics import Scores

_QUANTILES = 60


@dataclass(frozen=True)
class Curve(JsonRecord):
    """One class against the rest, as the cut-off falls. It begins where no row is called."""

    of: str
    share: float
    """The class's share of the rows."""
    recall: list[float]
    false_positive_rate: list[float]

    @classmethod
    def ranking(cls, compared: Comparison, fewest: int) -> Self | None:
        """Each step takes in `fewest` rows or more. None if either outcome has fewer."""
        is_positive = compared.y == 1
        if min(is_positive.sum(), (~is_positive).sum()) < fewest:
            return None
        share = float(np.average(is_positive, weights=compared.weights))
        rates = _accumulated(compared, fewest, is_positive, ~is_positive)
        return cls(compared.of, share, *rates) if rates else None

    @property
    def called(self) -> Floats:
        """The share of the rows that is called positive."""
        hits, misses = np.array([self.recall, self.false_positive_rate])
        return np.asarray(self.share * hits + (1 - self.share) * misses)

    @property
    def precision(self) -> Floats:
        """Where no row is called it has no value, and takes the next."""
        values = self.share * np.array(self.recall[1:]) / np.maximum(self.called[1:], 1e-300)
        return np.append(values[0], values)


@dataclass(frozen=True)
class Gain(JsonRecord):
    """The ordered Lorenz curve of an amount that is often 0, such as claims."""

    of: str
    called: list[float]
    """The share of the rows, or of the exposure, with the highest predictions."""
    recall: list[float]
    """The share of the total that lies in them."""

    @classmethod
    def ranking(cls, compared: Comparison, fewest: int) -> Self | None:
        if np.count_nonzero(compared.y) < fewest:
            return None
        shares = _accumulated(compared, fewest, np.ones(len(compared.y)), compared.y)
        return cls(compared.of, *shares) if shares else None


def recall_in_top(curve: Curve | Gain, share: float) -> float:
    """How much lies in this share of the rows, the highest predictions first."""
    return float(np.interp(share, curve.called, curve.recall))


def _accumulated(compared: Comparison, fewest: int, *values: Floats | Bools) -> list[list[float]]:
    """The running share of each one's total, as the prediction falls. Empty of too few rows."""
    scores, weights = -compared.estimates, compared.weights
    shares = np.linspace(0, 1, _QUANTILES + 1)
    # The positives' own quantiles keep the detail where a rare class lies.
    each = [np.quantile(own, shares, method="lower") for own in (scores, scores[compared.y > 0])]
    edges = np.unique(each)
    bins = np.searchsorted(edges, scores)
    if (steps := pooled(bins, weights, len(edges), fewest)[bins]).max() < 1:
        return []
    totals = (np.cumsum(np.bincount(steps + 1, weights * own)) for own in values)
    return [(own / own[-1]).round(7).tolist() for own in totals]


class OperatingPoint(NamedTuple):
    """Where the cut-off lies on the curves."""

    cutoff: float
    called: float
    precision: float
    recall: float
    false_positive_rate: float

    @classmethod
    def at(cls, cutoff: float, positive: str, parts: Mapping[str, Scores]) -> Self | None:
        """From the scores of each of two classes. None unless both occur."""
        negatives = [scores for name, scores in parts.items() if name != positive]
        own = parts.get(positive, {})
        if len(negatives) != 1 or "recall" not in own or "recall" not in negatives[0]:
            return None
        recall, alarms = own["recall"], 1 - negatives[0]["recall"]
        called = own["share"] * recall + (1 - own["share"]) * alarms if "precision" in own else 0.0
        return cls(cutoff, called, own.get("precision", 0.0), recall, alarms)
