"""Scores by series, windows, totals, and what the command and the report show of them."""

import io
import json
import warnings

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from polars.testing import assert_frame_equal
from time_series import forecast, noise, receipts, series_of, times, wave

import bouton
from bouton import InputError
from bouton.cli.main import main
from bouton.display.page import Picture
from bouton.forecasting.backtest import Backtest

KEYS = ["store", "item"]
ERROR = pl.col("forecast") - pl.col("actual")


@pytest.fixture(scope="module")
def shops():
    """The last series is the largest, and the third turns wild in the end."""
    week, parts = np.resize([0, 0, 1, 1, 2, 5, 4], 140), []
    for place, (store, item) in enumerate(["Aa", "Ab", "Ba", "Bb"]):
        wild = np.where((place == 2) & (np.arange(140) > 120), 6, 1)
        sold = (place + 1) * (30 + 3 * week + wild * noise(140, place))
        parts.append(series_of(sold, "1d").with_columns(store=pl.lit(store), item=pl.lit(item)))
    log = pl.concat(parts).with_columns(pl.col("time").dt.date())
    return log, forecast(log, 7, series=KEYS, every_step=True, windows=3)


def test_scores_are_those_of_their_definitions(shops):
    log, forecaster = shops
    train = log.filter(pl.col("time") < forecaster.backtest["time"].min())
    scales = train.group_by(KEYS).agg(scale=pl.col("y").diff(7).abs().mean())
    scores = {
        "mase": (ERROR.abs() / pl.col("scale")).mean(),
        "wape": ERROR.abs().sum() / pl.sum("actual"),
        "bias": ERROR.sum() / pl.sum("actual"),
        "rmse": ERROR.pow(2).mean().sqrt(),
    }
    tested = forecaster.backtest.join(scales, KEYS)
    each = tested.group_by(KEYS).agg(**scores).sort(KEYS)
    assert_frame_equal(forecaster.by_series[each.columns], each)
    pooled = tested.select(**scores).row(0, named=True)
    assert {name: forecaster.scores[name] for name in scores} == pytest.approx(pooled)


def test_scores_that_would_divide_by_zero_are_left_out():
    forecaster = forecast(series_of([0.0] * 60))
    assert set(forecaster.scores) == {"rmse", "mae"}
    assert forecaster.by_series["mase", "wape", "bias"].row(0) == (None, None, None)
    assert forecaster.summary.backtest.result == "level"


@pytest.mark.parametrize("classes", ["ab", "abc"])
def test_classes_are_scored_by_series_too(classes):
    forecaster = forecast(series_of(np.random.default_rng(0).choice(list(classes), 200)))
    row = forecaster.by_series.row(0, named=True)
    assert {name: row[name] for name in forecaster.scores} == pytest.approx(forecaster.scores)


def test_windows_tile_the_end_of_the_log(shops):
    log, forecaster = shops
    own = forecaster.backtest.filter(store="A", item="a")
    assert own["time"].to_list() == log["time"][119:140].to_list()
    assert own["window", "steps_ahead"].rows() == [(w, h) for w in (1, 2, 3) for h in range(1, 8)]
    errors = forecaster.backtest.group_by("window").agg(ERROR.abs().mean()).sort("window")
    windows = forecaster.summary.backtest.windows
    assert [own.scores["mae"] for own in windows] == pytest.approx(errors["forecast"].to_list())


def test_each_window_is_trained_on_all_before_it_and_nothing_after():
    values = wave(200)
    changed = np.append(values[:-10], 100 + values[-10:])
    first, second = (
        forecast(series_of(own), 5, every_step=True, windows=3).backtest
        for own in (values, changed)
    )
    moved = (first["forecast"] != second["forecast"]).to_list()
    assert moved == [False] * 10 + [True] * 5


def test_a_large_gap_is_not_called_level():
    record = forecast(series_of(noise(60)), windows=2).record.backtest
    backtest = Backtest.of_windows(record.data, record.spec, 2)
    errors = backtest.baselines[backtest.best_baseline()] - backtest.actual[:, None]
    for factor, result in (1.5, "worse"), (0.57, "better"):
        uneven = np.array([[0], [factor * np.linalg.norm(errors)]])
        found = backtest.score(np.tile(backtest.actual[:, None] + uneven, 5))
        assert (found.result, found.skill) == (result, pytest.approx(1 - factor))
        assert found.gap.startswith(f"its error is {abs(1 - factor):.0%}")


@pytest.mark.parametrize("by", [[], ["store"], KEYS, ["time"], ["item", "time"]])
def test_totals_are_the_sums_of_the_forecasts(shops, by):
    log, forecaster = shops
    parts = {"start": pl.min("time"), "end": pl.max("time"), "forecast": pl.sum("forecast")}
    upcoming = forecaster.upcoming
    expected = upcoming.group_by(by).agg(**parts).sort(by) if by else upcoming.select(**parts)
    expected, totals = expected.drop("time", strict=False), forecaster.totals(by)
    assert_frame_equal(totals[expected.columns], expected, rel_tol=0.02)
    assert (totals["low_80"] < totals["forecast"]).all()
    assert (totals["forecast"] < totals["high_80"]).all()
    assert_frame_equal(forecaster.totals(by, log), totals)


