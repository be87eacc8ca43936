"""A time column of 1, 2, 3. The numbers are laid on the calendar, so that all else is the same."""

from collections.abc import Sequence

import polars as pl

from bouton.core.errors import InputError
from bouton.core.notices import notify
from bouton.files.table import Table
from bouton.forecasting.data.durations import MONTH, Duration
from bouton.forecasting.data.frequency import NO_UNIT, Frequency
from bouton.forecasting.data.timestamps import is_numbering_name, is_step_numbers, named_unit
from bouton.forecasting.options import TimeSeriesOptions

# Microseconds since 1970 overflow at 292,000 years.
_LONGEST = 250_000 * 12 * MONTH


def unit_of(table: Table, time: Sequence[str], options: TimeSeriesOptions) -> Duration | None:
    """What 1 stands for: the --step, or what the column is called. None if the times are dates."""
    name, *rest = time
    if rest or not (options.time or is_numbering_name(name)):  # A 'lead time' numbers nothing.
        return None
    if not is_step_numbers(table.frame[name]):
        return None
    if options.holidays or options.zone:
        raise InputError(f"--holidays and --zone need dates, and {name!r} numbers the steps.")
    named = named_unit(name)
    given = None if options.step is None else Duration.parse("--step", options.step)
    if named and given and named != given:
        raise InputError(
            f"{name!r} numbers steps of {named}, which --step {options.step} cannot gather without "
            "their dates. Leave --step out, or give dates."
        )
    if not (given or named):
        template = (
            "{source}: {name!r} numbers the steps. For seasons give their length: --step 1mo."
        )
        notify(template, source=table.name, name=name)
    return given or named or NO_UNIT


def as_timestamps(table: Table, name: str, unit: Duration) -> pl.Series:
    numbers, frequency = table.frame[name], Frequency.of_numbers(unit)
    if not numbers.dtype.is_integer():
        raise InputError(f"{table.name}: {name!r} must number the steps with whole numbers.")
    if (numbers.abs() > _LONGEST // frequency.spacing).any():
        raise InputError(
            f"{table.name}: {name!r} counts too far. Give a shorter --step, such as 1s."
        )
    stamps = frequency.to_times(numbers.fill_null(0).cast(pl.Int64).to_numpy())
    return stamps.scatter(numbers.is_null().arg_true(), None)
