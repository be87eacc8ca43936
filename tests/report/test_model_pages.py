import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from examples import QUICK, houses, sales
from matplotlib.figure import Figure

import bouton
from bouton.cli.summary import show_summary
from bouton.display.page import Page
from bouton.model.report.pages import network_section, training_page
from bouton.report import plots

X, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
SMALL = QUICK | {"members": 1, "epochs": 3}


@pytest.fixture(scope="module")
def model():
    return bouton.train(sales(), "dear", **SMALL)


def pictures(page):
    return [b.title for section in page.sections for b in section.blocks if hasattr(b, "draw")]


def test_a_report_has_the_pictures_that_fit_the_task(model):
    def others(trained):
        effects = [f"Partial dependence on {effect.column}" for effect in trained.effects]
        return (
            ["Permutation importance"] * (len(trained.importance) > 1)
            + effects
            + ["Learning curves"]
        )

    assert len(model.effects) >= 2
    ranking = ["ROC curve", "Precision and recall", "Lift", "Calibration", "Binned residuals"]
    segments = [f"By {name}" for name in model.importance]
    assert pictures(training_page(model)) == [
        *ranking,
        "Confusion matrix",
        *segments,
        *others(model),
    ]
    table = houses().with_columns(large=pl.col("area") > 99, old=pl.col("district") == "old town")
    fits = [
        f"{kind} of {name}" for name in ("price", "area") for kind in ("Calibration", "Residuals")
    ]
    for rows, targets, own in [
        (table.drop("large"), ["price", "area"], ["Predicted against actual"] * 2 + fits),
        (table.drop("area", "district"), ["large", "old"], ranking),
        (table.drop("old"), ["district"], ["Calibration", "Binned residuals", "Confusion matrix"]),
    ]:
        trained = bouton.train(rows, targets, **SMALL)
        page = training_page(trained)
        segments = [name for name in pictures(page) if " by " in name]
        assert pictures(page) == own + segments + others(trained)
        assert {name.split("'")[1] for name in segments} == set(trained.target.output_names)
        assert page.html().count('"picture"') == len(pictures(page))


def test_a_loaded_model_has_the_same_report_but_for_the_learning_curves(model, tmp_path):
    model.save(tmp_path / "model.bouton")
    loaded = bouton.load(tmp_path / "model.bouton")
    assert training_page(loaded).html() == training_page(replace(model, runs=[])).html()


@pytest.mark.parametrize(("dearer_than", "first"), [(620, "ROC AUC"), (400, "Accuracy")])
def test_accuracy_does_not_lead_beside_a_rare_class(dearer_than, first, tmp_path, capsys):
    table = houses(600).with_columns(dear=pl.col("price") > dearer_than).drop("price")
    model, key = bouton.train(table, "dear", **SMALL), first.split()[-1].lower()
    found = model.evaluate(table)
    for result in model, found:
        assert f"; {key} " in repr(result)
        names = re.findall("<dt>(.*?)</dt>", result._repr_html_())
        assert names[0] == first
        assert (names[1] == "Average precision") == (names[-1] == "Accuracy") == (key == "auc")
    show_summary(model)
    assert re.search(r"held-out rows:\n +(\S+( \S+)*)", capsys.readouterr().out)[1] == first


def test_a_model_of_colour_images_shows_the_pixel_that_it_looks_at():
    images = np.random.default_rng(0).integers(0, 256, (400, 3, 4, 3), np.uint8)
    is_green = images[:, 2, 1, 1] > 127
    model = bouton.train(images, labels=is_green * 1, hidden="none", members=1, epochs=60, warp=0)
    assert "First-layer weights" in pictures(Page("", sections=[network_section(model)]))
    tile = plots.first_layer(model, ax=Figure().add_subplot()).images[1].get_array()
    assert np.unravel_index(tile.argmax(), tile.shape) == (2, 1, 1)


@pytest.mark.parametrize("is_worse", [False, True])
def test_warnings_are_repeated_and_the_latest_rows_lead_when_they_are_worse(model, is_worse):
    latest = replace(model.summary.held_out, rows=80)
    summary = replace(model.summary, latest=latest, latest_is_worse=is_worse, warnings=["Beware."])
    page = training_page(replace(model, summary=summary))
    assert page.warnings == ["Beware."]
    assert page.sections[0 if is_worse else 1].title.startswith(
        "Time-based validation on the latest 80 rows"
    )


@pytest.mark.parametrize(
    ("options", "title"),
    [(QUICK, "Cross-validated on 400 rows"), (SMALL, "Validated on 80 held-out rows")],
)
def test_only_scores_of_many_folds_are_called_cross_validated(options, title):
    assert training_page(bouton.train(sales(), "dear", **options)).sections[0].title == title


def test_results_show_themselves_in_a_notebook(model):
    network = bouton.Network([2, 2, 1], "sigmoid", "sigmoid", seed=0)
    evaluation = model.evaluate(sales(50, seed=1))
    views = [
        (model, f"{model.scores['accuracy']:.1%}"),
        (evaluation, f"{evaluation.scores['accuracy']:.1%}"),
        (network, "9 parameters"),
        (network.train(X, XOR, epochs=7), "stopped by epochs"),
        (network.trace(X[1], 1), f"{network.predict(X[1])[0]:.4g}"),
        (network.damage(X, XOR), "hidden neurons"),
        (network.error_surface(X, XOR, epochs=3), "epoch 3"),
    ]
    for result, expected in views:
        html = result._repr_html_()
        assert expected in html
    # Its styles must not reach the rest of the notebook.
    styles = re.sub(r"/\*.*?\*/|@media[^{]*{", "", re.search("<style>(.*?)</style>", html, re.S)[1])
    selectors = [part for rule in re.findall(r"([^{}]+){", styles) for part in rule.split(",")]
    assert {selector.split()[0] for selector in selectors} == {".bouton"}
