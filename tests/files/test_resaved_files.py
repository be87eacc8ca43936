"""A table that is saved again in another usual way gives the same results in every job."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

import bouton

STYLES = {
    "european.csv": (
        "cp1252",
        {"separator": ";", "decimal_comma": True, "date_format": "%d.%m.%Y"},
    ),
    "american.csv": ("utf-8-sig", {"line_terminator": "\r\n", "date_format": "%m/%d/%y"}),
    "unicode.txt": ("utf-16", {"separator": "\t", "quote_style": "always"}),
}
COPIES = [*STYLES, "book.xlsx", "table.parquet", "table.jsonl"]
QUICK = {"effort": "low", "epochs": 3, "seed": 0}
JOBS = {
    "train": lambda path: bouton.train(path, "sales", **QUICK).predict(path.with_name("plain.csv")),
    "forecast": lambda path: bouton.forecast(path, "sales", ahead="1d", **QUICK).backtest.rows(),
    "map": lambda path: bouton.SelfOrganizingMap().fit(bouton.read_table(path)).weights_.ravel(),
    "route": lambda path: bouton.route(path, seed=0).order,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng, rows = tmp_path_factory.mktemp("resaved"), np.random.default_rng(0), 80
    x, y = rng.uniform(200, 900, (2, rows)).round(2)
    table = pl.DataFrame(
        {
            "day": [dt.date(2024, 1, 1) + dt.timedelta(days) for days in range(rows)],
            "town": rng.choice(["Köln", "Besançon", "Leeds"], rows),
            "x": x,
            "y": y,
            "sales": (x + 30 * np.sin(np.arange(rows))).round(1),
        }
    )
    table.write_csv(folder / "plain.csv")
    for name, (encoding, style) in STYLES.items():
        (folder / name).write_bytes(table.write_csv(**style).encode(encoding))
    table.write_excel(folder / "book.xlsx")
    table.write_parquet(folder / "table.parquet")
    table.write_ndjson(folder / "table.jsonl")
    return folder


@pytest.mark.filterwarnings("ignore:In the backtest")
@pytest.mark.parametrize("job", JOBS)
def test_every_copy_gives_the_same_result(folder, job):
    expected = list(JOBS[job](folder / "plain.csv"))
    for name in COPIES:
        assert list(JOBS[job](folder / name)) == expected, name


def test_a_model_predicts_every_copy_alike(folder):
    model = bouton.train(folder / "plain.csv", "sales", **QUICK)
    expected = model.predict(folder / "plain.csv").tolist()
    for name in COPIES:
        assert model.predict(folder / name).tolist() == expected, name
