"""Several targets, of which a row may lack some."""

import numpy as np
import polars as pl
import pytest
from examples import QUICK
from sklearn import metrics

import bouton
from bouton import InputError
from bouton.cli.main import main
from bouton.files import batches, partitions, sampling
from bouton.network.settings import Settings
from bouton.network.sources import Block, InMemorySource
from bouton.network.trainer import Trainer

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def measured(rows, seed=0, labels=False):
    """No row has both targets, and `q` is in a fifth of them."""
    rng = np.random.default_rng(seed)
    a, b, _, noise = rng.normal(size=(4, rows))
    frame = pl.DataFrame({"a": a, "b": b, "idle": _, "p": a + noise / 3, "q": 50 + 10 * b + noise})
    if labels:
        frame = frame.with_columns(p=a + noise > 0, q=b + noise > 0)
    has_q = pl.Series(rng.random(rows) < 0.2)
    return frame.with_columns(p=pl.when(~has_q).then("p"), q=pl.when(has_q).then("q"))


@pytest.fixture(scope="module")
def amounts():
    return bouton.train(measured(2000), ["p", "q"], **QUICK)


@pytest.mark.parametrize(("output", "loss"), [("linear", "squared"), ("sigmoid", "cross_entropy")])
def test_the_engine_skips_a_missing_target(output, loss):
    x, y = np.random.default_rng(0).random((2, 40, 2), np.float32)
    y[:, 1] = np.nan
    network = bouton.Network([2, 2], output=output, seed=0)
    start = network.parameters
    first = [start["weights.1"][:, :1]], [-start["biases.1"][:1]]
    alone = bouton.Network.from_weights(*first, output=output)
    settings = Settings(epochs=5, batch_size=40, optimizer="sgd", learning_rate=0.1, loss=loss)
    for own, targets in (network, y), (alone, y[:, :1].copy()):
        list(Trainer(own.state, InMemorySource(Block(x, targets)), settings).slices())
    weights = network.parameters["weights.1"]
    np.testing.assert_allclose(weights[:, :1], alone.parameters["weights.1"], rtol=1e-5)
    np.testing.assert_array_equal(weights[:, 1], start["weights.1"][:, 1])
    with pytest.raises(InputError, match="finite"):
        network.train(x, y)


def test_each_amount_is_scored_on_its_own_rows(amounts):
    new = measured(3000, 1).with_columns(pl.col("p", "q").fill_null(np.nan))
    parts, (low, high) = amounts.evaluate(new).parts, amounts.predict_range(new)
    for index, name in enumerate("pq"):
        known = new[name].is_not_nan().to_numpy()
        y, predicted = new[name].to_numpy()[known], amounts.predict(new)[known, index]
        assert parts[name]["r2"] == pytest.approx(metrics.r2_score(y, predicted))
        assert parts[name]["r2"] > 0.85
        assert amounts.summary.held_out.parts[name] == pytest.approx(parts[name], rel=0.2)
        inside = (low[known, index] <= y) & (y <= high[known, index])
        assert inside.mean() == pytest.approx(0.9, abs=0.05)
    assert amounts.summary.rows == 2000
    assert list(amounts.importance)[-1] == "idle"


def test_the_commands_take_rows_that_lack_a_target(amounts, tmp_path):
    model, data, page = (str(tmp_path / name) for name in ("m.bouton", "t.csv", "r.html"))
    amounts.save(model)
    (only_p := measured(100, 1).drop_nulls("p")).write_csv(data)
    assert not main(["evaluate", model, data, "--report", page])
    assert not main(["inspect", model, data, "--row", "1"])
    assert amounts.evaluate(only_p).scores == amounts.evaluate(only_p).parts["p"]
    with pytest.raises(InputError, match="each target"):
        amounts.recalibrate_ranges(only_p)
    with pytest.raises(InputError, match="No row has a value for the target 'q'"):
        bouton.train(only_p, ["p", "q"])


def test_labels_are_calibrated_on_their_own_rows(tmp_path):
    model = bouton.train(measured(3000, labels=True), ["p", "q"], effort="low", **QUICK)
    new = measured(2000, 1, labels=True)
    truth = (1 + np.tanh(0.85 * new["a", "b"].to_numpy())) / 2  # Within 0.01 of the normal CDF.
    assert np.abs(model.predict_proba(new) - truth).mean(axis=0).max() < 0.05
    has_q = new.drop_nulls("q")
    loss = metrics.log_loss(has_q["q"], model.predict_proba(has_q)[:, 1])
    assert model.evaluate(new).parts["q"]["log_loss"] == pytest.approx(loss)
    model.report(tmp_path / "r.html")


@pytest.mark.parametrize("labels", [False, True])
def test_a_streamed_table(labels, tmp_path, monkeypatch):
    monkeypatch.setattr(partitions, "LARGE_BYTES", 1000)
    monkeypatch.setattr(batches, "BATCH_BYTES", 20_000)
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 600)
    measured(3000, labels=labels).sort("q").write_csv(tmp_path / "t.csv")
    model = bouton.train(tmp_path / "t.csv", ["p", "q"], effort="low", **QUICK)
    assert model.summary.held_out.rows < model.summary.rows == 3000
    parts = model.evaluate(measured(1000, 1, labels)).parts
    assert min(own["auc" if labels else "r2"] for own in parts.values()) > 0.75


def test_tuning():
    result = bouton.tune(measured(400), ["p", "q"], trials=2, effort="low", **QUICK)
    assert result.model.scores["r2"] > 0.7


def test_a_leak_shows_in_the_rows_that_have_the_target():
    table = measured(400).with_columns(leak=pl.col("q").fill_null(pl.col("idle") * 10 + 50))
    with pytest.warns(UserWarning, match="'leak' gives 'q' away") as caught:
        bouton.train(table, ["p", "q"], members=1, epochs=1)
    assert len(caught) == 1
