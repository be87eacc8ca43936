"""What a container says of a column holds, in the reader and in every entry point."""

import base64
import datetime as dt
import io
import json
import os
import struct
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

import bouton
from bouton import InputError
from bouton.files.formats import arrow
from bouton.files.formats.frames import read_frame
from bouton.files.formats.images import read_image
from bouton.files.table import read

QUICK = {"effort": "low", "epochs": 20, "members": 1}
CELLS = {
    "amount": st.integers(-(10**6), 10**6).map(lambda n: (10 * n + 5) / 1000),
    "count": st.integers(0, 10**9),
    "flag": st.booleans(),
    "label": st.sampled_from(["red", "New York", "Zürich"]),
    "sold": st.dates(dt.date(1950, 1, 1), dt.date(2090, 1, 1)),
    "clock": st.builds(dt.time, st.integers(0, 23), st.integers(0, 59)),
    "span": st.integers(-(10**6), 10**6).map(lambda seconds: dt.timedelta(seconds=seconds)),
}


class ArrowStream:
    """A table of some other library, which offers nothing but Arrow's interface."""

    def __init__(self, frame):
        self.__arrow_c_stream__ = frame.__arrow_c_stream__


def workbook(columns, fill=lambda book, sheet: None):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        formats = {dt.date: "yyyy-mm-dd", dt.time: "hh:mm", dt.timedelta: "[h]:mm:ss"}
        formats = {kind: book.add_format({"num_format": code}) for kind, code in formats.items()}
        for k, (name, cells) in enumerate(columns.items()):
            for row, cell in enumerate([name, *cells]):
                sheet.write(row, k, cell, formats.get(type(cell)))
        fill(book, sheet)
    return buffer.getvalue()


def masked(cells):
    filled = [cells[0] if cell is None else cell for cell in cells]
    return np.ma.array(filled, mask=[cell is None for cell in cells])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("containers") / "table"


@settings(max_examples=25)
@given(st.data(), st.integers(0, 4))
def test_every_container_gives_the_same_typed_frame(path, data, gappy):
    columns = {"row": list(range(gappy + 2))}
    for name, cell in CELLS.items():
        middle = st.lists(st.none() | cell, min_size=gappy, max_size=gappy)
        columns[name] = [data.draw(cell), *data.draw(middle), data.draw(cell)]
    frame = pl.DataFrame(columns)
    truth = frame.with_columns(pl.col("span").dt.total_seconds().cast(pl.Float64))
    parquet = io.BytesIO()
    frame.write_parquet(parquet)
    nullable = {"count": "Int64", "flag": "boolean", "label": "category", "span": "m8[ns]"}
    for source in [
        columns,
        frame.rows(named=True),
        frame,
        frame.lazy(),
        ArrowStream(frame),
        pd.DataFrame(columns, dtype=object),
        pd.DataFrame(columns).astype(nullable),
        {name: masked(cells) for name, cells in columns.items()},
        parquet.getvalue(),
        workbook(columns),
    ]:
        if isinstance(source, bytes):
            path.write_bytes(source)
        found = read(path if isinstance(source, bytes) else source).frame
        assert found.schema == truth.schema
        assert found.with_columns(pl.col("span").round(3)).equals(truth)


def with_pandas_metadata(frame, path, **types):
    described = [{"field_name": name, "pandas_type": kind} for name, kind in types.items()]
    frame.write_parquet(path, metadata={"pandas": json.dumps({"columns": described})})
    return path


def test_a_categorical_of_numbers_is_labels(tmp_path):
    frame = pl.DataFrame({"shop": [7, None, 12], "__index_level_0__": [0, 4, 5]})
    saved = with_pandas_metadata(frame, tmp_path / "t.parquet", shop="categorical")
    for source in saved, pd.DataFrame({"shop": pd.Categorical([7, None, 12])}):
        assert read(source).frame.to_dict(as_series=False) == {"shop": ["7", None, "12"]}
    assert read(saved, expected=read(frame).schema).frame.equals(frame)


def test_pyarrows_own_tables_and_arrays():
    pa = pytest.importorskip("pyarrow")
    columns = {"shop": pa.array([7, 12]).dictionary_encode(), "n": pa.array([1, None])}
    for source in columns, pa.table(columns):
        assert read(source).frame.rows() == [("7", 1), ("12", None)]


