"""Exit status 0 means that every file was written, and no run replaces another's work."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from examples import houses

import bouton
from bouton.cli.main import main
from bouton.cli.naming import DefaultName, save_as

TRAIN = ["train", "houses.csv", "--target", "price", "--epochs", "2", "--members", "1"]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    houses(60).write_csv("houses.csv")
    pl.DataFrame(np.random.default_rng(0).random((6, 2)) * 900, ["x", "y"]).write_csv("stops.csv")


def with_closed_pipe(*words):
    """Both standard output and standard error."""
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as closed:
        command = [sys.executable, "-m", "bouton", *words]
        return subprocess.run(command, stdout=closed, stderr=closed).returncode


def test_a_warning_that_nobody_reads_does_not_stop_the_work():
    assert main(TRAIN) == 0
    Path("new.csv").write_text("area,district,garden\n50,west,yes\n")
    assert with_closed_pipe("predict", "houses.bouton", "new.csv", "-o", "answers.csv") == 0
    assert "predicted_price" in Path("answers.csv").read_text()


def test_a_report_is_written_though_the_table_goes_to_a_closed_pipe():
    assert with_closed_pipe("route", "stops.csv", "-o", "-", "--report", "route.html") == 0
    assert Path("route.html").exists()


def test_an_error_that_nobody_reads_is_still_one():
    assert with_closed_pipe("predict", "absent.bouton", "houses.csv") == 2


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout")
def test_a_model_that_is_cut_short_by_a_pipe_is_a_failure():
    assert with_closed_pipe(*TRAIN, "-o", "/dev/stdout") == 2


def test_a_default_name_that_is_taken_during_training_is_left_alone(monkeypatch, capsys):
    def train_beside_another_run(*arguments, train=bouton.train, **options):
        Path("houses.bouton").write_text("the other run's")
        return train(*arguments, **options)

    monkeypatch.setattr(bouton, "train", train_beside_another_run)
    assert main(TRAIN) == 0
    assert Path("houses.bouton").read_text() == "the other run's"
    assert "Saved houses-2.bouton" in capsys.readouterr().out
    assert bouton.load("houses-2.bouton").task == "regression"


def test_a_name_is_held_while_it_is_written_and_freed_by_a_failure():
    def fail(name):
        assert (name, DefaultName("model", ".bouton")) == ("model.bouton", "model-2.bouton")
        raise OSError

    with pytest.raises(OSError, match=r"^$"):
        save_as(DefaultName("model", ".bouton"), fail)
    assert not Path("model.bouton").exists()


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz"])
def test_an_interrupted_route_replaces_no_file(monkeypatch, suffix):
    def interrupted(*arguments, route=bouton.route, **options):
        raise bouton.Interrupted(route(*arguments, **options))

    monkeypatch.setattr(bouton, "route", interrupted)
    Path(output := f"route{suffix}").write_text("finished")
    assert main(["route", "stops.csv", "-o", output, "--report", "new.html"]) == 130
    assert Path(output).read_text() == "finished"
    assert bouton.read_table(f"route-interrupted{suffix}").height >= 6
    assert Path("new.html").exists()
