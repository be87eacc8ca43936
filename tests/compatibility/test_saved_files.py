"""A file of any model format opens, whole, and gives the same answers in every later release.

If one of these tests fails, mend the code. The files in format_*/ are never made again.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors
from compatibility.answers import QUESTIONS, ask

import bouton

# The inputs hold a new label and a value far out of range, on purpose.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FILES = {path.stem: path for path in Path(__file__).parent.glob("format_*/*.bouton")}


def named(*kinds):
    return [name for name in QUESTIONS if name.startswith(kinds)]


def load(name):
    return bouton.load(FILES[name])


def read_raw(path):
    with safetensors.safe_open(path, framework="numpy") as file:
        contents = json.loads(file.metadata()["contents"], parse_constant=str)
        return contents, {name: file.get_tensor(name) for name in file.offset_keys()}


def assert_same(actual, expected, where, exactly=False):
    """Numbers may differ as they do between processors, and a result may gain fields."""
    if isinstance(expected, dict):
        assert expected.keys() <= actual.keys(), where
        for key, value in expected.items():
            assert_same(actual[key], value, f"{where}.{key}", exactly)
    elif isinstance(expected, list):
        assert len(actual) == len(expected), where
        for index, value in enumerate(expected):
            assert_same(actual[index], value, f"{where}[{index}]", exactly)
    elif isinstance(expected, float) and not exactly:
        assert actual == pytest.approx(expected, rel=1e-4, abs=1e-5), where
    else:
        assert actual == expected, where


def test_every_file_is_tested():
    assert set(FILES) == set(QUESTIONS)


@pytest.mark.parametrize("name", named("table_hybrid"))
def test_every_family_has_a_say_in_the_hybrid_files(name):
    ensemble = load(name).ensemble
    assert all(ensemble.shares > 0)
    families = {member.family for member in ensemble.members}
    assert families == {"network", "boosting", "forest", "linear", "kernel"}


@pytest.mark.parametrize("name", QUESTIONS)
def test_the_answers_are_those_of_the_release(name):
    if "photos" in name:
        pytest.importorskip("onnxruntime")
    expected = json.loads(FILES[name].with_suffix(".answers.json").read_text("utf-8"))
    assert_same(ask(name, load(name)), expected, name)


@pytest.mark.parametrize("name", QUESTIONS)
def test_saving_again_loses_nothing(name, tmp_path):
    load(name).save(tmp_path / "again.bouton")
    contents, arrays = read_raw(tmp_path / "again.bouton")
    released_contents, released_arrays = read_raw(FILES[name])
    assert_same(contents, released_contents, name, exactly=True)
    for key, array in released_arrays.items():
        np.testing.assert_array_equal(arrays[key], array, err_msg=key, strict=True)


@pytest.mark.parametrize(
    "name",
    named("table_regression", "table_binary", "table_hybrid", "images_colour", "forecaster", "map"),
)
def test_the_report_is_written(name, tmp_path):
    load(name).report(tmp_path / "report.html")
    assert "</html>" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", named("table", "images", "network"))
def test_the_export_agrees_with_the_model(name, tmp_path):
    pytest.importorskip("onnxruntime")
    assert load(name).to_onnx(tmp_path / "model.onnx").examples > 0
