"""Synthetic time series, and a forecaster that trains in a moment."""

import warnings
from datetime import datetime

import numpy as np
import polars as pl

import bouton
from bouton.core.notices import BoutonWarning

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


def forecast(data, ahead=None, target="y", **options):
    with warnings.catch_warnings(action="ignore", category=BoutonWarning):
        return bouton.forecast(data, target, ahead, **TINY | options)
