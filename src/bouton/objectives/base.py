"""`Objective`: all that depends on the task and its loss."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bouton.core.arrays import Floats, known_mean
from bouton.export.graph import Value
from bouton.objectives.metrics import Scores, beats_baseline, mean_scores
from bouton.objectives.scales import IDENTITY, PowerScale

Measure = Literal["share", "mean", "geometric mean", "share below"]
Support = Literal["0 or more", "above 0"] | None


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
    baseline_name: ClassVar[str] = "class shares"
    """What `mean` gives, in words."""
    measure: ClassVar[Measure] = "share"
    """In any group of rows, right predictions agree with the targets in this."""
    least_gain: ClassVar[float] = 0.02
    """The share of the baseline's error that a model must save, for that to be no trifle."""
    fits_mean: ClassVar[bool] = True
    """Whether the mean of some rows' standardised targets is the best prediction for them."""
    learns_ratios: ClassVar[bool] = False
    """Whether a logit is the logarithm of the standardised amount that it predicts."""

    # Of amounts alone.
    link: ClassVar[PowerScale] = IDENTITY
    """The scale on which the logits move them."""
    residual_scale: ClassVar[PowerScale] = IDENTITY
    """The scale on which the loss takes their noise to be of one size."""
    support: ClassVar[Support] = None
    """What a target must be."""
    degree: ClassVar[float] = 2
    """The loss grows as this power of a factor on both target and prediction. So an offset for
    the exposure is the same as learning target / exposure, with the weight exposure ** degree.
    """

    @property
    def level(self) -> float:
        """For the measure "share below": how many targets should lie below their predictions."""
        return 0.5

    @property
    def network_settings(self) -> dict[str, Any]:
        """The engine's loss, and its parameters."""
        return {"loss": self.network_loss, **asdict(self)}

    def boosting_loss(self) -> dict[str, Any]:
        """The keywords that give scikit-learn's histogram boosting this loss."""
        return {}

    def mean(self, y: Floats, weights: Floats | None, outputs: int) -> Floats:
        """The baseline prediction, which is the best one if nothing is known of a row."""
        return known_mean(y, weights)

    def scaling(self, y: Floats, weights: Floats | None, mean: Floats) -> tuple[Floats, Floats]:
        """The centre and spread by which `y` is standardised for training."""
        return np.zeros(len(mean)), np.ones(len(mean))

    def standardize(self, y: Floats, center: Floats, spread: Floats) -> Floats:
        """What members learn in place of these amounts or probabilities."""
        return (self.link.of(y) - center) / spread

    @abstractmethod
    def prior(self, mean: Floats, rows: int) -> Floats:
        """The logits that predict this mean of so many rows."""

    @abstractmethod
    def inverse_link(self, logits: Floats) -> Floats:
        """The last axis is that of the outputs."""

    @abstractmethod
    def losses(self, logits: Floats, ideal: Floats) -> tuple[Floats, Floats]:
        """Each output's loss, and the row's derivative by each logit.

        `ideal` is standardised amounts, or 0 and 1.
        """

    def errors(self, predicted: Floats, ideal: Floats) -> Floats:
        """What models are compared by: the loss of standardised amounts, or the Brier score."""
        return (predicted - ideal) ** 2

    def bias(self, logits: Floats, ideal: Floats, weights: Floats, exposure: Floats) -> Floats:
        """What calibration adds to each logit of amounts, given these held-out rows."""
        return np.zeros(logits.shape[1])

    def has_skill(self, y: Floats, predictions: Floats, weights: Floats, baseline: Floats) -> bool:
        return beats_baseline(y, predictions, weights, baseline, self.errors, self.least_gain)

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
