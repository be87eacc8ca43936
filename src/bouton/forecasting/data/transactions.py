"""Lists of transactions, which have a row when something happened and none when nothing did."""

from dataclasses import replace

import numpy as np
import polars as pl

from bouton.core.arrays import Ints
from bouton.forecasting.data.durations import DAY, WEEK, Duration
from bouton.forecasting.data.frequency import Frequency, epoch_micros
from bouton.forecasting.data.infer_frequency import (
    calendar_frequency,
    native_frequency,
    too_fine,
    with_opening_times,
)
from bouton.forecasting.data.time_index import TimeIndex
from bouton.forecasting.data.time_series import TimeSeries, labels_at

# Of readings, more than this share come one step after the last. Of random arrivals, 41% at most.
_MIN_REGULAR = 0.6
_MAX_REPEATS = 0.1


def are_transactions(index: TimeIndex, native: Frequency) -> bool:
    """Whether the timestamps are irregular, or often repeat."""
    is_repeat = np.diff(epoch_micros(index.stamps))[np.diff(index.series) == 0] == 0
    moves = _moves(index.stamps, index.series, native)
    return bool(is_repeat.mean() > _MAX_REPEATS or np.mean(moves == 1) <= _MIN_REGULAR)


def omits_zeros(index: TimeIndex, native: Frequency, values: pl.Series) -> bool:
    """Whether counts that are often 1 are never 0, while many steps have no row."""
    if not values.dtype.is_numeric() or (values == 0).any() or (values % 1 != 0).any():
        return False
    if (values == 1).sum() < 0.05 * len(values):
        return False
    return bool(np.mean(_moves(index.stamps, index.series, native) > 1) > 0.02)


def _moves(stamps: pl.Series, series: Ints, frequency: Frequency) -> Ints:
    return np.asarray(np.diff(frequency.to_steps(stamps))[np.diff(series) == 0])


def frequency_of_transactions(
    stamps: pl.Series, step: Duration | None, source: str
) -> tuple[Frequency, Frequency | None]:
    """The frequency, and the finer one of the timestamps if they have one."""
    stamps = stamps.unique().sort()
    lone, wall = np.zeros(len(stamps), np.int64), epoch_micros(stamps, wall_clock=True)
    native = native_frequency(stamps, lone, source)
    is_exact = native.ends(native.to_steps(stamps)) == epoch_micros(stamps, native.is_wall_clock)
    is_dense = np.mean(_moves(stamps, lone, native) == 1) > _MIN_REGULAR
    is_grid = is_exact.mean() > 0.95 and (is_dense or native.spacing >= WEEK)
    days = calendar_frequency(stamps, Duration(DAY), is_sparse=True)
    if stamps.dtype == pl.Date and not (is_grid and native.spacing > DAY):
        native = days
    elif is_grid:
        native = with_opening_times(native, wall, is_sparse=True)
    else:
        step = step or (days.step if np.ptp(wall) >= 4 * WEEK else native.step)
        instants = Frequency(Duration(1), zone=native.zone)
        return calendar_frequency(stamps, step, True), days if step.length > DAY else instants
    if step is None or step.length == native.spacing:
        return native, None
    if step.length < native.spacing:
        raise too_fine(step, native, source)
    return calendar_frequency(stamps, step, is_sparse=True), native


def is_constant_within(values: pl.Series, *groups: Ints) -> bool:
    keys = pl.DataFrame(list(groups), orient="col")
    return keys.with_columns(values.alias("values")).n_unique() == keys.n_unique()


def with_zeros(data: TimeSeries) -> TimeSeries:
    """A 0 for each step without a row, from each series' first value to the end of the log.

    The other columns are filled too, or an empty cell of a known one would give the 0 away.
    """
    observed, end = data.observed, int(data.steps[data.observed].max())
    firsts = np.full(len(data.labels), end + 1)
    np.minimum.at(firsts, data.series[observed], data.steps[observed])
    given = data.frame.with_row_index("".join(data.frame.columns) + "row")
    full = replace(data, frame=given).spanning(firsts, np.full(len(firsts), end))
    rows = full.frame.to_series()
    is_new, latest = rows.is_null(), rows.forward_fill().to_numpy().astype(np.int64)
    columns = [full.frame[data.target].set(is_new, 0)]
    for values in data.frame.drop(data.target):
        source = latest
        if is_constant_within(values, data.steps):  # Such as the weather, which all series share.
            steps, first = np.unique(data.steps, return_index=True)
            same_step = first[np.searchsorted(steps, full.steps, "right") - 1]
            source = np.where(is_new.to_numpy(), same_step, latest)
        columns.append(labels_at(values, source))
    return replace(full, frame=pl.DataFrame(columns))
