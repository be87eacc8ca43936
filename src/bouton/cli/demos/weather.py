"""A year of real hourly weather, for the demos."""

from importlib.resources import files

import polars as pl

CREDIT = (
    "The weather is the typical year (TMY3) for Greensboro, North Carolina, from the National "
    "Renewable Energy Laboratory: twelve real months, each from a different year."
)


def hourly_weather() -> pl.DataFrame:
    """month, day, hour (1 to 24), cloud_tenths, wind_m_s, temperature_c, raining (yes or no)."""
    return pl.read_csv((files(__package__) / "greensboro.csv.gz").read_bytes())
