"""The hybrid ensemble: which families take part, what they weigh, and that the whole works."""

import numpy as np
import polars as pl
import pytest
from examples import houses
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import Ridge

import bouton
from bouton.ensemble.members import boosting, features, linear
from bouton.ensemble.members.stepwise import Examples, StepwisePlan
from bouton.ensemble.members.trees import pack_trees
from bouton.ensemble.selection import select_weights
from bouton.objectives.head import OutputHead
from bouton.objectives.regression import Regression

ALL = {"network", "boosting", "forest", "linear", "kernel"}
STANDARD = OutputHead(Regression(), np.zeros(1), np.zeros(1), np.ones(1), -99, 99)


def mixed(rows, task, seed=0):
    """A step, a slope and a label's effect, with gaps."""
    rng = np.random.default_rng(seed)
    x, shop = rng.normal(size=(rows, 3)), rng.integers(24, size=rows)
    y = 2 * (x[:, 0] > 0.3) + x[:, 1] + np.sin(shop) + rng.normal(0, 0.3, rows)
    x[rng.random(rows) < 0.1, 2] = np.nan
    targets = {
        "amount": {"y": y},
        "amounts": {"y": y, "z": x[:, 1] - y},
        "two classes": {"y": y > 1},
        "classes": {"y": np.array(list("abc"))[np.digitize(y, [0, 1.5])]},
        "labels": {"y": y > 1, "z": x[:, 1] > 0},
    }[task]
    inputs = dict(zip("abc", x.T, strict=True)) | {"shop": [f"s{n}" for n in shop]}
    return pl.DataFrame(inputs | targets), list(targets)


@pytest.mark.parametrize("task", ["amount", "amounts", "two classes", "classes", "labels"])
def test_every_task_trains_alike_on_any_threads_and_is_saved_whole(task, tmp_path):
    (table, targets), (new, _) = mixed(240, task), mixed(500, task, seed=1)
    model, again = (bouton.train(table, targets, effort="low", threads=n) for n in (1, 2))
    assert set(model.summary.families) == ALL
    assert sum(own.weight for own in model.summary.families.values()) == pytest.approx(1)
    assert model.evaluate(new).has_skill
    model.save(tmp_path / "m.bouton")
    loaded, expected = bouton.load(tmp_path / "m.bouton"), model.predict_outputs(new)
    np.testing.assert_array_equal(again.predict_outputs(new), expected)
    np.testing.assert_array_equal(loaded.predict_outputs(new), expected)
    np.testing.assert_array_equal(loaded.predict_outputs(new.row(7, named=True)), expected[7:8])
    assert loaded.summary.families == model.summary.families


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"hidden": 8}, {"network"}),
        ({"members": 5}, {"network"}),
        ({"families": "trees"}, {"boosting", "forest"}),
        ({"families": ["linear", "network"], "hidden": 8}, {"network", "linear"}),
    ],
)
def test_options_choose_the_families(options, expected):
    model = bouton.train(houses(), "price", effort="low", **options)
    assert (set(model.summary.families) or {m.family for m in model.ensemble.members}) == expected


def test_an_unknown_family_is_refused():
    with pytest.raises(bouton.InputError, match="Did you mean 'trees'"):
        bouton.train(houses(), "price", families="tree")


def test_families_that_are_no_names_are_refused():
    with pytest.raises(bouton.InputError, match="families"):
        bouton.train(houses(), "price", families=5)


def test_the_summary_says_when_the_time_limit_cut_the_trees_short(monkeypatch):
    monkeypatch.setattr(boosting.StepwisePlan, "seconds", 1e-9)
    model = bouton.train(houses(), "price", effort="low", families="boosting")
    assert model.summary.stopped_by == "seconds"


def test_a_network_is_kept_for_traces_and_damage_tests_but_changes_no_prediction():
    table = houses()
    model = bouton.train(table, "price", effort="low", families="linear")
    assert len(model.trace(table[0]).layers) == len(model.summary.layers) - 1
    np.testing.assert_array_equal(model.knock_out("1:1").predict(table), model.predict(table))
    assert len(model.ensemble.only_networks().members) == 1


def test_the_family_that_suits_the_data_leads():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(400, 4)), rng.normal(0, 0.1, 400)

    def weights(y):
        families = bouton.train(x, labels=y + noise, effort="low").summary.families
        return {name: own.weight for name, own in families.items()}

    assert weights(x @ [1, 2, 3, 4])["linear"] > 0.6
    assert weights(x[:, 0] * x[:, 1])["linear"] == 0


