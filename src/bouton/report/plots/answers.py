"""A model's answers against the truth. Without `data`, those for the rows that it held out."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bouton.core.checks import one_of
from bouton.core.errors import InputError
from bouton.display import style
from bouton.display.style import BLUE, MUTED, canvas, short
from bouton.evaluation.records import Predictions
from bouton.model.model import Model

_MOST_POINTS, _BINS = 5000, 10


def answers_of(
    model: Model, data: Any, options: dict[str, Any], picture: str, *tasks: str
) -> Predictions:
    """The `options` are those of `Model.evaluate`."""
    if not isinstance(model, Model):
        raise InputError(f"{picture} is for a model from bouton.train, not {model!r}.")
    if model.task not in tasks:
        raise InputError(f"{picture} is for {' or '.join(tasks)}, and this is {model.task}.")
    if data is not None:
        return data if isinstance(data, Predictions) else model.answer(data, **options)
    if model.answers is None or not len(model.answers.truth):
        raise InputError(f"{picture} needs rows with known answers. Give them as `data`.")
    return model.answers


def calibration(model: Model, data: Any = None, ax: Axes | None = None, **options: Any) -> Axes:
    """How often the model is right, against how sure it was, with 95% intervals."""
    truth, estimates, weights, _ = answers_of(
        model, data, options, "Calibration", "classification", "multilabel"
    )
    if model.task == "multilabel":
        said, held = estimates.ravel(), truth.ravel() == 1
        weights = weights.repeat(estimates.shape[1])
        labels = "Probability given to a label", "How often it held"
    elif len(model.classes) == 2:
        said, held = estimates[:, 1], truth == 1
        labels = f"Probability given to {short(model.classes[1], 24)}", "How often it was so"
    else:
        said, held = estimates.max(axis=1), estimates.argmax(axis=1) == truth
        labels = "Probability given to the answer", "How often it was right"
    bins = np.minimum((said * _BINS).astype(int), _BINS - 1)
    sums = np.array([np.bincount(bins, weights * part) for part in (1, said, held, weights)])
    total, said, held, squares = sums[:, sums[0] > 0]
    said, held, rows = said / total, held / total, total**2 / squares
    # Wilson's interval, which unlike the plain one is honest at 0% and 100%.
    pull = 1.96**2 / rows
    middle = (held + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * held * (1 - held) + pull**2 / 4) / (1 + pull)

    with canvas(ax, x=labels[0], y=labels[1]) as ax:
        (ideal,) = ax.plot([0, 1], [0, 1], color=MUTED, ls="--", lw=1)
        spans = ax.vlines(said, middle - reach, middle + reach, color=BLUE, alpha=0.35, lw=1.5)
        dots = ax.scatter(said, held, 14 + 130 * total / total.max(), BLUE, zorder=3, lw=0)
        style.legend(ax, [(dots, "rows"), (spans, "95% interval"), (ideal, "ideal")])
        ax.set(xlim=(-0.04, 1.04), ylim=(-0.05, 1.05))
        style.share_ticks(ax.xaxis)
        style.share_ticks(ax.yaxis)
        style.grid(ax)
    return ax


def predicted(
    model: Model,
    data: Any = None,
    ax: Axes | None = None,
    target: str | None = None,
    **options: Any,
) -> Axes:
    """Predicted against actual. Of several targets, it shows the first unless one is named."""
    answers = answers_of(model, data, options, "Predicted against actual", "regression")
    names = model.target.names
    name = names[0] if target is None else one_of("target", target, names)
    rows = style.sample(len(answers.truth), _MOST_POINTS)
    actual, guess = (side[rows, names.index(name)] for side in answers[:2])
    with canvas(ax, x=f"Actual {short(name, 30)}", y=f"Predicted {short(name, 24)}") as ax:
        area, alpha = np.clip([6000 / len(rows), 12 / len(rows) ** 0.5], (7, 0.25), (28, 0.8))
        ax.scatter(actual, guess, area, BLUE, alpha=alpha, lw=0, rasterized=len(rows) > 300)
        ends = min(actual.min(), guess.min()), max(actual.max(), guess.max())
        style.legend(ax, [(ax.plot(ends, ends, color=MUTED, ls="--", lw=1)[0], "ideal")])
        if len(rows) < len(answers.truth):
            style.note(ax, f"{len(rows):,} of {len(answers.truth):,} rows")
        style.number_ticks(ax.xaxis)
        style.number_ticks(ax.yaxis)
        style.grid(ax)
    return ax
