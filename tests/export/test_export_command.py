"""`bouton export`: its files, its contract and its refusals."""

import errno
import hashlib
import json
import logging
import os
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bouton
from bouton.cli.main import main
from bouton.export import writing
from bouton.preprocessing import steps_onnx as steps


@pytest.fixture
def saved(tmp_path, monkeypatch, visits_model):
    monkeypatch.chdir(tmp_path)
    summary = replace(visits_model.summary, warnings=["The rows change over time."])
    replace(visits_model, summary=summary).save("visits.bouton")
    return "visits.bouton"


def files():
    return sorted(path.name for path in Path().iterdir())


def test_the_command_writes_a_graph_and_its_contract(saved, visits, capsys):
    assert main(["export", saved]) == 0
    shown = capsys.readouterr()
    assert "größe (m²)" in shown.out
    assert shown.err == "Warning: The rows change over time.\n"
    contract = json.loads(Path("visits.onnx.json").read_text("utf-8"))
    assert contract["sha256"] == hashlib.sha256(Path("visits.onnx").read_bytes()).hexdigest()
    assert contract["warnings"] == ["The rows change over time."]
    size, town, *_ = contract["inputs"]
    assert size["range"] == [visits[size["name"]].min(), visits[size["name"]].max()]
    assert (size["type"], town["type"]) == ("float64", "string")
    assert set(town["levels"]) == {"Zürich", "東京", "old town"}

    assert main(["export", saved, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["contract"] == "visits-2.onnx.json"
    assert Path("visits-2.onnx").read_bytes() == Path("visits.onnx").read_bytes()


def test_the_contracts_rows_are_awkward_and_can_be_replayed(serve, visits_model, caplog, recwarn):
    with caplog.at_level(logging.INFO):
        served = serve(visits_model)
    assert not caplog.records
    assert not recwarn.list
    examples = served.contract["examples"]
    assert any(set(row["inputs"].values()) == {None, ""} for row in examples)
    assert {row["outputs"]["unseen"] for row in examples} == {True, False}
    types = {port["name"]: port["type"] for port in served.contract["inputs"]}
    for row in examples:
        feeds = {
            name: np.array([cell], object if types[name] == "string" else types[name])
            for name, cell in row["inputs"].items()
        }
        found = [answer.item() for answer in served.session.run(None, feeds)]
        assert found == pytest.approx(list(row["outputs"].values()), abs=1e-4)


@pytest.mark.parametrize("kind", steps.KINDS)
def test_a_wrong_graph_is_caught_and_leaves_nothing(saved, monkeypatch, capsys, kind):
    right = steps.KINDS[kind]
    monkeypatch.setitem(steps.KINDS, kind, lambda x, alike: right(x, alike) * 0.5)
    Path("old.onnx").write_text("in service")
    assert main(["export", saved, "-o", "old.onnx"]) == 2
    assert "failed its check" in capsys.readouterr().err
    assert files() == ["old.onnx", saved]
    assert Path("old.onnx").read_text() == "in service"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-o", "visits.bouton"], "would replace the input"),
        (["-o", "-"], "the name of a file"),
        (["-o", "absent/model.onnx"], "there is no folder"),
        (["--coverage", "90"], "a share below 1"),
    ],
)
def test_a_wrong_option_is_refused(saved, capsys, words, message):
    assert main(["export", saved, *words]) == 2
    assert message in capsys.readouterr().err
    assert files() == [saved]


def test_no_graph_is_written_where_its_contract_cannot_be(saved, visits_model):
    Path("model.onnx.json").mkdir()
    with pytest.raises(bouton.InputError, match="it is a folder"):
        visits_model.to_onnx("model.onnx")
    assert files() == ["model.onnx.json", saved]


def test_a_default_name_spares_a_contract_whose_graph_has_gone(saved):
    Path("visits.onnx.json").write_text("in service")
    assert main(["export", saved]) == 0
    assert files() == ["visits-2.onnx", "visits-2.onnx.json", saved, "visits.onnx.json"]
    assert Path("visits.onnx.json").read_text() == "in service"


@pytest.mark.parametrize("fault", ["held graph", "first sync", "second sync"])
def test_a_failed_export_leaves_the_old_pair(tmp_path, monkeypatch, fault):
    pair = [tmp_path / "old.onnx", tmp_path / "old.onnx.json"]
    for path in pair:
        path.write_text("in service")
    rename, syncs = Path.replace, iter(["first sync", "second sync"])

    def replace_unless_held(source, target):
        if fault == "held graph" and target.suffix == ".onnx":
            raise OSError(errno.EBUSY, "Busy")
        return rename(source, target)

    def sync(_):
        if next(syncs, None) == fault:
            raise OSError(errno.ENOSPC, "No space")

    monkeypatch.setattr(Path, "replace", replace_unless_held)
    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(bouton.InputError, match=r"Busy|No space"):
        bouton.Network([3, 3]).to_onnx(pair[0])
    assert [path.read_bytes() for path in pair] == [b"in service"] * 2


def test_a_model_of_another_kind_is_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    bouton.Hopfield().fit([[1, -1, 1, -1], [1, 1, -1, -1]]).save("memory.bouton")
    assert main(["export", "memory.bouton"]) == 2
    assert "A Hopfield cannot be exported" in capsys.readouterr().err
    assert files() == ["memory.bouton"]


def test_ranges_that_a_model_lacks_and_too_many_weights_are_refused(tmp_path, monkeypatch, capsys):
    path, network = tmp_path / "model.onnx", bouton.Network([3, 3])
    network.save(saved := tmp_path / "network.bouton")
    assert main(["export", str(saved), "-o", str(path), "--coverage", "0.9"]) == 2
    assert "Leave out --coverage" in capsys.readouterr().err
    monkeypatch.setattr(writing, "_MOST_WEIGHTS", 11)
    with pytest.raises(bouton.InputError, match="has 12 weights"):
        network.to_onnx(path)
    assert list(tmp_path.iterdir()) == [saved]


@pytest.mark.parametrize("package", ["onnx", "onnxruntime"])
def test_a_missing_extra_names_its_install_command(saved, monkeypatch, capsys, package):
    monkeypatch.setitem(sys.modules, package, None)
    assert main(["export", saved]) == 2
    assert re.search(r"pip install .*onnx>=.*onnxruntime>=", capsys.readouterr().err)
