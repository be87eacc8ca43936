"""Numbered steps, weeks of a year, decimal years, and a column for each date."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from time_series import ends, forecast, noise, read, receipts, times

import bouton
from bouton import InputError

pytestmark = pytest.mark.filterwarnings("ignore:The ranges rest")

MONTHS = times(36, "1mo").dt.date()
SALES = 100 + np.resize([0, 0, 0, 5, 10, 30, 60, 40, 10, 0, 0, 80], 36) + noise(36)


@pytest.mark.parametrize(("name", "options"), [("month", {}), ("n", {"time": "n", "step": "1mo"})])
def test_numbered_months_are_forecast_as_dated_ones(name, options, tmp_path):
    log = pl.DataFrame({name: range(1, 37), "y": SALES})
    forecaster = forecast(log, "1y", every_step=True, **options)
    assert forecaster.upcoming["time"].to_list() == list(range(37, 49))
    assert forecaster.upcoming["forecast"].to_numpy() == pytest.approx(SALES[:12], abs=8)
    assert forecaster.totals().row(0)[:2] == (37, 48)
    forecaster.save(tmp_path / "model.bouton")
    later = log.with_columns(pl.col(name) + 1200)  # These could be years.
    assert bouton.load(tmp_path / "model.bouton").predict(later)["time"][0] == 1237
    forecaster.report(tmp_path / "report.html")
    assert forecaster.plot().get_xlim()[1] == pytest.approx(48, abs=5)


def test_steps_of_no_length_have_no_seasons_and_keep_their_numbers():
    log = {"t": [n for n in range(0, 200, 5) if n != 50], "y": SALES[:13].repeat(3)}
    forecaster = forecast(log, 2, every_step=True)
    assert forecaster.upcoming["time"].to_list() == [200, 205]
    assert list(forecaster.summary.backtest.baselines) == ["same as now", "usual value"]
    assert forecaster.summary.question == "What will y be at each of the next 2 steps?"
    with pytest.raises(InputError, match="give --ahead as a number"):
        forecast(log, "1y")


@pytest.mark.parametrize("name", ["day", "week", "hour", "period"])
def test_numbered_transactions_have_their_zeros(name):
    data = read({name: [1, 1, 2, 3, 3, 5, 6, 6], "y": [1.5] * 8}, combine="sum")
    assert (ends(data), data.frame["y"].to_list()) == ([*range(1, 7)], [3, 1.5, 3, 0, 1.5, 3])


def test_a_year_and_a_week_are_a_time():
    mondays = times(160, "1w").dt.date()
    log = {"Year": mondays.dt.iso_year(), "Week": mondays.dt.week(), "y": noise(160)}
    assert ends(read(log)) == mondays.to_list()


def test_decimal_years_are_months():
    log = {"time": np.round(2024 + np.arange(36) / 12, 3), "y": SALES}
    assert ends(read(log)) == MONTHS.to_list()


@pytest.fixture(scope="module")
def long():
    parts = [
        pl.DataFrame({"sku": sku, "time": MONTHS, "units": (size * SALES).round()})
        for size, sku in enumerate(["a", "b", "c"], 1)
    ]
    return pl.concat(parts)


def spread(long, form):
    return long.with_columns(pl.col("time").dt.to_string(form)).pivot("time", index="sku")


@pytest.mark.parametrize("form", ["%F", "%b %Y", "%Y-%m", "%b-%y", "%Y%m", "%YM%m"])
def test_a_column_for_each_date_gives_what_the_long_form_does(long, form, tmp_path):
    wide = spread(long, form)
    wide = pl.concat([wide, wide.sum().with_columns(sku=pl.lit("All"))])
    wide.with_columns(Total=pl.sum_horizontal(pl.exclude("sku"))).write_csv(tmp_path / "wide.csv")
    data, expected = read(tmp_path / "wide.csv", "units"), read(long, "units", series="sku")
    assert_frame_equal(data.frame, expected.frame, check_dtypes=False)
    assert (ends(data), data.labels.to_list()) == (ends(expected), ["a", "b", "c"])


def test_a_later_table_may_have_more_dates_or_be_long(long, tmp_path):
    early = spread(long.filter(pl.col("time").dt.year() < 2026), "%F")
    forecast(early, 1, None).save(tmp_path / "model.bouton")
    spread(long, "%F").write_parquet(tmp_path / "later.parquet")
    forecaster = bouton.load(tmp_path / "model.bouton")
    plan = forecaster.predict(tmp_path / "later.parquet")
    assert plan["time"].to_list() == [date(2027, 1, 1)] * 3
    assert_frame_equal(plan, forecaster.predict(long.rename({"units": "value"})))


def test_shops_with_numbers_like_years_stay_series():
    log = pl.DataFrame({"time": MONTHS} | {str(2001 + n): SALES + n for n in range(5)})
    assert read(log, None, wide=True).labels.to_list() == log.columns[1:]


def test_a_total_of_weeks_starts_on_its_first_day():
    forecaster = forecast(receipts(140), 2, every_step=True, step="1w", combine="sum")
    assert forecaster.totals().row(0)[:2] == (date(2024, 5, 20), date(2024, 6, 2))
    assert "for 2024-05-20 to 2024-06-02" in forecaster.page().sections[0].blocks[0]


def test_years_head_the_columns_though_every_row_grows(tmp_path):
    amounts = {str(2000 + n): [100.5 + n, 300.5 + 2 * n, 70.5 + n] for n in range(18)}
    pl.DataFrame({"land": ["a", "b", "c"], **amounts}).write_csv(tmp_path / "wide.csv")
    data = read(tmp_path / "wide.csv", None)
    assert (len(data.steps), ends(data)[-1]) == (54, date(2017, 1, 1))


def test_headings_that_may_be_day_or_month_first_are_asked_about(long):
    wide = spread(long.filter(pl.col("time").dt.year() == 2024), "%d/%m/%Y")
    with pytest.raises(InputError, match=r"The header of .*--date-order"):
        read(wide, None)
    assert ends(read(wide, None, {"date_order": "dmy"}))[:12] == MONTHS[:12].to_list()
