import json
import warnings
from copy import copy
from dataclasses import replace
from datetime import date, timedelta
from itertools import product

import numpy as np
import polars as pl
import pytest
from examples import QUICK, sales

import bouton
from bouton.cli.main import main
from bouton.core.notices import BoutonWarning
from bouton.search import Choice, Integer, Real
from bouton.search.result import Found
from bouton.tuning.inputs.coordinate_search import coordinate_search

pytestmark = pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")
FEW = {"evaluations": 2000}


def mixes(rows=800):
    """`strength` peaks at a water of 0.4, and rises with age, with fibre and with <b>basalt</b>."""
    rng = np.random.default_rng(0)
    water, age = rng.uniform(0.1, 0.9, rows), rng.integers(1, 29, rows)
    stone, fibre = rng.choice(["<b>basalt</b>", "lime", "flint"], rows), rng.random(rows) < 0.5
    strength = 40 - 150 * (water - 0.4) ** 2 + age + 8 * (stone == "<b>basalt</b>") + 4 * fibre
    strength += 3 * (stone == "lime") + rng.normal(0, 1, rows)
    columns = {"water": water, "age": age, "stone": stone, "fibre": fibre, "strength": strength}
    return pl.DataFrame(columns)


@pytest.fixture(scope="module")
def model():
    return bouton.train(mixes(), "strength", members=5, **QUICK)


@pytest.fixture(scope="module")
def grid():
    table = mixes()
    water = np.linspace(table["water"].min(), table["water"].max(), 81)
    rows = product(water.tolist(), range(1, 29), table["stone"].unique(), (False, True))
    return pl.DataFrame(list(rows), ["water", "age", "stone", "fibre"], orient="row")


def test_the_highest_is_the_rules_peak_and_no_lower_than_any_of_a_grid(model, grid):
    best = bouton.optimize(model, maximize=True, fix={"age": 14}, **FEW)
    assert best.inputs == {
        "water": pytest.approx(0.4, abs=0.06),
        "age": 14,
        "stone": "<b>basalt</b>",
        "fibre": True,
    }
    assert best.prediction >= model.predict(grid.filter(age=14)).max() - 1e-4
    assert best.prediction == pytest.approx(model.predict(best.inputs)[0], rel=1e-6)
    assert not best.warnings


def test_the_lowest_stays_within_what_training_saw(model, grid):
    worst = bouton.optimize(model, minimize=True, **FEW)
    assert worst.prediction <= model.predict(grid).min() + 1e-4
    assert 0.85 < worst.inputs["water"] <= mixes()["water"].max()
    assert worst.inputs["age"] == 1
    assert type(worst.inputs["age"]) is int
    assert "age" in worst.at_limit


def test_bounds_and_constraints_hold(model):
    best = bouton.optimize(
        model,
        maximize=True,
        bound={"WATER": (0.6, None), "stone": ["Flint", "lime"], "age": (-5, 20.5)},
        constraints=lambda row: row["age"] + 10 * row["fibre"] - 25,
        **FEW,
    )
    assert best.inputs == {"water": 0.6, "age": 20, "stone": "lime", "fibre": False}


def test_a_wanted_value_is_met_or_said_to_be_out_of_reach(model):
    assert bouton.optimize(model, wanted=50, **FEW).prediction == pytest.approx(50, abs=0.01)
    with pytest.warns(BoutonWarning, match="No inputs were found that give 70"):
        bouton.optimize(model, wanted=70, fix={"age": 1}, **FEW)


def test_disagreement_is_that_of_the_members_and_caution_lowers_it(model):
    plain = bouton.optimize(model, minimize=True, **FEW)
    head, inputs = model.ensemble.head, model.intake.transform_fast(plain.inputs)[0]
    sums = [network.forward(inputs).item() for network in model.ensemble.networks]
    assert plain.members == pytest.approx(head.center + head.spread * np.array(sums))
    assert plain.disagreement == pytest.approx(np.std(plain.members))
    cautious = bouton.optimize(model, minimize=True, caution=30, **FEW)
    assert cautious.disagreement < plain.disagreement


