"""Time series and options as people really have them."""

from datetime import date, time

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from time_series import forecast, noise, series_of, times, wave

from bouton import InputError


@pytest.mark.parametrize("above", [None, 20])
def test_fewer_members_than_folds_become_one_for_each(above, caplog):
    data = series_of(wave(200))
    few, five = (forecast(data, above=above, members=count) for count in (1, 5))
    assert_frame_equal(few.backtest, five.backtest)
    assert "a network for each of 5 folds" in caplog.text


@pytest.mark.parametrize(
    ("name", "parts", "following"),
    [
        ("Quarter", [1, 2, 3, 4], date(2020, 4, 1)),
        ("qtr", ["Q1", "Q2", "Q3", "Q4"], date(2020, 4, 1)),
        ("Month", times(12, "1mo").dt.to_string("%B").to_list(), date(2020, 2, 1)),
    ],
)
def test_a_year_goes_with_quarters_or_the_names_of_months(name, parts, following):
    years = np.repeat(range(2010, 2020), len(parts))
    data = {"Year": years, name: parts * 10, "y": noise(len(years))}
    upcoming = forecast(data, "1y", every_step=True).upcoming["time"]
    assert (len(upcoming), upcoming[0], upcoming[1]) == (len(parts), date(2020, 1, 1), following)


def test_weeks_are_not_taken_for_months():
    log = {"Year": [2020] * 30, "Week": range(1, 31), "y": noise(30)}
    assert forecast(log, time="Year,Week").upcoming["time"][0] == date(2020, 7, 27)
    with pytest.raises(InputError, match="takes 'Part' for months"):
        forecast(pl.DataFrame(log).rename({"Week": "Part"}), time="Year,Part")


def test_a_time_of_day_in_a_daily_series_is_no_part_of_its_timestamps():
    gusts = [time(7 * day % 24, day) if day % 5 else None for day in range(60)]
    forecaster = forecast({"day": times(60, "1d").dt.date(), "gust": gusts, "y": noise(60)})
    assert forecaster.summary.steps == 60
    assert forecaster.upcoming["time"].to_list() == [date(2024, 3, 1)]


def test_where_dates_repeat_another_column_of_times_is_suggested():
    with pytest.raises(InputError, match=r"give --time .time."):
        forecast({"day": times(96).dt.date(), "time": times(96), "y": noise(96)})


def test_new_data_of_several_series_is_not_taken_for_one():
    data = series_of(noise(60))
    both = pl.concat([data, series_of(100 + noise(60))])
    with pytest.raises(InputError, match="most rows share their time"):
        forecast(data).predict(both)
    assert forecast(both, combine="mean").predict(both)["forecast"][0] == pytest.approx(50, abs=2)


@pytest.mark.parametrize(("combine", "whole_day"), [("mean", 11.5), ("max", 23)])
def test_a_day_that_is_not_over_is_no_day(combine, whole_day, caplog):
    hours = np.arange(30 * 24 + 5) % 24
    upcoming = forecast(
        series_of(1.0 * hours, x=noise(len(hours))), step="1d", combine=combine
    ).upcoming
    assert upcoming["forecast"][0] == pytest.approx(whole_day)
    assert "--known" not in caplog.text


def test_the_chance_of_something_at_any_time_grows_with_the_time():
    data = series_of(np.sin(np.arange(1500) * np.pi / 12) + 0.3 * noise(1500))
    forecaster = forecast(data, "5h", above=0.5, within=True, every_step=True)
    assert forecaster.predictor.hybrid.shrinkage > 0
    backtest = forecaster.backtest
    origin = pl.col("time") - pl.duration(hours="steps_ahead")
    assert backtest.select(pl.col("forecast").diff().over(origin).min()).item() >= 0


def test_either_of_two_classes_can_be_asked_about():
    data = series_of((["rain"] + ["sun"] * 9) * 30)
    forecaster = forecast(data, "2h", within=True, positive="rain")
    assert forecaster.summary.question == "Will y be 'rain' at any time in the next 2 hours?"
    assert (forecaster.backtest["actual"] == "rain").mean() == pytest.approx(0.2, abs=0.02)
    with pytest.raises(InputError, match="two classes"):
        forecast(series_of(noise(60)), positive="1")


@pytest.mark.parametrize("name", [None, "when"])
def test_the_index_of_a_pandas_frame_is_its_time(name):
    index = pd.date_range("2024-01-01", periods=100, freq="h", name=name)
    frame, expected = pd.DataFrame({"y": wave(100)}, index), forecast(series_of(wave(100))).upcoming
    assert_frame_equal(forecast(frame).predict(frame), expected)


def test_it_is_said_where_days_are_those_of_utc(caplog):
    forecast({"time": times(60).dt.to_string("%FT%T-05:00"), "y": noise(60)})
    assert "those of UTC" in caplog.text


def test_a_series_has_the_same_digits_at_every_step():
    page = forecast(series_of(1.5 * noise(600).cumsum()), "24h", every_step=True).page()
    table = page.sections[0].blocks[0]
    assert {len(row[1].partition(".")[2]) for row in table.rows} == {1}
