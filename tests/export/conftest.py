import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from oracles import utf8

import bouton

# Its builds for a new Python come out months after Numba's.
onnxruntime = pytest.importorskip("onnxruntime")


class Served:
    """An exported model, called as an engineer would: with nothing but its two files."""

    def __init__(self, path):
        self.path, self.contract = path, json.loads(Path(f"{path}.json").read_text("utf-8"))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(path, options)

    def __call__(self, data):
        names = [port["name"] for port in self.contract["inputs"]]
        is_frame = isinstance(data, pl.DataFrame)
        feeds = {names[0]: data}
        if is_frame:
            feeds = {p["name"]: sent(data[p["name"]], p["type"]) for p in self.contract["inputs"]}
        outputs = [port.name for port in self.session.get_outputs()]
        return dict(zip(outputs, self.session.run(None, feeds), strict=True))

    def agrees(self, model, data, spread=None):
        """Hold every output to the model's methods, and return the outputs."""
        found = self(data)
        prediction, expected = next(iter(found.values())), model.predict(data)
        assert prediction.shape == expected.shape
        if model.task == "regression":
            pairs = [(prediction, expected)]
            if model.ranges:
                ends = found["range_low"], found["range_high"]
                pairs += zip(ends, model.predict_range(data), strict=True)
            assert all((np.abs(a - b) <= 1e-4 * np.asarray(spread)).all() for a, b in pairs)
        else:
            np.testing.assert_allclose(found["probabilities"], model.predict_proba(data), 0, 1e-4)
            assert prediction.tolist() == expected.tolist()
        return found


def sent(column, kind):
    if kind == "uint8":
        return utf8(column.fill_null(""))
    if column.dtype == pl.String:
        return column.fill_null("").to_numpy()
    if column.dtype == pl.Time:
        column = column.to_physical() / 1e9
    elif column.dtype.is_temporal():
        column = column.dt.epoch("us") / 1e6
    return column.cast(pl.Float64).to_numpy()


@pytest.fixture
def serve(tmp_path):
    def export(model, **options):
        model.to_onnx(tmp_path / "model.onnx", **options)
        return Served(tmp_path / "model.onnx")

    return export


@pytest.fixture(scope="session")
def visits():
    """A table with every kind of column, and gaps in most."""
    rng, rows = np.random.default_rng(0), 600
    seconds = pl.Series(rng.integers(-(10**8), 10**8, rows))
    frame = pl.DataFrame(
        {
            "größe (m²)": rng.lognormal(size=rows),
            "town": rng.choice(["Zürich", "東京", "old town"], rows),
            "shop": [f"shop {n}" for n in rng.geometric(0.05, rows)],
            "ward": 100 + 3 * np.random.default_rng(1).integers(30, size=rows),
            "size": [f"size {n}" for n in np.random.default_rng(2).integers(12, size=rows)],
            "member": rng.random(rows) < 0.5,
            "day": pl.from_epoch(seconds).dt.date(),
            "arrived": pl.from_epoch(seconds.shuffle(1)),
            "opens": pl.from_epoch(seconds.shuffle(2)).dt.time(),
        }
    )
    spent = (
        pl.col("größe (m²)").log()
        + (pl.col("town") == "東京")
        + pl.col("shop").str.len_chars()
        + pl.col("ward") % 2 * 2
        + pl.col("size").str.slice(5).cast(int) / 3
        + pl.col("member")
        + pl.col("day").dt.weekday() / 3
        + (pl.col("arrived").dt.hour() + pl.col("opens").dt.hour()) / 10
    )
    gaps = [pl.when(pl.Series(rng.random(rows) > 0.05)).then(name) for name in frame.columns[:-2]]
    return frame.with_columns(spent=spent).with_columns(gaps)


@pytest.fixture(scope="session")
def visits_model(visits):
    return bouton.train(visits, "spent", epochs=10, threads=1)