@pytest.mark.parametrize("frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h"])
def test_periods_are_their_first_moments(tmp_path, frequency):
    periods = pd.period_range("1968-11-20", periods=60, freq=frequency)
    dtype = pl.Extension("pandas.period", pl.Int64, json.dumps({"freq": periods.freqstr}))
    pl.Series("p", periods.asi8).ext.to(dtype).to_frame().write_parquet(tmp_path / "t.parquet")
    for source in tmp_path / "t.parquet", pd.DataFrame({"p": periods}), {"p": list(periods)}:
        assert read(source).frame["p"].cast(pl.Datetime).to_list() == periods.start_time.tolist()


def test_a_time_zone_is_kept_and_an_offset_is_applied(tmp_path):
    moment = dt.datetime(2024, 7, 1, 9, tzinfo=ZoneInfo("Asia/Kolkata"))
    for cells in [moment, None], pd.Series([moment, None]):
        column = read({"t": cells}).frame["t"]
        assert (column.to_list(), column.dtype.time_zone) == ([moment, None], "Asia/Kolkata")
    # Polars writes no offset, so one takes the place of a zone's name that is as long.
    pl.DataFrame({"t": [moment]}).cast(pl.Datetime("ms", "Israel")).write_parquet(
        saved := io.BytesIO()
    )
    schema = pl.read_parquet_metadata(io.BytesIO(saved.getvalue()))["ARROW:schema"].encode()
    patched = base64.b64encode(base64.b64decode(schema).replace(b"Israel", b"+05:30"))
    assert patched != schema
    (tmp_path / "t.parquet").write_bytes(saved.getvalue().replace(schema, patched))
    assert read(tmp_path / "t.parquet").frame["t"][0] == moment


def test_one_threads_end_does_not_forbid_another_threads_offsets():
    began, first_ended = Event(), Event()

    def second():
        with arrow.offsets_allowed():
            began.set()
            first_ended.wait()
            return arrow._ANY_ZONE in os.environ

    with ThreadPoolExecutor(1) as pool:
        with arrow.offsets_allowed():
            is_allowed = pool.submit(second)
            began.wait(0.05)
        first_ended.set()
    assert is_allowed.result()
    assert arrow._ANY_ZONE not in os.environ


def test_a_model_that_saw_periods_as_labels_still_does():
    schema = read({"q": ["2024Q1", "2024Q2"]}).schema
    later = pd.DataFrame({"q": pd.period_range("2024-04", periods=1, freq="Q")})
    assert read(later, expected=schema).frame["q"][0] == "2024Q2"


def test_a_stored_number_is_never_read_by_the_style_of_text(read_text):
    assert read({"x": [1.234, "2,5", "1.200"]}).frame["x"].to_list() == [1.234, 2.5, 1200]
    book = workbook({"x": [1.857, 2.125, "n/a"]})
    assert read_text(book, decimal="comma").frame["x"].to_list() == [1.857, 2.125, None]


def test_a_sheets_text_with_a_point_needs_evidence(read_text):
    assert read_text(workbook({"x": [980, "1.857", 2400]})).frame["x"][1] == 1857
    assert read_text(workbook({"x": [0.9, "1.857", 2.4]})).frame["x"][1] == 1.857
    with pytest.raises(InputError, match=r"'1\.857' \(row 2\).*--decimal"):
        read_text(workbook({"x": ["1.857", "2.431"]}))


def test_hidden_sheets_and_merged_cells(read_text):
    def fill(book, first):
        sheet = book.add_worksheet("Sales")
        sheet.merge_range("A1:B1", "A title")
        sheet.write_row("A2", ["team", "goals"])
        sheet.merge_range("A3:A5", "red")
        sheet.write_column("B3", [1, 2, 3, 4])
        sheet.activate()
        first.hide()

    content = workbook({"list": ["a", "b"]}, fill)
    assert read_text(content).frame["team"].to_list() == ["red", "red", "red", None]
    assert read_text(content, sheet=1).frame.columns == ["list"]


def test_a_cover_sheet_and_a_name_merged_over_units(read_text):
    def fill(book, cover):
        sheet = book.add_worksheet()
        sheet.merge_range("A1:A2", "town")
        sheet.write_column("B1", ["rain", "mm", 5, 7, 9])
        sheet.write_column("A3", ["Oslo", "Rome", "Bern"])

    table = read_text(workbook({"Read me": ["Made last May"]}, fill))
    assert table.frame.row(0, named=True) == {"town": "Oslo", "rain": 5}


