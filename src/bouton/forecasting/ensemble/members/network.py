"""Global networks that map a normalised window of any series to all its horizons at once.

As in N-BEATS (Oreshkin et al., 2020), the loss is the scaled absolute error, and networks with
windows of different lengths are averaged.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from bouton.compute.threads import run_round_robin, thread_count
from bouton.core.arrays import Floats, Floats32, Ints
from bouton.core.checks import seeded
from bouton.core.json_record import JsonRecord
from bouton.ensemble.options import NetworkOptions
from bouton.files.model_file import Saved, nest, unnest
from bouton.forecasting.data.time_series import TimeSeries, numbers_at
from bouton.forecasting.ensemble.members.base import ForecastMember
from bouton.forecasting.ensemble.members.windows import Windows, filled
from bouton.forecasting.ensemble.scales import error_units, is_intermittent, periods_seen
from bouton.forecasting.spec import Samples
from bouton.forecasting.task import Task
from bouton.network.base import BaseNetwork
from bouton.network.settings import Settings
from bouton.network.sources import Block, InMemorySource
from bouton.network.trainer import Trainer

# Each network's window, against the shortest that shows the seasons and the horizon. Every second
# network reads the changes from cycle to cycle, since networks that differ average better.
_LENGTHS = {"low": (1,), "medium": (1, 1, 2, 1.1, 1.5), "high": (1, 1, 2, 1.1, 1.5, 2, 3) * 2}
_LONGEST_PERIOD, _LONGEST_WINDOW = 700, 800
_FEWEST_WINDOWS, _MANY_WINDOWS = 50, 20_000
_MOST_CELLS = 35_000_000
_BATCH_SIZE, _MOST_UPDATES = 256, 2500
# The updates are so many times the square root of the number of windows.
_UPDATES = 3.5
# The weight of a cycle in a window's seasonal profile, against the next one's.
_CYCLE_DECAY = 0.7
# A window is drawn e times less often for each such share of its series that follows it.
_RECENCY = 0.4


@dataclass(frozen=True)
class Shape(JsonRecord):
    period: int
    """Of the shortest season, or 1."""
    lengths: tuple[int, ...]
    """Of each network's window, in whole cycles."""
    first: int
    last: int
    """The horizons."""

    @classmethod
    def of(cls, task: Task) -> Self:
        data, spec = task.data, task.spec
        periods = periods_seen(data, 2.5, _LONGEST_PERIOD) or [1]
        period = periods[0]
        shortest = max(3 * period, periods[-1] + period, 1.5 * spec.horizon, 8)
        most = max(min(data.length, _LONGEST_WINDOW) // period, 2)
        cycles = (math.ceil(f * shortest / period) for f in _LENGTHS[task.options.network.effort])
        lengths = tuple(period * min(count, most) for count in cycles)
        return cls(period, lengths, int(spec.horizons[0]), spec.horizon)

    @property
    def horizons(self) -> Ints:
        return np.arange(self.first, self.last + 1)


@dataclass(frozen=True)
class WindowNetworks(ForecastMember):
    name, cost = "window networks", 0.4

    shape: Shape
    networks: tuple[BaseNetwork, ...]

    @classmethod
    def fit(cls, task: Task, earlier: Self | None = None) -> Self | None:
        shape, options, rng = Shape.of(task), task.options, seeded(task.options.seed)
        origins, chances = _training_origins(task.data, shape)
        if len(origins) < _FEWEST_WINDOWS:
            return None
        updates = min(_UPDATES * math.sqrt(len(origins)), _MOST_UPDATES)
        draws, networks = int(updates * _BATCH_SIZE), list[BaseNetwork]()
        threads, done = thread_count(options.threads), np.zeros(len(shape.lengths))
        each = options.network.with_time_share(min(threads / len(done), 1))

        def train(place: int, rng: np.random.Generator) -> Iterator[None]:
            length = shape.lengths[place]
            count = min(draws, _MOST_CELLS // (length + len(shape.horizons)), 8 * len(origins))
            block = _examples(task.data, shape, place, rng.choice(origins, count, p=chances))
            settings = _settings(each, round(draws / count), task.data)
            trainer = Trainer(networks[place].state, InMemorySource(block), settings)
            for _ in trainer.slices():
                done[place] = trainer.progress
                yield
            trainer.finish()

        for place, length in enumerate(shape.lengths):
            is_resumed = earlier is not None and earlier.shape == shape
            start = earlier.networks[place] if earlier and is_resumed else None
            networks.append(_network(shape, length, options.network, start, rng))
        jobs = [train(*each) for each in enumerate(rng.spawn(len(done)))]
        # Each job holds its examples, so no more start than can run.
        for first in range(0, len(jobs), threads):
            run_round_robin(jobs[first : first + threads], threads, lambda: options.report(done))
        return cls(shape, tuple(networks))

    def predict(self, data: TimeSeries, samples: Samples, threads: int | None = 1) -> Floats:
        count = thread_count(threads)

        def forecast(place: int, windows: Floats) -> Floats:
            inputs, baseline, scale = _normalized(windows, self.shape, place)
            return baseline + scale * self.networks[place].forward(inputs, threads=count)

        forecasts = [
            Windows(data, length).forecast(samples, partial(forecast, place), self.shape.first)
            for place, length in enumerate(self.shape.lengths)
        ]
        return np.asarray(np.mean(forecasts, axis=0))

    @property
    def context_length(self) -> int:
        return max(self.shape.lengths)

    def to_saved(self) -> Saved:
        saved = [network.to_saved() for network in self.networks]
        arrays = {k: a for n, s in enumerate(saved) for k, a in nest(str(n), s.arrays).items()}
        facts = self.shape.to_json() | {"networks": [own.facts for own in saved]}
        return Saved(self.name, facts, arrays)

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        networks = (
            BaseNetwork.from_saved(Saved("network", facts, unnest(str(place), saved.arrays)))
            for place, facts in enumerate(saved.facts["networks"])
        )
        return cls(Shape.from_json(saved.facts), tuple(networks))


class _Normalized(NamedTuple):
    inputs: Floats32
    baseline: Floats
    """[window, horizon]: the last value, moved along the seasonal profile."""
    scale: Floats
    """[window, 1]: the error of the seasonal naive forecast, which is the outputs' unit."""


def _normalized(windows: Floats, shape: Shape, place: int) -> _Normalized:
    """Without its level and its season, what is left of even a very regular series is in view."""
    (count, length), period = windows.shape, shape.period
    seen = np.mean(~np.isnan(windows), axis=1, keepdims=True)
    windows = filled(windows, period)
    level = windows[:, -period:].mean(axis=1, keepdims=True)
    # Single precision is twice as fast, and enough once the units are gone.
    size = np.abs(windows - level).mean(axis=1, keepdims=True)
    cycles = ((windows - level) / (size + 1e-300)).astype(np.float32).reshape(count, -1, period)
    changes = np.abs(np.diff(cycles, axis=1)).mean(axis=(1, 2))[:, None]
    # Filled gaps repeat a cycle, and so show no change.
    scale = np.maximum(changes / np.maximum(seen, 0.2), 1e-3).astype(np.float32)
    profile = _profile(cycles)
    rest = (cycles - profile[:, None]).reshape(count, length)
    level, rest = level + size * rest[:, -1:], rest - rest[:, -1:]
    if place % 2:
        rest[:, :-period] -= rest[:, period:]
    amplitude = np.abs(profile).mean(axis=1, keepdims=True)
    inputs = [
        np.arcsinh(rest / scale),
        profile / (amplitude + scale),
        amplitude / (amplitude + scale),
        seen,
    ]
    baseline = level + size * profile[:, (shape.horizons - 1) % period]
    return _Normalized(np.hstack(inputs, dtype=np.float32), baseline, size * scale)


def _profile(cycles: Floats32) -> Floats32:
    """The mean of cycles[window, cycle, phase] about their trend, shrunk as far as they differ."""
    _, count, period = cycles.shape
    means = cycles.mean(axis=2, keepdims=True)
    ramp = (np.arange(period, dtype=np.float32) - (period - 1) / 2) / period
    shapes = cycles - means - np.gradient(means, axis=1) * ramp
    weights = _CYCLE_DECAY ** np.arange(count, dtype=np.float32)[::-1]
    weights /= weights.sum()
    profile, overlap = np.einsum("c,wcp->wp", weights, shapes), np.sum(weights**2)
    variance = np.einsum("c,wc->w", weights, np.mean((shapes - profile[:, None]) ** 2, axis=2))
    noise = variance * overlap / (1 - overlap) / (np.mean(profile**2, axis=1) + 1e-20)
    return np.asarray(profile * np.maximum(1 - noise, 0)[:, None])


def _training_origins(data: TimeSeries, shape: Shape) -> tuple[Ints, Floats]:
    """The rows with some past and some future, and the chance that each is drawn."""
    series = data.series[data.observed]
    places = np.arange(len(series))
    past, future = places - series.searchsorted(series), series.searchsorted(series, "right")
    future -= places + 1
    lengths = past + future + 1
    usable = (future >= shape.first) & (past >= np.clip(lengths // 2, 2, max(2 * shape.period, 4)))
    # A long series counts for more than a short one, but not in proportion.
    chances = (np.exp(-future / lengths / _RECENCY) / np.sqrt(lengths))[usable]
    return data.observed[usable], chances / chances.sum()


def _examples(data: TimeSeries, shape: Shape, place: int, drawn: Ints) -> Block:
    origins, order = np.unique(drawn, return_inverse=True)
    windows, horizons = Windows(data, shape.lengths[place]), shape.horizons
    values = data.numbers(data.target)
    inputs, targets, scales = [], [], []
    for batch in windows.batches(origins):
        own = _normalized(windows.at(batch), shape, place)
        ends = data.shift(batch.repeat(len(horizons)), np.tile(horizons, len(batch)))
        errors = numbers_at(values, ends).reshape(len(batch), -1) - own.baseline
        inputs.append(own.inputs)
        targets.append(errors.clip(-100 * own.scale, 100 * own.scale) / (own.scale + 1e-300))
        scales.append(own.scale[:, 0])
    # With these weights an error counts in the units of its whole series, as in the MASE.
    weights = np.concatenate(scales) / error_units(data)[data.series[origins]]
    weights = np.minimum(weights, 4) ** (2 if is_intermittent(data) else 1) + 1e-9
    return Block(
        np.vstack(inputs),
        np.vstack(targets, dtype=np.float32),
        (weights / weights.mean()).astype(np.float32),
        order.astype(np.int32),
    )


def _network(
    shape: Shape,
    length: int,
    options: NetworkOptions,
    start: BaseNetwork | None,
    rng: np.random.Generator,
) -> BaseNetwork:
    """A copy of `start`, or else a network that so far forecasts the baseline."""
    seed = int(rng.integers(2**62))
    if start:
        return BaseNetwork.from_parameters(start.architecture, start.parameters, seed)
    hidden = options.hidden_sizes(default=(256 if length > 128 else 128,) * 2)
    sizes = length + shape.period + 2, *hidden, len(shape.horizons)
    network = BaseNetwork(sizes, options.activation or "relu", seed=seed)
    parameters = network.parameters
    parameters["weights.1"] *= 0.4
    parameters[f"weights.{len(sizes) - 1}"][:] = 0
    return BaseNetwork.from_parameters(network.architecture, parameters, seed)


def _settings(options: NetworkOptions, epochs: int, data: TimeSeries) -> Settings:
    return Settings(
        epochs=min(options.epochs or epochs, epochs),
        batch_size=_BATCH_SIZE,
        # The median of intermittent demand is 0, and no total could be made from that.
        loss="squared" if is_intermittent(data) else "absolute",
        optimizer="adam",
        learning_rate=0.004,
        schedule="linear",
        warmup=0.1,
        dropout=0.1 if len(data.observed) < _MANY_WINDOWS else 0.0,
        weight_decay=0.2,
        precision=options.precision,
        seconds=options.seconds,
    )
