import datetime as dt
import gzip
import io
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import bouton
from bouton import InputError
from bouton.files import limits
from bouton.files.formats import encodings
from bouton.files.options import ReadOptions
from bouton.files.output import write_table
from bouton.files.table import read

TEXT = "città,x\nZürich,1.5\nOslo,2\n"
ROWS = [{"città": "Zürich", "x": 1.5}, {"città": "Oslo", "x": 2}]


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, cells in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in cells.items():
                sheet.write_row(place, row)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        *(TEXT.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")),
        gzip.compress(TEXT.encode()),
        '{"città": "Zürich", "x": 1.5}\n\n{"x": "2", "città": "Oslo"}\n'.encode(),
        '[{"città": "Zürich", "x": 1.5},\n{"città": "Oslo", "x": 2}]'.encode(),
        workbook(one={"B3": ["città", "x"], "B4": ["Zürich", 1.5], "B5": ["Oslo", "2"]}),
    ],
    ids=range(8),
)
def test_the_format_is_found_from_the_bytes(read_text, content):
    assert read_text(content).frame.rows(named=True) == ROWS


def test_an_encoding_can_be_named(read_text):
    content = "город,x\nОмск,1\n".encode("cp1251")  # noqa: RUF001
    assert "--encoding" in str(read_text(content).notices[0])
    assert read_text(content, encoding="cp1251").frame.columns == ["город", "x"]
    for encoding, message in ("utf-8", "line 1, is not valid UTF-8"), ("klingon", "unknown"):
        with pytest.raises(InputError, match=message):
            read_text(content, encoding=encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_down_decides_the_encoding(read_text, encoding):
    content = ("a,b\n" + "1,x\n" * 600_000 + "2,é\n").encode(encoding)
    assert read_text(content).frame["b"][-1] == "é"


def test_standard_input_is_read_without_heavy_imports():
    script = "import bouton, sys; print(bouton.read_table('-').rows(), *sys.modules)"
    printed = subprocess.run(
        [sys.executable, "-c", script], input=b"a,b\n1,2\n", capture_output=True, check=True
    ).stdout.decode()
    assert printed.startswith("[(1, 2)]")
    assert not {"pandas", "clevercsv", "python_calamine", "narwhals", "numba"} & set(
        printed.split()
    )


def test_a_sheet_keeps_its_exact_values(read_text):
    row = [1 / 3, 1e-20, 1.234, "00501", dt.date(2024, 1, 31), dt.time(18, 5)]
    content = workbook(
        notes={"A1": ["x"], "A2": [1]}, data={"A2": list("abcdefg"), "A3": [*row, "0,5"]}
    )
    for sheet in "Data", 2:
        table = read_text(content, sheet=sheet)
        assert table.frame.row(0) == (*row, 0.5)
        assert table.row_name(0) == "row 3"
    typed = workbook(text={"A1": ["a", "b"], "A2": ["1.200", "0,5"]})
    assert read_text(typed).frame.row(0) == (1200, 0.5)
    with pytest.raises(InputError, match="Did you mean 'data'"):
        read_text(content, sheet="dta")


def test_a_pandas_frame_keeps_its_types():
    moment = pd.Timestamp("2024-01-31 18:05", tz="Europe/Oslo")
    columns = {
        0: ([1.5, np.nan, np.inf], [1.5, None, np.inf]),
        "whole": (pd.array([1, None, 3], dtype="Int64"), [1, None, 3]),
        "flag": (pd.array([True, None, False]), [True, None, False]),
        "codes": (pd.Categorical(["1", None, "2"]), ["1", None, "2"]),
        "text": (["1,5", None, "?"], [1.5, None, None]),
        "mixed": ([1, "a", 2.0], [1, None, 2]),
        "objects": (pd.Series([Decimal("1.5"), np.int8(2), pd.NA], dtype=object), [1.5, 2, None]),
        "naive": (
            pd.to_datetime(["2024-01-31", None, None]),
            [dt.datetime(2024, 1, 31), None, None],
        ),
        "zoned": ([moment, None, moment], [moment, None, moment]),
        "span": (pd.to_timedelta([90, None, 1], unit="s"), [90, None, 1]),
        "lists": ([[1], None, {"a": 2}], ["[1]", None, '{"a": 2}']),
    }
    frame = bouton.read_table(pd.DataFrame({name: pair[0] for name, pair in columns.items()}))
    assert frame.to_dict(as_series=False) == {str(name): pair[1] for name, pair in columns.items()}
    assert bouton.read_table(frame).equals(frame)


def test_frames_dicts_and_parquet_agree(tmp_path):
    frame = pl.DataFrame(ROWS).cast({"x": pl.Float32, "città": pl.Categorical})
    frame.write_parquet(path := tmp_path / "a[1].parquet")
    for source in frame, frame.lazy(), path, ROWS, frame.to_dict(as_series=False):
        found = read(source).frame
        assert (found.rows(named=True), found.dtypes) == (ROWS, [pl.String, pl.Float64])
    assert read(ROWS[0]).frame.rows(named=True) == ROWS[:1]


def test_over_a_thousand_columns_keep_their_shape(tmp_path, read_text):
    """Polars stacks a generator of columns in blocks of a thousand."""
    frame = pl.DataFrame({f"x{i}": [i, -i] for i in range(2000)})
    for name in "wide.csv", "wide.jsonl":
        write_table(frame, tmp_path / name)
        assert read(tmp_path / name).frame.equals(frame)
    assert read_text(workbook(wide={"A1": frame.columns, "A2": frame.row(0)})).frame.equals(
        frame[:1]
    )


def test_a_source_that_is_no_table_is_named(tmp_path):
    (tmp_path / "houses.csv").write_text('{"a": 1}\n{"a": \n')
    below_a_file = "There is no file" if sys.platform == "win32" else "Cannot read"
    for source, message in [
        (tmp_path / "house.csv", "Did you mean 'houses.csv'"),
        (tmp_path / "houses.csv", "line 2, is not valid JSON"),
        (tmp_path / "houses.csv" / "inner.csv", below_a_file),
        ({"a": [1], "b": [1, 2]}, "'a' has 1 value and 'b' has 2"),
        (5, "Cannot read a table from int"),
    ]:
        with pytest.raises(InputError, match=message):
            read(source)


def test_limits_are_refused(read_text, monkeypatch):
    wide = ",".join(["1"] * (limits.MAX_COLUMNS + 1)) + "\n"
    with pytest.raises(InputError, match="50,001 columns"):
        read_text(wide * 2)
    for cell in "x" * (limits.MAX_CELL_BYTES + 1), '"' + "x\n" * limits.MAX_CELL_BYTES + '"':
        with pytest.raises(InputError, match="line 3, has a cell over the limit"):
            read_text(f"a,b\n1,y\n2,{cell}\n")
    with pytest.raises(InputError, match="1,048,576 rows of 16,384 columns"):
        read_text(workbook(far={"A1": [1], "XFD1048576": [2]}))
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacked"):
        read_text(gzip.compress(b"1,2\n" * 10_000))


def test_a_sheets_error_cells_are_missing_and_counted(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        for name in "clean", "faulty":
            sheet = book.add_worksheet(name)
            for number, row in enumerate([("a", "b"), (1, 2), (3, 4), (5, 6)]):
                sheet.write_row(number, 0, row)
        sheet.write_formula("B3", "=1/0", value="#DIV/0!")
        sheet.write_formula("B4", "=NA()", value="#N/A")
    assert not read(path, ReadOptions(sheet="clean")).notices
    table = read(path, ReadOptions(sheet="faulty"))
    assert table.frame["b"].to_list() == [2, None, None]
    assert str(table.notices[0]).endswith("2 cells with an error, first #DIV/0! in B3.")


def test_letters_past_the_detection_sample_decide_the_encoding(read_text, monkeypatch):
    text = "town,x\n" + "Oslo,1\n" * 20 + "Zürich,2\n" * 3
    start = text.index("ü")
    # The sample ends before the first ü, and then inside the second.
    for size in start, start + 11:
        monkeypatch.setattr(encodings, "_DETECTION_BYTES", size)
        assert read_text(text).frame["town"][-1] == "Zürich"
    monkeypatch.setattr(encodings, "_DETECTION_BYTES", start)
    assert read_text(text.encode("cp1252")).frame["town"][-1] == "Zürich"
    with pytest.raises(InputError, match=r"line 45, is not valid UTF-8.*--encoding.*cp1252"):
        read_text(text.encode() + text[7:].encode("cp1252"))
    assert read_text(text.encode("cp1252"), encoding="cp1252").frame["town"][-1] == "Zürich"
