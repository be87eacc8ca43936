"""A kernel is compiled once, is never stale, and runs whatever has happened to its cache."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import bouton
from bouton.compute.cache import hashed_sources

PACKAGE = Path(bouton.__file__).parent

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
        shutil.copytree(PACKAGE / folder, package / folder, copy_function=shutil.copyfile)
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
    for file in cache.rglob("*.nbc"):  # In the machine code, where unpickling notices nothing.
        file.write_bytes(file.read_bytes().replace(b".text", b".tExt"))
    assert run() == ("31", 1), "damage that would load is found by the checksum"
    assert run(home=package / "__init__.py" / "impossible") == ("31", 1)
    assert sorted(package.rglob("*")) == installed, "nothing is written into the install"


def compiled_sources():
    return [
        source
        for source in PACKAGE.rglob("*.py")
        if "kernels" in source.relative_to(PACKAGE).parts or b"compute.jit" in source.read_bytes()
    ]


def bouton_imports(tree):
    """Each name that is imported from the package, and the file that it comes from."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            assert not any(alias.name.startswith("bouton") for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("bouton"):
            module = PACKAGE.parent.joinpath(*node.module.split("."))
            for alias in node.names:
                file = module / alias.name if module.is_dir() else module
                yield alias.asname or alias.name, file.with_suffix(".py")


def names_outside_annotations(node):
    if isinstance(node, ast.Name):
        yield node.id
    annotations = getattr(node, "annotation", None), getattr(node, "returns", None)
    for child in ast.iter_child_nodes(node):
        if child not in annotations:
            yield from names_outside_annotations(child)


def test_compiled_code_reaches_only_files_that_the_caches_hash_covers():
    for source in compiled_sources():
        tree, hashed = ast.parse(source.read_bytes()), hashed_sources(source.parent)
        used = set(names_outside_annotations(tree))
        unhashed = {name for name, file in bouton_imports(tree) if file not in hashed}
        assert not used & unhashed, f"a change to these would leave the cache of {source} stale"


def test_no_compiled_code_calls_a_kernel_which_the_cache_could_not_link():
    nodes = [node for source in compiled_sources() for node in ast.parse(source.read_bytes()).body]
    compiled = [node for node in nodes if isinstance(node, ast.FunctionDef) and node.decorator_list]
    kernels = {node.name for node in compiled if ast.unparse(node.decorator_list[0]) == "kernel"}
    calls = [call for node in compiled for call in ast.walk(node) if isinstance(call, ast.Call)]
    assert "train" in kernels
    assert not kernels & {ast.unparse(call.func) for call in calls}