@pytest.mark.parametrize(("stored", "value"), [("", None), (0, None), (6, 6)])
def test_a_formula_without_a_value_is_missing_and_named(read_text, stored, value):
    def fill(book, sheet):
        sheet.write_formula("B3", "=A3*3", value=stored)

    table = read_text(workbook({"a": [1, 2, 3], "b": [3, None, 9]}, fill))
    assert table.frame["b"].to_list() == [3, value, 9]
    assert ("no stored value, first in B3" in str(list(map(str, table.notices)))) == (not value)


def test_durations_are_alike_in_a_workbook_and_in_its_csv(read_text):
    book = workbook({"took": [dt.timedelta(hours=3), dt.timedelta(hours=12.5)]})
    assert read_text("took\n3:00:00\n32:30:00\n").frame["took"].to_list() == [10_800, 117_000]
    assert read_text("took\n3:00:00\n", after=read_text(book)).frame["took"][0] == 10_800
    as_clock = read_text("took\n3:00:00\n")
    assert read_text(book, after=as_clock).frame["took"][1] == dt.time(12, 30)


def test_categories_as_inputs_and_as_the_target():
    shop = np.arange(240) % 12
    grade = np.array([10, 50, 20, 70])[shop * 7 % 4]
    frame = pd.DataFrame({"shop": shop, "grade": grade}).astype("category")
    model = bouton.train(frame, "grade", **QUICK)
    assert list(model.classes) == [10, 20, 50, 70]
    assert model.intake.schema["shop"].kind == "text"
    assert model.predict({"shop": [1]})[0] == 70
    assert model.evaluate(frame).scores["accuracy"] == 1
    assert bouton.train(frame, "grade", task="regression", **QUICK).scores["r2"] > 0.5
    unnamed = frame[["shop"]].set_axis([0], axis=1)
    fitted = bouton.Classifier(random_state=0, **QUICK).fit(unnamed, frame["grade"])
    assert fitted.model_.intake.schema["x0"].kind == "text"
    assert fitted.score(unnamed, grade) == 1
    with pytest.raises(InputError, match="'shop' of x is Categorical"):
        bouton.Network([1, 1]).train(frame[["shop"]], grade / 100)


def test_classes_that_are_codes_keep_their_spelling():
    rows = {"x": [1, 2, 3] * 30, "part": ["4.1", "4.10", "4.2"] * 30}
    model = bouton.train(rows, "part", task="classification", **QUICK)
    assert list(model.classes) == ["4.1", "4.10", "4.2"]
    assert model.evaluate(rows).scores["accuracy"] == 1


def test_no_entry_point_sees_behind_a_mask():
    x = np.random.default_rng(0).normal(size=(60, 2))
    y, hidden = (x[:, 0] > 0).astype(int), np.arange(60) % 10 == 0
    gappy_y = np.ma.array(np.where(hidden, 1, y), mask=hidden)
    gappy_x = np.ma.masked_equal(np.where(hidden[:, None] & [False, True], -9999, x), -9999)
    model = bouton.train(gappy_x[:, 1:], labels=gappy_y, **QUICK)
    assert model.summary.rows == 54
    fitted = bouton.Regressor(random_state=0, **QUICK).fit(gappy_x, x[:, 0])
    assert fitted.model_.intake.encoding.columns[1].missing == 6
    np.testing.assert_allclose(fitted.predict(gappy_x), fitted.predict(gappy_x.filled(np.nan)))
    for refused in [
        lambda: bouton.train(x, labels=y, sample_weight=gappy_y),
        lambda: bouton.Classifier().fit(x, gappy_y),
        lambda: bouton.Perceptron().fit(gappy_x, y),
        lambda: bouton.Network([2, 1]).train(x, gappy_y),
        lambda: bouton.Network([2, 1]).predict(gappy_x),
        lambda: bouton.route(gappy_x),
    ]:
        with pytest.raises(ValueError, match=r"(?i)nan"):
            refused()


def test_a_route_through_an_arrow_table():
    square = pl.DataFrame({"x": [0, 1, 0, 1], "y": [0, 1, 1, 0]})
    assert bouton.route(ArrowStream(square)).length == pytest.approx(4)


