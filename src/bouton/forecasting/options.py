"""What a user can say about a log. The command line has a flag for each."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from bouton.core.checks import one_of
from bouton.core.errors import InputError
from bouton.forecasting.durations import Duration

COMBINATIONS = ("last", "mean", "max", "min", "sum")


@dataclass(frozen=True)
class LogOptions:
    """How the log's rows become steps in time, and which part each column plays."""

    time: tuple[str, ...] = ()
    """The time column. Repeat it for a date and an hour, or a year, month and day."""
    series: str | None = None
    """A column, such as the shop, that tells several series apart. They share one model."""
    known: tuple[str, ...] = ()
    """A column that is known in advance, such as a holiday or a price. May be repeated."""
    ignore: tuple[str, ...] = ()
    """A column to leave out. May be repeated."""
    step: str | None = None
    """The length of a step, such as 1d. By default the usual time between readings."""
    combine: Literal["last", "mean", "max", "min", "sum"] = "last"
    """Makes one of the target's readings in a step: last (the default), mean, max, min or sum."""
    zone: str | None = None
    """The time zone of the log's clock, such as Europe/Paris."""

    def __post_init__(self) -> None:
        for option in "time", "known", "ignore":
            names = getattr(self, option) or ()
            object.__setattr__(self, option, (names,) if isinstance(names, str) else tuple(names))
        one_of("--combine", self.combine, COMBINATIONS)
        if self.step is not None:
            Duration.parse("--step", self.step)
        if self.zone is not None:
            try:
                pl.Series([0], dtype=pl.Datetime).dt.replace_time_zone(str(self.zone))
            except pl.exceptions.ComputeError:
                raise InputError(
                    f"--zone needs a name such as Europe/Paris or UTC, not {self.zone!r}."
                ) from None
