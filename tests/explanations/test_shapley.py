"""Contributions against Shapley's own formula, which sees the model only through `predict`."""

import math
import pickle
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from examples import QUICK, houses

import bouton
from bouton.core.errors import InputError
from bouton.evaluation.coalitions import design

pytestmark = pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")
EFFORTS = "low", "medium", "high"


def naive_shapley(value, players):
    """`value` maps each coalition, as a sorted tuple, to its worth."""
    shares = np.zeros(players)
    for coalition, worth in value.items():
        for player in set(range(players)) - set(coalition):
            gain = value[tuple(sorted((*coalition, player)))] - worth
            shares[player] += gain / players / math.comb(players - 1, len(coalition))
    return shares


def all_coalitions(players):
    return [own for size in range(players + 1) for own in combinations(range(players), size)]


def naive_explanation(predict, row, background):
    names, count = row.columns, len(background)
    coalitions, both = all_coalitions(len(names)), pl.concat([background, row])
    mixed = {}
    for number, name in enumerate(names):
        is_own = np.array([number in coalition for coalition in coalitions])
        mixed[name] = both[name].gather(np.where(is_own[:, None], count, np.arange(count)).ravel())
    worths = predict(pl.DataFrame(mixed)).reshape(-1, count).mean(axis=1)
    return [worths[0], *naive_shapley(dict(zip(coalitions, worths, strict=True)), len(names))]


def mixed_table(numbers, rows=500):
    """Labels, dates, gaps and numbers, which interact."""
    rng, table = np.random.default_rng(0), houses(rows)
    x = rng.normal(size=(numbers, rows)).round(2)
    amount = (
        table["price"].to_numpy() / 150
        + x[0] * x[1] * table["garden"].to_numpy()
        + np.abs(x).max(axis=0)
        + x[2]
    )
    columns = {f"x{number}": own for number, own in enumerate(x)}
    days = pl.Series("day", rng.integers(19_000, 19_400, rows)).cast(pl.Date)
    table = table.drop("price").with_columns(days, **columns)
    return table.with_columns(table["x1"].scatter(range(2, rows, 9), None)), amount


@pytest.fixture(scope="module")
def wide():
    """Twelve columns, so that the values are estimated."""
    rows, amount = mixed_table(8)
    return bouton.train(rows, labels=amount > np.median(amount), effort="low", threads=1), rows


@pytest.fixture(scope="module")
def narrow():
    rows, amount = mixed_table(6)
    return bouton.train(rows, labels=amount, effort="low", threads=1), rows


def estimate(value, labels, walks):
    members, shares = design(len(labels), walks)
    values = [value[tuple(np.flatnonzero(own[labels]).tolist())] for own in members]
    whole = value[tuple(range(len(labels)))] - value[()]
    return shares(np.array([values]), np.array([whole]))[0, labels]


@pytest.mark.parametrize(("players", "walks"), [(1, 1), (2, 1), (5, None), (6, 1), (6, 2)])
def test_every_design_is_exact_in_the_mean_over_relabellings(players, walks):
    rng = np.random.default_rng(0)
    value = {coalition: rng.normal() for coalition in all_coalitions(players)}
    found = [estimate(value, list(labels), walks) for labels in permutations(range(players))]
    np.testing.assert_allclose(np.mean(found, axis=0), naive_shapley(value, players), atol=1e-6)


@pytest.mark.parametrize("walks", [1, 2, 5])
@pytest.mark.parametrize("players", [7, 8, 9, 30, 230])
def test_every_design_is_exact_where_players_interact_in_pairs(players, walks):
    pairs = np.random.default_rng(0).normal(size=(players, players))
    members, shares = design(players, walks)
    found = shares(np.vecdot(members @ pairs, members)[None], pairs.sum()[None])
    np.testing.assert_allclose(found[0], (pairs + pairs.T).sum(axis=0) / 2, atol=1e-8)


def test_ten_columns_are_exact_with_gaps_and_beyond_the_training_range(narrow):
    model, rows = narrow
    far = rows[:1].with_columns(area=260.0, district=pl.lit("moon"))
    assert model.predict(far) > model.predict(far.with_columns(area=200.0)) + 0.1
    for row in rows[2:3], far:
        expected = naive_explanation(model.predict, row, rows[10:14])
        found = model.explain(row, background=rows[10:14])
        assert found.columns == ["base", *rows.columns]
        np.testing.assert_allclose(found.row(0), expected, atol=1e-9)


def test_estimates_near_the_exact_values_with_effort(wide):
    model, rows = wide
    background = rows[20:35]
    exact = [
        naive_explanation(lambda own: model.predict_proba(own)[:, 1], rows[n], background)
        for n in range(2)
    ]
    for effort, most in zip(EFFORTS, (0.2, 0.02, 1e-9), strict=True):
        found = model.explain(rows[:2], background=background, effort=effort).to_numpy()
        assert np.linalg.norm(found - exact) < most * np.linalg.norm(np.array(exact)[:, 1:])


@pytest.mark.parametrize("effort", EFFORTS[:2])
def test_a_row_sums_to_its_prediction_and_has_the_same_bits_in_any_batch(wide, effort):
    model, rows = wide
    found = model.explain(rows[:12], effort=effort)
    np.testing.assert_allclose(found.sum_horizontal(), model.predict_proba(rows[:12])[:, 1])
    copy = pickle.loads(pickle.dumps(model))
    copy.threads = 2
    assert copy.explain(rows[:12].reverse(), effort=effort).reverse().equals(found)
    assert model.explain(rows.row(7, named=True), effort=effort).equals(found[7])
    assert model.explain(rows[:0], effort=effort).equals(found[:0])


