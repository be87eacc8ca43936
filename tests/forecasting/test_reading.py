from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from time_series import START, ends, read, series_of, times

from bouton import InputError
from bouton.forecasting.data.durations import DAY, HOUR, MINUTE, Duration
from bouton.forecasting.hybrid.features import FeatureBuilder
from bouton.forecasting.hybrid.lags import Lags
from bouton.forecasting.spec import ForecastSpec, Samples


def stamped(stamps):
    return pl.DataFrame({"time": stamps, "y": np.arange(len(stamps), dtype=float)})


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("90m", Duration(90 * MINUTE)),
        ("1h30m", Duration(90 * MINUTE)),
        ("15 mins", Duration(15 * MINUTE)),
        ("2 Days", Duration(2 * DAY)),
        ("1H", Duration(HOUR)),
        ("500ms", Duration(500_000)),
        ("1q", Duration(months=3)),
        ("1y6mo", Duration(months=18)),
        (timedelta(hours=2), Duration(2 * HOUR)),
    ],
)
def test_durations_are_read(given, meant):
    assert Duration.parse("--ahead", given) == meant


@pytest.mark.parametrize("given", ["", "3", 3, "0h", "-1h", "1.5h", "1M", "1mo1d", "5ns", "9999y"])
def test_what_is_no_clear_duration_is_refused(given):
    with pytest.raises(InputError, match="--ahead"):
        Duration.parse("--ahead", given)


@pytest.mark.parametrize(
    "step", ["100ms", "1s", "15m", "7m", "1h", "6h", "1d", "1w", "4w", "1mo", "3mo", "1y"]
)
def test_the_frequency_is_inferred_through_gaps_and_continued(step):
    stamps = times(61, step, datetime(2021, 3, 5, 9, 7))
    kept = np.delete(np.arange(60), [3, 4, 20, 41])
    data = read(stamped(stamps.gather(kept)))
    assert data.frequency.step == Duration.parse("step", step)
    assert (data.steps - data.steps[0]).tolist() == kept.tolist()
    assert ends(data, 1) == stamps.gather(kept + 1).to_list()


def test_month_ends_stay_month_ends():
    data = read(stamped(times(14, "1mo", date(2023, 1, 1)).dt.month_end()))
    assert ends(data, 1)[-2:] == [date(2024, 2, 29), date(2024, 3, 31)]


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"TM": lambda t: t.dt.to_string("%Y%m%d%H%M").cast(int)}, {}),
        ({"timestamp": lambda t: t.dt.epoch("s")}, {}),
        ({"when": lambda t: t.dt.epoch("ms")}, {"time": "when"}),
        ({"d": lambda t: t.dt.date(), "t": lambda t: t.dt.time()}, {}),
        ({"d": lambda t: t.dt.date(), "h": lambda t: t.dt.hour()}, {"time": ["d", "h"]}),
        ({"d": lambda t: t.dt.date(), "h": lambda t: t.dt.hour()}, {"time": "D, h"}),
        *(
            ({"d": lambda t: t.dt.date(), "Time": lambda t, f=form: t.dt.to_string(f)}, {})
            for form in ("%H.%M.%S", "%H.%M", "%Hh%M", "%H%M", "%H%M%S")
        ),
        ({"when": lambda t: t.dt.to_string("%F %H.%M.%S")}, {}),
        ({"when": lambda t: t.dt.to_string("%d %b %Y %Hh%M")}, {}),
        ({n: lambda t, n=n: getattr(t.dt, n)() for n in ("year", "month", "day", "hour")}, {}),
    ],
)
def test_the_ways_to_write_a_time_agree(columns, options):
    stamps = times(60)
    table = {"y": np.arange(60.0)} | {name: spell(stamps) for name, spell in columns.items()}
    found = ends(read(pl.DataFrame(table), **options))
    assert [moment.replace(tzinfo=None) for moment in found] == stamps.to_list()


def test_years_alone_are_a_time():
    assert ends(read({"Year": [1990, 1991, 1992], "y": [1, 2, 4]}), 1)[-1] == date(1993, 1, 1)


@pytest.mark.parametrize("order", [np.arange(50)[::-1], np.random.default_rng(0).permutation(50)])
def test_unsorted_rows_are_sorted_and_that_is_said(order, caplog):
    data = read(series_of(np.arange(50.0))[order])
    assert data.frame["y"].to_list() == list(range(50))
    assert "sorted by time" in caplog.text