def test_members_count_by_their_weights_and_one_without_weight_not_at_all(model):
    weighted, pair = copy(model), copy(model)
    first, second, *_ = members = model.ensemble.members
    weighted.ensemble = replace(model.ensemble, weights=(0.75, 0.25, 0, 0, 0))
    pair.ensemble = replace(model.ensemble, members=(first, first, first, second), weights=None)
    found, same = (bouton.optimize(m, minimize=True, caution=30, **FEW) for m in (weighted, pair))
    assert (len(members), found.weights, len(found.members)) == (5, [0.75, 0.25], 2)
    assert found.inputs == pytest.approx(same.inputs, abs=1e-3)
    assert found.search.cost == pytest.approx(same.search.cost, abs=1e-3)
    plain = bouton.optimize(weighted, minimize=True, **FEW)
    assert plain.disagreement == pytest.approx(np.std(np.repeat(plain.members, [3, 1])))


@pytest.mark.parametrize("families", ["all", "trees"])
def test_the_peak_is_found_among_the_flat_steps_of_trees(families):
    x = np.random.default_rng(0).random((4, 600))
    a, b, c, noise = x
    y = 10 * ((a > 0.6) & (b < 0.3)) + 5 * (abs(c - 0.5) < 0.1) + noise
    table = {"a": a, "b": b, "c": c, "y": y}
    model = bouton.train(table, "y", families=families, effort="low", threads=1)
    best = bouton.optimize(model, maximize=True)
    assert best.inputs["a"] > 0.6 > 0.3 > best.inputs["b"]
    assert best.inputs["c"] == pytest.approx(0.5, abs=0.1)
    cube = np.random.default_rng(1).uniform(x.min(axis=1), x.max(axis=1), (20_000, 4)).T
    assert best.prediction >= model.predict(dict(zip("abc", cube, strict=False))).max() - 1e-4
    assert sum(best.weights) == pytest.approx(1)


def test_inputs_unlike_any_in_training_are_warned_of():
    rng = np.random.default_rng(0)
    a = rng.uniform(0, 1, 400)
    b = a + rng.normal(0, 0.01, 400)
    twins = bouton.train({"a": a, "b": b, "y": np.sin(6 * a)}, "y", members=5, **QUICK)
    with pytest.warns(BoutonWarning, match="disagree widely"):
        bouton.optimize(twins, maximize=True, fix={"a": 0.1}, bound={"b": (0.8, 0.9)}, **FEW)
    with pytest.warns(BoutonWarning, match="'a' is fixed at 3, outside its range"):
        bouton.optimize(twins, maximize=True, fix={"a": 3}, **FEW)


def test_an_impossible_constraint_is_warned_of_once(model):
    with warnings.catch_warnings(record=True, action="always") as given:
        found = bouton.optimize(model, wanted=50, constraints=lambda row: row["age"], **FEW)
    assert (len(given), found.inputs["age"], found.search.feasible) == (1, 1, False)


def test_a_class_is_sought_by_its_probability():
    model = bouton.train(sales(), "dear", members=2, **QUICK)
    for of, place in (None, 1), ("NO", 0):
        found = bouton.optimize(model, wanted=0.7, of=of, **FEW)
        assert model.predict_proba(found.inputs)[0, place] == pytest.approx(0.7, abs=1e-3)


def test_dates_missing_cells_and_several_targets():
    rng = np.random.default_rng(0)
    days, size = rng.integers(0, 60, 300), rng.random(300)
    table = {
        "day": [date(2024, 1, 1) + timedelta(int(n)) for n in days],
        "size": [None if n % 9 == 0 else value for n, value in enumerate(size)],
        "late": days * 1.5,
        "large": size,
    }
    model = bouton.train(table, ["large", "late"], members=2, **QUICK)
    with pytest.raises(bouton.InputError, match="--of which target"):
        bouton.optimize(model, maximize=True)
    found = bouton.optimize(
        model, maximize=True, of="late", fix={"size": None}, bound={"day": "..2024-01-31"}
    )
    assert found.inputs["size"] is None
    assert date(2024, 1, 28) <= found.inputs["day"] <= date(2024, 1, 31)
    assert found.prediction == pytest.approx(model.predict(found.inputs)[0, 1], rel=1e-6)
    assert "2024-01-01 to 2024-01-31" in found._repr_html_()


def test_ctrl_c_keeps_the_best_so_far(model):
    def stop(_):
        raise KeyboardInterrupt

    with pytest.raises(bouton.Interrupted) as raised:
        bouton.optimize(model, maximize=True, progress=stop)
    found = raised.value.result
    assert found.prediction == pytest.approx(model.predict(found.inputs)[0], rel=1e-6)


