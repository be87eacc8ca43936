"""`validation=` and `time=`: scores, calibration and ranges from rows that the user chose."""

import datetime as dt
import json
import pickle
import warnings

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss, mean_poisson_deviance, roc_auc_score, root_mean_squared_error

import bouton
from bouton.cli.main import main
from bouton.core.notices import BoutonWarning
from bouton.ensemble.recipes.table import TableRecipe
from bouton.files import partitions, sampling
from bouton.model.validation_rows import split_by_time

QUICK = {"members": 5, "epochs": 15, "hidden": [16], "threads": 1}


def prices(rows, seed, noise=1.0):
    rng = np.random.default_rng(seed)
    x, shop = rng.uniform(-2, 2, rows), rng.choice(["a", "b", "c"], rows)
    y = 5 * x + 3 * (shop == "a") + noise * rng.normal(size=rows)
    return pl.DataFrame({"x": x, "kind": shop, "y": y})


def outcomes(rows, seed, slope=4.0, offset=0.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(2, rows))
    is_yes = rng.random(rows) < 1 / (1 + np.exp(-slope * x[0] - offset))
    return pl.DataFrame({"x": x[0], "z": x[1], "y": np.where(is_yes, "yes", "no")})


def dated(table):
    days = [dt.date(2020, 1, 1) + dt.timedelta(days=n // 5) for n in range(table.height)]
    return table.with_columns(day=pl.Series(days))


def coverage(model, rows):
    low, high = model.predict_range(rows, 0.9)
    return np.mean((low <= rows["y"].to_numpy()) & (rows["y"].to_numpy() <= high))


def test_scores_and_ranges_come_from_the_validation_rows_and_the_model_does_not(tmp_path):
    table, later, fresh = prices(500, 0), prices(600, 1, noise=4), prices(3000, 2, noise=4)
    plain = bouton.train(table, "y", **QUICK)
    model = bouton.train(table, "y", validation=later.select("y", "kind", "x"), **QUICK)
    assert np.array_equal(model.predict(fresh), plain.predict(fresh))
    expected = root_mean_squared_error(later["y"], model.predict(later))
    assert (model.scores["rmse"], model.summary.held_out.rows) == (pytest.approx(expected), 600)
    assert model.summary.validation.cross_validated == plain.scores
    assert coverage(plain, fresh) < 0.6
    assert coverage(model, fresh) == pytest.approx(0.9, abs=0.035)
    model.save(tmp_path / "model.bouton")
    for copy in bouton.load(tmp_path / "model.bouton"), pickle.loads(pickle.dumps(model)):
        assert copy.summary == model.summary
        assert np.array_equal(copy.predict_range(fresh), model.predict_range(fresh))


def test_probabilities_are_calibrated_on_the_validation_rows_without_flattering_the_score():
    table, later, fresh = outcomes(500, 0), outcomes(300, 1, slope=1), outcomes(3000, 2, slope=1)
    plain = bouton.train(table, "y", **QUICK)
    model = bouton.train(table, "y", validation=later, **QUICK)
    ideal = log_loss(fresh["y"], 1 / (1 + np.exp(-fresh["x"].to_numpy())))
    assert log_loss(fresh["y"], plain.predict_proba(fresh)) > ideal + 0.1
    assert log_loss(fresh["y"], model.predict_proba(fresh)) < ideal + 0.02
    probabilities = model.predict_proba(later)
    assert model.scores["auc"] == pytest.approx(roc_auc_score(later["y"], probabilities[:, 1]))
    assert model.scores["accuracy"] == pytest.approx((later["y"] == model.predict(later)).mean())
    assert 1e-4 < model.scores["log_loss"] - log_loss(later["y"], probabilities) < 0.02


def test_calibration_keeps_what_class_weights_asked_for():
    table, later = outcomes(1500, 0, 2, -3), outcomes(1500, 1, 2, -3)
    plain = bouton.train(table, "y", class_weight="balanced", **QUICK)
    model = bouton.train(table, "y", class_weight="balanced", validation=later, **QUICK)
    assert np.abs(model.predict_proba(later) - plain.predict_proba(later)).mean() < 0.03


def test_a_validation_file_is_read_as_the_training_table_was(tmp_path):
    table, later = dated(prices(400, 0)), dated(prices(40, 1))
    weights = pl.Series("w", np.arange(40) % 3)
    table = table.with_columns(w=1)
    later = later.with_columns(weights, y=pl.when(pl.col("x") < 1.5).then("y"))
    # Alone, the later dates could be month first.
    table.write_csv(tmp_path / "a.csv", date_format="%d/%m/%Y")
    later.rename(str.upper).write_csv(tmp_path / "b.csv", date_format="%d/%m/%Y")
    options = {"validation": tmp_path / "b.csv", "sample_weight": "w", **QUICK}
    model, kept = bouton.train(tmp_path / "a.csv", "y", **options), later.drop_nulls()
    expected = root_mean_squared_error(kept["y"], model.predict(kept), sample_weight=kept["w"])
    assert model.scores["rmse"] == pytest.approx(expected)


def test_arrays_and_images_take_their_validation_labels_beside_them():
    x, y = load_digits(return_X_y=True)
    for data in x, x.reshape(-1, 8, 8):
        held_out = data[300:400], y[300:400]
        model = bouton.train(data[:300], labels=y[:300], validation=held_out, **QUICK)
        assert model.scores["accuracy"] == np.mean(model.predict(held_out[0]) == held_out[1])
    with pytest.warns(BoutonWarning, match="copies of 30 of the 50 validation images"):
        bouton.train(data[:300], labels=y[:300], validation=(data[270:320], y[270:320]), **QUICK)


def test_with_time_the_score_is_that_of_a_model_of_the_earlier_rows_alone():
    table = dated(prices(600, 0)).with_columns(y=pl.col("y") + 20 * (pl.int_range(600) >= 480))
    table = table.sample(fraction=1, shuffle=True, seed=0)
    is_late = pl.col("day") >= dt.date(2020, 4, 6)
    model = bouton.train(table, "y", time="day", **QUICK)
    past = bouton.train(table.filter(~is_late), "y", validation=table.filter(is_late), **QUICK)
    assert model.scores == pytest.approx(past.scores)
    assert model.baseline == pytest.approx(past.baseline)
    assert (model.summary.rows, model.summary.held_out.rows) == (600, 120)
    assert (model.summary.validation.start, model.summary.latest) == ("2020-04-06", None)
    assert model.evaluate(table.filter(is_late)).scores["rmse"] < 0.7 * model.scores["rmse"]
    # The final model has learned the jump, so its ranges must not repeat it.
    low, high = model.predict_range(table)
    assert ((low < model.predict(table) - 5) & (model.predict(table) + 5 < high)).all()


def test_with_time_the_ranges_hold_on_rows_like_the_latest():
    table = pl.concat([prices(1200, 0), prices(300, 1, noise=3)]).with_row_index("week")
    model = bouton.train(table, "y", time="week", ignore="week", **QUICK)
    assert coverage(model, prices(3000, 2, noise=3)) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("by_time", [False, True])
def test_both_work_with_a_loss_and_an_exposure(by_time):
    rng = np.random.default_rng(0)
    x, years = rng.normal(size=4000), rng.uniform(0.5, 3, 4000)
    table = pl.DataFrame({"x": x, "years": years, "y": rng.poisson(20 * np.exp(x / 2) * years)})
    known, fresh = table[:1500].with_row_index("t"), table[1500:]
    options = {"time": "t"} if by_time else {"validation": known[1200:]}
    options |= {"loss": "poisson", "exposure": "years", "ignore": "t", **QUICK}
    model = bouton.train(known if by_time else known[:1200], "y", **options)
    expected = mean_poisson_deviance(fresh["y"], model.predict(fresh))
    assert model.scores["deviance"] == pytest.approx(expected, rel=0.25)
    assert coverage(model, fresh) == pytest.approx(0.9, abs=0.05)


def test_ctrl_c_in_the_model_of_the_earlier_rows_leaves_the_final_one(monkeypatch):
    def fit_or_stop(recipe, dataset, *others, fit=TableRecipe.fit):
        if len(dataset.y) < 300:
            raise KeyboardInterrupt
        return fit(recipe, dataset, *others)

    monkeypatch.setattr(TableRecipe, "fit", fit_or_stop)
    with pytest.raises(bouton.Interrupted) as caught:
        bouton.train(dated(prices(300, 0)), "y", time="day", **QUICK)
    summary = caught.value.result.summary
    assert (summary.rows, summary.held_out.rows, summary.validation) == (300, 300, None)


def test_a_class_that_only_the_latest_rows_have_counts_as_missed_and_is_then_learned():
    table = dated(outcomes(400, 0))
    is_new = (pl.int_range(400) >= 320) & (pl.col("z") > 0)
    table = table.with_columns(y=pl.when(is_new).then(pl.lit("new")).otherwise("y"))
    model = bouton.train(table, "y", time="day", effort="low", threads=1)
    assert model.summary.held_out.parts["new"]["recall"] == 0
    assert "new" in model.predict(table)


@pytest.mark.parametrize("seed", range(20))
def test_equal_times_stay_on_one_side_and_unknown_times_on_neither(seed):
    rng = np.random.default_rng(seed)
    times = rng.integers(rng.integers(2, 40), size=200).astype(float)
    times[rng.random(200) < 0.1] = np.nan
    earlier, latest = split_by_time(pl.Series("t", times, nan_to_null=True))
    assert times[earlier].max() < times[latest].min()
    assert np.array_equal(earlier ^ latest, ~np.isnan(times))
    fifth = (earlier | latest).sum() / 5
    best = min(abs(np.sum(times > cut) - fifth) for cut in np.unique(times[earlier | latest])[:-1])
    assert abs(latest.sum() - fifth) <= best + 2


def test_copies_and_shared_groups_are_warned_of_but_not_repeats_by_chance():
    table = prices(300, 0).with_columns(patient=pl.int_range(300) // 3)
    later = prices(60, 1).with_columns(patient=pl.int_range(90, 150))
    with pytest.warns(BoutonWarning, match="In 10 of the 60 validation rows, 'patient'"):
        model = bouton.train(table, "y", group="patient", validation=later, **QUICK)
    assert model.summary.group is None
    with pytest.warns(BoutonWarning, match="copies of 25 of the 85 validation rows"):
        bouton.train(table, "y", validation=pl.concat([later, table[:25]]), **QUICK)
    coarse = [prices(300, seed).with_columns(pl.col("x", "y").sign()) for seed in (0, 1)]
    with warnings.catch_warnings(action="error"):
        model = bouton.train(table, "y", group="patient", validation=later[10:], **QUICK)
        bouton.train(coarse[0], "y", validation=coarse[1], keep="x", **QUICK)
    assert model.summary.group == "patient"


def test_few_rows_on_either_side():
    with pytest.warns(BoutonWarning, match="With 3 rows to validate a target"):
        model = bouton.train(prices(200, 0), "y", validation=prices(3, 1), **QUICK)
    assert (model.summary.held_out.rows, model.ranges.errors) == (3, 200)
    model = bouton.train(prices(8, 0), "y", validation=prices(200, 1), **QUICK)
    assert not model.summary.warnings
    assert coverage(model, prices(1000, 2)) == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "day", "validation": prices(20, 1)}, "Give one"),
        ({"time": "kind"}, "dates or numbers"),
        ({"time": "dya"}, "Did you mean 'day'"),
        ({"time": "y"}, "is the target"),
        ({"time": "year"}, "1 different value"),
        ({"time": "day", "classic": True}, "takes no --time"),
        ({"validation": dated(prices(20, 1)).drop("y")}, "needs the target column 'y'"),
        ({"validation": dated(prices(20, 1)).drop("x")}, "'x', which the validation table lacks"),
        ({"validation": dated(prices(20, 1))[:0]}, "(?i)no row"),
        ({"validation": (prices(20, 1),)}, "length 1"),
        ({"validation": 0.2}, "validation is"),
    ],
)
def test_wrong_options_are_refused_before_training(options, message):
    table = dated(prices(100, 0)).with_columns(year=2020)
    with pytest.raises(bouton.InputError, match=message):
        bouton.train(table, "y", progress=pytest.fail, **options)


