"""Containers' memory, and threads that outlive the main one."""

import subprocess
import sys
import threading

import numpy as np
import psutil
import pytest

import bouton
from bouton.core.executor import ThreadPool
from bouton.core.memory import available_memory
from bouton.ensemble import cross_validation

V2 = "memory.max", "memory.current", "inactive_file"
V1 = "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"


@pytest.mark.parametrize(
    ("membership", "names", "limits"),
    [
        ("0::/", V2, {"": 9000}),
        ("0::/pods/own", V2, {"pods": 9000, "pods/own": "max"}),
        ("0::/pods/own", V2, {"pods": 10**6, "pods/own": 9000}),
        ("5:cpu,cpuacct:/a\n4:memory:/docker/hidden\n0::/", V1, {"memory": 9000}),
    ],
)
def test_the_tightest_limit_counts_and_cached_files_do_not(tmp_path, membership, names, limits):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(membership + "\n")
    for group, limit in limits.items():
        (folder := tmp_path / "sys/fs/cgroup" / group).mkdir(parents=True)
        (folder / names[0]).write_text(f"{limit}\n")
        (folder / names[1]).write_text("5000\n")
        (folder / "memory.stat").write_text(f"anon 4700\n{names[2]} 300\n")
    assert available_memory(tmp_path) == 4300


def test_without_control_groups_the_machines_memory_counts(tmp_path):
    assert 0 < available_memory(tmp_path) <= psutil.virtual_memory().total


def test_with_many_classes_a_sample_of_rows_is_scored(monkeypatch):
    monkeypatch.setattr(cross_validation, "_MOST_LOGITS", 2 * 300 * 100)  # For two rounds.
    y = np.arange(6000) % 300
    table = {"x": y + np.random.default_rng(0).normal(size=6000), "y": [f"k{n}" for n in y]}
    options = {"hidden": (8,), "epochs": 1, "members": 10, "threads": 1}
    assert bouton.train(table, "y", **options).answers.predicted.shape == (100, 300)


def test_the_pool_runs_tasks_at_once_and_passes_on_errors():
    barrier = threading.Barrier(3, timeout=30)
    before = threading.active_count()
    with ThreadPool(3) as pool:
        assert sorted(pool.map(lambda _: barrier.wait(), range(3))) == [0, 1, 2]
        assert isinstance(pool.submit(divmod, 1, 0).exception(), ZeroDivisionError)
    assert threading.active_count() <= before


def test_work_goes_on_after_the_main_thread_has_ended():
    code = """
import threading, joblib, polars, numpy as np, bouton

def work():
    threading.main_thread().join()
    x = np.random.default_rng(0).normal(size=(60_000, 2))
    model = bouton.train(x, labels=x.prod(axis=1), hidden=(4,), epochs=1, members=2)
    print(len(model.predict(x)), len(bouton.route(x[:60] * 1000, iterations=3000).order))

threading.Thread(target=work).start()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.split() == ["60000", "60"], done.stderr
