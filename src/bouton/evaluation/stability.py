"""Each column's drift from training, by the population stability index (PSI)."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.core.json_record import JsonRecord
from bouton.evaluation.binning import (
    FEWEST_ROWS,
    MISSING,
    UNSEEN,
    FeatureCells,
    bin_of,
    binned_as,
    pooled_cuts,
    range_names,
    round_cuts,
)
from bouton.preprocessing.encoders.base import ColumnEncoder

Level = Literal["large", "moderate", "unclear", "stable", "unknown"]
# The usual thresholds of credit scoring.
MODERATE, LARGE = 0.1, 0.25
_BINS, _MOST_LABELS = 10, 20
# How often rows like those of training may pass `by_chance` in any of their columns.
_CHANCE = 0.01


@dataclass(frozen=True)
class Histogram(JsonRecord):
    """One column in training. Of labels: the unseen, each common one, the rest, and the missing."""

    cuts: tuple[float, ...]
    counts: tuple[int, ...]

    @classmethod
    def of(cls, feature: FeatureCells) -> Self:
        encoder, cells = feature
        known = cells[~np.isnan(cells)]
        if encoder.levels:  # They come commonest first.
            counts = np.bincount(known[known != UNSEEN].astype(int))
            common = np.flatnonzero(counts >= FEWEST_ROWS)[:_MOST_LABELS]
            cuts = np.arange(common.max(initial=-1) + 2.0).tolist()
        else:
            cuts = pooled_cuts(round_cuts(feature, _BINS), known, np.ones(len(known)))
        return cls(tuple(cuts), tuple(_count(cuts, cells).tolist()))

    def names(self, encoder: ColumnEncoder) -> list[str]:
        if not encoder.levels:
            return [*range_names(encoder, self.cuts), MISSING]
        return ["(new labels)", *map(encoder.format, self.cuts[:-1]), "(other labels)", MISSING]


def _count(cuts: Sequence[float], cells: Floats) -> Ints:
    return np.bincount(bin_of(cuts, cells), minlength=len(cuts) + 2)


@dataclass(frozen=True)
class Drift(JsonRecord):
    """How far one column of some rows lies from the training's. Every row counts alike."""

    rows: int
    missing: float
    missing_in_training: float | None
    """None if some were missing, and an older file does not say what share."""
    unseen: float
    """The share of rows with a label that the model lacks, or a value beyond the training range."""
    level: Level = "unknown"
    """From a `psi` of 0.1 "moderate", and from 0.25 "large", once chance is allowed for. It is
    "unclear" where the rows are too few to tell, and "unknown" for a model without histograms."""
    psi: float | None = None
    """The population stability index."""
    by_chance: float | None = None
    """The `psi` that so many rows from the training's own population could reach."""
    bins: list[str] = field(default_factory=list)
    shares: list[float] = field(default_factory=list)
    shares_in_training: list[float] = field(default_factory=list)


def drifted(drift: Mapping[str, Drift]) -> list[str]:
    return [name for name, own in drift.items() if own.level in ("large", "moderate")]


class DriftMeter:
    """Sums over the batches of a table."""

    def __init__(
        self,
        encoders: Sequence[ColumnEncoder],
        histograms: Mapping[str, Histogram],
        missing: Mapping[str, float],
    ) -> None:
        """The `missing` shares of training serve where there is no histogram."""
        self._encoders = list(map(binned_as, encoders))
        self._histograms, self._missing = histograms, missing
        self._counts = {name: np.zeros(len(own.counts), int) for name, own in histograms.items()}
        self._odd = {encoder.name: np.zeros(3, int) for encoder in encoders}

    def add(self, features: Iterable[FeatureCells]) -> None:
        for encoder, cells in features:
            low, high = (0, np.inf) if encoder.levels else (encoder.low, encoder.high)
            unseen = np.count_nonzero((cells < low) | (cells > high))
            self._odd[encoder.name] += len(cells), np.count_nonzero(np.isnan(cells)), unseen
            if histogram := self._histograms.get(encoder.name):
                self._counts[encoder.name] += _count(histogram.cuts, cells)

    def drift(self) -> dict[str, Drift]:
        """The largest first."""
        found = {own.name: self._of(own) for own in self._encoders if self._odd[own.name].any()}
        # An image's cell says only whether there is one, which cannot show that images are stable.
        for name in {own.name for own in self._encoders if own.kind == "image"} - {*drifted(found)}:
            found.pop(name, None)

        def size(drift: Drift) -> tuple[bool, float]:
            change = drift.unseen + abs(drift.missing - (drift.missing_in_training or 0))
            return drift.level in ("large", "moderate"), change if drift.psi is None else drift.psi

        return dict(sorted(found.items(), key=lambda pair: size(pair[1]), reverse=True))

    def _of(self, encoder: ColumnEncoder) -> Drift:
        rows, missing, unseen = self._odd[encoder.name].tolist()
        if not (histogram := self._histograms.get(encoder.name)):
            usual = self._missing.get(encoder.name, None if encoder.missing else 0.0)
            return Drift(rows, missing / rows, usual, unseen / rows)
        counts = np.array([histogram.counts, self._counts[encoder.name]])
        before, now = counts / counts.sum(axis=1, keepdims=True)
        used = counts.any(axis=0)
        psi, expected, by_chance = stability_index(counts[:, used], len(self._histograms))
        level: Level = "stable"
        if psi > by_chance and psi - expected >= MODERATE:
            level = "large" if psi - expected >= LARGE else "moderate"
        elif MODERATE <= psi <= by_chance:
            level = "unclear"
        names = np.array(histogram.names(encoder), object)
        bins = (own[used].tolist() for own in (names, now, before))
        shares = missing / rows, float(before[-1]), unseen / rows
        return Drift(rows, *shares, level, psi, by_chance, *bins)


def stability_index(counts: Ints, columns: int) -> tuple[float, float, float]:
    """The PSI of counts[sample, bin], what chance gives on average, and what it seldom passes.

    Between samples of one population, it is (1/n + 1/m) times a chi-squared variable.
    """
    from scipy.special import chdtri

    # Half a row in a bin that is empty keeps the logarithm finite.
    rows, freedom = counts.sum(axis=1), counts.shape[1] - 1
    shares = counts / rows[:, None]
    before, now = np.where(counts > 0, shares, np.minimum(0.5 / rows[:, None], shares[::-1]))
    psi, unit = float(np.sum((now - before) * np.log(now / before))), float(np.sum(1 / rows))
    return psi, unit * freedom, unit * float(chdtri(max(freedom, 1), _CHANCE / columns))
