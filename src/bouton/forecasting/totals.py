"""Sums of forecasts, over the horizon and across series, with their own prediction intervals."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from bouton.core.arrays import Floats, Ints
from bouton.core.errors import InputError, suggestion
from bouton.core.notices import Notice, notice, warn
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.predictor import Predictor
from bouton.forecasting.results import interval_columns, with_keys
from bouton.forecasting.spec import COVERAGES, Samples

TIME = "time"


class Totals(NamedTuple):
    """A total for each group of samples."""

    series: Ints
    """One of the group's series."""
    first: Ints
    last: Ints
    counts: Ints
    values: Floats

    @classmethod
    def of(
        cls,
        model: Predictor,
        data: TimeSeries,
        samples: Samples,
        by: Sequence[str],
        coverages: Sequence[float] = COVERAGES,
    ) -> Self:
        """`by` names the series columns, and perhaps the time, that are not summed over."""
        series, steps = data.series[samples.origins], samples.steps(data)
        # A series that ended early has forecasts for the past, which belong in no total.
        is_coming = ~data.is_past(steps, series)
        samples, series, steps = samples.take(is_coming), series[is_coming], steps[is_coming]
        groups = np.zeros(len(steps), np.int64)
        for name in by:
            ranks = steps if name == TIME else data.keys[name].rank("dense").to_numpy()[series]
            parts = groups * (np.ptp(ranks) + 1) + ranks - ranks.min()
            groups = np.unique(parts, return_inverse=True)[1]
        order = np.lexsort((steps, groups))
        ends = np.cumsum(counts := np.bincount(groups))
        firsts, lasts = order[ends - counts], order[ends - 1]
        values = model.predict_totals(data, samples, groups, coverages)
        return cls(series[firsts], steps[firsts], steps[lasts], counts, values)


def shortfall(model: Predictor, data: TimeSeries, samples: Samples) -> Notice | None:
    """Of the running series that have fewer forecasts to come than others, or earlier ones."""
    owners, steps = data.series[samples.origins], samples.steps(data)
    series, lasts = data.series[data.latest], data.steps[data.latest]
    counts = np.bincount(owners[~data.is_past(steps, owners)], minlength=len(data.labels))[series]
    is_short = (counts < counts.max()) | data.is_past(lasts + 1, series)
    if not len(short := series[is_short & ~data.is_past(lasts + model.spec.horizon, series)]):
        return None
    return notice(
        "Totals across series lack the last steps of {names:list}, whose rows stop before the "
        "others'. Unless those have ended, give all series rows up to the same time.",
        names=data.aliases.gather(short).to_list(),
    )


def totals_frame(
    model: Predictor,
    data: TimeSeries,
    samples: Samples,
    by: Sequence[str] | None,
    coverages: Sequence[float] = COVERAGES,
) -> pl.DataFrame:
    """Without `by`, all the usual totals, with a null in each series column that is summed over."""
    if not model.spec.is_regression:
        raise InputError("This forecaster gives probabilities, which have no totals.")
    names = data.keys.columns
    for name in by or ():
        if name not in (*names, TIME):
            hint = suggestion(name, [*names, TIME])
            raise InputError(f"Totals are by series columns or by {TIME!r}, not {name!r}. {hint}")
    if not set(names) <= set(by or ()) and (lack := shortfall(model, data, samples)):
        warn(lack.template, **lack.facts)
    frames = []
    for level in _usual_levels(names, model.spec.every_step) if by is None else [by]:
        totals = Totals.of(model, data, samples, level, coverages)
        is_one_series = set(names) <= set(level)
        start, end = (
            data.times(steps, totals.series) if is_one_series else data.frequency.names(steps)
            for steps in (totals.first, totals.last)
        )
        start = data.frequency.first_days(totals.first) if data.frequency.spans_days else start
        columns = {"start": start, "end": end, "forecast": totals.values[:, 0]}
        columns |= interval_columns(totals.values, coverages) | {"forecasts": totals.counts}
        keys = [name for name in names if name in level]
        frames.append(with_keys(columns, data.keys.select(keys), totals.series))
    frame = pl.concat(frames, how="diagonal")
    return frame.select(pl.exclude(list(columns)), *columns)


def _usual_levels(names: list[str], every_step: bool) -> list[Sequence[str]]:
    each = [[name] for name in names] if names[1:] else []
    return [[], *each, *([names, [TIME]] if names and every_step else [])]
