"""ONNX Runtime against `predict` on the public tables, with gaps and new labels put in."""

import numpy as np
import polars as pl
import pytest

import bouton

pytestmark = pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")
TABLES = """abalone adult airfoil bank_marketing bike_sharing california_housing cpu_act credit_g
eucalyptus letter magic pendigits phoneme protein satimage segment spambase vehicle wine_quality"""
PUBLISHED = {
    "seoul_bike.csv": "Rented Bike Count",
    "consumo_cerveja.csv": "Consumo de cerveja (litros)",
}


def spoiled(table):
    """With a twentieth of the cells missing, and as many labels new."""
    rng = np.random.default_rng(0)

    def some():
        return pl.Series(rng.random(table.height) < 0.05)

    texts = table.select(pl.col(pl.String)).columns
    table = table.with_columns(
        pl.when(some()).then(pl.lit("never seen")).otherwise(name).alias(name) for name in texts
    )
    return table.with_columns(pl.when(~some()).then(name) for name in table.columns)


def check(serve, model, table, target):
    later = table.sample(min(500, table.height), seed=1).drop(target)
    later = pl.concat([later, spoiled(later)])
    spread = table[target].std() if model.task == "regression" else None
    served = serve(model)
    found = served.agrees(model, later, spread)
    unseen = np.zeros(later.height, bool)
    for port in served.contract["inputs"]:
        if port["type"] == "string":
            unseen |= ~later[port["name"]].is_in(port["levels"]).fill_null(True).to_numpy()
    assert found["unseen"].tolist() == unseen.tolist()


@pytest.mark.parametrize("name", TABLES.split())
def test_a_public_table_agrees(serve, shared, name):
    index = pl.read_csv(shared / "data/tables/index.csv").filter(name=name)
    task, target = index.select("task", "target").row(0)
    table = pl.read_csv(shared / f"data/tables/{name}.csv.gz", infer_schema_length=None)
    sample = table.sample(min(1000, table.height), seed=0)
    check(serve, bouton.train(sample, target, task=task, epochs=3, threads=1), table, target)


@pytest.mark.parametrize(("file", "target"), PUBLISHED.items())
def test_a_file_as_published_agrees(serve, shared, file, target):
    path = shared / "data/as-published" / file
    model = bouton.train(path, target, epochs=3, threads=1)
    assert "date" in {column.kind for column in model.intake.encoding.columns}
    check(serve, model, bouton.read_table(path), target)
