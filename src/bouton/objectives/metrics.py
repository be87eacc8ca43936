"""How good a set of estimates is. The definitions are scikit-learn's."""

import numpy as np

from bouton.core.arrays import Floats
from bouton.objectives.target import Target, choose

Scores = dict[str, float]


def score(
    target: Target, truth: Floats, estimates: Floats, weights: Floats | None = None
) -> Scores:
    """With several targets, each score is the mean over them."""
    weights = np.ones(len(truth)) if weights is None else weights
    if target.task == "classification":
        return _class_scores(truth.astype(np.intp), estimates, weights, target.cutoff)
    return mean_scores(score_each(target, truth, estimates, weights))


def mean_scores(by_target: dict[str, Scores]) -> Scores:
    each = list(by_target.values())
    shared = [name for name in each[0] if all(name in scores for scores in each)]
    return {name: float(np.mean([scores[name] for scores in each])) for name in shared}


def score_each(
    target: Target, truth: Floats, estimates: Floats, weights: Floats
) -> dict[str, Scores]:
    """The scores of each class, of each numeric target, or of each of several labels."""
    if target.task == "classification":
        true, chosen = truth.astype(np.intp), choose(target.task, estimates, target.cutoff)
        real, called, hits = (
            np.bincount(classes + 1, counts, target.outputs + 1)[1:]
            for classes, counts in (
                (true, weights),
                (chosen, weights),
                (true, weights * (true == chosen)),
            )
        )
        return {
            str(label): {"share": float(real[n] / weights.sum())}
            | ({"recall": float(hits[n] / real[n])} if real[n] else {})
            | ({"precision": float(hits[n] / called[n])} if called[n] else {})
            for n, label in enumerate(target.classes[0])
        }
    return {
        name: _number_scores(true, guess, weights)
        if target.task == "regression"
        else _class_scores(true.astype(np.intp), np.column_stack([1 - guess, guess]), weights)
        for name, true, guess in zip(target.names, truth.T, estimates.T, strict=True)
    }


def at_cutoffs(
    target: Target, truth: Floats, estimates: Floats, weights: Floats
) -> dict[str, Scores]:
    """For two classes: what comes of calling a row positive from each of several probabilities."""
    if target.positive is None:
        return {}
    positives, found = weights * (truth == 1), {}
    share = positives.sum() / weights.sum()
    # A rare class seldom reaches a high probability, so its cut-offs lie near its own share.
    rare = [float(f"{share * times:.1g}") for times in (1, 3) if 0 < share * times < 0.1]
    for cutoff in sorted({*rare, 0.1, 0.25, 0.5, 0.75, 0.9, target.cutoff or 0.5}):
        called = estimates[:, 1] >= cutoff
        if called.any() and share:
            hits, calls = positives[called].sum(), weights[called].sum()
            ratios = calls / weights.sum(), hits / calls, hits / positives.sum()
            names = "called_positive", "precision", "recall"
            found[f"{cutoff:g}"] = dict(zip(names, map(float, ratios), strict=True))
    return found


def beats_guessing(truth: Floats, estimates: Floats, weights: Floats, usual: Floats) -> bool:
    """By 2% of the squared error, and by 2.5 standard errors, as these rows chose the epochs."""
    wanted = truth[:, None] == np.arange(len(usual)) if truth.ndim == 1 else truth
    reach = 1.0 if truth.ndim == 1 else np.abs(wanted - usual).max(axis=0) + 1e-300
    own, guessed = (np.sum(((said - wanted) / reach) ** 2, axis=1) for said in (estimates, usual))
    gains, shares = guessed - own, weights / weights.sum()
    gain = np.sum(shares * gains)
    chance = 2.5 * np.sqrt(np.sum((shares * (gains - gain)) ** 2))
    return bool(gain > max(0.02 * np.sum(shares * guessed), chance))


def usual_answer(target: Target, truth: Floats, weights: Floats | None = None) -> Floats:
    """What to guess for every row when nothing is known of it: the mean, or the classes' shares."""
    if target.task == "classification":
        totals = np.bincount(truth.astype(np.intp), weights, target.outputs)
        return np.asarray(totals / totals.sum())
    return np.asarray(np.average(truth, axis=0, weights=weights))


def _number_scores(truth: Floats, estimates: Floats, weights: Floats) -> Scores:
    def mean(values: Floats) -> float:
        return float(np.average(values, weights=weights))

    unit = float(np.abs(truth).max()) or 1.0  # Squares of very large or small numbers are lost.
    errors, truth = (estimates - truth) / unit, truth / unit
    squared, variance = mean(errors**2), mean((truth - mean(truth)) ** 2)
    r2 = 1 - squared / variance if variance else float(squared == 0)
    return {"rmse": squared**0.5 * unit, "mae": mean(np.abs(errors)) * unit, "r2": r2}


def _class_scores(
    truth: np.ndarray, probabilities: Floats, weights: Floats, cutoff: float | None = None
) -> Scores:
    """A true class of -1 is one that the model does not know, and so gives no probability."""
    classes, shares = probabilities.shape[1], weights / weights.sum()
    right = choose("classification", probabilities, cutoff) == truth
    given = np.where(truth < 0, 0.0, probabilities[np.arange(len(truth)), truth])
    squared = np.einsum("ij,ij->i", probabilities, probabilities) - 2 * given + 1
    totals, hits = np.bincount(truth + 1, shares), np.bincount(truth + 1, shares * right)
    scores = {
        "accuracy": float(np.average(right, weights=weights)),
        "balanced_accuracy": float(np.mean(hits[totals > 0] / totals[totals > 0])),
        "brier": float(np.sum(shares * squared)) / (2 if classes == 2 else 1),
        "log_loss": float(np.sum(shares * -np.log(np.maximum(given, np.finfo(float).eps)))),
    }
    positives, negatives = shares * (truth == 1), shares * (truth != 1)
    if classes == 2 and positives.any() and negatives.any():
        scores["auc"] = _area_under_curve(probabilities[:, 1], positives, negatives)
    return scores


def _area_under_curve(estimates: Floats, positives: Floats, negatives: Floats) -> float:
    """The chance that a positive row outranks a negative one; a tie counts half."""
    rank = np.unique(estimates, return_inverse=True)[1]
    above, below = np.bincount(rank, positives), np.bincount(rank, negatives)
    return float(np.sum(above * (np.cumsum(below) - below / 2)) / (above.sum() * below.sum()))
