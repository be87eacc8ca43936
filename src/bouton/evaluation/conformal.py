"""Ranges around predicted numbers, wider where the model's errors have been larger.

A small network learns from held-out errors how large a row's error tends to be: its width. The
errors, each divided by its width, then give the ends of a range for any coverage.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bouton.compute.memory import as_contiguous
from bouton.core.arrays import Floats, Floats32
from bouton.core.checks import positive
from bouton.core.errors import InputError
from bouton.ensemble.ensemble import Member, Split, raise_if_interrupted, train_members
from bouton.files.model_file import Saved
from bouton.network.network import Network
from bouton.network.settings import Settings
from bouton.network.sources import Block

FEWEST_ERRORS, MOST_ERRORS = 10, 50_000
_MOST_RANKS = 1999


@dataclass(frozen=True)
class ConformalIntervals:
    network: Network
    """Gives the logarithm of each target's width."""
    ranked: Floats
    """ranked[rank, target]: errors over widths, at even steps of probability."""

    @classmethod
    def learn(
        cls, inputs: Floats32, sums: Floats, errors: Floats, rng: np.random.Generator
    ) -> Self:
        """From held-out rows in a random order: their plain inputs, which are those before the
        look-ups, the ensemble's sums, and the truth less its estimates.
        """
        clues, sizes = _clues(inputs, sums), np.abs(errors)
        # The floor keeps a lucky hit from counting as a wide miss does.
        logs = np.log(sizes / np.maximum(sizes.mean(axis=0), 1e-300) + 0.25)
        fresh = Network(
            [clues.shape[1], 32, errors.shape[1]], "tanh", seed=int(rng.integers(2**62))
        )
        even = fresh.parameters | {"weights.2": np.zeros((32, errors.shape[1]))}
        even["weights.1"][~clues.any(axis=0)] = 0  # A clue that is always 0 here is never heeded.
        network = Network.from_parameters(fresh.architecture, even, seed=0)
        judged, learned = np.split(np.arange(len(inputs), dtype=np.int32), [len(inputs) // 3])
        settings = Settings(
            epochs=max(12, min(50, 40_000 // len(learned))),
            batch_size=max(16, min(128, len(learned) // 32)),
            optimizer="adam",
            learning_rate=0.02,
            schedule="cosine",
            weight_decay=0.1,
            keep_best=True,
        )
        block = Block(clues, as_contiguous(logs - logs.mean(axis=0)))
        runs = train_members([Member(network, settings)], [Split(learned, judged)], block, 1)
        raise_if_interrupted(runs)
        network = _stretched(network, clues[judged], sizes[judged])
        return cls(network, np.empty(0)).recalibrated(inputs, sums, errors)

    def recalibrated(self, inputs: Floats32, sums: Floats, errors: Floats) -> Self:
        """The same widths, with the ends taken from these errors: later ones, say."""
        scaled = errors / self.widths(inputs, sums)
        ranks = min(len(scaled), _MOST_RANKS)
        levels = np.arange(1, ranks + 1) / (ranks + 1)
        return replace(self, ranked=np.quantile(scaled, levels, axis=0, method="weibull"))

    @property
    def plain_inputs(self) -> int:
        sizes = self.network.architecture.sizes
        return sizes[0] - sizes[-1]

    def widths(self, inputs: Floats32, sums: Floats) -> Floats:
        clues = _clues(inputs[:, : self.plain_inputs], sums)
        return np.asarray(np.exp(self.network.forward(clues), dtype=float))

    def reach(self, coverage: float) -> tuple[Floats, Floats]:
        """How many widths lie between an estimate and each end, for each target."""
        if positive("coverage", coverage) >= 1:
            raise InputError(f"coverage is a share below 1, such as 0.9, not {coverage}.")
        # A new error is as likely to fall in any of the gaps between the known ones.
        outside = math.floor((len(self.ranked) + 1) * (1 - coverage) / 2 + 1e-9)
        rank = max(outside - 1, 0)
        return np.minimum(self.ranked[rank], 0), np.maximum(self.ranked[-1 - rank], 0)

    def to_saved(self) -> Saved:
        network = self.network.to_saved()
        return Saved("ranges", network.facts, {**network.arrays, "ranked": self.ranked})

    @classmethod
    def from_saved(cls, saved: Saved, inputs: int, outputs: int) -> Self:
        arrays = dict(saved.arrays)
        ranked = arrays.pop("ranked")
        network = Network.from_saved(saved._replace(arrays=arrays))
        ranges, shape = cls(network, ranked), network.architecture
        if (ranges.plain_inputs, shape.sizes[-1], shape.embeddings) != (inputs, outputs, ()):
            raise ValueError("the ranges do not fit the encoding")
        return ranges


def _stretched(network: Network, clues: Floats32, sizes: Floats) -> Network:
    """With its outputs scaled to make these errors likeliest, as the floor has flattened them."""
    stretches = np.linspace(0, 2, 21)
    logs = stretches[:, None, None] * network.forward(clues)
    # Laplace's likelihood, at the best common factor on the widths.
    costs = logs.mean(axis=1) + np.log((sizes / np.exp(logs)).mean(axis=1) + 1e-300)
    # Widths that follow the accidents of a few rows would leave the ends too close.
    costs += 3 * stretches[:, None] ** 2 / len(sizes)
    parameters = network.parameters
    for name in "weights.2", "biases.2":
        parameters[name] *= stretches[costs.argmin(axis=0)]
    return Network.from_parameters(network.architecture, parameters, seed=0)


def _clues(inputs: Floats32, sums: Floats) -> Floats32:
    return as_contiguous(np.hstack([inputs, sums], dtype=np.float32))
