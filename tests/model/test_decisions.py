"""Cut-offs and costs, at training and afterwards, and attributes that cannot be set."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score, recall_score

import bouton
from bouton.cli.main import main

QUICK = {"members": 5, "epochs": 15, "hidden": [16], "threads": 1}
COSTS = {"miss": 9, "false_alarm": 1}
RELEASED = Path(__file__).parents[1] / "compatibility" / "format_1"


def chances(table):
    return 1 / (1 + np.exp(2.5 - 1.5 * table["x"].to_numpy()))


def loans(rows, seed):
    """The rare class comes first in order."""
    rng = np.random.default_rng(seed)
    table = pl.DataFrame({"x": rng.normal(size=rows), "w": rng.integers(1, 4, rows)})
    return table.with_columns(y=np.where(rng.random(rows) < chances(table), "bad", "good"))


def mean_cost(y, is_called):
    is_bad = y.to_numpy() == "bad"
    return np.mean(9 * (is_bad & ~is_called) + (~is_bad & is_called))


@pytest.fixture(scope="module")
def trained():
    return bouton.train(loans(2000, 0), "y", sample_weight="w", **QUICK)


@pytest.fixture
def model(trained):
    return pickle.loads(pickle.dumps(trained))


@pytest.fixture
def path(trained, tmp_path):
    trained.save(tmp_path / "model.bouton")
    return tmp_path / "model.bouton"


def test_a_new_cutoff_decides_everywhere(model, tmp_path):
    rows = loans(300, 1)
    before = model.cutoff, model.predict(rows)
    model.cutoff = 0.1
    expected = np.where(model.predict_proba(rows)[:, 0] >= 0.1, "bad", "good")
    assert before[0] == 0.5
    assert (before[1] != expected).sum() > 30
    model.save(tmp_path / "m.bouton")
    for own in model, bouton.load(tmp_path / "m.bouton"), pickle.loads(pickle.dumps(model)):
        assert own.cutoff == 0.1
        assert own.predict(rows).tolist() == expected.tolist()
        assert own.predict_table(rows)["predicted_y"].to_list() == expected.tolist()
        assert [own.predict(row)[0] for row in rows.to_dicts()] == expected.tolist()
        assert own.evaluate(rows).scores["accuracy"] == accuracy_score(rows["y"], expected)
    model.report(tmp_path / "r.html")
    assert "cut-off is 0.1" in (tmp_path / "r.html").read_text("utf-8")
    model.cutoff = None
    assert model.predict(rows).tolist() == before[1].tolist()


def test_a_new_cutoff_is_exported(model, tmp_path):
    runtime, rows = pytest.importorskip("onnxruntime"), loans(300, 1)
    model.cutoff = 0.1
    model.to_onnx(tmp_path / "m.onnx")
    session = runtime.InferenceSession(tmp_path / "m.onnx")
    (found,) = session.run(["prediction"], {"x": rows["x"].to_numpy()})
    assert found.tolist() == model.predict(rows).tolist()


@pytest.mark.parametrize("cutoff", [0.0045, 0.1, 0.237, 0.5, 0.9])
def test_the_scores_follow_the_cutoff_in_memory_and_from_a_file(trained, model, path, cutoff):
    y, predicted, weights = trained.answers[:3]
    called = y, np.where(predicted[:, 0] >= cutoff, 0, 1)
    expected = trained.scores | {
        "accuracy": accuracy_score(*called, sample_weight=weights),
        "balanced_accuracy": balanced_accuracy_score(*called, sample_weight=weights),
    }
    recall = recall_score(*called, pos_label=0, sample_weight=weights)
    for own in model, bouton.load(path):
        own.cutoff = cutoff
        assert {name: own.scores[name] for name in expected} == pytest.approx(expected)
        assert own.scores["auc"] == trained.scores["auc"]
        assert own.baseline == pytest.approx(trained.baseline)
        assert own.summary.held_out.parts["bad"]["recall"] == pytest.approx(recall)


def test_scores_that_cannot_follow_the_cutoff_are_left_out(tmp_path):
    old = bouton.load(RELEASED / "table_binary.bouton")
    hybrid = bouton.train(loans(300, 0), "y", effort="low", threads=1)
    for model in old, hybrid:
        model.cutoff = 0.123
        model.report(tmp_path / "r.html")
    assert "accuracy" not in old.scores
    assert "brier" in old.scores
    assert all("accuracy" not in own.scores for own in hybrid.summary.families.values())


@pytest.mark.parametrize("class_weight", [None, "balanced", "good=3"])
def test_costs_choose_a_cutoff_that_costs_what_was_reported_and_hardly_more_than_the_best(
    class_weight,
):
    model = bouton.train(loans(4000, 0), "y", costs=COSTS, class_weight=class_weight, **QUICK)
    fresh = loans(40_000, 1)
    cost = mean_cost(fresh["y"], model.predict(fresh) == "bad")
    assert cost < 1.03 * mean_cost(fresh["y"], chances(fresh) >= 0.1)
    assert model.scores["cost"] == pytest.approx(cost, rel=0.15)
    found = model.evaluate(fresh)
    assert found.scores["cost"] == pytest.approx(cost)
    assert found.baseline["cost"] == pytest.approx((fresh["y"] == "good").mean())


def test_costs_given_later_do_as_at_training(path):
    expected = bouton.train(loans(2000, 0), "y", sample_weight="w", costs=COSTS, **QUICK)
    model = bouton.load(path)
    model.costs = "miss=9, false-alarm=1"
    model.save(path)
    model = bouton.load(path)
    assert (model.cutoff, model.costs, expected.cutoff) == (0.1, (9, 1), 0.1)
    assert model.scores == pytest.approx(expected.scores)
    assert model.baseline == pytest.approx(expected.baseline)
    model.cutoff = 0.5
    assert model.scores["cost"] > 1.3 * expected.scores["cost"]
    model.costs = None
    assert "cost" not in model.scores | model.baseline


@pytest.mark.parametrize("cutoff", [0, 1, 10, -0.1, float("nan"), "0.1", True, [0.1]])
def test_a_wrong_cutoff_changes_nothing(model, cutoff):
    with pytest.raises(bouton.InputError, match="cutoff"):
        model.cutoff = cutoff
    assert model.cutoff == 0.5


@pytest.mark.parametrize(
    "costs", [(9, 1), "9,1", "miss=9", "miss=x,false_alarm=1", {"miss": 0, "false_alarm": 1}, 5]
)
def test_wrong_costs_are_refused(model, costs):
    with pytest.raises(bouton.InputError, match="miss"):
        model.costs = costs


@pytest.mark.parametrize("name", ["multiclass", "multilabel", "regression"])
def test_only_two_classes_have_a_cutoff(name):
    model = bouton.load(RELEASED / f"table_{name}.bouton")
    assert model.cutoff is None
    for option, value in ("cutoff", 0.2), ("costs", COSTS):
        with pytest.raises(bouton.InputError, match="two classes, not"):
            setattr(model, option, value)


def test_costs_need_calibrated_probabilities():
    with pytest.raises(bouton.InputError, match="not calibrated"):
        bouton.train(loans(100, 0), "y", classic=True, costs=COSTS)
    with pytest.raises(bouton.InputError, match="calibrated"):
        bouton.train(loans(100, 0), "y", classic=True, epochs=1).costs = COSTS


def test_the_commands_take_a_cutoff_or_costs_and_leave_the_file_alone(path, tmp_path, capsys):
    rows, data, before = loans(300, 1), str(tmp_path / "rows.csv"), path.read_bytes()
    rows.write_csv(data)
    assert main(["predict", str(path), data, "--cutoff", "0.1"]) == 0
    table = pl.read_csv(io.StringIO(capsys.readouterr().out))
    is_called = (table["probability_bad"] >= 0.1).to_numpy()
    assert (table["predicted_y"] == "bad").to_list() == is_called.tolist()
    assert main(["evaluate", str(path), data, "--costs", "miss=9,false_alarm=1", "--json"]) == 0
    cost = json.loads(capsys.readouterr().out)["scores"]["cost"]
    assert cost == pytest.approx(mean_cost(rows["y"], is_called))
    assert main(["evaluate", str(path), data, "--cutoff", "0.1", "--json"]) == 0
    recall = json.loads(capsys.readouterr().out)["parts"]["bad"]["recall"]
    assert recall == pytest.approx(recall_score(rows["y"] == "bad", is_called))
    assert main(["predict", str(path), data, "--cutoff", "2"]) == 2
    assert main(["predict", str(RELEASED / "forecaster_amounts.bouton"), data, "--cutoff=.1"]) == 2
    assert "not a Forecaster" in capsys.readouterr().err
    assert path.read_bytes() == before


def test_setting_what_would_have_no_effect_is_an_error(model):
    with pytest.raises(AttributeError, match=r"no attribute 'cut_off'\. Did you mean 'cutoff'"):
        model.cut_off = 0.1
    for name in "threshold", "task", "scores", "predict":
        with pytest.raises(AttributeError, match=f"'{name}'. .*'(cutoff|costs|threads)'"):
            setattr(model, name, 0.1)
    others = [bouton.load(next(RELEASED.glob(f"{kind}*.bouton"))) for kind in ("map", "forecaster")]
    for other in others:
        other.threads = 1
        with pytest.raises(AttributeError, match="Did you mean 'threads'"):
            other.thread = 1
    with pytest.raises(AttributeError, match="learning_rate"):
        bouton.Network([2, 1]).learning_rate = 0.1
