"""Rows unlike those of training: trends, bounds, later dates, and the warnings about them."""

import datetime as dt
import pickle

import numpy as np
import polars as pl
import pytest
from scipy.stats import ks_2samp

import bouton
from bouton.core.notices import NoticeCollector
from bouton.evaluation.covariate_shift import Marginal
from bouton.objectives.bounds import evident_bounds
from bouton.objectives.target import Target
from bouton.preprocessing.encoders.numbers import NumberEncoder

pytestmark = pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")
QUICK = {"effort": "low", "hidden": (32,), "threads": 1}
FIRST_DAY = dt.date(2021, 3, 1)


def said(work):
    with NoticeCollector().collecting() as notices:
        work()
    return " ".join(str(notice) for notice in notices if notice.is_warning)


def held(model, rows, target="y"):
    low, high = model.predict_range(rows)
    return np.mean((low <= rows[target].to_numpy()) & (rows[target].to_numpy() <= high))


def plots(rows, seed=0):
    """The price rises with the area and the income, and falls with the age."""
    rng = np.random.default_rng(seed)
    area, age = rng.uniform(100, 200, rows), rng.normal(40, 10, rows)
    income, price = rng.lognormal(size=rows), rng.normal(1000, 5, rows)
    price += 3 * area - 4 * age + 30 * np.log(income)
    columns = {"area": area, "age": age, "income": income, "noise": rng.random(rows)}
    return pl.DataFrame({**columns, "y": price})


USUAL = {"area": 150.0, "age": 40.0, "income": 1.0, "noise": 0.5}


@pytest.fixture(scope="module")
def model():
    return bouton.train(plots(600), "y", **QUICK)


def along(model, column, values):
    return model.predict([USUAL | {column: float(value)} for value in values])


def curve(shape, rows=500, name="y"):
    rng = np.random.default_rng(0)
    x = rng.random(rows)
    return bouton.train({"x": x, name: shape(x) + rng.normal(0, 0.2, rows)}, name, **QUICK)


def test_a_trend_goes_on_for_one_more_range_at_both_ends(model):
    areas = np.array([10, 60, 250, 290])
    np.testing.assert_allclose(along(model, "area", areas), 840 + 3 * areas, atol=35)
    assert len(set(along(model, "area", [301, 500, 1e300]))) == 1
    assert along(model, "age", [100])[0] == pytest.approx(1050, abs=40)


def test_a_column_without_effect_moves_nothing_beyond_its_range(model):
    assert len(set(along(model, "noise", [1, 2, 1e9]))) == 1


def test_a_plateau_stays_flat_and_a_ramp_goes_on():
    model = curve(lambda x: -20 * np.maximum(0.6 - x, 0))
    assert model.predict({"x": [-0.5, 2.0]}) == pytest.approx([-22, 0], abs=1.2)


def test_codes_have_no_trend():
    rng = np.random.default_rng(0)
    code = rng.integers(40, size=2000)
    model = bouton.train({"x": code, "y": rng.normal(size=40)[code]}, "y", **QUICK)
    # Like any unseen code, those past the ends do not take after the nearest one.
    assert model.predict({"x": [-40, 80]}) == pytest.approx(model.predict({"x": [-1, 40]}))


def test_each_target_has_its_own_slope():
    x = np.linspace(0, 1, 300)
    down = np.where(np.arange(300) % 3, 2 - 5 * x, np.nan)
    model = bouton.train({"x": x, "up": 7 * x - 3, "down": down}, ["up", "down"], **QUICK)
    assert model.predict({"x": 1.5})[0] == pytest.approx([7.5, -5.5], abs=0.5)


def test_a_trend_is_found_in_a_wide_table():
    x = np.random.default_rng(0).random((600, 80))
    model = bouton.train(x, labels=30 * x[:, 77] - 8, **QUICK)
    assert model.predict(np.where(np.arange(80) == 77, 1.6, x[:9])) == pytest.approx(40, abs=4)


def test_probabilities_stay_as_at_the_edge():
    rng = np.random.default_rng(0)
    x = rng.random(400)
    model = bouton.train({"x": x, "y": rng.random(400) < 0.2 + 0.5 * x}, "y", **QUICK)
    edge, beyond = model.predict_proba({"x": [x.max(), 5.0]})
    np.testing.assert_array_equal(edge, beyond)
    assert "'x' has 1 value far outside" in said(lambda: model.predict({"x": 5.0}))


def test_ranges_widen_with_distance_and_hold_a_line_that_goes_on(model):
    areas = np.array([190, 220, 280, 400, 900])
    low, high = model.predict_range([USUAL | {"area": float(area)} for area in areas])
    assert (np.diff(high - low) > 0).all()
    assert ((low < 840 + 3 * areas) & (840 + 3 * areas < high)).all()
    # A fold's few members err more than all of them do, so the ranges are a little wide.
    assert 0.88 < held(model, plots(2000, seed=1)) < 0.95


