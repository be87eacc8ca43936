"""Whole numbers that are codes, labels that have an order, and labels that are rare."""

import warnings

import numpy as np
import polars as pl
import pytest
from examples import QUICK

import bouton
from bouton import InputError
from bouton.files.options import ReadOptions
from bouton.model.table_encoding import encode_table
from bouton.preprocessing.encoding import Encoding
from bouton.preprocessing.labelled_table import read_labelled_table
from bouton.preprocessing.options import DataOptions
from bouton.preprocessing.steps import Step

BRIEF = {"effort": "low", "threads": 1}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def encoding_of(table, **options):
    roles = DataOptions(**options)
    labelled = read_labelled_table(table, "y", None, roles, ReadOptions())
    return encode_table(labelled, roles, np.random.default_rng(0))[0].encoding


def kinds(table, **options):
    return {step.kind for step in encoding_of(table, **options).steps}


def zones(count=150, rows=2000):
    rng = np.random.default_rng(1)
    codes, effects = 10_000 + 7 * rng.choice(9000, count, replace=False), rng.normal(0, 10, count)
    which, size = rng.integers(count, size=rows), rng.random(rows)
    y = effects[which] + 20 * size + rng.normal(size=rows)
    return pl.DataFrame({"zone": codes[which], "size": size, "y": y})


@pytest.fixture(scope="module")
def zones_model():
    return bouton.train(zones()[:1500], "y", **BRIEF)


def test_codes_are_learned(zones_model, tmp_path):
    new = zones()[1500:]
    zones_model.save(tmp_path / "m")
    model = bouton.load(tmp_path / "m")
    assert model.evaluate(new).scores["rmse"] < 2
    rows = [model.predict(row)[0] for row in new.drop("y")[:20].to_dicts()]
    assert rows == pytest.approx(zones_model.predict(new)[:20], abs=1e-3)


def test_an_unseen_code_gets_an_ordinary_answer_and_no_warning(zones_model):
    warnings.simplefilter("error")
    unseen = zones()[:300].with_columns(pl.col("zone") + 1)
    assert np.sqrt(np.mean((zones_model.predict(unseen) - 20 * unseen["size"].to_numpy()) ** 2)) < 5


def test_an_unseen_year_is_like_its_neighbours(rng):
    year = rng.choice(np.delete(np.arange(1980, 2021), 36), 1500)
    y = year - 1980 + rng.normal(0, 2, 41)[year - 1980] + rng.normal(0, 0.5, 1500)
    model = bouton.train({"year": year, "y": y}, "y", **BRIEF)
    assert "code" in {step.kind for step in model.intake.encoding.steps}
    assert model.predict({"year": [2016, 2021]}) == pytest.approx([36, 41], abs=5)


@pytest.mark.parametrize(("count", "rows"), [(30, 600), (150, 2000), (3000, 9000)])
@pytest.mark.parametrize("cuts", [None, [10], [0, 10, 20]])
def test_codes_are_found(count, rows, cuts):
    table = zones(count, rows)
    if cuts:
        table = table.with_columns(
            y=pl.format("class {}", pl.Series(np.digitize(table["y"], cuts)))
        )
    assert "code" in kinds(table)


@pytest.mark.parametrize("noise", [0, 0.3, 3])
@pytest.mark.parametrize("rule", [np.sqrt, np.square, lambda x: x > 30, lambda x: np.sin(x / 8)])
def test_amounts_are_not_codes(rng, rule, noise):
    for x in rng.integers(18, 90, 3000), rng.geometric(0.08, 3000):
        y = rule(x) / np.std(rule(x)) + noise * rng.standard_t(3, 3000) + 0.5
        assert "code" not in kinds({"x": x, "other": rng.random(3000), "y": y})


def test_a_trait_of_groups_is_no_code():
    table = zones().rename({"zone": "weight"}).with_columns(ward=pl.col("weight"))
    assert "code" not in kinds(table, group="ward")


@pytest.mark.parametrize(("name", "is_stored"), [("customer_id", False), ("store_id", True)])
def test_the_numbers_of_people_are_not_stored(rng, name, is_stored):
    table = zones().rename({"zone": name}).with_columns(pl.col("y") + rng.normal(0, 10, 2000))
    assert ("code" in kinds(table)) == is_stored


@pytest.mark.parametrize("reach", [0, 2, 1e300])
def test_a_code_step_agrees_with_a_search(rng, reach):
    knots = np.sort(rng.choice(200, 37, replace=False)).astype(float)
    column = encoding_of(zones()).columns[:1]
    encoding = Encoding(column, [Step("code", 0, value=reach, knots=tuple(knots))])
    x = np.append(np.arange(-5, 205, 0.5), np.nan)
    gaps = np.abs(x[:, None] - knots)
    expected = np.where(gaps.min(axis=1) <= reach, gaps.argmin(axis=1) + 1, 0)
    assert encoding.inputs(x[None])[:, 0].tolist() == expected.tolist()


@pytest.mark.parametrize(
    "step", [Step("code", 0, knots=(1,)), Step("code", 0, knots=(2, 1)), Step("lookup", 0)]
)
def test_steps_that_would_read_out_of_bounds_are_refused(step):
    with pytest.raises(InputError, match="faulty step"):
        Encoding(encoding_of(zones()).columns, [step])


def grades(rng, rows=4000):
    """The risk rises with the grade, and the highest grades are rare."""
    grade = np.minimum(rng.geometric(0.12, rows), 30)
    risk = 1 / (1 + np.exp(3.5 - grade / 9))
    columns = {
        "grade": [f"G{n}" for n in grade],
        "x": rng.random(rows),
        "y": rng.random(rows) < risk,
    }
    return pl.DataFrame(columns), risk


def test_rare_grades_follow_the_order_of_the_labels(rng):
    table, risk = grades(rng)
    model = bouton.train(table, "y", **BRIEF)
    assert "grade rank" in model.intake.input_names()
    rare = (risk > 0.25) & (risk < risk.max())
    assert model.predict_proba(table)[rare, 1].mean() > 0.75 * risk[rare].mean()


def test_labels_without_an_order_get_no_rank():
    assert "lookup" not in kinds(zones().with_columns(pl.format("z{}", "zone")))


def test_a_very_wide_table_tells_all_its_labels_apart(rng):
    table = zones(60, 600).with_columns(pl.format("z{}", "zone"))
    wide = table.hstack(pl.DataFrame(rng.random((600, 255))))
    model = bouton.train(wide, "y", families="linear", **QUICK | {"hidden": None, "epochs": 1})
    assert model.scores["r2"] > 0.6
