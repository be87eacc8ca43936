"""Models of amounts under each loss, and with an exposure, against scikit-learn and the truth."""

import json
import pickle
from functools import cache, partial

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.linear_model import TweedieRegressor

import bouton
from bouton import InputError
from bouton.cli.main import main
from bouton.evaluation.conformal import _uncensored

QUICK = {"effort": "low", "threads": 1}
pytestmark = pytest.mark.filterwarnings("ignore:Column .* far outside", "ignore:The members")
OPTIONS = {
    "absolute": {},
    "log": {},
    "poisson": {},
    "gamma": {},
    "tweedie": {"power": 1.3},
    "quantile": {"quantile": 0.9},
    "squared": {},
}
ORACLES = {
    "absolute": metrics.mean_absolute_error,
    "log": lambda y, p: metrics.root_mean_squared_error(np.log(y), np.log(p)),
    "poisson": metrics.mean_poisson_deviance,
    "gamma": metrics.mean_gamma_deviance,
    "tweedie": partial(metrics.mean_tweedie_deviance, power=1.3),
    "quantile": partial(metrics.mean_pinball_loss, alpha=0.9),
    "squared": metrics.root_mean_squared_error,
}


def policies(loss, rows=1500, seed=0):
    """Counts, costs with zeros, or skewed amounts, in proportion to the years."""
    rng = np.random.default_rng(seed)
    age, region = rng.uniform(-1, 1, rows), rng.integers(3, size=rows)
    years = rng.uniform(0.1, 3, rows)
    mean = years * np.exp(1.2 * age + 0.5 * region - 0.5)
    y = rng.poisson(mean) if loss in ("poisson", "tweedie") else mean * rng.gamma(3, 100, rows)
    y = rng.gamma(2.0 * y, 150) if loss == "tweedie" else y
    names = np.array(["north", "south", "west"])[region]
    return pl.DataFrame({"years": years, "age": age, "region": names, "y": y})


@cache
def trained(loss):
    return bouton.train(policies(loss), "y", loss=loss, exposure="years", **OPTIONS[loss], **QUICK)


@pytest.fixture(params=OPTIONS)
def loss(request):
    return request.param


def test_the_main_score_is_the_loss_and_the_baseline_is_the_best_constant_rate(loss):
    model, rows, oracle = trained(loss), policies(loss), ORACLES[loss]
    found, y, years = model.evaluate(rows), rows["y"].to_numpy(), rows["years"].to_numpy()
    name = next(iter(model.scores))
    assert found.scores[name] == pytest.approx(oracle(y, model.predict(rows)))
    (rate,) = model.summary.usual_answer
    assert found.baseline[name] == pytest.approx(oracle(y, rate * years))
    assert model.baseline[name] == pytest.approx(found.baseline[name])
    assert all(oracle(y, rate * years * f) > found.baseline[name] for f in (0.995, 1.005))
    assert model.scores[name] < 0.8 * model.baseline[name]
    assert model.summary.held_out.has_skill


def test_the_exposure_multiplies_the_prediction_and_is_no_feature(loss):
    model, rows = trained(loss), policies(loss, 40, seed=1)
    rates = model.predict(rows.with_columns(years=1))
    np.testing.assert_allclose(predicted := model.predict(rows), rates * rows["years"])
    assert not model.predict(rows.with_columns(years=0)).any()
    assert not np.any(model.predict_range(rows.with_columns(years=0)))
    assert list(model.importance) == ["age", "region"]
    assert [model.predict(row).item() for row in rows.to_dicts()] == predicted.tolist()
    np.testing.assert_array_equal(model.predict_table(rows)["predicted_y"], predicted)
    np.testing.assert_array_equal(model.predict(rows.drop("y").rows()), predicted)


