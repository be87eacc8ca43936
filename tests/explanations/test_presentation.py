"""Explanations as people get them: reasons, the command, the pictures and the estimators."""

import json
import re

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
import pytest
from examples import QUICK, houses, sales

import bouton
from bouton.cli.main import main
from bouton.report import plots


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explained")
    rows = houses(240).with_columns(area=pl.format("{} m²", "area"))
    rows.write_csv(folder / "houses.csv")
    (folder / "parts").mkdir()
    for number in range(3):
        rows[80 * number :][:80].write_csv(folder / "parts" / f"{number}.csv")
    bouton.train(folder / "houses.csv", "price", **QUICK).save(folder / "price.bouton")
    return folder


@pytest.fixture
def run(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)

    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()[bool(status)]

    return run


def test_reasons_are_the_largest_contributions_with_the_cells_as_written(run):
    run("predict price.bouton houses.csv --reasons 5 -o reasons.csv")
    table = pl.read_csv("reasons.csv", schema_overrides={"garden": pl.String})
    assert table.columns[-2:] == ["reason_3", "contribution_3"]
    explained = bouton.load("price.bouton").explain("houses.csv").drop("base")
    for row, amounts in zip(table.to_dicts(), explained.to_dicts(), strict=True):
        for place, name in enumerate(sorted(amounts, key=lambda own: -abs(amounts[own])), 1):
            assert row[f"reason_{place}"] == f"{name} = {row[name]}"
            assert row[f"contribution_{place}"] == pytest.approx(amounts[name])


def test_a_rows_page_rounds_long_decimals_and_names_the_cutoff(run):
    x = np.random.default_rng(0).uniform(size=200)
    pl.DataFrame({"share": [0.123456789012, *x], "late": [False, *(x > 0.7)]}).write_csv("late.csv")
    bouton.train("late.csv", "late", cutoff=0.07, **QUICK).save("late.bouton")
    text = " ".join(run("explain late.bouton late.csv --row 1").split())
    assert "share 0.123457 " in text
    assert "predicts late = true once its probability reaches 7%" in text


def test_parts_are_explained_as_the_whole_table_is(run):
    for command in "predict price.bouton {} --reasons 2", "explain price.bouton {}":
        assert run(command.format("parts")) == run(command.format("houses.csv"))
    assert run("explain price.bouton parts --row 170") == run(
        "explain price.bouton houses.csv --row 170"
    )
    assert run("explain price.bouton parts -o all.parquet") == run("explain price.bouton parts")
    assert pl.read_parquet("all.parquet").equals(bouton.load("price.bouton").explain("houses.csv"))


def test_one_row_adds_up_on_the_screen_and_in_json(run):
    predicted = bouton.load("price.bouton").predict("houses.csv")[2]
    shown = run("explain price.bouton houses.csv --row 3 --report row.html")
    assert f"{houses(240)['area'][2]} m²" in shown
    *amounts, total = map(float, re.findall(r"  ([+-]?[\d.]+)$", shown, re.MULTILINE))
    assert (sum(amounts), total) == pytest.approx((predicted, predicted), abs=2)
    facts = json.loads(run("explain price.bouton houses.csv --row 3 --json --background parts"))
    assert facts["base"] + sum(facts["contributions"].values()) == pytest.approx(predicted)
    assert len(run("explain price.bouton houses.csv --row 3 -o -").splitlines()) == 2


def test_wrong_requests_are_refused(run):
    for request, message in (
        ("explain price.bouton parts --row 241", "has 240 rows"),
        ("explain price.bouton parts --row 0", "1 or more"),
        ("explain price.bouton parts --of cost", "of cannot be 'cost'"),
        ("explain price.bouton parts --background houses.csv -o houses.csv", "houses.csv"),
        ("predict price.bouton parts --reasons 0", "1 or more"),
        ("predict price.bouton parts --effort low", "goes with --reasons"),
    ):
        assert message in run(request, status=2)


def test_the_pictures_show_the_contributions_in_percentage_points():
    rows = sales(120)
    model = bouton.train(rows, "dear", **QUICK)
    points = 100 * model.explain(rows)
    ax = plots.waterfall(model, rows, row=2)
    base, *amounts = points.row(1)
    bars = ax.patches
    assert [bar.get_width() for bar in bars] == pytest.approx(sorted(amounts, key=abs)[::-1])
    assert bars[0].get_x() == pytest.approx(base)
    assert f"district = {rows['district'][1]}" in [own.get_text() for own in ax.get_yticklabels()]
    assert ax.get_xlabel() == "Probability of dear = yes"
    ax = plots.beeswarm(model, rows)
    for dots, name in zip(ax.collections, ax.get_yticklabels(), strict=True):
        np.testing.assert_allclose(dots.get_offsets()[:, 0], points[name.get_text()])
    assert "north" in [text.get_text() for text in ax.texts]
    plt.close("all")


def test_amounts_keep_the_targets_currency_and_typed_cells_are_rounded():
    rows = houses(200).with_columns(
        price=pl.format("${}", "price"),
        area=pl.col("area") * 123_456.789,
        sold=pl.Series(np.arange(200) * 90_000_000).cast(pl.Datetime("ms", "UTC")),
    )
    ax = plots.waterfall(bouton.train(rows, "price", **QUICK), rows, row=2)
    names = {own.get_text() for own in ax.get_yticklabels()}
    assert {f"area = {rows['area'][1]:.0f}", "sold = 1970-01-02 01:00"} <= names
    assert re.fullmatch(r"\$\d+", ax.texts[-1].get_text())
    plt.close("all")


def test_feature_importances_follow_the_columns_of_x():
    x = np.random.default_rng(0).normal(size=(300, 4))
    x[:, 0] = 1
    y, options = 3 * x[:, 2] + x[:, 3], {"hidden": (16,), "n_jobs": 1, "random_state": 0}
    assert not hasattr(bouton.Regressor(), "feature_importances_")
    for rows in x, pl.DataFrame(x, ["d", " c ", "b", "a"]):
        found = bouton.Regressor(**options).fit(rows, y).feature_importances_
        np.testing.assert_allclose(found, [0, 0, 0.9, 0.1], atol=0.04)
    assert bouton.Classifier(**options).fit(x, y > 0).feature_importances_.argmax() == 2
    assert not hasattr(bouton.Regressor(**options).partial_fit(x, y), "feature_importances_")