@pytest.mark.parametrize(
    ("combine", "value"), [("last", 5), ("mean", 6), ("max", 7), ("min", 5), ("sum", 12)]
)
def test_an_extra_report_joins_the_step_after_it(combine, value, caplog):
    extra = pl.DataFrame({"time": [START + timedelta(hours=4, minutes=3)], "y": [7.0]})
    options = {} if combine == "last" else {"combine": combine}
    data = read(pl.concat([series_of(np.arange(12.0)), extra]), **options)
    assert data.frame["y"].to_list() == [0, 1, 2, 3, 4, value, *range(6, 12)]
    assert f"several observations (1 step), the {combine}" in caplog.text


def test_a_logger_that_runs_a_little_late_or_early_has_one_observation_a_step():
    late = np.random.default_rng(0).integers(-20, 20, 200)
    data = read(stamped([START + timedelta(hours=h, seconds=int(s)) for h, s in enumerate(late)]))
    assert (data.frequency.step, set(np.diff(data.steps))) == (Duration(HOUR), {1})


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=30)
@given(st.lists(st.sampled_from([1, 7, 60, 61, 3600, 86_400, 2_700_000]), min_size=3, max_size=40))
def test_no_step_holds_an_observation_stamped_after_it(gaps):
    stamps = [START + timedelta(seconds=int(total)) for total in np.cumsum(gaps)]
    data = read(stamped(stamps))
    for end, before, row in zip(ends(data), ends(data, -1), data.frame["y"], strict=True):
        if data.frequency.dates:
            end, before = (datetime.combine(day, time.max) for day in (end, before))
        assert before < stamps[int(row)] <= end


def test_hours_are_summed_by_day_when_asked_but_not_those_of_a_half_day():
    data = read(series_of(np.full(24 * 4 + 12, 2.0)), step="1d", combine="sum")
    assert data.frame["y"].to_list() == [48, 48, 48, 48, None]
    assert ends(data)[0] == date(2024, 1, 1)


def test_days_are_summed_by_month():
    data = read(
        stamped(times(91, "1d", date(2024, 1, 1))).with_columns(y=1.0), step="1mo", combine="sum"
    )
    assert data.frame["y"].to_list() == [31, 29, 31]
    assert ends(data) == [date(2024, 1, 31), date(2024, 2, 29), date(2024, 3, 31)]


def test_where_most_timestamps_repeat_the_cure_is_named():
    days = {"Date": times(96).dt.date(), "Hour": times(96).dt.hour(), "y": np.arange(96)}
    with pytest.raises(InputError, match=r"--time .Date. --time .Hour."):
        read(days)
    shops = pl.concat(series_of(np.arange(30.0), shop=[shop] * 30) for shop in "ab")
    with pytest.raises(InputError, match=r"--series .shop."):
        read(shops)


def test_weekdays_are_recognised_and_a_holiday_is_a_gap_that_shifts_no_lag(caplog):
    stamps = times(24 * 35)
    stamps = stamps.filter((stamps.dt.weekday() < 6) & (stamps.dt.date() != date(2024, 1, 17)))
    data = read(pl.DataFrame({"time": stamps, "y": stamps.dt.epoch("s") / 3600}))
    assert "none on Saturday or Sunday" in caplog.text
    assert "missing for 24 steps in 1 gap" in caplog.text
    assert ends(data, 1)[-1] == datetime(2024, 2, 5)
    rows = np.arange(len(stamps))
    samples, spec = Samples(rows, 1 + 0 * rows), ForecastSpec("y", "", 1)
    builder = FeatureBuilder(data, samples, spec, Lags.choose(data, 1))
    features = {feature.name: feature.values for feature in builder.build((), ())}
    week = data.numbers("y") - features["y, a week ago"]
    assert set(week[~np.isnan(week)]) == {168}
    assert np.isnan(week).sum() == 120 + 24


def test_opening_hours_are_recognised():
    stamps = times(24 * 21)
    data = read(stamped(stamps.filter(stamps.dt.hour().is_between(9, 16))))
    assert set(np.diff(data.steps)) == {1}
    assert data.frequency.horizon(Duration(DAY)) == 8
    assert ends(data, 1)[-1] == datetime(2024, 1, 22, 9)


@pytest.mark.parametrize("zone", ["Europe/Paris", "Europe/London"])
@pytest.mark.parametrize("given_as", ["UTC", None])
def test_local_midnights_are_daily_through_daylight_saving(zone, given_as):
    midnights = times(330, "1d").dt.replace_time_zone(zone).dt.convert_time_zone(given_as or zone)
    data = read(stamped(midnights))
    assert (data.frequency.step, set(np.diff(data.steps)), len(data.steps)) == (
        Duration(DAY),
        {1},
        330,
    )


