"""`Objective`: all that depends on the task and its loss."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bouton.core.arrays import Floats, known_mean
from bouton.export.graph import Value
from bouton.objectives.metrics import Scores, mean_scores


class Cutoff(NamedTuple):
    """Of two classes, this one is predicted from this probability up."""

    positive: int
    probability: float


@dataclass(frozen=True)
class Objective(ABC):
    """Members give logits[row, output]. The inverse link turns those into predictions.

    `y` is y[row, output], or a class index for each row where the classes are `exclusive`. Of
    several targets, a row may lack some, which are NaN.
    An objective's fields are its parameters, such as a quantile, and are saved as JSON.
    """

    task: ClassVar[str]
    loss: ClassVar[str]
    """What training minimises, by the name that users know."""
    numeric: ClassVar[bool] = False
    """Whether the predictions are amounts, and not probabilities."""
    exclusive: ClassVar[bool] = False
    """Whether the outputs are the classes of one target, and not a target each."""
    network_loss: ClassVar[str]
    """The engine's loss that does so: a key of `LOSSES`."""
    activation: ClassVar[str]
    """That of a network's output layer."""
    stops_by: ClassVar[Literal["loss", "error"]] = "error"
    """What early stopping watches. The squared error of a network's outputs ignores the
    overconfidence that calibration cures, but needs outputs on the scale of the targets.
    """
    main_metric: ClassVar[str]
    """The score to show where there is room for only one."""

    def mean(self, y: Floats, weights: Floats | None, outputs: int) -> Floats:
        """The baseline prediction, which is the best one if nothing is known of a row."""
        return known_mean(y, weights)

    def scaling(self, y: Floats, weights: Floats | None, mean: Floats) -> tuple[Floats, Floats]:
        """The centre and spread by which `y` is standardised for training."""
        return np.zeros(len(mean)), np.ones(len(mean))

    @abstractmethod
    def prior(self, mean: Floats, rows: int) -> Floats:
        """The link function: the logits that predict this standardised mean of so many rows."""

    @abstractmethod
    def inverse_link(self, logits: Floats) -> Floats:
        """The last axis is that of the outputs."""

    @abstractmethod
    def losses(self, logits: Floats, ideal: Floats) -> tuple[Floats, Floats]:
        """Each output's loss, and the row's derivative by each logit.

        `ideal` is what a perfect inverse link would give: standardised amounts, or 0 and 1.
        """

    def summed_loss(self, logits: Floats, ideal: Floats, weights: Floats) -> tuple[float, Floats]:
        """With its derivative by each logit. A target that is NaN counts for nothing."""
        counted = weights[:, None] * ~np.isnan(ideal)
        losses, slopes = self.losses(logits, np.nan_to_num(ideal))
        return float(np.sum(losses * counted)), slopes * counted

    @abstractmethod
    def inverse_link_onnx(self, logits: Value) -> Value: ...

    @abstractmethod
    def decide(self, predictions: Floats, cutoff: Cutoff | None = None) -> NDArray[Any]:
        """The point predictions, in the form of `y`."""

    @abstractmethod
    def decide_onnx(self, predictions: Value, cutoff: Cutoff | None = None) -> Value: ...

    @abstractmethod
    def output_scores(
        self, y: Floats, predictions: Floats, weights: Floats, cutoff: Cutoff | None = None
    ) -> list[Scores]:
        """The metrics of each output; none for a target that no row has."""

    def scores(
        self, y: Floats, predictions: Floats, weights: Floats, cutoff: Cutoff | None = None
    ) -> Scores:
        return mean_scores(self.output_scores(y, predictions, weights, cutoff))
