"""How well the predicted probability ranks the rows: the ROC, precision-recall and lift curves."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bouton.core.arrays import Floats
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
        """Each step takes in `fewest` rows or more. None unless both outcomes occur."""
        scores, weights, is_positive = -compared.estimates, compared.weights, compared.actual == 1
        if is_positive.all() or not is_positive.any():
            return None
        # The positives' own quantiles keep the detail where a rare class lies.
        shares = np.linspace(0, 1, _QUANTILES + 1)
        each = [np.quantile(own, shares, method="lower") for own in (scores, scores[is_positive])]
        edges = np.unique(each)
        bins = np.searchsorted(edges, scores)
        if (steps := pooled(bins, weights, len(edges), fewest)[bins]).max() < 1:
            return None
        hits, misses = (
            np.cumsum(np.bincount(steps + 1, weights * own)) for own in (is_positive, ~is_positive)
        )
        rates = ((own / own[-1]).round(7).tolist() for own in (hits, misses))
        return cls(compared.of, float(hits[-1] / (hits[-1] + misses[-1])), *rates)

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

    def recall_in_top(self, share: float) -> float:
        """How much of the class lies in this share of the rows, the likeliest first."""
        return float(np.interp(share, self.called, self.recall))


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