@pytest.fixture
def run(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("m.bouton")

    def run(*words):
        status = main(["optimize", "m.bouton", "--evaluations", "1000", *words])
        return status, *capsys.readouterr()

    return run


def test_the_command_prints_writes_and_reports_one_answer(run, model, tmp_path):
    words = "--maximize", "--fix", "age=7", "--bound", "water=0.5..0.7"
    record = json.loads(run(*words, "--json", "-o", "best.csv", "--report", "r.html")[1])
    assert record["inputs"] == {"water": 0.5, "age": 7, "stone": "<b>basalt</b>", "fibre": True}
    assert model.predict("best.csv")[0] == pytest.approx(record["prediction"], rel=1e-6)
    page = (tmp_path / "r.html").read_text("utf-8")
    assert page.count('"picture"') == 3
    assert "<b>" not in page
    status, printed, _ = run(*words)
    assert status == 0
    assert f"{record['prediction']:.4g}" in printed
    assert "5 members predict from" in printed


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Give one goal"),
        ("--maximize --wanted 3", "Give one goal"),
        ("--wanted nan", "must be a number"),
        ("--maximize --of price", "does not predict 'price'"),
        ("--maximize --fix wter=1", "Did you mean 'water'"),
        ("--maximize --fix water", "COL=VALUE"),
        ("--maximize --fix water=wet", "the value 'wet'"),
        ("--maximize --fix water=", "the value ''"),
        ("--maximize --fix stone=lyme", "Did you mean 'lime'"),
        ("--maximize --fix age=1 --fix age=2", "twice"),
        ("--maximize --fix age=1 --bound age=1..2", "both fixed and bounded"),
        ("--maximize --bound age=5", "LOW..HIGH"),
        ("--maximize --bound water=0...5", "two dots"),
        ("--maximize --bound age=40..50", "ran from 1 to 28"),
        ("--maximize --bound age=9..3", "low end first"),
        ("--maximize --fix age=1 --fix water=1 --fix stone=lime --fix fibre=no", "Every column"),
        ("--maximize --threads 0", "threads"),
        ("--maximize -o m.bouton", "m.bouton"),
    ],
)
def test_a_wrong_request_is_named(run, words, message):
    status, printed, told = run(*words.split())
    assert (status, printed) == (2, "")
    assert message in told


def test_a_plain_network_is_refused():
    with pytest.raises(bouton.InputError, match="a model of a table, not this Network"):
        bouton.optimize(bouton.Network([2, 1]), maximize=True)


def test_bounds_may_be_an_array_but_a_frame_is_no_dict(model):
    best = bouton.optimize(model, maximize=True, bound={"age": np.array([3, 9])}, evaluations=200)
    assert best.allowed["age"] == "3 to 9"
    with pytest.raises(bouton.InputError, match="fix must be a dict by column, not a DataFrame"):
        bouton.optimize(model, maximize=True, fix=mixes().head(1))


def test_columns_are_ranked_by_their_effect_also_past_the_highest_target():
    x = np.random.default_rng(0).uniform(0, 1, (400, 8))
    table = {f"x{place}": own for place, own in enumerate(x.T)} | {"y": x[:, 1:] @ np.ones(7)}
    model = bouton.train(table, "y", members=5, **QUICK)
    capped = replace(model.ensemble.head, high=table["y"].max(keepdims=True))
    model.ensemble = replace(model.ensemble, head=capped)
    best = bouton.optimize(model, maximize=True, bound={f"x{n}": (0.8, None) for n in range(1, 8)})
    assert min(best.members) > table["y"].max()
    assert {len(set(profile.predictions)) for profile in best.profiles.values()} == {1}
    assert next(iter(best.profiles)) != "x0"


@pytest.mark.parametrize("most", [8, 30, 1000])
def test_coordinate_search_reaches_a_known_optimum_within_its_budget(most):
    asked = []

    def costs(points):
        real, whole, label = points
        asked.append(len(real))
        return (real - 0.01 * whole) ** 2 + np.abs(whole - 37) + (label != 2)

    space = [Real(0, 1), Integer(0, 500), Choice((0.0, 1.0, 2.0))]
    start = Found({0: 0.9, 1: 480, 2: 0.0}, 0.0, 0.0, 0, "evaluations", "genetic", 0.0, None)
    *_, found = coordinate_search(start, space, costs, lambda point: point[1] >= 40, most)
    assert found.evaluations == sum(asked) <= most
    if most == 1000:
        assert list(found.best.values()) == [pytest.approx(0.4, abs=1e-3), 40, 2]
