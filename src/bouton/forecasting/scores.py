"""Scores of forecasts by group, with MASE (Hyndman and Koehler, 2006), WAPE and bias."""

import numpy as np

from bouton.core.arrays import Floats, Ints
from bouton.forecasting.data.time_series import TimeSeries, numbers_at


def group_means(groups: Ints, values: Floats, count: int) -> Floats:
    """NaN is skipped, and is the mean of no values."""
    is_known = ~np.isnan(values)
    groups, values = groups[is_known], values[is_known]
    return _ratio(np.bincount(groups, values, count), np.bincount(groups, minlength=count))


def naive_errors(train: TimeSeries) -> Floats:
    """MASE's scale: each series' mean absolute change over the shortest season.

    For a series with no two values a season apart, it is the change over one step.
    """
    values, rows = train.numbers(train.target), train.observed

    def changes(lag: int) -> Floats:
        errors = np.abs(values[rows] - numbers_at(values, train.shift(rows, -lag)))
        return group_means(train.series[rows], errors, len(train.labels))

    seasonal = changes(min(train.frequency.seasons().values(), default=1))
    return np.where(np.isnan(seasonal), changes(1), seasonal)


def series_scores(
    actual: Floats, forecasts: Floats, series: Ints, scales: Floats
) -> dict[str, Floats]:
    """For each series. A score that would divide by 0 is NaN."""
    errors = forecasts - actual
    mae, mse, mean_error, size = (
        group_means(series, values, len(scales))
        for values in (np.abs(errors), errors**2, errors, np.abs(actual))
    )
    relative = {"wape": _ratio(mae, size), "bias": _ratio(mean_error, size)}
    return {"rmse": np.sqrt(mse), "mae": mae, "mase": _ratio(mae, scales), **relative}


def pooled_scores(
    actual: Floats, forecasts: Floats, series: Ints, scales: Floats
) -> dict[str, float]:
    """Over all forecasts, but MASE is the mean of the series'. Undefined scores are left out."""
    pooled = series_scores(actual, forecasts, np.zeros_like(series), np.ones(1))
    each = series_scores(actual, forecasts, series, scales)["mase"]
    pooled["mase"] = group_means(np.zeros(len(each), np.int64), each, 1)
    return {name: float(score[0]) for name, score in pooled.items() if not np.isnan(score[0])}


def _ratio(values: np.ndarray, sizes: np.ndarray) -> Floats:
    return np.asarray(values / np.where(sizes > 0, sizes, np.nan))
