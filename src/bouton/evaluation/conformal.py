"""Prediction intervals by normalised conformal prediction (Papadopoulos et al., 2008).

A small network learns from out-of-fold residuals how large a row's residual tends to be. The
residuals, each divided by that scale, are the nonconformity scores. Their quantiles give the ends.
Residuals are taken on the objective's `residual_scale`, so that ends keep to the loss's support.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from bouton.compute.memory import as_contiguous
from bouton.core.arrays import Bools, Floats, Floats32, known_mean, known_range
from bouton.core.checks import positive
from bouton.core.errors import InputError
from bouton.core.notices import warn
from bouton.ensemble.folds import Split
from bouton.ensemble.members.network import NetworkMember
from bouton.ensemble.training import raise_if_interrupted, train_members
from bouton.export.graph import Value, joined
from bouton.files.model_file import Saved
from bouton.network.network import Network
from bouton.network.onnx import network_logits
from bouton.network.settings import Settings
from bouton.objectives.head import OutputHead, Predictions
from bouton.objectives.metrics import effective_rows, known_by_target
from bouton.preprocessing.base import Inputs
from bouton.preprocessing.dataset import TrainingData

FEWEST_RESIDUALS, MOST_RESIDUALS = 10, 50_000
_MOST_QUANTILES, _HIDDEN = 1999, 32
_ROWS_A_SLICE = 4096
# A score that takes any low end down to 0, and an exposure that stands in for none in a division.
_FAR_BELOW, _LEAST_EXPOSURE = -1e100, 1e-30


class Recalibration(NamedTuple):
    """What later rows showed of each target."""

    shift: Floats
    """Their median residual, by which the intervals move."""
    low: Floats
    high: Floats
    """Their range, into which the intervals may reach."""


@dataclass(frozen=True)
class ConformalIntervals:
    network: Network
    """From the inputs that are not embedded, and the logits, to the log of each target's scale."""
    quantiles: Floats
    """quantiles[rank, target] of the nonconformity scores, at even steps of probability."""
    errors: int = 0
    """How many residuals are behind those of the target that has the fewest."""
    later: Recalibration | None = None

    @classmethod
    def fit(
        cls,
        inputs: Floats32,
        logits: Floats,
        residuals: Floats,
        rng: np.random.Generator,
        weights: Floats | None = None,
        censored: Bools | None = None,
    ) -> Self:
        """From held-out rows in a random order, with only those inputs that are not embedded.

        A residual is NaN where its row lacks that target. `conformal_residuals` explains the rest.
        """
        features, sizes, targets = _features(inputs, logits), np.abs(residuals), residuals.shape[1]
        weights = np.ones(len(inputs)) if weights is None else weights / weights.mean()
        # The floor keeps a lucky hit from counting as much as a wide miss does.
        logs = np.log(sizes / np.maximum(known_mean(sizes, weights), 1e-300) + 0.25)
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
        logs -= known_mean(logs, weights)
        data = TrainingData(features, as_contiguous(logs), as_contiguous(weights))
        member, split = NetworkMember(network, settings), Split(train, validation)
        raise_if_interrupted(train_members([member], [split], data, 1))
        held_out = features[validation], sizes[validation], weights[validation]
        scaled = cls(_with_fitted_exponent(network, *held_out), np.empty(0))
        return scaled._ranking(residuals / scaled.scales(inputs, logits), weights, censored)

    def recalibrated(
        self,
        head: OutputHead,
        inputs: Floats32,
        logits: Floats,
        y: Floats,
        weights: Floats,
        exposure: Floats | None = None,
    ) -> Self:
        """The same scales, with the centre and the ends taken from these later rows."""
        later = head.predictions(logits, y, weights, exposure)
        residuals, censored = conformal_residuals(head, later)
        shift = _quantiles(residuals, weights, np.array([0.5]))[0]
        seen = known_range(later.per_exposure(head.objective).y)
        moved = replace(self, later=Recalibration(shift, *seen))
        return moved._ranking((residuals - shift) / self.scales(inputs, logits), weights, censored)

    def mirrored(
        self,
        inputs: Floats32,
        logits: Floats,
        residuals: Floats,
        weights: Floats,
        censored: Bools | None = None,
    ) -> Self:
        """The same scales, with the ends taken from another model's residuals.

        Their median may show a drift that this model has learned since, so that counts both ways.
        Their skew stays as it is.
        """
        scores = residuals / self.scales(inputs, logits)
        ranked = self.quantiles, self._ranking(scores, weights, censored).quantiles
        usual, later = (own[len(own) // 2] for own in ranked)
        # Where most targets are 0, or none is known, a median tells nothing.
        is_known = np.maximum(np.abs(usual), np.abs(later)) < -_FAR_BELOW / 1e6
        drift = np.subtract(later, usual, np.zeros(len(usual)), where=is_known)
        censored = None if censored is None else np.tile(censored, (2, 1))
        return self._ranking(np.vstack([scores, scores - 2 * drift]), np.tile(weights, 2), censored)

    def _ranking(self, scores: Floats, weights: Floats, censored: Bools | None = None) -> Self:
        if censored is not None:
            pairs = zip(scores.T, censored.T, strict=True)
            scores = np.column_stack([_uncensored(*pair, weights) for pair in pairs])
        counts = np.minimum(_effective_counts(scores, weights).round(), _MOST_QUANTILES)
        ranks = max(int(counts.max()), 2)
        levels = np.arange(1, ranks + 1) / (ranks + 1)
        quantiles = _quantiles(scores, weights, levels)
        return replace(self, quantiles=quantiles, errors=int(counts.min()))

    @property
    def _width(self) -> int:
        sizes = self.network.architecture.sizes
        return sizes[0] - sizes[-1]

    def scales(self, inputs: Inputs, logits: Floats) -> Floats:
        scales = np.empty(logits.shape)
        for start in range(0, len(logits), _ROWS_A_SLICE):
            rows = slice(start, start + _ROWS_A_SLICE)
            features = _features(inputs[rows][:, : self._width], logits[rows])
            scales[rows] = np.exp(self.network.forward(features), dtype=float)
        return scales

    def check_coverage(self, coverage: float) -> None:
        warn_of_coverage(self.errors, coverage)

    def offsets(self, coverage: float) -> tuple[Floats, Floats]:
        """From an interval's centre to each end, in scales, for each target."""
        rank = max(_gaps_outside(len(self.quantiles), coverage) - 1, 0)
        return np.minimum(self.quantiles[rank], 0), np.maximum(self.quantiles[-1 - rank], 0)

    def predict(
        self,
        head: OutputHead,
        inputs: Inputs,
        logits: Floats,
        coverage: float,
        exposure: Floats | None = None,
    ) -> list[Floats]:
        """The low and the high ends. Like the head's predictions, they are for each unit of any
        exposure.
        """
        (shift, low, high), scale = self._placement(head), head.objective.residual_scale
        centres, scales = head.predict(logits), self.scales(inputs, logits)
        steps = [scales * offset + shift for offset in self.offsets(coverage)]
        if exposure is not None:
            units = np.maximum(exposure, _LEAST_EXPOSURE)[:, None] ** scale.exponent
            steps = [step / units for step in steps]
        return [np.clip(scale.moved(centres, step), low, high) for step in steps]

    def predict_onnx(
        self,
        head: OutputHead,
        inputs: Value,
        logits: Value,
        coverage: float,
        exposure: Value | None = None,
    ) -> list[Value]:
        features = joined([inputs.take(np.arange(self._width), axis=1), logits.astype(np.float32)])
        scales = network_logits(self.network, features).astype(np.float64).apply("Exp")
        (shift, low, high), scale = self._placement(head), head.objective.residual_scale
        centres = head.predict_onnx(logits)
        steps = [scales * offset + shift for offset in self.offsets(coverage)]
        if exposure is not None:
            units = exposure.apply("Max", _LEAST_EXPOSURE).apply("Pow", scale.exponent)
            steps = [step / units for step in steps]
        return [scale.moved_onnx(centres, step).clip(low, high) for step in steps]

    def _placement(self, head: OutputHead) -> tuple[Floats, Floats, Floats]:
        """From a prediction to its interval's centre, and the bounds on the ends."""
        shift, low, high = self.later or (np.zeros(head.outputs), head.low, head.high)
        return shift, np.minimum(low, head.low), np.maximum(high, head.high)

    def to_saved(self) -> Saved:
        network = self.network.to_saved()
        arrays = {"ranked": self.quantiles, "errors": np.array([self.errors], float)}
        later = {"later": np.array(self.later)} if self.later else {}
        return Saved("ranges", network.facts, {**network.arrays, **arrays, **later})

    @classmethod
    def from_saved(cls, saved: Saved, width: int, outputs: int) -> Self:
        arrays = dict(saved.arrays)
        quantiles = arrays.pop("ranked")
        (errors,) = arrays.pop("errors", [len(quantiles)])
        later = Recalibration(*arrays.pop("later")) if "later" in arrays else None
        member = NetworkMember.from_saved(saved._replace(arrays=arrays))
        if not member.accepts(width + outputs, (), outputs):
            raise ValueError("the ranges do not fit the encoding")
        return cls(member.network, quantiles, int(errors), later)


def conformal_residuals(head: OutputHead, held_out: Predictions) -> tuple[Floats, Bools | None]:
    """The residuals and, where the support ends at 0, which are censored by a target of 0."""
    scale, (y, predicted, *_) = head.objective.residual_scale, held_out
    return scale.of(y) - scale.of(predicted), y == 0 if head.objective.support else None


def _uncensored(scores: Floats, censored: Bools, weights: Floats) -> Floats:
    """With each censored score spread over those below it, as Kaplan and Meier (1958) do.

    A target of 0 only shows that its row's score is at most so high. Taken at face value, it would
    lift the low ends above 0 in rows whose target is nearly always 0.
    """
    known = np.flatnonzero(~np.isnan(scores))
    order = known[np.argsort(scores[known], kind="stable")]
    is_open, weights = censored[order], weights[order]
    survival = np.where(is_open, 1, 1 - weights / np.cumsum(weights))
    at_most = np.append(np.cumprod(survival[:0:-1])[::-1], 1)
    # Multiples of the golden ratio stand in for uniform draws.
    draws = np.arange(1, is_open.sum() + 1) * 0.6180339887498949 % 1
    drawn = np.searchsorted(at_most, draws * at_most[: len(order)][is_open])
    spread = scores.copy()
    spread[order[is_open]] = np.where(is_open[drawn], _FAR_BELOW, scores[order[drawn]])
    return spread


def require_intervals(intervals: ConformalIntervals | None, cure: str = "") -> ConformalIntervals:
    if intervals is None:
        raise InputError(
            f"Only a regression model that was scored on {FEWEST_RESIDUALS} rows or more has "
            f"prediction intervals. {cure}".strip()
        )
    return intervals


def warn_of_coverage(errors: int, coverage: float) -> None:
    """Warn if even the widest interval that the residuals give would hold less."""
    if not _gaps_outside(errors, coverage):
        warn(
            "The ranges rest on {errors:,} held-out errors, too few for a coverage of "
            "{asked:g}%. They hold at most {most:.1%} of true values.",
            errors=errors,
            asked=100 * coverage,
            most=math.floor(1000 * max(errors - 1, 0) / (errors + 1)) / 1000,
        )


def _gaps_outside(scores: int, coverage: float) -> int:
    """How many gaps between so many sorted scores an interval may leave out at each end."""
    if positive("coverage", coverage) >= 1:
        raise InputError(f"coverage is a share below 1, such as 0.9, not {coverage}.")
    # By exchangeability, a new score is as likely to fall in any gap between the known ones.
    return math.floor((scores + 1) * (1 - coverage) / 2 + 1e-9)


def _quantiles(values: Floats, weights: Floats, levels: Floats) -> Floats:
    """Of each column, at Weibull's plotting positions: k / (n + 1) where the weights are equal."""

    def of(column: Floats, _: Floats, weights: Floats) -> Floats:
        if not len(order := np.argsort(column)):  # Without a residual, nothing is ruled out.
            return np.where(levels < 0.5, -np.inf, np.inf)
        shares, rows = weights[order] / weights.sum(), effective_rows(weights)
        positions = ((np.cumsum(shares) - shares / 2) * rows + 0.5) / (rows + 1)
        return np.asarray(np.interp(levels, positions, column[order]))

    return np.column_stack([of(*own) for own in known_by_target(values, values, weights)])


def _effective_counts(values: Floats, weights: Floats) -> Floats:
    return np.array([effective_rows(weights[known]) for known in ~np.isnan(values.T)])


def _with_fitted_exponent(
    network: Network, features: Floats32, sizes: Floats, weights: Floats
) -> Network:
    """With its outputs multiplied by what makes these residuals likeliest, to undo the floor."""
    factors = np.linspace(0, 2, 21)
    logs = factors[:, None, None] * network.forward(features)
    # The Laplace log-likelihood, at the best common factor on the scales.
    typical = known_mean(sizes / np.exp(logs), weights)
    costs = known_mean(np.where(np.isnan(sizes), np.nan, logs), weights) + np.log(typical + 1e-300)
    # A prior, since scales that follow the accidents of a few rows would leave the ends too close.
    costs += 3 * factors[:, None] ** 2 / np.maximum(_effective_counts(sizes, weights), 1)
    parameters = network.parameters
    for name in "weights.2", "biases.2":
        parameters[name] *= factors[costs.argmin(axis=0)]
    return Network.from_parameters(network.architecture, parameters, seed=0)


def _features(inputs: Floats32, logits: Floats) -> Floats32:
    return as_contiguous(np.hstack([inputs, logits], dtype=np.float32))
