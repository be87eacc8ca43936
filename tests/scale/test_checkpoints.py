import shlex
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import bouton
from bouton.cli.main import main
from bouton.core.errors import InputError, Interrupted
from bouton.ensemble import checkpoints
from bouton.ensemble.members.features import Features
from bouton.ensemble.out_of_core import shards
from bouton.files import batches, sampling
from bouton.files import partitions as parts
from bouton.network.trainer import Trainer

OPTIONS = {"hidden": "48,48", "epochs": 5, "threads": 1}
pytestmark = pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")


def table(rows=400, seed=0):
    a, b, noise = np.random.default_rng(seed).normal(size=(3, rows)).round(4)
    return pl.DataFrame({"a": a, "b": b, "y": a * b + 0.3 * noise})


def weights(model):
    return {name: array.tobytes() for name, array in model.to_saved().arrays.items()}


@pytest.fixture
def epochs(monkeypatch):
    """Counts the epochs that begin, and presses Ctrl-C at the one numbered `last`."""
    learn, count = Trainer._train_epoch, {"begun": 0, "last": None}

    def counting(self):
        count["begun"] += 1
        if count["begun"] == count["last"]:
            raise KeyboardInterrupt
        return learn(self)

    monkeypatch.setattr(Trainer, "_train_epoch", counting)
    monkeypatch.setattr(checkpoints, "SAVE_SECONDS", 0.0)
    return count


def assert_goes_on(data, target, last, epochs, file, /, **options):
    whole = bouton.train(data, target, **options)
    needed = epochs["begun"]
    epochs.update(begun=0, last=last)
    with pytest.raises(Interrupted):
        bouton.train(data, target, checkpoint=file, **options)
    epochs.update(begun=0, last=None)
    resumed = bouton.train(data, target, checkpoint=file, **options)
    assert weights(resumed) == weights(whole)
    assert resumed.scores == whole.scores
    assert [run.history for run in resumed.runs] == [run.history for run in whole.runs]
    # Each member may have been within an epoch, which it begins again.
    assert epochs["begun"] <= needed - last + whole.summary.members


@pytest.mark.parametrize("last", [23, 62, 90], ids=["folds", "later rounds", "intervals"])
def test_a_job_goes_on_to_the_same_model(last, epochs, tmp_path):
    assert_goes_on(table(), "y", last, epochs, tmp_path / "c", **OPTIONS)


def test_the_textbooks_network_goes_on(epochs, tmp_path):
    assert_goes_on(table(), "y", 4, epochs, tmp_path / "c", calming=0.9, **OPTIONS)


def test_images_go_on_but_not_with_other_warps(epochs, tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (60, 12, 12), np.uint8)
    options, file = OPTIONS | {"labels": np.arange(60) % 2}, tmp_path / "c"
    assert_goes_on(images, None, 13, epochs, file, **options)
    with pytest.raises(InputError, match="another job"):
        bouton.train(images, checkpoint=file, warp=0, **options)


def test_a_streamed_job_goes_on_unless_any_row_has_changed(epochs, tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "LARGE_BYTES", 1000)
    monkeypatch.setattr(batches, "BATCH_BYTES", 20_000)
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 200)
    monkeypatch.setattr(shards, "SHARD_BYTES", 10_000)
    table(2000).write_csv(path := tmp_path / "t.csv")
    assert_goes_on(path, "y", 13, epochs, tmp_path / "c", effort="low", **OPTIONS)
    table(2000).with_columns(table(2000)["a"].scatter(1234, 0.5)).write_csv(path)
    with pytest.raises(InputError, match="another job"):
        bouton.train(path, "y", checkpoint=tmp_path / "c", effort="low", **OPTIONS)


# Dies without any tidying up, just after the checkpoint is first written.
KILLED = """
import os, sys
from bouton.cli.main import main
from bouton.ensemble import checkpoints

def write_and_die(*arguments, write=checkpoints.write_model_file):
    write(*arguments)
    os._exit(9)

checkpoints.SAVE_SECONDS, checkpoints.write_model_file = 0.0, write_and_die
main(sys.argv[1:])
"""


def test_the_same_command_goes_on_after_a_kill(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table(3000).write_csv("t.csv")
    command = shlex.split("train t.csv --target y --effort low --epochs 10 --threads 1 -o")
    saving = [*command, "resumed.bouton", "--checkpoint", "c"]
    assert subprocess.run([sys.executable, "-c", KILLED, *saving]).returncode == 9
    assert main(saving) == main([*command, "whole.bouton"]) == 0
    assert "Resuming from c." in capsys.readouterr().err
    assert weights(bouton.load("resumed.bouton")) == weights(bouton.load("whole.bouton"))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    bouton.train(table(), "y", checkpoint=folder / "c", **OPTIONS).save(folder / "model")
    table().write_csv(folder / "table")
    return folder


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("c", {"seed": 1}, "another job"),
        ("c", {"learning_rate": 0.01}, "another job"),
        ("c", {"data": table(seed=1)}, "another job"),
        ("c", {"seed": None}, "Give a seed"),
        ("model", {}, "holds a table model, not a checkpoint"),
        ("table", {}, "is no checkpoint"),
    ],
)
def test_any_other_file_is_refused_and_left_as_it_is(name, change, message, finished, tmp_path):
    file = shutil.copy(finished / name, tmp_path / name)
    with pytest.raises(InputError, match=message):
        bouton.train(**{"data": table(), "target": "y", "checkpoint": file} | OPTIONS | change)
    assert file.read_bytes() == (finished / name).read_bytes()


def test_a_checkpoint_is_not_loaded_as_a_model(finished):
    with pytest.raises(InputError, match="is a checkpoint"):
        bouton.load(finished / "c")


def test_finished_members_of_every_family_are_not_trained_again(tmp_path, monkeypatch):
    rows, options = table().head(200), {"effort": "low", "checkpoint": tmp_path / "c"}
    first = bouton.train(rows, "y", **options)
    assert len(first.summary.families) == 5
    monkeypatch.delattr(Features, "fit")  # With which all but the networks begin.
    assert weights(bouton.train(rows, "y", **options)) == weights(first)
