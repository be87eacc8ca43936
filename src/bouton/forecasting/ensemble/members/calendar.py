"""A regression on the calendar: each series' seasons, about a level that moving averages follow.

It alone has every season at once, and a year of its true length.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bouton.core.arrays import Floats, Floats32, Ints
from bouton.core.json_record import JsonRecord
from bouton.files.model_file import Saved
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.ensemble.links import Link
from bouton.forecasting.ensemble.members.base import ForecastMember
from bouton.forecasting.ensemble.seasons import Season, Smoother, seasons_of
from bouton.forecasting.hybrid.baseline import StatisticalBaseline
from bouton.forecasting.hybrid.lags import Lags
from bouton.forecasting.spec import Samples
from bouton.forecasting.task import Task


@dataclass(frozen=True)
class _CalendarFacts(JsonRecord):
    seasons: list[Season]
    link: Link
    lags: Lags
    level: StatisticalBaseline


@dataclass(frozen=True)
class CalendarRegression(ForecastMember):
    name, cost = "calendar regression", 0.05

    facts: _CalendarFacts
    profiles: list[Floats32]
    """For each season, [series, phase]. The last is their mean, for series that are new."""

    @classmethod
    def fit(cls, task: Task, earlier: Self | None = None) -> Self | None:
        data, seasons = task.data, seasons_of(task.data)
        samples = task.spec.labelled_samples(data)[0]
        if not seasons or not len(samples.origins):
            return None
        smoother = Smoother(data, seasons, seasons[-1].period)
        link = Link.choose(data, smoother.fitted)
        units = link.units_of(data, data.latest)
        linked = link.forward(data.numbers(data.target), units[data.series])[data.observed]
        each = [own[data.series[data.latest]] for own in smoother.split(linked)[2]]
        profiles = [np.vstack([own, own.mean(axis=0)]).astype(np.float32) for own in each]
        window = max(4 * seasons[0].period, 8 * task.spec.horizon, 256)
        lags = Lags(1, {}, min(window, max(data.length, 16)), is_nonnegative=False)
        unleveled = cls(_CalendarFacts(seasons, link, lags, StatisticalBaseline(())), profiles)
        level = StatisticalBaseline.fit(unleveled._adjusted(data, units), samples, lags)
        return cls(replace(unleveled.facts, level=level), profiles)

    def predict(self, data: TimeSeries, samples: Samples, threads: int | None = 1) -> Floats:
        facts, series = self.facts, data.series[samples.origins]
        units = facts.link.units_of(data, samples.origins)
        data, samples = samples.with_context(data, self.context_length)
        levels = facts.level.levels(self._adjusted(data, units), samples, facts.lags)
        effects = self._effects(data, series, samples.steps(data))
        return facts.link.add(levels, effects, units[series])

    def _adjusted(self, data: TimeSeries, units: Floats) -> TimeSeries:
        values, effects = data.numbers(data.target), self._effects(data, data.series, data.steps)
        return data.with_target(self.facts.link.add(values, -effects, units[data.series]))

    def _effects(self, data: TimeSeries, series: Ints, steps: Ints) -> Floats:
        places, total = self.facts.link.places_of(data)[series], np.zeros(len(steps))
        for season, profiles in zip(self.facts.seasons, self.profiles, strict=True):
            total += profiles[places, season.phases(data.frequency, steps)[1]]
        return total

    @property
    def context_length(self) -> int:
        return self.facts.lags.longest_window

    def to_saved(self) -> Saved:
        names = (season.name for season in self.facts.seasons)
        return Saved(self.name, self.facts.to_json(), dict(zip(names, self.profiles, strict=True)))

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        facts = _CalendarFacts.from_json(saved.facts)
        return cls(facts, [saved.arrays[season.name] for season in facts.seasons])
