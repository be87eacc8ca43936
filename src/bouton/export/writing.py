"""Build the graph, check it, and only then write it and its contract."""

import os

import onnx

from bouton.core.errors import InputError
from bouton.export.building import build_graph
from bouton.export.checking import check_examples
from bouton.export.contract import contract_of, contract_text
from bouton.export.records import Exported, contract_path
from bouton.files.atomic import PathLike, atomic_write, check_output, is_stream
from bouton.model.model import Model


def write_onnx(model: object, path: PathLike, coverage: float | None) -> Exported:
    path = os.fspath(path)
    if is_stream(path):
        raise InputError(f"Cannot export to {path}: a contract goes beside it. Name a file.")
    beside = contract_path(path)
    check_output(path)
    check_output(beside)
    graph = build_graph(model, coverage)
    contents = graph.to_proto().SerializeToString()
    onnx.checker.check_model(contents, full_check=True)
    check_examples(graph, contents)
    warnings = model.summary.warnings if isinstance(model, Model) else []
    contract = contract_of(graph, contents, warnings)
    # Nested, so that a disk that fills up leaves neither file.
    with atomic_write(path) as graph_file:
        graph_file.write(contents)
        graph_file.flush()
        with atomic_write(beside) as contract_file:
            contract_file.write(contract_text(contract).encode())
    inputs, outputs, examples = (contract[name] for name in ("inputs", "outputs", "examples"))
    return Exported(path, beside, inputs, outputs, list(warnings), len(examples))