def test_the_usual_totals_are_one_table(shops):
    totals = shops[1].totals()
    assert totals.columns[:5] == [*KEYS, "start", "end", "forecast"]
    assert totals["forecasts"].to_list() == [28] + [14] * 4 + [7] * 4 + [4] * 7
    with pytest.raises(InputError, match="Did you mean 'store'"):
        shops[1].totals("stor")


def test_a_series_that_ended_is_in_no_total(shops):
    log, forecaster = shops
    ended = log.filter((pl.col("store") == "A") | (pl.col("time") < log["time"][100]))
    assert forecaster.totals("store", ended)["store"].to_list() == ["A"]


def test_the_report_shows_the_largest_and_the_worst_series(shops):
    sections = {section.title: section.blocks for section in shops[1].page().sections}
    for title, name in ("Largest series", "B / b"), ("Worst series", "B / a"):
        table, picture, _ = sections[title]
        assert table.rows[0][0] == picture.title == name
        picture.draw(ax := Figure().add_subplot())
        assert ax.get_title("right") == name
    assert all(isinstance(block, Picture) for block in sections["Trend, seasons and effects"])


def test_the_components_of_a_series_are_drawn(shops):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    figure = shops[1].plot_components(("A", "b"))
    pyplot.close(figure)
    assert np.nanmean(figure.axes[0].lines[1].get_ydata()) == pytest.approx(71, rel=0.05)


def test_the_picture_of_a_log_from_before_1970_has_its_steps():
    log = {"time": times(90, "1mo").dt.offset_by("-80y"), "y": noise(90)}
    assert len(forecast(log).plot(Figure().add_subplot(), steps=48).lines[0].get_ydata()) == 48


def test_one_command_writes_the_tables(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    receipts(items=("tea", "jam")).write_csv("sales.csv")
    words = "forecast sales.csv --target y --series item --combine sum --ahead 3 --every-step"
    words = [*words.split(), "--effort", "low", "--epochs", "2", "--threads", "1"]
    assert (
        main([*words, "-o", "plan.csv", "--totals", "t.csv", "--by-series", "s.csv", "--json"]) == 0
    )
    result = json.loads(capsys.readouterr().out)
    for key, path in {"forecast": "plan.csv", "totals": "t.csv", "by_series": "s.csv"}.items():
        assert_frame_equal(pl.DataFrame(result[key]), pl.read_csv(path))
    assert isinstance(bouton.load(result["model"]), bouton.Forecaster)
    assert main(["predict", result["model"], "sales.csv", "--totals", "-o", "again.csv"]) == 0
    assert_frame_equal(pl.read_csv("again.csv"), pl.read_csv("t.csv"))
    assert main([*words, "--forecast", "-"]) == 0
    assert_frame_equal(pl.read_csv(io.StringIO(capsys.readouterr().out)), pl.read_csv("plan.csv"))
    assert main([*words, "--forecast", "-", "--json"]) == 2


def test_newer_data_is_scored_by_series(shops, tmp_path, capsys):
    log = shops[0]
    early = log.filter(pl.col("time") < log["time"][110])
    forecast(early, 2, series=KEYS).save(model := str(tmp_path / "shops.bouton"))
    result = bouton.load(model).evaluate(log)
    assert (
        result.backtest.join(log, [*KEYS, "time"])
        .select(pl.col("y") == pl.col("actual"))["y"]
        .all()
    )
    each = result.backtest.group_by(KEYS).agg(mae=ERROR.abs().mean()).sort(KEYS)
    assert_frame_equal(result.by_series[each.columns], each)
    log.write_csv(newer := str(tmp_path / "newer.csv"))
    main(["evaluate", model, newer, "--by-series", str(tmp_path / "each.csv"), "--json"])
    assert_frame_equal(pl.read_csv(tmp_path / "each.csv")[each.columns], each)
    printed = json.loads(capsys.readouterr().out)
    assert printed["scores"] == pytest.approx(result.scores)
    assert_frame_equal(pl.DataFrame(printed["by_series"])[each.columns], each)
    main(["evaluate", model, newer])
    assert "B / a" in capsys.readouterr().out.partition("Worst series")[2].splitlines()[3]


@pytest.mark.parametrize("every_step", [True, False])
def test_a_total_names_the_series_whose_rows_stop_early(shops, every_step):
    log = shops[0]
    forecaster = shops[1] if every_step else forecast(log, 7, series=KEYS)
    with pytest.warns(UserWarning, match="lack the last steps of 'B / b',"):
        forecaster.totals("time", log.head(-1))
    with warnings.catch_warnings(action="error"):
        forecaster.totals("time", log), forecaster.totals(KEYS, log.head(-1))


def test_a_backtest_that_stops_short_of_the_horizon_says_so(caplog):
    forecast(series_of(noise(20), "1mo"), 12, every_step=True)
    assert "room for only 4 steps ahead" in caplog.text
