"""A model's public plots. Those of its networks take a bare network too."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bouton.core.checks import one_of
from bouton.core.errors import InputError
from bouton.display.charts.confusion import confusion_matrix
from bouton.display.charts.predictions import predicted_against_actual, reliability_diagram
from bouton.display.style import BLUE, canvas, grid, number_ticks, share_ticks, short
from bouton.evaluation.partial_dependence import Effect
from bouton.model.base import BaseModel
from bouton.model.inspection.members import named_member
from bouton.model.inspection.regions import model_regions
from bouton.model.inspection.scoring import encode_rows
from bouton.network.inspection.regions import network_regions
from bouton.network.network import Network
from bouton.network.plots.regions import draw_regions
from bouton.network.plots.weights import diagram, tiles
from bouton.network.run import Run, plot_runs
from bouton.objectives.base import Objective
from bouton.objectives.head import Predictions

_MOST_BARS = 12
_TASKS: dict[str, Callable[[Objective], bool]] = {
    "one class a row": lambda objective: objective.exclusive,
    "probabilities": lambda objective: not objective.numeric,
    "numbers": lambda objective: objective.numeric,
}


def network(subject: Network | BaseModel, ax: Axes | None = None, member: int = 1) -> Axes:
    """Neurons and links. Of a wide layer, the strongest neurons; a small network has numbers."""
    return diagram(named_member(subject, member), ax)


def first_layer(
    subject: Network | BaseModel,
    shape: Sequence[int] | None = None,
    ax: Axes | None = None,
    member: int = 1,
) -> Axes:
    """Each neuron's weights, laid out as the pixels that they weigh.

    `shape` is (height, width) or (height, width, 3). A model of images knows its own.
    """
    named = named_member(subject, member)
    return tiles(named._replace(image_shape=shape or named.image_shape), ax)


def regions(
    subject: Network | BaseModel, x: Any = None, y: Any = None, ax: Axes | None = None
) -> Axes:
    """Decision regions over two inputs, with the line of each neuron of a small first layer.

    A network takes the rows to mark as `x` and `y`, and a model as one table.
    """
    if isinstance(subject, Network):
        return draw_regions(network_regions(subject, x, y), ax)
    table = None if x is None else encode_rows(subject, x).table
    return draw_regions(model_regions(subject, table), ax)


def learning(
    subject: Run | Sequence[Run] | BaseModel, ax: Axes | None = None, measure: str = "loss"
) -> Axes:
    """Learning curves of the "loss", "error" or "accuracy", for training and validation rows."""
    runs = subject.runs if isinstance(subject, BaseModel) else subject
    if not runs:
        raise InputError("A model keeps its learning curves only until it is saved.")
    return plot_runs([runs] if isinstance(runs, Run) else runs, ax, measure)


def confusion(model: BaseModel, data: Any = None, ax: Axes | None = None, **options: Any) -> Axes:
    """The confusion matrix: rows by true and predicted class, shaded by share of the true class.

    Of many classes it shows the most confused. Without `data`, it shows the held-out rows.
    """
    found = _predictions(model, data, options, "A confusion matrix", "one class a row")
    chosen = model.target.objective.decide(found.predicted, model.target.decision_rule)
    return confusion_matrix(found.y.astype(int), chosen, model.classes, found.undecided, ax)


def calibration(model: BaseModel, data: Any = None, ax: Axes | None = None, **options: Any) -> Axes:
    """The reliability diagram: observed frequency by predicted probability, with 95% intervals."""
    y, probabilities, weights, *_ = _predictions(
        model, data, options, "Calibration", "probabilities"
    )
    if not model.target.objective.exclusive:
        known = ~np.isnan(y)
        weights = weights.repeat(known.sum(axis=1))
        return reliability_diagram(probabilities[known], y[known] == 1, weights, "a label", ax)
    if (positive := model.target.positive) is not None:
        index = model.target.positive_index
        return reliability_diagram(probabilities[:, index], y == index, weights, positive, ax)
    is_right = probabilities.argmax(axis=1) == y
    return reliability_diagram(probabilities.max(axis=1), is_right, weights, "the top class", ax)


def predicted(
    model: BaseModel,
    data: Any = None,
    ax: Axes | None = None,
    target: str | None = None,
    **options: Any,
) -> Axes:
    """Predicted against actual. Of several targets, it shows the first unless one is named."""
    y, estimates, *_ = _predictions(model, data, options, "Predicted against actual", "numbers")
    names = model.target.names
    index = 0 if target is None else names.index(one_of("target", target, names))
    if not (known := ~np.isnan(y[:, index])).any():
        raise InputError(f"None of these rows has a value for {names[index]!r}.")
    return predicted_against_actual(y[known, index], estimates[known, index], names[index], ax)


def _predictions(
    model: BaseModel, data: Any, options: dict[str, Any], plot: str, task: str
) -> Predictions:
    """The `options` are those of `Model.evaluate`."""
    if not isinstance(model, BaseModel):
        raise InputError(f"{plot} is for a model from bouton.train, not {model!r}.")
    if not _TASKS[task](model.target.objective):
        raise InputError(f"{plot} is for a model that predicts {task}, and this is {model.task}.")
    if data is not None:
        return data if isinstance(data, Predictions) else model.predict_labelled(data, **options)
    if model.answers is None or not len(model.answers.y):
        raise InputError(f"{plot} needs rows with known targets. Give them as `data`.")
    return model.answers


def importance(model: BaseModel, ax: Axes | None = None) -> Axes:
    """Permutation feature importance: a bar for each of the most important columns."""
    shares = dict(islice(model.importance.items(), _MOST_BARS))
    with canvas(ax, x="Share of the permutation importance") as ax:
        _bars(ax, list(shares), list(shares.values()))
        share_ticks(ax.xaxis)
    return ax


def effect(model: BaseModel, shown: Effect, ax: Axes | None = None) -> Axes:
    """Partial dependence, for one of `model.effects`: a line over numbers, or bars for labels."""
    label, ticks = f"Probability of {shown.of}", share_ticks
    if model.target.objective.numeric:
        label, ticks = f"Predicted {shown.of}", number_ticks
    if not shown.positions:
        with canvas(ax, x=label, y=shown.column) as ax:
            _bars(ax, shown.values, shown.estimates)
            ticks(ax.xaxis)
        return ax
    with canvas(ax, x=shown.column, y=label) as ax:
        ax.plot(shown.positions, shown.estimates, color=BLUE, marker="o", markersize=4)
        number_ticks(ax.xaxis)
        ticks(ax.yaxis)
        grid(ax)
    return ax


def _bars(ax: Axes, names: Sequence[str], lengths: Sequence[float]) -> None:
    ax.barh(range(len(names)), lengths, color=BLUE, height=0.65)
    ax.set_yticks(range(len(names)), [short(name) for name in names])
    ax.invert_yaxis()
    grid(ax)
    ax.yaxis.grid(False)
