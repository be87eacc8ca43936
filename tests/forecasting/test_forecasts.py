import pickle
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from oracles import RESTORE, pickled_names
from polars.testing import assert_frame_equal
from time_series import START, TINY, forecast, noise, series_of, times, wave

import bouton
from bouton import InputError
from bouton.core.notices import BoutonWarning


@pytest.fixture(scope="module")
def waves():
    data = series_of(wave(3000))
    return data, forecast(data, "6h")


def test_a_line_and_a_wave_are_forecast_down_to_their_noise(waves):
    data, forecaster = waves
    assert forecaster.scores["rmse"] < 1.07 * noise(3000)[2400:].std()
    assert forecaster.summary.backtest.result == "better"
    assert forecaster.backtest["forecast"].max() > data["y"][:2400].max() + 100


def test_intervals_have_their_nominal_coverage(waves):
    backtest = waves[1].backtest
    for nominal in 80, 95:
        covered = backtest["actual"].is_between(
            backtest[f"low_{nominal}"], backtest[f"high_{nominal}"]
        )
        assert covered.mean() == pytest.approx(nominal / 100, abs=0.05)
        assert covered.mean() == waves[1].summary.backtest.coverage[f"{nominal}%"]


def test_the_backtest_is_the_last_fifth_beside_true_baselines(waves):
    data, forecaster = waves
    backtest, y = forecaster.backtest, data["y"].to_numpy()
    assert backtest.columns[:4] == ["time", "actual", "forecast", "baseline"]
    assert_frame_equal(backtest.select("time", y="actual"), data[2400:])
    baselines = {"same as now": y[2394:-6], "same as a day before": y[2376:-24]}
    for name, baseline in (baselines | {"usual value": y[:2395].mean()}).items():
        found = forecaster.summary.backtest.baselines[name]["rmse"]
        assert found == pytest.approx(np.sqrt(np.mean((baseline - y[2400:]) ** 2)))
    assert backtest["baseline"].to_numpy() == pytest.approx(baselines["same as a day before"])


def test_a_saved_forecaster_gives_the_same_from_the_end_of_a_series(waves, tmp_path):
    data, forecaster = waves
    forecaster.save(tmp_path / "f.bouton")
    loaded = bouton.load(tmp_path / "f.bouton")
    assert loaded.summary == forecaster.summary
    assert_frame_equal(loaded.predict(data), forecaster.upcoming, check_exact=True)
    assert_frame_equal(loaded.predict(data[1000:]), forecaster.upcoming)
    with pytest.raises(InputError, match="no rows of its time series"):
        _ = loaded.backtest


@pytest.mark.parametrize(
    "options", [{}, {"series": "shop", "every_step": True}, {"above": 20}, {"target": "sky"}]
)
def test_a_pickle_keeps_everything_and_names_no_module_that_may_move(options):
    data = series_of(wave(200), shop=["a", "b"] * 100, sky=["fair", "dull", "dull", "wet"] * 50)
    forecaster = forecast(data, "2h", **options)
    copy = pickle.loads(pickle.dumps(forecaster))
    assert (copy.summary, copy.layout, copy.threads) == (forecaster.summary, forecaster.layout, 1)
    assert_frame_equal(copy.backtest, forecaster.backtest, check_exact=True)
    assert_frame_equal(copy.upcoming, forecaster.upcoming, check_exact=True)
    assert_frame_equal(copy.predict(data), forecaster.predict(data), check_exact=True)
    assert pickled_names(forecaster) == RESTORE


def test_new_data_is_continued(waves):
    later = series_of(wave(5000, seed=1))[-500:]
    (row,) = waves[1].predict(later, coverage=0.5).to_dicts()
    assert row["time"] == START + timedelta(hours=5005)
    assert row["forecast"] == pytest.approx(0.2 * 5005 + 10 * np.sin(2 * np.pi * 5005 / 24), abs=1)
    assert row["high_50"] - row["low_50"] == pytest.approx(1.35, rel=0.35)
    with pytest.warns(BoutonWarning, match="only 1 of the last 168 steps"):
        assert waves[1].predict(later[-1:])["forecast"].is_finite().all()


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (np.arange(1.0, 201), {}),
        (wave(400), {"ahead": "3h"}),
        (wave(400), {"ahead": "5h", "every_step": True}),
        (noise(400), {"above": 0.5}),
        (noise(400), {"above": 1, "ahead": "3h", "within": True}),
        (np.where(noise(400) > 0, "up", "down"), {}),
    ],
)
def test_changing_the_end_changes_no_earlier_forecast(values, options):
    data = series_of(values, x=noise(len(values), 1))
    other = pl.col("y") * 100 if data["y"].dtype.is_numeric() else pl.lit("new")
    changed = pl.concat([data[:-20], data[-20:].with_columns(y=other, x=pl.col("x") * 100)])
    first, second = (forecast(own, **options) for own in (data, changed))
    ahead = pl.col("steps_ahead") if "every_step" in options else first.question.horizon
    was_made_before = pl.col("time") - pl.duration(hours=ahead) < data["time"][-20]
    one, two = (
        f.backtest.drop("actual")[first.backtest.drop("actual").columns] for f in (first, second)
    )
    assert one.filter(was_made_before).height >= 20
    assert_frame_equal(one.filter(was_made_before), two.filter(was_made_before), check_exact=True)
    assert not one.equals(two)