@pytest.mark.parametrize("day", [datetime(2024, 3, 30), datetime(2024, 10, 26)])
def test_hours_keep_their_length_when_clocks_change(day, caplog):
    true = times(72, "1h", day.replace(tzinfo=UTC)).dt.convert_time_zone("Europe/Paris")
    on_the_wall = stamped(true.dt.replace_time_zone(None))
    for data in (
        read(stamped(true)),
        read(on_the_wall, zone="Europe/Paris"),
        read(on_the_wall.reverse(), zone="Europe/Paris"),
    ):
        assert data.frequency.to_times(data.steps).equals(true)
        assert data.frame["y"].to_list() == list(range(72))
    assert "clocks of Europe/Paris change" in caplog.text
    read(on_the_wall)
    assert ("give --zone" if day.month == 3 else "several observations (1 step)") in caplog.text


def test_a_stray_timestamp_decades_away_costs_nothing():
    stamps = pl.concat([pl.Series("time", [datetime(1970, 1, 1)]), times(50, "1s")])
    with pytest.warns(UserWarning, match="nothing at all"):
        data = read(stamped(stamps))
    assert (len(data.steps), data.frequency.step.micros) == (51, 1_000_000)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"x": [1, 2, 3], "y": [1, 2, 3]}, {}, "no column of dates or times"),
        ({"x": [0.5, 2], "y": [1, 2]}, {"time": "x"}, "'x' holds 0.5, 2.0, which are no dates"),
        ({"t": [45000, 45001], "y": [1, 2]}, {}, "spreadsheet's day numbers"),
        ({"lead time": [3, 1], "y": [1, 2]}, {}, "which are no dates"),
        ({"t": [0, 45000, 45001, 45002], "y": [1, 2, 3, 4]}, {}, "which are no dates"),
        ({"t": [1, 2], "y": [1, 2]}, {"holidays": "US"}, "need dates"),
        ({"day": [1, 2], "y": [1, 2]}, {"step": "1w"}, "cannot gather"),
        ({"year": [2021, 2021], "week": [52, 53], "y": [1, 2]}, {}, "2021 has no week 53"),
        ({"Stamp": [45000.5, 45001.5], "y": [1, 2]}, {}, "spreadsheet's day numbers"),
        (series_of([1.0]), {}, "only one time"),
        (series_of([1.0, 2, 3]), {"step": "1m"}, "an observation every 1 hour"),
        (series_of([1.0, 2, 3]), {"zone": "Paris"}, "--zone needs a name"),
        (series_of([1.0, 2, 3]), {"known": "y"}, "only one of"),
        (series_of(["a", "b", "a"]), {"combine": "sum"}, "needs numbers"),
        (series_of([1.0, 2], h=[5, 50]), {"time": ["time", "h"]}, "takes 'h' for hours"),
    ],
)
def test_a_table_without_a_clear_time_is_refused(data, options, message):
    with pytest.raises(InputError, match=message):
        read(data, **options)


@pytest.mark.parametrize(
    ("file", "target", "mark", "share"),
    [("jfk_asos_2019_2020", "p01i", "T=0", 0.075), ("seoul_kma_2022", "RN", "RN=-9=0", 0.06)],
)
def test_published_weather_has_rain_in_the_known_share_of_hours(shared, file, target, mark, share):
    data = read(shared / "data" / "weather" / f"{file}.csv.gz", target, {"mark_value": mark})
    assert data.frequency.step == Duration(HOUR)
    assert (data.frame[target] > 0).mean() == pytest.approx(share, abs=0.002)


@pytest.mark.parametrize(
    ("cells", "first", "upcoming"),
    [
        ("2020-Q3,2020-Q4,2021-Q1", date(2020, 7, 1), date(2021, 4, 1)),
        ("2020Q3,2020q4,2021Q1", date(2020, 7, 1), date(2021, 4, 1)),
        ("2020 Q3,2020 Q4,2021 Q1", date(2020, 7, 1), date(2021, 4, 1)),
        ("Q3 2020,Q4 2020,Q1 2021", date(2020, 7, 1), date(2021, 4, 1)),
        ("2020M11,2020M12,2021M01", date(2020, 11, 1), date(2021, 2, 1)),
        ("2020-W52,2020-W53,2021-W01", date(2020, 12, 21), date(2021, 1, 11)),
    ],
)
def test_a_period_is_read_as_its_first_day(tmp_path, cells, first, upcoming):
    pl.DataFrame({"y": [1.5, 2, 3], "period": cells.split(",")}).write_csv(tmp_path / "log.csv")
    data = read(tmp_path / "log.csv")
    assert (ends(data)[0], ends(data, 1)[-1]) == (first, upcoming)


def test_an_index_of_pandas_periods_is_the_time():
    pd = pytest.importorskip("pandas")
    data = read(pd.DataFrame({"y": [1.5, 2, 3]}, pd.period_range("2020Q3", periods=3, freq="Q")))
    assert ends(data) == [date(2020, 7, 1), date(2020, 10, 1), date(2021, 1, 1)]
