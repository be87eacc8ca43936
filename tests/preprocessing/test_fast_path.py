"""The fast path gives the reader's inputs to the bit, or else steps aside."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from examples import QUICK, houses

import bouton

ROWS = 200


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    hours = rng.integers(-40_000, 40_000, ROWS).astype("m8[h]")
    return houses(ROWS).with_columns(
        rooms=pl.Series(rng.integers(1, 9, ROWS)),
        plot=pl.Series(rng.uniform(100, 900, ROWS)).scatter(range(0, ROWS, 3), None),
        built=np.datetime64("1960-01-01") + rng.integers(0, 9000, ROWS),
        sold=np.datetime64("1971-01-01", "us") + hours,
    )


@pytest.fixture(scope="module")
def preprocessor(table):
    # Only a column that matters draws warnings.
    table = table.with_columns(pl.col("price") + pl.col("built").dt.year() * 20)
    return bouton.train(table, "price", members=1, **QUICK).intake


def as_pandas(frame):
    return pd.DataFrame({column.name: column.to_numpy() for column in frame})


def by_the_reader(preprocessor, rows):
    return preprocessor.transform(rows, {}, ["price"]).inputs[:]


FORMS = {
    "polars": lambda frame: frame,
    "narrow types": lambda frame: frame.cast({"area": pl.Float32, "district": pl.Categorical}),
    "dates as text": lambda frame: frame.with_columns(
        pl.col("built").cast(pl.String), pl.col("sold").dt.to_string("%Y-%m-%dT%H:%M")
    ),
    "pandas": as_pandas,
    "nanoseconds": lambda frame: as_pandas(frame).astype({"sold": "M8[ns]"}),
    "records": pl.DataFrame.to_dicts,
    "records with NaN": lambda frame: as_pandas(frame).to_dict("records"),
    "array of objects": lambda frame: np.array(frame.drop("price").rows(), object),
}


@pytest.mark.parametrize("rows", [1, 5, ROWS])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_rows_gets_the_readers_inputs(preprocessor, table, form, rows):
    given = FORMS[form](table.head(rows))
    assert np.array_equal(preprocessor.transform_fast(given)[0], by_the_reader(preprocessor, given))


def test_a_dict_may_hold_numpys_values(preprocessor, table):
    row = {column.name: column.to_numpy()[0] for column in table}
    assert np.array_equal(
        preprocessor.transform_fast(row)[0], by_the_reader(preprocessor, table.head(1))
    )


@pytest.mark.parametrize("rows", [1, ROWS])
@pytest.mark.parametrize(
    "change",
    [
        {"area": np.inf},
        {"area": 1e6},
        {"area": np.nan},
        {"area": None},
        {"area": pl.lit("1,5")},
        {"area": dt.timedelta(microseconds=100)},
        {"district": pl.lit("east")},
        {"district": 3},
        {"garden": 1},
        {"built": pl.lit("1970-02-30")},
        {"built": dt.date(2900, 1, 1)},
        {"built": 5},
        {"sold": pl.col("sold").dt.replace_time_zone("Asia/Tokyo")},
    ],
)
def test_a_cell_that_needs_the_reader_or_a_warning_takes_the_slow_path(
    preprocessor, table, change, rows
):
    frame = table.head(rows).with_columns(**change)
    assert preprocessor.transform_fast(frame) is None
    assert preprocessor.transform_fast(pd.DataFrame(frame.to_dict(as_series=False))) is None


def test_a_table_with_a_name_twice_or_without_a_column_takes_the_slow_path(preprocessor, table):
    frame = as_pandas(table)
    assert preprocessor.transform_fast(pd.concat([frame, frame["area"] + 1], axis=1)) is None
    assert preprocessor.transform_fast(frame.drop(columns="area")) is None
    assert preprocessor.transform_fast(np.ones((1, 3))) is None
