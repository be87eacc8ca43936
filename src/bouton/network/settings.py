"""The options of one run of training, checked against the network that they are for."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from bouton.compute.processor import HAS_BF16, HAS_FAST_BF16, HAS_INT16
from bouton.core.checks import between, not_negative, one_of, positive, whole
from bouton.core.errors import InputError
from bouton.core.options import CheckedOptions, checked
from bouton.network.architecture import Architecture
from bouton.network.kernels.activations import ACTIVATIONS
from bouton.network.kernels.losses import LOSSES
from bouton.network.kernels.optimizers import OPTIMIZERS
from bouton.network.kernels.schedules import SCHEDULES

# Parameter counts from which bfloat16 pays: in the products, and in the copy to go back to.
_BF16_PRODUCTS_FROM, _BF16_COPY_FROM = 40_000, 5_000_000
# Below these, converting a product's operands costs more than bfloat16 saves.
_BF16_MIN_ROWS, _BF16_MIN_WIDTH = 16, 40
# Quantising a product's operands costs, against the product, in proportion to 1 / rows + 1 / inputs
# + 1 / neurons. Up to this, int16 should save more even on Intel's cores, where it gains least.
_INT16_MAX_COST = 0.05
# Parameters times an epoch's rows, from which int16 is worth the time that it takes to compile.
_INT16_WORK_FROM = 200_000_000


@dataclass(frozen=True)
class RateMultipliers:
    """Learning-rate multipliers, for each group of parameters."""

    by_fan_in: bool = False
    """Whether the weights' is 1 / sqrt(inputs), so that one rate suits layers of any width."""
    biases: float = 1.0
    input_scale: float = 1.0
    parametric_activation: float = 1.0
    embeddings: float = 1.0
    output_layer: float = 1.0
    """A further factor on its weights and biases, for outputs that need to vary but little."""


def _quantiles(option: str, value: Any) -> float | tuple[float, ...]:
    if np.ndim(value):
        return tuple(between(option, own, 0, 1) for own in value)
    return between(option, value, 0, 1)


