"""Weighted metrics, defined as in scikit-learn, which takes a second to import.

A true class of -1 is one that the model does not know, and so gives no probability.
"""

from collections.abc import Callable, Collection, Iterator

import numpy as np

from bouton.core.arrays import Bools, Floats, Ints, known_range

Scores = dict[str, float]


def regression_scores(y: Floats, predictions: Floats, weights: Floats) -> Scores:
    def mean(values: Floats) -> float:
        return float(np.average(values, weights=weights))

    unit = float(np.abs(y).max()) or 1.0  # Squares of very large or small numbers are lost.
    errors, y = (predictions - y) / unit, y / unit
    squared, variance = mean(errors**2), mean((y - mean(y)) ** 2)
    r2 = 1 - squared / variance if variance else float(squared == 0)
    return {"rmse": squared**0.5 * unit, "mae": mean(np.abs(errors)) * unit, "r2": r2}


def classification_scores(
    y: Floats, probabilities: Floats, predicted: Ints, weights: Floats
) -> Scores:
    true = y.astype(np.intp)
    is_binary = probabilities.shape[1] == 2
    shares = weights / weights.sum()
    correct = predicted == true
    likelihood = np.where(true < 0, 0.0, probabilities[np.arange(len(true)), true])
    squared = np.einsum("ij,ij->i", probabilities, probabilities) - 2 * likelihood + 1
    support, hits = np.bincount(true + 1, shares), np.bincount(true + 1, shares * correct)
    scores = {
        "accuracy": float(np.average(correct, weights=weights)),
        "balanced_accuracy": float(np.mean(hits[support > 0] / support[support > 0])),
        "brier": float(np.sum(shares * squared)) / (2 if is_binary else 1),
        "log_loss": float(np.sum(shares * -np.log(np.maximum(likelihood, np.finfo(float).eps)))),
    }
    positives, negatives = shares * (true == 1), shares * (true != 1)
    if is_binary and positives.any() and negatives.any():
        scores["auc"] = roc_auc(probabilities[:, 1], positives, negatives)
    return scores


def roc_auc(probabilities: Floats, positives: Floats, negatives: Floats) -> float:
    """The chance that a positive row outranks a negative one; a tie counts half."""
    rank = np.unique(probabilities, return_inverse=True)[1]
    above, below = np.bincount(rank, positives), np.bincount(rank, negatives)
    return float(np.sum(above * (np.cumsum(below) - below / 2)) / (above.sum() * below.sum()))


def average_precision(probabilities: Floats, positives: Floats, negatives: Floats) -> float:
    """The mean, over the positive rows, of the precision at each one's own probability."""
    rank = np.unique(-probabilities, return_inverse=True)[1]
    hits, calls = np.bincount(rank, positives), np.cumsum(np.bincount(rank, positives + negatives))
    return float(np.sum(hits * np.cumsum(hits) / np.maximum(calls, 1e-300)) / hits.sum())


def per_class_scores(y: Floats, predicted: Ints, weights: Floats, classes: int) -> list[Scores]:
    """Each class's share of the rows, and its recall and precision where they are defined."""
    true = y.astype(np.intp)
    totals = (
        np.bincount(indices + 1, own, classes + 1)[1:].tolist()
        for indices, own in (
            (true, weights),
            (predicted, weights),
            (true, weights * (y == predicted)),
        )
    )
    return [
        {"share": support / float(weights.sum())}
        | ({"recall": hits / support} if support else {})
        | ({"precision": hits / calls} if calls else {})
        for support, calls, hits in zip(*totals, strict=True)
    ]


def cutoff_scores(
    is_positive: Bools, positive: Floats, weights: Floats, cutoff: float
) -> dict[str, Scores]:
    """Precision and recall at this cut-off on the `positive` probability, and at others."""
    positives, found = weights * is_positive, {}
    share = positives.sum() / weights.sum()
    # A rare class seldom reaches a high probability, so its cut-offs lie near its own share.
    rare = [float(f"{share * times:.1g}") for times in (1, 3) if 0 < share * times < 0.1]
    for threshold in sorted({*rare, 0.1, 0.25, 0.5, 0.75, 0.9, cutoff}):
        called = positive >= threshold
        if called.any() and share:
            hits, calls = positives[called].sum(), weights[called].sum()
            found[f"{threshold:g}"] = {
                "called_positive": float(calls / weights.sum()),
                "precision": float(hits / calls),
                "recall": float(hits / positives.sum()),
            }
    return found


