"""`compact=True`, and models that read fewer columns than they were given."""

import json

import numpy as np
import polars as pl
import pytest
from examples import QUICK, houses, reviews, sales

import bouton
from bouton.cli.main import main
from bouton.core.errors import InputError, Interrupted
from bouton.ensemble import transfer_set
from bouton.preprocessing.encoders.base import EncodingOptions, TrainingColumn
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.synthetic import perturbed_rows

COMPACT = QUICK | {"compact": True, "effort": "low"}
pytestmark = pytest.mark.usefixtures("fewer_synthetic_rows")


def with_noise(table, seed=0):
    noise = np.random.default_rng(seed).normal(size=(len(table), 3))
    return pl.DataFrame(noise, ["n1", "n2", "n3"]).hstack(table)


def noisy_houses(rows, seed):
    table = with_noise(houses(rows, seed), seed + 1)
    return table.with_columns(pl.col("price") + np.random.default_rng(seed + 2).normal(0, 30, rows))


@pytest.fixture(scope="module")
def model():
    return bouton.train(noisy_houses(1000, 0), "price", compact=True, effort="low", threads=1)


def test_it_is_one_network_as_good_as_the_rule_allows(model, tmp_path):
    assert len(model.ensemble.members) == len(model.ensemble.networks) == 1
    assert model.evaluate(noisy_houses(4000, 10)).scores["rmse"] < 1.05 * np.hypot(30, 5)
    model.save(tmp_path / "m.bouton")
    assert (tmp_path / "m.bouton").stat().st_size < 100_000
    new = noisy_houses(50, 20)
    np.testing.assert_array_equal(
        bouton.load(tmp_path / "m.bouton").predict(new), model.predict(new)
    )


def test_its_score_and_ranges_hold_on_new_rows(model):
    new = noisy_houses(4000, 10)
    assert model.scores["rmse"] == pytest.approx(model.evaluate(new).scores["rmse"], rel=0.06)
    assert model.summary.teacher["rmse"] == pytest.approx(model.scores["rmse"], rel=0.05)
    assert model.summary.teacher != model.scores
    low, high = model.predict_range(new, 0.8)
    prices = new["price"].to_numpy()
    assert np.mean((low <= prices) & (prices <= high)) == pytest.approx(0.8, abs=0.04)


def test_its_teacher_has_every_score_that_it_has():
    compact = bouton.train(sales(200), "dear", costs={"miss": 4, "false_alarm": 1}, **COMPACT)
    assert {"cost", "average_precision"} < set(compact.scores) == set(compact.summary.teacher)


def test_a_teacher_that_memorises_noise_does_not_flatter_it():
    """On its training rows the forest is nearly right, and so is a student of it."""
    x = np.random.default_rng(0).normal(size=(150, 41))
    options = {"compact": True, "families": "forest", "effort": "low", "threads": 1}
    compact = bouton.train(x[:, 1:], labels=x[:, 0], **options)
    assert (
        compact.scores["r2"] < 0.1 < 0.7 < compact.evaluate(x[:, 1:], labels=x[:, 0]).scores["r2"]
    )


def test_it_needs_only_the_columns_that_it_reads(model, tmp_path):
    unread, new = model.summary.unread, noisy_houses(300, 30).drop("price")
    assert unread
    assert set(unread) <= {"n1", "n2", "n3"}
    expected, fewer = model.predict(new), new.drop(unread)
    fewer.write_csv(tmp_path / "fewer.csv")
    for rows in fewer, tmp_path / "fewer.csv", new.with_columns(pl.lit("?!").alias(unread[0])):
        np.testing.assert_array_equal(model.predict(rows), expected)
    assert model.predict(fewer.row(0, named=True)) == expected[0]
    assert model.predict(new.head(1).to_numpy()) == expected[0]
    with pytest.raises(InputError, match="needs the column 'area'"):
        model.predict(fewer.drop("area"))
    pytest.importorskip("onnxruntime")
    assert [port["name"] for port in model.to_onnx(tmp_path / "m.onnx").inputs] == fewer.columns


def test_the_explain_command_gives_every_column_as_python_does(model, tmp_path, capsys):
    new, paths = noisy_houses(3, 30).drop("price"), [tmp_path / "m.bouton", tmp_path / "new.csv"]
    model.save(paths[0])
    new.drop(model.summary.unread).write_csv(paths[1])
    assert main(["explain", *map(str, paths), "--row", "1", "--json"]) == 0
    expected = model.explain(new).drop("base").row(0, named=True)
    assert json.loads(capsys.readouterr().out)["contributions"] == pytest.approx(expected)