def test_a_column_of_paths_is_images(tmp_path):
    paths = [str(tmp_path / f"{number}.png") for number in range(20)]
    for number, name in enumerate(paths):
        Image.new("L", (8, 8), 200 * (number % 2) + number).save(name)
    model = bouton.train(pd.Series(paths, index=range(5, 25)), labels=[0, 1] * 10, **QUICK)
    for column in pl.Series(paths), np.array(paths):
        assert model.predict(column).tolist() == model.predict(paths).tolist()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_whatever_its_other_tags(tmp_path, orientation):
    def exif(*tags):
        return b"Exif\0\0MM\0*" + struct.pack(">IH", 8, len(tags)) + b"".join(tags) + bytes(4)

    turn = struct.pack(">HHIHH", 274, 3, 1, orientation, 0)
    resolution_as_text = struct.pack(">HHI4s", 283, 2, 4, b"300\0")
    image = Image.fromarray(np.arange(24, dtype=np.uint8).reshape(4, 6) * 10)
    image.save(tmp_path / "plain.jpg", exif=exif(turn))
    image.save(tmp_path / "odd.jpg", exif=exif(turn, resolution_as_text))
    with Image.open(tmp_path / "plain.jpg") as plain:
        upright = np.asarray(ImageOps.exif_transpose(plain))
    np.testing.assert_allclose(read_image(tmp_path / "odd.jpg", 8)[..., 0] * 255, upright, 1e-5)


@pytest.mark.parametrize("prefer_lists", [False, True])
def test_durations_survive_pandas_rows_and_text(prefer_lists):
    seconds = [45_322.0, 93_600.5, -3600.0]
    frame = pd.DataFrame({"span": pd.to_timedelta(seconds, unit="s")})
    schema = read(frame).schema
    spelled = (
        {"span": frame.to_csv(index=False).splitlines()[1:]},
        {"span": [str(dt.timedelta(seconds=count)) for count in seconds]},
    )
    for source in frame.to_dict("records"), *spelled:
        assert read(source).frame["span"].to_list() == seconds
        later = read(read_frame(source, prefer_lists=prefer_lists), expected=schema)
        assert later.frame["span"].to_list() == seconds


def test_durations_are_neither_day_numbers_nor_another_unit():
    spans = {"day": [dt.timedelta(seconds=45_322), dt.timedelta(seconds=50_000)]}
    assert read(spans).frame["day"].to_list() == [45_322, 50_000]
    with pytest.raises(InputError, match="was in min at training"):
        read(spans, expected=read({"day": ["5 min", "6 min"]}).schema)


def test_a_categorical_of_dates_is_dates():
    days = pd.Categorical(pd.to_datetime(["2024-01-31", "2024-02-01", None]))
    assert read({"x": days}).frame["x"].to_list() == [*days[:2], None]


def test_periods_that_polars_took_from_pandas_are_dates():
    period = pl.Extension("pandas.period", pl.Int64, '{"freq": "Q-DEC"}')
    frame = pl.Series("x", [200, 201]).ext.to(period).to_frame()
    assert read(frame).frame["x"].to_list() == [dt.date(2020, 1, 1), dt.date(2020, 4, 1)]


def test_pandas_columns_that_arrow_backs_keep_their_types():
    arrow = pytest.importorskip("pyarrow")
    frame = pd.DataFrame(
        {
            "moment": pd.date_range("2024-01-01", periods=2, tz="Europe/Paris"),
            "quarter": pd.period_range("2020Q1", periods=2, freq="Q"),
            "shop": pd.Categorical([3, 7]),
        }
    )
    backed = arrow.Table.from_pandas(frame).to_pandas(types_mapper=pd.ArrowDtype)
    assert read(backed).frame.schema == read(frame).frame.schema
    assert read(backed).frame.equals(read(frame).frame)


@pytest.mark.parametrize("closed", ["left", "right", "both", "neither"])
def test_intervals_in_arrow_have_pandas_labels(closed):
    ends = pl.Series("x", [{"left": 0.5, "right": 18.0}, None])
    interval = pl.Extension("pandas.interval", ends.dtype, json.dumps({"closed": closed}))
    labels = read(ends.ext.to(interval).to_frame()).frame["x"].to_list()
    assert labels == [str(pd.Interval(0.5, 18.0, closed)), None]


def test_a_workbooks_plain_numbers_for_durations_are_pointed_out(tmp_path):
    spans = [dt.timedelta(hours=36), dt.timedelta(hours=6)]
    schema, path = read({"span": spans}).schema, tmp_path / "later.xlsx"
    for cells, count in (spans, 0), ([1.5, 0.25], 1):
        path.write_bytes(workbook({"span": cells}))
        assert (
            sum("If they are days" in str(n) for n in read(path, expected=schema).notices) == count
        )
