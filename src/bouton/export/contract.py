"""The contract: what a graph takes and gives, with example rows, as JSON for any language."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from bouton.export.graph import Graph, Port

FORMAT_VERSION = 1


def contract_of(graph: Graph, contents: bytes, warnings: Sequence[str]) -> dict[str, Any]:
    rows = zip(_rows(graph.inputs), _rows(graph.outputs), strict=True)
    return {
        "version": FORMAT_VERSION,
        "sha256": hashlib.sha256(contents).hexdigest(),
        "warnings": list(warnings),
        "inputs": [_described(port) for port in graph.inputs],
        "outputs": [_described(port) for port in graph.outputs],
        "examples": [{"inputs": inputs, "outputs": outputs} for inputs, outputs in rows],
    }


def contract_text(contract: dict[str, Any]) -> str:
    """A line for each item of a list, where the usual indenting would give each pixel one."""

    def written(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)

    def field(value: Any) -> str:
        if not (isinstance(value, list) and value):
            return written(value)
        return "[\n    " + ",\n    ".join(map(written, value)) + "\n  ]"

    fields = (f"  {written(name)}: {field(value)}" for name, value in contract.items())
    return "{\n" + ",\n".join(fields) + "\n}\n"


def _described(port: Port) -> dict[str, Any]:
    kind = "string" if port.examples.dtype == object else port.examples.dtype.name
    return {"name": port.name, "type": kind, "shape": list(port.shape), **port.facts}


def _rows(ports: Sequence[Port]) -> list[dict[str, Any]]:
    """JSON has no NaN, so null stands for it."""
    names, arrays = [port.name for port in ports], [port.examples for port in ports]
    null = np.array(None)
    columns = [np.where(array != array, null, array.astype(object)).tolist() for array in arrays]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