def test_unread_columns_count_for_nothing_in_the_other_tools(model):
    name, new = model.summary.unread[0], noisy_houses(3, 30).drop("price")
    assert model.importance[name] == 0
    contributions = model.explain(new.drop(name))
    assert contributions.columns == ["base", *new.columns]
    assert (contributions[name] == 0).all()
    np.testing.assert_allclose(contributions.sum_horizontal(), model.predict(new))
    best = bouton.optimize(
        model, maximize=True, fix={name: 0, "garden": False}, evaluations=50
    ).inputs
    assert name not in best
    assert best["garden"] is False


@pytest.mark.parametrize(
    ("table", "target", "options", "metric", "share"),
    [
        (sales(), "dear", {"class_weight": "balanced"}, "log_loss", 0.3),
        (houses(), "district", {}, "log_loss", 0.7),
        (houses(), ["price", "area"], {}, "rmse", 1.05),
        (sales(), ["dear", "garden"], {}, "log_loss", 0.9),
        (houses(), "price", {"loss": "quantile", "quantile": 0.9}, "pinball", 0.3),
        (houses(), "price", {"loss": "gamma", "exposure": "area"}, "deviance", 0.7),
        (houses(), "price", {"validation": houses(200, 1)}, "rmse", 0.1),
        (houses().with_columns(day=pl.int_range(400)), "price", {"time": "day"}, "rmse", 0.1),
        (reviews(), "stars", {}, "rmse", 0.4),
    ],
)
def test_each_kind_of_model_can_be_distilled(table, target, options, metric, share):
    compact = bouton.train(table, target, **COMPACT | options)
    assert compact.summary.members == 1
    assert compact.scores[metric] < share * compact.baseline[metric]
    assert compact.evaluate(table).scores[metric] < share * compact.baseline[metric]


def test_it_follows_feature_selection():
    x = np.random.default_rng(0).normal(size=(2000, 31))
    table = pl.DataFrame(x[:, :30]).with_columns(y=x[:, 3] * x[:, 7] + 0.3 * x[:, 30])
    compact = bouton.train(table[:1000], "y", **QUICK, compact=True)
    assert compact.evaluate(table[1000:]["column_3", "column_7", "y"]).scores["rmse"] < 0.45


@pytest.mark.filterwarnings("ignore:.*none were held out")
def test_too_few_rows_to_hold_out_still_give_a_model():
    assert np.isfinite(bouton.train(houses(8), "price", **COMPACT).predict(houses(8))).all()


def test_the_threads_change_nothing():
    one, two = (bouton.train(sales(), "dear", **COMPACT | {"threads": n}) for n in (1, 2))
    np.testing.assert_array_equal(one.predict_proba(sales()), two.predict_proba(sales()))


def test_ctrl_c_while_distilling_leaves_the_ensemble(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(transfer_set.TransferSet, "of", interrupt)
    with pytest.raises(Interrupted) as raised:
        bouton.train(houses(), "price", **COMPACT)
    assert raised.value.result.summary.members > 1
    assert raised.value.result.evaluate(houses(seed=1)).scores["r2"] > 0.9


def test_the_estimators_take_it():
    x, y = houses().drop("price"), houses()["price"]
    options = {"hidden": (32,), "epochs": 25, "effort": "low", "compact": True}
    fitted = bouton.Regressor(**options).fit(x, y)
    assert fitted.model_.summary.members == 1
    assert fitted.score(x, y) > 0.98
    with pytest.raises(InputError, match="distilled by fit"):
        bouton.Regressor(**options).partial_fit(x, y)


def test_what_cannot_be_distilled_is_refused():
    with pytest.raises(InputError, match="Leave out --compact"):
        bouton.train(houses(), "price", classic=True, compact=True)
    with pytest.raises(InputError, match="compact"):
        bouton.train(np.zeros((20, 8, 8)), labels=np.arange(20) % 2, compact=True)


def test_synthetic_rows_keep_each_columns_distribution_and_most_of_their_correlation():
    table = houses(2000)
    encoding, cells = Encoding.fit([TrainingColumn(c) for c in table], EncodingOptions())
    real = encoding.inputs(cells)
    made = next(perturbed_rows(encoding, cells, real, 50_000, np.random.default_rng(0)))
    assert all(np.isin(own, known).all() for own, known in zip(made.T, real.T, strict=True))
    np.testing.assert_allclose(made.mean(axis=0), real.mean(axis=0), atol=0.02, rtol=0.01)
    np.testing.assert_allclose(np.corrcoef(made.T), np.corrcoef(real.T), atol=0.07)
    assert len(np.unique(made, axis=0)) > 45_000
