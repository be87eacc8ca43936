"""Options for reading a table as time series. The command line has a flag for each."""

from dataclasses import dataclass
from typing import Literal, get_args

import polars as pl

from bouton.core.checks import names_given, one_of
from bouton.core.errors import InputError
from bouton.forecasting.data.durations import Duration

Aggregation = Literal["last", "mean", "max", "min", "sum"]


@dataclass(frozen=True)
class TimeSeriesOptions:
    """How rows become time steps, and which role each column has."""

    time: tuple[str, ...] = ()
    """The time column. Repeat it for a date and an hour, or a year, month and day."""
    series: str | None = None
    """A column, such as the shop, that tells several series apart. They share one global model."""
    known: tuple[str, ...] = ()
    """An exogenous variable known in advance, such as a holiday or a price. May be repeated."""
    ignore: tuple[str, ...] = ()
    """A column to leave out. May be repeated."""
    step: str | None = None
    """The frequency, such as 1d. By default the usual time between observations."""
    combine: Aggregation = "last"
    """How to aggregate the target within a step: last (the default), mean, max, min or sum."""
    zone: str | None = None
    """The time zone of the timestamps, such as Europe/Paris."""

    def __post_init__(self) -> None:
        for option in "time", "known", "ignore":
            object.__setattr__(self, option, names_given(getattr(self, option) or None))
        one_of("--combine", self.combine, get_args(Aggregation))
        if self.step is not None:
            Duration.parse("--step", self.step)
        if self.zone is not None:
            try:
                pl.Series([0], dtype=pl.Datetime).dt.replace_time_zone(str(self.zone))
            except pl.exceptions.ComputeError:
                raise InputError(
                    f"--zone needs a name such as Europe/Paris or UTC, not {self.zone!r}."
                ) from None
