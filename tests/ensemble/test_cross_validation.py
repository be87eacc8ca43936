"""What the later rounds of members add, and that the scores stay true of the whole."""

import logging
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from examples import QUICK, houses

import bouton
from bouton.ensemble import cross_validation
from bouton.ensemble.members import network_defaults
from bouton.ensemble.recipes import table as recipe
from bouton.evaluation.concept_drift import is_much_worse
from bouton.evaluation.evaluation import Evaluation


def test_the_scores_are_those_of_the_out_of_fold_predictions():
    model = bouton.train(houses(), "price", **QUICK)
    y, estimates, *_ = model.answers
    measured = np.sqrt(np.mean((y - estimates) ** 2))
    assert model.summary.held_out.measured["rmse"] == pytest.approx(measured)
    assert model.scores["rmse"] == pytest.approx(measured)
    assert model.scores["r2"] == pytest.approx(1 - model.scores["rmse"] ** 2 / y.var())


def among_noise(rows, seed):
    """Two of 30 columns matter, and neither tells anything alone."""
    x = np.random.default_rng(seed).normal(size=(rows, 31))
    return pl.DataFrame(x[:, :30]).with_columns(y=x[:, 3] * x[:, 7] + 0.3 * x[:, 30])


def test_columns_of_noise_are_dropped(caplog, monkeypatch):
    table, new = among_noise(1000, 0), among_noise(4000, 1)
    with caplog.at_level(logging.INFO, "bouton"):
        model = bouton.train(table, "y", **QUICK)
    assert "kept 2 of the 30 columns" in caplog.text
    np.testing.assert_array_equal(model.predict(new), model.predict(new.with_columns(column_0=1.0)))
    error = model.evaluate(new).scores["rmse"]
    assert model.scores["rmse"] == pytest.approx(error, rel=0.15)
    monkeypatch.setattr(recipe, "select_features", lambda *_: [])
    assert error < 0.8 * bouton.train(table, "y", **QUICK).evaluate(new).scores["rmse"]


def test_choosing_among_many_columns_does_not_flatter_the_score(monkeypatch):
    """The few of 300 columns that fit 80 random targets best would seem to predict them."""
    choose = recipe.select_features
    monkeypatch.setattr("bouton.ensemble.feature_selection._is_significant", lambda *_: True)
    monkeypatch.setattr(recipe, "select_features", lambda *given: [c[:8] for c in choose(*given)])
    x = np.random.default_rng(0).normal(size=(80, 301))
    assert bouton.train(x[:, 1:], labels=x[:, 0], **QUICK).scores["r2"] < 0.05


def test_a_rare_class_gets_larger_batches():
    x = np.random.default_rng(0).normal(size=(1000, 2))
    common, rare = (
        bouton.train(x, labels=x.sum(axis=1) > edge, **QUICK | {"epochs": 2}).runs[0].steps
        for edge in (0, 3)
    )
    assert 2 * rare < common


@pytest.mark.filterwarnings("ignore:.*very rare label")
def test_many_labels_that_mean_nothing_are_dropped():
    table = houses(1000).with_columns(
        pl.col("price") + np.random.default_rng(1).normal(0, 30, 1000),
        clerk=pl.Series(np.random.default_rng(2).integers(200, size=1000)).cast(pl.String) + "c",
    )
    model = bouton.train(table, "price", **QUICK)
    swapped = table.with_columns(pl.col("clerk").reverse())
    np.testing.assert_array_equal(model.predict(table), model.predict(swapped))
    assert model.scores["rmse"] == pytest.approx(30.4, rel=0.1)


def test_on_many_rows_of_classes_no_member_keeps_an_overfitted_end(monkeypatch):
    monkeypatch.setattr(
        network_defaults, "_PORTFOLIO", [(network_defaults.NetworkConfig(dropout=0), 40)]
    )
    x = np.random.default_rng(0).normal(size=(3000, 6))
    labels = x[:, 0] + 2 * x[:, 5] > 0

    def brier(many):
        monkeypatch.setattr(recipe, "_MANY_ROWS", many)
        model = bouton.train(x[:500, :5], labels=labels[:500], members=10, hidden=32, threads=1)
        return model.evaluate(x[500:, :5], labels=labels[500:]).scores["brier"]

    assert brier(many=500) < brier(many=501)


def test_dropped_columns_are_named_and_play_no_part_in_ranges_or_the_time_split():
    days = pl.date(2020, 1, 1) + pl.duration(days=pl.int_range(pl.len()))
    table, new = (among_noise(1000, seed).with_columns(day=days) for seed in (0, 1))
    model = bouton.train(table, "y", **QUICK)
    dropped = [name for name, taken in model.summary.columns.items() if "dropped" in taken]
    assert set(table.columns) - set(dropped) == {"column_3", "column_7", "y"}
    shuffled = new.with_columns(pl.col(dropped).shuffle(0))
    np.testing.assert_array_equal(model.predict_range(new), model.predict_range(shuffled))
    assert model.summary.latest.scores["rmse"] < 1.25 * model.scores["rmse"]


@pytest.mark.parametrize(("rows", "options"), [(30, {}), (150, {"group": "shop"})])
def test_duplicates_of_noise_are_no_skill_in_a_tiny_table_or_across_groups(rows, options):
    rng = np.random.default_rng(0)
    table = pl.concat([pl.DataFrame(rng.normal(size=(rows, 7)))] * 3)
    if options:
        table = table.with_columns(shop=rng.integers(100, size=3 * rows))
    assert bouton.train(table, "column_0", seed=0, **options).scores["r2"] < 0.2


def test_a_few_cases_that_repeat_by_nature_are_learned():
    kinds = np.random.default_rng(0).integers(30, size=300)
    table = {"kind": [f"k{kind}" for kind in kinds], "y": np.sin(kinds)}
    assert bouton.train(table, "y", **QUICK).scores["r2"] > 0.8


def test_a_lucky_score_on_noise_is_no_skill():
    summaries = []
    for seed in range(10):
        x = np.random.default_rng(seed).normal(size=(200, 9))
        summaries.append(bouton.train(x[:, 1:], labels=x[:, 0] > 0, **QUICK).summary)
    scores = [(s.held_out.scores["brier"], s.held_out.baseline["brier"]) for s in summaries]
    assert any(own < baseline for own, baseline in scores)
    assert not any(summary.held_out.has_skill or summary.importance for summary in summaries)


def test_a_network_that_got_no_time_shows_no_drift(monkeypatch):
    train = cross_validation.train_members

    def starving_the_last(members, *rest):
        members[-1] = replace(members[-1], settings=replace(members[-1].settings, seconds=1e-9))
        return train(members, *rest)

    days = pl.date(2020, 1, 1) + pl.duration(days=pl.int_range(pl.len()))
    table = houses().with_columns(day=days)
    assert bouton.train(table, "price", **QUICK).summary.latest
    monkeypatch.setattr(cross_validation, "train_members", starving_the_last)
    assert bouton.train(table, "price", **QUICK).summary.latest is None


@pytest.mark.parametrize(("rows", "error", "drifts"), [(24, 1.9, 0), (24, 3, 1), (500, 1.5, 1)])
def test_few_latest_rows_must_be_far_worse_to_show_drift(rows, error, drifts):
    shuffled = Evaluation(5 * rows, {"rmse": 1.0}, {"rmse": 6.0})
    assert is_much_worse(Evaluation(rows, {"rmse": error}), shuffled) == drifts
