"""Synthetic time series, and a forecaster that trains in a moment."""

import warnings
from datetime import datetime

import numpy as np
import polars as pl

import bouton
from bouton.core.notices import BoutonWarning
from bouton.files.options import ReadOptions
from bouton.forecasting.data.layout import read_time_series
from bouton.forecasting.options import TimeSeriesOptions

TINY = {"effort": "low", "hidden": [16], "epochs": 6, "threads": 1}
START = datetime(2024, 1, 1)  # A Monday.


def times(count, step="1h", start=START):
    unit, size = step.lstrip("0123456789"), int(step.rstrip("dhmosqwy"))
    offsets = pl.Series([f"{number * size}{unit}" for number in range(count)])
    return pl.repeat(start, count, eager=True).dt.offset_by(offsets).alias("time")


def series_of(values, step="1h", **others):
    return pl.DataFrame({"time": times(len(values), step), "y": values, **others})


def noise(count, seed=0):
    return np.random.default_rng(seed).standard_normal(count)


def wave(count, seed=0):
    """A line, a daily wave, and noise of size 1."""
    hours = np.arange(count)
    return 0.2 * hours + 10 * np.sin(2 * np.pi * hours / 24) + noise(count, seed)


def receipts(days=120, daily=6.0, seed=0, items=("tea",)):
    """Sales at random seconds from 9:00 to 18:00."""
    rng = np.random.default_rng(seed)
    count = rng.poisson(days * daily)
    seconds = np.sort(rng.integers(days, size=count) * 86_400 + rng.integers(32_400, 64_800, count))
    when = np.datetime64(START, "ms") + seconds.astype("timedelta64[s]")
    return pl.DataFrame(
        {"time": when, "item": rng.choice(items, count), "y": rng.integers(2, 9, count)}
    )


def layout_of(data, target="y", reading=None, **options):
    reading = ReadOptions(**reading or {})
    return read_time_series(data, target, TimeSeriesOptions(**options), reading)


def read(*arguments, **options):
    return layout_of(*arguments, **options)[1]


def ends(data, ahead=0):
    return data.times(data.steps + ahead, data.series).to_list()


def forecast(data, ahead=None, target="y", **options):
    with warnings.catch_warnings(action="ignore", category=BoutonWarning):
        return bouton.forecast(data, target, ahead, **TINY | options)