def test_ranges_hold_their_share_and_keep_to_the_support(loss):
    model, rows = trained(loss), policies(loss, 4000, seed=1)
    (low, high), y = model.predict_range(rows, 0.8), rows["y"].to_numpy()
    # Where most targets are 0, no range can leave out a tenth below it.
    assert 0.76 < np.mean((low <= y) & (y <= high)) < (0.84 if y.all() else 0.92)
    far_low, far_high = model.predict_range(rows.head(2).with_columns(age=pl.Series([-9, 500])))
    assert np.isfinite(far_high).all()
    assert min(low.min(), far_low.min()) >= 0
    assert loss not in ("log", "gamma") or min(low.min(), far_low.min()) > 0


def test_it_saves_pickles_and_exports(loss, tmp_path):
    model = trained(loss)
    rows = policies(loss, 30, seed=1).with_columns(age=1.5 * pl.col("age"))
    expected = [model.predict(rows), *model.predict_range(rows)]
    model.save(tmp_path / "m.bouton")
    for copy in bouton.load(tmp_path / "m.bouton"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal([copy.predict(rows), *copy.predict_range(rows)], expected)
        assert list(copy.scores.items()) == list(model.scores.items())
    onnxruntime = pytest.importorskip("onnxruntime")
    model.to_onnx(tmp_path / "m.onnx")
    feed = {name: rows[name].to_numpy() for name in ("years", "age", "region")}
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    found = session.run(["prediction", "range_low", "range_high"], feed)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6)


def test_contributions_sum_to_the_prediction_and_include_the_exposure(loss):
    model, rows = trained(loss), policies(loss, 5, seed=1)
    found = model.explain(rows)
    np.testing.assert_allclose(found.sum_horizontal(), model.predict(rows), rtol=1e-6)
    assert found["years"].abs().mean() > 0.1 * found["base"][0]


