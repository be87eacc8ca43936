"""The ensemble that forecasts a number: members weighed by rolling-origin validation.

Members that were trained on a cut of the data forecast what follows it. Their errors give the
weights and the intervals, and those that have a weight are then trained on all of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.core.json_record import JsonRecord
from bouton.files.model_file import Saved
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.ensemble import bounds, outliers
from bouton.forecasting.ensemble.bounds import Bounds
from bouton.forecasting.ensemble.intervals import ErrorModel, normal_scores
from bouton.forecasting.ensemble.members.hybrid import Hybrid
from bouton.forecasting.ensemble.members.registry import MEMBERS
from bouton.forecasting.ensemble.pool import MemberPool
from bouton.forecasting.ensemble.validation import (
    HeldOutForecasts,
    validation_samples,
    validation_start,
)
from bouton.forecasting.ensemble.volatility import Volatility
from bouton.forecasting.ensemble.weights import MemberWeights
from bouton.forecasting.hybrid.lags import Lags
from bouton.forecasting.hybrid.model import HybridModel
from bouton.forecasting.spec import ForecastSpec, Samples
from bouton.forecasting.task import Task

# Of the time of a fit that has no earlier one to validate.
_VALIDATION_SHARE = 0.3
# A member with less is not worth its time.
_LEAST_WEIGHT = 0.05


@dataclass(frozen=True)
class _EnsembleFacts(JsonRecord):
    spec: ForecastSpec
    last_step: int
    weights: MemberWeights
    volatility: Volatility
    errors: ErrorModel
    bounds: Bounds
    longest_lag: int
    outlier_reach: int


class _Forecasts(NamedTuple):
    values: Floats
    scales: Floats
    """Of their errors."""
    lows: Floats
    highs: Floats
    held: Floats
    """What every interval holds: the forecast, or the value of a series that stands still."""

    def with_intervals(self, offsets: Floats) -> Floats:
        values, scales, lows, highs, held = (own[:, None] for own in self)
        ends = values + scales * offsets
        ends[:, 1::2] = np.minimum(ends[:, 1::2], held)
        ends[:, 2::2] = np.maximum(ends[:, 2::2], held)
        return np.asarray(ends.clip(lows, highs))


@dataclass(frozen=True)
class ForecastEnsemble:
    pool: MemberPool
    facts: _EnsembleFacts
    validation: HeldOutForecasts | None = None
    """For a later fit to add to. It is never saved."""

    @classmethod
    def fit(cls, task: Task, earlier: "ForecastEnsemble | None" = None) -> Self:
        """`earlier` was fitted to a shorter cut of the same data, and so can be validated."""
        data, layout, spec, options = task
        if earlier:
            pool, start, past = earlier.pool, earlier.last_step, earlier.validation
            volatility = earlier.facts.volatility
        else:
            start, past = validation_start(data, spec), None
            cut, first = data.filter(data.steps <= start), options.stage(0, _VALIDATION_SHARE)
            pool = MemberPool.fit(Task(cut, layout, spec, first), list(MEMBERS), None)
            volatility = Volatility.choose(data, spec.horizon)
            task = task._replace(options=options.stage(_VALIDATION_SHARE, 1 - _VALIDATION_SHARE))
        samples, limits = validation_samples(data, spec, start), Bounds.of(data)
        forecasts, measures = pool.predict(data, samples, spec, volatility, options.threads)
        forecasts = forecasts.clip(*(end[:, None] for end in limits.at(data, samples.origins)))
        validation = HeldOutForecasts.of(data, samples, forecasts, measures).after(past)

        pool = MemberPool.fit(task, _worth_fitting(validation, data, pool), pool)
        weights = MemberWeights.fit(validation, data, list(pool.members))
        combined = weights.combine(data, validation.series, validation.filled)
        errors = ErrorModel.fit(validation, combined, spec)
        last_step = int(data.steps[data.latest].max())
        reaches = Lags.choose(data, spec.horizon).longest_lag, outliers.reach(data)
        facts = _EnsembleFacts(spec, last_step, weights, volatility, errors, limits, *reaches)
        return cls(pool, facts, validation)

    def predict(
        self, data: TimeSeries, samples: Samples, coverages: Sequence[float], threads: int | None
    ) -> Floats:
        """For each sample the value, and each interval's ends."""
        offsets = self.facts.errors.offsets(coverages)
        return self._forecasts(data, samples, threads).with_intervals(offsets)

    def predict_totals(
        self,
        data: TimeSeries,
        samples: Samples,
        groups: Ints,
        coverages: Sequence[float],
        threads: int | None,
    ) -> Floats:
        each, errors = self._forecasts(data, samples, threads), self.facts.errors
        totals = _Forecasts(*(np.asarray(np.bincount(groups, own), float) for own in each))
        series = data.series[samples.origins]
        scales = errors.total_scales(each.scales, series, samples.ahead, groups)
        # The more of the errors cancel, the nearer to normal their sum is.
        kept = (scales / (totals.scales + 1e-300))[:, None]
        normal = errors.deviation * normal_scores(coverages)
        offsets = kept * errors.offsets(coverages) + (1 - kept) * normal
        return totals._replace(scales=scales).with_intervals(offsets)

    def _forecasts(self, data: TimeSeries, samples: Samples, threads: int | None) -> _Forecasts:
        # Rows that no forecast reads would cost time, and their rounding errors would show.
        (data, samples), facts = samples.with_context(data, self.context_length), self.facts
        forecasts, measures = self.pool.predict(
            data, samples, facts.spec, facts.volatility, threads
        )
        lows, highs = facts.bounds.at(data, samples.origins)
        forecasts = forecasts.clip(lows[:, None], highs[:, None])
        values = facts.weights.combine(data, data.series[samples.origins], forecasts)
        scales = facts.errors.scales(measures, samples.ahead, values)
        held = np.where(scales > 0, values, data.numbers(data.target)[samples.origins])
        return _Forecasts(values, scales, lows, highs, held)

    def check_coverage(self, coverage: float) -> None:
        self.facts.errors.check_coverage(coverage)

    @property
    def spec(self) -> ForecastSpec:
        return self.facts.spec

    @property
    def last_step(self) -> int:
        return self.facts.last_step

    @property
    def longest_lag(self) -> int:
        return self.facts.longest_lag

    @property
    def known(self) -> tuple[str, ...]:
        effects = self.pool.effects
        return tuple(terms.column for terms in effects.facts.terms) if effects else ()

    @property
    def hybrid(self) -> HybridModel | None:
        member = self.pool.members.get(Hybrid.name)
        return member.model if isinstance(member, Hybrid) else None

    @property
    def context_length(self) -> int:
        lengths = (member.context_length for member in self.pool.members.values())
        longest = max(*lengths, self.facts.volatility.context_length, bounds.WINDOW)
        return longest + self.facts.outlier_reach

    def to_saved(self) -> Saved:
        pool = self.pool.to_saved()
        return Saved("ensemble", self.facts.to_json() | {"parts": pool.facts}, pool.arrays)

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        pool = MemberPool.from_saved(saved._replace(facts=saved.facts["parts"]))
        return cls(pool, _EnsembleFacts.from_json(saved.facts))


def _worth_fitting(
    validation: HeldOutForecasts, data: TimeSeries, validated: MemberPool
) -> list[str]:
    """The members that have earned a weight, and those that have had too little data to try."""
    weights = MemberWeights.fit(validation, data, list(validated.members)).shared
    pairs = zip(MEMBERS, validation.forecasts.T, strict=True)
    return [n for n, own in pairs if np.isnan(own).all() or weights.get(n, 0) >= _LEAST_WEIGHT]
