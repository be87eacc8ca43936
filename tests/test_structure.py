"""Rules of the source that import-linter cannot state."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import bouton

ROOT = Path(bouton.__file__).parent
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): list(
        ast.walk(ast.parse(path.read_text("utf-8")))
    )
    for path in ROOT.rglob("*.py")
}


def imports(nodes):
    """Those inside functions and those for type checkers too."""
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield name if (name := f"{node.module}.{alias.name}") in MODULES else node.module


def test_no_files_import_each_other_in_a_circle():
    graph = {name: set(imports(nodes)) & MODULES.keys() for name, nodes in MODULES.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_no_two_classes_share_a_name():
    nodes = (node for own in MODULES.values() for node in own)
    counts = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []


def test_members_leave_late_imports_to_lazy_module():
    """They train on several threads, where plain imports of one package race."""
    late = [
        f"{name}, line {node.lineno}"
        for name, nodes in MODULES.items()
        if name.startswith(("bouton.ensemble.members", "bouton.objectives"))
        for function in nodes
        if isinstance(function, ast.FunctionDef)
        for node in ast.walk(function)
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    assert late == []
