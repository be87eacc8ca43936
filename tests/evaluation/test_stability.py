"""Each column's drift from training."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from examples import houses
from scipy.stats import entropy

import bouton
from bouton.cli.main import main

RELEASED = Path(__file__).parents[1] / "compatibility" / "format_1"
BRIEF = {"hidden": 4, "epochs": 2, "members": 1, "threads": 1}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def model():
    return bouton.train(houses(3000), "price", **BRIEF)


def test_the_index_is_the_symmetric_divergence_of_the_bins(model):
    rows = houses(2000, seed=1).with_columns(pl.col("area") ** 0.8 * 2.6)
    drift = model.evaluate(rows).drift
    edges = [-np.inf, *model.histograms["area"].cuts, np.inf]
    before, now = (np.histogram(own["area"], edges)[0] for own in (houses(3000), rows))
    assert len(before) == 10
    assert drift["area"].shares == pytest.approx(now / 2000)
    now = np.maximum(now, 0.5)
    assert drift["area"].psi == pytest.approx(entropy(before, now) + entropy(now, before), rel=0.01)
    assert (next(iter(drift)), drift["area"].level) == ("area", "large")
    assert {drift["district"].level, drift["garden"].level} == {"stable"}


@pytest.mark.parametrize("rows", [5, 20, 60, 300])
def test_few_rows_of_the_same_population_do_not_drift(model, rows):
    found = [model.evaluate(houses(rows, seed)).drift for seed in range(1, 41)]
    assert sum(own.level in ("large", "moderate") for one in found for own in one.values()) <= 1
    if rows <= 60:  # The usual threshold alone would cry wolf.
        assert np.mean([one["area"].psi > 0.1 for one in found]) > 0.5


def test_new_labels_are_told_from_missing_ones(model):
    labels = ["north"] * 50 + ["harbour"] * 30 + [None] * 20
    drift = model.evaluate(houses(100).with_columns(district=pl.Series(labels))).drift["district"]
    assert (drift.unseen, drift.missing, drift.missing_in_training) == (0.3, 0.2, 0)
    shares = dict(zip(drift.bins, drift.shares, strict=True))
    assert shares == {
        "(new labels)": 0.3,
        "north": 0.5,
        "(missing)": 0.2,
        "south": 0,
        "old town": 0,
    }
    assert drift.level == "large"


@pytest.mark.parametrize("blank", [False, True])
def test_rows_without_a_target_get_the_drift_alone(model, blank):
    rows = houses(300, seed=1).with_columns(pl.col("area") * 2)
    with pytest.warns(UserWarning, match="no scores"):
        found = model.evaluate(rows.with_columns(price=None) if blank else rows.drop("price"))
    assert (found.rows, found.scores, found.drift) == (0, {}, model.evaluate(rows).drift)
    assert found.mean_prediction == pytest.approx([model.predict(rows).mean()])
    weighted = model.evaluate(rows.drop("price"), sample_weight=rows["area"].to_numpy())
    exact = np.average(model.predict(rows), weights=rows["area"])
    assert weighted.mean_prediction == pytest.approx([exact])
    assert repr(found) == "<Evaluation: not scored; drift in 'area'>"
    assert "Distribution of area" in found._repr_html_()


def test_a_file_without_a_header_may_lack_the_target_too(tmp_path):
    houses().drop("district").write_csv(tmp_path / "old.csv", include_header=False)
    houses(50, 1).select("area", "garden").write_csv(tmp_path / "new.csv", include_header=False)
    columns = bouton.read_table(tmp_path / "old.csv").columns
    model = bouton.train(tmp_path / "old.csv", columns[-1], **BRIEF)
    assert set(model.evaluate(tmp_path / "new.csv").drift) == set(columns[:-1])


def test_the_parts_of_a_table_count_together(model, tmp_path):
    rows = houses(600, seed=1).sort("area").with_columns(w=pl.col("area") / 100)
    for number, part in enumerate(rows.iter_slices(200)):
        part.write_csv(tmp_path / f"part{number}.csv")
    parts, whole = (model.evaluate(own, sample_weight="w") for own in (tmp_path, rows))
    assert parts.drift == whole.drift
    assert parts.scores == pytest.approx(whole.scores)
    assert [own.rows for own in parts.breakdown.segments] == [
        own.rows for own in whole.breakdown.segments
    ]


def test_the_command_shows_the_drift_in_every_form(model, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("model.bouton")
    houses(300, 1).select(pl.col("area") * 2, "district", "garden").write_csv("new.csv")
    assert main(["evaluate", "model.bouton", "new.csv", "--report", "page.html"]) == 0
    for text in capsys.readouterr().out, Path("page.html").read_text("utf-8"):
        assert "1 of 3 columns drifted from training" in text
    assert main(["evaluate", "model.bouton", "new.csv", "--json"]) == 0
    drift = json.loads(capsys.readouterr().out)["drift"]
    assert drift["area"]["psi"] == model.evaluate("new.csv").drift["area"].psi


def test_text_drifts_by_its_length_and_no_text_is_kept():
    rng, words = (
        np.random.default_rng(0),
        np.array(["fine", "late", "broken", "quick", "cheap", "worn", "new"]),
    )

    def reviews(length):
        texts = [" ".join(rng.choice(words, rng.integers(length, 2 * length))) for _ in range(300)]
        return {"review": texts, "stars": [text.count("fine") + rng.normal() for text in texts]}

    model = bouton.train(reviews(8), "stars", **BRIEF)
    assert model.evaluate(reviews(8)).drift["review"].level in ("stable", "unclear")
    assert model.evaluate(reviews(20)).drift["review"].level == "large"
    (own,) = model.summary.held_out.breakdown.segments
    assert not any(word in name for word in words for name in own.names)


def test_after_partial_fit_the_missing_share_is_still_known():
    x = np.random.default_rng(0).normal(size=(200, 2))
    x[:50, 0] = np.nan
    learner = bouton.Regressor().partial_fit(x, x[:, 1]).partial_fit(x, x[:, 1])
    drift = learner.model_.evaluate(x[:100]).drift["x0"]
    assert (drift.level, drift.missing_in_training, drift.missing) == ("unknown", 0.25, 0.5)


def test_a_file_of_the_release_says_what_it_can(tmp_path):
    model = bouton.load(RELEASED / "table_regression.bouton")
    drift = model.evaluate(RELEASED / "rows.csv").drift
    assert set(drift) == {encoder.name for encoder in model.intake.encoders}
    assert {(own.psi, own.level) for own in drift.values()} == {(None, "unknown")}
    assert any(own.unseen for own in drift.values())
    assert any(own.missing and own.missing_in_training for own in drift.values())
    model.report(tmp_path / "page.html", RELEASED / "rows.csv")
    assert "holds no histograms" in (tmp_path / "page.html").read_text("utf-8")
