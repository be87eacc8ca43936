"""The record of one run of training."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Measures(NamedTuple):
    """Weighted means over rows."""

    loss: float
    error: float
    """The mean squared error."""
    accuracy: float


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
class Run:
    stopped_by: str
    """"epochs", "error", "accuracy", "patience", "seconds", "converged" or "diverged"."""
    history: list[Epoch] = field(repr=False)
    kept_epoch: int
    """The epoch whose weights the network now has. 0 is those from before the run."""
    steps: int
    """Updates of the weights. For the perceptron rule, the times that a neuron was corrected."""
    seconds: float
    separable: bool | None = None
    """For a perceptron: whether any line parts the classes, where that is known."""

    @property
    def epochs(self) -> int:
        """The number of whole passes made."""
        return len(self.history)

    def plot(self, ax: "Axes | None" = None, measure: str = "loss") -> "Axes":
        """Draw the learning curves of the "loss", the "error" or the "accuracy"."""
        from bouton.report import plots

        return plots.learning(self, ax, measure)

    def _repr_html_(self) -> str:
        from bouton.report import notebook

        return notebook.run(self)
