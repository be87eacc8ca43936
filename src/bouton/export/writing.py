"""Build a graph, check it, and only then write it and its contract."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from bouton.core.errors import InputError
from bouton.core.extras import require_extra
from bouton.export.contract import contract_of, contract_text
from bouton.export.graph import Graph
from bouton.files.atomic import PathLike, atomic_write, check_output, is_stream

# Added to the graph's name, since houses.json may well be the data.
CONTRACT_SUFFIX = ".json"
# One ONNX file holds 2 GB: this many weights, and room for the rest.
_MOST_WEIGHTS = 500_000_000


@dataclass(frozen=True)
class Exported:
    output: str
    contract: str
    """The JSON file beside the graph."""
    inputs: list[dict[str, Any]]
    outputs: list[dict[str, Any]]
    warnings: list[str]
    examples: int
    """For how many rows ONNX Runtime was seen to give the model's predictions."""


def write_onnx(
    build: Callable[[], Graph], path: PathLike, weights: int, warnings: Sequence[str] = ()
) -> Exported:
    # ONNX Runtime's builds for a new Python come late.
    job = "Export" if sys.version_info < (3, 15) else "Export, for which Python may be too new,"
    require_extra("onnx", job, "onnx", "onnxruntime")
    from bouton.export.runtime import check_examples, serialize

    if is_stream(path := os.fspath(path)):
        raise InputError(f"Cannot export to {path}: a contract goes beside it. Name a file.")
    check_output(path)
    check_output(beside := path + CONTRACT_SUFFIX)
    if weights > _MOST_WEIGHTS:
        raise InputError(
            f"The model has {weights:,} weights, and an ONNX file holds {_MOST_WEIGHTS:,}. Use "
            "fewer members or smaller layers."
        )
    contents = serialize(graph := build())
    check_examples(graph, contents)
    contract = contract_of(graph, contents, warnings)
    # Both are on the disk before either is renamed. The graph, which a server may hold, goes first.
    with atomic_write(beside) as contract_file:
        contract_file.write(contract_text(contract).encode())
        contract_file.flush()
        os.fsync(contract_file.fileno())
        with atomic_write(path) as graph_file:
            graph_file.write(contents)
    inputs, outputs, examples = (contract[name] for name in ("inputs", "outputs", "examples"))
    return Exported(path, beside, inputs, outputs, list(warnings), len(examples))
