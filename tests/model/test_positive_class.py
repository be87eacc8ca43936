import json

import numpy as np
import polars as pl
import pytest
from examples import QUICK
from sklearn import metrics

import bouton
from bouton.model.inspection.regions import model_regions
from bouton.objectives.task_detection import infer_target
from bouton.report import plots


@pytest.mark.parametrize(
    ("classes", "first_rows", "positive"),
    [
        (("bad", "good"), 9, "bad"),
        (("bad", "good"), 10, "good"),
        (("bad", "good"), 28, "good"),
        ((1, 2), 3, 1),
        (("no", "yes"), 3, "yes"),
        (("not paid", "paid"), 3, "paid"),
        (("not fraud", "fraud"), 3, "fraud"),
        (("test negative", "test positive"), 3, "test positive"),
        ((False, True), 3, True),
        ((0.0, 1.0), 3, 1.0),
        ((-1, 1), 3, 1),
    ],
)
def test_the_labels_decide_and_then_rarity(classes, first_rows, positive):
    labels = [classes[0]] * first_rows + [classes[1]] * (30 - first_rows)
    target = infer_target(pl.DataFrame({"y": labels}), None)
    assert (target.classes[0], target.positive) == (classes, positive)


@pytest.fixture(scope="module")
def loans():
    debt, age, luck = np.random.default_rng(0).normal(size=(3, 1000))
    return pl.DataFrame({"debt": debt, "age": age, "y": np.where(debt + luck > 1.5, "bad", "good")})


@pytest.fixture(scope="module")
def model(loans, tmp_path_factory):
    path = tmp_path_factory.mktemp("loans") / "m.bouton"
    bouton.train(loans, "y", cutoff=0.2, effort="low", **QUICK).save(path)
    return bouton.load(path)


def test_the_cutoff_is_about_the_rare_class_which_stays_first(model, loans):
    assert (model.classes, model.summary.positive) == (["bad", "good"], "bad")
    called, bad = model.predict_proba(loans)[:, 0] >= 0.2, loans["y"] == "bad"
    np.testing.assert_array_equal(model.predict(loans) == "bad", called)
    found, recall = model.evaluate(loans), metrics.recall_score(bad, called)
    assert found.cutoffs["0.2"]["recall"] == pytest.approx(recall)
    assert found.parts["bad"]["recall"] == pytest.approx(recall)
    assert found.scores["accuracy"] == pytest.approx(metrics.accuracy_score(bad, called))


def test_the_explanations_are_about_the_rare_class(model, loans):
    debt = model.effects[0]
    assert debt.of == "bad"
    assert debt.estimates[0] < 0.1 < debt.estimates[-1]
    assert "bad" in plots.calibration(model, loans).get_xlabel()
    assert bouton.optimize(model, maximize=True).inputs["debt"] > 1
    regions = model_regions(model)
    shown = np.mean(regions.outputs.argmax(axis=-1) == 0)
    assert shown == pytest.approx(np.mean(model.predict(regions.mesh.points()) == "bad"))


def test_the_export_is_about_the_rare_class(model, loans, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    model.to_onnx(tmp_path / "m.onnx")
    session = runtime.InferenceSession(tmp_path / "m.onnx")
    (labels,) = session.run(["prediction"], {n: loans[n].to_numpy() for n in ("debt", "age")})
    assert np.mean(labels == model.predict(loans)) > 0.998
    (contract,) = tmp_path.glob("*.json")
    assert '"positive": "bad"' in json.dumps(json.loads(contract.read_text("utf-8")))


@pytest.mark.parametrize(("positive", "classes"), [("bad", "good bad"), ("good", "bad good")])
def test_a_named_class_comes_second(loans, positive, classes):
    named = bouton.train(loans, "y", positive=positive, members=1, **QUICK)
    assert (named.classes, named.summary.positive) == (classes.split(), positive)


@pytest.mark.filterwarnings("ignore:In the backtest")
def test_a_forecast_asks_about_the_rare_class():
    down = np.random.default_rng(0).random(600) < 0.1
    days = np.datetime64("2020-01-01") + np.arange(600)
    log = {"day": days, "state": np.where(down, "down", "up")}
    forecaster = bouton.forecast(log, "state", "5d", within=True, every_step=True, **QUICK)
    assert "'down'" in str(forecaster.question)
    assert forecaster.upcoming.columns[2:4] == ["probability_down", "probability_up"]
    chances = forecaster.upcoming["probability_down"]
    assert chances.is_sorted()
    assert chances[-1] == pytest.approx(1 - 0.9**5, abs=0.15)
