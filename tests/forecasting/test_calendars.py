"""Anchors, parts of months, holidays, and the shapes in which several series come."""

import pickle
from datetime import date, datetime, timedelta

import holidays
import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.tseries.holiday import USFederalHolidayCalendar
from polars.testing import assert_frame_equal
from time_series import ends, forecast, layout_of, noise, read, series_of, times

import bouton
from bouton import InputError
from bouton.core.notices import BoutonWarning
from bouton.forecasting.data.public_holidays import HOLIDAY


@pytest.mark.parametrize(
    ("step", "starts"),
    [
        ("1w", [date(2024, 1, 1), date(2024, 1, 3), date(2024, 1, 4), date(2024, 1, 7)]),
        ("1mo", [date(2020, 1, 1), date(2020, 1, 15), date(2020, 1, 30), date(2020, 1, 31)]),
        ("3mo", [date(2020, 1, 1), date(2020, 2, 1), date(2020, 3, 1)]),
        ("1y", [date(1980, 12, 31), date(1980, 3, 31), date(1980, 7, 1)]),
        ("1h", [datetime(2024, 1, 1, 0, minute) for minute in (0, 30, 51, 53)]),
        ("1d", [datetime(2024, 1, 1, hour) for hour in (1, 7, 23)]),
    ],
)
def test_each_series_keeps_its_own_anchor(step, starts, caplog):
    stamps = [times(41, step, start) for start in starts]
    parts = [{"time": own[:40], "y": noise(40), "id": n} for n, own in enumerate(stamps)]
    log = pl.concat(map(pl.DataFrame, parts))
    forecaster = forecast(log, series="id", epochs=1)
    assert forecaster.upcoming["time"].to_list() == [own[40] for own in stamps]
    assert forecaster.predict(log.filter(id=1))["time"].item() == stamps[1][40]
    assert_frame_equal(pickle.loads(pickle.dumps(forecaster)).backtest, forecaster.backtest)
    assert "ended early" not in caplog.text


@pytest.mark.parametrize("days", [(1, 15), (1, 16), (15, 31), (10, 25), (1, 11, 21)])
def test_fixed_days_of_the_month_are_continued(days):
    months = pd.period_range("2022-01", periods=27, freq="M")
    stamps = [date(m.year, m.month, min(day, m.days_in_month)) for m in months for day in days]
    data = read({"time": stamps[:-5], "y": noise(len(stamps) - 5)})
    assert ends(data, 5) == stamps[5:]
    assert data.frequency.seasons() == {"month": len(days), "year": 12 * len(days)}
    monthly = read({"time": stamps, "y": [2.0] * len(stamps)}, step="1mo", combine="sum")
    assert monthly.frame["y"].to_list() == [2 * len(days)] * 27


@pytest.mark.parametrize(("last", "whole"), [(date(2024, 11, 28), 10), (date(2024, 11, 30), 11)])
@pytest.mark.parametrize("combine", ["sum", "mean"])
def test_a_month_of_readings_is_whole_only_with_its_last_day(last, whole, combine):
    days = pl.date_range(date(2024, 1, 1), last, eager=True)
    assert (
        len(read({"time": days, "y": noise(len(days))}, step="1mo", combine=combine).observed)
        == whole
    )


def test_a_mistyped_year_is_left_out_but_a_log_may_resume():
    days = times(400, "1d").dt.date()
    typo = days.clone().scatter(100, date(2025, 4, 10))
    with pytest.warns(BoutonWarning, match="2025-04-10 in row 101"):
        assert ends(read({"time": typo, "y": noise(400)}))[-1] == days[-1]
    resumed = days.clone().scatter(399, date(2025, 3, 1))
    assert ends(read({"time": resumed, "y": noise(400)}))[-1] == date(2025, 3, 1)


def holidays_of(step, start, place="US"):
    layout, data = layout_of({"time": times(30, step, start), "y": noise(30)}, holidays=place)
    data = layout.with_calendar(data, 10)
    return {day: name for day, name in zip(ends(data), data.frame[HOLIDAY], strict=True) if name}


def test_holidays_fall_in_their_steps_and_reach_into_the_future(monkeypatch):
    assert holidays_of("1d", date(2024, 6, 1)).keys() == {date(2024, 6, 19), date(2024, 7, 4)}
    assert holidays_of("1w", date(2024, 6, 3))[date(2024, 11, 25)].startswith("Thanksgiving")
    assert holidays_of("1w", date(2024, 6, 2))[date(2024, 12, 1)].startswith("Thanksgiving")
    assert len(holidays_of("1h", datetime(2024, 7, 3, 12))) == 24
    monkeypatch.setenv("LANGUAGE", "de")
    assert holidays_of("1d", date(2024, 1, 2), "de-by") == {date(2024, 1, 6): "Epiphany"}


@pytest.mark.parametrize(("place", "message"), [("Narnia", "country's code"), ("US-ZZ", "AK, AL")])
def test_an_unknown_place_is_refused(place, message):
    with pytest.raises(InputError, match=message):
        read(series_of(noise(30)), holidays=place)


def test_holidays_need_no_future_rows(tmp_path):
    days = pl.date_range(date(2021, 1, 1), date(2024, 7, 1), eager=True)
    calendar = USFederalHolidayCalendar().holidays("2021", "2025")
    sold = 100 - 60 * days.is_in(list(calendar.date)).to_numpy() + noise(len(days))
    log = pl.DataFrame({"time": days, "y": sold})
    forecaster = forecast(log, 5, every_step=True, holidays="US", epochs=30)
    coming = forecaster.upcoming["forecast"].to_numpy()
    assert coming[2] < 70 < 90 < np.delete(coming, 2).min()
    forecaster.save(tmp_path / "f.bouton")
    assert_frame_equal(bouton.load(tmp_path / "f.bouton").predict(log), forecaster.upcoming)


