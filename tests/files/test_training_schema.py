"""A later table is read to the kinds that the training had."""

import json
from datetime import date

import pytest

from bouton import InputError
from bouton.files.schema import ColumnSchema
from bouton.files.table import read


def later(training, cells):
    schema = read({"x": training}).schema
    saved = json.loads(json.dumps(schema["x"].to_json()))
    assert ColumnSchema.from_json(saved) == schema["x"]
    return read({"x": cells}, expected=schema).frame["x"]


@pytest.mark.parametrize(
    ("training", "cells", "values"),
    [
        (["1", "2", "a", "b"], ["1", "2"], ["1", "2"]),
        (["1", "2", "a", "b"], [1.0, None], ["1", None]),
        (["00501", "10001"], [501], ["00501"]),
        (["yes", "no"], [True, False], ["yes", "no"]),
        (["Yes", "No"], ["YES", "n", "NA"], ["YES", "no", None]),
        ([True, False], ["Yes", "0", "?"], [True, False, None]),
        ([0, 1], [True], [1]),
        ([1.5], ["007", "x", "2,5"], [7, None, 2.5]),
        (["1.5", "M"], ["M"], [None]),
        (["1,5"], ["1,234"], [1.234]),
        (["1,5"], ["1.234"], [1.234]),
        (["1.000,5"], ["1.234"], [1234]),
        (["1,000.5"], ["1,234"], [1234]),
        (["1,000.5"], ["1,234", "0,5"], [1.234, 0.5]),
        (["31/01/2024"], ["01/02/2024"], [date(2024, 2, 1)]),
        (["31/01/2024"], ["01/02/2024", "01/13/2024"], [date(2024, 1, 2), date(2024, 1, 13)]),
        (["2024-01-31"], [20240201], [date(2024, 2, 1)]),
    ],
)
def test_a_later_column_is_read_alike(training, cells, values):
    assert later(training, cells).to_list() == values


@pytest.mark.parametrize("training", [[1], ["a"], [True], ["2024-01-31"], ["10:00"]])
@pytest.mark.parametrize("blank", [None, "", "?", float("nan")])
def test_a_blank_column_keeps_its_kind(training, blank):
    column = later(training, [blank])
    assert column.to_list() == [None]
    assert column.dtype == read({"x": training}).frame["x"].dtype or column.dtype.is_numeric()


@pytest.mark.parametrize(
    ("training", "cells", "message"),
    [
        ([1.5], ["red", "blue", "3"], "held numbers at training, but now has 'red'"),
        (["2024-01-31"], [45322], "held dates at training"),
        (["2024-01-31"], ["01/02/2024"], "--date-order"),
    ],
)
def test_another_kind_is_refused(training, cells, message):
    with pytest.raises(InputError, match=message):
        later(training, cells)


def test_names_match_loosely_and_other_columns_pass_through(read_text):
    training = read_text("Age,price\n40,1.5\n")
    table = read_text("day;PRICE ;id; age\n01/02/2024;2,50;007;3\n", after=training)
    assert table.frame.select("Age", "price").rows() == [(3, 2.5)]
    assert table.raw.rows(named=True) == [
        {"day": "01/02/2024", "price": "2,50", "id": "007", "Age": "3"}
    ]
    assert not table.notices


def test_a_name_may_be_written_as_words(read_text):
    table = read_text("Floor Area\n3\n", after=read_text("floor_area\n2\n"))
    assert table.frame.columns == ["floor_area"]


def test_columns_of_different_styles_keep_their_own(read_text):
    training = read_text("a;b\n1.5;2,5\n")
    assert read_text("a;b\n1.234;2,5\n", after=training).frame.row(0) == (1.234, 2.5)


def test_position_counts_only_if_the_training_had_no_header(read_text):
    with pytest.raises(InputError, match="has no header"):
        read_text("1,2\n", after=read_text("a,b\n1,2\n"))
    training = read_text("1,a,5\n2,b,6\n")
    assert read(training.frame).schema["column_1"].headerless_width == 3
    assert read_text("7,c,\n", after=training).frame.rows() == [(7, "c", None)]
    without_target = read_text("c,8\n", after=training, may_lack="column_1")
    assert without_target.frame.rows(named=True) == [{"column_2": "c", "column_3": 8}]
    with pytest.raises(InputError, match="has 2 columns and no header"):
        read_text("c,8\n", after=training)
    named = read_text("column_3,column_2\n8,c\n", after=training)
    assert named.frame["column_3"].to_list() == [8]


@pytest.mark.parametrize("first", ["ann,,", "ann,M,M", ",,7", "Total,1,1"])
def test_a_sparse_first_or_last_row_is_still_a_row(read_text, first):
    training = read_text("name,a,b\nbo,1,2\ncy,M,M\n")
    for text in f"{first}\nbo,3,4\ncy,5,6\n", f"bo,3,4\ncy,5,6\n{first}\n":
        assert read_text("name,a,b\n" + text, after=training).frame.height == 3