def test_earlier_rows_that_show_nothing_of_a_target_are_refused():
    table = dated(prices(100, 0))
    for filling in None, 0:
        late = pl.when(pl.int_range(100) > 90).then("y").otherwise(filling)
        with pytest.raises(bouton.InputError, match="Before 2020-01-17, 'z' has one value or none"):
            bouton.train(table.with_columns(z=late), ["y", "z"], time="day")


def test_a_streamed_table_is_validated_too(tmp_path, monkeypatch):
    monkeypatch.setattr(partitions, "LARGE_BYTES", 1000)
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 300)
    dated(prices(1000, 0)).write_csv(tmp_path / "a.csv")
    for options, rows in ({"validation": dated(prices(50, 1))}, 50), ({"time": "day"}, 200):
        summary = bouton.train(tmp_path / "a.csv", "y", **options, **QUICK).summary
        assert (summary.rows, summary.held_out.rows) == (1000, rows)


def test_tune_refuses_both():
    for options in {"time": "day"}, {"validation": prices(20, 1)}:
        with pytest.raises(bouton.InputError, match="neither --validation nor --time"):
            bouton.tune(dated(prices(100, 0)), "y", **options)


def test_the_command_line_says_where_the_scores_are_from(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dated(prices(200, 0)).write_csv("a.csv")
    dated(prices(50, 1)).write_csv("b.csv")
    command = ["train", "a.csv", "--target", "y", "--members", "5", "--epochs", "5"]
    assert main([*command, "--validation", "b.csv"]) == 0
    shown = capsys.readouterr().out
    assert "Validated on 50 rows of b.csv" in shown
    assert "Cross-validated" not in shown
    assert main([*command, "--time", "day", "--json", "--report", "r.html"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["validation"]["time"], found["held_out"]["rows"]) == ("day", 40)
    assert "Validated on the latest 40 rows" in (tmp_path / "r.html").read_text("utf-8")
    assert main([*command, "--validation", "b.csv", "-o", "b.csv"]) == 2
