"""Real files against the readings that their READMEs give."""

import datetime as dt

import polars as pl
import pytest

import bouton
from bouton.files.options import ReadOptions
from bouton.files.table import read
from bouton.files.targets import require_clear_target

# File: rows, columns, columns of numbers, a column, its mean, missing cells.
TRUTH = {
    "winequality-red.csv": (1599, 12, 12, "alcohol", 10.4230, 0),
    "synchronous_machine.csv": (557, 5, 5, "If", 1.5307, 0),
    "daily_demand_orders.csv": (60, 13, 13, "Target (Total orders)", 300.8733, 0),
    "maternal_health_risk.csv": (1014, 7, 6, "Age", 29.8718, 0),
    "stock_portfolio.xlsx": (63, 19, 19, "Annual Return", 0.0404, 0),
    "consumo_cerveja.csv": (365, 7, 6, "Temperatura Media (C)", 21.2264, 0),
    "imports-85.data": (205, 26, 16, "column_26", 13207.1294, 59),
    "auto-mpg.data": (398, 9, 8, "column_1", 23.5146, 6),
    "seoul_bike.csv": (8760, 14, 10, "Temperature(°C)", 12.8829, 0),
    "montreal_bikes.csv": (310, 10, 7, "Berri 1", 2985.0484, 620),
    # Line 171 has lost a comma, which leaves two unreadable cells and no label.
    "algerian_forest_fires.csv": (244, 14, 13, "Temperature", 32.1721, 3),
}


@pytest.mark.parametrize("file", TRUTH)
def test_a_published_file_gives_its_true_reading(shared, file):
    rows, columns, numbers, column, mean, missing = TRUTH[file]
    frame = bouton.read_table(shared / "data/as-published" / file)
    assert frame.shape == (rows, columns)
    assert sum(kind.is_numeric() for kind in frame.dtypes) == numbers
    assert frame[column].mean() == pytest.approx(mean, abs=5e-5)
    assert sum(frame.null_count().row(0)) == missing
    assert bouton.read_table(frame).equals(frame)


def test_the_quirks_of_the_published_files(shared):
    folder = shared / "data/as-published"
    fires = read(folder / "algerian_forest_fires.csv")
    assert dict(fires.frame["Classes"].value_counts().rows()) == {
        "fire": 137,
        "not fire": 106,
        None: 1,
    }
    assert any("fewer than 14 cells in line 171" in str(notice) for notice in fires.notices)
    assert read(folder / "consumo_cerveja.csv").frame["Consumo de cerveja (litros)"][0] == 25461
    assert read(folder / "seoul_bike.csv").frame["Date"][0] == dt.date(2017, 12, 1)
    assert read(folder / "auto-mpg.data").frame["column_9"][1] == "buick skylark 320"


def test_the_clean_tables_read_as_polars_reads_them(shared):
    for path in (shared / "data/tables").glob("*.csv.gz"):
        table = read(path)
        assert table.frame.equals(pl.read_csv(path, infer_schema_length=None)), path.name
        assert not table.notices


def test_a_trace_of_rain_must_be_explained(shared):
    path = shared / "data/weather/jfk_asos_2019_2020.csv.gz"
    with pytest.raises(bouton.InputError, match=r"'T' \(962\).*--mark-value .p01i=T=0."):
        require_clear_target(read(path), "p01i")
    table = read(path, ReadOptions(missing="M", mark_value="T=0"))
    require_clear_target(table, "p01i")
    assert table.frame.shape == (11280, 30)
    assert set(table.frame["skyc1"].drop_nulls()) == {"CLR", "FEW", "SCT", "BKN", "OVC", "VV"}
    texts = {name for name, column in read(path).schema.items() if column.kind == "text"}
    texts -= {name for name in texts if table.schema[name].kind == "empty"}  # Nothing but M.
    assert texts == {"station", "skyc1", "skyc2", "skyc3", "skyc4", "wxcodes", "metar"}


def test_a_log_with_numeric_markers_and_times(shared):
    path = shared / "data/weather/seoul_kma_2022.csv.gz"
    table = read(path, ReadOptions(missing={"RN": -9}, date_order={"TM": "ymd"}))
    assert table.schema["RN"].markers == {"-9": 7685}
    assert (table.frame["RN"] > 0).sum() == 519
    assert table.frame["TM"][1] == dt.datetime(2022, 1, 2, 1)


def test_the_volcanoes(shared):
    frame = bouton.read_table(shared / "data/places/volcano_db.csv")
    assert frame.shape == (1571, 10)
    assert frame["Elev"].null_count() == 13
    assert (frame["Latitude"].min(), frame["Longitude"].max()) == (-78.5, 179.62)
