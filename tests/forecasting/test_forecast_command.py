import io
import json

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from time_series import forecast, noise, series_of, wave

from bouton.cli.main import main

TINY = ["--effort", "low", "--hidden", "16", "--epochs", "4", "--threads", "1"]
NAME = "<b>$y_$"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    series_of(wave(500)).rename({"y": NAME}).write_csv("log.csv")

    def run(*words, status=0):
        assert main(words) == status
        return capsys.readouterr()

    return run


def test_the_command_saves_what_predict_and_inspect_then_use(run):
    words = "forecast", "log.csv", "--target", NAME, "--ahead", "2h", "--every-step", *TINY
    result = json.loads(run(*words, "--json", "--backtest", "past.csv").out)
    predicted = pl.read_csv(io.StringIO(run("predict", "log.bouton", "log.csv").out))
    assert predicted["forecast"].to_list() == [row["forecast"] for row in result["forecast"]]
    past = pl.read_csv("past.csv")
    assert (past["forecast"] - past["actual"]).abs().mean() == pytest.approx(
        result["scores"]["mae"]
    )
    assert "It beats the best baseline" in " ".join(run("inspect", "log.bouton").out.split())
    assert "lacks" in run("predict", "log.bouton", "past.csv", status=2).err


@pytest.mark.parametrize("question", [(), ("--above", "5")])
def test_the_report_has_pictures_and_keeps_names_as_text(run, tmp_path, question):
    shown = run("forecast", "log.csv", "--target", NAME, *question, *TINY, "--report", "r.html").out
    assert "2024-01-21 20:00" in shown
    assert "Same as now (naive)" in shown
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert page.count('"picture"') >= 3
    assert ("Calibration" in page, "Trend" in page) == (bool(question), not question)
    assert NAME not in page


def test_the_plot_shows_history_backtest_and_forecast():
    forecaster = forecast(series_of(values := wave(300)), "3h", every_step=True)
    history, backtest, upcoming = forecaster.plot(Figure().add_subplot()).lines
    furthest = forecaster.backtest.filter(steps_ahead=3)
    assert history.get_ydata() == pytest.approx(values)
    assert backtest.get_ydata() == pytest.approx(furthest["forecast"].to_numpy())
    assert np.array_equal(upcoming.get_xdata(), forecaster.upcoming["time"].to_numpy())


def test_the_plot_of_a_long_series_keeps_its_peak_and_its_gap():
    values = noise(6000)
    values[1234], values[3000:3500] = 50, np.nan
    drawn = forecast(series_of(values), epochs=1).plot(Figure().add_subplot()).lines[0].get_ydata()
    assert (len(drawn) < 1600, np.nanmax(drawn), np.isnan(drawn).sum()) == (True, 50, 1)


def test_the_demo_forecasts_the_temperature_better_than_the_baselines(run, few_frames):
    shown = " ".join(run("demo", "forecast", "-o", "demo", "--threads", "1").out.split())
    assert "It beats the best baseline, 'same as a day before'" in shown
    assert "seasons-learning.html" in shown
    assert "probability_yes" in run("predict", "demo/rain.bouton", "demo/weather.csv").out


def test_evaluate_scores_the_forecasts_that_predict_gives_after_the_training_data(run):
    newer = series_of(wave(530))
    newer.write_csv("newer.csv")
    forecaster = forecast(newer[:500], "2h")
    forecaster.save("f.bouton")
    predicted = [forecaster.predict(newer[:end])["forecast"].item() for end in range(500, 529)]
    result = json.loads(run("evaluate", "f.bouton", "newer.csv", "--json").out)
    assert (result["forecasts"], result["start"]) == (29, "2024-01-21 21:00")
    assert result["scores"]["mae"] == pytest.approx(
        (newer["y"][501:] - pl.Series(predicted)).abs().mean()
    )
    assert "Same as now" in run("evaluate", "f.bouton", "newer.csv", "--report", "r.html").out

    newer[:501].write_csv("old.csv")
    assert "up to 2024-01-21 19:00" in run("evaluate", "f.bouton", "old.csv", status=2).err
    newer[510:].write_csv("bare.csv")
    assert "Give more history" in run("evaluate", "f.bouton", "bare.csv").err
    assert "labels" in run("evaluate", "f.bouton", "newer.csv", "--labels", "x", status=2).err


def test_a_series_that_ended_early_is_named(run):
    shops = ["North"] * 60
    shops[3] = "North."
    series_of(wave(60), shop=shops).write_csv("shops.csv")
    printed = run("forecast", "shops.csv", "--target", "y", "--series", "shop", *TINY).err
    assert "times that are past: 'North.'." in " ".join(printed.split())