def test_every_way_to_predict_agrees(model, tmp_path):
    rows = plots(40, seed=2).with_columns(pl.col("area") * 2 - 120, pl.col("age") * 2 - 40)
    expected, (low, high) = model.predict(rows), model.predict_range(rows)
    for number, row in enumerate(rows.iter_rows(named=True)):
        assert model.predict(row)[0] == expected[number]
        assert np.ravel(model.predict_range(row)) == pytest.approx([low[number], high[number]])
    rows.write_csv(tmp_path / "rows.csv")
    table = model.predict_table(tmp_path / "rows.csv", coverage=0.9)
    np.testing.assert_allclose(table["predicted_y", "low_y", "high_y"], np.c_[expected, low, high])
    model.save(tmp_path / "m.bouton")
    for copy in bouton.load(tmp_path / "m.bouton"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(copy.predict_range(rows), (low, high))
        assert said(lambda: copy.predict(rows)) == said(lambda: model.predict(rows)) != ""  # noqa: B023
    errors = expected - rows["y"].to_numpy()
    assert model.evaluate(rows).scores["mae"] == pytest.approx(np.abs(errors).mean())


def test_traces_and_optimize_follow_the_trend(model):
    row = USUAL | {"area": 280.0}
    assert model.trace(row).estimates["y"] == model.predict(row)[0]
    best = bouton.optimize(model, maximize=True, fix={"area": 280}, evaluations=300)
    assert best.prediction == pytest.approx(model.predict(best.inputs)[0])
    assert "beyond any target in training" in " ".join(best.warnings)


def test_the_estimator_follows_a_trend_and_can_learn_on_beyond_its_range():
    x = np.linspace(0, 1, 300)[:, None]
    estimator = bouton.Regressor(effort="low", random_state=0).fit(x, 7 * x[:, 0] - 3)
    assert estimator.predict([[1.5]]) == pytest.approx(7.5, abs=0.5)
    for _ in range(30):
        estimator.partial_fit(x + 1, 4 - 7 * x[:, 0])
    assert estimator.predict([[1.2], [1.8]]) == pytest.approx([2.6, -1.6], abs=1)


def assert_onnx_agrees(model, rows, path):
    runtime = pytest.importorskip("onnxruntime")
    model.to_onnx(path)
    seconds = rows.with_columns(pl.col(pl.Date).dt.epoch("s")).drop("y").cast(pl.Float64)
    feed = {column.name: column.to_numpy() for column in seconds}
    found = runtime.InferenceSession(path).run(["prediction", "range_low", "range_high"], feed)
    np.testing.assert_allclose(found, [model.predict(rows), *model.predict_range(rows)], rtol=1e-4)


def test_onnx_follows_the_trends(model, tmp_path):
    rows = plots(40, seed=3).with_columns(pl.col("area") * 6 - 700, pl.col("age").shift() * 3 - 80)
    assert_onnx_agrees(model, rows, tmp_path / "m.onnx")


RNG = np.random.default_rng(0)
BELL = RNG.normal(size=500)


@pytest.mark.parametrize(
    ("name", "y", "bounds"),
    [
        ("change", BELL, (-np.inf, np.inf)),
        ("price", 500 + 50 * BELL, (0, np.inf)),
        ("loss", -np.exp(BELL), (-np.inf, 0)),
        ("weight", 60 + 9 * BELL, (0, np.inf)),
        ("y", RNG.random(500), (0, 1)),
        ("y", 100 * RNG.beta(5, 1, 500), (0, 100)),
        ("Humidity (%)", 50 + 5 * BELL, (0, 100)),
        ("marketShare", 0.2 + 0.02 * BELL, (0, 1)),
        ("shareholders", 50 + 5 * BELL, (0, np.inf)),
        ("heart rate", 70 + 5 * BELL, (0, np.inf)),
        ("y", RNG.integers(1, 6, 500), (1, 5)),
        ("y", RNG.integers(-3, 4, 500), (-3, 3)),
        ("mean_rating", 3.5 + 0.3 * BELL, (0, 5)),
        ("children", np.append(RNG.poisson(0.8, 500).clip(0, 4), 5), (0, np.inf)),
        ("claim", (250 + 80 * BELL).clip(150, 333), (150, 333)),
        ("dose", np.arange(500) % 12 * 1.7, (0, np.inf)),
    ],
)
def test_evident_bounds(name, y, bounds):
    found = evident_bounds(Target("regression", (name,)), y[:, None].astype(float))
    assert tuple(np.ravel(found)) == bounds


def test_predictions_and_ranges_keep_to_the_bounds():
    model, rows = curve(lambda x: 20 + 60 * x, name="percent"), {"x": [-1.0, 1.2, 2.0]}
    assert model.predict(rows) == pytest.approx([0, 92, 100], abs=1.5)
    assert (np.min(ends := model.predict_range(rows)), np.max(ends)) == (0, 100)


def dated(level, first, last, rows=900):
    rng = np.random.default_rng(first)
    days, x = rng.integers(first, last, rows), rng.random(rows)
    dates = [FIRST_DAY + dt.timedelta(int(day)) for day in days]
    y = 100 + level(days) + 5 * x + rng.normal(size=rows)
    return pl.DataFrame({"day": dates, "x": x, "y": y})


def season(days):
    return 10 * np.cos(2 * np.pi * days / 365.25)


@pytest.mark.parametrize("days", [340, 1100])
def test_later_dates_keep_their_season(days):
    model, later = (
        bouton.train(dated(season, 0, days), "y", **QUICK),
        dated(season, days, days + 300),
    )
    assert model.evaluate(later).scores["rmse"] < 2
    assert not said(lambda: model.predict(later))


@pytest.mark.parametrize("days", [300, 1100])
def test_later_dates_hold_the_last_level_with_wider_ranges(days, tmp_path):
    def growth(day):
        return 40 * day / days

    model = bouton.train(dated(growth, 0, days), "y", **QUICK)
    later = dated(growth, days, days * 3 // 2)
    assert model.predict(later) - 5 * later["x"].to_numpy() == pytest.approx(140, abs=4)
    assert held(model, later) > 0.85
    assert held(model, dated(growth, 1, days)) < 0.96
    assert_onnx_agrees(model, later, tmp_path / "m.onnx")


def test_later_rows_get_the_ranges_of_the_test_on_the_latest():
    """Shuffled rows give away a wave that keeps to no calendar."""

    def wave(days):
        return 8 * np.sin(2 * np.pi * days / 70)

    model, later = bouton.train(dated(wave, 0, 360), "y", **QUICK), dated(wave, 360, 690)
    assert model.summary.latest_is_worse
    widths = [np.diff(model.predict_range(rows), axis=0) for rows in (dated(wave, 1, 360), later)]
    assert widths[1].mean() > 1.4 * widths[0].mean()
    assert held(model, later) > 0.7
    model.recalibrate_ranges(later)
    assert held(model, later) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("size", [1, 30, 3000])
def test_fresh_rows_draw_no_warning(model, size):
    batches = plots(min(3000, 500 * size), seed=4).iter_slices(size)
    assert not said(lambda: [model.predict(batch) for batch in batches])


@pytest.mark.parametrize(
    ("column", "value", "warns"),
    [
        ("area", 210.0, False),
        ("area", 240.0, True),
        ("area", 50.0, True),
        ("age", 110.0, True),
        ("income", 35.0, False),
        ("income", 1e5, True),
        ("noise", 1e5, False),
        ("noise", None, False),
        ("area", None, True),
    ],
)
def test_a_row_draws_a_warning_where_it_matters(model, column, value, warns):
    row = USUAL | {column: value}
    words = said(lambda: model.predict(row))
    assert (repr(column) in words) == warns
    assert words == said(lambda: model.predict_table([row]))


@pytest.mark.parametrize(
    ("value", "count", "warns"),
    [(None, 2, False), (None, 20, True), (240, 2, False), (240, 20, True), (1e6, 1, True)],
)
def test_a_few_odd_cells_in_a_large_batch_are_no_news(model, value, count, warns):
    rows = plots(600, seed=5)
    rows = rows.with_columns(rows["area"].scatter(range(count), value))
    assert bool(said(lambda: model.predict(rows))) == warns


def test_a_batch_in_other_units_draws_a_warning(model):
    rows = plots(60, seed=6).with_columns(pl.col("income", "noise") / 12)
    words = said(lambda: model.predict(rows))
    assert "'income' is distributed very differently" in words
    assert "noise" not in words
    assert words == said(lambda: model.predict_table(rows)) == said(lambda: model.evaluate(rows))


def test_a_large_batch_is_judged_by_a_fair_sample(model):
    rows = plots(30_000, seed=7).sort("area")
    # Every sixth row in turn comes from one sixth of the range, which a stride would fall for.
    periodic = rows[np.arange(30_000).reshape(6, -1).T.ravel()]
    assert "very differently" not in said(lambda: model.predict(periodic))
    monthly = periodic.with_columns(pl.col("income") / 12)
    assert "'income' is distributed very differently" in said(lambda: model.predict(monthly))


def test_the_parts_of_a_sorted_table_are_judged_together(model, tmp_path):
    def write(rows):
        for number, part in enumerate(rows.sort("area").iter_slices(200)):
            part.write_csv(tmp_path / f"part{number}.csv")
        return said(lambda: model.predict(tmp_path))

    assert not write(plots(800, seed=7))
    assert write(plots(800, seed=7).with_columns(pl.col("income") / 12)).count("'income'") == 1


def test_the_distance_is_that_of_kolmogorov_and_smirnov():
    trained, batch = BELL, np.random.default_rng(1).normal(1.2, 1, 400)
    marginal = Marginal.of(0, NumberEncoder("x"), trained)
    distance = marginal.distance(marginal.count(batch[None]))
    assert distance == pytest.approx(ks_2samp(trained, batch).statistic, abs=0.03)
