"""Options for reading a table as time series. The command line has a flag for each."""

from dataclasses import dataclass
from typing import Literal, get_args

import polars as pl

from bouton.core.checks import names_given, one_of
from bouton.core.errors import InputError
from bouton.forecasting.data.durations import Duration

Aggregation = Literal["last", "mean", "max", "min", "sum", "count"]
Gaps = Literal["zero", "missing", "short"]


@dataclass(frozen=True)
class TimeSeriesOptions:
    """How rows become time steps, and which role each column has."""

    time: tuple[str, ...] = ()
    """The time column. Repeat it for a date and an hour, or a year, month and day."""
    series: tuple[str, ...] = ()
    """A column, such as the shop, that tells several series apart. May be repeated."""
    wide: bool = False
    """Each column of numbers that has no other role is a series."""
    known: tuple[str, ...] = ()
    """An exogenous variable known in advance, such as a holiday or a price. May be repeated."""
    holidays: str | None = None
    """A country such as US, or a region such as DE-BY, whose public holidays are known inputs."""
    ignore: tuple[str, ...] = ()
    """A column to leave out. May be repeated."""
    step: str | None = None
    """The frequency, such as 1d. By default the usual time between observations."""
    combine: Aggregation | None = None
    """How a step's rows become one value: last (the default), mean, max, min, sum or count."""
    gaps: Gaps | None = None
    """What a step without rows is: zero, the default in a sum of transactions, or missing. With
    short it is zero, but a long gap across all series is missing."""
    zone: str | None = None
    """The time zone of the timestamps, such as Europe/Paris."""

    @property
    def asks_for_zeros(self) -> bool:
        return self.gaps in ("zero", "short")

    def __post_init__(self) -> None:
        for option in "time", "series", "known", "ignore":
            object.__setattr__(self, option, names_given(getattr(self, option) or None))
        if self.combine is not None:
            one_of("--combine", self.combine, get_args(Aggregation))
        if self.gaps is not None:
            one_of("--gaps", self.gaps, get_args(Gaps))
        if self.step is not None:
            Duration.parse("--step", self.step)
        if self.zone is not None:
            try:
                pl.Series([0], dtype=pl.Datetime).dt.replace_time_zone(str(self.zone))
            except pl.exceptions.ComputeError:
                raise InputError(
                    f"--zone needs a name such as Europe/Paris or UTC, not {self.zone!r}."
                ) from None