@pytest.mark.parametrize("family", ["boosting", "linear"])
@pytest.mark.parametrize("seed", [0, 1])
def test_members_that_hold_no_group_out_learn_as_much_as_the_others(family, seed):
    (table, _), (new, _) = mixed(180, "amount"), mixed(500, "amount", seed=1)
    sites = table.with_columns(site=pl.Series(["north", "south", "east"] * 60))
    options = {"families": family, "seed": seed, "threads": 1}
    grouped = bouton.train(sites, "y", group="site", **options)
    error, usual = (
        np.std(
            model.predict_outputs(new.with_columns(site=pl.lit("east")))[:, 0] - new["y"].to_numpy()
        )
        for model in (grouped, bouton.train(table, "y", **options))
    )
    assert set(grouped.summary.families) == {family}
    assert error < 1.1 * usual


def test_a_forest_does_not_take_the_gaps_in_a_target_for_its_mean():
    (table, targets), (new, _) = mixed(400, "amounts"), mixed(500, "amounts", seed=1)
    table = table.with_columns(z=pl.when(pl.int_range(400) % 4 == 0).then("z"))
    model = bouton.train(table, targets, families="forest", threads=1)
    assert np.polyfit(new["z"], model.predict_outputs(new)[:, 1], 1)[0] > 0.6


@pytest.mark.parametrize(("classes", "expected"), [(30, {"network", "linear"}), (90, {"network"})])
def test_families_sit_out_among_many_classes(classes, expected):
    y = np.arange(900) % classes
    table = {"x": y + np.random.default_rng(0).normal(size=900), "y": [f"k{n}" for n in y]}
    assert set(bouton.train(table, "y", effort="low").summary.families) == expected


def test_the_score_of_thirty_rows_is_not_flattered():
    reported, real = [], []
    for seed in range(80):
        x = np.random.default_rng(seed).normal(size=(530, 6))
        y = x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 5]
        model = bouton.train(x[:30, :5], labels=y[:30], effort="low", threads=1)
        reported.append(model.scores["rmse"])
        real.append(model.evaluate(x[30:, :5], labels=y[30:]).scores["rmse"])
    assert np.linalg.norm(reported) / np.linalg.norm(real) == pytest.approx(1, abs=0.09)


def test_selection_finds_the_mixture_that_made_the_targets_and_hedges_on_few_rows():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(3, 5000, 1))
    y = 0.7 * logits[0] + 0.3 * logits[1] + rng.normal(size=(5000, 1))

    def weights(rows):
        return select_weights(STANDARD, logits[:, :rows], y[:rows], np.ones(rows), np.ones(3))

    assert weights(5000) == pytest.approx([0.7, 0.3, 0], abs=0.03)
    assert weights(5000)[2] == 0
    assert np.mean([weights(rows).min() for rows in range(2, 12)]) > 0.03


def test_packed_trees_predict_as_the_library_that_grew_them():
    x = np.random.default_rng(0).normal(size=(600, 4)).astype(np.float32)
    y = np.digitize(x[:, 0] * x[:, 1], [-0.3, 0.3])
    booster = HistGradientBoostingClassifier(max_iter=8, max_leaf_nodes=9).fit(x, y)
    arrays = pack_trees(list(boosting._trees(booster, range(3))), booster._baseline_prediction[0])
    copies, _ = features.Features.fit([*map(features.Source, range(4))], x, x, np.ones(600))
    logits = boosting.BoostingMember(vars(copies) | arrays).logits(x)
    np.testing.assert_allclose(logits, booster.decision_function(x), atol=1e-5)


def test_boosting_can_be_stopped_between_iterations():
    """Time limits and Ctrl-C rest on a private method of the library."""
    x, asked = np.random.default_rng(0).normal(size=(200, 2)), []
    rows, plan = (x, x[:, 0], np.ones(200)), StepwisePlan(STANDARD, [], 0, 200, None, {})

    def may_go_on(progress):
        asked.append(progress)
        return len(asked) < 5

    booster, losses = boosting._boost(plan, rows, rows, may_go_on)
    assert len(losses) == booster.n_iter_ == 4


def test_the_linear_member_solves_ridge_regression():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(80, 5)) @ rng.normal(size=(5, 5)), rng.uniform(0.5, 2, 80)
    y = x[:, :1] + rng.normal(size=(80, 1))
    slopes, bias = linear._RidgeSolver(STANDARD, x, Examples(x, y, weights)).solve(7.0)
    peer = Ridge(alpha=7.0).fit(x, y[:, 0], sample_weight=weights)
    np.testing.assert_allclose([*slopes[:, 0], *bias], [*peer.coef_, peer.intercept_], atol=1e-3)


def test_target_encoding_shows_no_row_its_own_target():
    rng = np.random.default_rng(0)
    codes, noise = rng.integers(500, size=(1000, 1)).astype(np.float32), rng.normal(size=(1000, 1))
    source = features.Source(0, levels=500)
    fitted, encoded = features.Features.fit([source], codes, noise, np.ones(1000))
    assert abs(np.corrcoef(encoded[:, 0], noise[:, 0])[0, 1]) < 0.1
    assert np.corrcoef(fitted.transform(codes)[:, 0], noise[:, 0])[0, 1] > 0.5
