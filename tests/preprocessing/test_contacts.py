from importlib.util import find_spec

import numpy as np
import pandas as pd
import polars as pl
import pytest
from examples import QUICK, houses

import bouton
from bouton.files.table import read
from bouton.preprocessing.screening import CONTACTS, screen_columns

pytestmark = pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")


def is_left_out(name, pattern, tmp_path):
    """For a file's column of 30 values that repeat, with a random digit for each #."""
    rng = np.random.default_rng(0)
    cells = ["".join(str(rng.integers(10)) if c == "#" else c for c in pattern) for _ in range(30)]
    pl.DataFrame({name: cells * 4, "x": range(120)}).write_csv(tmp_path / "t.csv")
    return screen_columns(read(tmp_path / "t.csv"), [name]).get(name) == CONTACTS


@pytest.mark.parametrize(
    "pattern",
    [
        *("a.b##@example.org", "Ann <ann##@mail.example.co.uk>", "zoë##@bücher.example"),
        *("+1202555####", "+44 20 7946 ####", "+1.202.555.####", "(202) 555-####"),
        *("202-555-#### x12", "020 7946 ####", "06.12.34.##.##", "090-1234-####"),
    ],
)
def test_a_notation_is_enough(pattern, tmp_path):
    assert is_left_out("who", pattern, tmp_path)


@pytest.mark.parametrize("name", ["phone", "HomePhone", "mobile_no", "Tel.", "phone 2"])
@pytest.mark.parametrize("pattern", ["202555####", "0770090####"])
def test_bare_digits_need_a_name(name, pattern, tmp_path):
    assert is_left_out(name, pattern, tmp_path)
    assert not is_left_out("article", pattern, tmp_path)


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        *(("a", p) for p in ("201#-0#-1#", "0#.0#.201#", "0####-####", "0## ##", "1##.1#.1#.1##")),
        *(("a", p) for p in ("978-3-##-######-#", "0-###-#####-#", "0###-####-##", "###-###-###")),
        *(("a", p) for p in ("+1######", "+1#######.##", "1 ### ### ###", "4############")),
        *(("a", p) for p in ("#@1.##", "@user##", "pkg@1.#.#")),
        *(("phone", p) for p in ("1###", "1######.##", "1###000", "201#-01-1#")),
        *((name, "1#######") for name in ("phone_sales", "hotel", "mobile")),
    ],
)
def test_dates_codes_and_amounts_are_no_contacts(name, pattern, tmp_path):
    assert not is_left_out(name, pattern, tmp_path)


def test_a_placeholder_in_most_rows_hides_nothing():
    table = read({"who": ["unknown"] * 200 + [f"u{n % 9}@example.org" for n in range(27)]})
    assert screen_columns(table, ["who"]) == {"who": CONTACTS}


@pytest.fixture
def table():
    who = np.arange(400) % 4
    return houses().with_columns(
        owner=pl.Series([f"u{n}@private.example" for n in who]), phone=2025550143 + who
    )


def assert_private(folder, *saved):
    for number, own in enumerate(saved):
        own.save(folder / f"{number}.bouton")
        own.report(folder / f"{number}.html")
    for path in folder.iterdir():
        for trace in b"private.example", b"202555014", b"2,025,550,14":
            assert trace not in path.read_bytes(), path.name


@pytest.mark.parametrize("group", [None, "owner", "phone"])
def test_no_file_of_a_model_holds_them(table, group, tmp_path):
    model = bouton.train(table, "price", group=group, checkpoint=tmp_path / "job", **QUICK)
    if find_spec("onnxruntime"):
        model.to_onnx(tmp_path / "m.onnx")
    assert_private(tmp_path, model)


def test_keep_uses_them(table):
    model = bouton.train(table, "price", keep=["owner", "phone"], members=1, **QUICK)
    assert {"owner", "phone"} <= {column.name for column in model.intake.encoding.columns}


def test_no_estimator_holds_them(table, tmp_path):
    frame, y = pd.DataFrame(table.drop("price").to_dict(as_series=False)), table["price"].to_numpy()
    array = frame[["area", "owner"]].to_numpy()
    fitted = [
        bouton.Regressor(members=1, epochs=1).fit(frame, y),
        bouton.Regressor(members=1).partial_fit(frame, y).partial_fit(frame, y),
        by_position := bouton.Regressor(members=1, epochs=1).fit(array, y),
    ]
    assert by_position.predict(array).shape == y.shape
    assert_private(tmp_path, *(estimator.model_ for estimator in fitted))


def test_no_map_holds_them(table, tmp_path):
    assert_private(tmp_path, bouton.SelfOrganizingMap().fit(table).map_)
    with pytest.raises(bouton.InputError, match="--keep"):
        bouton.SelfOrganizingMap(label="owner").fit(table)


@pytest.mark.parametrize("series", [None, "owner", "phone"])
def test_no_forecaster_holds_them(table, series, tmp_path):
    days = np.datetime64("2020-01-01") + np.arange(400) // (4 if series else 1)
    log = table.with_columns(day=pl.Series(days))
    forecaster = bouton.forecast(log, "price", series=series, effort="low", **QUICK)
    assert_private(tmp_path, forecaster)
    if series:
        last = log.filter(pl.col(series) == log[series].max())
        alone = bouton.load(tmp_path / "0.bouton").predict(last).row(0, named=True)
        assert alone == pytest.approx(forecaster.upcoming.row(-1, named=True))
