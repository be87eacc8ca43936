"""Split each series into a trend and calendar seasons, by backfitting.

A season is a profile over the phases of its cycle. Each harmonic is kept as far as the odd and the
even cycles agree on it, as in a Wiener filter, so a profile is as sharp as its evidence allows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.forecasting.data.durations import DAY, MONTH
from bouton.forecasting.data.frequency import Frequency, epoch_micros
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.ensemble.scales import means_by

_MIN_CYCLES, _MOST_PHASES = 1.5, 2016
_ROUNDS = 3
_SHORTEST_TREND = 9


class Season(NamedTuple):
    name: str
    period: int
    """In steps."""

    def phases(self, frequency: Frequency, steps: Ints) -> tuple[Ints, Ints, int]:
        """Each step's cycle and its phase in that, and the number of phases."""
        if self.name == "year" and not frequency.step.months:  # It is no whole number of steps.
            count = min(self.period, 365) if frequency.spacing > DAY or frequency.days else 365
            times = epoch_micros(frequency.to_times(steps), wall_clock=True)
            return (*np.divmod(np.rint(times / (12 * MONTH) * count).astype(int), count), count)
        count = min(self.period, _MOST_PHASES)
        return steps // self.period, steps % self.period * count // self.period, count


def seasons_of(data: TimeSeries) -> list[Season]:
    seasons = (Season(*each) for each in data.frequency.seasons().items())
    return [season for season in seasons if data.length >= _MIN_CYCLES * season.period]


@dataclass(frozen=True)
class Smoother:
    """Its methods take and give a value for each observed row of the data."""

    data: TimeSeries
    seasons: Sequence[Season]
    width: int
    """Of the trend's moving average, in rows."""

    @cached_property
    def series(self) -> Ints:
        return self.data.series[self.data.observed]

    @cached_property
    def _phases(self) -> list[tuple[Ints, Ints, int]]:
        steps = self.data.steps[self.data.observed]
        return [season.phases(self.data.frequency, steps) for season in self.seasons]

    @cached_property
    def _spans(self) -> tuple[Ints, Ints]:
        """Each row's window, which keeps its width at the ends, and so its whole cycles."""
        series, width = self.series, max(self.width, _SHORTEST_TREND)
        firsts, ends = series.searchsorted(series), series.searchsorted(series, "right")
        starts = np.maximum(np.minimum(np.arange(len(series)) - width // 2, ends - width), firsts)
        return starts, np.minimum(starts + width, ends)

    @cached_property
    def _times(self) -> Floats:
        """Standardised in each series."""
        times = self.data.steps[self.data.observed].astype(float)
        times -= self.mean(times)
        return np.asarray(times / np.sqrt(self.mean(times**2) + 1e-300))

    def mean(self, values: Floats) -> Floats:
        """That of each row's series."""
        return means_by(self.series, values, len(self.data.labels))[self.series]

    def trend(self, values: Floats) -> Floats:
        """A line, and the moving average of what that leaves."""
        line = self.mean(values)
        line += self._times * self.mean(self._times * (values - line))
        sums, (starts, ends) = np.append(0, np.cumsum(values - line)), self._spans
        return np.asarray(line + (sums[ends] - sums[starts]) / (ends - starts))

    def remainder(self, values: Floats) -> Floats:
        """Less the trend and each phase's mean. It is linear, so a regression can follow it."""
        values = values - self.trend(values)
        for _, phases, count in self._phases:
            cells = self.series * count + phases
            values = values - means_by(cells, values, cells.max() + 1)[cells]
        return values - self.trend(values)

    def split(self, values: Floats) -> tuple[Floats, list[Floats], list[Floats]]:
        """The trend, each season's values, and each season's profiles[series, phase]."""
        parts = [np.zeros(len(values)) for _ in self.seasons]
        profiles = list(parts)
        for _ in range(_ROUNDS):
            trend = self.trend(values - sum(parts))
            for place, (cycles, phases, count) in enumerate(self._phases):
                rest = values - trend - sum(parts[:place])
                profiles[place] = self._profiles(rest, cycles, phases, count)
                parts[place] = profiles[place][self.series, phases]
        return self.trend(values - sum(parts)), parts, profiles

    def fitted(self, values: Floats) -> Floats:
        trend, parts, _ = self.split(values)
        return np.asarray(trend + sum(parts))

    def _profiles(self, values: Floats, cycles: Ints, phases: Ints, count: int) -> Floats:
        cells, shape = self.series * count + phases, (len(self.data.labels), count)
        is_odd = cycles % 2 == 1
        whole, odd, even = (
            np.fft.rfft(means_by(cells[rows], values[rows], shape[0] * count).reshape(shape))
            for rows in (slice(None), is_odd, ~is_odd)
        )
        # What the series share is known better than any one of them, and each takes its part.
        shared = 0 * whole
        if len(whole) > 1:
            common = _filtered(*(own.mean(axis=0, keepdims=True) for own in (whole, odd, even)))
            size = np.sum(np.abs(common) ** 2) + 1e-300
            shared = common * np.sum(whole * common.conj(), axis=1, keepdims=True).real / size
        spectra = shared + _filtered(whole - shared, odd - shared, even - shared)
        return np.fft.irfft(spectra, count)


def _filtered(whole: np.ndarray, odd: np.ndarray, even: np.ndarray) -> np.ndarray:
    """The spectra[series, harmonic] of all cycles, as far as those of the two halves agree."""
    signal, power = (odd * even.conj()).real, np.abs(odd + even) ** 2 / 4
    harmonics = np.arange(whole.shape[1])
    # Neighbouring harmonics are judged together, the more of them the higher they are.
    starts = np.maximum(harmonics - 1 - harmonics // 3, 1)
    ends = np.minimum(harmonics + 2 + harmonics // 3, len(harmonics))
    signal, power = (
        sums[:, ends - 1] - sums[:, starts - 1] for sums in np.cumsum([signal, power], axis=2)
    )
    return np.asarray(whole * np.clip(signal / (power + 1e-300), 0, 1) * (harmonics > 0))
