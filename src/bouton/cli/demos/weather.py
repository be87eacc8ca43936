"""A year of real hourly weather, for the demos."""

from importlib.resources import files
from typing import Any

import numpy as np
import polars as pl

from bouton.core.checks import seeded
from bouton.display.animation import Animation
from bouton.network.network import Network

CREDIT = (
    "The weather is the typical year (TMY3) for Greensboro, North Carolina, from the National "
    "Renewable Energy Laboratory: twelve real months, each from a different year."
)


def hourly_weather() -> pl.DataFrame:
    """month, day, hour (1 to 24), cloud_tenths, wind_m_s, temperature_c, raining (yes or no)."""
    return pl.read_csv((files(__package__) / "greensboro.csv.gz").read_bytes())


def curve_fitting(points: pl.DataFrame, seed: int) -> Animation:
    """A small network learns the second column from the first, which runs from 0 to 1."""
    x, y = points.to_numpy().T
    # The targets are not scaled, so it starts at their mean, with a neuron for each stretch of x.
    weights = np.full((1, 6), 4), seeded(seed).normal(size=(6, 1))
    network = Network.from_weights(weights, [np.linspace(0, 4, 6), [-y.mean()]], "tanh", "linear")
    options: dict[str, Any] = {"optimizer": "adam", "learning_rate": 0.1, "schedule": "cosine"}
    run = network.train(x[:, None], y, batch_size="all", epochs=300, record=True, **options)
    return run.animate(inputs=points.columns[0], outputs=points.columns[1])
