"""The reports, opened in a real browser."""

import numpy as np
import polars as pl
import pytest
from browsing import PHONE, opened

from bouton.cli.main import main

COLUMNS = ["<script>", "$a_b$"]
CLASSES = ["</svg><b>", "$x^2$", "_a &amp; b"]
TARGET = "<img src=x>"


@pytest.fixture(scope="module")
def reports(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    points = np.random.default_rng(0).normal(size=(150, 2))
    labels = np.array(CLASSES)[np.digitize(points.sum(axis=1), [-0.5, 0.5])]
    data, model = folder / "<i>.csv", folder / "model.bouton"
    pl.DataFrame({**dict(zip(COLUMNS, points.T, strict=True)), TARGET: labels}).write_csv(data)
    commands = {
        "train": [data, "--target", TARGET, "-o", model, "--classic", "--hidden=3", "--epochs=20"],
        "evaluate": [model, data],
        "inspect": [model, data, "--damage", "--repeats=2", "--row=1"],
    }
    for name, words in commands.items():
        assert main([name, *map(str, words), "--report", str(folder / f"{name}.html")]) == 0
    return folder


@pytest.mark.parametrize("command", ["train", "evaluate", "inspect"])
def test_a_report_stands_alone_and_fits_the_screen(browser, reports, command):
    with opened(browser, reports / f"{command}.html") as (page, events):
        assert events == []
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
        pictures = page.locator("figure:has(svg)").all()
        assert len(pictures) >= 2
        for picture in pictures:
            assert picture.locator("svg:visible").bounding_box()["width"] > 300
            assert picture.locator("figcaption").inner_text().endswith(".")


@pytest.mark.parametrize("width", [PHONE, 700, 1200])
@pytest.mark.parametrize("command", ["train", "evaluate", "inspect"])
def test_no_row_is_half_empty(browser, reports, command, width):
    with opened(browser, reports / f"{command}.html", width) as (page, _):
        whole, lines = page.locator("section").first.bounding_box()["width"], {}
        boxes = "all => all.map(own => own.getBoundingClientRect().toJSON())"
        for figure, drawn in zip(
            page.locator("figure").evaluate_all(boxes),
            page.locator("figure svg:visible, figure .scroll").evaluate_all(boxes),
            strict=True,
        ):
            lines[figure["top"]] = lines.get(figure["top"], 0) + drawn["width"]
        assert min(lines.values()) > 0.94 * whole
        assert (len(lines) < page.locator("figure").count()) == (width == 1200)


@pytest.mark.parametrize("command", ["train", "inspect"])
def test_awkward_names_show_as_they_were_written(browser, reports, command):
    with opened(browser, reports / f"{command}.html") as (page, _):
        assert page.locator("script, img, b, i").count() == 0
        assert TARGET in page.title()
        for place in "svg text", "td":
            assert {*COLUMNS, *CLASSES} <= set(page.locator(place).all_text_contents())


def test_the_watch_on_requests_and_errors_does_catch_them(browser, reports):
    page = (reports / "evaluate.html").read_text(encoding="utf-8")
    leaky = reports / "leaky.html"
    leaky.write_text(page.replace("<body>", '<body><img src="absent.png">'), encoding="utf-8")
    with opened(browser, leaky) as (_, events):
        assert any("absent.png" in event for event in events)
