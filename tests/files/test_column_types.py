from datetime import UTC, date, datetime, time

import polars as pl
import pytest

import bouton
from bouton import InputError
from bouton.core.shell import quote
from bouton.files.inference.labels import label_key
from bouton.files.options import ReadOptions
from bouton.files.table import read
from bouton.files.targets import require_clear_target

DAY, EVENING = date(2024, 1, 31), datetime(2024, 1, 31, 18, 5)


def column(cells, **options):
    return read({"x": cells}, ReadOptions(**options)).frame["x"].to_list()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([" 1 ", "-2", "+3", ""], [1, -2, 3, None]),
        (["1.", ".5", "1E3", "−2"], [1.0, 0.5, 1000.0, -2.0]),
        (["1,5", "1.234", "1.234,5"], [1.5, 1234.0, 1234.5]),
        (["1.5", "1,234", "12,34,567"], [1.5, 1234.0, 1234567.0]),
        (["1\u00a0234,5", "1'000"], [1234.5, 1000.0]),
        (["25.461", "3.100"], [25.461, 3.1]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["$1,200", "-$5", "($7)", "8-"], [1200, -5, -7, -8]),
        (["1,50 €", "2 €"], [1.5, 2.0]),
        (["8.2%", "100 %"], [0.082, 1.0]),
        (["01", "12"], [1, 12]),
        (["9007199254740993", "?"], [9007199254740993, None]),
        (["1", "inf", "NaN"], [1.0, float("inf"), None]),
        (["1", "NA", "n/a", "#DIV/0!", "None"], [1, None, None, None, None]),
        (["M", "M", "M", "0.5"], [None, None, None, 0.5]),
        (["2024-01-31", "2024/1/31", "31 Jan 2024", "January 31st, 2024", "31-JAN-24"], [DAY] * 5),
        (["31/01/2024", "01/02/2024", "?"], [DAY, date(2024, 2, 1), None]),
        (["1/31/24", "1/2/99"], [DAY, date(1999, 1, 2)]),
        (["31/01/24", "31/02/24", "15/03/24"], [DAY, None, date(2024, 3, 15)]),
        (["99/01/31", "98/12/01"], [date(1999, 1, 31), date(1998, 12, 1)]),
        (["01.02.2024"], [date(2024, 2, 1)]),
        (["2024-01", "Feb 2024"], [date(2024, 1, 1), date(2024, 2, 1)]),
        (["2024-01-31T18:05:00", "1/31/2024 6:05 PM", "Wed, 31 Jan 2024 18:05"], [EVENING] * 3),
        (["2024-01-31 12:00 am", "2024-01-30 24:00"], [DAY, DAY]),
        (["2024-01-31T18:05Z", "2024-01-31 23:35+05:30"], [EVENING.replace(tzinfo=UTC)] * 2),
        (["2024-01-31T18:05:00.000Z"], [EVENING.replace(tzinfo=UTC)]),
        (["2024-01-31 18:05:00+00:00"], [EVENING.replace(tzinfo=UTC)]),
        (["6:05 pm", "00:00:01.5"], [time(18, 5), time(0, 0, 1, 500_000)]),
        (["Yes", "yes", "yes ", "NO", "NA"], ["yes", "yes", "yes", "NO", None]),
        (["not  fire", "not fire", "not fire"], ["not fire"] * 3),
        (["M", "m", "M", "F", "f", "F"], ["M", "M", "M", "F", "F", "F"]),
        (["red", "?", "#N/A"], ["red", None, None]),
    ],
)
def test_cells_give_their_values(cells, values):
    found = column(cells)
    assert found == values
    assert list(map(type, found)) == list(map(type, values))


@pytest.mark.parametrize(
    "cells",
    [
        ["NA", "EU", "None"],
        ["00501", "10001"],
        ["00501", "12E34"],
        ["1" * 25, "2" * 25],
        ["0", "1", "2"] * 20 + ["3+", "3+"],
        ["A", "B", "1", "2"],
        ["1.2.10", "1.3.11"],
        ["10-19", "20-29"],
        ["10.0.0.1", "192.168.100.200", "10.0.0.2"],
        ["AA", "Aa", "aa"],
        list("abcdefgABCDEFG"),
        ["TRUE", "FALSE"],
    ],
)
def test_labels_stay_as_they_are(cells):
    assert column(cells) == cells


def test_other_columns_resolve_an_ambiguous_one(read_text):
    assert read_text("a;b\n1,234;0,5\n").frame.row(0) == (1.234, 0.5)
    assert read_text("a;b\n1,234;0.5\n").frame.row(0) == (1234, 0.5)
    assert read_text("a;b\n25.461;0,5\n").frame.row(0) == (25461, 0.5)
    assert read_text("a,b\n01/02/2024,1/31/2024\n").frame.row(0) == (date(2024, 1, 2), DAY)
    guessed = read_text('a,b\n"1,234",5\n')
    assert guessed.frame["a"][0] == 1234
    assert f"--decimal {quote('a=comma')}" in str(guessed.notices[0])


