"""Lists of transactions, against pandas' resampling."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from time_series import ends, forecast, layout_of, read, receipts, series_of, times

import bouton
from bouton import InputError
from bouton.core.notices import BoutonWarning
from bouton.files.options import ReadOptions

DAY = pl.col("time").dt.date()
SUM = {"step": "1d", "combine": "sum"}


def values(data):
    pairs = zip(ends(data), data.frame[data.target], strict=True)
    return {when: value for when, value in pairs if value is not None}


def resampled(sales, rule, how="sum"):
    found = pd.Series(sales["y"].to_list(), sales["time"].to_list()).resample(rule).agg(how)
    return {when.date(): value for when, value in found.items()}


@pytest.mark.parametrize("how", ["sum", "count"])
@pytest.mark.parametrize("daily", [0.3, 1.5, 40])
@pytest.mark.parametrize("stamp", [pl.col("time"), DAY, pl.col("time").dt.truncate("1m")])
def test_days_are_the_calendars_and_empty_ones_are_zero(how, daily, stamp):
    sales = receipts(daily=daily)
    assert values(read(sales.with_columns(stamp), step="1d", combine=how)) == resampled(
        sales, "D", how
    )


@pytest.mark.parametrize(("step", "rule"), [("1w", "W"), ("1mo", "ME"), ("1q", "QE")])
@pytest.mark.parametrize("stamp", [pl.col("time"), DAY])
def test_periods_that_the_log_only_touches_are_left_out(step, rule, stamp):
    sales = receipts(800).filter(DAY.is_between(date(2024, 1, 4), date(2026, 2, 25)))
    found = values(read(sales.with_columns(stamp), step=step, combine="sum"))
    assert found == dict(list(resampled(sales, rule).items())[1:-1])


def test_a_month_is_whole_that_ends_on_closed_days():
    sales = receipts(182).filter(DAY.dt.weekday() < 6)  # June 30 is a Sunday.
    assert values(read(sales, step="1mo", combine="sum")) == resampled(sales, "ME")


def test_a_day_that_is_cut_off_at_noon_is_left_out():
    sales = receipts(60, 50).filter(pl.col("time") < datetime(2024, 2, 20, 12))
    assert max(values(read(sales, **SUM))) == date(2024, 2, 19)


def test_days_follow_the_local_clock():
    sales = receipts(120).with_columns(pl.col("time").dt.replace_time_zone("UTC"))
    local = sales.with_columns(pl.col("time").dt.convert_time_zone("Australia/Sydney"))
    found, expected = values(read(sales, zone="Australia/Sydney", **SUM)), resampled(local, "D")
    assert found.items() <= expected.items()
    assert len(found) >= len(expected) - 2


def test_hours_are_named_by_their_start_and_closed_ones_do_not_exist():
    sales = receipts(30, 40)
    found = values(read(sales, step="1h", combine="sum"))
    hourly = sales.group_by(pl.col("time").dt.truncate("1h")).agg(pl.sum("y"))
    assert {when: sold for when, sold in found.items() if sold} == dict(hourly.rows())
    assert {when.hour for when in found} == set(range(9, 18))


def test_closed_days_stay_closed_unless_one_has_a_sale():
    sales = receipts()
    weekdays = sales.filter(DAY.dt.weekday() < 7)
    assert {day.weekday() for day in values(read(weekdays, **SUM))} == set(range(6))
    once = sales.filter((DAY.dt.weekday() < 7) | (date(2024, 2, 4) == DAY))
    assert values(read(once, **SUM)) == resampled(once, "D")


def test_each_series_runs_from_its_first_row_to_the_end_of_the_log():
    sales = receipts(items=("old", "new", "tea"))
    is_early = date(2024, 3, 1) > DAY
    sales = sales.filter((pl.col("item") == "tea") | ((pl.col("item") == "old") == is_early))
    data = read(sales, series="item", **SUM)
    for code, item in enumerate(data.labels):
        own = values(data.filter(data.series == code))
        expected = resampled(sales.filter(item=item), "D")
        assert (min(own), max(own)) == (min(expected), date(2024, 4, 29))
        assert own == dict.fromkeys(own, 0) | expected


@pytest.mark.parametrize("target", [None, "orders", "item", "time"])
def test_rows_are_counted_under_any_name(target):
    sales = receipts(daily=2)
    assert values(read(sales, target, combine="count")) == resampled(sales, "D", "count")


def test_sales_of_one_at_most_are_still_an_amount():
    sales = receipts(300, 0.3).select(DAY).unique()
    assert "low_80" in forecast(sales, target=None, combine="count").upcoming.columns


def test_a_step_without_a_way_to_combine_is_asked_about():
    with pytest.raises(InputError, match=r"list of transactions.*--combine sum"):
        read(receipts(), step="1d")
    assert read(receipts(), step="1d", combine="last").frame["y"].min() >= 2
    assert read(series_of(np.arange(96.0)), step="1d").frame["y"].to_list() == [23, 47, 71, 95]


def test_a_daily_table_that_omits_its_zeros():
    sold = np.random.default_rng(0).poisson(1.5, 200).clip(np.isin(range(200), (0, 199)))
    sparse = series_of(sold, "1d").filter(pl.col("y") > 0)
    for options in {"combine": "sum"}, {"gaps": "zero"}:
        assert read(sparse, **options).frame["y"].to_list() == sold.tolist()
    with pytest.warns(BoutonWarning, match="give --gaps zero"):
        assert len(read(sparse).steps) == len(sparse)
    assert len(read(sparse, combine="sum", gaps="missing").steps) == len(sparse)


def test_readings_keep_their_gaps_and_a_sum_needs_its_readings():
    hours = np.ones(24 * 30)
    hours[24 * 3 : 24 * 4] = hours[24 * 9 + 2 : 24 * 9 + 8] = np.nan
    data = read(series_of(hours).drop_nans(), **SUM)
    assert values(data) == {date(2024, 1, day): 24 for day in range(1, 31) if day not in (4, 10)}


def test_a_long_gap_across_all_series_draws_a_warning():
    sales = receipts(items=("a", "b"))
    is_lost = DAY.is_between(date(2024, 2, 5), date(2024, 2, 18))
    read(sales.filter(~is_lost | (pl.col("item") == "a")), series="item", **SUM)
    with pytest.warns(BoutonWarning, match="nothing at all for 14 steps, from 2024-02-05"):
        read(sales.filter(~is_lost), series="item", **SUM)
    assert values(read(sales.filter(~is_lost), gaps="short", **SUM)) == {
        day: sold
        for day, sold in resampled(sales, "D").items()
        if not date(2024, 2, 5) <= day <= date(2024, 2, 18)
    }
    assert "nothing at all" in forecast(sales.filter(~is_lost), **SUM).summary.warnings[0]


def test_an_empty_step_has_its_known_values_so_they_do_not_give_it_away():
    sales = receipts(daily=3, items=("a", "b")).with_columns(
        heat=DAY.dt.ordinal_day(), price=pl.col("item").replace_strict({"a": 2.5, "b": 4.0})
    )
    data = read(sales, series="item", known=["heat", "price"], **SUM)
    assert data.frame["price"].to_list() == np.array([2.5, 4])[data.series].tolist()
    open_days = set(sales.select(DAY).to_series())
    for day, heat in zip(ends(data), data.frame["heat"], strict=True):
        assert heat == day.timetuple().tm_yday or (heat and day not in open_days)


def test_a_likely_typo_and_an_empty_cell_are_told(caplog):
    sales = receipts()
    sales[5, "item"], sales[9, "y"] = "tea.", None
    read(sales, series="item", **SUM)
    assert "may be typos: 'tea.'" in caplog.text
    assert "1 row without 'y' added nothing" in caplog.text


def test_the_future_rows_of_a_known_column_are_no_sales():
    sales = receipts(daily=3).with_columns(price=2.0)
    days = times(3, "1d", datetime(2024, 4, 30)).cast(sales["time"].dtype)
    log = pl.concat([sales, pl.DataFrame({"time": days, "price": 3.0})], how="diagonal")
    data = read(log, known="price", **SUM)
    assert values(data) == resampled(sales, "D")
    assert data.frame[-3:]["y", "price"].rows() == [(None, 3)] * 3


def test_a_saved_forecaster_keeps_its_rule_on_rows_that_look_regular(tmp_path):
    sales = receipts(daily=1.5)
    (trained := forecast(sales, **SUM)).save(tmp_path / "f.bouton")
    loaded = bouton.load(tmp_path / "f.bouton")
    assert_frame_equal(loaded.predict(sales), trained.upcoming)
    days = pl.DataFrame({"time": times(30, "1d") + timedelta(hours=12), "y": 3})
    later = loaded.layout.read(days.filter(date(2024, 1, 9) != DAY), ReadOptions())
    assert later.frame["y"].to_list() == [3] * 8 + [0] + [3] * 21


def test_a_layout_from_before_the_rule_fills_nothing():
    layout, data = layout_of(sales := receipts(daily=1), **SUM)
    saved = {key: value for key, value in layout.to_json().items() if key != "rule"}
    assert (
        data.frame["y"].min()
        == 0
        < layout.from_json(saved).read(sales, ReadOptions()).frame["y"].min()
    )


@pytest.mark.parametrize("year", [1924, 2025, 2042])
def test_a_mistyped_year_adds_no_years_of_zeros(year):
    sales = receipts()
    typo = sales[300].with_columns(pl.col("time").dt.replace(year=year))
    with pytest.warns(BoutonWarning, match=f"such as {year}-.* in row 301"):
        found = values(read(pl.concat([sales[:300], typo, sales[300:]]), **SUM))
    assert found == resampled(sales, "D")


def test_a_known_column_stands_for_its_whole_week():
    """Wednesday's offer shows in the week, whichever days have many rows or none."""
    days = times(28, "1d").dt.date()
    wednesday = days == date(2024, 1, 10)
    calendar = pl.DataFrame({"time": days, "offer": wednesday, "y": 2}).with_columns(
        event=pl.when("offer").then(pl.lit("fair")).otherwise(pl.lit("ordinary"))
    )
    busy = pl.concat([calendar, *[calendar.filter("offer")] * 9]).with_columns(item=pl.lit("a"))
    slow = calendar.filter(~wednesday).with_columns(item=pl.lit("b"))
    log = pl.concat([busy, slow]).with_columns(
        price=pl.col("item").replace_strict({"a": 1, "b": 5})
    )
    known = ["offer", "event", "price"]
    layout, data = layout_of(log, series="item", known=known, step="1w", combine="sum")
    assert data.frame["offer"].to_list() == pytest.approx([0, 1 / 7, 0, 0] * 2)
    assert data.frame["event"].to_list() == ["ordinary", "fair", "ordinary", "ordinary"] * 2
    assert data.frame["price"].to_list() == [1] * 4 + [5] * 4
    saved = type(layout).from_json(layout.to_json())
    assert_frame_equal(saved.read(log, ReadOptions()).frame, data.frame)


def test_an_offer_in_midweek_moves_the_weekly_forecast():
    rng = np.random.default_rng(0)
    offer = np.zeros((62, 7))
    offer[:, 2] = [*(rng.random(60) < 0.3), 1, 0]
    sold = rng.poisson(50 + 200 * offer.ravel()).tolist()[:-14] + [None] * 14
    log = series_of(sold, "1d", offer=offer.ravel())
    forecaster = forecast(log, 2, every_step=True, known="offer", step="1w", combine="sum")
    assert forecaster.upcoming["forecast"].to_list() == pytest.approx([550, 350], rel=0.07)
