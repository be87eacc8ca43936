"""A country's public holidays, as an input that is known in advance."""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl

from bouton.core.arrays import Ints
from bouton.core.errors import InputError
from bouton.forecasting.data.durations import DAY, WEEK
from bouton.forecasting.data.frequency import MONDAY, epoch_micros, epoch_months, month_starts
from bouton.forecasting.data.time_series import TimeSeries

HOLIDAY = "public holiday"
"""The column's name. It holds the name of a step's first holiday, or an empty string."""


def holiday_names(place: str, years: range) -> dict[date, str]:
    """`place` is an ISO 3166 code: US, or with a region DE-BY."""
    import holidays

    country, _, region = str(place).strip().partition("-")
    try:
        calendar = holidays.country_holidays(country := country.upper())
    except NotImplementedError:
        raise InputError(
            f"--holidays needs a country's code, such as US, GB or DE-BY, not {place!r}."
        ) from None
    regions = {name.upper(): name for name in calendar.subdivisions}
    if region and region.upper() not in regions:
        known = f"Its regions are {', '.join(regions)}." if regions else "Leave the region out."
        raise InputError(f"--holidays: {country} has no region {region!r}. {known}")
    # A model knows a holiday by its name, which would otherwise follow the system's language.
    language = "en_US" if "en_US" in calendar.supported_languages else calendar.default_language
    subdivision = regions.get(region.upper())
    return dict(holidays.country_holidays(country, subdivision, years, language=language))


def is_closed_on_holidays(stamps: pl.Series, place: str) -> bool:
    """Whether the days without any row are mostly holidays, and so are not lost."""
    days = stamps.dt.date().unique().sort()
    span = pl.date_range(days[0], days[-1], eager=True)
    absent = span.filter(
        span.dt.weekday().is_in(days.dt.weekday().to_list()) & ~span.is_in(days.to_list())
    )
    calendar = holiday_names(place, range(days[0].year, days[-1].year + 1))
    return sum(day in calendar for day in absent) > max(0.6 * len(absent), 1)


def with_future_rows(data: TimeSeries, horizon: int) -> TimeSeries:
    firsts, lasts = np.ones(len(data.labels), np.int64), np.zeros(len(data.labels), np.int64)
    series, steps = data.series[data.latest], data.steps[data.latest]
    firsts[series], lasts[series] = steps + 1, steps + horizon
    return data.spanning(firsts, lasts)


def with_holidays(data: TimeSeries, place: str) -> TimeSeries:
    firsts, lasts = _days_covered(data)
    years = np.array([firsts.min(), lasts.max()], "datetime64[D]").astype("datetime64[Y]")
    first_year, last_year = (years.astype(int) + 1970).tolist()
    calendar = dict(sorted(holiday_names(place, range(first_year, last_year + 1)).items()))
    days = np.append(np.array(list(calendar), "datetime64[D]").astype(np.int64), lasts.max() + 1)
    found = np.searchsorted(days, firsts)
    found[days[found] > lasts] = len(calendar)
    names = pl.Series(HOLIDAY, [*calendar.values(), ""]).gather(found)
    return replace(data, frame=data.frame.with_columns(names))


def _days_covered(data: TimeSeries) -> tuple[Ints, Ints]:
    """Each row's first and last day.

    A week that is dated Monday starts then, as do months dated the 1st. Other dates end a step.
    """
    step, length = data.frequency.step, max(round(data.frequency.spacing / DAY), 1)
    days = epoch_micros(data.times(data.steps, data.series), wall_clock=True) // DAY
    if step.months and not data.frequency.in_month:
        months = epoch_months(days * DAY)
        months -= (step.months - 1) * (month_starts(months) != days * DAY)
        return month_starts(months) // DAY, month_starts(months + step.months) // DAY - 1
    is_start = ((days * DAY - MONDAY) % WEEK == 0) & (data.frequency.spacing % WEEK == 0)
    firsts = np.where(is_start, days, days - length + 1)
    return firsts, firsts + length - 1
