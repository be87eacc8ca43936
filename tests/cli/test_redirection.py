import os
import subprocess
import sys

import polars as pl
import pytest

import bouton

BOUTON = sys.executable, "-m", "bouton"


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pl.DataFrame({"größe": range(60), "温度": ["高", "低"] * 30})
    table.write_csv("t.csv")
    bouton.train(table, "温度", effort="low", epochs=1).save("m.bouton")


def test_redirected_output_is_utf_8_whatever_the_code_page():
    def run(*words):
        western = os.environ | {"PYTHONIOENCODING": "cp1252"}
        return subprocess.run([*BOUTON, *words], env=western, capture_output=True, encoding="utf-8")

    assert "高" in run("evaluate", "m.bouton", "t.csv").stdout
    assert "'größe', '温度'" in run("train", "t.csv", "--target", "absent").stderr


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_reader_that_has_seen_enough_is_no_fault(command):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as closed:
        words = [*BOUTON, command, "m.bouton", "t.csv", "--quiet"]
        done = subprocess.run(words, stdout=closed, stderr=subprocess.PIPE)
    assert done.returncode == 0
    assert b"Error" not in done.stderr