@pytest.mark.parametrize("options", [{}, {"above": 0}])
@pytest.mark.parametrize("seed", [0, 1])
def test_white_noise_shows_no_skill_and_that_is_said(seed, options):
    data = series_of(noise(2000, seed), x=noise(2000, 9))
    with pytest.warns(BoutonWarning, match="the baseline 'usual"):
        forecaster = bouton.forecast(data, "y", "1h", **TINY | options)
    assert abs(forecaster.summary.backtest.skill) < 0.025


@pytest.mark.parametrize("slope", [1, -1])
def test_a_ramp_is_followed_past_the_values_seen(slope):
    ramp = 100 + slope * np.arange(100.0)
    upcoming = forecast(series_of(ramp, "1mo"), "6mo", every_step=True).upcoming
    assert upcoming["forecast"].to_numpy() == pytest.approx(
        ramp[-1] + slope * np.arange(1, 7), abs=0.1
    )


def test_a_count_is_not_forecast_below_zero():
    counts = np.random.default_rng(0).poisson(1.0, 500)
    assert forecast(series_of(counts)).backtest["low_95"].min() == 0


def test_a_constant_is_forecast_as_that():
    assert forecast(series_of([7.0] * 60)).upcoming.row(0)[1:] == pytest.approx([7] * 5, abs=1e-3)


def test_the_units_do_not_matter():
    plain, moved = (forecast(series_of(a + b * wave(600))) for a, b in ((-50, 1), (-1e9, 1e-3)))
    assert moved.scores["rmse"] == pytest.approx(plain.scores["rmse"] / 1000, rel=0.02)


def test_another_column_that_leads_is_used():
    lead = noise(2000)
    data = series_of(5 * np.roll(lead, 1) + noise(2000, 1), x=lead)
    assert forecast(data, epochs=20).scores["rmse"] < 1.4


def test_a_known_column_is_used_and_takes_its_future_from_trailing_rows():
    sale = np.append(noise(1000) > 0.5, [True, False])
    sold = pl.Series(20 + 10 * sale + noise(1002, 1)).scatter([1000, 1001], None)
    data = series_of(sold, sale=np.where(sale, "yes", "no"))
    forecaster = forecast(data, "2h", every_step=True, known="sale", epochs=15)
    assert forecaster.upcoming["forecast"].to_numpy() == pytest.approx([30, 20], abs=1.5)
    with pytest.raises(InputError, match="needs a row for 2024-02-11 16:00 that has 'sale'"):
        forecaster.predict(data[:-2])
    assert forecast(data[:-2], known="sale").upcoming is None
    assert forecast(data).scores["rmse"] > 4


def test_series_of_any_size_share_one_model_and_never_mix():
    sizes = {"a": 1, "b": 1000, "c": 0.01}
    logs = {n: series_of(s * wave(700, ord(n)), shop=[n] * 700) for n, s in sizes.items()}
    forecaster = forecast(pl.concat(logs.values()).sort("time"), series="shop")
    for (name,), own in forecaster.backtest.group_by("shop"):
        assert (own["forecast"] - own["actual"]).pow(2).mean() ** 0.5 < 1.25 * sizes[name]
    assert_frame_equal(forecaster.predict(logs["b"]), forecaster.upcoming[1])
    (new,) = forecaster.predict(logs["b"].with_columns(shop=pl.lit("new"))).to_dicts()
    assert new["high_80"] - new["low_80"] == pytest.approx(2800, rel=0.3)


def test_probabilities_are_those_of_a_known_chain():
    rng, wet = np.random.default_rng(0), [False]
    for _ in range(5999):
        wet.append(rng.random() < (0.7 if wet[-1] else 0.1))
    data = series_of(np.array(wet) * 2.5)
    for options, chances in ({}, (0.16, 0.52)), ({"within": True}, (0.19, 0.73)):
        backtest = forecast(data, "2h", above=0, **options).backtest
        was_wet = np.array(wet[4798:-2])
        predicted = backtest["forecast"].to_numpy()
        assert (predicted[~was_wet].mean(), predicted[was_wet].mean()) == pytest.approx(
            chances, abs=0.05
        )
        actual = np.array(wet[4800:]) | (np.array(wet[4799:-1]) & bool(options))
        assert backtest["actual"].to_list() == actual.astype(int).tolist()


