"""Which scores lead. Beside a rare class, accuracy is high even if that class is never found."""

from collections.abc import Mapping

import numpy as np

from bouton.objectives.head import Predictions
from bouton.objectives.metrics import Scores, average_precision, roc_auc
from bouton.objectives.target import Target

_RANKING = "auc", "average_precision", "macro_auc", "macro_average_precision"
# Each class costs a sort of the rows.
_MOST_CLASSES = 30


def has_rare_class(baseline: Scores, parts: Mapping[str, Scores]) -> bool:
    """Whether one class has less than half the rows of another."""
    if shares := [own["share"] for own in parts.values() if own.get("share")]:
        return 2 * min(shares) < max(shares) or len(shares) == 1
    return baseline.get("accuracy", 0) > 2 / 3


def leading_first(scores: Scores, baseline: Scores, parts: Mapping[str, Scores]) -> Scores:
    if not has_rare_class(baseline, parts):
        return scores
    first = {name: scores[name] for name in _RANKING if name in scores}
    others = sorted(scores, key=lambda name: name.endswith("accuracy") + (name == "accuracy"))
    return first | {name: scores[name] for name in others}


def add_ranking_scores(
    target: Target, predictions: Predictions, scores: Scores, baseline: Scores, parts: list[Scores]
) -> None:
    """Add the scores that need the positive class, or that are of each class against the rest."""
    (y, predicted, weights, *_), objective = predictions, target.objective
    if objective.numeric or (objective.exclusive and target.outputs > _MOST_CLASSES):
        return
    is_binary, ranked, shares = target.positive is not None, [], []
    for output in [target.positive_index] if is_binary else range(target.outputs):
        own = y if objective.exclusive else y[:, output]
        hits = weights * (own == (output if objective.exclusive else 1))
        misses = weights * ~np.isnan(own) - hits
        if hits.any() and misses.any():
            own_scores = {
                "average_precision": average_precision(predicted[:, output], hits, misses)
            }
            if objective.exclusive and not is_binary:
                own_scores = {"auc": roc_auc(predicted[:, output], hits, misses)} | own_scores
            if not is_binary:
                parts[output] |= own_scores
            ranked.append(own_scores)
            shares.append(hits.sum() / (hits + misses).sum())
    prefix = "macro_" if objective.exclusive and not is_binary else ""
    for name in ranked[0] if ranked else ():
        scores[prefix + name] = float(np.mean([own[name] for own in ranked]))
        baseline[prefix + name] = 0.5 if name == "auc" else float(np.mean(shares))