@pytest.fixture(scope="module")
def long():
    keys = pl.DataFrame({"store": ["east", "east", "west"], "item": [7, 10, 7], "size": [1, 9, 90]})
    rows = series_of(noise(80), "1d").join(keys, how="cross")
    return rows.with_columns(y=pl.col("size") * (10 + noise(240))).drop("size")


@pytest.mark.parametrize("series", [["store", "item"], "store,item"])
def test_several_columns_tell_the_series_apart(long, series, tmp_path):
    forecaster = forecast(long, series=series)
    upcoming = forecaster.upcoming
    assert upcoming["store", "item"].rows() == [("east", 7), ("east", 10), ("west", 7)]
    assert upcoming["forecast"].to_list() == pytest.approx([10, 90, 900], rel=0.1)
    forecaster.save(tmp_path / "f.bouton")
    assert_frame_equal(bouton.load(tmp_path / "f.bouton").predict(long), upcoming)
    with pytest.raises(InputError, match=r"--series .store. --series .item."):
        read(long.filter(store="east"), series="store")


@pytest.mark.parametrize("options", [{"target": ["east", "west"]}, {"target": None, "wide": True}])
def test_a_wide_table_gives_what_its_long_form_does(long, options, tmp_path):
    wide = long.filter(item=7).pivot("store", index="time", values="y")
    melted = wide.unpivot(index="time", variable_name="series")
    forecaster, expected = (
        forecast(wide, **options),
        forecast(melted, None, "value", series="series"),
    )
    assert_frame_equal(forecaster.backtest, expected.backtest)
    forecaster.save(tmp_path / "f.bouton")
    reordered = wide["west", "time", "east"]
    assert_frame_equal(bouton.load(tmp_path / "f.bouton").predict(reordered), expected.upcoming)


def test_a_wide_tables_total_and_row_numbers_are_no_series():
    wide = series_of(noise(20), z=noise(20, 1)).with_columns(all=pl.col("y") + pl.col("z"))
    assert read(wide.with_row_index(), None, wide=True).labels.to_list() == ["y", "z"]


def test_a_wide_table_may_have_series_columns_too():
    wide = pl.concat(series_of([n + 1.0] * 9, z=[n + 11] * 9, shop=[n] * 9) for n in (0, 1))
    data = read(wide, ["y", "z"], series="shop")
    assert data.keys.rows() == [("y", 0), ("y", 1), ("z", 0), ("z", 1)]
    assert data.numbers("value")[data.latest].tolist() == [1, 2, 11, 12]


@pytest.mark.parametrize("ahead", [12, "12", np.int64(12)])
def test_a_bare_number_ahead_is_in_steps(ahead):
    upcoming = forecast(series_of(noise(90), "1mo"), ahead, epochs=1).upcoming
    assert upcoming["time"].item() == datetime(2032, 6, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ahead": 0}, "1 or more"),
        ({"ahead": 1.5}, "length of time"),
        ({"target": None}, "Name the column"),
        ({"wide": True}, "leave it or --target out"),
        ({"target": ["y", "sky"]}, "'sky' has labels"),
        ({"target": "sky", "gaps": "zero"}, "'sky' has labels"),
        ({"target": None, "combine": "count", "known": "sky"}, "would be counted"),
        ({"windows": 0}, "--windows must be"),
        ({"windows": 50, "ahead": 3}, "room for .* windows of 3 steps"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        forecast(series_of(noise(60), sky=["fair", "dull"] * 30), **options)


def test_a_shop_without_rows_on_holidays_is_closed_then():
    closed = holidays.US(years=range(2024, 2027))
    days = [d for d in times(1085, "1d").dt.date() if d.weekday() < 6 and d not in closed]
    log = pl.DataFrame({"time": days, "y": 200 + 5 * noise(len(days))})
    forecaster = forecast(log, step="1w", combine="sum", holidays="US")
    assert forecaster.summary.steps >= 154
    assert forecaster.upcoming["time"][0] == date(2026, 12, 27)
    assert forecaster.upcoming["forecast"][0] == pytest.approx(5 * 200, rel=0.05)
    with pytest.warns(UserWarning, match="no rows on holidays"):
        read(log, holidays="US")
    lossy = log.sample(fraction=0.9, seed=0).sort("time")
    assert read(lossy, combine="sum", holidays="US").frame["y"].min() > 0


@pytest.mark.parametrize("change", [date(2024, 3, 31), date(2024, 10, 27)])
def test_the_days_pattern_follows_the_clock_through_its_change(change):
    start, end = (change + timedelta(days) for days in (-30, 4))
    hours = pl.datetime_range(start, end, "1h", time_zone="Europe/London", eager=True)
    is_open = pl.col("time").dt.hour().is_between(8, 16)
    log = pl.DataFrame({"time": hours}).with_columns(y=100 + 50 * is_open + noise(len(hours)))
    day = pl.col("time").dt.date()
    forecaster = forecast(log.filter(day < change), "2d", every_step=True)
    for plan in forecaster.upcoming, forecaster.predict(log.filter(day <= change)):
        assert plan.select(pl.col("forecast") - 100 - 50 * is_open).to_series().abs().max() < 5
