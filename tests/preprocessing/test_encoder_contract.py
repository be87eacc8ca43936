"""What every `ColumnEncoder` must do, for each type of column that it accepts."""

import numpy as np
import polars as pl
import pytest
from oracles import run_onnx

from bouton.export.graph import Graph
from bouton.files.model_file import Saved, read_model_file, write_model_file
from bouton.files.options import ReadOptions
from bouton.files.table import read
from bouton.preprocessing.encoders.base import EncodingOptions, TrainingColumn
from bouton.preprocessing.encoders.reader import ColumnReader
from bouton.preprocessing.encoders.registry import ENCODERS, encoder_for
from bouton.preprocessing.encoding import Encoding

WHOLE = pl.Series("x", np.random.default_rng(0).integers(0, 40, 400)).scatter([3, 70], None)
SAMPLES = {
    "floats": WHOLE**3 / 7,
    "integers": WHOLE,
    "durations": (WHOLE * 3_600_000).cast(pl.Duration("ms")),
    "booleans": WHOLE > 10,
    "few labels": "kind " + (WHOLE % 3).cast(pl.String),
    "many labels": "shop " + WHOLE.cast(pl.String),
    "text": "shop on " + (WHOLE // 2).cast(pl.String),
    "dates": (WHOLE * 31).cast(pl.Date),
    "datetimes": (WHOLE * 10**9).cast(pl.Datetime("ms")),
    "zoned": (WHOLE * 10**9).cast(pl.Datetime("ms", "Europe/Berlin")),
    "times": (WHOLE * 30 * 60 * 10**9).cast(pl.Time),
}


@pytest.fixture(params=SAMPLES)
def fitted(request):
    """The column as the reader gives it, its table, its encoding and its cells."""
    table = read({"x": SAMPLES[request.param]})
    column = TrainingColumn(table.frame["x"], as_text=request.param == "text")
    encoding, cells = Encoding.fit([column], EncodingOptions(), np.arange(len(WHOLE)))
    return table, encoding, encoding.columns[0], cells[0]


def test_every_encoder_has_a_sample():
    columns = (read({"x": values}).frame["x"] for values in SAMPLES.values())
    assert set(map(encoder_for, columns)) == set(ENCODERS.values())


def test_training_values_get_their_cells_again_and_no_warning(fitted):
    table, encoding, encoder, cells = fitted
    np.testing.assert_array_equal(encoder.transform(table.frame["x"]), cells)
    assert not list(encoder.out_of_distribution(table.frame["x"], cells))
    assert np.isfinite(encoding.inputs(encoding.cells(table.frame))).all()
    assert encoder.describe(table.schema["x"]).endswith("; 2 cells missing")


def test_different_values_get_different_inputs(fitted):
    table, encoding, *_ = fitted
    inputs = encoding.inputs(encoding.cells(table.frame))
    assert len(np.unique(inputs, axis=0)) == table.frame["x"].n_unique()


def test_the_fast_path_agrees_or_steps_aside(fitted):
    table, _, encoder, cells = fitted
    for value, cell in zip(table.frame["x"], cells, strict=True):
        if (fast := encoder.transform_value(value)) is not None:
            np.testing.assert_equal(float(fast), cell)
    assert encoder.transform_value(object()) is None


def test_the_inverse_gives_values_with_the_same_cells(fitted):
    _, _, encoder, cells = fitted
    np.testing.assert_array_equal(encoder.transform(encoder.inverse_transform(cells)), cells)
    grid = encoder.grid(cells, 5)
    assert 2 <= len(grid) <= 5
    assert len({encoder.format(cell) for cell in grid}) == len(grid)
    values = pl.Series([encoder.to_python(cell) for cell in grid])
    np.testing.assert_array_equal(encoder.transform(values), grid)


def test_it_survives_a_file(fitted, tmp_path):
    table, encoding, encoder, _ = fitted
    write_model_file(tmp_path / "file", Saved("encoding", encoding.to_json(), {}))
    again = Encoding.from_json(read_model_file(tmp_path / "file").facts)
    assert again.columns == (encoder,)
    np.testing.assert_array_equal(again.cells(table.frame), encoding.cells(table.frame))


def test_onnx_gives_the_cells_of_its_examples(fitted):
    table, encoding, encoder, _ = fitted
    graph, reader = Graph(["x"]), ColumnReader("x", table.schema, ReadOptions())
    column = encoder.to_onnx(graph, encoding.steps, reader, np.random.default_rng(0))
    expected = encoder.transform(reader.read(column.examples))
    np.testing.assert_allclose(run_onnx(graph, column.cells), expected, rtol=0, atol=1e-9)


def test_a_large_batch_gets_the_inputs_that_its_rows_get_alone(fitted):
    table, encoding, encoder, _ = fitted
    values = table.frame["x"]
    if values.dtype == pl.String:
        values = values.extend(pl.Series([f" {values[0].upper()}", "never seen"]))
    alone = np.vstack(
        [encoding.inputs(encoding.cells(values[[n]].to_frame())) for n in range(len(values))]
    )
    rows = np.random.default_rng(0).integers(len(values), size=7001)
    many = encoding.inputs(encoding.cells(values[rows].alias(encoder.name).to_frame()))
    np.testing.assert_array_equal(many, alone[rows])


def test_its_quantiles_are_near_those_of_training(fitted):
    _, encoding, encoder, cells = fitted
    levels, known = np.linspace(0.1, 0.9, 9), np.sort(cells[~np.isnan(cells)])
    found = encoder.quantiles(encoding.steps, levels)
    below, up_to = (np.searchsorted(known, found, side) / len(known) for side in ("left", "right"))
    assert ((below - 0.1 <= levels) & (levels <= up_to + 0.1)).all()
