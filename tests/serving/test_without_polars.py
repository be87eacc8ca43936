"""Python's own containers get the predictions, warnings and errors that Polars would give them."""

import datetime as dt
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pytest
from cells import COLUMNS, MARKERS, TRAINED
from hypothesis import given, settings
from hypothesis import strategies as st

import bouton
from bouton.core import forking
from bouton.core.notices import NoticeCollector
from bouton.preprocessing.table import TablePreprocessor

NAMES = [*TRAINED, "zoned"]
USUAL = {
    **TRAINED,
    "zoned": [dt.datetime(2023, 1, 1) + dt.timedelta(hours=141 * n) for n in range(60)],
}
LATER = {**COLUMNS, "zoned": COLUMNS["moment"]}
FORMS = {
    "dict of lists": lambda columns: columns,
    "list of dicts": lambda columns: [
        dict(zip(NAMES, row, strict=True)) for row in as_rows(columns)
    ],
    "dict": lambda columns: {name: values[0] for name, values in columns.items()},
    "other names": lambda columns: {name.upper(): values for name, values in columns.items()},
    "list of rows": lambda columns: as_rows(columns),
    "array": lambda columns: np.array(as_rows(columns), object),
    "pandas": lambda columns: pd.DataFrame(columns, dtype=object),
}


def as_rows(columns):
    return list(zip(*columns.values(), strict=True))


@pytest.fixture(scope="module", params=[{}, MARKERS], ids=["plain", "markers"])
def model(request):
    zoned = pl.Series(USUAL["zoned"]).dt.replace_time_zone("UTC").dt.convert_time_zone("CET")
    table = {**TRAINED, "zoned": zoned, "y": np.random.default_rng(0).normal(size=60)}
    options = {"hidden": (8,), "epochs": 2, "members": 1, "threads": 1, **request.param}
    model = bouton.train(table, "y", **options)
    assert [column.name for column in model.intake.encoding.columns] == NAMES
    return model


def outcome(work):
    with NoticeCollector().collecting() as notices:
        try:
            return np.concatenate([inputs[:] for inputs, _ in work()]).tolist(), list(
                map(str, notices)
            )
        except bouton.InputError as error:
            return str(error)


def assert_alike(model, data):
    wanted = outcome(lambda: [model.intake.transform(data, {}, ["y"])[1:]])
    with (
        mock.patch.object(forking, "_lost_threads", True),
        mock.patch.object(pl.Series, "__init__", side_effect=AssertionError("Polars was used")),
    ):
        assert outcome(lambda: model._inputs(data, {})) == wanted
        with mock.patch.object(TablePreprocessor, "transform_fast", return_value=None):
            assert outcome(lambda: model._inputs(data, {})) == wanted


@settings(max_examples=60)
@given(data=st.data(), rows=st.integers(1, 4), form=st.sampled_from(list(FORMS)))
def test_any_rows_in_any_container(model, data, rows, form):
    columns = {name: values[:rows] for name, values in USUAL.items()}
    for name in data.draw(st.sets(st.sampled_from(NAMES), max_size=3)):
        cells = st.sampled_from(LATER[name]) | st.sampled_from(USUAL[name])
        columns[name] = data.draw(st.lists(cells, min_size=rows, max_size=rows))
    assert_alike(model, FORMS[form](columns))


def test_instants_are_read_off_the_clock_of_trainings_zone(model):
    instants = ["2023-03-26T00:59Z", "2023-03-26T01:00Z", "2023-10-29T01:30+01:00"]
    assert_alike(model, {name: values[:3] for name, values in USUAL.items()} | {"zoned": instants})


def test_any_number_of_rows(model):
    assert_alike(model, {name: [None, *values * 200] for name, values in USUAL.items()})


def test_a_column_that_is_absent_is_named(model):
    assert_alike(model, {"numbr": 1})


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_is_an_array():
    x = np.random.default_rng(0).normal(size=(40, 2))
    model = bouton.train(np.matrix(x), labels=x.prod(axis=1), hidden=(4,), epochs=2, members=1)
    assert np.array_equal(model.predict(np.matrix(x)), model.predict(x))
