import json
import pickle

import numpy as np
import pytest
import safetensors
import safetensors.numpy
from examples import houses, sales
from hypothesis import given
from hypothesis import strategies as st
from oracles import RESTORE, pickled_names

import bouton
from bouton import InputError
from bouton.files.model_file import read_model_file, write_model_file

TINY = {"hidden": 4, "epochs": 2, "members": 2}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "houses.bouton"
    bouton.train(houses(), "price", **TINY).save(path)
    return path


@pytest.mark.parametrize(
    ("table", "target"), [(houses(), "price"), (sales(), "dear"), (sales(), ["dear", "garden"])]
)
def test_a_loaded_model_is_whole_and_predicts_the_same_bits(table, target, tmp_path):
    model = bouton.train(table, target, epochs=3)
    model.save(tmp_path / "m.bouton")
    loaded = bouton.load(tmp_path / "m.bouton")
    np.testing.assert_array_equal(loaded.predict_outputs(table), model.predict_outputs(table))
    assert loaded.predict_table(table).equals(model.predict_table(table))
    assert (loaded.summary, loaded.target) == (model.summary, model.target)


def test_it_is_safetensors_with_json_and_a_version(saved):
    with safetensors.safe_open(saved, "numpy") as opened:
        assert opened.metadata()["version"] == "2"
        assert json.loads(opened.metadata()["contents"])["kind"] == "table model"


@given(place=st.floats(0, 1, exclude_max=True), change=st.integers(0, 255))
def test_damage_is_refused_or_changes_nothing(saved, place, change):
    data, damaged = bytearray(saved.read_bytes()), saved.with_name("damaged.bouton")
    at = int(place * len(data))
    data[at] ^= change
    damaged.write_bytes(data if change else data[:at])
    try:
        loaded = bouton.load(damaged)
    except InputError:
        return
    assert loaded.summary == bouton.load(saved).summary
    np.testing.assert_array_equal(loaded.predict(houses(9)), bouton.load(saved).predict(houses(9)))


def test_a_newer_file_and_a_foreign_one_are_named_as_such(saved, tmp_path):
    arrays, path = safetensors.numpy.load_file(saved), tmp_path / "other.bouton"
    for metadata, words in [
        ({"format": "bouton", "version": "99"}, "newer bouton"),
        ({}, "not a bouton model"),
    ]:
        safetensors.numpy.save_file(arrays, path, metadata or None)
        with pytest.raises(InputError, match=words):
            bouton.load(path)


@pytest.mark.parametrize(
    "forge",
    [
        lambda facts: facts["intake"]["encoding"]["steps"].pop(),
        lambda facts: facts["intake"]["encoding"]["steps"][0].update(column=99),
        lambda facts: facts["intake"]["encoding"]["steps"][-1]["knots"].append(1e9),
        lambda facts: facts["ensemble"]["members"][0]["sizes"].insert(1, 7),
        lambda facts: facts.pop("target"),
    ],
)
def test_parts_that_do_not_fit_are_refused_despite_a_good_checksum(saved, tmp_path, forge):
    contents = read_model_file(saved)
    forge(contents.facts)
    write_model_file(tmp_path / "forged.bouton", contents)
    with pytest.raises(InputError):
        bouton.load(tmp_path / "forged.bouton")


def test_a_pickle_holds_all_state_and_names_no_module_that_may_move():
    model = bouton.train(houses(), "price", threads=1, **TINY)
    assert pickled_names(model) == RESTORE
    copy = pickle.loads(pickle.dumps(model))
    assert (copy.summary, copy.runs, copy.threads) == (model.summary, model.runs, 1)
    np.testing.assert_equal(copy.answers, model.answers)
    np.testing.assert_equal(copy.predict_range(houses()), model.predict_range(houses()))
