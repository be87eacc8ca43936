"""Against a real Dask cluster of two processes, on loopback."""

import gc
import logging
import os
import re
import socket
import sys
import threading

import joblib
import numpy as np
import polars as pl
import psutil
import pytest
from examples import reviews

import bouton
from bouton.cli.main import main
from bouton.core import cluster as clusters
from bouton.core.errors import InputError, Interrupted
from bouton.ensemble import distributed as remote
from bouton.network.trainer import Trainer
from bouton.tuning.hyperparameters.cross_validation import CrossValidation

distributed = pytest.importorskip("distributed")
Client, LocalCluster = distributed.Client, distributed.LocalCluster
OPTIONS = {"hidden": "48,48", "epochs": 4}
LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    "worker_dashboard_address": None,
    "silence_logs": logging.CRITICAL,
}
pytestmark = pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def on_dask(client, monkeypatch):
    """Call this to move to the cluster. From then on, training in this process is an error."""

    def begin():
        monkeypatch.setattr(Trainer, "slices", None)
        return joblib.parallel_config(backend="dask", client=client)

    return begin


def table(rows=400):
    a, b, noise = np.random.default_rng(0).normal(size=(3, rows)).round(4)
    return pl.DataFrame({"a": a, "b": b, "y": a * b + 0.3 * noise})


def weights(model):
    return {name: array.tobytes() for name, array in model.to_saved().arrays.items()}


def test_the_command_gives_the_model_of_one_machine(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table().write_csv("t.csv")
    command = ["train", "t.csv", "--target", "y", "--epochs", "3", "-o"]
    assert main([*command, "here"]) == 0
    monkeypatch.setattr(Trainer, "slices", None)
    assert main([*command, "there", "--cluster", client.scheduler.address]) == 0
    here, there = bouton.load("here"), bouton.load("there")
    assert (weights(there), there.scores) == (weights(here), here.scores)


def test_tuning_makes_the_same_trials_and_sends_its_inputs_once(on_dask, monkeypatch):
    options = OPTIONS | {"trials": 3, "effort": "low", "threads": 2}
    here, inputs, of_trials = bouton.tune(table(), "y", **options), [], []

    def spy(array, broadcast=remote.broadcast):
        future = broadcast(array)
        if array.shape[1:] > (1,) and len(array) == 400:
            inputs.append(future.key)
        return future

    def train_folds(*arguments, train=CrossValidation.train_folds):
        results = train(*arguments)
        of_trials.append(inputs[-1])
        return results

    monkeypatch.setattr(remote, "broadcast", spy)
    monkeypatch.setattr(CrossValidation, "train_folds", train_folds)
    with on_dask():
        there = bouton.tune(table(), "y", **options)
    assert [(t.changes, t.error) for t in there.trials] == [
        (t.changes, t.error) for t in here.trials
    ]
    assert weights(there.model) == weights(here.model)
    assert len(of_trials) > len(set(of_trials)) == 1  # Each round uses what the first sent.


def test_every_family_trains_on_a_cluster_as_it_does_here(on_dask):
    rows, options = table().head(200), {"effort": "low", "epochs": 4}
    here = bouton.train(rows, "y", **options)
    assert len(here.summary.families) == 5
    with on_dask():
        assert weights(bouton.train(rows, "y", **options)) == weights(here)


def test_the_cluster_lets_go_of_rows_when_the_job_does(client, on_dask):
    rows = np.ones(500_000)  # Dask keeps messages under a megabyte in its log for a while.
    with on_dask():
        key = clusters.broadcast(rows).key
        assert client.submit(np.sum, clusters.broadcast(rows)).result() == len(rows)
    assert key in client.futures
    del rows
    gc.collect()
    client.submit(int).result()
    assert key not in client.futures


def test_minimize_calls_its_function_on_the_workers(on_dask):
    def search(is_right_place):
        def cost(x):
            assert is_right_place(os.getpid())
            return float(np.sum((x - 1) ** 2))

        return bouton.minimize(cost, [(-3, 3)] * 2, "cma", evaluations=24, workers=2, seed=0)

    own = os.getpid()
    with joblib.parallel_config(backend="threading"):
        here = search(lambda pid: pid == own)
    with on_dask():
        there = search(lambda pid: pid != own)
    assert (there.cost, list(there.best)) == (here.cost, list(here.best))


def test_ctrl_c_on_a_cluster_leaves_a_checkpoint_for_one_machine(client, tmp_path, monkeypatch):
    def press(done):
        if done > 0.2:
            raise KeyboardInterrupt

    monkeypatch.setattr(remote, "TASK_SECONDS", 0.0)
    options = OPTIONS | {"checkpoint": tmp_path / "c"}
    with joblib.parallel_config(backend="dask", client=client), pytest.raises(Interrupted) as stop:
        bouton.train(table(), "y", progress=press, **options)
    assert any(run.epochs for run in stop.value.result.runs)
    assert weights(bouton.train(table(), "y", **options)) == weights(
        bouton.train(table(), "y", **OPTIONS)
    )


def test_divergence_on_a_worker_is_the_usual_error(on_dask):
    with on_dask(), pytest.raises(InputError, match="Training diverged"):
        bouton.train(table(), "y", optimizer="sgd", learning_rate=1e6, effort="low", **OPTIONS)


def test_the_model_is_the_same_though_a_worker_is_killed(client, on_dask, monkeypatch):
    here = bouton.train(table(), "y", **OPTIONS)

    workers, killed = client.run(os.getpid), threading.Event()

    def kill(done):
        if 0.1 < done < 0.5 and not killed.is_set():
            busy = max((tasks := client.processing()), key=lambda worker: len(tasks[worker]))
            psutil.Process(workers[busy]).kill()
            killed.set()

    monkeypatch.setattr(remote, "TASK_SECONDS", 0.0)
    with on_dask():
        there = bouton.train(table(), "y", progress=kill, **OPTIONS)
    assert killed.is_set()
    assert weights(there) == weights(here)


def refusal(address, capsys):
    assert main(["train", "unread.csv", "--target", "y", "--cluster", address]) == 2
    return capsys.readouterr().err


def test_an_unreachable_scheduler_is_named(capsys, monkeypatch):
    monkeypatch.setattr(clusters, "CONNECT_SECONDS", 0.3)
    with socket.socket() as held:  # Bound, so that it stays ours, but never listening.
        held.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        assert f"No Dask scheduler answers at '{address}'" in refusal(address, capsys)


def test_a_cluster_without_workers_is_named(capsys, monkeypatch):
    monkeypatch.setattr(clusters, "WORKER_SECONDS", 0.2)
    with LocalCluster(n_workers=0, **LOOPBACK) as empty:
        assert "has no workers. Start some: dask worker" in refusal(empty.scheduler_address, capsys)


def test_a_scheduler_that_goes_away_is_named():
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **LOOPBACK
        ) as brief,
        pytest.raises(InputError, match="The cluster stopped working"),
        clusters.on_cluster(brief.scheduler_address),
    ):
        bouton.train(table(), "y", progress=lambda _: brief.close(), **OPTIONS)


def test_without_dask_the_extra_is_named(client, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert re.search(r"pip install .*distributed>=", refusal(client.scheduler.address, capsys))


def test_each_fold_of_a_text_reaches_its_workers(client):
    rows = reviews(200)
    local = bouton.train(rows, "stars", **OPTIONS)
    with joblib.parallel_config(backend="dask", client=client):
        on_workers = bouton.train(rows, "stars", **OPTIONS)
    np.testing.assert_array_equal(on_workers.predict(rows), local.predict(rows))
