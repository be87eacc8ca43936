"""The record of one training run, and its learning curves."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np

from bouton.core.arrays import Floats
from bouton.core.json_record import JsonRecord
from bouton.core.wording import plain_number
from bouton.display.animation import Animated, Recording
from bouton.display.page import Facts, Picture, notebook_view

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Epoch(NamedTuple):
    """One pass over the rows.

    `loss` and `error` are means over the pass, while the weights moved. Where a stop rule needs
    them exactly, they and `accuracy` are measured after it, as the validation figures always are.
    """

    epoch: int
    loss: float
    error: float
    accuracy: float | None = None
    validation_loss: float | None = None
    validation_error: float | None = None
    validation_accuracy: float | None = None


@dataclass(frozen=True)
class Run(JsonRecord, Animated):
    stopped_by: str
    """The stop rule, such as "epochs" or "callback"; or else "diverged"."""
    history: list[Epoch] = field(repr=False)
    kept_epoch: int
    """The epoch whose weights the network now has. 0 is those from before the run."""
    steps: int
    """Updates of the weights. For the perceptron rule, the times that a neuron was corrected."""
    seconds: float
    separable: bool | None = None
    """For a perceptron: whether the classes are linearly separable, where that is known."""
    recording: Annotated[Recording | None, ""] = field(default=None, repr=False, compare=False)

    @property
    def epochs(self) -> int:
        """The number of whole passes made."""
        return len(self.history)

    def plot(self, ax: "Axes | None" = None, measure: str = "loss") -> "Axes":
        """Draw the learning curves of the "loss", the "error" or the "accuracy"."""
        return plot_runs([self], ax, measure)

    def _repr_html_(self) -> str:
        facts = [
            ("Epochs", f"{self.epochs:,}", f"stopped by {self.stopped_by}"),
            ("Steps", f"{self.steps:,}", f"in {self.seconds:,.3f} s"),
        ]
        if 0 < self.kept_epoch <= self.epochs:
            error = plain_number(self.history[self.kept_epoch - 1].error)
            facts.append(("Mean squared error", error, f"in epoch {self.kept_epoch:,}"))
        return notebook_view(Facts(facts), learning_picture([self]))


def plot_runs(runs: Sequence[Run], ax: "Axes | None" = None, measure: str = "loss") -> "Axes":
    from bouton.network.plots.curves import learning_curves

    def columns(run: Run) -> dict[str, Floats]:
        history = np.array(run.history, float).reshape(run.epochs, len(Epoch._fields))
        return dict(zip(Epoch._fields, history.T, strict=True))

    return learning_curves([(columns(run), run.kept_epoch) for run in runs], measure, ax)


def learning_picture(runs: Sequence[Run]) -> Picture:
    caption = "The loss is the error that training lowers, one pass over the rows at a time"
    if any(epoch.validation_loss is not None for run in runs for epoch in run.history[:1]):
        caption += "; where it rises for the validation rows, the network has begun to overfit"
    several = f" of {len(runs)} networks" * (len(runs) > 1)
    return Picture(f"Learning curves{several}", caption + ".", partial(plot_runs, runs))