@pytest.mark.parametrize(
    ("text", "message", "options", "value"),
    [
        ("a;b\n1,234;5\n", r"'a' has '1,234' \(line 2\).*--decimal", {"decimal": "comma"}, 1.234),
        (
            "a,b\n01/02/2024,5\n",
            "'a' has dates.*--date-order",
            {"date_order": "a=mdy"},
            date(2024, 1, 2),
        ),
        ("a,b\n24-01-31,5\n", "'a' has dates.*--date-order ymd", {"date_order": "ymd"}, DAY),
        ("a,b\n31/01/2024,5\n01/31/2024,5\n", "line 3.*one order", {"as_text": "a"}, "31/01/2024"),
    ],
)
def test_what_stays_ambiguous_needs_an_option(read_text, text, message, options, value):
    with pytest.raises(InputError, match=message):
        read_text(text)
    assert read_text(text, **options).frame["a"][0] == value


def test_markers_are_counted_and_an_ambiguous_target_stops():
    cells = {"rain": ["0.1"] * 15 + ["T", "T", "?", "?", ""]}
    table = read(cells)
    assert table.schema["rain"].markers == {"?": 2, "T": 2}
    assert table.schema["rain"].ambiguous_markers == ("T",)
    assert "'T' in 'rain' (2)" in str(table.notices[0])
    with pytest.raises(InputError, match=r"'T' \(2\) in 10%"):
        require_clear_target(table, "rain")
    for options in {"missing": "T"}, {"mark_value": {"rain": {"T": 0}}}:
        require_clear_target(read(cells, ReadOptions(**options)), "rain")


def test_declared_markers_hold_for_their_column_alone():
    cells = {"a": ["-9.0", "T", "1"], "b": [-9, 2, 3], "c": ["-9", "t", "<=5"]}
    options = {"missing": {"A": -9}, "mark_value": ["T=0", "b=2=20", "c=<=5=5"]}
    assert bouton.read_table(cells, **options).rows() == [(None, -9, -9), (0, 20, 0), (1, 3, 5)]
    saved = ReadOptions.from_json(ReadOptions(encoding="cp1252", **options).to_json())
    assert ReadOptions().including(saved) == ReadOptions(**options)


def test_a_kind_can_be_forced():
    assert column(["1", "2.50"], as_text="x") == ["1", "2.50"]
    assert column(["007", "a", "b"], as_number="x") == [7, None, None]
    assert column(["202401311805"], date_order="x=ymd") == [EVENING]
    assert column(["mW", "MW", "kW"], keep_case="x") == ["mW", "MW", "kW"]
    forced = bouton.read_table({"x": [1, 2]}, as_text="x")
    assert read(forced).frame["x"].to_list() == ["1", "2"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"missing": "y=-9"}, "no column 'y', which --missing names"),
        ({"mark_value": "T"}, "--mark-value must be"),
        ({"decimal": "dot"}, "--decimal cannot be"),
        ({"separator": "ab"}, "--separator must be"),
        ({"seperator": ";"}, "Did you mean 'separator'"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        bouton.read_table({"x": [1]}, **options)


def test_label_key_serves_series_and_expressions():
    text = pl.Series("x", [" Cafe\u0301\u00a0 Noir", "CAFÉ NOIR"])
    assert label_key(text).to_list() == ["café noir"] * 2
    assert text.to_frame().select(label_key(pl.col("x"))).to_series().equals(label_key(text))


NOTICED = {
    "typo": ["1", "2", "3", "oops"],
    "thousands": ["1,234", "5", "6", "7"],
    "share": ["5%", "6%", "7%", "8"],
    "money": ["$1", "2 €", "$3", "$4"],
    "{label}": ["red", "red", "Red", "?"],
}


def test_a_notice_about_a_column_has_its_name_as_a_fact():
    *about_columns, markers = read(NOTICED).notices
    assert [notice.facts["column"] for notice in about_columns] == list(NOTICED)
    for notice in about_columns:
        assert str(notice).startswith(f"the table: column {notice.facts['column']!r} ")
    assert "read as missing: 'oops' in 'typo' (1); '?' in '{label}' (1)." in str(markers)


def test_an_ignored_column_stays_text_and_causes_no_error_or_notice():
    cells = NOTICED | {"day": ["01/02/2024"] * 4}
    table = read(cells, ignored=[name.upper() for name in cells])
    assert set(table.frame.dtypes) == {pl.String}
    assert not table.notices
    with pytest.raises(InputError, match=r"'dy', which --ignore names\. Did you mean 'day'"):
        read(cells, ReadOptions(as_text="typo"), ignored=["dy"])