def test_a_cell_that_all_the_background_shares_adds_nothing(wide):
    model, rows = wide
    background = rows[:20].with_columns(area=rows["area"][30])
    assert model.explain(rows[30], background=background)["area"].item() == 0
    assert not any(model.explain(rows[30], background=rows[30]).row(0)[1:])


@pytest.mark.parametrize("effort", EFFORTS[:2])
def test_unread_columns_get_nothing(effort):
    x = np.random.default_rng(0).normal(size=(300, 60))
    model = bouton.train(x, labels=x[:, :3].prod(axis=1) + x[:, :3].sum(axis=1), **QUICK)
    unread = [name for name, use in model.summary.columns.items() if "feature selection" in use]
    found = model.explain(x[:3], effort=effort)
    assert unread
    assert not found[unread].to_numpy().any()
    assert found[["x0", "x1", "x2"]].to_numpy().all()


def test_the_synthetic_background_stands_in_for_the_training_rows(narrow):
    model, rows = narrow
    found, predicted = model.explain(rows[:20], effort="low"), model.predict(rows)
    assert abs(found["base"][0] - predicted.mean()) < 0.05 * predicted.std()
    real = model.explain(rows[:20], background=rows, effort="low")
    assert abs(real["base"][0] - predicted.mean()) < 0.02 * predicted.std()
    found, real = (own.drop("base").to_numpy() for own in (found, real))
    assert np.linalg.norm(found - real) < 0.25 * np.linalg.norm(real)


def test_the_base_is_near_the_mean_though_columns_are_correlated_and_classes_weighted():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 1)) + 0.2 * rng.normal(size=(1500, 4))
    y = np.abs(x[:, 0] - x[:, 1]) + 0.1 * rng.normal(size=1500) > 0.5
    model = bouton.train(x, labels=y, class_weight="balanced", **QUICK)
    mean, apart = (model.predict_proba(own)[:, 1].mean() for own in (x, rng.permuted(x, axis=0)))
    assert apart > mean + 0.2
    assert model.explain(x[:1])["base"].item() == pytest.approx(mean, abs=0.03)


FROZEN = sorted((Path(__file__).parents[1] / "compatibility").glob("format_*/table_*.bouton"))


@pytest.mark.parametrize("path", FROZEN, ids=lambda path: path.stem)
def test_every_frozen_model_explains_each_of_its_outputs(path):
    data = path.with_name("reviews.csv" if path.stem == "table_text" else "rows.csv")
    model, rows = bouton.load(path), pl.read_csv(data, infer_schema=False)[:4]
    for of, predicted in zip(model.target.output_names, model.predict_outputs(rows).T, strict=True):
        found = model.explain(rows, of=of, effort="low")
        np.testing.assert_allclose(found.sum_horizontal(), predicted, atol=1e-12)


def test_an_exposure_has_a_contribution_of_its_own():
    rng, rows = np.random.default_rng(0), houses(600).drop("price")
    years = rng.exponential(2, 600).round(2) + 0.01
    rows = rows.with_columns(years=years)
    claims = rng.poisson(years * rows["area"].to_numpy() / 50)
    model = bouton.train(rows, labels=claims, loss="poisson", exposure="years", **QUICK)
    expected = naive_explanation(model.predict, rows[:1], rows[1:9])
    np.testing.assert_allclose(model.explain(rows[:1], background=rows[1:9]).row(0), expected)
    found, real = (model.explain(rows[:30], background=own).to_numpy() for own in (None, rows))
    assert found[0, 0] == pytest.approx(claims.mean(), rel=0.05)
    assert np.linalg.norm(found - real) < 0.15 * np.linalg.norm(real[:, 1:])


def test_of_many_classes_each_row_explains_its_own():
    rows = houses(200)
    model = bouton.train(rows, "district", **QUICK)
    probabilities = model.predict_proba(rows[:20])
    assert len(set(probabilities.argmax(axis=1))) > 1
    np.testing.assert_allclose(model.explain(rows[:20]).sum_horizontal(), probabilities.max(axis=1))
    with pytest.raises(InputError, match=r"of cannot be 'nort'.*north"):
        model.explain(rows, of="nort")


def test_an_input_named_base_keeps_its_contribution():
    rows = houses(200).rename({"area": "base", "garden": "base_column"})
    model = bouton.train(rows, "price", **QUICK)
    found = model.explain(rows[:5])
    assert found.columns == ["base", "base_column_", "district", "base_column"]
    np.testing.assert_allclose(found.sum_horizontal(), model.predict(rows[:5]))
    assert found["base"].n_unique() == 1


def test_what_cannot_be_explained_is_refused(narrow):
    model, rows = narrow
    for options, message in (
        ({"effort": "most"}, "effort cannot be"),
        ({"backgrund": rows}, "background"),
        ({"background": rows[:0]}, "no rows"),
        ({"background": rows.drop("area")}, "needs the column 'area'"),
    ):
        with pytest.raises(InputError, match=message):
            model.explain(rows[:1], **options)
    with pytest.raises(InputError, match="goes with --reasons"):
        model.predict_table(rows, background=rows)
    with pytest.raises(InputError, match="a model of a table"):
        bouton.load(FROZEN[0].with_name("images_grey.bouton")).explain(np.zeros((1, 8, 8)))
