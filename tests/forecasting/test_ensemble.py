"""Known effects, outliers, bounds, intervals, totals and components, on series of known make."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from time_series import forecast, noise, series_of, times

import bouton
from bouton.forecasting.ensemble import model as ensemble
from bouton.forecasting.ensemble.members.registry import MEMBERS

WEEK = np.array([0, 1, 2, 3, 10, 14, 5]) - 5.0


def hidden_end(values, count):
    return np.append(values[:-count], [np.nan] * count)


def several(rows, step="1d", **others):
    logs = (series_of(y, step, shop=[n] * len(y), **others) for n, y in enumerate(rows))
    return pl.concat(logs)


@pytest.mark.parametrize("windows", [None, 2])
def test_no_member_sees_the_future_through_the_ensemble(monkeypatch, windows):
    monkeypatch.setattr(ensemble, "_LEAST_WEIGHT", 0)
    promoted, today = noise(300, 1) > 1.2, times(300, "1d")[294]
    values = 50 + np.resize(WEEK, 300) + 9 * promoted + noise((3, 300))
    values[:, 293] = 900  # Whether it is an outlier must not hang on what follows.
    values[2, :280] = np.nan  # Nor must the scale of a series that training did not see.
    changed = np.hstack([values[:, :294], values[:, 294:] * 18])
    options = {"every_step": True, "series": "shop", "known": "promoted", "windows": windows}
    first, second = (
        forecast(several(y, promoted=1 * promoted), "4d", **options) for y in (values, changed)
    )
    assert set(first.predictor.weights) == set(MEMBERS)
    is_earlier = pl.col("time") - pl.duration(days="steps_ahead") < today
    one, two = (own.backtest.drop("actual") for own in (first, second))
    assert one.filter(is_earlier)["shop"].n_unique() == 3
    assert_frame_equal(one.filter(is_earlier), two.filter(is_earlier), check_exact=True)
    assert not one.equals(two)


def test_a_known_number_counts_in_three_months_and_may_bend():
    heat = 18 + 7 * noise(104, 1)
    load = 100 + 3 * np.abs(heat - 18) + np.resize(WEEK, 104) + noise(104)
    log = series_of(hidden_end(load, 14), "1d", heat=heat)
    forecaster = forecast(log, "14d", every_step=True, known="heat")
    assert np.abs(forecaster.upcoming["forecast"].to_numpy() - load[-14:]).mean() < 3
    hot = forecaster.predict(log.with_columns(heat=np.append(heat[:-14], [40] * 14)))
    assert hot["forecast"].mean() == pytest.approx(166, rel=0.1)


@pytest.mark.parametrize("above", [None, 50])
def test_a_column_is_listed_as_used_only_if_it_has_an_effect(above):
    offer = 1.0 * (noise(70, 1) > 0)
    log = series_of(hidden_end(46 + 8 * offer + noise(70), 7), "1d", offer=offer, x=noise(70, 2))
    forecaster = forecast(log, "7d", every_step=True, above=above, known="offer")
    for name in "offer", "x":
        has_effect = not forecaster.predict(log.with_columns(-pl.col(name) + 1)).equals(
            forecaster.predict(log)
        )
        assert has_effect == ("left out" not in forecaster.summary.columns[name])


@pytest.mark.parametrize("spelling", [(0, 1), (None, 1), ("", "fair"), (None, "fair")])
def test_a_rare_event_is_no_outlier_however_it_is_written(spelling):
    is_fair = np.arange(150) % 29 == 0
    sold = 50 + 200 * is_fair + noise(150)
    log = series_of(hidden_end(sold, 7), "1d", fair=[spelling[own] for own in is_fair.tolist()])
    upcoming = forecast(log, "7d", every_step=True, known="fair").upcoming
    assert upcoming["forecast"].to_numpy() == pytest.approx(sold[-7:], rel=0.1)


@pytest.mark.parametrize(
    ("usual", "options"), [([""], {"known": "note"}), (["dry", "wet"], {"above": 50})]
)
def test_a_file_holds_no_notes_of_single_rows(usual, options, tmp_path):
    notes = np.resize(np.array(usual, object), 150)
    notes[5::14], notes[9::14], notes[11::14] = "fair", "match", "strike"
    notes[[20, 60]] = "Ann Okoro is off sick today", "call bob@example.org"
    log = series_of(hidden_end(50 + noise(150), 7), "1d", note=notes.tolist())
    forecast(log, "7d", every_step=True, **options).save(tmp_path / "f.bouton")
    saved = (tmp_path / "f.bouton").read_bytes().lower()
    assert b"okoro" not in saved
    assert b"bob@" not in saved


def test_a_series_that_never_had_the_event_takes_its_effect_from_the_others(tmp_path):
    on = np.arange(127) % 11 == 3
    on_late = on & (np.arange(127) >= 120)
    logs = []
    for shop, (size, own) in enumerate([(10, on), (300, on), (40, on), (1000, on_late)]):
        sold = size * (1 + 0.5 * own) * (1 + 0.02 * noise(127, shop))
        logs.append(series_of(hidden_end(sold, 7), "1d", shop=[shop] * 127, offer=1 * own))
    log = pl.concat(logs)
    forecast(log, "7d", every_step=True, series="shop", known="offer").save(tmp_path / "f.bouton")
    for last in logs[-1], logs[-1].with_columns(shop=99):
        made = bouton.load(tmp_path / "f.bouton").predict(last)["forecast"].to_numpy()
        assert made == pytest.approx(1000 * (1 + 0.5 * on[-7:]), rel=0.06)


@pytest.mark.parametrize("places", [[0], [150], [290], [399], [200, 260, 261, 385]])
@pytest.mark.parametrize("spike", [1e6, -1e6])
def test_spikes_anywhere_move_neither_forecast_nor_interval(places, spike):
    values = 50 + np.resize(WEEK, 407) + noise(407)
    values[places] = spike
    upcoming = forecast(series_of(values[:400], "1d"), "7d", every_step=True).upcoming
    assert upcoming["forecast"].to_numpy() == pytest.approx(values[400:], abs=4)
    assert (upcoming["high_80"] - upcoming["low_80"]).max() < 5


def test_a_new_level_and_a_yearly_peak_are_no_outliers():
    level = np.append(np.full(200, 50.0), np.full(4, 90.0)) + noise(204)
    assert forecast(series_of(level, "1d")).upcoming["forecast"][0] > 62
    peaks = np.where(np.arange(52 * 4) % 52 == 50, 500.0, 50.0) + noise(208)
    upcoming = forecast(series_of(peaks[:-4], "1w"), "4w", every_step=True).upcoming
    assert upcoming["forecast"][2] > 300


@pytest.mark.parametrize(("step", "period"), [("1mo", 12), ("3mo", 4), ("1w", 52)])
def test_two_years_show_a_season(step, period):
    count = max(2 * period, 16)
    phases = np.arange(count + period) * 2 * np.pi / period
    values = 100 + 30 * np.sin(phases + 1) + noise(len(phases))
    upcoming = forecast(series_of(values[:count], step), period, every_step=True).upcoming
    assert np.abs(upcoming["forecast"].to_numpy() - values[count:]).mean() < 6


def test_intermittent_demand_sums_to_its_rate():
    rng = np.random.default_rng(0)
    sold = (rng.random((40, 200)) < 0.15) * rng.integers(1, 9, (40, 200))
    upcoming = forecast(several(sold), "14d", every_step=True, series="shop").upcoming
    assert upcoming["forecast"].mean() == pytest.approx(0.15 * 4.5, rel=0.1)


def test_each_series_keeps_to_its_own_capacity_until_it_passes_it():
    rows = [np.minimum(top * (0.9 + 0.15 * noise(200, top)), top) for top in (60, 250)]
    forecaster = forecast(several(rows), series="shop")
    assert forecaster.upcoming["high_95"].to_list() == [60, 250]
    assert forecaster.predict(several([2 * own for own in rows]))["forecast"][1] > 400


def test_the_interval_of_a_random_walk_widens_smoothly_with_the_root_of_the_horizon():
    walks = noise((30, 300)).cumsum(axis=1)
    upcoming = forecast(several(walks), 20, every_step=True, series="shop").upcoming
    widths = (upcoming["high_80"] - upcoming["low_80"]).to_numpy().reshape(30, 20)
    assert np.median(widths, axis=0) == pytest.approx(2.563 * np.sqrt(np.arange(1, 21)), rel=0.2)
    assert np.abs(np.diff(np.log(widths[:, 4:]))).max() < 0.15


@pytest.mark.parametrize(
    ("make", "by", "variance"),
    [
        (lambda: noise((16, 400)), "shop", 10),
        (lambda: noise((16, 400)).cumsum(axis=1), "shop", sum(n**2 for n in range(1, 11))),
        (lambda: noise((16, 400)), "time", 16),
        (lambda: noise((16, 400)) + noise(400, 1), "time", 16 + 16**2),
    ],
)
def test_a_total_has_the_variance_that_its_correlations_give(make, by, variance):
    totals = forecast(several(make()), 10, every_step=True, series="shop").totals(by)
    width = (totals["high_80"] - totals["low_80"]).median()
    assert width == pytest.approx(2.563 * np.sqrt(variance), rel=0.3)


def test_the_components_are_those_that_made_the_series():
    days, offer = np.arange(1100), 1.0 * (noise(1100, 1) > 0.5)
    made = {
        "trend": 0.05 * days - 20,
        "season: week": np.resize(WEEK, 1100),
        "season: year": 8 * np.sin(2 * np.pi * days / 365.25),
        "known: offer": 6 * offer,
    }
    forecaster = forecast(
        series_of(sum(made.values()) + noise(1100), "1d", offer=offer), known="offer"
    )
    found = forecaster.predictor.decompose(forecaster.record.backtest.data)
    assert list(found) == list(made)
    for name, values in made.items():
        assert np.abs(found[name] - values).mean() < 0.6, name


def test_the_intervals_of_a_discontinued_item_hold_zero(monkeypatch):
    predict = ensemble.MemberPool.predict

    def a_little_high(*arguments):  # As from a season that the item once had.
        forecasts, volatility = predict(*arguments)
        return forecasts + 0.05, volatility

    monkeypatch.setattr(ensemble.MemberPool, "predict", a_little_high)
    sold = np.random.default_rng(0).poisson(30, (2, 280))
    sold[1, 150:] = 0
    forecaster = forecast(several(sold), 14, every_step=True, series="shop")
    assert forecaster.by_series["coverage_80"][1] == 1
    total = forecaster.totals("shop").row(1, named=True)
    assert total["low_80"] == 0 < total["forecast"]