@pytest.mark.parametrize("classes", [(0, 1), (False, True), ("no", "yes")])
def test_two_classes_keep_their_spelling_through_files(classes, tmp_path):
    data = series_of([classes[hour % 4 == 0] for hour in range(400)])
    forecast(data, "1h", within=True).save(tmp_path / "f.bouton")
    data.write_csv(tmp_path / "log.csv")
    upcoming = bouton.load(tmp_path / "f.bouton").predict(tmp_path / "log.csv")
    assert repr(upcoming["forecast"][0]) == repr(classes[1])


def test_new_data_may_have_empty_columns_and_lack_unused_ones(tmp_path):
    data = series_of(wave(300), x=noise(300, 1), sky=["fair", "dull"] * 150, station=["K"] * 300)
    forecaster = forecast(data)
    data.drop("station").with_columns(x=None, sky=None).write_csv(tmp_path / "log.csv")
    upcoming = forecaster.predict(tmp_path / "log.csv")["forecast"][0]
    assert upcoming == pytest.approx(forecaster.upcoming["forecast"][0], abs=1)


def test_a_category_gets_a_probability_for_each_class():
    forecaster = forecast(series_of(["red", "green", "amber"] * 100), "2h", every_step=True)
    assert forecaster.upcoming["forecast"].to_list() == ["red", "green"]
    assert forecaster.upcoming["probability_red"][0] > 0.8


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "What will y be in 1 hour?"),
        ({"ahead": "3h", "every_step": True}, "What will y be at each step of the next 3 hours?"),
        ({"ahead": "2h", "above": 0.5}, "Will y be above 0.5 in 2 hours?"),
        (
            {"ahead": "2h", "above": 1, "within": True},
            "Will y be above 1 at any time in the next 2 hours?",
        ),
    ],
)
def test_the_question_is_put_in_words(options, words):
    assert forecast(series_of(noise(100)), **options).summary.question == words


def test_a_short_series_is_forecast_or_is_told_how_much_is_needed():
    assert forecast(series_of(noise(20), "1mo")).upcoming["forecast"].abs().max() < 1
    for count in 20, 41:
        with pytest.raises(InputError, match=f"for {count} steps of 1 month.* takes 42 in a row"):
            forecast(series_of(noise(count), "1mo"), "1y")
    assert forecast(series_of(noise(42), "1mo"), "1y").upcoming["time"][0].year == 2028


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ahead": "90m"}, "steps of 1 hour, and --ahead 90 minutes"),
        ({"ahead": "900y"}, "too short"),
        ({"ahead": "1y", "every_step": True}, "up to 1,000 steps"),
        ({"within": True}, "needs --above"),
        ({"above": 99}, "always gives the same answer"),
        ({"above": float("nan")}, "must be a number"),
        ({"target": "sky", "above": 0}, "--above needs numbers"),
        ({"target": "Y2"}, "Did you mean 'y'"),
        ({"knwon": "sky"}, "Did you mean 'known'"),
    ],
)
def test_an_impossible_spec_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        forecast(series_of(noise(100), sky=["fair", "dull"] * 50), **options)


def test_ctrl_c_after_the_backtest_leaves_its_forecaster():
    def stop(done):
        if done > 0.5:
            raise KeyboardInterrupt

    data = pl.DataFrame({"time": times(3000), "y": wave(3000)})
    with pytest.raises(bouton.Interrupted) as caught:
        forecast(data, progress=stop, epochs=60)
    assert "not seen the last fifth" in caught.value.result.summary.warnings[-1]
    assert caught.value.result.predict(data)["forecast"][0] == pytest.approx(600, abs=3)


@pytest.mark.parametrize(("step", "ahead"), [("1h", "30h"), ("1d", "1d"), ("1y", "2y")])
def test_predict_loses_nothing_by_reading_only_the_end_of_a_long_series(step, ahead):
    values = np.where(noise(2500, 1) > 1.5, np.nan, 50 + wave(2500))
    forecaster = forecast(data := series_of(values, step, x=noise(2500, 2)), ahead, epochs=1)
    ends = ["forecast", "low_80", "high_95"]
    assert forecaster.predict(data)[ends].row(0) == pytest.approx(forecaster.upcoming[ends].row(0))