def test_the_command_line(tmp_path, capsys):
    data, model = str(tmp_path / "claims.csv"), str(tmp_path / "m.bouton")
    policies("tweedie").write_csv(data)
    options = ["--loss", "tweedie", "--power", "1.3", "--exposure", "years", "--effort", "low"]
    assert main(["train", data, "--target", "y", *options, "-o", model]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "mean deviance is" in printed
    assert "mean rate, times 'years'" in printed
    assert main(["evaluate", model, data, "--json"]) == 0
    expected = trained("tweedie").evaluate(policies("tweedie")).scores
    assert json.loads(capsys.readouterr().out)["scores"] == pytest.approx(expected, rel=1e-3)


def test_rates_for_many_rows_draw_no_warning(recwarn):
    trained("poisson").predict(policies("poisson").with_columns(years=1e6))
    assert not recwarn


def test_the_report_and_the_tools_work(loss, tmp_path):
    model, rows = trained(loss), policies(loss, 50, seed=1)
    assert "baseline" in model._repr_html_()
    row = rows.row(0, named=True)
    assert model.trace(rows[0], 2).estimates["y"] == pytest.approx(model.predict(row).item())
    damage = model.damage(rows, repeats=1, shares=[0.5])
    assert damage.baseline == pytest.approx(model.evaluate(rows).baseline[damage.score])


@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie"])
def test_the_predicted_total_is_the_actual_total(loss):
    model, rows = trained(loss), policies(loss)
    assert model.predict(rows).sum() == pytest.approx(rows["y"].sum(), rel=1e-6)
    assert model.scores["total_ratio"] == pytest.approx(1, abs=0.01)


def test_a_quantile_has_its_share_of_new_rows_below_it():
    rows = policies("quantile", 4000, seed=1)
    below = rows["y"].to_numpy() <= trained("quantile").predict(rows)
    assert below.mean() == pytest.approx(0.9, abs=0.025)
    assert "forest" not in trained("quantile").summary.families


def test_the_linear_member_is_poisson_regression_with_an_offset():
    rows = policies("poisson", 3000).drop("region")
    model = bouton.train(rows, "y", loss="poisson", exposure="years", families="linear", **QUICK)
    x, years = rows.select("age").to_numpy(), rows["years"].to_numpy()
    peer = TweedieRegressor(power=1, alpha=0).fit(x, rows["y"] / years, sample_weight=years)
    np.testing.assert_allclose(model.predict(rows), peer.predict(x) * years, rtol=0.04)


def test_a_constant_target_shows_no_skill(loss):
    model = bouton.train(policies(loss, 80).with_columns(y=3), "y", loss=loss, **QUICK)
    assert model.predict(policies(loss, 5)) == pytest.approx(3)
    assert not model.summary.held_out.has_skill


def test_a_target_of_many_magnitudes_exports(tmp_path):
    pytest.importorskip("onnxruntime")
    x = np.random.default_rng(0).random((200, 2))
    model = bouton.train(x, labels=np.exp(40 * x[:, 0]), loss="absolute", keep="x0", **QUICK)
    model.to_onnx(tmp_path / "m.onnx")


def test_absolute_error_is_not_moved_by_outliers():
    x = np.random.default_rng(0).random((1000, 2))
    y = np.where(np.arange(1000) % 31, 10 * x[:, 0], 1e9)
    model = bouton.train(x, labels=y, loss="absolute", **QUICK)
    assert np.median(np.abs(model.predict(x) - 10 * x[:, 0])) < 0.1


@pytest.mark.parametrize("loss", ["gamma", "log"])
def test_growth_goes_on_along_its_tangent_and_the_range_allows_for_more(loss):
    x = np.random.default_rng(0).uniform(0, 4, 1000)
    y = np.exp(x) * np.random.default_rng(1).gamma(400, 1 / 400, 1000)
    model = bouton.train({"x": x, "y": y}, "y", loss=loss, **QUICK)
    (low,), (high,) = model.predict_range({"x": 5.0})
    assert model.predict({"x": 5.0}) == pytest.approx(2 * np.exp(4), rel=0.1)
    assert low < np.exp(5) < high


def test_rare_events_get_ranges_from_zero():
    rows = policies("poisson", 3000).with_columns(y=pl.col("y") // 7)
    model = bouton.train(rows, "y", loss="poisson", **QUICK)
    assert model.task == "regression"
    assert not model.predict_range(rows)[0].any()


def test_censored_scores_get_back_the_distribution_that_they_hid():
    rng = np.random.default_rng(0)
    true, limits = rng.normal(size=20_000), rng.uniform(-4, 1, 20_000)
    found = _uncensored(np.maximum(true, limits), true < limits, np.ones(20_000))
    levels = [0.05, 0.25, 0.5, 0.95]
    np.testing.assert_allclose(np.quantile(found, levels), np.quantile(true, levels), atol=0.05)


def test_ranges_are_recalibrated_to_a_higher_rate():
    model = pickle.loads(pickle.dumps(trained("gamma")))
    later, new = (policies("gamma", seed=s).with_columns(y=3 * pl.col("y")) for s in (1, 2))
    model.recalibrate_ranges(later)
    (low, high), y = model.predict_range(new), new["y"].to_numpy()
    assert np.mean((low <= y) & (y <= high)) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("by_time", [False, True])
def test_validation_rows_are_scored_with_their_exposure(by_time):
    rows, later, new = (policies("poisson", seed=s).with_row_index("day") for s in range(3))
    how = {"time": "day"} if by_time else {"validation": later}
    model = bouton.train(rows, "y", loss="poisson", exposure="years", ignore="day", **how, **QUICK)
    assert model.scores["deviance"] == pytest.approx(
        model.evaluate(new).scores["deviance"], rel=0.2
    )
    assert by_time or model.scores == pytest.approx(model.evaluate(later).scores)
    (low, high), y = model.predict_range(new), new["y"].to_numpy()
    assert np.mean((low <= y) & (y <= high)) > 0.87
    assert np.mean(high - low) < 5


def test_several_targets_with_gaps_and_weights():
    rows = policies("poisson").with_columns(z=pl.when(pl.col("age") > -0.5).then(pl.col("y") * 2))
    weights = np.arange(len(rows)) % 3
    options = {"loss": "poisson", "exposure": "years", "sample_weight": weights}
    predicted = bouton.train(rows, ["y", "z"], **options, **QUICK).predict(rows)
    y = rows.select("y", "z").to_numpy().astype(float)
    totals = [np.nansum(weights[:, None] * (own + 0 * y), axis=0) for own in (predicted, y)]
    np.testing.assert_allclose(*totals, rtol=1e-6)


def test_optimize_seeks_the_rate_unless_the_exposure_is_given():
    model = trained("poisson")
    for fix, years in ({}, 1), ({"years": 2.5}, 2.5):
        best = bouton.optimize(model, maximize=True, fix=fix, evaluations=200)
        assert best.inputs["years"] == years
        assert best.prediction == pytest.approx(model.predict(best.inputs).item(), rel=1e-5)


def test_tune_goes_by_the_loss_and_repeats_it():
    options = {"loss": "quantile", "quantile": 0.9, "exposure": "years"}
    tuned = bouton.tune(policies("quantile", 300), "y", trials=2, hidden=8, **options, **QUICK)
    assert options.items() <= tuned.options.items()
    assert tuned.scores["pinball"] < tuned.model.baseline["pinball"]


def test_the_classic_network_takes_a_loss():
    rows = policies("poisson")
    model = bouton.train(rows, "y", loss="poisson", exposure="years", classic=True, epochs=20)
    assert model.scores["deviance"] < 0.8 * model.baseline["deviance"]


def test_the_regressor_fits_at_once_and_in_parts():
    rows, options = policies("poisson"), {"loss": "poisson", "exposure": "years", "n_jobs": 1}
    x, y, online = rows.drop("y"), rows["y"].to_numpy(), bouton.Regressor(**options)
    for _ in range(10):
        online.partial_fit(x, y)
    for regressor in online, bouton.Regressor(effort="low", **options).fit(x, y):
        assert metrics.mean_poisson_deviance(y, regressor.predict(x)) < 1.15
    with pytest.raises(InputError, match="0 or more"):
        online.partial_fit(x, -y)


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"loss": "poison"}, {}, "poisson"),
        ({"loss": "poisson"}, {"y": -1}, r"0 or more, but 'y' is not in 1 row: first .*8"),
        ({"loss": "tweedie"}, {"y": -1}, "0 or more"),
        ({"loss": "gamma"}, {"y": 0}, "above 0.*tweedie"),
        ({"loss": "log"}, {"y": 0}, "above 0"),
        ({"exposure": "years"}, {"years": 0}, r"'years' must be above 0.*first .*8"),
        ({"exposure": "years"}, {"years": None}, "a blank"),
        ({"exposure": "region"}, {}, "not numbers"),
        ({"exposure": "y"}, {}, "another role"),
        ({"exposure": "years", "ignore": "years"}, {}, "another role"),
        ({"exposure": np.ones(50)}, {}, "column's name"),
        ({"quantile": 0.9}, {}, "--loss quantile"),
        ({"loss": "gamma", "power": 1.5}, {}, "--loss tweedie"),
        ({"loss": "quantile", "quantile": 90}, {}, "below 1"),
        ({"loss": "tweedie", "power": 0.5}, {}, "above 1"),
        ({"loss": "poisson", "task": "classification"}, {}, "for amounts"),
    ],
)
def test_bad_options_targets_and_exposures_are_refused(options, change, message):
    rows = policies("gamma", 50)
    for name, value in change.items():
        rows[7, name] = value
    with pytest.raises(InputError, match=message):
        bouton.train(rows, "y", **options)


def test_a_target_of_only_zeros_is_refused():
    with pytest.raises(InputError, match="0 in every row"):
        bouton.train(policies("poisson", 50).with_columns(y=0), "y", loss="poisson")


def test_new_rows_need_an_exposure_and_a_target_that_the_loss_can_score():
    model, rows = trained("gamma"), policies("gamma", 5)
    row = rows.row(0, named=True)
    for bad in rows.drop("years"), rows.with_columns(years=-1), row | {"years": None}:
        with pytest.raises(InputError, match="'years'"):
            model.predict(bad)
    for bad in rows.with_columns(years=0), rows.with_columns(y=0):
        with pytest.raises(InputError, match="above 0"):
            model.evaluate(bad)
        with pytest.raises(InputError, match="above 0"):
            model.evaluate(bad.drop("y"), labels=bad["y"])
