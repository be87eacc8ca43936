"""Other processes fill the cache: in the background of a first run, or for `bouton compile`."""

import os
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import pytest

import bouton
from bouton.cli.main import main
from bouton.compute import background
from bouton.compute.processor import HAS_INT16

PACKAGE = Path(bouton.__file__).parent
PROGRAM = """
import sys
from bouton.compute import background
from bouton.compute.ahead import compile_in_background
from bouton.compute.memory import address, aligned_zeros, all_finite
{before}
was_missing = compile_in_background([all_finite], threads={threads})
values = aligned_zeros(40)
values[33] = float("inf")
assert all_finite(address(values), 33) and not all_finite(address(values), 34)
print(was_missing, len(background.QUEUE._handed_out), len(all_finite.stats.cache_misses))
"""


def start(cache, before="", threads=2):
    program = PROGRAM.format(before=before, threads=threads)
    environment = os.environ | {"BOUTON_CACHE_DIR": str(cache)}
    command = [sys.executable, "-Werror::ResourceWarning", "-c", program]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def outcome(process):
    """Whether the kernel was missing, and how often it was handed over and compiled in place."""
    return process.communicate()[0].strip()


def test_another_process_compiles_what_is_missing_and_only_that(tmp_path):
    assert outcome(start(tmp_path)) == "True 1 0"
    assert outcome(start(tmp_path)) == "False 0 0"


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"threads": 1}, "True 0 1"),
        ({"before": "sys.executable = sys.prefix + '/uwsgi'"}, "True 0 1"),
        ({"before": "sys.executable = sys.prefix + '/absent/python'"}, "True 1 1"),
        ({"before": "background._PROGRAM = 'input()'"}, "True 1 1"),
    ],
    ids=["one thread", "embedded", "cannot start", "dies"],
)
def test_without_another_process_the_kernel_is_compiled_in_place(tmp_path, change, expected):
    assert outcome(start(tmp_path, **change)) == expected


def test_a_process_that_would_wait_compiles_the_next_kernel_itself(monkeypatch):
    queue, may_end, here, there = background.CompileQueue(), threading.Event(), [], []

    def compile_in(_process, kernel):
        there.append(kernel)
        return may_end.wait(60)

    monkeypatch.setattr(background, "_PROGRAM", "")
    monkeypatch.setattr(background, "_compile_in", compile_in)
    ways = {name: partial(here.append, name) for name in ("slow", "needed", "next")}
    queue.add(ways | {"last": may_end.set}, processes=1)
    queue.claim("needed")  # Its caller compiles it.
    queue.claim("slow")
    assert (here, there) == (["next"], ["slow"])


def test_first_runs_at_once_leave_a_sound_cache(tmp_path):
    racing = [start(tmp_path, threads=threads) for threads in (1, 2, 2)]
    assert all(map(outcome, racing))
    assert outcome(start(tmp_path)) == "False 0 0"
    assert sorted(file.suffix for file in tmp_path.glob("*/*")) == [".nbc", ".nbi"]


def test_the_toy_jobs_reach_every_kernel():
    folders = [PACKAGE / "compute", *PACKAGE.rglob("kernels")]
    packages = [".".join(folder.relative_to(PACKAGE.parent).parts) for folder in folders]
    program = (
        "import sys; from bouton.cli.warm_up import JOBS, kernels_in, warm_up; "
        "[*map(warm_up, JOBS)]; kernels = [k for name in sys.argv[1:] for k in kernels_in(name)]; "
        "assert len(kernels) > 40; "
        "print(*(k.__name__ for k in kernels if len(k.signatures) != 1))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, *packages], capture_output=True, text=True
    )
    unused = set() if HAS_INT16 else {"quantize_inputs", "affine_int16", "backward_int16"}
    assert (done.returncode, set(done.stdout.split())) == (0, unused), done.stderr


def test_after_the_command_a_real_job_compiles_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("BOUTON_CACHE_DIR", str(tmp_path))
    assert main(["compile", "search"]) == 0
    assert "Compiled for search." in capsys.readouterr().out
    files = {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")}
    program = "import bouton; bouton.minimize(max, [(0, 1)] * 3, evaluations=3000)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert not done.stderr
    assert files == {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")}


def test_the_command_refuses_an_unknown_job_and_a_folder_it_cannot_write(monkeypatch, capsys):
    assert main(["compile", "table"]) == 2
    assert "tables" in capsys.readouterr().err
    monkeypatch.setenv("BOUTON_CACHE_DIR", str(Path(__file__, "impossible")))
    assert main(["compile"]) == 2
    assert "BOUTON_CACHE_DIR" in capsys.readouterr().err
