"""A year of real hourly weather, for the demos."""

from importlib.resources import files
from typing import Any

import polars as pl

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
    network = Network([1, 6, 1], activation="tanh", seed=seed, weight_range=1)
    options: dict[str, Any] = {"optimizer": "adam", "learning_rate": 0.1, "schedule": "cosine"}
    run = network.train(x[:, None], y, batch_size="all", epochs=400, record=True, **options)
    return run.animate(inputs=points.columns[0], outputs=points.columns[1])
