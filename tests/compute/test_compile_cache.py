"""A kernel is compiled once, is never stale, and runs whatever has happened to its cache."""

import ast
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


def test_no_compiled_code_calls_a_kernel_which_the_cache_could_not_link():
    package = Path(bouton.__file__).parent
    sources = [*package.glob("compute/*.py"), *package.glob("*/kernels/*.py")]
    nodes = [node for source in sources for node in ast.parse(source.read_bytes()).body]
    compiled = [node for node in nodes if isinstance(node, ast.FunctionDef) and node.decorator_list]
    kernels = {node.name for node in compiled if ast.unparse(node.decorator_list[0]) == "kernel"}
    calls = [call for node in compiled for call in ast.walk(node) if isinstance(call, ast.Call)]
    assert "train" in kernels
    assert not kernels & {ast.unparse(call.func) for call in calls}
