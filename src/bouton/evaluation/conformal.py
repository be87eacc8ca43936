"""Prediction intervals by normalised conformal prediction (Papadopoulos et al., 2008).

A small network learns from out-of-fold residuals how large a row's residual tends to be. The
residuals, each divided by that scale, are the nonconformity scores. Their quantiles give the ends.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bouton.compute.memory import as_contiguous
from bouton.core.arrays import Floats, Floats32
from bouton.core.checks import positive
from bouton.core.errors import InputError
from bouton.ensemble.folds import Split
from bouton.ensemble.members.network import NetworkMember
from bouton.ensemble.training import raise_if_interrupted, train_members
from bouton.export.graph import Value, joined
from bouton.files.model_file import Saved
from bouton.network.network import Network
from bouton.network.onnx import network_logits
from bouton.network.settings import Settings
from bouton.objectives.head import OutputHead
from bouton.preprocessing.dataset import TrainingData

FEWEST_RESIDUALS, MOST_RESIDUALS = 10, 50_000
_MOST_QUANTILES, _HIDDEN = 1999, 32


@dataclass(frozen=True)
class ConformalIntervals:
    network: Network
    """From the inputs that are not embedded, and the logits, to the log of each target's scale."""
    quantiles: Floats
    """quantiles[rank, target] of the nonconformity scores, at even steps of probability."""

    @classmethod
    def fit(
        cls, inputs: Floats32, logits: Floats, residuals: Floats, rng: np.random.Generator
    ) -> Self:
        """From held-out rows in a random order, with only those inputs that are not embedded."""
        features, sizes, targets = _features(inputs, logits), np.abs(residuals), residuals.shape[1]
        # The floor keeps a lucky hit from counting as much as a wide miss does.
        logs = np.log(sizes / np.maximum(sizes.mean(axis=0), 1e-300) + 0.25)
        fresh = Network(
            [features.shape[1], _HIDDEN, targets], "tanh", seed=int(rng.integers(2**62))
        )
        # It starts as one scale for all rows, and never heeds a feature that is always 0 here.
        parameters = fresh.parameters | {"weights.2": np.zeros((_HIDDEN, targets))}
        parameters["weights.1"][~features.any(axis=0)] = 0
        network = Network.from_parameters(fresh.architecture, parameters, seed=0)
        validation, train = np.split(np.arange(len(inputs), dtype=np.int32), [len(inputs) // 3])
        settings = Settings(
            epochs=max(12, min(50, 40_000 // len(train))),
            batch_size=max(16, min(128, len(train) // 32)),
            optimizer="adam",
            learning_rate=0.02,
            schedule="cosine",
            weight_decay=0.1,
            keep_best=True,
        )
        data = TrainingData(features, as_contiguous(logs - logs.mean(axis=0)))
        member, split = NetworkMember(network, settings), Split(train, validation)
        raise_if_interrupted(train_members([member], [split], data, 1))
        network = _with_fitted_exponent(network, features[validation], sizes[validation])
        return cls(network, np.empty(0)).recalibrated(inputs, logits, residuals)

    def recalibrated(self, inputs: Floats32, logits: Floats, residuals: Floats) -> Self:
        """The same scales, with the quantiles taken from these residuals: later ones, say."""
        scores = residuals / self.scales(inputs, logits)
        ranks = min(len(scores), _MOST_QUANTILES)
        levels = np.arange(1, ranks + 1) / (ranks + 1)
        return replace(self, quantiles=np.quantile(scores, levels, axis=0, method="weibull"))

    @property
    def _width(self) -> int:
        sizes = self.network.architecture.sizes
        return sizes[0] - sizes[-1]

    def scales(self, inputs: Floats32, logits: Floats) -> Floats:
        features = _features(inputs[:, : self._width], logits)
        return np.asarray(np.exp(self.network.forward(features), dtype=float))

    def offsets(self, coverage: float) -> tuple[Floats, Floats]:
        """From a prediction to each end of its interval, in scales, for each target."""
        if positive("coverage", coverage) >= 1:
            raise InputError(f"coverage is a share below 1, such as 0.9, not {coverage}.")
        # By exchangeability, a new score is as likely to fall in any gap between the known ones.
        outside = math.floor((len(self.quantiles) + 1) * (1 - coverage) / 2 + 1e-9)
        rank = max(outside - 1, 0)
        return np.minimum(self.quantiles[rank], 0), np.maximum(self.quantiles[-1 - rank], 0)

    def predict(
        self, head: OutputHead, inputs: Floats32, logits: Floats, coverage: float
    ) -> list[Floats]:
        """The low and the high ends."""
        predicted, scales = head.predict(logits), self.scales(inputs, logits)
        ends = (predicted + offset * scales for offset in self.offsets(coverage))
        return [np.clip(end, head.low, head.high) for end in ends]

    def predict_onnx(
        self, head: OutputHead, inputs: Value, logits: Value, coverage: float
    ) -> list[Value]:
        features = joined([inputs.take(np.arange(self._width), axis=1), logits.astype(np.float32)])
        scales = network_logits(self.network, features).astype(np.float64).apply("Exp")
        ends = (head.predict_onnx(logits) + scales * offset for offset in self.offsets(coverage))
        return [end.clip(head.low, head.high) for end in ends]

    def to_saved(self) -> Saved:
        network = self.network.to_saved()
        return Saved("ranges", network.facts, {**network.arrays, "ranked": self.quantiles})

    @classmethod
    def from_saved(cls, saved: Saved, width: int, outputs: int) -> Self:
        arrays = dict(saved.arrays)
        quantiles = arrays.pop("ranked")
        member = NetworkMember.from_saved(saved._replace(arrays=arrays))
        if not member.accepts(width + outputs, (), outputs):
            raise ValueError("the ranges do not fit the encoding")
        return cls(member.network, quantiles)


def _with_fitted_exponent(network: Network, features: Floats32, sizes: Floats) -> Network:
    """With its outputs multiplied by what makes these residuals likeliest, to undo the floor."""
    factors = np.linspace(0, 2, 21)
    logs = factors[:, None, None] * network.forward(features)
    # The Laplace log-likelihood, at the best common factor on the scales.
    costs = logs.mean(axis=1) + np.log((sizes / np.exp(logs)).mean(axis=1) + 1e-300)
    # A prior, since scales that follow the accidents of a few rows would leave the ends too close.
    costs += 3 * factors[:, None] ** 2 / len(sizes)
    parameters = network.parameters
    for name in "weights.2", "biases.2":
        parameters[name] *= factors[costs.argmin(axis=0)]
    return Network.from_parameters(network.architecture, parameters, seed=0)


def _features(inputs: Floats32, logits: Floats) -> Floats32:
    return as_contiguous(np.hstack([inputs, logits], dtype=np.float32))
