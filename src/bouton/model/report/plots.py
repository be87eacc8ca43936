"""A model's public plots. Those of its networks take a bare network too."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes

from bouton.core.checks import one_of
from bouton.core.errors import InputError
from bouton.display.charts.predictions import predicted_against_actual
from bouton.display.style import BLUE, canvas, grid, number_ticks, share_ticks, short
from bouton.evaluation import plots as drawing
from bouton.evaluation.breakdown import Breakdown
from bouton.evaluation.curves import Curve, Gain, OperatingPoint
from bouton.evaluation.evaluation import Evaluation
from bouton.evaluation.partial_dependence import Effect
from bouton.evaluation.report import operating_point
from bouton.evaluation.residuals import Residuals
from bouton.evaluation.segments import Segments
from bouton.model.base import BaseModel
from bouton.model.evaluation import evaluate_rows, predict_labelled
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

Record = TypeVar("Record", Segments, Residuals, Gain)
_MOST_BARS = 12
_NEEDS_ROWS = "{} needs rows with known targets. Give them as `data`."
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
    found = _evaluation(model, data, options, "A confusion matrix", "one class a row").breakdown
    assert found.confusion
    return drawing.confusion(found.confusion, ax)


def roc(model: BaseModel, data: Any = None, ax: Axes | None = None, **options: Any) -> Axes:
    """The ROC curve: recall against the false positive rate, with the cut-off marked."""
    return drawing.roc(*_curves(model, data, options, "A ROC curve"), ax)


def precision_recall(
    model: BaseModel, data: Any = None, ax: Axes | None = None, **options: Any
) -> Axes:
    """Precision against recall, with the cut-off marked."""
    return drawing.precision_recall(*_curves(model, data, options, "A precision-recall curve"), ax)


def lift(model: BaseModel, data: Any = None, ax: Axes | None = None, **options: Any) -> Axes:
    """How many times commoner a class is in the likeliest rows than in all; so too counts."""
    if isinstance(model, BaseModel) and model.target.objective.support == "0 or more":
        gains = _evaluation(model, data, options, "A lift curve").breakdown.gains
        return drawing.lift([_named(gains, None, "A lift curve"), *gains[1:]], None, ax)
    return drawing.lift(*_curves(model, data, options, "A lift curve"), ax)


def _curves(
    model: BaseModel, data: Any, options: dict[str, Any], plot: str
) -> tuple[list[Curve], OperatingPoint | None]:
    found = _evaluation(model, data, options, plot, "probabilities")
    if not found.breakdown.curves:
        raise InputError(f"{plot} needs more rows, both of a class and of the rest.")
    return found.breakdown.curves, operating_point(found)


def calibration(
    model: BaseModel,
    data: Any = None,
    ax: Axes | None = None,
    target: str | None = None,
    **options: Any,
) -> Axes:
    """Actual against predicted in deciles of the prediction, with 95% intervals.

    For classes that is the reliability diagram. Of several amounts, `target` names one.
    """
    found = _evaluation(model, data, options, "Calibration")
    own = _named(found.breakdown.calibration, target, "Calibration")
    if own.measure == "share below":
        return drawing.binned_residuals(own, ax)
    return drawing.calibration(own, found.cutoff, ax)


def residuals(
    model: BaseModel,
    data: Any = None,
    ax: Axes | None = None,
    target: str | None = None,
    **options: Any,
) -> Axes:
    """Actual less predicted, by the prediction: its spread, or for classes and counts its mean."""
    found = _evaluation(model, data, options, "A residual plot").breakdown
    if found.residuals:
        return drawing.residual_spread(_named(found.residuals, target, "A residual plot"), ax)
    return drawing.binned_residuals(_named(found.calibration, target, "A residual plot"), ax)


def _named(records: Sequence[Record], target: str | None, plot: str) -> Record:
    if not records:
        raise InputError(f"{plot} needs more rows than these.")
    names = [own.of for own in records]
    return records[0 if target is None else names.index(one_of("target", target, names))]


def segments(found: Segments, ax: Axes | None = None) -> Axes:
    """Actual against predicted, for one of an evaluation's `breakdown.segments`."""
    return drawing.segments(found, ax)


def drift(found: Evaluation, column: str | None = None, ax: Axes | None = None) -> Axes:
    """Each column's population stability index, or one column's histogram beside the training's."""
    if not any(own.bins for own in found.drift.values()):
        raise InputError("Drift is drawn from `model.evaluate`, for a model that has histograms.")
    if column is None:
        return drawing.drift(found.drift, ax)
    return drawing.distributions(found.drift[one_of("column", column, list(found.drift))], ax)


def predicted(
    model: BaseModel,
    data: Any = None,
    ax: Axes | None = None,
    target: str | None = None,
    **options: Any,
) -> Axes:
    """Predicted against actual. Of several targets, it shows the first unless one is named."""
    _require_task(model, "Predicted against actual", "numbers")
    if data is not None and not isinstance(data, Predictions):
        data = predict_labelled(model, data, **options)
    if (rows := data or model.answers) is None:
        raise InputError(_NEEDS_ROWS.format("Predicted against actual"))
    y, estimates, *_ = rows
    names = model.target.names
    index = 0 if target is None else names.index(one_of("target", target, names))
    if not (known := ~np.isnan(y[:, index])).any():
        raise InputError(f"None of these rows has a value for {names[index]!r}.")
    is_relative = model.target.objective.support == "above 0"
    pairs = y[known, index], estimates[known, index]
    return predicted_against_actual(*pairs, names[index], ax, log=is_relative)


def _evaluation(
    model: BaseModel, data: Any, options: dict[str, Any], plot: str, task: str | None = None
) -> Evaluation:
    """The `options` are those of `Model.evaluate`."""
    _require_task(model, plot, task)
    if isinstance(data, Predictions):
        breakdown = Breakdown.of(model.target, data, fewest=1)
        return replace(model.score_predictions(data), breakdown=breakdown)
    found = model.summary.held_out if data is None else evaluate_rows(model, data, **options)[0]
    if found.breakdown == Breakdown():
        raise InputError(_NEEDS_ROWS.format(plot))
    return found


def _require_task(model: BaseModel, plot: str, task: str | None) -> None:
    if not isinstance(model, BaseModel):
        raise InputError(f"{plot} is for a model from bouton.train, not {model!r}.")
    if task and not _TASKS[task](model.target.objective):
        raise InputError(f"{plot} is for a model that predicts {task}, and this is {model.task}.")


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