@dataclass(frozen=True)
class Settings(CheckedOptions):
    """docs/network.md explains each. A None takes the value that suits the network."""

    epochs: int = checked(100, whole)
    batch_size: int | Literal["all"] | None = None
    loss: str | None = checked(None, one_of, LOSSES)
    quantile: float | tuple[float, ...] | None = checked(None, _quantiles)
    power: float | None = checked(None, between, 1, 2)
    optimizer: str = checked("sgd", one_of, OPTIMIZERS)
    learning_rate: float | None = checked(None, positive)
    momentum: float | None = checked(None, not_negative, 1)
    variance_momentum: float = checked(0.999, not_negative, 1)
    schedule: str = checked("constant", one_of, SCHEDULES)
    warmup: float = checked(0.0, not_negative, 1)
    calming: float = checked(1.0, positive)
    dropout: float = checked(0.0, not_negative, 1)
    input_dropout: float = checked(0.0, not_negative, 1)
    weight_decay: float = checked(0.0, not_negative)
    fade: bool = False
    precision: str = checked("auto", one_of, ("auto", "float32", "bf16"))
    rate_multipliers: RateMultipliers = RateMultipliers()
    stop_error: float | None = checked(None, not_negative)
    stop_accuracy: float | None = checked(None, positive)
    tolerance: float | None = checked(None, positive)
    patience: int | None = checked(None, whole)
    keep_best: bool | None = None
    best_by: Literal["loss", "error"] = checked("loss", one_of, ("loss", "error"))
    seconds: float | None = checked(None, positive)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.batch_size not in (None, "all"):
            size = whole('batch_size, unless it is "all",', self.batch_size)
            object.__setattr__(self, "batch_size", size)
        if (self.stop_accuracy or 0) > 1:
            raise InputError(f"stop_accuracy is a share, at most 1, not {self.stop_accuracy}.")

    def bf16_layers(self, architecture: Architecture, rows: int) -> list[int]:
        """Mixed precision: the hidden layers whose products are faster in bfloat16."""
        work = architecture.parameter_count + architecture.map_work
        is_large = HAS_FAST_BF16 and work >= _BF16_PRODUCTS_FROM
        if not {"float32": False, "bf16": HAS_BF16, "auto": is_large}[self.precision]:
            return []
        # The images themselves stay exact.
        layers = [number for number in architecture.convolutions if number > 1]
        if rows >= _BF16_MIN_ROWS:
            shapes = enumerate(pairwise(architecture.dense_widths[:-1]), len(architecture.maps) + 1)
            layers += [number for number, shape in shapes if min(shape) >= _BF16_MIN_WIDTH]
        return layers

    def int16_layers(self, architecture: Architecture, rows: int, epoch_rows: int) -> list[int]:
        """The same on AVX2: the dense hidden layers whose products are faster in int16."""
        is_large = architecture.parameter_count * epoch_rows >= _INT16_WORK_FROM
        if not (HAS_INT16 and is_large) or self.precision == "float32":
            return []
        costs = (1 / rows + 1 / a + 1 / b for a, b in pairwise(architecture.dense_widths[:-1]))
        numbered = enumerate(costs, len(architecture.maps) + 1)
        return [number for number, cost in numbered if cost <= _INT16_MAX_COST]

    def packs_moments(self, architecture: Architecture) -> bool:
        """Whether Adam keeps both moments in one word, as memory traffic is most of its cost."""
        is_allowed = self.optimizer == "adam" and self.precision != "float32"
        return is_allowed and architecture.overflows_cache

    def keeps_bf16_copy(self, architecture: Architecture) -> bool:
        """Whether the copy that serves only after a divergence is too large to keep in full."""
        is_allowed = not self.keep_best and self.precision != "float32"
        return is_allowed and architecture.parameter_count > _BF16_COPY_FROM

    def resolve(self, architecture: Architecture) -> "Settings":
        """These settings with every None that depends on the network filled in."""
        output, adam = architecture.output, self.optimizer == "adam"
        if not architecture.has_gradients:
            raise InputError(
                "A step neuron has no slope, so gradient descent cannot train a network that has "
                "step neurons and hidden layers or filters. Use its `search`, or sigmoid or tanh "
                "neurons."
            )
        loss = self.loss or ("cross_entropy" if output == "softmax" else "squared")
        if (allowed := LOSSES[loss].fused_with) and output not in allowed:
            raise InputError(f"{loss} needs a {' or '.join(allowed)} output, not {output}.")
        for name, row in LOSSES.items():
            if row.parameter and name != loss and getattr(self, row.parameter) is not None:
                raise InputError(f'{row.parameter} is for loss="{name}", not "{loss}".')
        if np.shape(self.quantile or 0) not in ((), architecture.sizes[-1:]):
            outputs = architecture.sizes[-1]
            raise InputError(f"quantile is one number, or one for each of the {outputs} outputs.")
        if self.input_dropout and not architecture.learned_scales:
            raise InputError("input_dropout needs a network whose inputs have learned scales.")
        # Without bounds, targets are taken to be 0 or 1. A softmax is scored by its argmax instead.
        low, high = ACTIVATIONS[output].bounds or (0, 1)
        is_perceptron = architecture.has_threshold_units
        keep_best = self.patience is not None or is_perceptron
        return replace(
            self,
            batch_size=self.batch_size or (1 if is_perceptron else 32),
            loss=loss,
            quantile=self.quantile or (0.5 if loss == "quantile" else None),
            power=self.power or (1.5 if loss == "tweedie" else None),
            learning_rate=self.learning_rate or (0.001 if adam else 0.1),
            momentum=(0.9 if adam else 0.0) if self.momentum is None else self.momentum,
            tolerance=self.tolerance or (None if output == "softmax" else (high - low) / 2),
            keep_best=keep_best if self.keep_best is None else self.keep_best,
        )
