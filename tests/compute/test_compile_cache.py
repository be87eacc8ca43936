"""A kernel is compiled once, is never stale, and runs whatever has happened to its cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import bouton

KERNEL = """
from bouton.compute.jit import kernel
from bouton.base.kernels.part import part

@kernel
def whole(x):
    return part(x) + 1
"""
PART = """
from bouton.compute.jit import inline

@inline
def part(x):
    return {} * x
"""


def test_the_life_of_a_cache(tmp_path):
    package, cache = tmp_path / "bouton", tmp_path / "cache"
    for folder in "core", "compute":
        shutil.copytree(Path(bouton.__file__).parent / folder, package / folder)
    (package / "__init__.py").touch()
    for folder in "top", "base":
        (package / folder / "kernels").mkdir(parents=True)
    (package / "top/kernels/whole.py").write_text(KERNEL)
    (package / "base/kernels/part.py").write_text(PART.format(2))
    installed = sorted(package.rglob("*"))

    def run(home=cache):
        program = "from bouton.top.kernels.whole import whole; print(whole(10), end='')"
        environment = os.environ | {"BOUTON_CACHE_DIR": str(home)}
        done = subprocess.run(
            [sys.executable, "-B", "-c", program],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            check=True,
        )
        return done.stdout, done.stderr.count("Compiling")

    assert run() == ("21", 1)
    assert run() == ("21", 0)
    (package / "base/kernels/part.py").write_text(PART.format(3))
    assert run() == ("31", 1), "a change in another file makes the cache stale"
    for file in cache.rglob("*.nb?"):
        file.write_bytes(file.read_bytes()[:40])
    assert run() == ("31", 1)
    assert run() == ("31", 0), "a damaged cache mends itself"
    assert run(home=package / "__init__.py" / "impossible") == ("31", 1)
    assert sorted(package.rglob("*")) == installed, "nothing is written into the install"