def known_by_target(
    y: Floats, values: Floats, weights: Floats
) -> Iterator[tuple[Floats, Floats, Floats]]:
    """For each target, these three in the rows that have it."""
    for own, column in zip(y.T, values.T, strict=True):
        known = ~np.isnan(own)
        yield own[known], column[known], weights[known]


def scores_by_target(
    score: Callable[[Floats, Floats, Floats], Scores],
    y: Floats,
    predictions: Floats,
    weights: Floats,
) -> list[Scores]:
    return [score(*own) if own[2].any() else {} for own in known_by_target(y, predictions, weights)]


def mean_scores(each: Collection[Scores]) -> Scores:
    """The macro average of the metrics that all have, among those that have any."""
    each = [scores for scores in each if scores]
    shared = [name for name in next(iter(each)) if all(name in scores for scores in each)]
    return {name: float(np.mean([scores[name] for scores in each])) for name in shared}


def beats_baseline(
    y: Floats,
    predictions: Floats,
    weights: Floats,
    baseline: Floats,
    errors: Callable[[Floats, Floats], Floats],
    trifle: float,
) -> bool:
    """By more than a trifle, and more than chance. The bar is high: these rows chose the epochs."""
    ideal, shares = one_hot(y, len(baseline)), weights / weights.sum()
    unit = np.ones(1) if y.ndim == 1 else known_range(np.abs(y - baseline))[1]
    unit = np.where(unit > 0, unit, 1.0)
    own, naive = (np.fmax(errors(p / unit, ideal / unit), 0) for p in (predictions, baseline))
    gains = np.sum(naive - own, axis=1)
    gain, total = np.sum(shares * gains), np.sum(shares[:, None] * naive)

    def ranks_agree(standard_errors: float) -> bool:
        least = np.sqrt(standard_errors**2 + 2 * np.log(len(baseline)))  # More outputs, more luck.
        targets = known_by_target(ideal, predictions, weights)
        return any(_rank_agreement(*own) > least for own in targets)

    if gain > max(trifle * total, 2.5 * np.sqrt(np.sum((shares * (gains - gain)) ** 2))):
        # With a skewed target, merely predicting low gains a little in nearly every row.
        return bool(gain > 0.25 * total) or ranks_agree(2)
    # A few rows, or a few extreme ones, make that standard error large however good the fit is.
    # They may make up nearly all of the error too, though less of its roots.
    is_closer = np.sum(shares @ own**0.5) < 0.8 * np.sum(shares @ naive**0.5)
    return bool(gain > (0 if is_closer else trifle * total)) and ranks_agree(4.5)


def _rank_agreement(y: Floats, predictions: Floats, weights: Floats) -> float:
    """Spearman's correlation in standard errors, by Fisher's transform (Fieller et al., 1957)."""
    if (rows := effective_rows(weights)) <= 3:
        return 0.0
    ties = (np.unique(own, return_inverse=True, return_counts=True) for own in (y, predictions))
    ranks = [(2 * np.cumsum(counts) - counts)[inverse] for _, inverse, counts in ties]
    if not np.ptp(ranks, axis=1).all():
        return 0.0
    (first, both), (_, second) = np.cov(ranks, aweights=weights)
    correlation = np.clip(both / np.sqrt(first * second), -0.999, 0.999)
    return float(np.arctanh(correlation) * np.sqrt((rows - 3) / 1.06))


def effective_rows(weights: Floats) -> float:
    """Kish's effective sample size: so many rows of equal weight would tell as much."""
    return float(1 / np.sum((weights / weights.sum()) ** 2)) if weights.any() else 0.0


def residuals_of(predictions: Floats, y: Floats) -> Floats:
    """Each prediction less the perfect one; 0 where a target is missing."""
    ideal = one_hot(y, predictions.shape[-1])
    return np.where(np.isnan(ideal), 0, predictions - ideal)


def one_hot(y: Floats, outputs: int) -> Floats:
    """The predictions of a perfect model. Only class indices need a change."""
    return y[:, None] == np.arange(outputs) if y.ndim == 1 else y
