"""How numbers and scores are written for people, in the terminal and in reports alike."""

from collections.abc import Callable


def plain_number(number: float) -> str:
    """Four digits or the whole part, with no exponent at everyday sizes."""
    if 1000 <= abs(number) < 1e15:
        return f"{number:,.0f}" if abs(number) >= 10_000 else f"{number:.0f}"
    return f"{number:.4g}"


def share_text(share: float) -> str:
    """A percentage, in which a small share keeps its first digit."""
    return f"{float(f'{100 * share:.1g}'):g}%" if abs(share) < 0.001 else f"{share:.1%}"


_PERCENT, _DECIMALS = "{:.1%}".format, "{:z.4f}".format
# Each metric's name and format. There is no default, as a share and an amount need different ones.
_METRICS: dict[str, tuple[str, Callable[[float], str]]] = {
    "rmse": ("Root mean squared error", plain_number),
    "mae": ("Mean absolute error", plain_number),
    "log_rmse": ("Root mean squared log error", plain_number),
    "mape": ("Mean absolute percentage error", _PERCENT),
    "deviance": ("Mean deviance", plain_number),
    "total_ratio": ("Predicted total, of the actual", _PERCENT),
    "pinball": ("Pinball loss", plain_number),
    "share_below": ("At or below the prediction", _PERCENT),
    "mase": ("MASE", "{:.3f}".format),
    "wape": ("WAPE", _PERCENT),
    "bias": ("Bias", "{:+z.1%}".format),
    "r2": ("R²", _DECIMALS),
    "auc": ("ROC AUC", _DECIMALS),
    "average_precision": ("Average precision", _DECIMALS),
    "macro_auc": ("Mean ROC AUC", _DECIMALS),
    "macro_average_precision": ("Mean avg. precision", _DECIMALS),
    "brier": ("Brier score", _DECIMALS),
    "log_loss": ("Log loss", _DECIMALS),
    "accuracy": ("Accuracy", _PERCENT),
    "balanced_accuracy": ("Balanced accuracy", _PERCENT),
    "best_guess_accuracy": ("Best guess accuracy", _PERCENT),
    "undecided": ("Undecided", _PERCENT),
    "cost": ("Mean cost", plain_number),
    "share": ("Share", _PERCENT),
    "recall": ("Recall", _PERCENT),
    "precision": ("Precision", _PERCENT),
    "called_positive": ("Called positive", _PERCENT),
}


def score_name(name: str) -> str:
    return _METRICS[name][0]


def score_text(name: str, value: float | None) -> str:
    return "–" if value is None else _METRICS[name][1](value)


def gap_text(ratio: float) -> str:
    """An error over another's, as "12% lower" or "0.4% higher"."""
    gap = abs(1 - ratio)
    digits = 1 if gap < 0.01 or 0.99 < gap < 1 else 0
    return f"{gap:,.{digits}%} {'lower' if ratio < 1 else 'higher'}"
