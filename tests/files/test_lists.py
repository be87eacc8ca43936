"""The reader gives the same cells, schema, notices and errors on lists as on Polars."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from cells import COLUMNS, OPTIONS, TRAINED, columns_of
from hypothesis import given, settings
from hypothesis import strategies as st

from bouton import InputError
from bouton.files.formats.frames import read_frame
from bouton.files.lists import ListFrame
from bouton.files.options import ReadOptions
from bouton.files.table import read

SCHEMAS = [read({"x": values}).schema["x"] for values in TRAINED.values()]


def outcome(source, options, expected, prefer_lists):
    raw = read_frame(source, prefer_lists=prefer_lists)
    assert isinstance(raw.frame, ListFrame) == prefer_lists
    try:
        table = read(raw, ReadOptions(**options), expected)
    except InputError as error:
        return str(error)
    cells = [
        (column.dtype, (column if prefer_lists else column.to_physical()).to_list())
        for column in table.frame
        if column.count()
    ]
    return cells, table.schema, list(map(str, table.notices))


def assert_alike(source, options, expected):
    assert outcome(source, options, expected, True) == outcome(source, options, expected, False)


@settings(max_examples=400)
@given(st.data(), st.integers(1, 5), st.integers(1, 3), OPTIONS)
def test_any_cells_under_any_training_schema(data, rows, width, options):
    source = {name: data.draw(columns_of(rows)) for name in "abc"[:width]}
    expected = data.draw(st.dictionaries(st.sampled_from("abc"), st.sampled_from(SCHEMAS)))
    assert_alike(source, options, expected)


@pytest.mark.parametrize("name", COLUMNS)
def test_each_cell_alone_and_among_its_kind(name):
    expected = {"x": read({"x": TRAINED[name]}).schema["x"]}
    for values in [*([cell] for cell in COLUMNS[name]), COLUMNS[name], TRAINED[name]]:
        assert_alike({"x": values}, {}, expected)
    assert_alike({"x": COLUMNS[name]}, {}, {})
    assert_alike({"x": TRAINED[name]}, {}, {})


@pytest.mark.parametrize(
    "values",
    [
        np.array([1.5, np.nan, 3], np.float32),
        np.array([1, 2, 250], np.uint8),
        np.array([True, False]),
        np.array(["2024-01-31T10:00", "NaT"], "M8[ns]"),
        np.array([90, "NaT"], "m8[s]"),
        np.array(["a", " A"]),
        (Decimal("1.25"), None),
        pd.Series([1, None], dtype="Int64"),
        pd.Series(["a", None], dtype="string"),
        pd.Series(["a", "b", None], dtype="category"),
        pd.Series([dt.datetime(2024, 7, 1, 9), None]),
        pd.Series([dt.datetime(2024, 7, 1, 9), None]).dt.tz_localize("Asia/Tokyo"),
    ],
    ids=lambda values: str(getattr(values, "dtype", "decimal")),
)
def test_arrays_and_pandas_columns(values):
    assert_alike({"x": values}, {}, read({"x": values}).schema)


def test_polars_own_frames_stay_with_it():
    raw = read_frame(pl.DataFrame({"x": [1]}), prefer_lists=True)
    assert isinstance(raw.frame, pl.DataFrame)
