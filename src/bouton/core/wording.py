"""How numbers and scores are written for people, in the terminal and in reports alike."""

_SCORE_NAMES = {
    "rmse": "Root mean squared error",
    "mae": "Mean absolute error",
    "r2": "R²",
    "auc": "AUC",
    "brier": "Brier score",
}
_SHARES = {
    "accuracy",
    "balanced_accuracy",
    "share",
    "recall",
    "precision",
    "undecided",
    "called_positive",
    "importance",
    "best_guess_accuracy",
}


def plain_number(number: float) -> str:
    """Four digits or the whole part, with no exponent at everyday sizes."""
    if 1000 <= abs(number) < 1e15:
        return f"{number:,.0f}" if abs(number) >= 10_000 else f"{number:.0f}"
    return f"{number:.4g}"


def score_name(name: str) -> str:
    return _SCORE_NAMES.get(name, name.replace("_", " ").capitalize())


def score_text(name: str, value: float | None) -> str:
    if value is None:
        return "–"
    if name in _SHARES:
        return f"{value:.1%}"
    return plain_number(value) if name in ("rmse", "mae") else f"{value:z.4f}"
